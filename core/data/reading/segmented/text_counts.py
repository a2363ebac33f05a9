"""The distinct texts in some columns of a batch, and how many rows have each."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from core.data.codes import count_codes, number_by_first_appearance
from core.data.reading.cells import Cells
from core.kernels import Array


def count_texts(cells: Cells, positions: Sequence[int], with_first_rows: bool = False) -> pl.DataFrame:
    """Return a row for each text of each of these columns, in order.

    It has the column's `position`, the `text_id` in the batch's dictionary, and the `count` of the rows. If asked for,
    it also has the number of the `first_row` with that text.
    """
    text_ids = []
    counts = []
    first_rows = []
    for position in positions:
        local = cells.dictionary.local_codes(cells.columns[position])
        text_ids.append(local.text_ids)
        counts.append(count_codes(local.codes, len(local.text_ids)))
        if with_first_rows:
            first_rows.append(cells.row_numbers[_first_positions(local.codes, len(local.text_ids))])
    columns = {
        "position": np.repeat(np.array(positions, np.int32), list(map(len, text_ids))),
        "text_id": np.concatenate(text_ids),
        "count": np.concatenate(counts),
    }
    if with_first_rows:
        columns["first_row"] = np.concatenate(first_rows)
    return pl.DataFrame(columns)


def _first_positions(codes: Array, n_codes: int) -> Array:
    """Where each code first stands. All of them occur, and so may -1."""
    _, positions = number_by_first_appearance(codes + 1, n_codes + 1)
    by_code = np.empty(n_codes + 1, np.int64)  # the last slot takes the code -1
    by_code[codes[positions]] = positions
    return by_code[:-1]
