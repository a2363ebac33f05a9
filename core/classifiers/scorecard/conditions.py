"""The form in which a scorecard sees its data: a one-byte code for each value, and conditions on those codes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from core.data.items import Feature, Item
from core.kernels import Array, kernel

MISSING_CODE = 0
N_CODES = 256
COMPLEXITY_OF_RANGE = 0.3  # what it adds that a range has two ends
MAX_SHARE = 0.999  # keeps a row whose value is missing apart from one that meets the condition


class CodeCondition(NamedTuple):
    """A column has one of these ascending codes. They are a range, a set of categories, or MISSING_CODE alone."""

    column: int
    codes: tuple[int, ...]


Rule = tuple[CodeCondition, ...]  # an antecedent, with a condition at most for each column, in their order
AnyCondition = TypeVar("AnyCondition", CodeCondition, int)  # `joint` knows a condition by its item id


@dataclass(frozen=True)
class BinnedColumn:
    """A column or a product as codes. The codes from 1 are bins or values, ascending if they have an order.

    A rule's complexity is its number of conditions, plus a little for what makes them harder to read. `complexities`
    has that little for each code: for the cut above it if the codes have an order, and otherwise for naming it in a
    set. It is infinite where no condition may do so.
    """

    feature: Feature | None  # None for a product
    codes: Array  # uint8, (n_rows,)
    complexities: Array  # float64, (n_codes,)
    as_item: Callable[[tuple[int, ...]], Item]  # turns a condition's codes into what the user reads
    typical_values: Array | None = None  # a number for each code, if the codes have an order
    direction: int = 0  # 1 if the second class's score may only rise with the column, and -1 if it may only fall

    @property
    def n_codes(self) -> int:
        return len(self.complexities)

    @property
    def is_usable(self) -> bool:
        return bool(np.isfinite(self.complexities).any())


class BinnedData(NamedTuple):
    """All the columns, as arrays for the kernels. A slot is a position that stands for one code of one column."""

    codes: Array  # uint8, (n_rows, n_columns)
    codes_by_column: Array  # uint8, (n_columns, n_rows): the same, for the loops that read a single column
    slot_starts: Array  # int64, (n_columns + 1,): code c of column j has the slot slot_starts[j] + c
    complexities: Array  # float64, (n_slots,): as in `BinnedColumn`
    shares: Array  # float64, (n_slots,): of the real rows that have a value in the column, those with this code
    is_ordered: Array  # bool, (n_columns,)
    directions: Array  # int64, (n_columns,): as in `BinnedColumn`

    @staticmethod
    def of(columns: list[BinnedColumn], n_rows: int) -> "BinnedData":
        codes_by_column = np.array([column.codes for column in columns], np.uint8).reshape(len(columns), n_rows)
        return BinnedData(
            codes=np.ascontiguousarray(codes_by_column.T),
            codes_by_column=codes_by_column,
            slot_starts=np.cumsum([0, *(column.n_codes for column in columns)], dtype=np.int64),
            complexities=np.concatenate([[], *(column.complexities for column in columns)]),
            shares=np.concatenate([[], *map(_shares_of_known_rows, columns)]),
            is_ordered=np.array([column.typical_values is not None for column in columns], bool),
            directions=np.array([column.direction for column in columns], np.int64),
        )

    @property
    def n_rows(self) -> int:
        return len(self.codes)

    def with_rows(self, codes: Array) -> "BinnedData":
        """Return the same columns with other rows. `codes` is uint8, (n_rows, n_columns)."""
        return self._replace(codes=codes, codes_by_column=np.ascontiguousarray(codes.T))

    def take(self, rows: Array) -> "BinnedData":
        return self.with_rows(self.codes[rows])

    def last_code(self, column: int) -> int:
        return int(self.slot_starts[column + 1] - self.slot_starts[column]) - 1

    def memberships(self, rule: Rule) -> Array:
        """Return how far the rule counts for each row: float32, (n_rows,).

        That is 1 where all its conditions hold, and 0 where one fails. A condition on a missing value counts by the
        share of the known values that meet it, so that the rule contributes what it does on average.
        """
        memberships = np.ones(self.n_rows, np.float32)
        for column, codes in rule:
            shares = self.shares[self.slot_starts[column] :]
            _apply_condition(memberships, self.codes_by_column[column], np.array(codes, np.int64), shares)
        return memberships

    def complexity(self, rule: Rule) -> float:
        """Return the rule's number of conditions, plus what their cuts and categories add."""
        total = float(len(rule))
        for column, codes in rule:
            if self.is_ordered[column] and codes != (MISSING_CODE,):
                codes_below_cuts = {codes[0] - 1, codes[-1]} - {MISSING_CODE, self.last_code(column)}
                codes = tuple(codes_below_cuts)
                total += COMPLEXITY_OF_RANGE if len(codes) == 2 else 0
            start = int(self.slot_starts[column])
            total += sum(self.complexities[start + code] for code in codes)
        return total


def _shares_of_known_rows(column: BinnedColumn) -> Array:
    counts = np.bincount(column.codes, minlength=column.n_codes)
    counts[MISSING_CODE] = 0
    return counts / max(1, counts.sum())


def generalisations(rule: tuple[AnyCondition, ...]) -> list[tuple[AnyCondition, ...]]:
    """Return the rules that have all of this rule's conditions but one."""
    return [rule[:i] + rule[i + 1 :] for i in range(len(rule))]


@kernel
def _apply_condition(memberships: Array, row_codes: Array, condition_codes: Array, shares: Array) -> None:
    """Multiply `memberships`, float32 (n_rows,), in place by how far one condition counts for each row.

    row_codes: uint8, (n_rows,). condition_codes: int64. shares: float64, by code.
    """
    share = 0.0
    for code in condition_codes:
        share += shares[code]
    factor_by_code = np.zeros(N_CODES, np.float32)
    factor_by_code[MISSING_CODE] = min(share, MAX_SHARE)
    for code in condition_codes:
        factor_by_code[code] = 1
    for row in range(len(memberships)):
        memberships[row] *= factor_by_code[row_codes[row]]
