"""Choosing a scorecard's rules, by forward selection and backward elimination."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.classifiers.scorecard.conditions import BinnedData, Rule, generalisations
from core.classifiers.scorecard.logistic import RidgeLogistic
from core.classifiers.scorecard.search import RuleSearch
from core.kernels import Array

SHORTLIST_SIZE = 12  # of the search's best rules, whose gains are then estimated more exactly
OVERGROWTH = 1.3  # this many times `max_rules` are added before the weakest are dropped

# The most iterations of Newton's method: for the intercepts alone, after a rule is added or dropped, and at the end.
INITIAL_ITERATIONS = 10
REFIT_ITERATIONS = 3
FINAL_ITERATIONS = 30
FINAL_TOLERANCE = 1e-4


class Penalties(NamedTuple):
    """What is added to the loss, in units of one row's log loss."""

    ridge: float  # times half the square of each weight
    per_condition: float


class Scorecard:
    """A logistic model whose features are rules. It starts with none, and feature i of `model` is `rules[i]`.

    targets: (n_classes, n_rows): one-hot or soft labels.
    sample_weight: (n_rows,).
    n_real_rows: is given if some rows are synthetic. Those come after the real ones.
    """

    def __init__(
        self,
        data: BinnedData,
        targets: Array,
        sample_weight: Array,
        penalties: Penalties,
        n_real_rows: int | None = None,
    ) -> None:
        self._data = data
        self._penalties = penalties
        self._n_real_rows = n_real_rows
        self.n_candidates = 0
        self.rules: list[Rule] = []
        no_features = np.empty((0, data.n_rows))
        self.model = RidgeLogistic(no_features, targets, sample_weight, penalties.ridge)
        self.model.fit(INITIAL_ITERATIONS)

    def grow(self, max_rules: int, report: Callable[[float], None] = lambda progress: None) -> None:
        """Add the best rule and refit, until there are too many or none helps. Then drop the weakest."""
        while len(self.rules) < int(OVERGROWTH * max_rules):
            if not self._add_best(self._shortlist_new_rules()):
                break
            report(len(self.rules) / OVERGROWTH / max_rules)
        self._prune(max_rules)

    def refine(self) -> None:
        """Take out each rule in turn, and put back the best of it and its variants.

        An early rule was chosen without the later ones, and so may be doing work that they do better.
        """
        n_rules = len(self.rules)
        for _ in range(n_rules):
            oldest = self._drop(0)
            self._add_best(self._shortlist_variants(oldest))
        self._prune(n_rules)
        self.model.fit(FINAL_ITERATIONS, FINAL_TOLERANCE)

    def margins(self, data: BinnedData) -> Array:
        """Return the model's margins for any rows: (n_outputs, n_rows)."""
        intercept: Rule = ()  # the empty rule holds for every row
        return self.model.weights @ _as_features(data, [intercept, *self.rules])

    def new_search(self) -> RuleSearch:
        """Return a search for the rules that would lower the loss that is left."""
        gradients, hessians = self.model.derivatives()
        derivatives = np.ascontiguousarray(np.vstack([gradients, hessians]).T, float)
        return RuleSearch(self._data, derivatives, self._penalties.ridge, self._penalties.per_condition)

    def _shortlist_new_rules(self) -> list[Rule]:
        search = self.new_search()
        search.beam_search()
        self.n_candidates += search.n_candidates
        shortlist = search.best_rules(SHORTLIST_SIZE)
        if not shortlist:
            return []
        return shortlist + generalisations(shortlist[0])

    def _shortlist_variants(self, rule: Rule) -> list[Rule]:
        search = self.new_search()
        search.try_variants(rule)
        self.n_candidates += search.n_candidates
        return [*search.best_rules(SHORTLIST_SIZE), rule, *generalisations(rule)]

    def _add_best(self, shortlist: list[Rule]) -> bool:
        """Add the rule that lowers the penalised loss most, and refit. Return False if none lowers it."""
        distinct_rules = dict.fromkeys(shortlist)
        candidates = [rule for rule in distinct_rules if rule and rule not in self.rules]
        if not candidates:
            return False
        features = _as_features(self._data, candidates)
        gains = self.model.loss_decreases(features) - self._costs(candidates)
        if self._n_real_rows is not None:
            matches_a_real_row = features[:, : self._n_real_rows].any(axis=1)
            gains[~matches_a_real_row] = 0  # a reader could check such a rule on no row
        best = gains.argmax()
        if gains[best] <= 0:
            return False
        self.rules.append(candidates[best])
        self.model.add_feature(features[best])
        self._refit()
        return True

    def _prune(self, max_rules: int) -> None:
        """Drop the weakest rule until there are few enough, and each is worth its conditions."""
        while self.rules:
            net_gains = self.model.loss_increases() - self._costs(self.rules)
            if len(self.rules) <= max_rules and net_gains.min() > 0:
                return
            self._drop(int(net_gains.argmin()))

    def _drop(self, position: int) -> Rule:
        self.model.drop_feature(position)
        self._refit()
        return self.rules.pop(position)

    def _refit(self) -> None:
        # While rules are being chosen, an error that is below the cost of one condition matters little.
        self.model.fit(REFIT_ITERATIONS, tolerance=self._penalties.per_condition)

    def _costs(self, rules: list[Rule]) -> Array:
        return self._penalties.per_condition * np.array([len(rule) for rule in rules])


def _as_features(data: BinnedData, rules: list[Rule]) -> Array:
    """Return 1 where a rule matches a row, and 0 elsewhere: float32, (n_rules, n_rows)."""
    return np.array([data.matches(rule) for rule in rules], np.float32)
