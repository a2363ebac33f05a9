"""The layout `baskets`: each row is a basket, and each of its cells is an item."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.formats.sheets import EncodedColumn, EncodedRows, Grid, encode_values
from core.data.options import ReadLimits, ReadOptions
from core.data.ragged import Ragged
from core.data.reading.dictionary import Dictionary
from core.data.reading.spellings import resolve_case_variants
from core.data.reading.structure import MAX_TITLES, count_skipped_rows, is_basket_header
from core.data.table import Column, Table
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.model import Notices

_MAX_TITLE_CELLS = 2  # a title may have a comma, as in "Sales, March 2024"
# A row of items that occur nowhere else stands out if, of at least this many other baskets, under this share are so.
_MIN_BASKETS_TO_COMPARE = 10
_RARE_SHARE = 0.005
_COMMON_DELIMITERS = ",;\t|"
_SUSPECT_DELIMITER_SHARE = 0.25  # of all lines


class _PossibleTitle(NamedTuple):
    row: int
    text: str


def read_baskets(grid: Grid, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    n_skipped = count_skipped_rows(grid, options)
    n_cells, cells = grid.encoded or _encode_rows(islice(grid.rows(), n_skipped, None))
    dictionary = Dictionary(cells.texts.fill_null(""), options, limits)
    rows = _without_blank_cells(Ragged.from_lengths(n_cells, recode(cells.codes, dictionary.codes)))
    n_blank_cells = n_cells - rows.lengths

    if not grid.exact:
        n_titles = _count_titles(rows, dictionary.texts, n_skipped) if options.skip_rows is None else 0
        titles = [", ".join(dictionary.texts.gather(rows.at(row))) for row in range(n_titles) if rows.at(row)]
        detail = "Rows above the baskets were skipped. skip_rows=0 keeps them."
        notices.add("skipped_titles", detail, len(titles), titles)

        is_below_titles = np.arange(rows.size) >= n_titles
        is_empty = rows.lengths == 0
        empty_rows = np.flatnonzero(is_below_titles & is_empty) + n_skipped + 1
        notices.add("empty_rows", "Empty rows were left out.", len(empty_rows), (f"row {row}" for row in empty_rows))
        kept_rows = np.flatnonzero(is_below_titles & ~is_empty)
        rows = rows.take(kept_rows)
        n_blank_cells = n_blank_cells[kept_rows]
    notices.add("blank_cells", "Blank cells are no items, and were left out.", n_blank_cells.sum())

    items = resolve_case_variants(dictionary.nominal("", rows.values), options.fold_case, notices)
    if grid.delimiter:
        _warn_of_other_delimiters(items, rows, grid.delimiter, notices)
    lines = Lines(baskets=rows.row_ids, items=items.codes, names=items.values, n_baskets=rows.size)
    return BasketDataset(Table([], len(items.codes)), lines, layout="baskets")


def _encode_rows(rows: Iterable[list[str]]) -> EncodedRows:
    """Encode rows in one pass, so that a file's cells are never all in memory as Python strings."""
    lengths = array("q")

    def measured_rows() -> Iterator[list[str]]:
        for row in rows:
            lengths.append(len(row))
            yield row

    codes, texts = encode_values(chain.from_iterable(measured_rows()))
    return EncodedRows(np.asarray(lengths), EncodedColumn(codes, pl.Series(texts, dtype=pl.String)))


def _without_blank_cells(rows: Ragged) -> Ragged:
    is_filled = rows.values >= 0
    if is_filled.all():
        return rows
    lengths = np.bincount(rows.row_ids[is_filled], minlength=rows.size)
    return Ragged.from_lengths(lengths, rows.values[is_filled])


def _count_titles(rows: Ragged, texts: pl.Series, n_skipped: int) -> int:
    """Count the leading rows that are no baskets.

    A title such as "Sales in March" occurs nowhere else in the file. But neither does a basket of one rare item. So
    such rows count as titles only if a separator follows: a blank row, a header such as "Item 1,Item 2", or a comment
    that starts with "# ". A separator is skipped too.
    """
    is_repeated_text = np.bincount(rows.values, minlength=len(texts)) > 1
    n_repeated_cells = np.bincount(rows.row_ids, weights=is_repeated_text[rows.values], minlength=rows.size)
    is_unique_row = n_repeated_cells == 0

    n_titles = 0
    candidates: list[_PossibleTitle] = []  # the rows since the last separator
    for row in range(min(MAX_TITLES, rows.size - 1)):
        if not is_unique_row[row]:
            break
        cells = texts.gather(rows.at(row)).to_list()
        is_separator = not cells or is_basket_header(cells) or cells[0].startswith("# ")
        if is_separator:
            items_repeat_below = not is_unique_row[row + 1 :].all()
            # Several rows of single words are more likely to be baskets.
            look_like_titles = len(candidates) == 1 or all(" " in candidate.text for candidate in candidates)
            if items_repeat_below and look_like_titles:
                n_titles = row + 1
                candidates = []
        elif len(cells) <= _MAX_TITLE_CELLS:
            candidates.append(_PossibleTitle(row, ", ".join(cells)))
        else:
            break

    is_basket = (rows.lengths > 0) & (np.arange(rows.size) >= n_titles + len(candidates))
    _refuse_ambiguous_title(candidates, is_unique_row[is_basket], n_skipped)
    return n_titles


def _refuse_ambiguous_title(candidates: list[_PossibleTitle], is_unique_basket: Array, n_skipped: int) -> None:
    """Refuse a first row of several words that no separator follows, if hardly any basket is unique as it is."""
    if not candidates or " " not in candidates[0].text:
        return
    if len(is_unique_basket) >= _MIN_BASKETS_TO_COMPARE and is_unique_basket.mean() < _RARE_SHARE:
        first_number = n_skipped + candidates[0].row + 1
        last_number = n_skipped + candidates[-1].row + 1
        raise InvalidInput(
            "ambiguous_title",
            f"Row {first_number} ({quote(candidates[0].text)}) occurs nowhere else, so it may be a title and not a "
            f"basket. Give skip_rows={last_number} to skip it, or skip_rows={first_number - 1} to keep it.",
        )


def _warn_of_other_delimiters(items: Column, rows: Ragged, delimiter: str, notices: Notices) -> None:
    """Warn of items such as "tea;jam", if no row was split at all or if many lines have such an item."""
    counts = items.counts()
    for other in _COMMON_DELIMITERS:
        holds_other = items.values.str.contains(other, literal=True).to_numpy()
        if not holds_other.any():
            continue
        no_row_was_split = rows.lengths.max() == 1
        is_common = counts[holds_other].sum() > _SUSPECT_DELIMITER_SHARE * counts.sum()
        if no_row_was_split or (other != delimiter and is_common):
            detail = (
                f"The rows were split at {quote(delimiter)}, but many items hold {quote(other)}. Check `delimiter`."
            )
            notices.add("suspect_delimiter", detail, holds_other.sum(), items.values.filter(holds_other))
