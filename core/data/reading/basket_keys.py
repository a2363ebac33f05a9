"""Which basket each order line belongs to, and values that stand only on a basket's first line."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from core.data.codes import number_by_first_appearance
from core.data.reading.cells import Cells
from core.kernels import Array
from core.model import Notices

# A column with few values describes whole orders if chance would put all of them on first lines less often than this.
_MAX_CHANCE = 0.01
_MIN_SHARE_NAMED_ONCE = 0.9


def basket_keys(key_columns: Sequence[Array]) -> Array:
    """For each line, an int32 code that the lines of one basket share, or -1 if any of its key columns is blank."""
    keys = key_columns[0]
    for codes in key_columns[1:]:
        pairs = (keys.astype(np.int64) << 32) | codes
        _, pair_codes = np.unique(pairs, return_inverse=True)
        keys = np.where((keys < 0) | (codes < 0), -1, pair_codes).astype(np.int32)
    return keys


def number_baskets(keys: Array) -> tuple[Array, Array]:
    """Return each line's basket, and each basket's first line. No key may be blank.

    Baskets are numbered as they come, so that what is predicted for them is in the order of the user's data.
    """
    return number_by_first_appearance(keys, int(keys.max(initial=-1)) + 1)


def are_on_first_lines_only(keys: Array) -> bool:
    """Whether the first line names a basket, and hardly any basket is named twice."""
    given = keys[keys >= 0]
    return bool(keys[0] >= 0 and are_named_once(len(np.unique(given)), len(given)))


def are_named_once(n_baskets: int, n_lines: int) -> bool:
    return n_baskets > _MIN_SHARE_NAMED_ONCE * n_lines


def fill_keys_down(cells: Cells, key_positions: Sequence[int]) -> Cells:
    """Complete each line's key from the order above, unless a part of it that is given shows a new order."""
    starts_order = np.zeros(cells.n_rows, bool)
    for position in key_positions:
        codes = cells.columns[position]
        last_given = codes[_last_marked(codes >= 0)]
        given_above = np.append(-1, last_given[:-1])
        starts_order |= (codes >= 0) & (codes != given_above)
    is_complete = np.all([cells.columns[position] >= 0 for position in key_positions], axis=0)
    first_lines = _last_marked(starts_order | is_complete)

    columns = list(cells.columns)
    for position in key_positions:
        columns[position] = columns[position][first_lines]
    return replace(cells, columns=columns)


def _last_marked(is_marked: Array) -> Array:
    """For each row, the last marked row at or above it, or 0 if there is none."""
    return np.maximum.accumulate(np.where(is_marked, np.arange(len(is_marked)), 0))


class OrderFields:
    """Finds the columns that are filled on the first lines of baskets only. It takes whole baskets, in any batches."""

    def __init__(self, key_positions: Sequence[int], n_columns: int) -> None:
        self._key_positions = key_positions
        self._n_continued = 0  # the baskets that have more than one line
        self._n_later_lines = 0
        self._n_values = np.zeros(n_columns, np.int64)  # on the first lines of those baskets
        self._has_later_value = np.zeros(n_columns, bool)

    def add(self, cells: Cells) -> None:
        first_line_of = self._first_line_of_each(cells)
        is_later_line = first_line_of != np.arange(cells.n_rows)
        continued_lines = np.unique(first_line_of[is_later_line])
        self._n_continued += len(continued_lines)
        self._n_later_lines += int(is_later_line.sum())
        for position, codes in enumerate(cells.columns):
            self._n_values[position] += (codes[continued_lines] >= 0).sum()
            self._has_later_value[position] |= (codes[is_later_line] >= 0).any()

    def choose(
        self, names: Sequence[str], line_columns: Collection[int], weight_position: int | None, notices: Notices
    ) -> list[int]:
        """Return the positions of the columns to fill.

        `line_columns` are known to describe single lines. A weight is known to describe a whole basket.
        """
        filled_positions = []
        doubtful_names = []
        for position, n_values in enumerate(self._n_values.tolist()):
            if position in line_columns or not n_values or self._has_later_value[position]:
                continue
            if position == weight_position or _is_no_accident(n_values, self._n_continued, self._n_later_lines):
                filled_positions.append(position)
            else:
                doubtful_names.append(names[position])

        detail = "In these columns, the value on an order's first line was taken to hold for all its lines."
        notices.add("filled_down", detail, len(filled_positions), (names[position] for position in filled_positions))
        detail = (
            "These columns have too few values to tell whether they describe orders or lines, so they were not filled."
        )
        notices.add("not_filled_down", detail, len(doubtful_names), doubtful_names)
        return filled_positions

    def fill(self, cells: Cells, positions: Sequence[int]) -> Cells:
        """Copy the values of these columns from the first line of each basket to its other lines."""
        first_line_of = self._first_line_of_each(cells)
        columns = list(cells.columns)
        for position in positions:
            columns[position] = columns[position][first_line_of]
        return replace(cells, columns=columns)

    def _first_line_of_each(self, cells: Cells) -> Array:
        """For each line, the first line of its basket."""
        keys = basket_keys([cells.columns[position] for position in self._key_positions])
        baskets, first_lines = number_baskets(keys)
        return first_lines[baskets]


def _is_no_accident(n_values: int, n_first_lines: int, n_later_lines: int) -> bool:
    """Whether so many values, all on first lines, describe orders. A rare discount may stand there by chance."""
    share_of_first_lines = n_first_lines / (n_first_lines + n_later_lines)
    return n_values > n_first_lines / 2 or share_of_first_lines**n_values < _MAX_CHANCE
