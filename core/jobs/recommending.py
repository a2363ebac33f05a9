"""Testing how well any stored rule set recommends on a data set's baskets."""

from functools import partial

import numpy as np

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.partitions import Partitions
from core.data.ragged import Ragged
from core.jobs.training_rows import describe_basis
from core.kernels import Array
from core.model import Notices
from core.recommender.evaluation import LIST_LENGTH, Trials, by_weights, evaluate
from core.rules.picking import pick
from core.rules.recommend import DEFAULT_MEASURE
from core.rules.recommender_evaluation import RecommenderEvaluation
from core.rules.ruleset import RECOMMENDER, RuleSet, RuleSetInfo
from core.rules.summing import WeightIndex


def recommends_products(info: RuleSetInfo) -> bool:
    return info.takes_baskets and info.target is None


def evaluate_recommendations(
    ruleset: RuleSet, records: Partitions[Dataset], n_rows: int, n_training_rows: int, budget: Budget
) -> RecommenderEvaluation | None:
    """Return None if no basket can be tested. The same baskets give the same trials for every rule set."""
    trials = Trials.sampled(records.map(partial(_as_item_ids, ruleset)))
    if not trials.n_baskets:
        return None

    def by_best_rule(carts: Ragged) -> Array:
        picks = pick(ruleset, carts, LIST_LENGTH, DEFAULT_MEASURE)
        lists = Ragged(picks.offsets, picks.items).to_matrix()
        return np.pad(lists, [(0, 0), (0, LIST_LENGTH - lists.shape[1])], constant_values=-1)

    if ruleset.info.kind == RECOMMENDER:
        index = WeightIndex.of(ruleset)
        recommend = by_weights(index)
        best_sellers = index.best_sellers
    else:
        pick(ruleset, Ragged.from_lists([]), LIST_LENGTH, DEFAULT_MEASURE)  # builds the index once, for all threads
        recommend = by_best_rule
        best_sellers = np.array(ruleset.vocabulary.by_popularity, np.int32)

    basis, detail = describe_basis(n_training_rows, n_rows, origin="the rules were found in", records="baskets")
    evaluation = evaluate(trials, recommend, best_sellers, ruleset.info.n_items, basis, detail, budget)
    if n_training_rows and evaluation.beats_best_sellers:
        evaluation.beats_best_sellers = None  # Rules that were fitted to noise do so on their own baskets too.
    return evaluation


def _as_item_ids(ruleset: RuleSet, dataset: Dataset) -> Ragged:
    """Return the baskets with their products in the data set's order. One that the rule set does not know is -1."""
    products = dataset.baskets.items
    return Ragged(products.offsets, ruleset.vocabulary.product_ids(dataset)[products.values])


def warn_unless_better(evaluation: RecommenderEvaluation, notices: Notices) -> None:
    if evaluation.beats_best_sellers is False:
        notices.add(
            "no_better_than_best_sellers",
            "These rules recommend no better than a list of best sellers. The hidden item was among the top ten in "
            f"{evaluation.hit_rate_at_10:.1%} of the trials, against {evaluation.best_sellers.hit_rate_at_10:.1%}, and "
            f"its mean reciprocal rank was {evaluation.mean_reciprocal_rank:.3f}, against "
            f"{evaluation.best_sellers.mean_reciprocal_rank:.3f}.",
        )
