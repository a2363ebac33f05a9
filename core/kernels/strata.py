"""The exact test of a 2 x 2 table within strata (Birch, 1964), which the Cochran-Mantel-Haenszel test approximates.

Each stratum has a table of its own. If the two sides are independent there, the first cell is hypergeometric, given the
margins. The p-value is the probability that the first cells add up to the observed count or more. Its normal
approximation is far too small where expected counts are small, as they are for most pairs of products.

The sum's distribution is the convolution of the strata's. Its far tail would underflow, so each distribution is first
tilted: the probability of j is multiplied by odds ** j, with odds that put the sum's mean at the observed count. The
tilt is undone at the end.

`margins` is always int64 (n_strata, 3), with the columns TOTAL, ANTECEDENT and CONSEQUENT.
"""

import math

import numpy as np

from core.kernels import Array, inline_kernel, kernel

TOTAL, ANTECEDENT, CONSEQUENT = range(3)

_NEGLIGIBLE = 1e-13  # a probability that is this share of the largest is left out
_MAX_NEWTON_STEPS = 100
_MAX_STEP = 3.0  # in log odds
# -ln p is about z ** 2 / 2, and at most about z ** 2, which it reaches if every count is as high as it can be.
_Z_SCREEN_MARGIN = 3.0
# A tilted sum has at least the probability 1 / (this * (its standard deviation + 1)) at the observed count.
_PEAK_SCREEN_FACTOR = 10.0


@kernel
def expected_count(margins: Array) -> float:
    """Return the sum of the first cells' means, if the two sides are independent within each stratum."""
    expected = 0.0
    for stratum in range(len(margins)):
        if margins[stratum, TOTAL]:
            expected += margins[stratum, ANTECEDENT] * margins[stratum, CONSEQUENT] / margins[stratum, TOTAL]
    return expected


@kernel
def log_p_within_strata(count: int, margins: Array, max_log_p: float, log_factorials: Array) -> float:
    """Return the one-sided ln p. It is 0 if the count is no more than expected, and may be 0 if it is over `max_log_p`.

    `log_factorials` (float64) must reach the largest stratum's size.
    """
    mean, variance, highest = _moments(margins)
    excess = count - mean
    if excess <= 1e-9 * mean or excess**2 < variance * (-max_log_p - _Z_SCREEN_MARGIN):
        return 0.0

    weights = np.empty(_widest_support(margins))
    target = min(float(count), highest - 0.5)  # no finite odds have the highest possible sum as their mean
    log_odds = _log_odds_for_mean(target, mean, variance, margins, weights)

    log_scale = -log_odds * count
    tilted_variance = 0.0
    for stratum in range(len(margins)):
        total, antecedent, consequent = margins[stratum]
        mode, start, stop = _tilt(total, antecedent, consequent, log_odds, weights)
        weight_sum, _, stratum_variance = _weighted_moments(weights, start, stop)
        log_at_mode = _log_hypergeometric(mode, total, antecedent, consequent, log_factorials)
        log_scale += log_at_mode + log_odds * mode + math.log(weight_sum)
        tilted_variance += stratum_variance
    if log_scale - math.log(_PEAK_SCREEN_FACTOR * (math.sqrt(tilted_variance) + 1)) > max_log_p:
        return 0.0
    return min(0.0, log_scale + math.log(_tilted_tail(count, margins, log_odds, weights)))


@inline_kernel
def _moments(margins: Array) -> tuple[float, float, int]:
    """Return the mean and the variance of the sum of the first cells, and the most that it can be."""
    mean = 0.0
    variance = 0.0
    highest = 0
    for stratum in range(len(margins)):
        total, antecedent, consequent = margins[stratum]
        if total == 0:
            continue
        stratum_mean = antecedent * consequent / total
        mean += stratum_mean
        highest += min(antecedent, consequent)
        if total > 1:
            variance += stratum_mean * (total - antecedent) / total * (total - consequent) / (total - 1)
    return mean, variance, highest


@inline_kernel
def _widest_support(margins: Array) -> int:
    widest = 1
    for stratum in range(len(margins)):
        widest = max(widest, min(margins[stratum, ANTECEDENT], margins[stratum, CONSEQUENT]) + 1)
    return widest


@kernel
def _log_odds_for_mean(target: float, mean: float, variance: float, margins: Array, weights: Array) -> float:
    """Return log odds whose tilted sum has a mean within half a standard deviation of `target`.

    This is Newton's method, kept inside the bounds that its earlier steps have found. It overwrites `weights`.
    """
    log_odds = 0.0
    low = 0.0
    high = math.inf
    for _ in range(_MAX_NEWTON_STEPS):
        if abs(target - mean) <= 0.5 * math.sqrt(variance) or (mean > target and log_odds == 0):
            break
        if mean < target:
            low = log_odds
        else:
            high = log_odds
        # The step is made on the logarithm of the mean, which is linear in the log odds if the first cells are small.
        log_odds += min(_MAX_STEP, math.log(target / mean) * mean / variance)
        if not low < log_odds < high:
            log_odds = (low + high) / 2

        mean = 0.0
        variance = 0.0
        for stratum in range(len(margins)):
            total, antecedent, consequent = margins[stratum]
            _, start, stop = _tilt(total, antecedent, consequent, log_odds, weights)
            _, stratum_mean, stratum_variance = _weighted_moments(weights, start, stop)
            mean += stratum_mean
            variance += stratum_variance
    return log_odds


@kernel
def _tilt(total: int, antecedent: int, consequent: int, log_odds: float, weights: Array) -> tuple[int, int, int]:
    """Write the tilted probability of each first cell j to `weights[j]` (float64), as a share of the largest.

    Returns the j with the largest, and the range start:stop of those that are not negligible.
    """
    odds = math.exp(log_odds)
    offset = total - antecedent - consequent  # the last cell is this much above the first
    lowest = max(0, -offset)
    highest = min(antecedent, consequent)

    # Going from j to j + 1 multiplies the weight by a ratio that falls with j. The mode is where it passes 1.
    mode = lowest
    upper_end = highest
    while mode < upper_end:
        j = (mode + upper_end) // 2
        if odds * (antecedent - j) * (consequent - j) > (j + 1.0) * (offset + j + 1):
            mode = j + 1
        else:
            upper_end = j

    weights[mode] = 1.0
    last = mode
    while last < highest and weights[last] > _NEGLIGIBLE:
        ratio = odds * (antecedent - last) * (consequent - last) / ((last + 1.0) * (offset + last + 1))
        weights[last + 1] = weights[last] * ratio
        last += 1
    first = mode
    while first > lowest and weights[first] > _NEGLIGIBLE:
        ratio = float(first) * (offset + first) / (odds * (antecedent - first + 1) * (consequent - first + 1))
        weights[first - 1] = weights[first] * ratio
        first -= 1
    return mode, first, last + 1


@inline_kernel
def _weighted_moments(weights: Array, start: int, stop: int) -> tuple[float, float, float]:
    """Return the sum of weights[start:stop], and the mean and the variance of the positions that they weigh."""
    weight_sum = 0.0
    first_moment = 0.0
    second_moment = 0.0
    for distance in range(stop - start):
        weight = weights[start + distance]
        weight_sum += weight
        first_moment += weight * distance
        second_moment += weight * distance**2
    mean_distance = first_moment / weight_sum
    return weight_sum, start + mean_distance, max(0.0, second_moment / weight_sum - mean_distance**2)


@kernel
def _tilted_tail(count: int, margins: Array, log_odds: float, weights: Array) -> float:
    """Return the tilted probabilities of the sums from `count` up, each divided by the odds ** (sum - count)."""
    probabilities = np.ones(1)  # of the sum over the strata so far, from `first_sum` up
    first_sum = 0
    for stratum in range(len(margins)):
        total, antecedent, consequent = margins[stratum]
        _, start, stop = _tilt(total, antecedent, consequent, log_odds, weights)
        first_sum += start
        if stop - start == 1:
            continue
        weight_sum, _, _ = _weighted_moments(weights, start, stop)
        convolved = np.zeros(len(probabilities) + stop - start - 1)
        for shift in range(stop - start):
            probability = weights[start + shift] / weight_sum
            for i in range(len(probabilities)):
                convolved[np.uint64(shift + i)] += probability * probabilities[np.uint64(i)]

        # A standard deviation grows more slowly than the range, so most of a long convolution is negligible.
        threshold = _NEGLIGIBLE * convolved.max()
        first = 0
        while convolved[first] < threshold:
            first += 1
        last = len(convolved) - 1
        while convolved[last] < threshold:
            last -= 1
        probabilities = convolved[first : last + 1]
        first_sum += first

    tail = 0.0
    inverse_odds = math.exp(-log_odds)
    for i in range(len(probabilities) - 1, count - first_sum - 1, -1):
        tail = tail * inverse_odds + (probabilities[i] if i >= 0 else 0.0)
    return tail


@inline_kernel
def _log_hypergeometric(both: int, total: int, antecedent: int, consequent: int, log_factorials: Array) -> float:
    """Return the log of the probability that the first cell is `both`."""
    return (
        log_binomial(consequent, both, log_factorials)
        + log_binomial(total - consequent, antecedent - both, log_factorials)
        - log_binomial(total, antecedent, log_factorials)
    )


@kernel
def log_binomial(n: int, k: int, log_factorials: Array) -> float:
    """Return the log of the number of ways to choose k of n."""
    return log_factorials[n] - log_factorials[k] - log_factorials[n - k]
