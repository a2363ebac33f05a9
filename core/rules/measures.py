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

    both: Array
    antecedent: Array
    consequent: Array
    total: int
    n_classes: int = 2

    @property
    def antecedent_only(self) -> Array:
        return self.antecedent - self.both

    @property
    def consequent_only(self) -> Array:
        return self.consequent - self.both

    @property
    def neither(self) -> Array:
        return self.total - self.antecedent - self.consequent + self.both

    @property
    def excess(self) -> Array:
        """ad - bc, which is positive for a positive association."""
        return self.total * self.both - self.antecedent * self.consequent


def _phi(t: Counts) -> Array:
    return t.excess / np.sqrt(
        (t.antecedent * (t.total - t.antecedent)).astype(float) * (t.consequent * (t.total - t.consequent))
    )


def _j_measure(t: Counts) -> Array:
    cells = ((t.both, t.antecedent * t.consequent), (t.antecedent_only, t.antecedent * (t.total - t.consequent)))
    return np.add(
        *(np.where(cell > 0, cell / t.total * np.log(t.total * cell / margins), 0.0) for cell, margins in cells)
    )


def log10_fisher(t: Counts) -> Array:
    return log_fishers(t.both, t.antecedent_only, t.consequent_only, t.neither) / math.log(10)


MEASURES: dict[str, Callable[[Counts], Array]] = {
    "support": lambda t: t.both / t.total,
    "coverage": lambda t: t.antecedent / t.total,
    "confidence": lambda t: t.both / t.antecedent,
    "lift": lambda t: t.total * t.both / (t.antecedent * t.consequent),
    "leverage": lambda t: t.excess / t.total**2,
    "conviction": lambda t: t.antecedent * (t.total - t.consequent) / (t.total * t.antecedent_only),
    "weka_conviction": lambda t: t.antecedent * (t.total - t.consequent) / (t.total * (t.antecedent_only + 1)),
    "added_value": lambda t: t.excess / (t.antecedent * t.total),
    "certainty_factor": lambda t: t.excess / (t.antecedent * (t.total - t.consequent)),
    "laplace": lambda t: (t.both + 1) / (t.antecedent + t.n_classes),
    "cosine": lambda t: t.both / np.sqrt(t.antecedent * t.consequent),
    "jaccard": lambda t: t.both / (t.antecedent + t.consequent - t.both),
    "kulczynski": lambda t: t.both * (t.antecedent + t.consequent) / (2 * t.antecedent * t.consequent),
    "imbalance_ratio": lambda t: np.abs(t.antecedent - t.consequent) / (t.antecedent + t.consequent - t.both),
    "odds_ratio": lambda t: t.both * t.neither / (t.antecedent_only * t.consequent_only),
    "relative_risk": lambda t: t.both * (t.total - t.antecedent) / (t.antecedent * t.consequent_only),
    "yules_q": lambda t: t.excess / (t.both * t.neither + t.antecedent_only * t.consequent_only),
    "phi": _phi,
    "chi_square": lambda t: t.total * _phi(t) ** 2,
    "kappa": lambda t: (
        2 * t.excess / (t.antecedent * (t.total - t.consequent) + t.consequent * (t.total - t.antecedent))
    ),
    "j_measure": _j_measure,
    "gini": lambda t: 2 * (t.excess / t.total) ** 2 / (t.antecedent * (t.total - t.antecedent)),
    "zhang": lambda t: t.excess / np.maximum(t.both * (t.total - t.consequent), t.antecedent_only * t.consequent),
    "fisher_p": lambda t: 10 ** log10_fisher(t),
    "log10_p": log10_fisher,
    "ccs": lambda t: t.antecedent_only / (t.total - t.consequent),
    "ccr": lambda t: t.both * (t.total - t.consequent) / (t.antecedent_only * t.consequent),
}

DEFAULT_MEASURES = ("support", "confidence", "lift", "leverage", "conviction")


def measure(name: str, counts: Counts) -> Array:
    """
    >>> measure("conviction", Counts(np.array([30, 40]), np.array([40, 40]), np.array([50, 50]), total=100))
    array([ 2., inf])
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return MEASURES[name](counts)
