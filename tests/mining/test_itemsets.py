import random
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import core
from core.budget import Budget
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.mining.counting import count_itemsets
from tests.support import count_every_subset, random_baskets, read, run, union


def exhaustive(counts, min_count, max_length=None, keep="all"):
    """Pick the wanted itemsets from the counts of every subset, by their definitions."""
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
    rng = random.Random(seed)
    lists = random_baskets(seed, n_items=9)
    baskets = Baskets.from_lists(lists)
    weights = None
    if seed % 3 == 0:
        baskets, weights = weighted(lists, seed)
    counts = count_every_subset(lists, weights)
    # The rarest itemset that can be frequent sits exactly on the threshold.
    least_count = len(baskets) * rng.choice([0, 0.02, 0.2, 0.5])
    min_count = min(count for count in counts.values() if count >= max(1, least_count))

    n_compared = 0
    for max_length in (None, rng.choice([1, 2, 3, 5])):
        found = core.frequent_itemsets(
            baskets, min_count=min_count, max_length=max_length, keep=keep, threads=seed % 3 + 1
        )
        assert as_dict(found) == exhaustive(counts, min_count, max_length, keep)
        assert found.to_polars().rows() == [(list(items), count) for items, count in found]
        n_compared += len(found)
    assert n_compared


@pytest.mark.parametrize("seed", range(20))
def test_both_engines_list_the_same_itemsets_in_the_same_order(seed):
    lists = random_baskets(seed)
    min_count = 1 + len(lists) // 10
    max_length = 3 if seed % 2 else None
    expected = exhaustive(count_every_subset(lists), min_count, max_length)
    assert expected
    for engine in ("levelwise", "depth_first"):
        outcome = run("itemsets", read(lists)[0], min_count=min_count, max_length=max_length, engine=engine)
        found = [(tuple(items), count) for frame in outcome.output for items, count, _ in frame.rows()]
        assert found == sorted(expected.items(), key=lambda pair: (-pair[1], len(pair[0]), pair[0]))


@pytest.mark.parametrize("seed", range(10))
def test_levelwise_counts_only_candidates_whose_subsets_are_all_frequent(seed):
    lists = random_baskets(seed)
    min_count = 1 + len(lists) // 5
    frequent = exhaustive(count_every_subset(lists), min_count)
    expected = []
    for length in range(2, 9):
        joined = {union(items, other) for items in frequent for other in frequent if len(items) == length - 1}
        candidates = [
            items
            for items in joined
            if len(items) == length and all(subset in frequent for subset in combinations(items, length - 1))
        ]
        if candidates:
            expected.append((length, len(candidates), sum(items in frequent for items in candidates)))
    levels = run("itemsets", read(lists)[0], min_count=min_count, engine="levelwise").result.levels
    assert expected
    assert [(level.length, level.candidates, level.survivors) for level in levels[1:]] == expected


def test_levelwise_prunes_a_candidate_whose_subset_without_its_root_is_rare():
    # The rarest item is a. Joining {a, b} and {a, c} gives {a, b, c}, but no basket holds {b, c}.
    lists = [["a", "b"], ["a", "c"]] * 2 + [["b"], ["c"]] * 5
    levels = run("itemsets", read(lists)[0], min_count=2, engine="levelwise").result.levels
    assert [(level.length, level.candidates, level.survivors) for level in levels] == [(1, 3, 3), (2, 3, 2)]


@pytest.mark.parametrize("seed", range(10))
def test_given_itemsets_are_counted_whether_frequent_or_not(seed):
    rng = random.Random(seed)
    lists = random_baskets(seed)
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


@pytest.mark.parametrize("keep", ["all", "closed", "maximal"])
@pytest.mark.parametrize("capacity", [1, 2, 3, 7, 20])
def test_a_search_that_runs_out_of_room_resumes_where_it_stopped(monkeypatch, capacity, keep):
    monkeypatch.setattr("core.mining.forest._FIRST_CAPACITY", capacity)
    # Ranges of several roots, some of which fit in a block while the next does not.
    monkeypatch.setattr("core.mining.forest.split_range", lambda start, stop: [(start, stop)])
    rng = random.Random(capacity)
    lists = [[0, *rng.sample(range(1, 9), 4)] for _ in range(30)]
    found = core.frequent_itemsets(Baskets.from_lists(lists), min_count=2, keep=keep, threads=1)
    assert len(found) > capacity
    assert as_dict(found) == exhaustive(count_every_subset(lists), min_count=2, keep=keep)


def test_exactly_max_results_is_allowed():
    baskets = Baskets.from_lists([range(4)])
    assert len(core.frequent_itemsets(baskets, min_count=1, max_results=15)) == 15
    with pytest.raises(core.RulemineError):
        core.frequent_itemsets(baskets, min_count=1, max_results=14)


@pytest.mark.parametrize("lists", [[], [[]], [["a"], ["b"]]])
def test_nothing_frequent_is_an_empty_result(lists):
    found = core.frequent_itemsets(Baskets.from_lists(lists), min_count=2)
    assert list(found) == []
    assert repr(found) == "<Itemsets: 0 found>"
    assert found.to_polars().is_empty()
    assert found.to_polars().schema == {"items": pl.List(pl.String), "count": pl.Int64}


def frame_of_single_items(items):
    return core.frequent_itemsets(Baskets.from_lists([[item] for item in items]), min_count=1).to_polars()


@pytest.mark.parametrize(
    ("items", "dtype"),
    [
        ([3, -1, 2**62 + 1], pl.Int64),
        ([np.int32(3), np.uint8(4), 5], pl.Int64),
        ([3, None], pl.Int64),
        ([1, 2.5], pl.Float64),
        ([True, False], pl.Boolean),
        (["tea", "", "a name too long to be stored inline", np.str_("é"), None], pl.String),
        ([None], pl.String),
        ([b"tea", b"\xff"], pl.Binary),
        ([date(2024, 2, 29)], pl.Date),
        ([datetime(2024, 2, 29, 12, tzinfo=UTC)], pl.Datetime("us", "UTC")),
        ([Decimal("1.50"), Decimal("2")], pl.Decimal(scale=2)),
    ],
)
def test_items_keep_their_type_in_the_frame(items, dtype):
    frame = frame_of_single_items(items)
    assert frame.schema == {"items": pl.List(dtype), "count": pl.Int64}
    assert {item for (item,) in frame["items"].to_list()} == set(items)


def test_nan_among_numbers_stays_a_number():
    assert frame_of_single_items([1.5, float("nan")]).schema["items"] == pl.List(pl.Float64)


@pytest.mark.parametrize(
    ("items", "texts"),
    [
        ([1, "tea", None], {"1", "tea", None}),
        ([1, "1"], {"1 (int)", "1"}),
        (["tea", float("nan")], {"tea", "nan"}),
        (["tea", b"\xff"], {"tea", "b'\\xff'"}),
        ([("size", 2), frozenset({1})], {"('size', 2)", "frozenset({1})"}),
        ([2**70, 1], {str(2**70), "1"}),
        ([2**200], {str(2**200)}),
        ([2**53 + 1, 0.5], {str(2**53 + 1), "0.5"}),
        ([date(2024, 1, 1), datetime(2024, 1, 1, 12)], {"2024-01-01", "2024-01-01 12:00:00"}),
        ([Decimal("Infinity"), Decimal("NaN")], {"Infinity", "NaN"}),
        ([Decimal("1e60"), 1j], {"1E+60", "1j"}),
        ([Decimal("1e60")], {"1E+60"}),
    ],
)
def test_items_that_no_one_type_holds_become_text_in_the_frame(items, texts):
    assert {text for (text,) in frame_of_single_items(items)["items"].to_list()} == texts


def test_iterating_and_the_frame_agree_on_many_itemsets():
    found = core.frequent_itemsets(Baskets.from_lists([range(14), range(7)]), min_count=1)
    assert len(as_dict(found)) == 2**14 - 1
    assert found.to_polars().rows() == [(list(items), count) for items, count in found]


def test_the_repr_stays_short():
    long_names = [f"{number} {'x' * 1000}" for number in range(12)]
    text = repr(core.frequent_itemsets(Baskets.from_lists([long_names]), min_count=1))
    assert text.startswith("<Itemsets: 4,095 found; ['0 xxx") and text.endswith(", ...>")
    assert len(text) < 300


@pytest.mark.parametrize("options", [{"min_count": 0}, {"min_count": 0.5}, {"min_count": 1, "keep": "some"}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(core.RulemineError):
        core.frequent_itemsets(Baskets.from_lists([["a"]]), **options)
