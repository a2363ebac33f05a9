"""The steps from an opened source to a data set."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from core.data.dataset import Dataset
from core.data.formats.sheets import Grid, Records, SparseRecords
from core.data.options import ReadLimits, ReadOptions
from core.data.reading import structure
from core.data.reading.basket_rows import read_baskets
from core.data.reading.cells import encode_cells, without_ignored, without_totals, without_types_of_ignored
from core.data.reading.checks import DatasetChecks
from core.data.reading.one_hot import read_one_hot, read_sparse_one_hot
from core.data.reading.order_lines import read_order_lines
from core.data.reading.records import numbered_header, read_records, title_fixes, unknown_column_fixes
from core.data.reading.table_rows import read_table
from core.data.table import name_key
from core.errors import InvalidInput
from core.model import Notices


def read_source(
    source: Grid | Records | SparseRecords, options: ReadOptions, limits: ReadLimits
) -> tuple[Dataset, Notices]:
    """Read what a format has opened."""
    notices = Notices()
    if isinstance(source, Grid):
        notices.extend(source.notices)
        dataset = _read_grid(source, options, limits, notices)
    elif isinstance(source, Records):
        notices.extend(source.notices)
        dataset = _read_records(source, options_for_records(source, options), limits, notices)
    else:
        dataset = read_sparse_one_hot(source, options, limits, notices)
    dataset = replace(dataset, fold_case=options.fold_case)
    checks = DatasetChecks(limits)
    checks.add(dataset)
    checks.finish(notices)
    return dataset, notices


def options_for_records(records: Records, options: ReadOptions) -> ReadOptions:
    """The options for a format that names its columns, with the rows' own weights unless the user names others."""
    if options.header_rows not in (None, 1):
        raise InvalidInput(
            "invalid_parameter", "This format names its own columns, so `header_rows` has no meaning. Leave it out."
        )
    if records.weight_column is None or options.weight_column is not None:
        return options
    if options.implied_layout == "baskets":
        raise InvalidInput("invalid_parameter", "The rows have weights, which the layout baskets cannot keep.")
    return options.model_copy(update={"weight_column": records.weight_column})


class TableStart(NamedTuple):
    """Where a grid's table starts."""

    head: list[structure.Row]  # the grid's first rows
    header: structure.Row
    options: ReadOptions  # those that were given, and any that the header implies

    @contextmanager
    def offering_other_headers(self) -> Iterator[None]:
        """If the block finds that a column is unknown, offer the readings under which the file has it."""
        try:
            yield
        except InvalidInput as error:
            if error.code == "unknown_column":
                error.fixes += unknown_column_fixes(self.head, self.options)
            raise


def _read_grid(grid: Grid, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    start = find_table(grid, options, notices)
    if start is None:
        return read_baskets(grid, options, limits, notices)
    records = read_records(grid, start.header, start.options, limits, notices)
    with start.offering_other_headers():
        return _read_records(records, start.options, limits, notices)


def find_table(grid: Grid, options: ReadOptions, notices: Notices) -> TableStart | None:
    """Find the header below any titles, or return None if the rows are baskets."""
    if grid.encoded and options.implied_layout in (None, "baskets"):
        return None  # lists in memory have no titles to look for
    head = structure.read_head(grid, options)
    n_titles = structure.count_titles(head, grid, options)
    rows = head[n_titles:]
    has_row_names = options.implied_layout != "baskets" and structure.has_row_names(rows, grid, options)
    if has_row_names:
        rows[0] = structure.Row(rows[0].position, ["", *rows[0].cells])
    layout = options.implied_layout or grid.layout or structure.choose_layout(rows, options.header_rows)
    if layout == "baskets":
        return None

    header = numbered_header(rows) if options.header_rows == 0 else rows[0]
    titles = head[:n_titles]
    detail = "Rows above the header were skipped. skip_rows=0 keeps them."
    notices.add(
        "skipped_titles", detail, n_titles, (", ".join(row.filled) for row in titles), title_fixes(titles, header)
    )
    if has_row_names:
        options = _ignoring_row_names(options, notices)
    return TableStart(head, header, options)


def _ignoring_row_names(options: ReadOptions, notices: Notices) -> ReadOptions:
    """The options with the first column ignored, unless they name it already."""
    if structure.names_first_column(options):
        return options
    detail = "The header has no cell above the first column, which was taken for the names of the rows and left out."
    notices.add("skipped_row_names", detail)
    return options.model_copy(update={"ignore_columns": [*options.ignore_columns, "column_1"]})


def options_for_lines(records: Records, options: ReadOptions) -> ReadOptions:
    """The options for records that each held a list of items, of which the format has already made order lines."""
    if not records.lines:
        return options
    basket_column, item_column = records.lines
    if options.item_column and name_key(options.item_column) != name_key(item_column):
        return options
    lines_options = {
        "layout": "order_lines",
        "basket_column": options.basket_column if options.item_column and options.basket_column else basket_column,
        "item_column": item_column,
        "item_separator": None,
    }
    return options.model_copy(update=lines_options)


def options_for_baskets(options: ReadOptions) -> ReadOptions:
    """The options for the rows that `Records.as_baskets` gives, which have neither a header nor ignored columns."""
    return options.model_copy(update={"ignore_columns": [], "header_rows": None})


def _read_records(records: Records, options: ReadOptions, limits: ReadLimits, notices: Notices) -> Dataset:
    options = options_for_lines(records, options)
    layout = options.implied_layout or "table"
    if layout == "baskets":
        grid = records.as_baskets(options.ignore_columns)
        return read_baskets(grid, options_for_baskets(options), limits, notices)
    all_cells = encode_cells(records, options, limits, notices)
    all_cells = without_totals(all_cells, notices)  # before the column with the word "Total" is ignored
    cells = without_ignored(all_cells, options)
    options = without_types_of_ignored(options, all_cells.names, cells.names)
    if layout == "order_lines":
        return read_order_lines(cells, options, limits, notices)
    if layout == "one_hot":
        return read_one_hot(cells, options, notices)
    return read_table(cells, options, notices)
