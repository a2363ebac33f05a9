"""Row enumeration against the definitions, applied to every subset of the items."""

import random
from fractions import Fraction
from itertools import combinations, count
from typing import NamedTuple

import numpy as np
import pytest

from core.classifiers.farmer import best_for_some_row
from core.data.ragged import Ragged
from core.mining import rule_groups
from core.mining.rule_groups import find_groups, lower_bounds

N_ITEMS = 8
N_ITEM_IDS = 30  # Enough for the letters of the alphabet.


class Group(NamedTuple):
    positives: int
    negatives: int
    antecedents: list

    @property
    def rank(self):
        """The confidence, and then the count."""
        return Fraction(self.positives, self.positives + self.negatives), self.positives


def random_rows(seed):
    """Return rows as sets of items, and a mask of those in the class."""
    rng = random.Random(seed)
    supports = [rng.choice([0.3, 0.6, 0.9, 1]) for _ in range(N_ITEMS)]
    n_rows = rng.choice([6, 14, 150])
    rows = [{item for item, support in enumerate(supports) if rng.random() < support} for _ in range(n_rows)]
    return rows, np.array([True, False] + [rng.random() < (0.8 if 0 in row else 0.3) for row in rows[2:]])


def every_group(rows, in_class, min_count, min_confidence=0):
    """Return each group by its upper bound."""
    groups = {}
    for length in range(1, N_ITEMS + 1):
        for antecedent in map(set, combinations(range(N_ITEMS), length)):
            covered = [number for number, row in enumerate(rows) if antecedent <= row]
            positives = int(in_class[covered].sum())
            if positives >= min_count and positives / len(covered) >= min_confidence:
                upper = frozenset(set.intersection(*(rows[number] for number in covered)))
                groups.setdefault(upper, Group(positives, len(covered) - positives, [])).antecedents.append(antecedent)
    return groups


def random_rows_with_groups(first_seed, min_count, min_confidence=0):
    """Return the first draw that has several groups to compare, and those groups."""
    for seed in count(first_seed, step=1000):
        rows, in_class = random_rows(seed)
        groups = every_group(rows, in_class, min_count, min_confidence)
        if len(groups) > 1:
            return rows, in_class, groups


def search(rows, in_class, min_count, max_nodes=10**7, barred_items=(), **options):
    allowed = ~np.isin(np.arange(N_ITEM_IDS), barred_items)
    return find_groups(Ragged.from_lists(map(sorted, rows)), allowed, in_class, min_count, max_nodes, **options)


def upper_bounds(groups, numbers):
    return [frozenset(groups.upper_bound(number)) for number in numbers if number >= 0]


def assert_same_groups(groups, expected):
    found = [(groups.upper_bound(i), groups.positives[i], groups.negatives[i]) for i in range(len(groups.positives))]
    assert sorted(found) == sorted(
        (sorted(upper), group.positives, group.negatives) for upper, group in expected.items()
    )


def distinct_positives(rows, in_class):
    return [set(row) for row in sorted({tuple(sorted(rows[number])) for number in np.flatnonzero(in_class)})]


@pytest.mark.parametrize("seed", range(40))
def test_groups_and_the_interesting_ones_equal_exhaustive_search(seed):
    min_count = 1 + seed % 3
    min_confidence = 0.6 if seed % 2 else 0
    rows, in_class, expected = random_rows_with_groups(seed, min_count, min_confidence)
    groups = search(rows, in_class, min_count, min_confidence=min_confidence)
    assert_same_groups(groups, expected)

    confidence = {upper: group.rank[0] for upper, group in expected.items()}
    interesting = [
        upper for upper in expected if all(confidence[upper] > confidence[other] for other in expected if other < upper)
    ]
    taken = upper_bounds(groups, best_for_some_row(groups, 0))
    assert taken
    assert set(taken) <= set(interesting)
    for row in distinct_positives(rows, in_class):
        best_taken = max((expected[upper].rank for upper in taken if upper <= row), default=None)
        assert best_taken == max((expected[upper].rank for upper in interesting if upper <= row), default=None)


def test_items_that_are_not_allowed_are_in_no_group():
    rows, in_class, _ = random_rows_with_groups(0, min_count=1)
    expected = every_group([row - {0, 3} for row in rows], in_class, 1)
    assert expected
    assert_same_groups(search(rows, in_class, 1, barred_items=[0, 3]), expected)


@pytest.mark.parametrize("seed", range(40))
def test_each_rows_best_groups_equal_exhaustive_search(seed):
    min_count = 1 + seed % 3
    k = 1 + seed % 4
    rows, in_class, expected = random_rows_with_groups(seed, min_count)
    groups = search(rows, in_class, min_count, k=k)
    for row, numbers in zip(distinct_positives(rows, in_class), groups.top_groups, strict=True):
        found = upper_bounds(groups, numbers)
        ranks = sorted((group.rank for upper, group in expected.items() if upper <= row), reverse=True)
        assert [expected[upper].rank for upper in found] == ranks[:k]
        assert len(set(found)) == len(found)
        assert all(upper <= row for upper in found)


def ccs_score(positives, negatives, in_class):
    class_support = Fraction(int(positives), int(in_class.sum()))
    complement_class_support = Fraction(int(negatives), int((~in_class).sum()))
    if class_support <= complement_class_support:
        return 0
    return positives / (positives + negatives) * class_support / max(complement_class_support, 0.01)


@pytest.mark.parametrize("first_seed", range(30))
def test_each_rows_best_rule_by_complement_class_support_equals_exhaustive_search(first_seed):
    # A draw with no positively correlated group is compared too, but the test goes on until one has some.
    for seed in count(first_seed, step=1000):
        rows, in_class = random_rows(seed)
        scores = {
            upper: ccs_score(group.positives, group.negatives, in_class)
            for upper, group in every_group(rows, in_class, 1).items()
        }
        groups = search(rows, in_class, 1, k=1, by_ccs=True)
        for row, (best,) in zip(distinct_positives(rows, in_class), groups.top_groups, strict=True):
            expected = max((score for upper, score in scores.items() if upper <= row), default=0)
            found = ccs_score(groups.positives[best], groups.negatives[best], in_class) if best >= 0 else 0
            assert found == pytest.approx(expected)
            assert (best >= 0) == (expected > 0)
        if any(scores.values()):
            break


@pytest.mark.parametrize(("n_covered", "smallest_count"), [(9, 9), (8, 1)])
def test_the_search_ends_early_only_once_nine_rows_in_ten_are_covered(n_covered, smallest_count):
    """Item 0 covers most of the class, and each row also has an item of its own."""
    positives = [{0, row} if row <= n_covered else {row} for row in range(1, 11)]
    groups = search([*positives, {11}], np.arange(11) < 10, 1, k=2, stop_when_covered=0.7)
    assert groups.positives.min() == smallest_count


def item_rows(rows, items):
    return [sum(1 << number for number, row in enumerate(rows) if item in row) for item in items]


@pytest.mark.parametrize("seed", range(15))
def test_lower_bounds_are_a_groups_minimal_antecedents(seed):
    rows, _, groups = random_rows_with_groups(seed, min_count=1)
    all_rows = (1 << len(rows)) - 1
    for upper, group in groups.items():
        items = sorted(upper)
        minimal = [sorted(each) for each in group.antecedents if not any(other < each for other in group.antecedents)]
        for max_bounds in (1, 1000):
            bounds = lower_bounds(item_rows(rows, items), all_rows, max_bounds)
            assert [[items[position] for position in bound] for bound in bounds] == minimal[:max_bounds]


def test_a_search_for_lower_bounds_that_is_cut_short_still_gives_a_minimal_one(monkeypatch):
    """Item 0 excludes the most rows, but items 1 and 2 are both needed, and make it needless."""
    monkeypatch.setattr(rule_groups, "MAX_STEPS_PER_LENGTH", 1)
    assert lower_bounds([0b1_100_100, 0b1_111_000, 0b1_000_111], 0b1_111_111, 5) == [(1, 2)]


def test_the_example_of_the_rcbt_paper():
    rows = [{ord(letter) - ord("a") for letter in row} for row in ("abcde", "abcop", "cdefg", "cdefg", "efgho")]
    groups = search(rows, np.arange(5) < 3, 2, k=2)

    def letters(group):
        return "".join(chr(ord("a") + item) for item in groups.upper_bound(group))

    assert [letters(group) for group in groups.top_groups[:, 0]] == ["abc", "abc", "c"]
    assert letters(groups.top_groups[2, 1]) == "cde"
    assert lower_bounds([0b00011, 0b00011, 0b01111], 0b11111, 20) == [(0,), (1,)]


def test_a_search_that_is_cut_short_says_how_far_it_is_whole():
    rows, in_class = next(pair for pair in map(random_rows, range(20)) if len(every_group(*pair, 1)) > 60)
    groups = search(rows, in_class, 1, max_nodes=search(rows, in_class, 1).n_nodes // 2)
    whole = every_group(rows, in_class, groups.complete_from_count)
    assert (
        0 < len(whole) == (groups.positives >= groups.complete_from_count).sum() < len(every_group(rows, in_class, 1))
    )
