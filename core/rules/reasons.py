"""A prediction's reasons: the few rules that moved it most, as sentences.

docs/reference/predicting.md defines their points.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from core.data.ragged import Ragged
from core.kernels import Array
from core.rules.decision import DecisionInputs, Decisions
from core.rules.gaps import PartialRules
from core.rules.ruleset import COUNTS, Rules, RuleSet
from core.rules.sentences import format_percent, item_in_words, join_words

MAX_REASONS = 3
_TAKEN = -1.0  # below the size of any rule's points


class Explainer:
    """Gives the reasons for a classifier's decisions. What depends only on a rule is worked out once."""

    def __init__(
        self, ruleset: RuleSet, rules: Rules, inputs: DecisionInputs, partial_rules: PartialRules | None
    ) -> None:
        classes = ruleset.info.classes or []
        positive_class = inputs.classifier.positive_class
        positive = None if positive_class is None else classes.index(positive_class)

        self._partial_rules = partial_rules
        self._points = _points_by_label(inputs, positive)
        self._rates: list[float | None] = []
        self._texts: list[str] = []

        antecedents = _antecedents_in_words(ruleset, rules)
        labels = inputs.classes if positive is None else np.full(len(rules), positive)
        counts = _counts_for_labels(rules, is_own_class=labels == inputs.classes, n_rows=ruleset.info.n_rows)
        for antecedent, label, rule_counts in zip(antecedents, labels.tolist(), counts.tolist(), strict=True):
            n_hits, n_covered, n_in_class = rule_counts
            rate = n_hits / n_covered if n_covered else None
            base_rate = n_in_class / ruleset.info.n_rows
            evidence = _evidence_in_words(ruleset, classes[label], n_covered, rate, base_rate)
            self._rates.append(rate)
            self._texts.append(f"{antecedent}: {evidence}.")

    @cached_property
    def _point_lists(self) -> list[list[float]]:
        return self._points.tolist()

    @cached_property
    def _text_series(self) -> pl.Series:
        return pl.Series(self._texts, dtype=pl.String)

    @cached_property
    def _rate_series(self) -> pl.Series:
        return pl.Series(self._rates, dtype=pl.Float64)

    def as_objects(self, label: int, rules: list[int]) -> list[dict[str, Any]]:
        """Return the reasons for one decision, as JSON objects, where all its rules counted in full."""
        points = self._point_lists[label]
        strongest = sorted(rules, key=lambda rule: -abs(points[rule]))[:MAX_REASONS]
        return [self._as_object(rule, self._texts[rule], points[rule], share=1.0) for rule in strongest]

    def as_objects_with_gaps(
        self, label: int, shares_by_rule: dict[int, float], row_gaps: Sequence[int]
    ) -> list[dict[str, Any]]:
        """Return the reasons for one decision, as JSON objects, where some rules may have counted in part."""
        full_points = self._point_lists[label]
        points = {rule: full_points[rule] * share for rule, share in shares_by_rule.items()}
        strongest = sorted(points, key=lambda rule: -abs(points[rule]))[:MAX_REASONS]
        reasons = []
        for rule in strongest:
            share = shares_by_rule[rule]
            reasons.append(self._as_object(rule, self._text_with_gaps(rule, share, row_gaps), points[rule], share))
        return reasons

    def _as_object(self, rule: int, text: str, points: float, share: float) -> dict[str, Any]:
        return {"rank": rule + 1, "text": text, "points": points, "rate": self._rates[rule], "share": share}

    def _text_with_gaps(self, rule: int, share: float, row_gaps: Sequence[int]) -> str:
        """Return a rule's sentence. If the row may not meet its conditions, another sentence says so first."""
        columns = self._partial_rules.undecided_columns(rule, row_gaps) if self._partial_rules else []
        if not columns:
            return self._texts[rule]
        verb = "is" if len(columns) == 1 else "are"
        cause = f"{join_words(columns, 'and')} {verb} unknown"
        return f"{cause}, so this rule counts for {format_percent(share)} of its points. If {self._texts[rule]}"

    def as_series(self, decisions: Decisions, gaps: Array) -> pl.Series:
        """Return the reasons for many decisions, as a column of lists of structs. `gaps` is as `decide` took it."""
        all_rows = decisions.rules.row_ids
        all_shares = decisions.shares_or_ones()
        all_points = self._points[decisions.labels[all_rows], decisions.rules.values] * all_shares
        strongest = _largest_entries(decisions.rules, np.abs(all_points))

        rules = decisions.rules.values[strongest.values]
        shares = all_shares[strongest.values]
        if decisions.shares is None:
            texts = self._text_series.gather(rules)
        else:
            texts = self._texts_with_gaps(strongest.row_ids, rules, shares, gaps)
        reasons = pl.DataFrame(
            {
                "rank": rules + 1,
                "text": texts,
                "points": all_points[strongest.values],
                "rate": self._rate_series.gather(rules),
                "share": shares,
            }
        )
        return Ragged(strongest.offsets, np.arange(len(rules), dtype=np.int32)).to_series(reasons.to_struct())

    def _texts_with_gaps(self, rows: Array, rules: Array, shares: Array, gaps: Array) -> pl.Series:
        """Return `_text_with_gaps` for each entry. Each distinct text is written once."""
        assert self._partial_rules is not None
        groups = self._partial_rules.groups(rows, rules, gaps)
        _, examples, text_numbers = np.unique(groups, return_index=True, return_inverse=True)
        texts = [self._text_with_gaps(rules.item(entry), shares.item(entry), gaps[rows[entry]]) for entry in examples]
        return pl.Series(texts, dtype=pl.String).gather(text_numbers)


def _points_by_label(inputs: DecisionInputs, positive: int | None) -> Array:
    """Return each rule's points, for each class that may be predicted (float64, n_classes x n_rules)."""
    n_classes = len(inputs.preference)
    if len(inputs.classes) == 0:  # Parquet does not keep the shape of an empty column.
        return np.empty((n_classes, 0))
    if inputs.classifier.procedure == "first_match":
        points = inputs.columns["class_shares"] - np.array(inputs.classifier.priors)
    else:
        weights = inputs.columns["weights"].astype(float)
        others_total = weights.sum(axis=1, keepdims=True) - weights
        points = weights - others_total / max(1, n_classes - 1)
    explained_labels = np.arange(n_classes) if positive is None else np.full(n_classes, positive)
    return points.T[explained_labels]


def _counts_for_labels(rules: Rules, is_own_class: Array, n_rows: int) -> Array:
    """Return each rule's COUNTS (n_rules x 3) as if its consequent were the class that its sentence is about.

    That is the rule's own class without any negation, or else the other one of two classes.
    """
    no_rules = np.zeros(len(rules), bool)
    is_negated = rules.columns.get("consequent_negated", no_rules).astype(bool)
    is_reversed = is_negated == is_own_class
    restated = rules.negated(antecedents=no_rules, consequents=is_reversed, n_rows=n_rows)
    return np.column_stack([restated.columns[name] for name in COUNTS])


def _antecedents_in_words(ruleset: RuleSet, rules: Rules) -> list[str]:
    vocabulary = ruleset.vocabulary
    date_columns = {feature.name for feature in vocabulary.features if feature.type == "date"}
    clauses = {}
    for item_id in np.unique(rules.antecedents.values).tolist():
        item = vocabulary.items[item_id]
        clauses[item_id] = item_in_words(item, is_date=item.column in date_columns)

    negations = rules.columns.get("antecedent_negated", np.zeros(len(rules), bool))
    antecedents = []
    for item_ids, is_negated in zip(rules.antecedents.to_lists(), negations.tolist(), strict=True):
        words = " and ".join(clauses[item_id] for item_id in item_ids)
        if not item_ids:
            words = "This rule has no conditions"
        elif is_negated and len(item_ids) == 1:
            words = f"It is not true that {words}"
        elif is_negated:
            words = f"Not all of these hold ({words})"
        antecedents.append(words)
    return antecedents


def _evidence_in_words(ruleset: RuleSet, class_name: str, n_covered: int, rate: float | None, base_rate: float) -> str:
    record = "basket" if ruleset.info.takes_baskets else "row"
    if rate is None:
        return f"no training {record} was like this"
    covered = f"the one such training {record}" if n_covered == 1 else f"these {n_covered:,} training {record}s"
    outcome = f"{ruleset.info.target} was {class_name}"
    return f"{outcome} in {format_percent(rate)} of {covered}, against {format_percent(base_rate)} of all"


def _largest_entries(lists: Ragged, sizes: Array) -> Ragged:
    """Return the positions in `sizes` of each list's MAX_REASONS largest entries, largest first. This writes `sizes`.

    Of equal entries the earlier comes first. A few passes cost less than a sort, where many rules fire.
    """
    row_ids = lists.row_ids
    is_filled = lists.lengths > 0
    starts = lists.offsets[:-1][is_filled]
    chosen = np.full((lists.size, MAX_REASONS), -1)
    largest = np.zeros(lists.size)
    for place in range(MAX_REASONS):
        largest[is_filled] = np.maximum.reduceat(sizes, starts)
        candidates = np.flatnonzero((sizes == largest[row_ids]) & (sizes != _TAKEN))
        is_first_of_list = np.diff(row_ids[candidates], prepend=-1) > 0
        entries = candidates[is_first_of_list]
        chosen[row_ids[entries], place] = entries
        sizes[entries] = _TAKEN
    return Ragged.from_matrix(chosen)
