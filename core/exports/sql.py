"""A classifier as one query, in the SQL that Postgres and SQLite share. No user's text goes into a comment.

The query has this shape:

    SELECT t.*,
    (SELECT <the decision> FROM <the row's values, read from their texts>) AS predicted_label
    FROM "input" AS t

With `if_unknown`, the decision reads the share by which each rule counts, which `sql_gaps` computes from the values.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from core.data.conditions import ColumnCondition
from core.errors import cannot_export
from core.exports.antecedents import by_column, conditions_by_rule
from core.exports.selection import Selection
from core.exports.sql_gaps import list_of_gaps, row_gaps, rule_shares, share_alias, share_of_steps
from core.exports.sql_syntax import EVALUATE_ONCE, chained, double, identifier, literal
from core.exports.sql_values import TABLE_ALIAS, InputColumn, row_values, select_list
from core.kernels import Array
from core.rules.decision import GRID
from core.rules.predict import Predictor
from core.rules.ruleset import RuleSet

_ALWAYS = "1 = 1"


def write(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
    """Yield the query."""
    classifier = ruleset.info.classifier
    if not classifier or ruleset.info.takes_baskets:
        raise cannot_export("sql", "scores the rows of a table, so it needs a classifier of one", instead="rulemine")
    if classifier.procedure == "mean":
        raise cannot_export("sql", f"cannot express how {classifier.method} decides", instead="rulemine")
    selection.check_unfiltered("sql")
    yield _Query(Predictor.of(ruleset)).text(selection.table).encode()


def _added_column(name: str, value: str, source: str) -> str:
    return f"(SELECT {value}\n  FROM {source}\n) AS {name}"


class _Query:
    """Writes a classifier's query. Each method returns a piece of SQL."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.classifier = predictor.classifier
        self.class_literals = [literal(name) for name in predictor.classes]
        self.default_literal = literal(self.classifier.default_class)

        rules = conditions_by_rule(predictor)
        conditions_by_column = by_column(chain.from_iterable(rules))

        vocabulary = predictor.ruleset.vocabulary
        features = [feature for feature in vocabulary.features if feature.name in conditions_by_column]
        if_unknown = self.classifier.if_unknown
        self.has_gaps = if_unknown is not None
        self.columns = {}
        for place, feature in enumerate(features):
            conditions = conditions_by_column[feature.name]
            self.columns[feature.name] = InputColumn(feature, place, conditions, vocabulary.fold_case, self.has_gaps)

        # For each rule, `antecedents` has the expression that is true where it fires. These read the subquery `source`.
        if if_unknown is None:
            self.source = row_values(list(self.columns.values()))
            self.antecedents = [self._all_hold(conditions) for conditions in rules]
        else:
            self.source = rule_shares(rules, if_unknown, self.columns)
            self.antecedents = [f"{share_alias(rule)} > 0" for rule in range(len(rules))]

    def _all_hold(self, conditions: Sequence[ColumnCondition]) -> str:
        predicates = [self.columns[condition.column].predicate(condition) for condition in conditions]
        return " AND ".join(predicates) or _ALWAYS

    def text(self, table: str) -> str:
        """The whole query. The table's name may have a schema's in front, with a dot between."""
        added_columns = []
        if self.has_gaps:
            columns = list(self.columns.values())
            added_columns.append(_added_column("predicted_gaps", list_of_gaps(columns), row_gaps(columns)))
        if self.classifier.probabilities and self.classifier.positive_class is not None:
            score = self._probability(self.classifier.positive_class)
            added_columns.append(_added_column("predicted_score", score, self.source))
        label = self._first_match() if self.classifier.procedure == "first_match" else self._vote()
        added_columns.append(_added_column("predicted_label", label, self.source))

        select = ",\n".join([f"SELECT {TABLE_ALIAS}.*", *added_columns])
        table_name = ".".join(map(identifier, table.split(".")))
        return (
            "-- The rows of the table in the last line, each with its prediction. For Postgres and SQLite.\n"
            f"{select}\n"
            f"FROM {table_name} AS {TABLE_ALIAS}\n"
        )

    def _first_match(self) -> str:
        """The class of the first rule that fires."""
        if not self.antecedents:
            return self.default_literal
        rules = zip(self.antecedents, self.predictor.rule_classes.tolist(), strict=True)
        cases = "".join(f"\n    WHEN {antecedent} THEN {self.class_literals[label]}" for antecedent, label in rules)
        return f"CASE{cases}\n    ELSE {self.default_literal} END"

    def _vote(self) -> str:
        """The class with the most weight in the first tier in which a rule fires. Most methods have one tier."""
        tiers = self.predictor.rules.columns.get("tier", np.ones(len(self.antecedents)))
        votes = [self._vote_of_tier(np.flatnonzero(tiers == tier).tolist()) for tier in np.unique(tiers)]
        # SQLite's COALESCE needs two arguments at least.
        return f"COALESCE({', '.join(votes or ['NULL'])}, {self.default_literal})"

    def _vote_of_tier(self, rules: Sequence[int]) -> str:
        """The class to which these rules give the most weight, or NULL if none of them fires."""
        weights = self.predictor.rules.columns["weights"]
        intercepts = np.zeros(len(self.class_literals)) + (self.classifier.intercepts or 0.0)
        intercepts += self.classifier.offsets or 0.0
        sums = [
            f"{self._total_weight(intercepts[label], weights[:, label], rules)} AS s{label}"
            for label in self.predictor.preference.tolist()
        ]
        inner = select_list([*sums, f"{self._any_fires(rules)} AS fired"])
        return f"(SELECT {self._best_class()} FROM (SELECT\n    {inner}\n  {EVALUATE_ONCE}) AS sums WHERE fired = 1)"

    def _any_fires(self, rules: Sequence[int]) -> str:
        """1 if any of these rules fires, and otherwise NULL."""
        cases = "".join(f"\n      WHEN {self.antecedents[rule]} THEN 1" for rule in rules)
        return f"CASE{cases} END"

    def _best_class(self) -> str:
        """The first class, by preference, whose sum (s0, s1 and so on) no later class exceeds."""
        preference = self.predictor.preference.tolist()
        cases = []
        for i, label in enumerate(preference):
            is_unbeaten = " AND ".join(f"s{label} >= s{later}" for later in preference[i + 1 :])
            cases.append(f"WHEN {is_unbeaten or _ALWAYS} THEN {self.class_literals[label]}")
        return f"CASE {' '.join(cases)} END"

    def _total_weight(self, intercept: float, weights: Array, rules: Sequence[int]) -> str:
        """The intercept plus the weights of the rules that fire.

        It is counted in whole steps of the weights' grid, so that ties fall as they do in the service.
        """
        terms = [f"CAST({round(intercept * GRID)} AS BIGINT)"]
        for rule in rules:
            steps = round(weights[rule] * GRID)
            if not steps:
                continue
            if self.has_gaps:
                terms.append(share_of_steps(steps, rule))
            else:
                terms.append(f"CASE WHEN {self.antecedents[rule]} THEN CAST({steps} AS BIGINT) ELSE 0 END")
        return chained(terms, "+")

    def _probability(self, positive_class: str) -> str:
        """The positive class's probability. With two classes, softmax is the logistic function of the difference."""
        positive = self.predictor.classes.index(positive_class)
        negative = 1 - positive
        default_score = double(self.classifier.default_scores[positive])
        if not self.antecedents:
            return default_score
        intercepts = self.classifier.intercepts or [0.0, 0.0]
        weights = self.predictor.rules.columns["weights"]
        rules = range(len(weights))
        negative_sum = self._total_weight(intercepts[negative], weights[:, negative], rules)
        positive_sum = self._total_weight(intercepts[positive], weights[:, positive], rules)
        log_odds_against = f"{negative_sum}\n      - ({positive_sum})"
        probability = f"1 / (1 + exp(CAST({log_odds_against} AS DOUBLE PRECISION) / {GRID}))"
        any_fires = self._any_fires(rules)
        return f"CASE WHEN {any_fires} = 1\n    THEN {probability}\n    ELSE {default_score} END"
