"""The steps from an opened source to a data set."""

from collections.abc import Callable
from dataclasses import replace

from core.data.basket_dataset import BasketDataset
from core.data.dataset import Dataset
from core.data.formats.sheets import Grid, Records, SparseRecords
from core.data.options import Layout, ReadLimits, ReadOptions
from core.data.reading import structure
from core.data.reading.basket_rows import read_baskets
from core.data.reading.cells import Cells, encode_cells, without_totals
from core.data.reading.checks import check_baskets, check_total_weight
from core.data.reading.one_hot import read_one_hot, read_sparse_one_hot
from core.data.reading.order_lines import read_order_lines
from core.data.reading.table_rows import read_table
from core.model import Notices

# The layouts that have a header.
_LAYOUT_READERS: dict[Layout, Callable[[Cells, ReadOptions, Notices], Dataset]] = {
    "table": read_table,
    "one_hot": read_one_hot,
    "order_lines": read_order_lines,
}


def read_source(
    source: Grid | Records | SparseRecords, options: ReadOptions, limits: ReadLimits
) -> tuple[Dataset, Notices]:
    """Read what a format has opened."""
    notices = Notices()
    if isinstance(source, Grid):
        notices.extend(source.notices)
        dataset = _read_grid(source, options, limits, notices)
    elif isinstance(source, Records):
        dataset = _read_records(source, options, limits, notices)
    else:
        dataset = read_sparse_one_hot(source, options, limits, notices)
    dataset = replace(dataset, fold_case=options.fold_case)
    check_total_weight(dataset)
    if isinstance(dataset, BasketDataset):
        check_baskets(dataset, limits, notices)
    return dataset, notices


def _read_grid(grid: Grid, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    if grid.encoded and options.implied_layout in (None, "baskets"):
        return read_baskets(grid, options, limits, notices)  # lists in memory have no titles to look for
    head = structure.read_head(grid, options)
    n_titles = structure.count_titles(head, grid, options)
    layout = options.implied_layout or grid.layout or structure.choose_layout(head[n_titles:])
    if layout == "baskets":
        return read_baskets(grid, options, limits, notices)
    titles = (", ".join(row.filled) for row in head[:n_titles])
    notices.add("skipped_titles", "Rows above the header were skipped. skip_rows=0 keeps them.", n_titles, titles)
    records = structure.read_records(grid, head[n_titles], limits, notices)
    return _read_records(records, options, limits, notices)


def _read_records(records: Records, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    layout = options.implied_layout or "table"
    if records.lines and layout != "order_lines":
        # Each record held a list of items, so the format has already made order lines of them.
        layout = "order_lines"
        basket_column, item_column = records.lines
        options = options.model_copy(update={"basket_column": basket_column, "item_column": item_column})
    if layout == "baskets":
        return read_baskets(records.as_baskets(), options, limits, notices)
    cells = encode_cells(records, options, limits, notices)
    cells = without_totals(cells, notices)
    return _LAYOUT_READERS[layout](cells, options, notices)
