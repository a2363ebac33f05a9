"""Tables of dictionary-encoded columns.

A column holds each distinct value once, and each of its cells is a code: the position of the cell's value among those.
So work on text, such as parsing it, is done once for each value and not for each row.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from core.data.codes import count_codes, decode
from core.errors import InvalidInput, quote, quote_list
from core.kernels import Array

ColumnType = Literal["nominal", "numeric", "date"]
BINS_NOTATION = "bins"  # the notation of categories that are the labels of bins

# What is trimmed from text: white space, the no-break, ideographic and zero-width spaces, and the byte order mark.
WHITESPACE = " \t\r\n\v\f\u00a0\u2007\u202f\u3000\u200b\ufeff"

_MAX_NAMES_IN_ERROR = 30
_DEFAULT_NAME = re.compile(r"column_([1-9][0-9]{0,8})")


def normalise_text(text: str) -> str:
    """Return text in the form in which items are kept: trimmed, and in Unicode's composed form (NFC)."""
    return unicodedata.normalize("NFC", text.strip(WHITESPACE))


def name_key(name: str) -> str:
    """Return a key that is the same for column names which differ only in case or in outer spaces."""
    return normalise_text(name).casefold()


def even_sample(values: pl.Series, size: int) -> pl.Series:
    """Return at most `size` of the values, evenly spread over all of them."""
    return values.gather_every(len(values) // size + 1)


def listed_name_keys(entries: Iterable[str]) -> set[str]:
    """Return the keys of all the names that an option may mean. An entry may list several names between commas."""
    return {name_key(name) for entry in entries for name in (entry, *entry.split(","))}


def default_name(position: int) -> str:
    """Return the name of a column that has none in the file: column_1 for the first, and so on."""
    return f"column_{position + 1}"


def position_of_default_name(name: str) -> int | None:
    """Return the position that a name such as column_3 stands for, or None for any other name."""
    match = _DEFAULT_NAME.fullmatch(name_key(name))
    return int(match[1]) - 1 if match else None


def with_default_names(names: Iterable[str]) -> list[str]:
    """Return the names, with its default name in place of each blank one."""
    return [name or default_name(position) for position, name in enumerate(names)]


class NameIndex:
    """Finds a column by its exact name, or else regardless of case and outer spaces.

    `option` is always the name of the parameter in which the user gave the column, for the error message.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._position_by_name = {name: position for position, name in enumerate(self.names)}
        self._position_by_key: dict[str, int] = {}
        for name, position in self._position_by_name.items():
            self._position_by_key.setdefault(name_key(name), position)  # of two names with one key, the first wins

    def get(self, name: str) -> int | None:
        """Return the column's position, or None if there is no such column."""
        if name in self._position_by_name:
            return self._position_by_name[name]
        return self._position_by_key.get(name_key(name))

    def find(self, name: str, option: str) -> int:
        """Return the column's position, or raise InvalidInput if there is no such column."""
        position = self.get(name)
        if position is not None:
            return position
        if self.names:
            advice = f"Choose from: {quote_list(self.names, _MAX_NAMES_IN_ERROR)}."
        else:
            advice = "This layout has no columns."
        raise InvalidInput("unknown_column", f"{option}: there is no column {quote(name)}. {advice}")

    def unused(self, name: str) -> str:
        """Return the name, with as many underscores after it as it needs to be no column's."""
        while self.get(name) is not None:
            name += "_"
        return name

    def find_all(self, names: Iterable[str], option: str) -> set[int]:
        """Return the columns' positions. An entry that is no column's name may list several names between commas."""
        positions = set()
        for entry in names:
            listed_names = [entry] if self.get(entry) is not None else entry.split(",")
            for name in listed_names:
                positions.add(self.find(name, option))
        return positions


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table. In a numeric or date column, the values are in ascending order."""

    name: str
    type: ColumnType
    codes: Array  # int32 (n_rows): the position of each row's value in `values`, or -1 if it is missing
    values: pl.Series  # String (n_values): the distinct values, as they were spelled
    numbers: Array | None = None  # float64 (n_values), or None if nominal; a date is its seconds from 1970
    notation: str = "."  # the decimal mark, the order of a date's parts, or BINS_NOTATION

    @property
    def has_whole_numbers(self) -> bool:
        """Whether it has numbers or dates, and none of them has a fraction."""
        if self.numbers is None or not len(self.numbers):
            return False
        return bool((self.numbers == np.floor(self.numbers)).all())

    def has_cells(self, codes: Array, values: pl.Series) -> bool:
        """Whether it has just these codes and values."""
        return self.values.equals(values) and np.array_equal(self.codes, codes)

    def counts(self, weights: Array | None = None) -> Array:
        """Return the number of rows with each value, or the sum of their weights, as int64 (n_values)."""
        if weights is None:
            return count_codes(self.codes, len(self.values))
        # Adding one gives the missing values a count of their own, at the front.
        with_missing = np.bincount(self.codes + 1, weights=weights, minlength=len(self.values) + 1)
        return with_missing[1:].astype(np.int64)

    def texts(self) -> pl.Series:
        """Return each row's text, or null where it is missing."""
        return decode(self.codes, self.values).alias(self.name)

    def floats(self) -> Array:
        """Return each row's number, or NaN where it is missing, as float64 (n_rows)."""
        assert self.numbers is not None
        numbers_then_nan = np.append(self.numbers, np.nan)  # the code -1 takes the last entry
        return numbers_then_nan[self.codes]

    def fill_missing(self, value: str) -> "Column":
        """Return a nominal column in which the missing cells have this value, as one more category."""
        new_code = len(self.values)
        codes = np.where(self.codes < 0, new_code, self.codes).astype(np.int32)
        return Column(self.name, "nominal", codes, self.values.extend_constant(value, 1))

    def take(self, rows: Array) -> "Column":
        """Return the rows at these positions. All the values are kept, even those that no row has any more."""
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of the same length."""

    columns: Sequence[Column]
    n_rows: int

    @property
    def names(self) -> NameIndex:
        return NameIndex(column.name for column in self.columns)

    def column(self, name: str, option: str) -> Column:
        """Return the column of this name. If there is none, the error names the parameter `option`."""
        return self.columns[self.names.find(name, option)]

    def take(self, rows: Array) -> "Table":
        """Return the rows at these positions."""
        return Table([column.take(rows) for column in self.columns], n_rows=len(rows))
