"""The layout `baskets` in segments. The steps are those of `reading.basket_rows`, each as a pass.

The distinct items are held in memory, as they are for any data set of baskets.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from core.data.codes import count_codes, drop_unused_codes, recode
from core.data.dataset import Dataset
from core.data.formats.batches import Spill
from core.data.formats.sheets import Grid
from core.data.options import ReadLimits, ReadOptions
from core.data.ragged import Ragged
from core.data.reading.basket_cells import (
    IgnoredColumns,
    Padding,
    check_columns_exist,
    find_ignored_columns,
    recode_cells,
    rows_equal_to,
    without_padding,
    without_quantities,
)
from core.data.reading.basket_rows import (
    BasketRows,
    baskets_of,
    clean_rows,
    count_leading_rows,
    encode_rows,
    find_repeats_of_header,
    header_of,
    only_baskets,
    split_lists,
    warn_of_other_delimiters,
)
from core.data.reading.checks import no_items_error
from core.data.reading.dictionary import Dictionary
from core.data.reading.segmented.workspace import Workspace
from core.data.reading.spellings import resolve_case_variants
from core.data.reading.structure import MAX_TITLES, count_skipped_rows
from core.data.table import Column
from core.kernels import Array
from core.model import Notices

# Titles are told from baskets by at least this many of the file's first cells, and by a few of its later rows.
MIN_CELLS_FOR_TITLES = 100_000
_MAX_LEADING_ROWS = MAX_TITLES + 100  # the titles, and the most that `header_rows` allows

_Baskets = tuple[Ragged, pl.Series]  # rows of codes, and the texts that the codes stand for


def read_baskets(
    grid: Grid, n_rows: int, options: ReadOptions, workspace: Workspace, notices: Notices
) -> Iterator[Dataset]:
    """`n_rows` is an estimate, for the reports of progress."""
    ignored = find_ignored_columns(grid, options, notices)
    batches = _encode(grid, n_rows, ignored, options, workspace, notices)
    if not len(batches):
        raise no_items_error()
    sample = _sample_for_titles(batches, workspace.limits)
    n_leading = count_leading_rows(sample, grid, ignored, options, notices)
    header = header_of(sample, n_leading)
    del sample

    baskets: Spill[_Baskets] = Spill(workspace.folder)
    padding = Padding()
    for rows, texts in _only_baskets(batches, header, n_leading, grid.exact, workspace, notices):
        padding.add(rows, texts)
        baskets.append((rows, texts))
    batches.delete()
    is_padded = not grid.exact and padding.is_found(has_header=n_leading > 0, notices=notices)

    item_lists: Spill[_Baskets] = Spill(workspace.folder)
    totals = pl.DataFrame(schema={"text": pl.String, "count": pl.Int64})
    max_length = 0
    for rows, texts in workspace.reporting(baskets, "checking"):
        if is_padded:
            rows = without_padding(rows, texts)
        if options.item_separator:
            rows, dictionary = split_lists(rows, texts, options, workspace.limits)
            texts = dictionary.texts
        item_lists.append((rows, texts))
        counts = pl.DataFrame({"text": texts, "count": count_codes(rows.values, len(texts))})
        totals = pl.concat([totals, counts.filter(pl.col("count") > 0)]).group_by("text").sum()
        max_length = max(max_length, rows.lengths.max(initial=0))
    baskets.delete()

    totals = totals.sort("text")
    items = _items_of_texts(totals, grid.exact, options, workspace.limits, notices)
    if grid.delimiter and not options.item_separator:
        item_counts = items.counts(totals["count"].to_numpy())
        warn_of_other_delimiters(items.values, item_counts, max_length, grid.delimiter, notices)
    for rows, texts in workspace.reporting(item_lists, "storing"):
        # A text that no basket has is not among the totals, and no cell looks up its entry.
        item_of_text = np.append(items.codes, -1)[totals["text"].search_sorted(texts).to_numpy()]
        yield _segment(rows, item_of_text, items.values)


def _encode(
    grid: Grid, n_rows: int, ignored: IgnoredColumns, options: ReadOptions, workspace: Workspace, notices: Notices
) -> Spill[BasketRows]:
    batches: Spill[BasketRows] = Spill(workspace.folder)
    n_above = count_skipped_rows(grid, options)
    rows = islice(grid.rows(), n_above, None)
    max_length = 0
    while True:
        workspace.report("reading", min(1.0, n_above / max(1, n_rows)))
        encoded = encode_rows(_rows_of_one_segment(rows, options, workspace.limits))
        if not len(encoded.lengths):
            break
        batches.append(clean_rows(encoded, n_above + 1, ignored, options, workspace.limits, notices))
        n_above += len(encoded.lengths)
        max_length = max(max_length, encoded.lengths.max())
    check_columns_exist(ignored.positions, max_length)
    return batches


def _rows_of_one_segment(rows: Iterator[list[str]], options: ReadOptions, limits: ReadLimits) -> Iterator[list[str]]:
    separator = options.item_separator
    max_entries = limits.segment_rows
    n_entries = 0
    for row in rows:
        yield row
        n_entries += len(row) or 1
        if separator:
            n_entries += sum(cell.count(separator) for cell in row)
        if n_entries >= max_entries:
            return


def _sample_for_titles(batches: Spill[BasketRows], limits: ReadLimits) -> BasketRows:
    """The file's first batches, and the later rows that could show the first rows to be baskets.

    Those are the longest row, and the first rows that have a cell of one of the file's first rows.
    """
    later_batches = iter(batches)
    parts = []
    n_cells = 0
    n_rows = 0
    for batch in later_batches:
        parts.append(batch)
        n_cells += len(batch.rows.values)
        n_rows += batch.rows.size
        if n_cells >= MIN_CELLS_FOR_TITLES and n_rows > _MAX_LEADING_ROWS:
            break
    start = _joined(parts, limits)
    parts = [start]
    head = start.rows.take(np.arange(min(MAX_TITLES, start.rows.size)))
    first_row = start.dictionary.texts.gather(head.at(0))
    unseen = start.dictionary.texts.gather(np.unique(head.values))
    max_length = start.rows.lengths.max()
    for batch in later_batches:
        rows = batch.rows
        # A copy of the first row may be a repeated header, which shows nothing about the cells in it.
        copies = rows_equal_to(rows, batch.dictionary.find(first_row).tolist())
        codes = batch.dictionary.find(unseen)
        cells = np.flatnonzero(np.isin(rows.values, codes) & ~np.isin(rows.row_ids, copies))
        seen_codes, first_cells = np.unique(rows.values[cells], return_index=True)
        unseen = unseen.filter(~np.isin(codes, seen_codes))
        chosen = {*rows.row_ids[cells[first_cells]].tolist(), *copies[:1].tolist()}
        if rows.lengths.max() > max_length:
            max_length = rows.lengths.max()
            chosen.add(int(np.argmax(rows.lengths)))
        if chosen:
            parts.append(_some_rows(batch, np.array(sorted(chosen)), limits))
    return _joined(parts, limits)


def _some_rows(batch: BasketRows, positions: Array, limits: ReadLimits) -> BasketRows:
    rows = batch.rows.take(positions)
    dictionary = Dictionary(batch.dictionary.texts.gather(rows.values), ReadOptions(), limits)
    rows = Ragged.from_lengths(rows.lengths, dictionary.codes)
    return BasketRows(rows, dictionary, batch.n_cells[positions], batch.n_blank_cells[positions], batch.first_row)


def _joined(parts: list[BasketRows], limits: ReadLimits) -> BasketRows:
    dictionary = Dictionary(pl.concat(part.dictionary.texts for part in parts), ReadOptions(), limits)
    rows = [
        Ragged(part.rows.offsets, recode(part.rows.values, dictionary.find(part.dictionary.texts))) for part in parts
    ]
    return BasketRows(
        rows=Ragged.concat(rows),
        dictionary=dictionary,
        n_cells=np.concatenate([part.n_cells for part in parts]),
        n_blank_cells=np.concatenate([part.n_blank_cells for part in parts]),
        first_row=parts[0].first_row,
    )


def _only_baskets(
    batches: Spill[BasketRows],
    header: pl.Series,
    n_leading: int,
    keeps_empty: bool,
    workspace: Workspace,
    notices: Notices,
) -> Iterator[_Baskets]:
    first_basket_row = batches[0].first_row + n_leading

    def repeats_in(batch: BasketRows) -> Array | None:
        return find_repeats_of_header(batch, header, first_basket_row - batch.first_row)

    is_header_apart = all(repeats_in(batch) is not None for batch in batches)
    for batch in workspace.reporting(batches, "checking"):
        repeats = repeats_in(batch) if is_header_apart else None
        rows = only_baskets(batch, first_basket_row - batch.first_row, repeats, keeps_empty, notices)
        if rows.size:
            yield rows, batch.dictionary.texts


def _items_of_texts(
    totals: pl.DataFrame, is_exact: bool, options: ReadOptions, limits: ReadLimits, notices: Notices
) -> Column:
    """A column with the item that each `text` stands for, which is missing if its quantity is zero."""
    names = None if is_exact else without_quantities(totals["text"], notices)
    dictionary = Dictionary(totals["text"] if names is None else names, options, limits)
    items = dictionary.nominal("", dictionary.codes.copy())
    return resolve_case_variants(items, options.fold_case, notices, repeats=totals["count"].to_numpy())


def _segment(rows: Ragged, item_of_text: Array, item_names: pl.Series) -> Dataset:
    rows = recode_cells(rows, item_of_text)
    codes, is_sold = drop_unused_codes(rows.values, len(item_names))
    items = Column("", "nominal", codes, item_names.filter(is_sold))
    return baskets_of(rows, items)
