"""`evaluate` on rule sets that recommend, against hiding each item by hand."""

from statistics import fmean

import numpy as np
import pytest

from core.data.ragged import Ragged
from core.jobs.examples import example_dataset
from core.recommender.evaluation import Trials
from core.rules.recommend import Recommending, recommend
from tests.recommender.support import as_orders, themed_baskets
from tests.support import run

TRAINING = as_orders(themed_baskets(1000))
LATER = themed_baskets(120, seed=1, n_themes=28)  # with some new products


def figures_by_hand(list_for, n_items):
    ranks_by_basket = []
    listed = set()
    for basket in (basket for basket in LATER if len(basket) > 1):
        ranks = []
        for hidden in basket:
            items = list_for([item for item in basket if item != hidden])
            listed.update(items)
            ranks.append(items.index(hidden) + 1 if hidden in items else np.inf)
        ranks_by_basket.append(np.array(ranks))
    return {
        "hit_rate_at_5": fmean((ranks <= 5).mean() for ranks in ranks_by_basket),
        "hit_rate_at_10": fmean((ranks <= 10).mean() for ranks in ranks_by_basket),
        "mean_reciprocal_rank": fmean((1 / ranks).mean() for ranks in ranks_by_basket),
        "coverage": len(listed) / n_items,
    }


@pytest.mark.parametrize(
    ("kind", "params"), [("recommender", {}), ("apriori", {"min_count": 4, "min_confidence": 0.2})]
)
def test_the_figures_are_those_of_the_recommend_route(kind, params):
    ruleset = run(kind, TRAINING, **params).ruleset

    def list_for(cart, **options):
        return [entry["item"] for entry in recommend(ruleset, [cart], Recommending(limit=10, **options))[0]["items"]]

    evaluation = run("evaluate", as_orders(LATER), ruleset=ruleset, ruleset_id="shop").result.evaluation
    expected = figures_by_hand(list_for, ruleset.info.n_items)
    assert evaluation.model_dump(include=set(expected)) == pytest.approx(expected) and expected["hit_rate_at_5"] > 0.3
    best_sellers = figures_by_hand(lambda cart: list_for([], exclude=cart, fill="popular"), ruleset.info.n_items)
    assert evaluation.best_sellers.model_dump() == pytest.approx(best_sellers)
    assert (evaluation.basis, evaluation.beats_best_sellers) == ("other_data", True)
    interval = evaluation.intervals["hit_rate_at_10"]
    assert 0 < interval.low < evaluation.hit_rate_at_10 < interval.high < 1

    on_its_own = run("evaluate", TRAINING, ruleset=ruleset, ruleset_id="shop").result.evaluation
    assert (on_its_own.basis, on_its_own.beats_best_sellers) == ("training_rows", None)


def test_sequential_rules_are_tested_but_not_counted():
    sales = example_dataset("sales")
    ruleset = run("sequences", sales, customer_column="customer", time_column="time").ruleset
    result = run("evaluate", sales, ruleset=ruleset, ruleset_id="later").result
    assert result.evaluation.hit_rate_at_10 > 0 and result.drift is None


def test_a_large_basket_gives_five_different_trials():
    baskets = [[1], list(range(9)), [], [3, 4], list(range(101))]
    trials = Trials.of(Ragged.from_lists(baskets))
    assert trials.baskets.tolist() == [0] * 5 + [1] * 2 and len(set(trials.hidden[:5])) == 5
    for cart, hidden, number in zip(trials.carts.to_lists(), trials.hidden, trials.baskets, strict=True):
        assert sorted([*cart, hidden]) == [baskets[1], baskets[3]][number]
