"""What a file of baskets may hold besides items: a header, columns of ids, padding and quantities."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.codes import recode
from core.data.formats.sheets import Grid
from core.data.options import ReadOptions
from core.data.ragged import Ragged
from core.data.reading.structure import MAX_TITLES, count_skipped_rows
from core.data.table import NameIndex, normalise_text, position_of_default_name
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.model import Notices

_PADDING = ["na", "nan", "<na>", "none", "null"]
_NUMBERED_NAME = re.compile(r"(|v|x|var|col|field)(\d{1,5})", re.IGNORECASE)  # as pandas, R and others name columns
_WITH_QUANTITY = r"^(?<name>[^=]*[^=\s])\s*=\s*(?<quantity>\d+(?:\.\d+)?)$"


class IgnoredColumns(NamedTuple):
    positions: set[int]
    header_row: int | None  # the row that names them, counted from the first that is not skipped


def find_ignored_columns(grid: Grid, options: ReadOptions, notices: Notices) -> IgnoredColumns:
    """Find `ignore_columns` in one of the first rows, or else by their numbers, as in column_1."""
    if not options.ignore_columns:
        return IgnoredColumns(set(), None)
    n_skipped = count_skipped_rows(grid, options)
    head = [list(map(normalise_text, row)) for row in islice(grid.rows(), n_skipped, n_skipped + MAX_TITLES)]
    names = [name for entry in options.ignore_columns for name in _listed_names(entry, head)]
    positions = {position for position in map(position_of_default_name, names) if position is not None}
    header_names = [name for name in names if position_of_default_name(name) is None]
    if not header_names:
        return IgnoredColumns(positions, 0 if not grid.exact and _names_only_items(head, positions) else None)

    may_have_header = options.header_rows != 0 and not grid.encoded
    for row, cells in enumerate(head if may_have_header else []):
        index = NameIndex(cells)
        if all(index.get(name) is not None for name in header_names):
            header_positions = index.find_all(header_names, "ignore_columns")
            spelled_names = {cells[position] for position in header_positions}
            are_items = any(other != cells and not spelled_names.isdisjoint(other) for other in head)
            if are_items:
                break
            titles = [", ".join(filter(None, title)) for title in head[:row] if any(title)]
            notices.add("skipped_titles", "Rows above the header were skipped.", len(titles), titles)
            return IgnoredColumns(positions | header_positions, row)
    raise InvalidInput(
        "unknown_column",
        f"ignore_columns: no header row has {quote(', '.join(header_names))}. "
        "A column with no name is column_1, column_2 and so on.",
    )


def _listed_names(entry: str, head: list[list[str]]) -> list[str]:
    """An entry that is no column's name may list several names between commas."""
    is_one_name = any(NameIndex(cells).get(entry) is not None for cells in head)
    return [entry] if is_one_name else entry.split(",")


def _names_only_items(head: list[list[str]], positions: set[int]) -> bool:
    """Whether the first row alone is blank in these columns, as is R's header above its row names."""
    has_value = [any(cell for position, cell in enumerate(row) if position in positions) for row in head if any(row)]
    return len(has_value) > 1 and any(head[0]) and not has_value[0] and all(has_value[1:])


def keep_cells(rows: Ragged, is_kept: Array) -> Ragged:
    """The rows with only the cells of a mask."""
    if is_kept.all():
        return rows
    lengths = np.bincount(rows.row_ids[is_kept], minlength=rows.size)
    return Ragged.from_lengths(lengths, rows.values[is_kept])


def recode_cells(rows: Ragged, new_codes: Array) -> Ragged:
    """The rows with each cell mapped through `new_codes`, and without the cells that are then missing."""
    codes = recode(rows.values, new_codes)
    return keep_cells(Ragged(rows.offsets, codes), codes >= 0)


def check_columns_exist(positions: set[int], max_length: int) -> None:
    if positions and max(positions) >= max_length:
        raise InvalidInput("unknown_column", f"ignore_columns: no row reaches as far as column_{max(positions) + 1}.")


def without_columns(rows: Ragged, positions: set[int]) -> Ragged:
    if not positions:
        return rows
    cell_positions = np.arange(len(rows.values)) - rows.offsets[rows.row_ids]
    return keep_cells(rows, ~np.isin(cell_positions, list(positions)))


def is_numbered_header(cells: list[str], texts: pl.Series, is_padded: bool) -> bool:
    """Whether a row is such as "0,1,2" or "V1,V2", and could not be a basket of the file's `texts`."""
    matches = [match for match in map(_NUMBERED_NAME.fullmatch, cells) if match]
    if len(cells) < 2 or len(matches) < len(cells):
        return False
    prefix = matches[0][1]
    first_number = int(matches[0][2])
    if first_number > 1 or cells != [f"{prefix}{first_number + offset}" for offset in range(len(cells))]:
        return False
    has_similar_items = texts.str.contains(rf"^{prefix}\d+$").sum() > len(cells)
    next_name = f"{prefix}{first_number + len(cells)}"
    return not has_similar_items or (is_padded and next_name not in texts)


def rows_equal_to(rows: Ragged, cells: Sequence[int]) -> Array:
    """The positions of the rows that have just these cells."""
    equal_rows = np.flatnonzero(rows.lengths == len(cells))
    for position, code in enumerate(cells):
        equal_rows = equal_rows[rows.values[rows.offsets[equal_rows] + position] == code]
    return equal_rows


class Padding:
    """Finds a word such as NA that only fills rows up to one length. It takes the rows in any batches."""

    def __init__(self) -> None:
        self._length: int | None = None
        self._is_ruled_out = False
        self._is_repeated = False
        self._n_cells = 0
        self._words: set[str] = set()

    def add(self, rows: Ragged, texts: pl.Series) -> None:
        if not rows.size or self._is_ruled_out:
            return
        lengths = rows.lengths
        self._length = self._length or int(lengths[0])
        if self._length < 2 or (lengths != self._length).any():
            self._is_ruled_out = True
            return
        is_padding_text = _is_padding(texts)
        is_padding = is_padding_text[rows.values].reshape(rows.size, -1)
        self._is_ruled_out = bool((is_padding[:, :-1] & ~is_padding[:, 1:]).any())  # it stands before an item
        self._is_repeated |= bool(is_padding[:, -2].any())
        self._n_cells += int(is_padding.sum())
        self._words.update(texts.filter(is_padding_text))

    def is_found(self, has_header: bool, notices: Notices) -> bool:
        """One NA at the end of some rows may be a product, unless a header shows that a program padded them."""
        if self._is_ruled_out or not (self._is_repeated or has_header):
            return False
        detail = "Cells that only fill the rows up to one length are no items, and were left out."
        notices.add("padding_left_out", detail, self._n_cells, sorted(self._words))
        return self._n_cells > 0


def without_padding(rows: Ragged, texts: pl.Series) -> Ragged:
    return keep_cells(rows, ~_is_padding(texts)[rows.values])


def _is_padding(texts: pl.Series) -> Array:
    return texts.str.to_lowercase().is_in(_PADDING).to_numpy()


def without_quantities(texts: pl.Series, notices: Notices) -> pl.Series | None:
    """Each text without a quantity as Orange writes it, as in tea=2. With a quantity of zero it is blank.

    Returns None unless most such names are also items by themselves, since age=2 is an item of its own.
    """
    with_equals_sign = texts.filter(texts.str.contains("=", literal=True))
    names = with_equals_sign.str.extract(_WITH_QUANTITY).unique()
    if names.is_empty() or names.has_nulls() or names.is_in(texts.implode()).sum() <= len(names) / 2:
        return None
    detail = "A number after an equals sign was taken for a quantity, and is no part of the item's name."
    notices.add("quantities_left_out", detail, len(with_equals_sign), with_equals_sign)
    parts = texts.str.extract_groups(_WITH_QUANTITY).struct.unnest().with_columns(text=texts)
    is_zero = pl.col("quantity").cast(pl.Float64, strict=False) == 0
    return parts.select(pl.when(is_zero).then(pl.lit("")).otherwise(pl.coalesce("name", "text"))).to_series()
