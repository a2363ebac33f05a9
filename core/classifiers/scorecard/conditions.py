"""The form in which a scorecard sees its data: a one-byte code for each value, and conditions on those codes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.data.items import Feature, Item
from core.kernels import Array, kernel

# The operators are plain integers, so that kernels can use them.
AT_MOST = 0
OVER = 1
EQUALS = 2
NOT_EQUALS = 3
N_OPERATORS = 4

MISSING_CODE = 0  # it meets no condition but `EQUALS MISSING_CODE`
N_CODES = 256


class CodeCondition(NamedTuple):
    """A comparison of a column's code with a constant, such as "the code in column 3 is at most 7"."""

    column: int
    operator: int
    code: int


Rule = tuple[CodeCondition, ...]  # an antecedent, with its conditions sorted; the empty rule holds for every row


@dataclass(frozen=True)
class BinnedColumn:
    """A column or a product as codes. The codes from 1 are bins or values, ascending if they have an order."""

    feature: Feature | None  # None for a product
    codes: Array  # uint8, (n_rows,)
    items: dict[tuple[int, int], Item]  # the conditions that a rule may use, by operator and code
    typical_values: Array | None = None  # a number for each code, if the codes have an order

    @property
    def n_codes(self) -> int:
        return int(self.codes.max()) + 1


class BinnedData(NamedTuple):
    """All the columns, as arrays for the kernels. A slot is a position that stands for one code of one column."""

    codes: Array  # uint8, (n_rows, n_columns)
    slot_starts: Array  # int64, (n_columns + 1,): code c of column j has the slot slot_starts[j] + c
    allowed_operators: Array  # uint8, (n_slots,): bit i is set if a rule may use operator i with this column and code

    @staticmethod
    def of(columns: list[BinnedColumn], n_rows: int) -> "BinnedData":
        n_codes = [column.n_codes for column in columns]
        slot_starts = np.cumsum([0, *n_codes], dtype=np.int64)
        codes = np.empty((n_rows, len(columns)), np.uint8)
        allowed_operators = np.zeros(slot_starts[-1], np.uint8)
        for j, column in enumerate(columns):
            codes[:, j] = column.codes
            for operator, code in column.items:
                if code < n_codes[j]:
                    allowed_operators[slot_starts[j] + code] |= 1 << operator
        return BinnedData(codes, slot_starts, allowed_operators)

    @property
    def n_rows(self) -> int:
        return len(self.codes)

    def take(self, rows: Array) -> "BinnedData":
        return self._replace(codes=self.codes[rows])

    def matches(self, rule: Rule) -> Array:
        """Return 1 for each row that meets all the rule's conditions, and 0 for the others: uint8, (n_rows,)."""
        conditions = np.array(rule, np.int64).reshape(-1, len(CodeCondition._fields))
        return _matches(self.codes, conditions)


def generalisations(rule: Rule) -> list[Rule]:
    """Return the rules that have all of this rule's conditions but one."""
    return [rule[:i] + rule[i + 1 :] for i in range(len(rule))]


@kernel
def _matches(codes: Array, conditions: Array) -> Array:
    """The loop of `BinnedData.matches`. It writes to none of its arguments.

    codes: uint8, (n_rows, n_columns).
    conditions: int64, (n_conditions, 3): the fields of each `CodeCondition`.
    """
    is_match = np.ones(len(codes), np.uint8)
    passes = np.empty(N_CODES, np.uint8)  # whether each code meets the condition, which spares the rows a branch
    for i in range(len(conditions)):
        column = np.uint64(conditions[i, 0])
        operator = conditions[i, 1]
        constant = conditions[i, 2]
        for code in range(N_CODES):
            passes[code] = _compare(code, operator, constant)
        for row in range(len(codes)):
            is_match[row] &= passes[codes[row, column]]
    return is_match


@kernel
def _compare(code: int, operator: int, constant: int) -> bool:
    if operator == EQUALS:
        return code == constant
    if code == MISSING_CODE:
        return False
    if operator == NOT_EQUALS:
        return code != constant
    if operator == AT_MOST:
        return code <= constant
    return code > constant
