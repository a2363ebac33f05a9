"""Tables whose cells are codes into each column's distinct values, so that work on text is done once a value."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from core.errors import InvalidInput, quote, quote_list
from core.kernels import Array

ColumnType = Literal["nominal", "numeric", "date"]
BINS = "bins"  # the notation of categories that are the labels of bins

BLANKS = " \t\r\n\v\f\u00a0\u2007\u202f\u3000\u200b\ufeff"


def normalise_text(text: str) -> str:
    """Text as items are kept: trimmed, and in NFC."""
    return unicodedata.normalize("NFC", text.strip(BLANKS))


def name_key(name: str) -> str:
    """What a column's name is matched by."""
    return normalise_text(name).casefold()


class NameIndex:
    """Finds a column by its exact name, or else regardless of case and outer spaces."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._exact = {name: position for position, name in enumerate(self.names)}
        self._loose = {name_key(name): position for name, position in reversed(self._exact.items())}

    def get(self, name: str) -> int | None:
        position = self._exact.get(name)
        return self._loose.get(name_key(name)) if position is None else position

    def find(self, name: str, option: str) -> int:
        position = self.get(name)
        if position is None:
            choice = f"Choose from: {quote_list(self.names, 30)}." if self.names else "This layout has no columns."
            raise InvalidInput("unknown_column", f"{option}: there is no column {quote(name)}. {choice}")
        return position

    def find_all(self, names: Iterable[str], option: str) -> set[int]:
        """Like `find`, but one entry may also list several names between commas."""
        parts = [part for name in names for part in ([name] if self.get(name) is not None else name.split(","))]
        return {self.find(part, option) for part in parts}


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    type: ColumnType
    codes: Array  # int32, a row each; -1 is missing
    values: pl.Series  # as they were spelled
    numbers: Array | None = None  # of the values, ascending; dates are seconds from 1970
    notation: str = "."  # the decimal mark, the order of a date's parts, or BINS

    def counts(self, weights: Array | None = None) -> Array:
        """The rows of each value."""
        return np.bincount(self.codes + 1, weights, len(self.values) + 1)[1:].astype(np.int64)

    def texts(self) -> pl.Series:
        return self.values.extend_constant(None, 1).gather(self.codes).alias(self.name)

    def floats(self) -> Array:
        """Each row's number, NaN where it is missing."""
        assert self.numbers is not None
        return np.append(self.numbers, np.nan)[self.codes]

    def filled(self, value: str) -> "Column":
        """As categories, with one more for the missing values."""
        codes = np.where(self.codes < 0, len(self.values), self.codes).astype(np.int32)
        return Column(self.name, "nominal", codes, self.values.extend_constant(value, 1))

    def take(self, rows: Array) -> "Column":
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True, eq=False)
class Table:
    columns: Sequence[Column]
    n_rows: int

    @property
    def names(self) -> NameIndex:
        return NameIndex(column.name for column in self.columns)

    def column(self, name: str, option: str) -> Column:
        return self.columns[self.names.find(name, option)]

    def take(self, rows: Array) -> "Table":
        """The rows at these positions."""
        return Table([column.take(rows) for column in self.columns], len(rows))


def recode(codes: Array, new_codes: Array) -> Array:
    """Map codes through an array, keeping -1."""
    return np.append(new_codes, -1).astype(np.int32)[codes]
