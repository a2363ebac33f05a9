"""Rules as users see them: a few as JSON objects, or many as a table."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from core.errors import InvalidInput, quote, quote_list
from core.kernels import Array
from core.rules.measures import DEFAULT_MEASURES, MEASURES, Counts, measure
from core.rules.ruleset import CHUNK_RULES, COUNTS, P_VALUES, Rules, RuleSet


def pick_measures(asked: Iterable[str], used: Iterable[str] = ()) -> list[str]:
    """The default measures; those asked for, by name, in lists with commas or as `all`; and those that a query used."""
    names = [name.strip() for entry in asked for name in entry.split(",") if name.strip()]
    if unknown := [name for name in names if name not in MEASURES and name != "all"]:
        raise InvalidInput(
            "unknown_measure",
            f"There is no measure {quote(unknown[0])}. Choose from: {quote_list(MEASURES, 40)}, or 'all'.",
        )
    names += [name for name in used if name in MEASURES]
    names = list(MEASURES) if "all" in names else names + ["log10_p"] * ("fisher_p" in names)
    return list(dict.fromkeys([*DEFAULT_MEASURES, *names]))


def json_number(number: Any) -> Any:
    """JSON has neither infinity nor NaN."""
    if not isinstance(number, float) or math.isfinite(number):
        return number
    return None if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def _fields(ruleset: RuleSet, rules: Rules) -> dict[str, Array]:
    """The stored columns, and the p-values of those that are logs. One of two dimensions has a value a class."""
    return rules.columns | {name: ruleset.values(rules, name) for name, log in P_VALUES.items() if log in rules.columns}


def as_objects(ruleset: RuleSet, positions: Array, measures: Sequence[str] = DEFAULT_MEASURES) -> list[dict[str, Any]]:
    objects = [_stored_fields(ruleset, position) for position in positions.tolist()]
    a, x, y = np.array([[rule[name] for rule in objects] for name in COUNTS], np.int64)
    columns = [measure(name, Counts(a, x, y, ruleset.info.n_rows, ruleset.n_classes)).tolist() for name in measures]
    for rule, values in zip(objects, zip(*columns, strict=True), strict=True):
        rule["measures"] = dict(zip(measures, map(json_number, values), strict=True))
    return objects


def as_object(ruleset: RuleSet, position: int) -> dict[str, Any]:
    """One rule with the default measures, for which arrays would cost more than they save."""
    rule = _stored_fields(ruleset, position)
    a, x, y = (np.int64(rule[name]) for name in COUNTS)
    counts = Counts(a, x, y, ruleset.info.n_rows)  # type: ignore[arg-type]
    with np.errstate(divide="ignore", invalid="ignore"):
        rule["measures"] = {name: json_number(float(MEASURES[name](counts))) for name in DEFAULT_MEASURES}
    return rule


def _stored_fields(ruleset: RuleSet, position: int) -> dict[str, Any]:
    rules, row, vocabulary = ruleset.chunk(position // CHUNK_RULES), position % CHUNK_RULES, ruleset.vocabulary
    names, antecedent, consequent = vocabulary.names, rules.antecedents.at(row), rules.consequents.at(row)
    rule: dict[str, Any] = {
        "rank": position + 1,
        "antecedent": [names[item] for item in antecedent],
        "consequent": [names[item] for item in consequent],
    }
    if vocabulary.has_labels:
        for side, items in (("antecedent_labels", antecedent), ("consequent_labels", consequent)):
            rule[side] = [vocabulary.items[item].label or names[item] for item in items]
    for name, column in rules.columns.items():
        if column.ndim == 2:
            rule[name] = dict(zip(ruleset.info.classes or (), column[row].tolist(), strict=True))
        else:
            rule[name] = json_number(value) if type(value := column.item(row)) is float else value
    for name, log in P_VALUES.items():
        if log in rule:
            rule[name] = (10 ** rules.columns[log][row : row + 1]).item()
    return rule


def as_frame(
    ruleset: RuleSet, rules: Rules, positions: Array, measures: Sequence[str] = DEFAULT_MEASURES
) -> pl.DataFrame:
    """The same fields as `as_objects` gives; `measures` is a struct."""
    vocabulary = ruleset.vocabulary
    sides = {"antecedent": rules.antecedents, "consequent": rules.consequents}
    columns: dict[str, Any] = {"rank": positions + 1}
    columns |= {side: lists.to_series(vocabulary.name_series) for side, lists in sides.items()}
    if vocabulary.has_labels:
        columns |= {f"{side}_labels": lists.to_series(vocabulary.label_series) for side, lists in sides.items()}
    for name, values in _fields(ruleset, rules).items():
        by_class = values.ndim == 2
        columns[name] = (
            pl.DataFrame(dict(zip(ruleset.info.classes or (), values.T, strict=True))).to_struct()
            if by_class
            else values
        )
    counts = ruleset.counts(rules)
    columns["measures"] = pl.DataFrame({name: measure(name, counts) for name in measures}).fill_nan(None).to_struct()
    return pl.DataFrame(columns)
