"""Rules as users see them: a few as JSON objects, or many as a table."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from core.errors import InvalidInput, listing, quote
from core.kernels import Array
from core.rules.measures import DEFAULT_MEASURES, MEASURES, measure
from core.rules.ruleset import P_VALUES, Rules, RuleSet


def pick_measures(asked: Iterable[str], used: Iterable[str] = ()) -> list[str]:
    """The default measures; those asked for, by name, in lists with commas or as `all`; and those that a query used."""
    names = [name.strip() for entry in asked for name in entry.split(",") if name.strip()]
    if unknown := [name for name in names if name not in MEASURES and name != "all"]:
        raise InvalidInput(
            "unknown_measure",
            f"There is no measure {quote(unknown[0])}. Choose from: {listing(MEASURES, 40)}, or 'all'.",
        )
    names += [name for name in used if name in MEASURES]
    names = list(MEASURES) if "all" in names else names + ["log10_p"] * ("fisher_p" in names)
    return list(dict.fromkeys([*DEFAULT_MEASURES, *names]))


def strict(number: Any) -> Any:
    """JSON has neither infinity nor NaN."""
    if not isinstance(number, float) or math.isfinite(number):
        return number
    return None if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def _fields(ruleset: RuleSet, rules: Rules) -> dict[str, Array]:
    """The stored columns, and the p-values of those that are logs. One of two dimensions has a value a class."""
    return rules.columns | {name: ruleset.values(rules, name) for name, log in P_VALUES.items() if log in rules.columns}


def as_objects(ruleset: RuleSet, positions: Array, measures: Sequence[str] = DEFAULT_MEASURES) -> list[dict[str, Any]]:
    rules, items = ruleset.take(positions), ruleset.vocabulary.items
    sides = {"antecedent": rules.antecedents.to_lists(), "consequent": rules.consequents.to_lists()}
    columns: dict[str, list[Any]] = {"rank": (positions + 1).tolist()}
    for side, lists in sides.items():
        columns[side] = [[items[item].name for item in ids] for ids in lists]
    for side, lists in sides.items() if ruleset.vocabulary.has_labels else ():
        columns[f"{side}_labels"] = [[items[item].label or items[item].name for item in ids] for ids in lists]
    for name, values in _fields(ruleset, rules).items():
        by_class = values.ndim == 2
        columns[name] = [
            dict(zip(ruleset.info.classes or (), v, strict=True)) if by_class else strict(v) for v in values.tolist()
        ]
    counts = ruleset.counts(rules)
    measured = zip(*(measure(name, counts).tolist() for name in measures), strict=True)
    columns["measures"] = [dict(zip(measures, map(strict, values), strict=True)) for values in measured]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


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
