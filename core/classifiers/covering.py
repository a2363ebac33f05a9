"""Database coverage: choosing among ranked rules by the training rows that they cover."""

from typing import NamedTuple

import numpy as np

from core.classifiers.training import DefaultPrediction, TrainingSet
from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.kernels.bits import count_common
from core.kernels.buffers import doubled
from core.mining.bitsets import Bitsets, make_bitsets
from core.rules.ruleset import Rules

_INITIAL_CAPACITY = 64  # of the kernel's table of selected rules, which doubles when it is full


class Coverage(NamedTuple):
    selected: Array  # int64, (n_selected,): the positions of the selected rules, ascending
    class_counts: Array  # int32, (n_selected, n_classes): the remaining rows of each class that each rule covered


def cover(training: TrainingSet, rules: Rules, *, rules_per_row: int = 1, only_correct: bool = False) -> Coverage:
    """Go through the rules in order, and select each that classifies some remaining row correctly.

    A row remains until `rules_per_row` selected rules cover it. A rule covers the rows that it matches, or with
    `only_correct` just those of its own class.
    """
    baskets = training.encoded.baskets
    is_used = np.zeros(len(baskets.names), bool)
    is_used[rules.antecedents.values] = True
    is_used[rules.consequents.values] = True
    table = _cover(
        make_bitsets(baskets.items, is_used),
        rules.antecedents,
        rules.consequents.values,
        training.labels,
        training.n_classes,
        rules_per_row,
        only_correct,
    )
    return Coverage(selected=table[:, -1].astype(np.int64), class_counts=table[:, :-1])


def decision_list(training: TrainingSet, rules: Rules) -> tuple[Rules, DefaultPrediction]:
    """Choose among ranked rules by CBA's M1: cover the rows, and cut the list where its errors are first fewest."""
    coverage = cover(training, rules)
    rules = rules.take(coverage.selected)
    if len(rules):
        errors = _errors_by_length(training, rules, coverage.class_counts)
        best_length = int(np.argmin(errors)) + 1
        rules = rules.take(np.arange(best_length))
    rules, uncovered = with_class_shares(training, rules)
    return rules, training.default_prediction(uncovered)


def _errors_by_length(training: TrainingSet, rules: Rules, class_counts: Array) -> Array:
    """Return the training errors of the list if it ends after each rule, and the rest get their majority class."""
    n_correct = class_counts[np.arange(len(rules)), training.labels_of(rules)]
    rule_errors = class_counts.sum(axis=1) - n_correct
    remaining = training.class_counts - class_counts.cumsum(axis=0)  # (n_rules, n_classes)
    default_errors = remaining.sum(axis=1) - remaining.max(axis=1)
    return rule_errors.cumsum() + default_errors


def with_class_shares(training: TrainingSet, rules: Rules) -> tuple[Rules, Array]:
    """Return the rules with the column `class_shares`, and a mask of the rows that none of them matches.

    The column holds each class's share of the rows that a rule matches. The procedure `first_match` gives it as scores.
    """
    fired = training.matching_rules(rules)
    counts = training.count_by_class(fired, len(rules))
    class_shares = counts / counts.sum(axis=1, keepdims=True)
    uncovered = fired.lengths == 0
    return rules.with_columns(class_shares=class_shares), uncovered


@kernel
def _cover(
    bitsets: Bitsets,
    antecedents: Ragged,
    consequents: Array,
    labels: Array,
    n_classes: int,
    rules_per_row: int,
    only_correct: bool,
) -> Array:
    """The loop of `cover`. It writes to none of its arguments.

    bitsets: the rows of each item that the rules use, 64 to a uint64 word.
    antecedents: a list of item ids for each rule.
    consequents: int32, (n_rules,): each rule's class, as an item id.
    labels: integers, (n_rows,).
    Returns int32, (n_selected, n_classes + 1): each selected rule's covered rows by class, and then its position.
    """
    words, starts, n_words = bitsets
    n_remaining = len(labels)
    remaining = np.zeros(n_words, np.uint64)
    for row in range(len(labels)):
        remaining[row >> 6] |= _bit_of(row)
    times_covered = np.zeros(len(labels), np.int32)
    matched = np.empty(n_words, np.uint64)
    selected = np.empty((_INITIAL_CAPACITY, n_classes + 1), np.int32)
    n_selected = 0

    for rule in range(len(consequents)):
        if n_remaining == 0:
            break

        # Find the remaining rows that hold every item of the antecedent.
        for word in range(n_words):
            matched[word] = remaining[word]
        for entry in range(antecedents.offsets[rule], antecedents.offsets[rule + 1]):
            item_start = starts[antecedents.values[entry]]
            for word in range(n_words):
                matched[word] &= words[np.uint64(item_start + word)]

        class_start = starts[consequents[rule]]
        n_correct = count_common(matched, 0, words, class_start, n_words)
        if n_correct == 0:
            continue

        if n_selected == len(selected):
            selected = doubled(selected)
        selected[n_selected, :] = 0
        selected[n_selected, n_classes] = rule

        # Count each covered row, and remove it once it has enough rules.
        for word in range(n_words):
            covered = matched[word]
            if only_correct:
                covered &= words[class_start + word]
            row = 64 * word
            while covered:
                if covered & np.uint64(1):
                    selected[n_selected, labels[row]] += 1
                    times_covered[row] += 1
                    if times_covered[row] == rules_per_row:
                        remaining[word] ^= _bit_of(row)
                        n_remaining -= 1
                covered >>= np.uint64(1)
                row += 1
        n_selected += 1
    return selected[:n_selected]


@kernel
def _bit_of(row: int) -> np.uint64:
    """Return the bit that stands for a row within its word."""
    return np.uint64(1) << np.uint64(row & 63)
