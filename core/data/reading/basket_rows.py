"""The layout `baskets`: a basket a row."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.dataset import Dataset
from core.data.formats.sheets import EncodedColumn, EncodedRows, Grid, encode_values
from core.data.options import ReadLimits, ReadOptions
from core.data.ragged import Ragged
from core.data.reading.cells import Dictionary, settle_case
from core.data.reading.structure import MAX_TITLES, is_basket_header
from core.data.table import Table, recode
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.model import Notices


def read_baskets(grid: Grid, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    skip = max(options.skip_rows or 0, grid.preamble)
    lengths, cells = grid.encoded or _encode_rows(islice(grid.rows(), skip, None))
    dictionary = Dictionary(cells.texts.fill_null(""), options, limits)
    rows = Ragged.from_lengths(lengths, recode(cells.codes, dictionary.codes))
    owners, filled = rows.row_ids, rows.values >= 0
    rows = Ragged.from_lengths(np.bincount(owners[filled], minlength=rows.size), rows.values[filled])

    n_titles = 0 if grid.exact or options.skip_rows is not None else _count_titles(rows, dictionary.texts, skip)
    titles = [", ".join(dictionary.texts.gather(rows.at(row))) for row in range(n_titles) if rows.at(row)]
    notices.add("skipped_titles", "Rows above the baskets were skipped. skip_rows=0 keeps them.", len(titles), titles)
    kept = (np.arange(rows.size) >= n_titles) & ((rows.lengths > 0) | grid.exact)
    empty = np.flatnonzero(~kept[n_titles:]) + n_titles + skip + 1
    notices.add("empty_rows", "Empty rows were left out.", len(empty), (f"row {number}" for number in empty))
    notices.add("blank_cells", "Blank cells are no items, and were left out.", (~filled & kept[owners]).sum())
    rows = rows.take(np.flatnonzero(kept))
    items = settle_case(dictionary.nominal("", rows.values), options.fold_case, notices)
    if grid.delimiter:
        _check_delimiter(items.values, items.counts(), rows, grid.delimiter, notices)
    return BasketDataset(
        Table([], len(items.codes)), Lines(rows.row_ids, items.codes, items.values, rows.size), layout="baskets"
    )


def _encode_rows(rows: Iterable[list[str]]) -> EncodedRows:
    lengths = array("q")

    def measured_rows() -> Iterator[list[str]]:
        for row in rows:
            lengths.append(len(row))
            yield row

    codes, texts = encode_values(chain.from_iterable(measured_rows()))
    return EncodedRows(np.asarray(lengths), EncodedColumn(codes, pl.Series(texts, dtype=pl.String)))


def _count_titles(rows: Ragged, texts: pl.Series, skip: int) -> int:
    """A title is one cell that occurs nowhere else. So is a basket of one rare item, so more is needed to tell."""
    unique = np.bincount(rows.values, minlength=len(texts)) == 1
    all_unique = np.bincount(rows.row_ids, ~unique[rows.values], rows.size) == 0
    n_titles = 0
    suspects: list[tuple[int, str]] = []
    for row in range(min(MAX_TITLES, rows.size - 1)):
        cells = texts.gather(rows.at(row)).to_list()
        if not all_unique[row]:
            break
        if not cells or is_basket_header(cells) or cells[0].startswith("# "):
            if not all_unique[row + 1 :].all() and all(" " in text or len(suspects) == 1 for _, text in suspects):
                n_titles, suspects = row + 1, []
        elif len(cells) <= 2:
            suspects.append((row, ", ".join(cells)))
        else:
            break
    below = all_unique[(rows.lengths > 0) & (np.arange(rows.size) >= n_titles + len(suspects))]
    if suspects and " " in suspects[0][1] and len(below) >= 10 and below.mean() < 0.005:
        row, text = suspects[0]
        raise InvalidInput(
            "ambiguous_title",
            f"Row {row + skip + 1} ({quote(text)}) occurs nowhere else, so it may be a title and not a basket. "
            f"Give skip_rows={suspects[-1][0] + skip + 1} to skip it, or skip_rows={row + skip} to keep it.",
        )
    return n_titles


def _check_delimiter(names: pl.Series, counts: Array, rows: Ragged, delimiter: str, notices: Notices) -> None:
    for other in ",;\t|":
        holds = names.str.contains(other, literal=True).to_numpy()
        if holds.any() and (rows.lengths.max() == 1 or (other != delimiter and 4 * counts[holds].sum() > counts.sum())):
            detail = (
                f"The rows were split at {quote(delimiter)}, but many items hold {quote(other)}. Check `delimiter`."
            )
            notices.add("suspect_delimiter", detail, holds.sum(), names.filter(holds))
