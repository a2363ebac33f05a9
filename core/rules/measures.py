"""Interest measures, derived from a rule's counts. docs/reference/measures.md has the formulas.

A rule X => Y has this contingency table, whose letters the docstrings use:

               Y    not Y
        X      a      b
    not X      c      d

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
    """The numbers of rows behind some rules X => Y. Each array is int64, with an entry for each rule."""

    both: Array  # a
    antecedent: Array  # a + b
    consequent: Array  # a + c
    total: int
    n_classes: int = 2

    @property
    def antecedent_only(self) -> Array:
        """b, the rule's counterexamples."""
        return self.antecedent - self.both

    @property
    def consequent_only(self) -> Array:
        """c, the rows with Y that the rule misses."""
        return self.consequent - self.both

    @property
    def neither(self) -> Array:
        """d, the rows with neither X nor Y.

        It may be negative for a sequential rule, since a customer who bought Y only before X is in both b and c.
        """
        return self.total - self.antecedent - self.consequent + self.both

    def if_is_table(self, values: Array) -> Array:
        """Return the values of a measure that needs d, with NaN where that is negative."""
        return np.where(self.neither < 0, np.nan, values)

    @property
    def either(self) -> Array:
        """a + b + c, the rows with X or Y."""
        return self.antecedent + self.consequent - self.both

    @property
    def not_antecedent(self) -> Array:
        """c + d, the rows without X."""
        return self.total - self.antecedent

    @property
    def not_consequent(self) -> Array:
        """b + d, the rows without Y."""
        return self.total - self.consequent

    @property
    def excess(self) -> Array:
        """ad - bc, the table's determinant, which is positive for a positive association."""
        return self.total * self.both - self.antecedent * self.consequent


def _support(counts: Counts) -> Array:
    """P(X and Y), in [0, 1]."""
    return counts.both / counts.total


def _coverage(counts: Counts) -> Array:
    """P(X), the antecedent's support, in [0, 1]."""
    return counts.antecedent / counts.total


def _confidence(counts: Counts) -> Array:
    """P(Y | X), in [0, 1]."""
    return counts.both / counts.antecedent


def _lift(counts: Counts) -> Array:
    """P(Y | X) / P(Y), in [0, inf). It is 1 under independence."""
    return counts.total * counts.both / (counts.antecedent * counts.consequent)


def _leverage(counts: Counts) -> Array:
    """P(X and Y) - P(X) P(Y), in [-0.25, 0.25]. It is 0 under independence."""
    return counts.excess / counts.total**2


def _conviction(counts: Counts) -> Array:
    """The counterexamples expected under independence over those observed, in [0, inf]."""
    return counts.antecedent * counts.not_consequent / (counts.total * counts.antecedent_only)


def _weka_conviction(counts: Counts) -> Array:
    """Conviction as Weka has it, with one more counterexample, so that it is finite."""
    return counts.antecedent * counts.not_consequent / (counts.total * (counts.antecedent_only + 1))


def _added_value(counts: Counts) -> Array:
    """P(Y | X) - P(Y), in (-1, 1)."""
    return counts.excess / (counts.antecedent * counts.total)


def _certainty_factor(counts: Counts) -> Array:
    """The added value as a share of the most that it could be, 1 - P(Y). It is at most 1."""
    return counts.excess / (counts.antecedent * counts.not_consequent)


def _laplace(counts: Counts) -> Array:
    """Confidence with one more row of each class, in (0, 1)."""
    return (counts.both + 1) / (counts.antecedent + counts.n_classes)


def _cosine(counts: Counts) -> Array:
    """The geometric mean of P(Y | X) and P(X | Y), in [0, 1]."""
    return counts.both / np.sqrt(counts.antecedent * counts.consequent)


def _jaccard(counts: Counts) -> Array:
    """P(X and Y) / P(X or Y), in [0, 1]."""
    return counts.both / counts.either


def _kulczynski(counts: Counts) -> Array:
    """The arithmetic mean of P(Y | X) and P(X | Y), in [0, 1]."""
    return counts.both * (counts.antecedent + counts.consequent) / (2 * counts.antecedent * counts.consequent)


def _imbalance_ratio(counts: Counts) -> Array:
    """|P(X) - P(Y)| / P(X or Y), in [0, 1]. It is 0 if the two sides are equally common."""
    return np.abs(counts.antecedent - counts.consequent) / counts.either


def _odds_ratio(counts: Counts) -> Array:
    """ad / bc, the odds of Y with X over its odds without X, in [0, inf]."""
    return counts.if_is_table(counts.both * counts.neither / (counts.antecedent_only * counts.consequent_only))


def _relative_risk(counts: Counts) -> Array:
    """P(Y | X) / P(Y | not X), in [0, inf]."""
    return counts.both * counts.not_antecedent / (counts.antecedent * counts.consequent_only)


def _yules_q(counts: Counts) -> Array:
    """(ad - bc) / (ad + bc), the odds ratio on a scale from -1 to 1."""
    concordant = counts.both * counts.neither
    discordant = counts.antecedent_only * counts.consequent_only
    return counts.if_is_table(counts.excess / (concordant + discordant))


def _phi(counts: Counts) -> Array:
    """Pearson's correlation of X and Y, in [-1, 1]."""
    row_margins = counts.antecedent * counts.not_antecedent
    column_margins = counts.consequent * counts.not_consequent
    # A product of four counts can overflow int64.
    return counts.excess / np.sqrt(row_margins.astype(float) * column_margins)


def _chi_square(counts: Counts) -> Array:
    """Pearson's chi-squared statistic, without a correction for continuity."""
    return counts.total * _phi(counts) ** 2


def _kappa(counts: Counts) -> Array:
    """Cohen's kappa: how much more often X and Y agree than by chance, in [-1, 1]."""
    chance_disagreement = counts.antecedent * counts.not_consequent + counts.consequent * counts.not_antecedent
    return 2 * counts.excess / chance_disagreement


def _j_measure(counts: Counts) -> Array:
    """The terms of the cells a and b in the mutual information of X and Y, in nats."""

    def information(cell: Array, column_margin: Array) -> Array:
        observed_over_expected = counts.total * cell / (counts.antecedent * column_margin)
        return np.where(cell > 0, cell / counts.total * np.log(observed_over_expected), 0.0)

    return information(counts.both, counts.consequent) + information(counts.antecedent_only, counts.not_consequent)


def _gini(counts: Counts) -> Array:
    """How far a split by X lowers the Gini impurity of Y, in [0, 0.5]."""
    return 2 * (counts.excess / counts.total) ** 2 / (counts.antecedent * counts.not_antecedent)


def _zhang(counts: Counts) -> Array:
    """P(X | Y) - P(X | not Y), over the larger of the two, in [-1, 1]."""
    larger = np.maximum(counts.both * counts.not_consequent, counts.antecedent_only * counts.consequent)
    return counts.excess / larger


def _fisher_p(counts: Counts) -> Array:
    """The p-value of Fisher's one-sided exact test, without a correction for multiple testing."""
    return 10 ** log10_fisher(counts)


def log10_fisher(counts: Counts) -> Array:
    """The logarithm of Fisher's p-value, which does not underflow. It is at most 0."""
    natural_logs = log_fishers(
        counts.both, counts.antecedent_only, counts.consequent_only, np.maximum(0, counts.neither)
    )
    return counts.if_is_table(natural_logs / math.log(10))


def _complement_class_support(counts: Counts) -> Array:
    """P(X | not Y), the rule's false positive rate, in [0, 1]."""
    return counts.antecedent_only / counts.not_consequent


def _class_correlation_ratio(counts: Counts) -> Array:
    """P(X | Y) / P(X | not Y), the positive likelihood ratio, in [0, inf]."""
    return counts.both * counts.not_consequent / (counts.antecedent_only * counts.consequent)


MEASURES: dict[str, Callable[[Counts], Array]] = {
    "support": _support,
    "coverage": _coverage,
    "confidence": _confidence,
    "lift": _lift,
    "leverage": _leverage,
    "conviction": _conviction,
    "weka_conviction": _weka_conviction,
    "added_value": _added_value,
    "certainty_factor": _certainty_factor,
    "laplace": _laplace,
    "cosine": _cosine,
    "jaccard": _jaccard,
    "kulczynski": _kulczynski,
    "imbalance_ratio": _imbalance_ratio,
    "odds_ratio": _odds_ratio,
    "relative_risk": _relative_risk,
    "yules_q": _yules_q,
    "phi": _phi,
    "chi_square": _chi_square,
    "kappa": _kappa,
    "j_measure": _j_measure,
    "gini": _gini,
    "zhang": _zhang,
    "fisher_p": _fisher_p,
    "log10_p": log10_fisher,
    "ccs": _complement_class_support,
    "ccr": _class_correlation_ratio,
}

DEFAULT_MEASURES = ("support", "confidence", "lift", "leverage", "conviction")
LOWER_IS_BETTER = frozenset({"fisher_p", "log10_p", "ccs", "imbalance_ratio"})
# A measure that can underflow is sorted by the measure that is its logarithm, and shown together with it.
LOG10_MEASURES = {"fisher_p": "log10_p"}


def measure(name: str, counts: Counts) -> Array:
    """Return a measure's value for each rule.

    >>> measure("conviction", Counts(np.array([30, 40]), np.array([40, 40]), np.array([50, 50]), total=100))
    array([ 2., inf])
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return MEASURES[name](counts)
