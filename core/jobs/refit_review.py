"""Judging the rules of an edited scorecard: by their conditions, and by the rows that they are to be fitted to."""

import hashlib
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from core.classifiers.scorecard.model import memberships
from core.classifiers.training import TrainingSet
from core.data.conditions import HasProduct, InInterval, IsMissing
from core.data.items import Item
from core.errors import InvalidInput, quote
from core.jobs.refit_edits import CardRule
from core.kernels import Array
from core.model import Notice, Notices


def check_monotonic(rules: list[CardRule], monotonic: Mapping[str, str], positive_label: int | None) -> None:
    """Refuse a rule with which the positive class's score could move against a monotonic column's direction.

    If the score must rise, a rule for the positive class must hold from some value upwards, and a rule for the other
    class from some value downwards. A rule that has no class yet must have one of those two forms.
    """
    if positive_label is None:  # there are more than two classes, and so no monotonic column
        return
    for rule in rules:
        allowed_labels = {0, 1} if rule.label is None else {rule.label}
        for item in rule.antecedent:
            condition = item.condition
            if isinstance(condition, HasProduct | IsMissing) or condition.column not in monotonic:
                continue
            direction = monotonic[condition.column]
            rising_label = positive_label if direction == "increasing" else 1 - positive_label
            if not (isinstance(condition, InInterval) and condition.high == math.inf):
                allowed_labels.discard(rising_label)
            if not (isinstance(condition, InInterval) and condition.low == -math.inf):
                allowed_labels.discard(1 - rising_label)
            if not allowed_labels:
                raise _not_monotonic(rule, condition.column, direction)


def _not_monotonic(rule: CardRule, column: str, direction: str) -> InvalidInput:
    for_positive, for_other = (">", "<=") if direction == "increasing" else ("<=", ">")
    return InvalidInput(
        "not_monotonic",
        f"{rule} would break options.monotonic, by which the score is {direction} in {quote(column)}. A rule for the "
        f"positive class may only ask {column}{for_positive}x, and one for the other class {column}{for_other}x. "
        "Change the rule, or give options.monotonic without that column.",
    )


def find_repeats(rules: list[CardRule], keys: Sequence[Hashable]) -> list[str]:
    """Name the pairs of kept rules that have the same key, and refuse such a pair if the user wrote one of its rules.

    Two rules must have the same key only if they hold for the same rows.
    """
    first_with_key: dict[Hashable, CardRule] = {}
    repeats = []
    for rule, key in zip(rules, keys, strict=True):
        first = first_with_key.setdefault(key, rule)
        if first is rule:
            continue
        if first.edit != "kept" or rule.edit != "kept":
            raise InvalidInput(
                "duplicate_rule",
                f"{rule} holds for the same rows as {first}, so their weights cannot be told apart. Keep one of them.",
            )
        repeats.append(f"{rule} and {first}")
    return repeats


def warn_of_rules(notices: Notices, code: str, detail: str, names: Sequence[str]) -> None:
    """Add a warning that names every rule it concerns, where `Notices.add` would give a few examples."""
    if names:
        notices.append(Notice(code=code, detail=detail, count=len(names), examples=list(names)))


class RuleReview:
    """Counts rules in the training rows. `labels` is each row's class, as a position in the original's classes."""

    def __init__(self, training: TrainingSet, labels: Array) -> None:
        self._training = training
        self._labels = labels
        self._rows_of_item: dict[Hashable, Array] = {}

    def settle(self, rules: list[CardRule], notices: Notices) -> list[CardRule]:
        """Return the rules that can be fitted, each with a class, and warn of those that do not read as true."""
        rules = self._with_rows(rules, notices)
        rules = [self._with_label(rule) for rule in rules]
        digests = [hashlib.sha256(np.packbits(self._rows(rule.antecedent)).tobytes()).digest() for rule in rules]
        warn_of_rules(
            notices,
            "duplicate_rules",
            "These rules hold for the same rows. Drop one of each pair.",
            find_repeats(rules, digests),
        )
        contradicted = [rule for rule in rules if not self._is_stronger(rule, than=[])]
        warn_of_rules(
            notices,
            "contradicted_rules",
            "In these rows, the lift of these rules is 1 or less, so their counts do not bear out their class.",
            [str(rule) for rule in contradicted],
        )
        warn_of_rules(
            notices,
            "weak_conditions",
            "In these rows, these rules have as high a confidence without the condition that is named.",
            [f"{item.name} in {rule}" for rule in rules for item in self._weak_conditions(rule)],
        )
        return rules

    def _with_rows(self, rules: list[CardRule], notices: Notices) -> list[CardRule]:
        """Leave out the kept rules that hold for no row. A rule that the user wrote is refused in that case."""
        with_rows = []
        left_out = []
        for rule in rules:
            if self._rows(rule.antecedent).any():
                with_rows.append(rule)
            elif rule.edit == "kept":
                left_out.append(str(rule))
            else:
                raise InvalidInput("empty_rule", f"{rule} holds for no row. Loosen a condition, or leave the rule out.")
        if not with_rows:
            raise InvalidInput("empty_rule", "No rule holds for any of these rows. Check the data set, and `where`.")
        warn_of_rules(notices, "rules_without_rows", "These rules hold for no row, and were left out.", left_out)
        return with_rows

    def _with_label(self, rule: CardRule) -> CardRule:
        if rule.label is not None:
            return rule
        lifts = self._confidences(rule.antecedent) / self._confidences([])
        return replace(rule, label=int(lifts.argmax()))

    def _weak_conditions(self, rule: CardRule) -> list[Item]:
        if len(rule.antecedent) == 1:  # then the lift says it all
            return []
        weak = []
        for item in rule.antecedent:
            others = [other for other in rule.antecedent if other is not item]
            if not self._is_stronger(rule, than=others):
                weak.append(item)
        return weak

    def _is_stronger(self, rule: CardRule, than: list[Item]) -> bool:
        return bool(self._confidences(rule.antecedent)[rule.label] > self._confidences(than)[rule.label])

    def _confidences(self, antecedent: list[Item]) -> Array:
        class_counts = np.bincount(self._labels[self._rows(antecedent)], minlength=self._training.n_classes)
        return class_counts / class_counts.sum()

    def _rows(self, antecedent: list[Item]) -> Array:
        """Return a mask of the rows that meet all the conditions."""
        rows = np.ones(self._training.n_rows, bool)
        for item in antecedent:
            if item.condition not in self._rows_of_item:
                self._training.budget.raise_if_stopped()
                self._rows_of_item[item.condition] = memberships(self._training, [[item]])[0] == 1
            rows &= self._rows_of_item[item.condition]
        return rows
