"""The test of whether two samples come from one distribution."""

import numpy as np
import scipy

from core.kernels import Array

ALPHA = 0.01  # the most that the chance of any false alarm may be, in each list of changes


def homogeneity_p_values(old_counts: Array, new_counts: Array) -> Array:
    """Test each row of two arrays of counts, both (n_tests, n_bins). A sample with no rows gives 1.

    Pearson's statistic overstates a few rows where hardly any were expected, and the G statistic overstates an empty
    bin, so the smaller of the two is used. Two bins get Yates's correction.
    """
    observed = np.stack([old_counts, new_counts], axis=1).astype(float)  # (n_tests, 2, n_bins)
    sample_sizes = observed.sum(axis=2, keepdims=True)
    bin_sizes = observed.sum(axis=1, keepdims=True)
    expected = sample_sizes * bin_sizes / sample_sizes.sum(axis=1, keepdims=True).clip(min=1)
    degrees_of_freedom = np.count_nonzero(bin_sizes, axis=(1, 2)) - 1

    has_two_bins = (degrees_of_freedom == 1)[:, None, None]
    observed += np.where(has_two_bins, (expected - observed).clip(-0.5, 0.5), 0)
    divisors = np.where(expected > 0, expected, 1)
    pearson = ((observed - expected) ** 2 / divisors).sum(axis=(1, 2))
    g_statistic = 2 * scipy.special.xlogy(observed, observed / divisors).sum(axis=(1, 2))
    statistic = np.minimum(pearson, g_statistic).clip(min=0)
    return scipy.special.chdtrc(degrees_of_freedom.clip(min=1), statistic)
