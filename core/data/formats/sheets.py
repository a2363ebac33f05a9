"""The forms in which a format hands on its contents: rows with no known meaning, or named columns."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from core.data.options import Layout, ReadLimits
from core.data.table import ColumnType, NameIndex, name_key, with_default_names
from core.errors import InvalidInput, quote_list
from core.kernels import Array
from core.model import Notices

MAX_EXACT_INTEGER = 2**53  # a float holds every whole number below this
_CELLS_PER_BLOCK = 250_000


class Declared(NamedTuple):
    """What a file or a frame says about the type of a column."""

    # "text" is a frame's column of strings: categories, unless an option says otherwise. None leaves it to the values.
    type: ColumnType | Literal["text"] | None = None
    values: Sequence[str] = ()  # a nominal column's values in their order, whether they occur or not
    date_order: str = ""
    decimal: str | None = None  # the column's decimal mark, if no option can change it


@dataclass(frozen=True, eq=False)
class EncodedColumn:
    """A column as codes into the spellings of its distinct values."""

    codes: Array  # int32, (n_rows,): a position in `texts`, or -1 for a missing value
    texts: pl.Series  # a null is a missing value too
    declared: Declared = field(default_factory=Declared)


def encode_values(values: Iterable[Hashable]) -> tuple[Array, list[Any]]:
    """Return an int32 code for each value, and the distinct values in order of first appearance."""
    code_of: dict[Hashable, int] = defaultdict(count().__next__)  # a new value takes the next code
    codes = np.fromiter(map(code_of.__getitem__, values), np.int32)
    return codes, list(code_of)


class EncodedRows(NamedTuple):
    """Rows of any length, with their cells end to end in one column."""

    lengths: Array  # int64, (n_rows,)
    cells: EncodedColumn


Block = pl.DataFrame | list[list[str]]  # some rows of a grid: a frame if all have the width that was asked for


def _no_fast_reader(n_skipped: int, width: int) -> None:
    return None


@dataclass
class Grid:
    """Rows of text of any length. Blank rows are included, so a row's position gives its number in the file."""

    rows: Callable[[], Iterator[list[str]]]  # each call starts again at the first row
    # Given the rows to skip and the width, this returns the same cells faster, or None if it might read them otherwise.
    frame: Callable[[int, int], pl.DataFrame | None] = _no_fast_reader
    layout: Layout | None = None  # what the format means, unless the user says otherwise
    exact: bool = False  # a program wrote the rows, so none is a title, and an empty row is an empty basket
    preamble: int = 0  # the number of leading rows that are known to be no data
    delimiter: str | None = None
    decimal: str | None = None  # the decimal mark of the format's own numbers
    notices: Notices = field(default_factory=Notices)
    encoded: EncodedRows | None = None  # the same rows, if they are encoded already
    n_bytes: int | None = None  # the size of the file, if `rows` reads it in bounded memory
    # Given the rows to skip and the width, this yields the same rows faster, and in bounded memory.
    blocks: Callable[[int, int], Iterator[Block]] | None = None

    @staticmethod
    def of_encoded(lengths: Array, cells: EncodedColumn) -> "Grid":
        """Baskets that come from a program."""

        def rows() -> Iterator[list[str]]:
            texts = [*cells.texts.fill_null(""), ""]  # the code -1 takes the last
            for codes in np.split(cells.codes, np.cumsum(lengths)[:-1]):
                yield [texts[code] for code in codes]

        return Grid(rows, layout="baskets", exact=True, decimal=".", encoded=EncodedRows(lengths, cells))


@dataclass
class Records:
    """Named columns of one length."""

    names: list[str]
    columns: pl.DataFrame | Sequence[EncodedColumn]  # a file gives a frame of text
    first_row: int = 1  # the number by which the user knows the first row
    delimiter: str | None = None
    decimal: str | None = None  # the decimal mark of the format's own numbers
    # If each record held a list of items, there is a row for each item. These name the basket's and the item's column.
    lines: tuple[str, str] | None = None
    notices: Notices = field(default_factory=Notices)
    declared: Sequence[Declared] = ()  # for each column, or empty if the format declares nothing
    weight_column: str | None = None  # the column in which the format hands on the rows' own weights
    keeps_empty_rows: bool = False  # whether a row in which every value is missing is a record all the same
    # If the file is too large for one segment, `columns` has only its first rows, and this yields all of them.
    batches: Callable[[], Iterator[pl.DataFrame]] | None = None
    n_rows: int = 0  # about how many rows `batches` yields

    def as_baskets(self, ignore_columns: Sequence[str] = ()) -> Grid:
        """The rows as baskets, in which each cell is an item. The names of the columns are no items."""
        names = NameIndex(with_default_names(self.names))
        ignored = names.find_all(ignore_columns, "ignore_columns")
        kept = [position for position in range(len(self.names)) if position not in ignored]
        if ignored and not kept:
            raise all_ignored_error()
        if batches := self.batches:
            return Grid(
                lambda: (list(row) for frame in batches() for row in frame[:, kept].fill_null("").iter_rows()),
                exact=True,
            )
        if isinstance(self.columns, pl.DataFrame):
            frame = self.columns[:, kept].fill_null("")
            return Grid(lambda: map(list, frame.iter_rows()), exact=True)
        columns = [self.columns[position] for position in kept]
        shifted_columns = []
        n_texts = 0
        for column in columns:
            shifted_columns.append(np.where(column.codes < 0, -1, column.codes + n_texts))
            n_texts += len(column.texts)
        codes = np.column_stack(shifted_columns)  # (n_rows, n_columns)
        texts = pl.concat([column.texts for column in columns])
        return Grid.of_encoded(np.full(len(codes), len(columns)), EncodedColumn(codes.ravel(), texts))

    @staticmethod
    def of_encoded(names: list[str], columns: Sequence[EncodedColumn], first_row: int) -> "Records":
        return Records(names, columns, first_row, declared=[column.declared for column in columns])


def row_number_name(names: Sequence[str]) -> str:
    """A name for an added column of row numbers, which differs from all of `names`."""
    if "row" not in map(name_key, names):
        return "row"
    return "_" * max(map(len, names)) + "row"


def all_ignored_error() -> InvalidInput:
    return InvalidInput("invalid_parameter", "ignore_columns leaves no column to read. Name fewer.")


def nested_columns_error(names: Sequence[str]) -> InvalidInput:
    return InvalidInput(
        "too_deep", f"The columns {quote_list(names)} are nested. Only one column may hold lists, of plain items."
    )


class SparseColumns(NamedTuple):
    """Amounts in compressed sparse column form: column i has the entries from offsets[i] to offsets[i + 1]."""

    offsets: Array  # (n_columns + 1,)
    rows: Array  # (n_entries,), ascending within a column
    amounts: Array  # float64, (n_entries,); NaN is missing
    n_rows: int

    @staticmethod
    def of_entries(entries: Sequence[tuple[Array, Array]], n_rows: int) -> "SparseColumns":
        """Join the rows and the amounts of each column."""
        offsets = np.cumsum([0, *(len(rows) for rows, _ in entries)])
        all_rows = np.concatenate([np.empty(0, np.int32), *(rows for rows, _ in entries)])
        all_amounts = np.concatenate([np.empty(0), *(amounts for _, amounts in entries)])
        return SparseColumns(offsets, all_rows, all_amounts, n_rows)


@dataclass
class SparseRecords:
    """A one-hot table of which only the entries other than zero are held."""

    names: list[str]
    entries: SparseColumns  # a column for each name
    others: Records  # the columns of ids and weights, if any, in full
    other_positions: list[int]  # where those stand among `names`
    ignored_positions: Sequence[int] = ()


def in_blocks(rows: Iterator[list[str]], width: int) -> Iterator[list[list[str]]]:
    """Yield rows a few at a time, since Python's strings take many times the memory of a frame."""
    while block := list(islice(rows, max(1, _CELLS_PER_BLOCK // width))):
        yield block


def frame_of(rows: Iterator[list[str]], width: int, limits: ReadLimits) -> pl.DataFrame:
    """Collect rows of one width."""
    schema = {str(position): pl.String for position in range(width)}
    frames = [pl.DataFrame(schema=schema)]
    n_rows = 0
    for block in in_blocks(rows, width):
        n_rows += len(block)
        limits.check_cells(n_rows, width)
        frames.append(pl.DataFrame(block, schema, orient="row"))
    return pl.concat(frames)
