"""SQL that counts a rule by its share where a row has gaps, as a classifier with `if_unknown` does.

A column is a gap if its value is missing, unreadable, or a category that training never saw. The share of the first
rule has the alias f0, that of the second f1, and so on. It is 1 where a rule holds, and 0 where it fails.
"""

from collections.abc import Mapping, Sequence

import orjson

from core.data.conditions import ColumnCondition, IsMissing
from core.exports.antecedents import by_column
from core.exports.sql_syntax import EVALUATE_ONCE, chained, double, literal
from core.exports.sql_values import InputColumn, row_values, select_list

# Doubles of this size have no fraction, so adding it rounds half to even. SQLite's `round` takes a half away from zero.
_ROUNDING_ADDEND = 3 * 2**51
_SEPARATOR = ", "


def row_gaps(columns: Sequence[InputColumn]) -> str:
    """Return a subquery of one row, with the row's values and whether each column is a gap."""
    entries = select_list(["*", *(column.select_is_gap() for column in columns)])
    return f"(SELECT {entries}\n  FROM {row_values(columns)} {EVALUATE_ONCE}) AS gaps"


def list_of_gaps(columns: Sequence[InputColumn]) -> str:
    """Return an expression for the names of the columns that are gaps, as the text of a JSON array."""
    entries = [literal("")]
    for column in columns:
        entry = _SEPARATOR + orjson.dumps(column.feature.name).decode()
        entries.append(f"CASE WHEN {column.is_gap} THEN {literal(entry)} ELSE '' END")
    return f"'[' || substr({chained(entries, '||')}, {len(_SEPARATOR) + 1}) || ']'"


def rule_shares(
    rules: Sequence[Sequence[ColumnCondition]],
    if_unknown: Sequence[Mapping[str, float]],
    columns: Mapping[str, InputColumn],
) -> str:
    """Return a subquery of one row, with the share by which each rule counts."""
    entries = []
    for rule, (conditions, shares) in enumerate(zip(rules, if_unknown, strict=True)):
        entries.append(f"{_share(conditions, shares, columns)} AS {share_alias(rule)}")
    select = select_list(entries or ["1 AS no_rules"])
    return f"(SELECT\n    {select}\n  FROM {row_gaps(list(columns.values()))} {EVALUATE_ONCE}) AS shares"


def share_alias(rule: int) -> str:
    return f"f{rule}"


def share_of_steps(steps: int, rule: int) -> str:
    """Return an integer expression for a rule's share of a weight that is given in steps. It rounds as `quantise`."""
    return f"CAST({steps} * {share_alias(rule)} + {_ROUNDING_ADDEND} - {_ROUNDING_ADDEND} AS BIGINT)"


def _share(
    conditions: Sequence[ColumnCondition], shares: Mapping[str, float], columns: Mapping[str, InputColumn]
) -> str:
    """Return the product of a factor for each of a rule's columns, in the order in which a prediction multiplies."""
    factors = [_factor(columns[name], group, shares[name]) for name, group in by_column(conditions).items()]
    return "\n      * ".join([double(1.0), *factors])


def _factor(column: InputColumn, conditions: Sequence[ColumnCondition], share: float) -> str:
    """Return an expression that is the share where the column is a gap, and otherwise 1 if the conditions hold."""
    holds = " AND ".join(column.predicate(condition) for condition in conditions)
    if all(isinstance(condition, IsMissing) for condition in conditions):
        # A table's column is never absent, so it is always known whether its value is missing.
        return f"CASE WHEN {holds} THEN 1 ELSE 0 END"
    return f"CASE WHEN {column.is_gap} THEN {double(share)} WHEN {holds} THEN 1 ELSE 0 END"
