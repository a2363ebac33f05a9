import random

import numpy as np
import pytest

import core
from core.budget import Budget
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.mining.counting import count_itemsets
from tests.support import count_every_subset, random_baskets, read, run, union


def exhaustive(counts, min_count, max_length=None, keep="all"):
    frequent = {items: count for items, count in counts.items() if items and count >= min_count}
    singles = [items for items in frequent if len(items) == 1]

    def wanted(items):
        larger = [frequent.get(union(items, single), 0) for single in singles if single[0] not in items]
        return {"all": True, "closed": frequent[items] not in larger, "maximal": not any(larger)}[keep]

    return {items: count for items, count in frequent.items() if len(items) <= (max_length or 99) and wanted(items)}


def as_dict(itemsets):
    found = {tuple(sorted(items)): count for items, count in itemsets}
    assert len(found) == len(itemsets)
    return found


def weighted(lists, seed):
    rng = random.Random(seed)
    weights = [rng.choice([0, 1, 1, 2, 63, 64, 1000, 100_001]) for _ in lists]
    baskets = Baskets.from_lists(lists)
    return Baskets.of(baskets.items, baskets.names, np.array(weights, np.int32)), weights


@pytest.mark.parametrize("keep", ["all", "closed", "maximal"])
@pytest.mark.parametrize("seed", range(40))
def test_depth_first_search_equals_exhaustive_search(seed, keep):
    rng, lists = random.Random(seed), random_baskets(seed, n_items=9)
    baskets, weights = weighted(lists, seed) if seed % 3 == 0 else (Baskets.from_lists(lists), None)
    min_count = max(1, int(len(baskets) * rng.choice([0, 0.02, 0.2, 0.5])))
    max_length = rng.choice([None, None, 1, 2, 3, 5])
    found = core.frequent_itemsets(baskets, min_count=min_count, max_length=max_length, keep=keep, threads=seed % 3 + 1)
    assert as_dict(found) == exhaustive(count_every_subset(lists, weights), min_count, max_length, keep)


@pytest.mark.parametrize("seed", range(20))
def test_both_engines_list_the_same_itemsets_in_the_same_order(seed):
    lists = random_baskets(seed)
    min_count, max_length = 1 + len(lists) // 10, [None, 3][seed % 2]
    expected = exhaustive(count_every_subset(lists), min_count, max_length)
    for engine in ("levelwise", "depth_first"):
        outcome = run("itemsets", read(lists)[0], min_count=min_count, max_length=max_length, engine=engine)
        found = [(tuple(items), count) for frame in outcome.output for items, count, _ in frame.rows()]
        assert found == sorted(expected.items(), key=lambda pair: (-pair[1], len(pair[0]), pair[0]))


@pytest.mark.parametrize("seed", range(10))
def test_levelwise_counts_only_candidates_whose_subsets_are_all_frequent(seed):
    lists = random_baskets(seed)
    min_count = 1 + len(lists) // 5
    frequent = exhaustive(count_every_subset(lists), min_count)
    for level in run("itemsets", read(lists)[0], min_count=min_count, engine="levelwise").result.levels[1:]:
        grown = {union(items, other) for items in frequent for other in frequent if len(items) == level.length - 1}
        candidates = [
            c for c in grown if len(c) == level.length and all(c[:i] + c[i + 1 :] in frequent for i in range(len(c)))
        ]
        assert (level.candidates, level.survivors) == (len(candidates), sum(c in frequent for c in candidates))


@pytest.mark.parametrize("seed", range(10))
def test_given_itemsets_are_counted_whether_frequent_or_not(seed):
    rng, lists = random.Random(seed), random_baskets(seed)
    baskets, weights = weighted(lists, seed)
    n_items = len(baskets.names)
    asked = [sorted(rng.sample(range(n_items), rng.randint(0, n_items))) for _ in range(50)]
    counts = count_every_subset(lists, weights)
    expected = [counts[tuple(baskets.names[item] for item in items)] for items in asked]
    assert count_itemsets(baskets, Ragged.from_lists(asked), Budget()).tolist() == expected


def test_closed_itemsets_are_found_where_the_frequent_ones_are_too_many():
    nested = Baskets.from_lists([range(length) for length in range(1, 201)])
    assert as_dict(core.frequent_itemsets(nested, min_count=1, keep="closed")) == {
        tuple(range(length)): 201 - length for length in range(1, 201)
    }
    with pytest.raises(core.RulemineError, match="max_results"):
        core.frequent_itemsets(nested, min_count=1, max_results=1000)


def test_a_deep_search_for_closed_itemsets_gets_the_room_that_it_needs():
    lists = [[item for item in range(13) if item != absent] for absent in range(13)]
    assert len(core.frequent_itemsets(Baskets.from_lists(lists), min_count=1, keep="closed")) == 2**13 - 2


def test_a_result_larger_than_the_first_buffer_is_whole():
    assert len(core.frequent_itemsets(Baskets.from_lists([range(24)]), min_count=1)) == 2**24 - 1


def test_exactly_max_results_is_allowed():
    baskets = Baskets.from_lists([range(4)])
    assert len(core.frequent_itemsets(baskets, min_count=1, max_results=15)) == 15
    with pytest.raises(core.RulemineError):
        core.frequent_itemsets(baskets, min_count=1, max_results=14)


@pytest.mark.parametrize("lists", [[], [[]], [["a"], ["b"]]])
def test_nothing_frequent_is_an_empty_result(lists):
    assert list(core.frequent_itemsets(Baskets.from_lists(lists), min_count=2)) == []


@pytest.mark.parametrize("options", [{"min_count": 0}, {"min_count": 0.5}, {"min_count": 1, "keep": "some"}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(core.RulemineError):
        core.frequent_itemsets(Baskets.from_lists([["a"]]), **options)
