"""A classifier as one query, in the SQL that Postgres and SQLite share. No user's text goes into a comment."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np

from core.data.conditions import Equals, HasProduct, InInterval, IsMissing
from core.data.items import Feature, Item
from core.data.notation import CURRENCIES, NO_NUMBER, THOUSANDS
from core.errors import cannot_export
from core.exports.selection import Selection
from core.kernels import Array
from core.rules.decision import GRID
from core.rules.predict import Predictor
from core.rules.ruleset import RuleSet

# Each subquery ends so, or a planner would copy its expressions into every place that uses them.
_ONCE = "LIMIT 1 OFFSET 0"
_TRUTH = {"true": "1", "false": "0"}  # SQLite keeps booleans as numbers


def write(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
    classifier = ruleset.info.classifier
    if not classifier or ruleset.info.takes_baskets:
        raise cannot_export("sql", "scores the rows of a table, so it needs a classifier of one", "rulemine")
    if classifier.procedure == "mean":
        raise cannot_export("sql", f"cannot express how {classifier.method} decides", "rulemine")
    selection.check_whole("sql")
    yield _Query(Predictor.of(ruleset)).text(selection.table).encode()


def _name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _sum(terms: Sequence[str]) -> str:
    """In groups, since SQLite limits how deep an expression may be."""
    if len(terms) > 100:
        return _sum([f"({_sum(terms[start : start + 100])})" for start in range(0, len(terms), 100)])
    return "\n      + ".join([f"CAST({terms[0]} AS BIGINT)", *terms[1:]])


def _is_boolean(feature: Feature) -> bool:
    spellings = [value.lower() for value in feature.values or ()]
    return len(set(spellings)) == len(spellings) and set(spellings) <= _TRUTH.keys()


def _read(feature: Feature, text: str) -> str:
    """A column's value from its text, so that it may have any type. What cannot be read is NULL."""
    if feature.type == "nominal":
        return text
    if feature.type == "date":
        moment = f"substr(replace({text}, 'T', ' ') || substr('0000-00-00 00:00:00', length({text}) + 1), 1, 19)"
        return f"CASE WHEN substr({text}, 5, 1) = '-' AND substr({text}, 8, 1) = '-' THEN {moment} END"
    return _number(text, feature.notation)


def _number(text: str, decimal: str | None) -> str:
    """As `read_number` reads it, but with no regular expression, which SQLite lacks."""
    bare = text
    if decimal == ",":  # the database writes its own numbers with a point, whatever the file had
        is_own = f"ltrim({text}, '0123456789+-.eE') = '' AND {text} NOT LIKE '%.%.%'"
        bare = f"CASE WHEN {is_own} THEN {text} ELSE replace(replace({text}, '.', ''), ',', '.') END"
    for mark, replacement in (dict.fromkeys(f"{CURRENCIES}%{THOUSANDS},)", "") | dict.fromkeys("(−", "-")).items():
        bare = f"replace({bare}, {_literal(mark)}, {_literal(replacement)})"
    unsigned = "replace(replace(lower(trim(bare, '+-')), 'e-', 'e'), 'e+', 'e')"
    is_number = f"ltrim({unsigned}, '0123456789.e') = '' AND ltrim(bare, '+-.eE') <> '' AND bare NOT LIKE '%.%.%'"
    number = "CASE WHEN bare LIKE '%-' THEN '-' || rtrim(bare, '-') ELSE bare END"
    return (
        f"(SELECT CAST({number} AS DOUBLE PRECISION)\n"
        f"      FROM (SELECT {bare} AS bare {_ONCE}) AS tidied\n      WHERE {is_number})"
    )


def _constant(feature: Feature, number: float) -> str:
    if feature.type == "date":
        return _literal((datetime(1970, 1, 1) + timedelta(seconds=math.floor(number))).isoformat(" "))
    return repr(number)


class _Query:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.classifier = predictor, predictor.classifier
        vocabulary, needed = predictor.ruleset.vocabulary, set(predictor.ruleset.info.columns)
        self.features = [feature for feature in vocabulary.features if feature.name in needed]
        self.numbers = {feature.name: number for number, feature in enumerate(self.features)}
        self.labels = [_literal(name) for name in predictor.classes]
        self.conditions = [
            " AND ".join(self._condition(vocabulary.items[item]) for item in items) or "1 = 1"
            for items in predictor.rules.antecedents.to_lists()
        ]

    def text(self, table: str) -> str:
        label = self._first_match() if self.classifier.procedure == "first_match" else self._vote()
        columns = {"predicted_label": label}
        if self.classifier.probabilities and self.classifier.positive_class is not None:
            columns = {"predicted_score": self._probability(self.classifier.positive_class)} | columns
        added = (f"(SELECT {value}\n  FROM {self._values()}\n) AS {name}" for name, value in columns.items())
        return (
            "-- The rows of the table in the last line, each with its prediction. For Postgres and SQLite.\n"
            + ",\n".join(["SELECT t.*", *added])
            + f"\nFROM {'.'.join(map(_name, table.split('.')))} AS t\n"
        )

    def _values(self) -> str:
        texts = [f"NULLIF(trim(CAST(t.{_name(f.name)} AS TEXT)), '') AS t{i}" for i, f in enumerate(self.features)]
        values = [f"{_read(feature, f't{i}')} AS v{i}" for i, feature in enumerate(self.features)]
        outer, inner = (",\n    ".join(parts) for parts in (["*", *values], texts or ["1 AS nothing_read"]))
        return f"(SELECT {outer}\n  FROM (SELECT\n    {inner}\n  {_ONCE}) AS texts {_ONCE}) AS readings"

    def _condition(self, item: Item) -> str:
        number = self.numbers[item.column or ""]
        feature, value = self.features[number], f"v{number}"
        condition = item.condition
        assert not isinstance(condition, HasProduct)
        if isinstance(condition, IsMissing):
            markers = [""] if feature.type == "nominal" else ["", *NO_NUMBER]
            return f"COALESCE(lower(t{number}), '') IN ({', '.join(map(_literal, markers))})"
        if isinstance(condition, InInterval):
            ends = [(">", condition.low), ("<=", condition.high)]
            bounds = [f"{value} {sign} {_constant(feature, end)}" for sign, end in ends if math.isfinite(end)]
            return " AND ".join(bounds) or f"{value} IS NOT NULL"
        sign, text = "=" if isinstance(condition, Equals) else "<>", condition.text
        if condition.number is not None:
            return f"{value} {sign} {_constant(feature, condition.number)}"
        if _is_boolean(feature):
            return f"lower({value}) {'NOT ' * (sign != '=')}IN ('{text.lower()}', '{_TRUTH[text.lower()]}')"
        if self.predictor.ruleset.vocabulary.fold_case:
            return f"lower({value}) {sign} lower({_literal(text)})"
        return f"{value} {sign} {_literal(text)}"

    def _first_match(self) -> str:
        rules = zip(self.conditions, self.predictor.rule_classes.tolist(), strict=True)
        cases = "".join(f"\n    WHEN {condition} THEN {self.labels[label]}" for condition, label in rules)
        default = _literal(self.classifier.default_class)
        return f"CASE{cases}\n    ELSE {default} END" if cases else default

    def _total(self, start: float, weights: Array, rules: Sequence[int]) -> str:
        """In whole steps of the weights' grid, so that ties fall as they do in the service."""
        steps = [(rule, round(weights[rule] * GRID)) for rule in rules]
        terms = [f"CASE WHEN {self.conditions[rule]} THEN {step} ELSE 0 END" for rule, step in steps if step]
        return _sum([str(round(start * GRID)), *terms])

    def _vote(self) -> str:
        """The class with the most weight in the first tier in which a rule fires. Most methods have one tier."""
        columns, order = self.predictor.rules.columns, self.predictor.preference.tolist()
        starts = np.zeros(len(order)) + (self.classifier.intercepts or 0.0) + (self.classifier.offsets or 0.0)
        winners = [
            f"WHEN {' AND '.join(f's{label} >= s{other}' for other in order[place + 1 :]) or '1 = 1'} "
            f"THEN {self.labels[label]}"
            for place, label in enumerate(order)
        ]
        tiers, votes = columns.get("tier", np.ones(len(self.conditions))), []
        for tier in np.unique(tiers):
            rules = np.flatnonzero(tiers == tier).tolist()
            totals = [f"{self._total(starts[c], columns['weights'][:, c], rules)} AS s{c}" for c in order]
            fires = "".join(f"\n      WHEN {self.conditions[rule]} THEN 1" for rule in rules)
            inner = ",\n    ".join([*totals, f"CASE{fires} END AS fired"])
            votes.append(
                f"(SELECT CASE {' '.join(winners)} END FROM (SELECT\n    {inner}\n  {_ONCE}) AS sums WHERE fired = 1)"
            )
        return f"COALESCE({', '.join(votes or ['NULL'])}, {_literal(self.classifier.default_class)})"

    def _probability(self, positive_class: str) -> str:
        positive, intercepts = self.predictor.classes.index(positive_class), self.classifier.intercepts or [0.0, 0.0]
        weights = self.predictor.rules.columns["weights"]
        against = weights[:, 1 - positive] - weights[:, positive]
        total = self._total(intercepts[1 - positive] - intercepts[positive], against, range(len(against)))
        return f"1 / (1 + exp(CAST({total} AS DOUBLE PRECISION) / {GRID}))"
