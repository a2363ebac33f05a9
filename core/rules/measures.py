"""Interest measures, derived from a rule's counts. docs/measures.md has the formulas.

A positive number over zero is infinite, and zero over zero is NaN. Ratios are one division of exact integers, so that
equal ratios are equal floats, and a rule exactly at a threshold passes it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.kernels import Array
from core.kernels.fisher import log_fishers


class Counts(NamedTuple):
    """Of rules X => Y, in int64. The table is [a, b; c, d]: X and Y, X alone; Y alone, neither."""

    a: Array
    x: Array
    y: Array
    n: int
    n_classes: int = 2

    @property
    def b(self) -> Array:
        return self.x - self.a

    @property
    def c(self) -> Array:
        return self.y - self.a

    @property
    def d(self) -> Array:
        return self.n - self.x - self.y + self.a

    @property
    def excess(self) -> Array:
        """ad - bc, which is positive for a positive association."""
        return self.n * self.a - self.x * self.y


def _phi(t: Counts) -> Array:
    return t.excess / np.sqrt((t.x * (t.n - t.x)).astype(float) * (t.y * (t.n - t.y)))


def _j_measure(t: Counts) -> Array:
    cells = ((t.a, t.x * t.y), (t.b, t.x * (t.n - t.y)))
    return np.add(*(np.where(cell > 0, cell / t.n * np.log(t.n * cell / margins), 0.0) for cell, margins in cells))


def log10_fisher(t: Counts) -> Array:
    return log_fishers(t.a, t.b, t.c, t.d) / math.log(10)


MEASURES: dict[str, Callable[[Counts], Array]] = {
    "support": lambda t: t.a / t.n,
    "coverage": lambda t: t.x / t.n,
    "confidence": lambda t: t.a / t.x,
    "lift": lambda t: t.n * t.a / (t.x * t.y),
    "leverage": lambda t: t.excess / t.n**2,
    "conviction": lambda t: t.x * (t.n - t.y) / (t.n * t.b),
    "weka_conviction": lambda t: t.x * (t.n - t.y) / (t.n * (t.b + 1)),
    "added_value": lambda t: t.excess / (t.x * t.n),
    "certainty_factor": lambda t: t.excess / (t.x * (t.n - t.y)),
    "laplace": lambda t: (t.a + 1) / (t.x + t.n_classes),
    "cosine": lambda t: t.a / np.sqrt(t.x * t.y),
    "jaccard": lambda t: t.a / (t.x + t.y - t.a),
    "kulczynski": lambda t: t.a * (t.x + t.y) / (2 * t.x * t.y),
    "imbalance_ratio": lambda t: np.abs(t.x - t.y) / (t.x + t.y - t.a),
    "odds_ratio": lambda t: t.a * t.d / (t.b * t.c),
    "relative_risk": lambda t: t.a * (t.n - t.x) / (t.x * t.c),
    "yules_q": lambda t: t.excess / (t.a * t.d + t.b * t.c),
    "phi": _phi,
    "chi_square": lambda t: t.n * _phi(t) ** 2,
    "kappa": lambda t: 2 * t.excess / (t.x * (t.n - t.y) + t.y * (t.n - t.x)),
    "j_measure": _j_measure,
    "gini": lambda t: 2 * (t.excess / t.n) ** 2 / (t.x * (t.n - t.x)),
    "zhang": lambda t: t.excess / np.maximum(t.a * (t.n - t.y), t.b * t.y),
    "fisher_p": lambda t: 10 ** log10_fisher(t),
    "log10_p": log10_fisher,
    "ccs": lambda t: t.b / (t.n - t.y),
    "ccr": lambda t: t.a * (t.n - t.y) / (t.b * t.y),
}

DEFAULT_MEASURES = ("support", "confidence", "lift", "leverage", "conviction")


def measure(name: str, counts: Counts) -> Array:
    """
    >>> measure("conviction", Counts(a=np.array([30, 40]), x=np.array([40, 40]), y=np.array([50, 50]), n=100))
    array([ 2., inf])
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return MEASURES[name](counts)
