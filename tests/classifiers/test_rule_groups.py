"""Row enumeration against the definitions, applied to every subset of the items."""

import random
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from core.classifiers.farmer import best_for_some_row
from core.data.ragged import Ragged
from core.mining.rule_groups import find_groups, lower_bounds

N_ITEMS = 8


def random_rows(seed):
    rng = random.Random(seed)
    shares = [rng.choice([0.3, 0.6, 0.9, 1]) for _ in range(N_ITEMS)]
    rows = [{i for i, share in enumerate(shares) if rng.random() < share} for _ in range(rng.choice([6, 14, 150]))]
    return rows, np.array([True, False] + [rng.random() < (0.8 if 0 in row else 0.3) for row in rows[2:]])


def every_group(rows, in_class, min_count):
    """{upper bound: (hits, misses, all its antecedents)}"""
    groups = {}
    for items in (set(c) for size in range(1, N_ITEMS + 1) for c in combinations(range(N_ITEMS), size)):
        holders = [number for number, row in enumerate(rows) if items <= row]
        if (hits := int(in_class[holders].sum())) >= min_count:
            upper = frozenset(set.intersection(*(rows[number] for number in holders)))
            groups.setdefault(upper, (hits, len(holders) - hits, []))[2].append(items)
    return groups


def search(rows, in_class, min_count, max_nodes=10**7, **wanted):
    encoded = Ragged.from_lists(map(sorted, rows))
    return find_groups(encoded, np.ones(30, bool), in_class, min_count, max_nodes, **wanted)


def listed(groups, numbers):
    return sorted((groups.upper_bound(n), groups.hits[n], groups.misses[n]) for n in numbers)


def distinct_rows(rows, in_class):
    return [
        set(row) for row in sorted({tuple(sorted(row)) for row, inside in zip(rows, in_class, strict=True) if inside})
    ]


@pytest.mark.parametrize("seed", range(40))
def test_groups_and_the_interesting_ones_equal_exhaustive_search(seed):
    (rows, in_class), min_count, min_confidence = random_rows(seed), 1 + seed % 3, [0, 0.6][seed % 2]
    every = {
        u: (a, b) for u, (a, b, _) in every_group(rows, in_class, min_count).items() if a / (a + b) >= min_confidence
    }
    confidence = {upper: Fraction(a, a + b) for upper, (a, b) in every.items()}
    best = [u for u in every if all(confidence[u] > confidence[other] for other in every if other < u)]
    groups = search(rows, in_class, min_count, min_confidence=min_confidence)
    assert listed(groups, range(len(groups.hits))) == sorted((sorted(u), *every[u]) for u in every)
    taken = [frozenset(groups.upper_bound(number)) for number in best_for_some_row(groups, 0)]
    assert set(taken) <= set(best)
    for row in distinct_rows(rows, in_class):
        keys = [[(confidence[u], every[u][0]) for u in uppers if u <= row] for uppers in (taken, best)]
        assert max(keys[0], default=None) == max(keys[1], default=None)


@pytest.mark.parametrize("seed", range(40))
def test_each_rows_best_groups_equal_exhaustive_search(seed):
    (rows, in_class), min_count, k = random_rows(seed), 1 + seed % 3, 1 + seed % 4
    every, groups = every_group(rows, in_class, min_count), search(rows, in_class, min_count, k=k)
    for row, found in zip(distinct_rows(rows, in_class), groups.lists, strict=True):
        keys = sorted(((a / (a + b), a) for upper, (a, b, _) in every.items() if upper <= row), reverse=True)
        assert [(a / (a + b), a) for n in found if n >= 0 for _, a, b in listed(groups, [n])] == keys[:k]
        assert all(set(groups.upper_bound(n)) <= row for n in found if n >= 0)


@pytest.mark.parametrize("seed", range(30))
def test_each_rows_best_rule_by_complement_class_support_equals_exhaustive_search(seed):
    rows, in_class = random_rows(seed)
    y, others = in_class.sum(), (~in_class).sum()

    def score(a, b):
        return a / (a + b) * a / y / max(b / others, 0.01) if a * others > b * y else 0

    every, groups = every_group(rows, in_class, 1), search(rows, in_class, 1, k=1, by_ccs=True)
    for row, (best,) in zip(distinct_rows(rows, in_class), groups.lists, strict=True):
        expected = max((score(a, b) for upper, (a, b, _) in every.items() if upper <= row), default=0)
        assert (score(groups.hits[best], groups.misses[best]) if best >= 0 else 0) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(15))
def test_lower_bounds_are_a_groups_minimal_antecedents(seed):
    rows, in_class = random_rows(seed)
    for upper, (_, _, members) in every_group(rows, in_class, 1).items():
        holders = [sum(1 << number for number, row in enumerate(rows) if item in row) for item in sorted(upper)]
        found = [[sorted(upper)[p] for p in bound] for bound in lower_bounds(holders, (1 << len(rows)) - 1, 1000)]
        assert found == [sorted(items) for items in members if not any(other < items for other in members)]


def test_the_example_of_the_rcbt_paper():
    rows = [{ord(letter) - ord("a") for letter in row} for row in ("abcde", "abcop", "cdefg", "cdefg", "efgho")]
    groups = search(rows, np.arange(5) < 3, 2, k=2)
    names = [["".join(chr(ord("a") + item) for item in groups.upper_bound(n)) for n in row] for row in groups.lists]
    assert [row[0] for row in names] == ["abc", "abc", "c"] and names[2][1] == "cde"
    assert lower_bounds([0b00011, 0b00011, 0b01111], 0b11111, 20) == [(0,), (1,)]


def test_a_search_that_is_cut_short_says_how_far_it_is_whole():
    rows, in_class = next(pair for pair in map(random_rows, range(20)) if len(every_group(*pair, 1)) > 60)
    groups = search(rows, in_class, 1, max_nodes=search(rows, in_class, 1).n_nodes // 2)
    whole = every_group(rows, in_class, groups.whole_from)
    assert 0 < len(whole) == (groups.hits >= groups.whole_from).sum() < len(every_group(rows, in_class, 1))
