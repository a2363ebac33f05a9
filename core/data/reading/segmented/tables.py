"""The layouts `table` and `one_hot` in segments. Each row is a record, so each batch becomes a segment."""

from collections.abc import Iterator

from core.data.dataset import Dataset
from core.data.options import ReadOptions
from core.data.reading import one_hot
from core.data.reading.columns import ColumnTyper
from core.data.reading.segmented.respelling import find_respelling
from core.data.reading.segmented.settled_columns import SettledColumns, weight_marks, with_decimal_marks
from core.data.reading.segmented.witnesses import Witnesses
from core.data.reading.segmented.workspace import Batches, Workspace
from core.data.reading.table_rows import warn_of_uninformative_columns
from core.data.table import Table
from core.data.table_dataset import TableDataset
from core.model import Notices


def read_table(batches: Batches, options: ReadOptions, workspace: Workspace, notices: Notices) -> Iterator[Dataset]:
    batches, typer = _with_witnesses(batches, options, notices)
    weight_position = typer.cells.find(options.weight_column, "weight_column")
    positions = [position for position in range(len(typer.cells.columns)) if position != weight_position]
    witnesses = {position: typer.column(position) for position in positions}
    checks_case = {position: True for position, column in witnesses.items() if column.type == "nominal"}
    respelling = find_respelling(batches, checks_case, options, notices)
    warn_of_uninformative_columns([respelling.apply(*entry) for entry in witnesses.items()], notices)

    settled = SettledColumns(witnesses, respelling, weight_marks(typer, weight_position), options)
    for cells in batches.in_stage("storing"):
        typer = settled.typer(cells)
        table = Table(settled.columns(typer, positions), cells.n_rows)
        yield TableDataset(table, weights=typer.weights(weight_position))


def read_one_hot(batches: Batches, options: ReadOptions, workspace: Workspace, notices: Notices) -> Iterator[Dataset]:
    batches, typer = _with_witnesses(batches, options, notices)
    basket_positions, weight_position = one_hot.find_ids_and_weights(typer.cells, options)
    amounts = one_hot.item_amounts(typer, [*basket_positions, weight_position])
    marks = {position: typer.decimal_mark(position) for position, _ in amounts}
    marks |= weight_marks(typer, weight_position)
    for cells in batches.in_stage("storing"):
        yield one_hot.read_one_hot(with_decimal_marks(cells, marks), options, notices)


def _with_witnesses(batches: Batches, options: ReadOptions, notices: Notices) -> tuple[Batches, ColumnTyper]:
    """Return the same batches, and a typer of their witnesses."""
    witnesses = Witnesses(options, batches.workspace.limits)
    batches = batches.replaced_by(map(witnesses.add, batches))
    return batches, witnesses.typer(notices)
