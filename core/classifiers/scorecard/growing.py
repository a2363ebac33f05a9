"""A sum of few rules: add the best and refit, until there are too many; drop the weakest; then try to better each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.classifiers.scorecard.conditions import Coded, Rule
from core.classifiers.scorecard.logistic import Logistic
from core.classifiers.scorecard.search import Search, generalisations, holds
from core.kernels import Array

SHORTLIST = 12
OVERGROWTH = 1.3


class Penalties(NamedTuple):
    """In units of one row's log loss."""

    ridge: float
    condition: float


class Card:
    """If some rows are made up, they come after the `n_real` others."""

    def __init__(
        self, coded: Coded, targets: Array, importance: Array, penalties: Penalties, n_real: int | None = None
    ) -> None:
        self.coded, self.penalties, self.n_real = coded, penalties, n_real
        self.rules: list[Rule] = []
        self.model = Logistic(np.empty((0, len(importance))), targets, importance, penalties.ridge)
        self.model.fit(10)
        self.n_candidates = 0

    def grow(self, max_rules: int, report: Callable[[float], None] = lambda share: None) -> "Card":
        while len(self.rules) < int(OVERGROWTH * max_rules) and self._add_best(None):
            report(len(self.rules) / OVERGROWTH / max_rules)
        self._prune(max_rules)
        return self

    def polish(self) -> "Card":
        """An early rule was chosen to do the work of those that came later."""
        for _ in range(n_rules := len(self.rules)):
            self._add_best(self._drop(0))
        self._prune(n_rules)
        self.model.fit(30, 1e-4)
        return self

    def margins(self, coded: Coded) -> Array:
        return self.model.weights @ np.array([holds(coded, rule) for rule in [(), *self.rules]], np.float32)

    def search(self) -> Search:
        slopes = np.ascontiguousarray(np.vstack(self.model.slopes()).T, float)
        return Search(self.coded, slopes, self.penalties.ridge, self.penalties.condition)

    def _add_best(self, near: Rule | None) -> bool:
        search = self.search()
        search.vary(near) if near else search.beam()
        self.n_candidates += search.n_candidates
        found = search.best(SHORTLIST)
        known = [near] if near else found[:1]
        found += [*known, *(shorter for rule in known for shorter in generalisations(rule))]
        shortlist = [rule for rule in dict.fromkeys(found) if rule and rule not in self.rules]
        if not shortlist:
            return False
        terms = np.array([holds(self.coded, rule) for rule in shortlist], np.float32)
        gains = self.model.gains(terms) - self._costs(shortlist)
        if self.n_real:
            gains[~terms[:, : self.n_real].any(axis=1)] = 0  # a reader could check such a rule on no row
        if gains.max() <= 0:
            return False
        self.rules.append(shortlist[gains.argmax()])
        self.model.add(terms[gains.argmax()])
        self.model.fit(3, self.penalties.condition)
        return True

    def _prune(self, max_rules: int) -> None:
        while self.rules:
            worth = self.model.losses() - self._costs(self.rules)
            if len(self.rules) <= max_rules and worth.min() > 0:
                return
            self._drop(int(worth.argmin()))

    def _drop(self, position: int) -> Rule:
        self.model.drop(position)
        self.model.fit(3, self.penalties.condition)
        return self.rules.pop(position)

    def _costs(self, rules: list[Rule]) -> Array:
        return self.penalties.condition * np.array([len(rule) for rule in rules])
