"""Choosing among ranked rules by the training rows that they cover."""

import numpy as np

from core.classifiers.training import Default, TrainingSet
from core.kernels import Array, kernel
from core.kernels.bits import count_common
from core.kernels.buffers import doubled
from core.mining.bitsets import Bitsets, make_bitsets
from core.rules.ruleset import Rules


def cover(training: TrainingSet, rules: Rules, depth: int = 1, only_right: bool = False) -> tuple[Array, Array]:
    """Take, in order, each rule that is right about a remaining row. A row remains until `depth` taken rules match it,
    or with `only_right` until that many are right about it.

    Returns the taken rules' positions, and for each the remaining rows of each class that it matched.
    """
    baskets = training.data.baskets
    used = np.bincount(np.append(rules.antecedents.values, rules.consequents.values), minlength=len(baskets.names)) > 0
    bitsets, n_classes = make_bitsets(baskets.items, used), len(training.classes)
    taken = _cover(bitsets, *rules.antecedents, rules.consequents.values, training.labels, n_classes, depth, only_right)
    return taken[:, -1].astype(np.int64), taken[:, :-1]


@kernel
def _cover(
    bitsets: Bitsets,
    offsets: Array,
    items: Array,
    consequents: Array,
    labels: Array,
    n_classes: int,
    depth: int,
    only_right: bool,
) -> Array:
    words, starts, n_words = bitsets
    remaining, matched = np.zeros(n_words, np.uint64), np.empty(n_words, np.uint64)
    for row in range(len(labels)):
        remaining[row >> 6] |= np.uint64(1) << np.uint64(row & 63)
    times, taken = np.zeros(len(labels), np.int32), np.empty((64, n_classes + 1), np.int32)
    n_taken, n_remaining = 0, len(labels)
    for rule in range(len(consequents)):
        if n_remaining == 0:
            break
        for word in range(n_words):
            matched[word] = remaining[word]
        for entry in range(offsets[rule], offsets[rule + 1]):
            first = starts[items[entry]]
            for word in range(n_words):
                matched[word] &= words[np.uint64(first + word)]
        first = starts[consequents[rule]]
        if count_common(matched, 0, words, first, n_words) == 0:
            continue
        if n_taken == len(taken):
            taken = doubled(taken)
        taken[n_taken, :] = 0
        taken[n_taken, n_classes] = rule
        for word in range(n_words):
            bits, row = matched[word] & words[first + word] if only_right else matched[word], 64 * word
            while bits:
                if bits & np.uint64(1):
                    taken[n_taken, labels[row]] += 1
                    times[row] += 1
                    if times[row] == depth:
                        remaining[word] ^= np.uint64(1) << np.uint64(row & 63)
                        n_remaining -= 1
                bits >>= np.uint64(1)
                row += 1
        n_taken += 1
    return taken[:n_taken]


def with_class_shares(training: TrainingSet, rules: Rules) -> tuple[Rules, Array]:
    """For `first_match`: the rules with each class's share of the rows that they match; and the rows that none does."""
    fired, n_classes = training.fired(rules), len(training.classes)
    cells = fired.values.astype(np.int64) * n_classes + training.labels[fired.row_ids]
    counts = np.bincount(cells, minlength=len(rules) * n_classes).reshape(-1, n_classes)
    return rules.with_columns(class_shares=counts / counts.sum(axis=1, keepdims=True)), fired.lengths == 0


def decision_list(training: TrainingSet, rules: Rules) -> tuple[Rules, Default]:
    """CBA's M1: cover the rows, and cut the list after the first rule at which the errors are fewest."""
    positions, matched = cover(training, rules)
    if len(positions):
        left = np.bincount(training.labels) - matched.cumsum(axis=0)
        wrong = matched.sum(axis=1) - matched[np.arange(len(positions)), training.classes_of(rules)[positions]]
        positions = positions[: np.argmin(wrong.cumsum() + left.sum(axis=1) - left.max(axis=1)) + 1]
    rules, uncovered = with_class_shares(training, rules.take(positions))
    return rules, training.default(uncovered)
