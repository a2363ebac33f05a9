"""Choosing a scorecard's rules, by forward selection and backward elimination."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from core.classifiers.scorecard.conditions import BinnedData, Rule, generalisations
from core.classifiers.scorecard.histograms import merit
from core.classifiers.scorecard.logistic import RidgeLogistic, with_every_class
from core.classifiers.scorecard.readability import RuleChecker
from core.classifiers.scorecard.search import MAX_LENGTH, RuleSearch
from core.kernels import Array

SHORTLIST_SIZE = 12  # of the search's best rules, whose gains are then estimated more exactly
OVERGROWTH = 1.3  # a card grows to this many times its limits before the weakest rules are dropped
MIN_WEIGHT_LEAD = 1e-3  # by which a rule's class must lead the next, so that rounding cannot change its consequent

# The most iterations of Newton's method: for the intercepts alone, after a rule is added or dropped, and at the end.
INITIAL_ITERATIONS = 10
REFIT_ITERATIONS = 3
FINAL_ITERATIONS = 30
FINAL_TOLERANCE = 1e-4


class Penalties(NamedTuple):
    """What is added to the loss, in units of one row's log loss."""

    ridge: float  # times half the square of each weight
    per_condition: float


class Limits(NamedTuple):
    """How large a card may be."""

    max_rules: int
    max_conditions: int


class Sample(NamedTuple):
    """The rows that a scorecard is fitted to. They may be a part of the real rows, or include synthetic ones."""

    data: BinnedData
    targets: Array  # (n_classes, n_rows): one-hot or soft labels
    sample_weight: Array  # (n_rows,)
    real_counts: Array  # (n_classes, n_rows): how many real rows of each class the row stands for


class Scorecard:
    """A logistic model whose features are rules. It starts with none, and feature i of `model` is `rules[i]`.

    After each step, every rule's weights favour a class for which the `checker` finds it true.
    """

    def __init__(self, sample: Sample, checker: RuleChecker, penalties: Penalties) -> None:
        self._sample = sample
        self._data = sample.data
        self._checker = checker
        self._penalties = penalties
        # Rules whose weights turned against their counts. They are not tried again.
        self._reversed_rules: set[Rule] = set()
        self._complexity = cache(sample.data.complexity)
        self.n_candidates = 0
        self.rules: list[Rule] = []
        no_features = np.empty((0, sample.data.n_rows))
        self.model = RidgeLogistic(no_features, sample.targets, sample.sample_weight, penalties.ridge)
        self.model.fit(INITIAL_ITERATIONS)

    @property
    def n_conditions(self) -> int:
        return sum(map(len, self.rules))

    def grow(self, limits: Limits, report: Callable[[float], None] = lambda progress: None) -> None:
        """Add the best rule and refit, until there are too many or none helps. Then drop the weakest."""
        max_steps = int(2 * OVERGROWTH * limits.max_rules)  # a step may drop rules too
        for _ in range(max_steps):
            fullness = max(len(self.rules) / limits.max_rules, self.n_conditions / limits.max_conditions) / OVERGROWTH
            if fullness >= 1 or not self._add_best(self._shortlist_new_rules(limits.max_conditions)):
                break
            report(fullness)
        self._prune(limits)

    def refine(self, limits: Limits) -> None:
        """Take out each rule in turn, and put back the best of it and its variants. Then use the room that is left.

        An early rule was chosen without the later ones, and so may be doing work that they do better.
        """
        for rule in list(self.rules):
            if rule in self.rules:
                self._drop(self.rules.index(rule))
                self._add_best(self._shortlist_variants(rule, limits.max_conditions))
        self._prune(limits)
        for _ in range(limits.max_rules - len(self.rules)):
            n_free_conditions = limits.max_conditions - self.n_conditions
            if not n_free_conditions or not self._add_best(self._shortlist_new_rules(n_free_conditions)):
                break

    def finish(self) -> None:
        """Fit the weights exactly."""
        self.model.fit(FINAL_ITERATIONS, FINAL_TOLERANCE)
        while self._drop_a_reversed_rule():
            self.model.fit(FINAL_ITERATIONS, FINAL_TOLERANCE)

    def margins(self, data: BinnedData) -> Array:
        """Return the model's margins for any rows: (n_outputs, n_rows)."""
        intercept: Rule = ()  # the empty rule holds for every row
        return self.model.weights @ _as_features(data, [intercept, *self.rules])

    def new_search(self, max_length: int = MAX_LENGTH) -> RuleSearch:
        """Return a search for the rules that would lower the loss that is left."""
        gradients, hessians = self.model.derivatives()
        statistics = np.ascontiguousarray(np.vstack([gradients, hessians, self._sample.real_counts]).T, float)
        return RuleSearch(self._data, statistics, self._checker, self._penalties.ridge, max_length)

    def _shortlist_new_rules(self, max_length: int) -> list[Rule]:
        search = self.new_search(max_length)
        search.beam_search()
        self.n_candidates += search.n_candidates
        shortlist = search.best_rules(SHORTLIST_SIZE)
        if not shortlist:
            return []
        return shortlist + generalisations(shortlist[0])

    def _shortlist_variants(self, rule: Rule, max_length: int) -> list[Rule]:
        search = self.new_search(max_length)
        search.try_variants(rule)
        self.n_candidates += search.n_candidates
        return [*search.best_rules(SHORTLIST_SIZE), rule, *generalisations(rule)]

    def _add_best(self, shortlist: list[Rule]) -> bool:
        """Add the rule of most merit, and refit. Return False if none is true, new and worth its conditions."""
        taken_rows = {self._checker.rows_of(rule) for rule in self.rules}
        candidates = [
            rule
            for rule in dict.fromkeys(shortlist)
            if rule and rule not in self._reversed_rules and self._checker.rows_of(rule) not in taken_rows
        ]
        if not candidates:
            return False
        features = _as_features(self._data, candidates)
        gains, weights = self.model.try_features(features)
        merits = self._merits(candidates, gains) * self._read_as_true(candidates, weights)
        best = merits.argmax()
        if merits[best] <= 0:
            return False
        self.rules.append(candidates[best])
        self.model.add_feature(features[best])
        self._refit()
        self._drop_reversed_rules()
        return True

    def _prune(self, limits: Limits) -> None:
        """Drop the weakest rule until the card is small enough, and each rule is worth its conditions."""
        while self.rules:
            merits = self._merits(self.rules, self.model.loss_increases())
            is_small_enough = len(self.rules) <= limits.max_rules and self.n_conditions <= limits.max_conditions
            if is_small_enough and merits.min() > 0:
                return
            self._drop(int(merits.argmin()))
            self._drop_reversed_rules()

    def _merits(self, rules: list[Rule], gains: Array) -> Array:
        """Return each rule's merit. It is negative if the gain does not pay for the rule's conditions."""
        merits = np.empty(len(rules))
        for i, rule in enumerate(rules):
            complexity = self._complexity(rule)
            merits[i] = merit(gains[i] - self._penalties.per_condition * complexity, complexity)
        return merits

    def _read_as_true(self, rules: list[Rule], weights: Array) -> Array:
        """Return a mask of the rules whose weights, (n_outputs, n_rules), favour a class that their counts bear out."""
        by_class = with_every_class(weights)
        favoured = by_class.argmax(axis=0)
        is_true = [label in self._checker.true_classes(rule) for rule, label in zip(rules, favoured, strict=True)]
        runner_up, highest = np.sort(by_class, axis=0)[-2:]
        return np.array(is_true, bool) & (highest - runner_up > MIN_WEIGHT_LEAD)

    def _drop_reversed_rules(self) -> None:
        while self._drop_a_reversed_rule():
            pass

    def _drop_a_reversed_rule(self) -> bool:
        """Drop the weakest rule whose weights contradict its counts, since other rules do its work. Say if one did."""
        positions = np.flatnonzero(~self._read_as_true(self.rules, self.model.weights[:, 1:]))
        if not len(positions):
            return False
        weakest = positions[self.model.loss_increases()[positions].argmin()]
        self._reversed_rules.add(self._drop(int(weakest)))
        return True

    def _drop(self, position: int) -> Rule:
        self.model.drop_feature(position)
        self._refit()
        return self.rules.pop(position)

    def _refit(self) -> None:
        # While rules are being chosen, an error that is below the cost of one condition matters little.
        self.model.fit(REFIT_ITERATIONS, tolerance=self._penalties.per_condition)


def _as_features(data: BinnedData, rules: list[Rule]) -> Array:
    """Return each rule's memberships: float32, (n_rules, n_rows)."""
    return np.array([data.memberships(rule) for rule in rules], np.float32)
