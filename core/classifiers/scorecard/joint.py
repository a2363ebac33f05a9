"""A scorecard for many classes, whose rules are chosen all at once and fitted together.

The stepwise search refits the card after every rule, which takes far too long for hundreds of classes. And thirty rules
cannot tell that many apart. So here:

1. Every category, bin or product that goes with the classes is a rule, and their weights are fitted.
2. Significant combinations of conditions that this model underrates are added, and all weights are fitted again.
"""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from core.classifiers.scorecard.conditions import generalisations
from core.classifiers.scorecard.growing import MIN_WEIGHT_LEAD, Limits
from core.classifiers.scorecard.joint_rules import (
    Antecedent,
    Conditions,
    adjacent_pairs,
    class_counts_of,
    find_conditions,
    telling_conditions,
    unexplained_combinations,
)
from core.classifiers.scorecard.joint_weights import JointFit, fit_jointly
from core.classifiers.scorecard.model import as_fitted_model, memberships, unfitted_shares
from core.classifiers.training import FittedModel, TrainingSet
from core.data.items import Item
from core.kernels import Array

# The weights are fitted to a sample of at most this many rows, and of at most this many rows times classes.
MAX_ROWS = 50_000
MAX_SCORES = 12_000_000


def train_jointly(training: TrainingSet, limits: Limits) -> FittedModel:
    training.budget.report("choosing rules", 0.0)
    conditions = find_conditions(training, limits.max_rules)
    training = training.with_conditions(conditions.features, [conditions.items])
    card = _Card(training, conditions, limits)
    card.add(telling_conditions(training))
    fit = card.fit()

    n_candidates = len(conditions.items)
    if card.has_room_for(n_conditions=2):
        unexplained, n_combinations = unexplained_combinations(card.sample, fit.probabilities)
        n_candidates += n_combinations
        if card.add(unexplained):
            fit = card.fit()

    weights = _favouring_true_classes(fit.weights, card.true_classes)
    importance = np.sqrt(card.sizes) * weights.std(axis=1)
    order = np.argsort(-importance, kind="stable")
    antecedents = [card.antecedents[position] for position in order]
    shares = unfitted_shares(training, antecedents)
    return as_fitted_model(
        training, conditions.features, antecedents, weights[order], fit.intercepts, shares, n_candidates
    )


class _Card:
    """The rules so far. The lists have an entry for each."""

    def __init__(self, training: TrainingSet, conditions: Conditions, limits: Limits) -> None:
        self._training = training
        self._conditions = conditions
        self._limits = limits
        sample, self._sample_weight = _sample_rows(training)
        self.sample = sample if sample is training else sample.with_conditions(conditions.features, [conditions.items])
        self.antecedents: list[list[Item]] = []
        self.sizes: list[int] = []  # the rows that the rule holds for
        self.true_classes: list[Array] = []  # bool, (n_classes,): those that the rule may favour
        self._memberships: list[Array] = []  # float32, (n_sampled_rows,)
        self._taken_rows: set[bytes] = set()

    def has_room_for(self, n_conditions: int) -> bool:
        n_used = sum(map(len, self.antecedents))
        return len(self.antecedents) < self._limits.max_rules and n_used + n_conditions <= self._limits.max_conditions

    def add(self, candidates: Iterable[Antecedent]) -> bool:
        """Add, while there is room, those that read as true and hold for other rows than any rule so far.

        Returns whether any was added.
        """
        n_before = len(self.antecedents)
        # Some will repeat others, so more are looked at than there is room for.
        candidates = list(dict.fromkeys(candidates))[: 2 * self._limits.max_rules]
        if not candidates:
            return False
        items = self._training.encoded.vocabulary.items
        counts = _counts_with_generalisations(self._training, candidates)
        for candidate in candidates:
            true_classes = _true_classes(candidate, counts)
            if not (true_classes.any() and self.has_room_for(len(candidate))):
                continue
            antecedent = [items[item_id] for item_id in candidate]
            (rule_memberships,) = memberships(self.sample, [antecedent])
            rows = np.packbits(rule_memberships == 1).tobytes()
            if rows not in self._taken_rows:
                self._taken_rows.add(rows)
                self.antecedents.append(antecedent)
                self.sizes.append(int(counts[candidate].sum()))
                self.true_classes.append(true_classes)
                self._memberships.append(rule_memberships)
        return len(self.antecedents) > n_before

    def fit(self) -> JointFit:
        budget = self._training.budget
        budget.report("fitting weights", 0.0)
        by_rule = np.array(self._memberships, np.float32).reshape(len(self.antecedents), self.sample.n_rows)
        adjacent = adjacent_pairs(self._conditions, self.antecedents)
        return fit_jointly(by_rule, self.sample.labels, self._sample_weight, adjacent, budget)


def _sample_rows(training: TrainingSet) -> tuple[TrainingSet, Array]:
    """Return the rows to fit to, and their weights. The large classes are sampled, and weigh more to make up for it."""
    max_rows = min(MAX_ROWS, MAX_SCORES // training.n_classes)
    if training.n_rows <= max_rows:
        return training, np.ones(training.n_rows)
    class_counts = training.class_counts
    # The largest quota for each class with which the sample is small enough.
    quota = bisect_right(range(1, max_rows + 1), max_rows, key=lambda each: np.minimum(class_counts, each).sum())

    rng = np.random.default_rng(training.seed)
    shuffled_by_class = np.lexsort((rng.random(training.n_rows), training.labels))
    class_starts = class_counts.cumsum() - class_counts
    is_sampled = np.empty(training.n_rows, bool)
    is_sampled[shuffled_by_class] = np.arange(training.n_rows) - np.repeat(class_starts, class_counts) < quota
    class_weights = class_counts / np.minimum(class_counts, quota)
    sample = replace(training, dataset=training.dataset.keep_records(is_sampled), itemised=None)
    # With a mean of 1, the weights do not pass the sample off as more evidence than it is.
    return sample, class_weights[sample.labels] * sample.n_rows / training.n_rows


def _counts_with_generalisations(training: TrainingSet, antecedents: list[Antecedent]) -> dict[Antecedent, Array]:
    """Return the rows of each class that meet each antecedent, each of its generalisations, and the empty one."""
    shorter = [each for antecedent in antecedents for each in generalisations(antecedent) if each]
    counted = list(dict.fromkeys([*antecedents, *shorter]))
    return {(): training.class_counts} | dict(zip(counted, class_counts_of(training, counted), strict=True))


def _true_classes(antecedent: Antecedent, counts: dict[Antecedent, Array]) -> Array:
    """Return a mask of the classes that are commoner with the rule than in all rows, or without any one condition."""
    own = counts[antecedent]
    to_beat = [counts[shorter] for shorter in [(), *generalisations(antecedent)]]
    return np.all([own * other.sum() > other * own.sum() for other in to_beat], axis=0)


def _favouring_true_classes(weights: Array, true_classes: list[Array]) -> Array:
    """Lower any weight that would make a rule favour a class which its counts do not bear out."""
    is_true = np.array(true_classes, bool).reshape(weights.shape)
    highest_true = np.where(is_true, weights, -np.inf).max(axis=1, keepdims=True)
    return np.where(is_true, weights, np.minimum(weights, highest_true - MIN_WEIGHT_LEAD))
