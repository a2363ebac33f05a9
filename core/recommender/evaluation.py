"""Testing recommendations: hide an item of a basket, and see where it comes in the list for the rest."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from core.budget import Budget, split_range
from core.data.partitions import Partitions
from core.data.ragged import Ragged
from core.kernels import Array
from core.rules.evaluation import ConfidenceInterval
from core.rules.recommender_evaluation import RecommendationQuality, RecommenderBasis, RecommenderEvaluation
from core.rules.summing import WeightIndex

LIST_LENGTH = 10
MAX_BASKET_SIZE = 100  # A larger basket is no cart that an app would send.
MAX_BASKETS = 20_000
MAX_TRIALS_PER_BASKET = 5
MIN_BASKETS = 30  # for a verdict
Z_TO_BEAT = 2.33  # One in a hundred recommenders that are only as good as best sellers will pass.
Z_95 = 1.96
_MIN_TRIALS_PER_TASK = 1000
_SEED = 0

# From carts to their lists (int32, n_carts x up to LIST_LENGTH), best first, and padded with -1.
Recommend = Callable[[Ragged], Array]


class Trials(NamedTuple):
    """Baskets from which an item was taken. A basket gives several trials, and each array has an entry for each."""

    carts: Ragged
    hidden: Array  # the item, or -1 if the recommender does not know it
    baskets: Array  # the number of the trial's basket, ascending from 0 with no gaps

    @staticmethod
    def of(baskets: Ragged) -> "Trials":
        """Hide each item in turn. Items and baskets past the limits are sampled, the same way every time."""
        return Trials.sampled(Partitions.of(baskets))

    @staticmethod
    def sampled(partitions: Partitions[Ragged]) -> "Trials":
        """Like `of`, for baskets in partitions. An item that the recommender does not know may be -1."""
        rng = np.random.default_rng(_SEED)
        baskets = _sample(partitions, rng)

        row_ids = baskets.row_ids
        shuffled_entries = np.lexsort((rng.random(len(row_ids)), row_ids))
        places = np.arange(len(row_ids)) - baskets.offsets[row_ids]
        hidden_entries = shuffled_entries[places < MAX_TRIALS_PER_BASKET]

        entries = Ragged.from_lengths(baskets.lengths, np.arange(len(row_ids))).take(row_ids[hidden_entries])
        shown = Ragged.from_lengths(
            entries.lengths - 1, entries.values[entries.values != hidden_entries[entries.row_ids]]
        )
        return Trials(shown.renumber(baskets.values), baskets.values[hidden_entries], row_ids[hidden_entries])

    @property
    def n_baskets(self) -> int:
        return int(self.baskets.max(initial=-1)) + 1

    def renumber(self, new_ids: Array) -> "Trials":
        """Return the trials in another vocabulary, in which an unknown item has the id -1."""
        return Trials(self.carts.renumber(new_ids), new_ids[self.hidden], self.baskets)

    def mean_by_basket(self, values: Array) -> Array:
        """A basket's trials are not independent, so each basket counts once."""
        return np.bincount(self.baskets, values) / np.bincount(self.baskets)


def _sample(partitions: Partitions[Ragged], rng: np.random.Generator) -> Ragged:
    """Return up to MAX_BASKETS of the baskets that can be tested, in their order."""

    def usable(baskets: Ragged) -> Ragged:
        return baskets.take(np.flatnonzero((baskets.lengths >= 2) & (baskets.lengths <= MAX_BASKET_SIZE)))

    with_offsets, n_usable = partitions.map(usable).with_offsets(lambda baskets: baskets.size)
    chosen = np.sort(rng.permutation(n_usable)[:MAX_BASKETS])

    def take_chosen(partition: tuple[Ragged, int]) -> pl.DataFrame:
        baskets, offset = partition
        positions = chosen[(chosen >= offset) & (chosen < offset + baskets.size)] - offset
        return baskets.take(positions).to_series().to_frame("items")

    return Ragged.from_series(with_offsets.total("sampling baskets", take_chosen)["items"])


class Answers(NamedTuple):
    """What a recommender answered to some trials."""

    ranks: Array  # float64, n_trials: the hidden item's place from 1, or infinity if it is not listed
    n_items_listed: int


def answer(trials: Trials, recommend: Recommend, budget: Budget) -> Answers:
    tasks = split_range(0, trials.carts.size, min_size=_MIN_TRIALS_PER_TASK)
    lists = np.concatenate(budget.map(lambda task: recommend(trials.carts.take(np.arange(*task))), tasks, "testing"))
    is_hit = (lists == trials.hidden[:, None]) & (lists >= 0)
    ranks = np.where(is_hit.any(axis=1), is_hit.argmax(axis=1) + 1, np.inf)
    return Answers(ranks, len(np.unique(lists[lists >= 0])))


def by_weights(index: WeightIndex) -> Recommend:
    none_excluded = np.zeros(len(index.popularity), np.bool_)
    return lambda carts: index.top(carts, LIST_LENGTH, none_excluded).items


def z_score(differences: Array) -> float:
    """Return the mean of paired differences, in standard errors."""
    error = _standard_error(differences)
    mean = float(differences.mean())
    if error == 0:
        return math.copysign(math.inf, mean) if mean else 0
    return mean / error


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else math.inf


def evaluate(
    trials: Trials,
    recommend: Recommend,
    by_sales: Array,
    n_items: int,
    basis: RecommenderBasis,
    basis_detail: str,
    budget: Budget,
) -> RecommenderEvaluation:
    """Test a recommender beside the items `by_sales`, the best seller first. `n_items` is the catalogue's size."""
    answers = answer(trials, recommend, budget)
    baseline = answer(trials, by_weights(WeightIndex.of_best_sellers(n_items, by_sales)), budget)
    quality = _quality(trials, answers, n_items)
    best_sellers = _quality(trials, baseline, n_items)
    beats_best_sellers = None
    if trials.n_baskets >= MIN_BASKETS:
        # Ranks decide, because in a small catalogue every list of ten holds the hidden item.
        ranks_higher = z_score(trials.mean_by_basket(1 / answers.ranks - 1 / baseline.ranks)) >= Z_TO_BEAT
        beats_best_sellers = ranks_higher and quality.hit_rate_at_10 >= best_sellers.hit_rate_at_10

    hit_rate = quality.hit_rate_at_10
    margin = Z_95 * _standard_error(trials.mean_by_basket(answers.ranks <= LIST_LENGTH))
    interval = ConfidenceInterval(low=max(0, hit_rate - margin), high=min(1, hit_rate + margin))
    return RecommenderEvaluation(
        **dict(quality),
        basis=basis,
        basis_detail=basis_detail,
        n_rows=trials.n_baskets,
        best_sellers=best_sellers,
        beats_best_sellers=beats_best_sellers,
        intervals={"hit_rate_at_10": interval},
    )


def _quality(trials: Trials, answers: Answers, n_items: int) -> RecommendationQuality:
    return RecommendationQuality(
        hit_rate_at_5=trials.mean_by_basket(answers.ranks <= 5).mean(),
        hit_rate_at_10=trials.mean_by_basket(answers.ranks <= 10).mean(),
        mean_reciprocal_rank=trials.mean_by_basket(1 / answers.ranks).mean(),
        coverage=answers.n_items_listed / n_items,
    )
