"""The layout `table`: a header, and then a record in each row."""

from core.data.dataset import Dataset
from core.data.options import ReadOptions
from core.data.reading.cells import Cells
from core.data.reading.columns import ColumnTyper
from core.data.reading.spellings import resolve_case_variants
from core.data.table import Column, Table
from core.data.table_dataset import TableDataset
from core.model import Notices


def read_table(cells: Cells, options: ReadOptions, notices: Notices) -> Dataset:
    typer = ColumnTyper(cells, options, notices)
    weight_position = cells.find(options.weight_column, "weight_column")
    columns = [typer.column(position) for position in range(len(cells.columns)) if position != weight_position]
    for position, column in enumerate(columns):
        if column.type == "nominal":
            columns[position] = resolve_case_variants(column, options.fold_case, notices)
    warn_of_uninformative_columns(columns, notices)
    return TableDataset(Table(columns, cells.n_rows), weights=typer.weights(weight_position))


def warn_of_uninformative_columns(columns: list[Column], notices: Notices) -> None:
    empty = [column.name for column in columns if len(column.values) == 0]
    notices.add("empty_columns", "These columns have no value, so they give no item.", len(empty), empty)
    constant = [column.name for column in columns if len(column.values) == 1]
    notices.add("constant_columns", "These columns have one value, so they tell little.", len(constant), constant)
