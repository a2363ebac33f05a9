"""Choosing a recommender's settings, one at a time, by how well they do on later baskets."""

import numpy as np

from core.budget import Budget
from core.kernels import Array
from core.recommender.evaluation import Trials, answer, by_weights, z_score
from core.recommender.history import HALF_LIVES, History
from core.recommender.model import RecommenderSettings, blend, regress
from core.recommender.slim import PairWeights

# The values to try besides the default. A list is followed for as long as each value is better than the one before.
STEPS: list[tuple[str, list[float]]] = [
    ("half_life", HALF_LIVES),
    ("trend", [0.3, 0.6]),
    ("penalty", [3, 10]),
    ("penalty", [0.3]),
    ("popularity", [0.3, 0.6]),
    ("popularity", [0.05]),
]
MIN_Z = 1  # A smaller gain, in standard errors, is too likely to be luck.
MAX_CONSEQUENTS = 5000  # Rarer items are seldom listed, so they have no say in the choice. The final fit has them all.


def choose_settings(history: History, trials: Trials, budget: Budget) -> RecommenderSettings:
    judge = _Judge(history, trials, budget.without_progress())
    best = RecommenderSettings()
    best_gains = judge.gains(best)
    for number, (name, values) in enumerate(STEPS):
        budget.report("choosing settings", number / len(STEPS))
        for value in values:
            candidate = best.model_copy(update={name: value})
            gains = judge.gains(candidate)
            if z_score(gains - best_gains) < MIN_Z:
                break
            best = candidate
            best_gains = gains
    return best


class _Judge:
    def __init__(self, history: History, trials: Trials, budget: Budget) -> None:
        self._history = history
        self._trials = trials
        self._budget = budget
        self._pairs: dict[tuple[float | None, float], PairWeights] = {}

    def gains(self, settings: RecommenderSettings) -> Array:
        """Return each basket's discounted cumulative gain, which is less noisy than a hit or a miss."""
        key = (settings.half_life, settings.penalty)
        if key not in self._pairs:
            self._pairs[key] = regress(self._history, settings, self._budget, MAX_CONSEQUENTS)
        return self._history.partitions.checkpoint(lambda: self._gains_of(self._pairs[key], settings))

    def _gains_of(self, pairs: PairWeights, settings: RecommenderSettings) -> Array:
        index = blend(pairs, self._history, settings).index_for(self._history.n_items)
        ranks = answer(self._trials, by_weights(index), self._budget).ranks
        return self._trials.mean_by_basket(1 / np.log2(1 + ranks))
