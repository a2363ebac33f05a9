"""From one column's raw values to the items that they hold.

Values that meet the same conditions share a state, so each condition is tested once for a state and not for each row.
With the items age<=30 and age>30 there are five states: missing, unreadable, under 30, exactly 30, and over 30.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from enum import IntEnum
from functools import cached_property

import numpy as np

from core.data.condition_text import MISSING_TEXT
from core.data.conditions import ColumnCondition, Equals, InInterval, IsMissing, NotEquals
from core.data.items import Feature
from core.data.notation import NO_NUMBER
from core.data.ragged import Ragged
from core.data.table import Column
from core.data.values import Value, ValueIndex, as_number, as_text
from core.kernels import Array

# The states that every column has. Those of its values follow.
MISSING = 0
UNREADABLE = 1  # such as text in a column of numbers
FIRST_VALUE = 2

MISSING_NUMBERS = frozenset(["", MISSING_TEXT, *NO_NUMBER])  # in lower case

_MAX_EXACT_DIGITS = 15  # of a whole number in a float
_MAX_NUMBER = 1e308  # JSON can hold an integer that no float can


class Gap(IntEnum):
    """Whether a row's value in a column is unknown, and why."""

    NONE = 0
    BLANK = 1  # a null, or an empty cell
    UNRECOGNISED = 2  # a value that cannot be read, or a category that was never seen
    ABSENT = 3  # the row has no such column


class ColumnEncoder:
    """`conditions` are those on this column, by item id."""

    def __init__(self, feature: Feature, conditions: dict[int, ColumnCondition]) -> None:
        self.feature = feature
        self._equal_to: dict[str | float, list[int]] = defaultdict(list)
        self._others: dict[int, ColumnCondition] = {}
        for item_id, condition in conditions.items():
            if isinstance(condition, Equals):  # there may be thousands, so these are looked up and not tested
                value = condition.text if condition.number is None else condition.number
                self._equal_to[value].append(item_id)
            else:
                self._others[item_id] = condition
        if_missing = [item_id for item_id, condition in conditions.items() if isinstance(condition, IsMissing)]
        self.items: list[list[int]] = [if_missing, []]  # by state
        self.known = [True, False]  # by state: whether the mined data had such a value
        self.gaps = [Gap.BLANK, Gap.UNRECOGNISED]  # by state

    def _add_state(self, example: str | float, known: bool, gap: Gap = Gap.NONE) -> int:
        """Add the state of the values that meet the same conditions as `example`, and return it."""
        others = [item_id for item_id, condition in self._others.items() if condition.holds_for(example)]
        self.items.append(self._equal_to.get(example, []) + others)
        self.known.append(known)
        self.gaps.append(gap)
        return len(self.items) - 1

    def state(self, value: Value | None) -> int:
        raise NotImplementedError

    def states(self, column: Column) -> Array:
        """The state of each of a column's codes. That of a missing value comes last, where the code -1 finds it."""
        return np.append(self._states_of_values(column), MISSING).astype(np.int32)

    def _states_of_values(self, column: Column) -> Array:
        return np.array([self.state(value) for value in column.values.to_list()], np.int64)

    @cached_property
    def matrix(self) -> Array:
        """The items of each state, a row a state, padded with -1."""
        return Ragged.from_lists(self.items).to_matrix()


class CategoryEncoder(ColumnEncoder):
    """Has a state for each category that was seen, and one for all others."""

    def __init__(self, feature: Feature, conditions: dict[int, ColumnCondition], fold_case: bool) -> None:
        super().__init__(feature, conditions)
        categories = feature.values or []
        self._categories = ValueIndex(categories, fold_case)
        self._states = [self._add_state(category, known=True) for category in categories]
        self._unseen = self._add_state("", known=False, gap=Gap.UNRECOGNISED)  # no category is empty

    def state(self, value: Value | None) -> int:
        if value is None:
            return MISSING
        position = self._categories.get(value)
        if position is not None:
            return self._states[position]
        return MISSING if as_text(value) in ("", MISSING_TEXT) else self._unseen


class NumberEncoder(ColumnEncoder):
    """For numbers and dates. Has a state for each number that a condition names, and for each gap between those."""

    def __init__(self, feature: Feature, conditions: dict[int, ColumnCondition]) -> None:
        super().__init__(feature, conditions)
        named = {number for condition in conditions.values() for number in _numbers_in(condition)}
        seen = set(feature.numbers or ())
        self._points = sorted({number for number in named if math.isfinite(number)} | seen)
        examples = []
        for point in self._points:
            examples += [math.nextafter(point, -math.inf), point]
        examples.append(math.nextafter(self._points[-1], math.inf) if self._points else 0.0)
        for example in examples:
            # Only a column whose few numbers stand for categories has numbers that it has never seen.
            self._add_state(example, known=not seen or example in seen)

    def state(self, value: Value | None) -> int:
        if value is None:
            return MISSING
        if self.feature.type == "numeric":
            if not isinstance(value, str):
                return self._state_of_number(float(value)) if abs(value) < _MAX_NUMBER else UNREADABLE
            if value.isdecimal() and len(value) <= _MAX_EXACT_DIGITS:  # the usual text, which needs no parsing
                return self._state_of_number(float(value))
        number = as_number(value, self.feature.type, self.feature.notation)
        if number is not None:
            return self._state_of_number(number)
        return MISSING if as_text(value).lower() in MISSING_NUMBERS else UNREADABLE

    def _state_of_number(self, number: float) -> int:
        n_below = bisect_left(self._points, number)
        is_a_point = n_below < len(self._points) and self._points[n_below] == number
        return FIRST_VALUE + 2 * n_below + is_a_point

    def _states_of_values(self, column: Column) -> Array:
        if column.numbers is None or column.type != self.feature.type:
            return super()._states_of_values(column)
        n_below = np.searchsorted(self._points, column.numbers, "left")
        n_at_most = np.searchsorted(self._points, column.numbers, "right")
        return FIRST_VALUE + n_below + n_at_most


def _numbers_in(condition: ColumnCondition) -> list[float]:
    if isinstance(condition, InInterval):
        return [condition.low, condition.high]
    if isinstance(condition, Equals | NotEquals) and condition.number is not None:
        return [condition.number]
    return []


def make_encoder(feature: Feature, conditions: dict[int, ColumnCondition], fold_case: bool) -> ColumnEncoder:
    if feature.type == "nominal":
        return CategoryEncoder(feature, conditions, fold_case)
    return NumberEncoder(feature, conditions)
