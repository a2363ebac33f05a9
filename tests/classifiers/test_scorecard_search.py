"""The scorecard's search and its cuts, beside slow and obvious versions."""

from itertools import combinations_with_replacement

import numpy as np
import pytest

from core.classifiers.scorecard.conditions import MISSING_CODE, BinnedColumn, BinnedData, CodeCondition
from core.classifiers.scorecard.histograms import COMPLEXITY_EXPONENT
from core.classifiers.scorecard.readability import MAX_COVERAGE, MIN_ROWS, RuleChecker
from core.classifiers.scorecard.round_cuts import round_cuts, roundest_date, roundest_number
from core.classifiers.scorecard.search import RuleSearch
from core.data.notation import format_number, read_date

N_ROWS = 300
N_CODES = 6
ORDERED = 1
NOMINAL = 2


def column(rng, is_ordered):
    return BinnedColumn(
        feature=None,
        codes=rng.integers(0, N_CODES, N_ROWS).astype(np.uint8),
        complexities=rng.random(N_CODES) / 5,
        as_item=None,
        typical_values=np.arange(N_CODES) if is_ordered else None,
    )


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_each_columns_best_true_condition(seed, n_classes):
    rng = np.random.default_rng(seed)
    data = BinnedData.of([column(rng, True), column(rng, True), column(rng, False)], N_ROWS)
    labels = rng.integers(0, n_classes, N_ROWS)
    targets = np.eye(n_classes)[labels]
    gradients = (1 / n_classes - targets + rng.normal(0, 0.3, targets.shape))[:, 1 if n_classes == 2 else 0 :]
    hessians = rng.random(gradients.shape)
    first = CodeCondition(0, (2, 3, 4, 5))

    def meets(condition):
        return np.isin(data.codes[:, condition.column], condition.codes)

    def membership(condition):
        is_missing = data.codes[:, condition.column] == MISSING_CODE
        if condition.codes == (MISSING_CODE,):
            return is_missing * 1.0
        return np.where(is_missing, meets(condition)[~is_missing].mean(), meets(condition))

    def steps_and_gain(memberships):
        hessian = memberships**2 @ hessians
        share = hessian / hessians.sum(axis=0)
        centred_gradient = memberships @ gradients - share * gradients.sum(axis=0)
        steps = -centred_gradient / (hessian * (1 - share) + 1)
        return steps, -(steps * centred_gradient).sum() / 2

    to_beat = np.maximum(targets.mean(axis=0), targets[meets(first)].mean(axis=0))

    def merit(condition):
        steps, gain = steps_and_gain(membership(first) * membership(condition))
        favoured = int(steps[0] > 0) if n_classes == 2 else steps.argmax()
        rows = meets(first) & meets(condition)
        if not MIN_ROWS <= rows.sum() <= MAX_COVERAGE * N_ROWS or targets[rows, favoured].mean() <= to_beat[favoured]:
            return 0
        return gain / data.complexity((first, condition)) ** COMPLEXITY_EXPONENT

    assert data.memberships((first,)) == pytest.approx(membership(first))
    search = RuleSearch(
        data, np.hstack([gradients, hessians, targets]), RuleChecker(data, labels, n_classes), ridge=1.0
    )
    best = search.best_conditions((first,))
    chosen = best.is_chosen.reshape(-1, N_CODES)
    for position in (ORDERED, NOMINAL):
        found = CodeCondition(position, tuple(np.flatnonzero(chosen[position]).tolist()))
        assert 0 < best.merits[position] == pytest.approx(merit(found))

    ranges = [tuple(range(low, high + 1)) for low, high in combinations_with_replacement(range(1, N_CODES), 2)]
    ranges.remove(tuple(range(1, N_CODES)))
    expected = max(merit(CodeCondition(ORDERED, codes)) for codes in [*ranges, (MISSING_CODE,)])
    assert best.merits[ORDERED] == pytest.approx(expected)
    assert best.merits[first.column] == 0


def test_the_roundest_number_has_the_fewest_digits():
    rng = np.random.default_rng(0)
    for _ in range(300):
        low = int(rng.integers(1000, 9000))
        high = low + int(rng.integers(1, 1000))
        most_zeros = max(len(str(number)) - len(str(number).rstrip("0")) for number in range(low, high))
        found = roundest_number(low / 100, high / 100).value
        assert low / 100 <= found < high / 100
        assert round(found * 100) % 10**most_zeros == 0


@pytest.mark.parametrize(("low", "high"), [(-1.7e308, 1.7e308), (1e308, 1.7e308), (5e-324, 1e-323), (-3, -2.9999999)])
def test_extreme_numbers_are_cut_between_their_neighbours(low, high):
    assert low <= roundest_number(low, high).value < high


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [("2023-11-20", "2024-02-10", "2024-01-01"), ("2024-02-20", "2024-03-10", "2024-03-01")],
)
def test_a_date_is_cut_at_the_start_of_a_year_or_month(low, high, expected):
    assert format_number(roundest_date(read_date(low, ""), read_date(high, "")).value, is_date=True) == expected


def test_round_cuts_keep_the_exact_ones_splits():
    numbers = np.unique(np.random.default_rng(0).exponential(1000, 2000).round(2))
    cuts = [cut.value for cut in round_cuts(numbers, np.ones(len(numbers), int), [1234.56], is_date=False)]
    n_below = np.searchsorted(numbers, cuts, side="right").tolist()
    assert n_below == sorted(set(n_below)) and np.searchsorted(numbers, 1234.56, side="right") in n_below
    assert {500, 1000, 2000} <= set(cuts)
