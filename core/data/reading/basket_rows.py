"""The layout `baskets`: each row is a basket, and each of its cells is an item."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.basket_dataset import BasketDataset, Lines
from core.data.dataset import Dataset
from core.data.formats.sheets import EncodedColumn, EncodedRows, Grid, encode_values
from core.data.options import NAME_OF_DELIMITER, ReadLimits, ReadOptions
from core.data.ragged import Ragged
from core.data.reading.basket_cells import (
    IgnoredColumns,
    Padding,
    check_columns_exist,
    find_ignored_columns,
    is_numbered_header,
    recode_cells,
    rows_equal_to,
    without_columns,
    without_padding,
    without_quantities,
)
from core.data.reading.cells import warn_of_repeated_header
from core.data.reading.dictionary import Dictionary
from core.data.reading.item_lists import split_cells
from core.data.reading.spellings import resolve_case_variants
from core.data.reading.structure import MAX_TITLES, count_skipped_rows, is_basket_header
from core.data.table import Column, Table
from core.errors import InvalidInput, quote
from core.fixes import fix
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


class BasketRows(NamedTuple):
    """Rows of a grid as codes into a dictionary, without blank cells and ignored columns."""

    rows: Ragged
    dictionary: Dictionary
    n_cells: Array  # (n_rows,): with the blank and the ignored ones
    n_blank_cells: Array  # (n_rows,)
    first_row: int  # as the user counts them


def read_baskets(grid: Grid, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    n_skipped = count_skipped_rows(grid, options)
    ignored = find_ignored_columns(grid, options, notices)
    encoded = grid.encoded or encode_rows(islice(grid.rows(), n_skipped, None))
    check_columns_exist(ignored.positions, encoded.lengths.max(initial=0))
    batch = clean_rows(encoded, n_skipped + 1, ignored, options, limits, notices)

    n_leading = count_leading_rows(batch, grid, ignored, options, notices)
    header = header_of(batch, n_leading)
    repeats = find_repeats_of_header(batch, header, n_leading)
    rows = only_baskets(batch, n_leading, repeats, keeps_empty=grid.exact, notices=notices)
    dictionary = batch.dictionary
    if not grid.exact:
        padding = Padding()
        padding.add(rows, dictionary.texts)
        if padding.is_found(has_header=n_leading > 0, notices=notices):
            rows = without_padding(rows, dictionary.texts)
    if options.item_separator:
        rows, dictionary = split_lists(rows, dictionary.texts, options, limits)
    if not grid.exact:
        rows, dictionary = _strip_quantities(rows, dictionary, options, limits, notices)

    items = resolve_case_variants(dictionary.nominal("", rows.values), options.fold_case, notices)
    if grid.delimiter and not options.item_separator:
        warn_of_other_delimiters(items.values, items.counts(), rows.lengths.max(initial=0), grid.delimiter, notices)
    return baskets_of(rows, items)


def baskets_of(rows: Ragged, items: Column) -> BasketDataset:
    """`items` has an entry for each cell of the rows."""
    lines = Lines(baskets=rows.row_ids, items=items.codes, names=items.values, n_baskets=rows.size)
    return BasketDataset(Table([], len(items.codes)), lines, layout="baskets")


def clean_rows(
    encoded: EncodedRows,
    first_row: int,
    ignored: IgnoredColumns,
    options: ReadOptions,
    limits: ReadLimits,
    notices: Notices,
) -> BasketRows:
    n_cells, cells = encoded
    padded_rows = without_columns(Ragged.from_lengths(n_cells, cells.codes), ignored.positions)
    dictionary = Dictionary(cells.texts.fill_null(""), options, limits)
    dictionary.warn_of_errors([padded_rows.values], notices)
    rows = recode_cells(padded_rows, dictionary.codes)
    return BasketRows(rows, dictionary, n_cells, padded_rows.lengths - rows.lengths, first_row)


def count_leading_rows(
    batch: BasketRows, grid: Grid, ignored: IgnoredColumns, options: ReadOptions, notices: Notices
) -> int:
    """Count the titles and the rows of the header."""
    n_leading = _count_declared_rows(ignored.header_row, options)
    if n_leading is None and options.skip_rows is None and not grid.exact:
        is_padded = bool(batch.n_blank_cells.any()) and len(np.unique(batch.n_cells[batch.n_cells > 0])) == 1
        n_leading = _count_and_report_titles(
            batch.rows, batch.dictionary.texts, is_padded, batch.first_row - 1, notices
        )
    return min(n_leading or 0, batch.rows.size)


def header_of(batch: BasketRows, n_leading: int) -> pl.Series:
    """The cells of the last leading row."""
    texts = batch.dictionary.texts
    return texts.gather(batch.rows.at(n_leading - 1)) if n_leading else texts.clear()


def find_repeats_of_header(batch: BasketRows, header: pl.Series, n_leading: int) -> Array | None:
    """The later rows that repeat the header, as where two exports were joined. None if a basket has a cell of it."""
    if len(header) < 2:
        return None
    codes = batch.dictionary.find(header).tolist()
    copies = rows_equal_to(batch.rows, codes)
    if np.isin(batch.rows.values, codes).sum() > len(copies) * len(codes):
        return None
    return copies[copies >= n_leading]


def only_baskets(
    batch: BasketRows, n_leading: int, repeats_of_header: Array | None, keeps_empty: bool, notices: Notices
) -> Ragged:
    """The rows that are baskets: not the leading titles and header, its repeats, or empty rows."""
    rows = batch.rows
    is_basket = np.arange(rows.size) >= n_leading
    if repeats_of_header is not None:
        warn_of_repeated_header(repeats_of_header + batch.first_row, notices)
        is_basket[repeats_of_header] = False
    if not keeps_empty:
        empty_rows = np.flatnonzero(is_basket & (rows.lengths == 0))
        places = (f"row {row + batch.first_row}" for row in empty_rows)
        notices.add("empty_rows", "Empty rows were left out.", len(empty_rows), places)
        is_basket[empty_rows] = False
    notices.add("blank_cells", "Blank cells are no items, and were left out.", batch.n_blank_cells[is_basket].sum())
    return rows if is_basket.all() else rows.take(np.flatnonzero(is_basket))


def _count_declared_rows(header_row: int | None, options: ReadOptions) -> int | None:
    """The number of rows down to the header's end, if the options settle it."""
    if header_row is None or options.header_rows == 0:
        return options.header_rows
    return header_row + (options.header_rows or 1)


def _count_and_report_titles(rows: Ragged, texts: pl.Series, is_padded: bool, n_skipped: int, notices: Notices) -> int:
    n_titles = 1 if _starts_with_header(rows, texts, is_padded) else _count_titles(rows, texts, n_skipped)
    titles = [texts.gather(rows.at(row)).to_list() for row in range(n_titles) if rows.at(row)]
    may_be_baskets = not any(is_basket_header(cells) or " " in cells[0] or len(cells) > 1 for cells in titles)
    fixes = [fix("Read the first rows as baskets too.", skip_rows=n_skipped)] if may_be_baskets else []
    detail = "Rows above the baskets were skipped. skip_rows=0 keeps them."
    notices.add("skipped_titles", detail, len(titles), map(", ".join, titles), fixes)
    return n_titles


def _starts_with_header(rows: Ragged, texts: pl.Series, is_padded: bool) -> bool:
    """Whether the first row only numbers the columns, and its cells occur nowhere but in copies of it."""
    if rows.size < 2 or rows.lengths[0] < 2 or rows.lengths[0] < rows.lengths.max():
        return False
    cells = texts.gather(rows.at(0)).to_list()
    if not is_numbered_header(cells, texts, is_padded):
        similar_items = texts.str.contains(r"\d$").sum() > len(cells)  # such as "item 7"
        if similar_items or not is_basket_header(cells):
            return False
    n_copies = len(rows_equal_to(rows, rows.at(0)))
    return n_copies < rows.size and bool(np.isin(rows.values, rows.at(0)).sum() == n_copies * len(cells))


def split_lists(rows: Ragged, texts: pl.Series, options: ReadOptions, limits: ReadLimits) -> tuple[Ragged, Dictionary]:
    """Replace each cell by the items that it lists. A row that lists nothing is an empty basket."""
    assert options.item_separator
    lists, item_texts = split_cells(rows.values, texts, options.item_separator)
    dictionary = Dictionary(item_texts, options, limits)
    items_by_row = Ragged(lists.offsets[rows.offsets], lists.values)  # the lists of a row's cells stand end to end
    return recode_cells(items_by_row, dictionary.codes), dictionary


def _strip_quantities(
    rows: Ragged, dictionary: Dictionary, options: ReadOptions, limits: ReadLimits, notices: Notices
) -> tuple[Ragged, Dictionary]:
    names = without_quantities(dictionary.texts, notices)
    if names is None:
        return rows, dictionary
    dictionary = Dictionary(names, options, limits)
    return recode_cells(rows, dictionary.codes), dictionary


def encode_rows(rows: Iterable[list[str]]) -> EncodedRows:
    """Encode rows in one pass, so that a file's cells are never all in memory as Python strings."""
    lengths = array("q")

    def measured_rows() -> Iterator[list[str]]:
        for row in rows:
            lengths.append(len(row))
            yield row

    codes, texts = encode_values(chain.from_iterable(measured_rows()))
    return EncodedRows(np.asarray(lengths), EncodedColumn(codes, pl.Series(texts, dtype=pl.String)))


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
            [
                fix(f"Skip {quote(candidates[0].text)}, which is a title.", skip_rows=last_number),
                fix(f"Read {quote(candidates[0].text)} as a basket.", skip_rows=first_number - 1),
            ],
        )


def warn_of_other_delimiters(
    items: pl.Series, counts: Array, max_length: int, delimiter: str, notices: Notices
) -> None:
    """Warn of items such as "tea;jam", if no row was split at all or if many lines have such an item."""
    for other in _COMMON_DELIMITERS:
        holds_other = items.str.contains(other, literal=True).to_numpy()
        if not holds_other.any():
            continue
        no_row_was_split = max_length == 1
        is_common = counts[holds_other].sum() > _SUSPECT_DELIMITER_SHARE * counts.sum()
        if no_row_was_split or (other != delimiter and is_common):
            detail = (
                f"The rows were split at {quote(delimiter)}, but many items hold {quote(other)}. Check `delimiter`."
            )
            name = NAME_OF_DELIMITER[other]
            split = fix(f"Split the items at every {name} too.", item_separator=name)
            use_instead = fix(f"Split the rows at every {name} instead.", delimiter=name)
            fixes = [split] if other == delimiter else [use_instead, split]
            notices.add("suspect_delimiter", detail, holds_other.sum(), items.filter(holds_other), fixes)
