"""From baskets in the order of time, and a few settings, to a recommender's weighted rules."""

import math
from typing import NamedTuple

import numpy as np

from core.budget import Budget
from core.data.ragged import Ragged
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.model import OutputModel
from core.recommender.gram import WeightedBaskets, gram_matrix
from core.recommender.slim import PairWeights, fit_pairs
from core.rules.summing import NO_ANTECEDENT, WeightIndex

MAX_BASKET_SIZE = 500  # A larger basket has over 100,000 pairs, and says little about any of them.
MAX_RULES_PER_ITEM = 100
RULES_PER_PURCHASE = 10  # An item that was bought three times is the antecedent of at most 30 rules.
RECENT_HALF_LIFE = 0.05  # of the baskets
MIN_RECENT_HALF_LIFE = 20  # baskets
# An item's ridge penalty has a fixed part, and a part that grows with its sales as in dropout (Steck, 2020).
MAX_FIXED_PENALTY = 20
PENALTY_PER_SALE = 0.4
TREND_PSEUDOCOUNT = 3  # sales


class RecommenderSettings(OutputModel):
    """What a recommender chooses for itself."""

    half_life: float | None = None
    """A basket counts half if this share of all the baskets came after it. With null, old and new count alike."""
    penalty: float = 1
    """A factor on the ridge penalty. A higher one suits noisier data."""
    trend: float = 0
    """The weights of an item's rules are multiplied by the growth of its sales, raised to this power."""
    popularity: float = 0.15
    """The weight of an item's rule with no antecedent is this much of its share of the recent baskets."""


class History:
    """Baskets to learn from, the oldest first, and the items that may stand on each side of a rule."""

    def __init__(self, baskets: Ragged, allowed: AllowedItems) -> None:
        self.baskets = baskets
        self.allowed = allowed
        self.n_items = len(allowed.consequent)
        self.counts = np.bincount(baskets.values, minlength=self.n_items)

    def without_latest(self, n_baskets: int) -> tuple["History", Ragged]:
        """Return the history before its last baskets, and those baskets."""
        earlier, later = np.split(np.arange(self.baskets.size), [self.baskets.size - n_baskets])
        return History(self.baskets.take(earlier), self.allowed), self.baskets.take(later)

    def decay(self, half_life: float | None) -> Array:
        """Return a weight for each basket, which is 1 for the latest. `half_life` is a share of the baskets."""
        n_baskets = self.baskets.size
        if half_life is None:
            return np.ones(n_baskets)
        ages = np.arange(n_baskets)[::-1]
        return 0.5 ** (ages / max(half_life * n_baskets, MIN_RECENT_HALF_LIFE))

    def sales(self, weights: Array) -> Array:
        """Return the total weight of the baskets that hold each item."""
        return np.bincount(self.baskets.values, np.repeat(weights, self.baskets.lengths), minlength=self.n_items)

    def basket_weights(self, half_life: float | None) -> Array:
        """Large and old baskets count less. The weights are scaled so that the mean line counts 1."""
        sizes = self.baskets.lengths
        weights = self.decay(half_life) / np.sqrt(np.maximum(sizes, 1))
        return weights * sizes.sum() / (weights @ sizes or 1)

    def recent_shares(self) -> Array:
        """Return the share of the recent baskets that hold each item."""
        weights = self.decay(RECENT_HALF_LIFE)
        return self.sales(weights) / (weights.sum() or 1)

    def growth(self, half_life: float | None) -> Array:
        """Return each item's recent sales, over those that its sales under this half-life would lead one to expect."""
        weights = self.basket_weights(RECENT_HALF_LIFE)
        recent = self.sales(weights / weights.max(initial=1e-9))
        earlier = self.sales(self.basket_weights(half_life))
        expected = earlier * recent.sum() / (earlier.sum() or 1)
        return (recent + TREND_PSEUDOCOUNT) / (expected + TREND_PSEUDOCOUNT)


class WeightedRules(NamedTuple):
    """A recommender. Each array has an entry for each rule."""

    antecedents: Array  # int32: an item, or NO_ANTECEDENT
    consequents: Array  # int32
    weights: Array  # float64

    def index_for(self, n_items: int) -> WeightIndex:
        return WeightIndex.build(n_items, self.antecedents, self.consequents, self.weights)


def fit(history: History, settings: RecommenderSettings, budget: Budget) -> WeightedRules:
    return blend(regress(history, settings, budget), history, settings)


def regress(
    history: History, settings: RecommenderSettings, budget: Budget, max_consequents: int | None = None
) -> PairWeights:
    """Fit the pair rules, which depend on `half_life` and `penalty`. `max_consequents` keeps only the commonest."""
    items_by_rank = np.argsort(-history.counts, kind="stable").astype(np.int32)
    ranks = np.argsort(items_by_rank)
    kept = np.flatnonzero(history.baskets.lengths <= MAX_BASKET_SIZE)
    ranked = history.baskets.take(kept).renumber(ranks)
    weights = history.basket_weights(settings.half_life)[kept]
    baskets = WeightedBaskets(ranked, ranked.transposed(history.n_items), weights)

    gram = gram_matrix(baskets, budget)
    fixed_penalty = min(MAX_FIXED_PENALTY, math.sqrt(len(kept) + 1) / 2)  # The full one would swamp a tiny data set.
    penalties = settings.penalty * (fixed_penalty + PENALTY_PER_SALE * gram.diagonal)
    may_predict = history.allowed.antecedent[items_by_rank]
    consequents = np.flatnonzero(history.allowed.consequent[items_by_rank])[:max_consequents]
    pairs = fit_pairs(baskets, gram, penalties, may_predict, consequents, budget)

    pairs = PairWeights(items_by_rank[pairs.antecedents], items_by_rank[pairs.consequents], pairs.weights)
    return _heaviest(pairs, quotas=np.minimum(MAX_RULES_PER_ITEM, RULES_PER_PURCHASE * history.counts))


def _heaviest(pairs: PairWeights, quotas: Array) -> PairWeights:
    """Keep each antecedent's heaviest rules, as many as its quota allows."""
    order = np.lexsort((-pairs.weights, pairs.antecedents))
    antecedents = pairs.antecedents[order]
    first_rows = np.searchsorted(antecedents, np.arange(len(quotas)))
    places = np.arange(len(order)) - first_rows[antecedents]
    return pairs.take(order[places < quotas[antecedents]])


def blend(pairs: PairWeights, history: History, settings: RecommenderSettings) -> WeightedRules:
    """Bring recent sales into the pair rules, as `trend` and `popularity` say."""
    factors = history.growth(settings.half_life) ** settings.trend
    shares = history.recent_shares()
    sold_items = np.flatnonzero((shares > 0) & history.allowed.consequent).astype(np.int32)
    return WeightedRules(
        antecedents=np.append(pairs.antecedents, np.full_like(sold_items, NO_ANTECEDENT)),
        consequents=np.append(pairs.consequents, sold_items),
        weights=np.append(pairs.weights * factors[pairs.consequents], settings.popularity * shares[sold_items]),
    )
