import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.stats import hypergeom

from core.kernels.fisher import log_fishers
from core.rules.measures import MEASURES, Counts, measure

# For the table [8, 2; 22, 68], worked out from each measure's textbook formula.
EXAMPLE = {
    "support": 0.08, "coverage": 0.1, "confidence": 0.8, "lift": 2.6667, "leverage": 0.05, "conviction": 3.5,
    "weka_conviction": 2.3333, "added_value": 0.5, "certainty_factor": 0.7143, "laplace": 0.75, "cosine": 0.4619,
    "jaccard": 0.25, "kulczynski": 0.5333, "imbalance_ratio": 0.625, "odds_ratio": 12.3636, "relative_risk": 3.2727,
    "yules_q": 0.8503, "phi": 0.3637, "chi_square": 13.2275, "kappa": 0.2941, "j_measure": 0.05341, "gini": 0.05556,
    "zhang": 0.8929, "fisher_p": 8.761e-4, "log10_p": -3.0574, "ccs": 0.02857, "ccr": 9.3333,
}  # fmt: skip


def value(name, a, x, y, n):
    return measure(name, Counts(np.array([a]), np.array([x]), np.array([y]), n))[0]


@pytest.mark.parametrize("name", MEASURES)
def test_measure_of_the_worked_example(name):
    assert value(name, 8, 10, 30, 100) == pytest.approx(EXAMPLE[name], rel=2e-4)


def test_a_positive_number_over_zero_is_infinite_and_zero_over_zero_undefined():
    assert [value(name, 2, 2, 3, 4) for name in ("conviction", "odds_ratio", "ccr")] == [math.inf] * 3
    assert np.isnan([value(name, 3, 3, 4, 4) for name in ("conviction", "phi", "certainty_factor", "zhang")]).all()
    assert np.isnan(value("confidence", 0, 0, 2, 4))
    assert value("j_measure", 0, 0, 2, 4) == 0


def exact_log_p(a, b, c, d):
    tail = sum(math.comb(a + c, i) * math.comb(b + d, a + b - i) for i in range(a, min(a + b, a + c) + 1))
    p = Fraction(tail, math.comb(a + b + c + d, a + b))
    return math.log(p.numerator) - math.log(p.denominator)


def test_fisher_equals_exact_arithmetic_on_every_small_table_and_below_the_least_float():
    tables = [*product(range(7), repeat=4), (900, 100, 100, 4000), (2000, 0, 0, 2000), (130, 128, 127, 129)]
    assert log_fishers(*np.array(tables).T) == pytest.approx(
        [exact_log_p(*table) for table in tables], rel=1e-12, abs=1e-12
    )
    assert log_fishers([2000], 0, 0, 2000)[0] < math.log(1e-308)


@pytest.mark.parametrize("n", [1_000, 100_000, 10_000_000])
def test_fisher_agrees_with_scipy_on_large_tables(n):
    rng = np.random.default_rng(n)
    for _ in range(15):
        x, y = rng.integers(1, n // rng.choice([2, 100]), 2)
        a = int(np.clip(x * y / n + rng.choice([-3, 0, 2, 20]) * math.sqrt(x * y / n + 1), 0, min(x, y)))
        found = log_fishers([a], x - a, y - a, n - x - y + a)[0]
        assert math.exp(found) == pytest.approx(hypergeom.sf(a - 1, n, y, x), rel=1e-6, abs=1e-300)
    x = n // 10
    assert log_fishers([x - 5], 5, 5, n - x - 5)[0] == pytest.approx(hypergeom.logsf(x - 6, n, x, x), rel=1e-9)
