"""From baskets in the order of time, and a few settings, to a recommender's weighted rules."""

import math
from typing import NamedTuple

import numpy as np

from core.budget import Budget
from core.kernels import Array
from core.model import OutputModel
from core.recommender.gram import WeightedBaskets, total_gram_matrix
from core.recommender.history import MAX_BASKET_SIZE, History, TimedBaskets
from core.recommender.slim import PairWeights, fit_pairs
from core.rules.summing import NO_ANTECEDENT, WeightIndex

MAX_RULES_PER_ITEM = 100
RULES_PER_PURCHASE = 10  # An item that was bought three times is the antecedent of at most 30 rules.
# An item's ridge penalty has a fixed part, and a part that grows with its sales as in dropout (Steck, 2020).
MAX_FIXED_PENALTY = 20  # sales
PENALTY_PER_SALE = 0.4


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
    return PairWeights(*history.partitions.checkpoint(lambda: _regress(history, settings, budget, max_consequents)))


def _regress(
    history: History, settings: RecommenderSettings, budget: Budget, max_consequents: int | None
) -> PairWeights:
    items_by_rank = np.argsort(-history.counts, kind="stable").astype(np.int32)
    ranks = np.argsort(items_by_rank)

    def weighted(baskets: TimedBaskets) -> WeightedBaskets:
        kept = baskets.take(baskets.items.lengths <= MAX_BASKET_SIZE)
        ranked = kept.items.renumber(ranks)
        return WeightedBaskets(ranked, ranked.transposed(history.n_items), history.weights(kept, settings.half_life))

    gram = total_gram_matrix(history.partitions.map(weighted), history.max_partners[items_by_rank], budget)
    n_kept = history.n_baskets - history.n_large_baskets
    n_sales = min(MAX_FIXED_PENALTY, math.sqrt(n_kept + 1) / 2)  # The full penalty would swamp a tiny data set.
    fixed_penalty = n_sales * history.mean_line_weight(settings.half_life)
    penalties = settings.penalty * (fixed_penalty + PENALTY_PER_SALE * gram.diagonal)
    may_predict = history.allowed.antecedent[items_by_rank]
    consequents = np.flatnonzero(history.allowed.consequent[items_by_rank])[:max_consequents]
    pairs = fit_pairs(gram, penalties, may_predict, consequents, budget)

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
