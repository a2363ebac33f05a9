"""What a file format hands on: rows with no known meaning, or named columns. Every cell is text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import polars as pl

from core.data.options import Layout, ReadLimits
from core.data.table import ColumnType, name_key
from core.errors import InvalidInput, quote_list
from core.model import Notices


@dataclass
class Grid:
    """Rows of any length, blank ones included, so that a row's position is its number in the file."""

    rows: Callable[[], Iterator[list[str]]]
    # frame(skip, width) is a quick way to the same cells, or None where it cannot vouch for them.
    frame: Callable[[int, int], pl.DataFrame | None] = lambda skip, width: None
    layout: Layout | None = None  # what the format means unless the user says otherwise
    exact: bool = False  # written by a program: no row is a title, and an empty row is an empty basket
    preamble: int = 0  # leading rows that are known to be no data
    delimiter: str | None = None
    decimal: str | None = None
    notices: Notices = field(default_factory=Notices)


class Declared(NamedTuple):
    """What a file says of a column."""

    type: ColumnType
    values: Sequence[str] = ()  # in their order, whether they occur or not
    date_order: str = ""


@dataclass
class Records:
    names: list[str]
    frame: pl.DataFrame
    first_row: int = 1  # the number that the file's user would give to the frame's first row
    delimiter: str | None = None
    decimal: str | None = None
    # Where each record held a list of items, it is now a row an item; these name the basket's and the item's column.
    lines: tuple[str, str] | None = None
    notices: Notices = field(default_factory=Notices)
    declared: Sequence[Declared] = ()

    @staticmethod
    def of_values(names: list[str], frame: pl.DataFrame) -> "Records":
        """From a format that has types of its own, and in which one column may hold lists of items."""
        nested = [position for position, dtype in enumerate(frame.dtypes) if dtype.is_nested()]
        lines = None
        if len(nested) == 1 and frame.dtypes[nested[0]] == pl.List:
            row = "_" * max(map(len, names)) + "row" if "row" in map(name_key, names) else "row"
            frame = frame.with_row_index(row, 1).explode(frame.columns[nested[0]])
            lines, names = (row, names[nested[0]]), [row, *names]
        if odd := [name for name, dtype in zip(names, frame.dtypes, strict=True) if dtype.is_nested()]:
            raise InvalidInput(
                "too_deep", f"The columns {quote_list(odd)} are nested. Only one column may hold lists, of plain items."
            )
        return Records(names, frame.cast(pl.String), decimal=".", lines=lines)


def frame_of(rows: Iterator[list[str]], width: int, limits: ReadLimits) -> pl.DataFrame:
    """Rows of one width, a batch at a time, since Python's strings take many times the room."""
    schema = {str(position): pl.String for position in range(width)}
    frames, n_rows = [pl.DataFrame(schema=schema)], 0
    while batch := list(islice(rows, max(1, 1_000_000 // width))):
        limits.check_cells(n_rows := n_rows + len(batch), width)
        frames.append(pl.DataFrame(batch, schema, orient="row"))
    return pl.concat(frames)
