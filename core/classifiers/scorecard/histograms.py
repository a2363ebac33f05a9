"""The kernels of the search for rules: summing a rule's rows by code, and trying every condition on those sums.

A row's statistics are its gradient for each output, its hessian for each output, and then how many real rows of each
class it stands for. So there are n_sums = 2 * n_outputs + n_classes of them.
"""

from typing import NamedTuple

import numpy as np

from core.classifiers.scorecard.conditions import COMPLEXITY_OF_RANGE, MISSING_CODE, BinnedData
from core.classifiers.scorecard.readability import MIN_ROWS
from core.kernels import Array, kernel

MAX_CATEGORIES = 6  # in one condition; a longer list is hard to read
COMPLEXITY_EXPONENT = 0.25  # so a rule of two conditions must gain 1.2 times what a rule of one gains
TIE_TOLERANCE = 1e-9  # a later condition must be better by this share, so that rounding errors do not break ties


class Extension(NamedTuple):
    """What the scan needs to know of the model, and of the rule to which a condition is to be added."""

    n_outputs: int
    totals: Array  # float64, (n_sums,): the statistics of all rows, whether they match the rule or not
    ridge: float
    max_rows: float  # the most real rows that a rule may hold for
    complexity: float  # of the rule with one more condition, before what that one's cuts or categories add
    min_confidences: Array  # float64, (n_classes,): what a rule must exceed to favour each class; 1 if it may not


@kernel
def merit(gain: float, complexity: float) -> float:
    """Return what rules are ranked by: the loss that a rule saves, discounted for how much there is to read."""
    return gain / complexity**COMPLEXITY_EXPONENT


@kernel
def build_histogram(data: BinnedData, memberships: Array, statistics: Array, n_outputs: int) -> Array:
    """Sum the statistics of a rule's rows for each code of each column. It writes to none of its arguments.

    memberships: float32, (n_rows,), from `BinnedData.memberships`.
    statistics: float64, (n_rows, n_sums).
    Returns float64, (n_slots, n_sums).
    """
    codes = data.codes
    slot_starts = data.slot_starts
    n_sums = statistics.shape[1]
    histogram = np.zeros((slot_starts[-1], n_sums))
    cells = histogram.reshape(-1)  # the same memory
    added = np.empty(n_sums)

    # Every row is written, but only a matching row moves the end on, so that there is no branch.
    matching_rows = np.empty(len(memberships) + 1, np.uint32)
    n_matching = 0
    for row in range(len(memberships)):
        matching_rows[n_matching] = row
        n_matching += memberships[row] > 0

    for row in matching_rows[:n_matching]:
        membership = memberships[row]
        for i in range(n_outputs):
            added[i] = statistics[row, i] * membership
            added[n_outputs + i] = statistics[row, n_outputs + i] * membership * membership
        for i in range(2 * n_outputs, n_sums):
            added[i] = statistics[row, i] * (membership == 1)

        if n_outputs == 1:  # two classes: twice as fast without the inner loop
            gradient = added[0]
            hessian = added[1]
            n_first_class = added[2]
            n_second_class = added[3]
            for column in range(codes.shape[1]):
                cell = np.uint64(4 * (slot_starts[column] + codes[row, column]))
                cells[cell] += gradient
                cells[cell + np.uint64(1)] += hessian
                cells[cell + np.uint64(2)] += n_first_class
                cells[cell + np.uint64(3)] += n_second_class
        else:
            for column in range(codes.shape[1]):
                cell = np.uint64(n_sums * (slot_starts[column] + codes[row, column]))
                for i in range(n_sums):
                    cells[cell + np.uint64(i)] += added[i]
    return histogram


@kernel
def scan_histogram(data: BinnedData, histogram: Array, extension: Extension) -> tuple[Array, Array, int]:
    """Find the best condition of each column. It writes to none of its arguments.

    histogram: float64, (n_slots, n_sums), from `build_histogram`.
    Returns each column's best merit (zero if it has no condition that reads as true), a mask of the slots that those
    conditions hold for, and the number of conditions tried.
    """
    n_columns = len(data.slot_starts) - 1
    merits = np.zeros(n_columns)
    is_chosen = np.zeros(len(histogram), np.bool_)
    n_tried = 0
    for column in range(n_columns):
        start = data.slot_starts[column]
        stop = data.slot_starts[column + 1]
        sums = histogram[start:stop]
        complexities = data.complexities[start:stop]
        shares = data.shares[start:stop]
        chosen = is_chosen[start:stop]
        if data.is_ordered[column]:
            best, n_conditions = _best_range(sums, complexities, shares, data.directions[column], extension, chosen)
        else:
            best, n_conditions = _best_set(sums, complexities, shares, extension, chosen)
        n_tried += n_conditions

        if np.isfinite(complexities[MISSING_CODE]):
            gain, _ = _gain_if_true(sums[MISSING_CODE], extension, 0.0)
            missing_merit = merit(gain, extension.complexity + complexities[MISSING_CODE])
            n_tried += 1
            if missing_merit > best * (1 + TIE_TOLERANCE):
                best = missing_merit
                chosen[:] = False
                chosen[MISSING_CODE] = True
        merits[column] = best
    return merits, is_chosen, n_tried


@kernel
def _best_range(
    sums: Array, complexities: Array, shares: Array, direction: int, extension: Extension, chosen: Array
) -> tuple[float, int]:
    """Return the merit of a column's best range of codes, and how many were tried. Mark that range in `chosen`.

    `sums` is float64 (n_codes, n_sums), `complexities` and `shares` are float64 (n_codes,), and `chosen` is bool.
    """
    last_code = len(sums) - 1
    known = np.empty(sums.shape[1])
    meeting = np.empty(sums.shape[1])
    best = 0.0
    n_tried = 0
    for low in range(1, last_code + 1):
        known[:] = 0.0
        share = 0.0
        for high in range(low, last_code + 1):
            for i in range(len(known)):
                known[i] += sums[high, i]
            share += shares[high]
            has_lower_end = low > 1
            has_upper_end = high < last_code
            if not (has_lower_end or has_upper_end):
                continue
            n_tried += 1
            _add_missing_rows(known, sums, share, extension.n_outputs, meeting)
            gain, favoured = _gain_if_true(meeting, extension, best)
            if gain == 0:
                continue
            rises_with_column = (favoured == 1) == (direction > 0)
            if direction != 0 and (has_upper_end if rises_with_column else has_lower_end):
                continue
            complexity = extension.complexity
            complexity += complexities[low - 1] if has_lower_end else 0.0
            complexity += complexities[high] if has_upper_end else 0.0
            complexity += COMPLEXITY_OF_RANGE if has_lower_end and has_upper_end else 0.0
            if merit(gain, complexity) > best * (1 + TIE_TOLERANCE):
                best = merit(gain, complexity)
                chosen[:] = False
                chosen[low : high + 1] = True
    return best, n_tried


@kernel
def _best_set(
    sums: Array, complexities: Array, shares: Array, extension: Extension, chosen: Array
) -> tuple[float, int]:
    """Like `_best_range`, for a set of categories.

    For each class, the categories are sorted by the weight that each would get alone, and the first few are tried.
    Each must favour that class by its own counts too, so that no category is in a set only to offset another rule.
    """
    n_outputs = extension.n_outputs
    n_codes, n_sums = sums.shape
    n_nameable = 0
    for code in range(1, n_codes):
        n_nameable += np.isfinite(complexities[code])
    known = np.empty(n_sums)
    meeting = np.empty(n_sums)
    steps = np.empty(n_codes)
    members = np.empty(MAX_CATEGORIES, np.int64)
    best = 0.0
    n_tried = 0
    for label in range(len(extension.min_confidences)):
        output = label if n_outputs > 1 else 0
        sign = -1.0 if n_outputs == 1 and label == 0 else 1.0
        steps[MISSING_CODE] = -np.inf
        for code in range(1, n_codes):
            class_counts = sums[code, 2 * n_outputs :]
            stands_out = class_counts[label] > extension.min_confidences[label] * class_counts.sum()
            is_nameable = stands_out and np.isfinite(complexities[code])
            step = -sign * sums[code, output] / (sums[code, n_outputs + output] + extension.ridge)
            steps[code] = step if is_nameable else -np.inf

        known[:] = 0.0
        share = 0.0
        complexity = extension.complexity
        for size in range(1, min(MAX_CATEGORIES, max(1, n_nameable - 1)) + 1):
            code = int(steps.argmax())
            if steps[code] == -np.inf:
                break
            steps[code] = -np.inf
            members[size - 1] = code
            known += sums[code]
            share += shares[code]
            complexity += complexities[code]
            n_tried += 1
            _add_missing_rows(known, sums, share, n_outputs, meeting)
            gain, _ = _gain_if_true(meeting, extension, best)
            if merit(gain, complexity) > best * (1 + TIE_TOLERANCE):
                best = merit(gain, complexity)
                chosen[:] = False
                for member in members[:size]:
                    chosen[member] = True
    return best, n_tried


@kernel
def _add_missing_rows(known: Array, sums: Array, share: float, n_outputs: int, meeting: Array) -> None:
    """Write to `meeting` the sums `known`, with the derivatives of the rows that have no value counted by `share`."""
    for i in range(n_outputs):
        meeting[i] = known[i] + share * sums[MISSING_CODE, i]
        meeting[n_outputs + i] = known[n_outputs + i] + share * share * sums[MISSING_CODE, n_outputs + i]
    for i in range(2 * n_outputs, len(known)):
        meeting[i] = known[i]


@kernel
def _gain_if_true(sums: Array, extension: Extension, min_gain: float) -> tuple[float, int]:
    """Estimate how far a rule lowers the loss, by one Newton step for each output, and the class that it favours.

    The gain is zero if it is not above `min_gain`, or if the rule's counts do not bear out that class.
    `sums` is float64, (n_sums,): the statistics of the rule's rows.
    """
    n_outputs = extension.n_outputs
    totals = extension.totals
    gain = 0.0
    favoured = 0
    largest_step = -np.inf
    for output in range(n_outputs):
        hessian = sums[n_outputs + output]
        share = hessian / totals[n_outputs + output]
        # The intercept moves too, so a rule gains only by how its rows differ from the rest.
        centred_gradient = sums[output] - share * totals[output]
        step = -centred_gradient / (hessian * (1 - share) + extension.ridge)
        gain -= step * centred_gradient / 2
        if step > largest_step:
            largest_step = step
            favoured = output
    if gain <= min_gain:
        return 0.0, 0
    if n_outputs == 1:
        favoured = int(largest_step > 0)

    n_rows = 0.0
    for i in range(2 * n_outputs, len(sums)):
        n_rows += sums[i]
    is_confident = sums[2 * n_outputs + favoured] > extension.min_confidences[favoured] * n_rows * (1 + TIE_TOLERANCE)
    if is_confident and MIN_ROWS <= n_rows <= extension.max_rows:
        return gain, favoured
    return 0.0, 0
