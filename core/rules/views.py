"""Rules as users see them: a few as JSON objects, or many as a table."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from core.errors import InvalidInput, quote, quote_list
from core.kernels import Array
from core.rules.columns import declaration_of
from core.rules.measures import DEFAULT_MEASURES, LOG10_MEASURES, MEASURES, Counts, measure
from core.rules.ruleset import COUNTS, Rules, RuleSet


def measures_to_show(asked: Iterable[str], used: Iterable[str] = ()) -> list[str]:
    """Return the measures to show: the default ones, those asked for, and those that a query used.

    An entry of `asked` is a name, several names between commas, or `all`.

    >>> measures_to_show(["phi, lift"], used=["count", "fisher_p"])[len(DEFAULT_MEASURES) :]
    ['phi', 'fisher_p', 'log10_p']
    """
    names = [name.strip() for entry in asked for name in entry.split(",") if name.strip()]
    for name in names:
        if name not in MEASURES and name != "all":
            choices = quote_list(MEASURES, max_shown=40)
            raise InvalidInput(
                "unknown_measure", f"There is no measure {quote(name)}. Choose from: {choices}, or 'all'."
            )
    if "all" in names:
        names = list(MEASURES)
    names += [name for name in used if name in MEASURES]
    logarithms = [LOG10_MEASURES[name] for name in names if name in LOG10_MEASURES]
    return list(dict.fromkeys([*DEFAULT_MEASURES, *names, *logarithms]))


def json_number(number: Any) -> Any:
    """Return a value as JSON can hold it: infinity as text, NaN as None, and anything else as it is."""
    if not isinstance(number, float) or math.isfinite(number):
        return number
    if math.isnan(number):
        return None
    return "Infinity" if number > 0 else "-Infinity"


def as_objects(ruleset: RuleSet, positions: Array, measures: Sequence[str] = DEFAULT_MEASURES) -> list[dict[str, Any]]:
    """Return the rules at these positions as JSON objects."""
    objects = [_object_without_measures(ruleset, position) for position in positions.tolist()]
    both, antecedent, consequent = (np.array([rule[name] for rule in objects], np.int64) for name in COUNTS)
    counts = Counts(both, antecedent, consequent, ruleset.info.n_rows, ruleset.n_classes)
    values_by_measure = {name: measure(name, counts).tolist() for name in measures}
    for i, rule in enumerate(objects):
        rule["measures"] = {name: json_number(values[i]) for name, values in values_by_measure.items()}
    return objects


def as_object(ruleset: RuleSet, position: int) -> dict[str, Any]:
    """Return one rule as a JSON object, with the default measures."""
    rule = _object_without_measures(ruleset, position)
    try:
        # For one rule, Python's own numbers are far quicker than arrays.
        counts = Counts(rule["count"], rule["antecedent_count"], rule["consequent_count"], ruleset.info.n_rows)
        rule["measures"] = {name: MEASURES[name](counts) for name in DEFAULT_MEASURES}
    except ZeroDivisionError:
        return as_objects(ruleset, np.array([position]))[0]
    return rule


def _object_without_measures(ruleset: RuleSet, position: int) -> dict[str, Any]:
    """Return a rule's rank, sides and columns."""
    rules, row = ruleset.locate(position)
    vocabulary = ruleset.vocabulary
    names = vocabulary.names
    antecedent = rules.antecedents.at(row)
    consequent = rules.consequents.at(row)
    rule: dict[str, Any] = {
        "rank": position + 1,
        "antecedent": [names[item] for item in antecedent],
        "consequent": [names[item] for item in consequent],
    }
    if vocabulary.has_labels:
        rule["antecedent_labels"] = [vocabulary.items[item].label or names[item] for item in antecedent]
        rule["consequent_labels"] = [vocabulary.items[item].label or names[item] for item in consequent]

    for name, column in rules.columns.items():
        if column.ndim == 2:  # a value for each class
            rule[name] = dict(zip(ruleset.info.classes or (), column[row].tolist(), strict=True))
        else:
            value = column.item(row)
            rule[name] = json_number(value) if type(value) is float else value
    for name, log10_name in rules.derived_columns.items():
        # A scalar's power can differ from an array's in the last digit, and a filter compares with the array's.
        logarithm = rules.columns[log10_name][row : row + 1]
        rule[name] = (10**logarithm).item()
    return rule


def as_frame(
    ruleset: RuleSet, rules: Rules, positions: Array, measures: Sequence[str] = DEFAULT_MEASURES
) -> pl.DataFrame:
    """Return the rules, which are at these positions, as a table with the fields of `as_objects` that are exported.

    `measures` is a struct, and so is a column with a value for each class.
    """
    vocabulary = ruleset.vocabulary
    columns: dict[str, Any] = {"rank": positions + 1}
    for name, side in rules.sides.items():
        columns[name] = side.to_series(vocabulary.name_series)
    if vocabulary.has_labels:
        for name, side in rules.sides.items():
            columns[f"{name}_labels"] = side.to_series(vocabulary.label_series)

    derived = {name: ruleset.values(rules, name) for name in rules.derived_columns}
    for name, values in (rules.columns | derived).items():
        if declaration_of(name).exported:
            columns[name] = _struct_by_class(ruleset, values) if values.ndim == 2 else values

    counts = ruleset.counts(rules)
    measure_table = pl.DataFrame({name: measure(name, counts) for name in measures})
    columns["measures"] = measure_table.fill_nan(None).to_struct()
    return pl.DataFrame(columns)


def _struct_by_class(ruleset: RuleSet, values: Array) -> pl.Series:
    """Turn an array of n_rules x n_classes into a struct with a field for each class."""
    return pl.DataFrame(dict(zip(ruleset.info.classes or (), values.T, strict=True))).to_struct()
