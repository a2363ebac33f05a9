"""What was decided about the columns of a whole file, as it is applied to each batch."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from core.data.options import ReadOptions
from core.data.reading.cells import Cells
from core.data.reading.columns import WEIGHT_REMEDY, ColumnTyper
from core.data.reading.segmented.respelling import Respelling
from core.data.table import Column
from core.model import Notices


@dataclass(frozen=True)
class SettledColumns:
    """The keys of the mappings are the positions of columns."""

    witnesses: Mapping[int, Column]  # these have each column's type and notation
    respelling: Respelling
    decimal_marks: Mapping[int, str]  # of the columns that are read as amounts, such as weights
    options: ReadOptions
    id_columns: Collection[int] = ()

    def typer(self, cells: Cells) -> ColumnTyper:
        # Any warning was given for the witnesses.
        return ColumnTyper(with_decimal_marks(cells, self.decimal_marks), self.options, Notices(), self.id_columns)

    def columns(self, typer: ColumnTyper, positions: Iterable[int]) -> list[Column]:
        columns = []
        for position in positions:
            witness = self.witnesses[position]
            column = typer.column_as(position, witness.type, witness.notation)
            columns.append(self.respelling.apply(position, column))
        return columns


def weight_marks(witness_typer: ColumnTyper, weight_position: int | None) -> dict[int, str]:
    """The decimal mark of the weights by their position, if there are any. Weights that are no numbers are refused."""
    if weight_position is None:
        return {}
    witness_typer.numbers(weight_position, WEIGHT_REMEDY)
    return {weight_position: witness_typer.decimal_mark(weight_position)}


def with_decimal_marks(cells: Cells, marks: Mapping[int, str]) -> Cells:
    """The cells with the decimal marks of some columns declared."""
    declared = list(cells.declared)
    for position, mark in marks.items():
        declared[position] = declared[position]._replace(decimal=mark)
    return replace(cells, declared=declared)
