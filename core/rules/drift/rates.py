"""Rules that fire or hit at another rate, and products that are bought at another rate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.kernels import Array
from core.model import OutputModel
from core.rules.drift.homogeneity import ALPHA, homogeneity_p_values

# A change matters if it is at least this difference, or this factor either way.
MIN_DIFFERENCE = 0.05
MIN_RATIO = 1.5


class RateChange(OutputModel):
    old: float
    """The rate in the data that the rules were found in."""
    new: float
    """The rate in the new data."""
    adjusted_p_value: float
    """The p-value of the change, after the correction for multiple tests."""


@dataclass(frozen=True)
class Rates:
    """Some rates, each as a count out of a total. The arrays have the same shape."""

    counts: Array
    totals: Array

    @staticmethod
    def out_of(counts: Array, total: int) -> "Rates":
        return Rates(counts, np.full(len(counts), total))

    @cached_property
    def values(self) -> Array:
        return self.counts / self.totals.clip(min=1)

    def as_two_bins(self, positions: Array) -> Array:
        counts = self.counts[positions]
        return np.column_stack([counts, (self.totals[positions] - counts).clip(min=0)])


@dataclass(frozen=True)
class RateTests:
    """Old rates against new ones. `n_tests` counts all the tests that share the chance of a false alarm."""

    old: Rates
    new: Rates
    n_tests: int

    @cached_property
    def adjusted_p_values(self) -> Array:
        """With Bonferroni's correction. A change that is too small to matter is not tested, and gets 1."""
        lower = np.minimum(self.old.values, self.new.values)
        higher = np.maximum(self.old.values, self.new.values)
        matters = (higher - lower >= MIN_DIFFERENCE) | (higher > MIN_RATIO * lower)
        tested = np.flatnonzero(matters)
        p_values = np.ones(len(matters))
        p_values[tested] = homogeneity_p_values(self.old.as_two_bins(tested), self.new.as_two_bins(tested))
        return (p_values * self.n_tests).clip(max=1)

    @property
    def changed(self) -> Array:
        """A mask of the rates whose change is both large and significant."""
        return self.adjusted_p_values <= ALPHA

    def change(self, position: int) -> RateChange | None:
        """Return one rate's change, or None if it has not changed."""
        p_value = self.adjusted_p_values[position]
        if p_value > ALPHA:
            return None
        return RateChange(old=self.old.values[position], new=self.new.values[position], adjusted_p_value=p_value)
