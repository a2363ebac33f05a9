"""One step of the level-wise search over rules with one consequent: from the rules of one length to those of the next.

A rule's length is the number of items in its antecedent. A generalisation of a rule has the same consequent and a
subset of its antecedent, and an immediate one has just one item less. A rule is *accepted* if it meets the thresholds,
and *open* if a bound says that one of its specialisations could be accepted.

As in Apriori, a candidate is the join of two open rules that differ only in their last item, and it is counted only
if all its immediate generalisations are open. Their counts are then at hand, for Fisher's test or for redundancy.

The rows that a rule's antecedent covers are its *positives* if they hold the consequent, and its *negatives* if not.
Items are known by their ranks in the `VerticalIndex`. This file finds and counts the candidates; `rule_scores` and
`rule_significance` in `core.kernels` judge them.
"""

import math
from typing import NamedTuple

import numpy as np

from core.kernels import Array, inline_kernel, int64, kernel
from core.kernels.bits import count_common
from core.kernels.buffers import doubled
from core.kernels.projection import VerticalIndex, Workspace, find_extensions, shell_sort
from core.kernels.rule_scores import (
    MAX_P,
    MIN_P,
    RuleCounts,
    Thresholds,
    is_promising,
    judge_by_score,
    lowest_promising_count,
    may_be_accepted,
    upper_bound,
)
from core.kernels.rule_significance import NEGATIVES, POSITIVES, judge_by_test
from core.kernels.trie import find_child
from core.mining.bitsets import Bitsets

# The columns of the rules that `extend` returns. A rule is the open rule PARENT with ITEM added. VALUE is an accepted
# rule's ln p or score, and an open rule's `best_scores`. Only open rules have `links`, in the columns from LINKS on.
# So LINKS is also the number of columns that an accepted rule has.
PARENT, ITEM, COUNT, ANTECEDENT_COUNT, VALUE, LINKS = range(6)

INITIAL_CAPACITY = 256  # Rows of a buffer that grows.
VECTOR_SPEEDUP = 16  # Counting this many words in a run costs about as much as counting one word alone.


class OpenRules(NamedTuple):
    """The open rules of one length, in lexicographic order. Siblings are rules that differ only in their last item.

    For the rule {a, b} => y, `links` holds the positions of {b} => y and of {a} => y in the previous level. The last
    link is the rule's parent, which it was made from.
    """

    ranks: Array  # int32 (n_rules, 1 + length): the consequent, then the antecedent
    counts: Array  # int32 (n_rules,)
    antecedent_counts: Array  # int32 (n_rules,)
    best_scores: Array  # float64 (n_rules,): the best among the rule and its generalisations; for scores only
    links: Array  # int32 (n_rules, length): for each antecedent item, the rule without it in the previous level
    last_items: Array  # int32 (n_rules,): the last column of `ranks`
    # int32 (n_previous + 1,): the children of rule v of the previous level are rows first_child[v]:first_child[v + 1]
    first_child: Array


class SearchData(NamedTuple):
    """The data set, in the forms that the search counts in."""

    vertical_index: VerticalIndex  # counts the rules of length 1, unless there are bitsets by then
    bitsets: Bitsets  # by rank; counts the longer rules. It has no words until it is needed.
    allowed_in_antecedent: Array  # bool (n_ranks,)
    log_factorials: Array  # float64 (n_rows + 1,)
    stop_flag: Array  # bool (1,); another thread may set it


@kernel
def extend(
    data: SearchData,
    level: OpenRules,
    start: int,
    stop: int,
    thresholds: Thresholds,
    is_last: bool,
    batch_size: int,
    workspace: Workspace,
) -> tuple[Array, Array, int, int]:
    """Add one item, in every way, to the open rules start:stop. It writes only to `workspace`.

    Returns the accepted rules (float64, (n, LINKS)), the open rules (float64, (n, LINKS + length)), the number of
    candidates counted, and the first rule that it did not extend. That is before `stop` if it came to hold more than
    `batch_size` rules of either kind, or was told to stop. The floats hold the integer columns exactly. If `is_last`,
    no rule is open.
    """
    index, bitsets, allowed_in_antecedent, log_factorials, stop_flag = data
    ranks, counts, antecedent_counts, best_scores, links, last_items, first_child = level
    words, word_starts, n_words = bitsets
    n_rows = len(log_factorials) - 1
    length = ranks.shape[1]  # Of the candidates. A row of `ranks` has one item fewer, but also the consequent.
    uses_significance_test = thresholds.by in (MAX_P, MIN_P)
    # The most lenient threshold, for a candidate or for any of its specialisations.
    lenient_log_p = max(thresholds.max_log_p, thresholds.later_max_log_p)

    accepted = np.empty((INITIAL_CAPACITY, LINKS))
    opened = np.empty((INITIAL_CAPACITY, LINKS + length))
    covered = np.empty(n_words, np.uint64)
    positives = np.empty(n_words, np.uint64)
    nonzero_words = np.empty(n_words + 1, np.int64)
    # Entry i is the candidate without its item i, as a rule of `level`. Between candidates it serves as a cursor.
    generalisations = np.empty(length, np.int64)
    general_counts = np.empty((length + 1, 2), np.int64)  # Their counts, and then those of the empty antecedent.
    n_accepted = int64(0)
    n_opened = int64(0)
    n_candidates = 0

    for parent in range(start, stop):
        if max(n_accepted, n_opened) > batch_size or stop_flag[0]:
            return accepted[:n_accepted], opened[:n_opened], n_candidates, parent
        consequent = int64(ranks[parent, 0])
        consequent_count = int64(index.counts[consequent])
        # The thresholds may have risen since the parent was opened.
        bound = upper_bound(thresholds.by, int64(counts[parent]), consequent_count, log_factorials)
        if not is_promising(thresholds, bound, int64(counts[parent]), best_scores[parent], length, lenient_log_p):
            continue
        general_counts[length, POSITIVES] = consequent_count
        general_counts[length, NEGATIVES] = n_rows - consequent_count
        generalisations[length - 1] = parent
        n_nonzero = -1  # The parent's bitsets are made when a candidate first needs them.

        # The items to add are those that occur with the consequent, or the last items of the parent's later siblings.
        if length == 1:
            first_candidate = 0
            if n_words:
                n_found = _intersect_with_each(data, consequent, thresholds.min_count, workspace)
            else:
                n_found = find_extensions(index, consequent, int64(0), thresholds.min_count, workspace)
            stop_candidate, n_ruled_out = _screen(
                data, thresholds, consequent_count, best_scores[parent], is_last, n_found, workspace
            )
            n_candidates += n_ruled_out
            shell_sort(workspace.extensions, workspace.extension_counts, 0, stop_candidate)
        else:
            first_candidate = parent + 1
            grandparent = links[parent, length - 2]
            stop_candidate = int64(first_child[grandparent + 1])
            _start_cursors(links, last_items, first_child, parent, generalisations)

        for candidate in range(first_candidate, stop_candidate):
            if length == 1:
                item = int64(workspace.extensions[candidate])
            else:
                item = int64(last_items[candidate])
                generalisations[length - 2] = candidate
            if not allowed_in_antecedent[item]:
                continue

            # Prune by the generalisations, before counting.
            if not _find_generalisations(links, last_items, first_child, parent, item, generalisations):
                continue
            max_count, best_score = _read_generalisations(
                counts, antecedent_counts, best_scores, generalisations, general_counts
            )
            bound = upper_bound(thresholds.by, max_count, consequent_count, log_factorials)
            if not is_promising(thresholds, bound, max_count, best_score, length, lenient_log_p):
                continue

            # Count the positives, and prune again before counting the antecedent, which costs more.
            n_candidates += 1
            if length == 1:
                count = int64(workspace.extension_counts[candidate])
            else:
                if n_nonzero < 0:
                    n_nonzero = _intersect_parent(bitsets, ranks, parent, covered, positives, nonzero_words)
                count = _count_positives(positives, nonzero_words, n_nonzero, words, word_starts[item])
            bound = upper_bound(thresholds.by, count, consequent_count, log_factorials)
            if not is_promising(thresholds, bound, count, best_score, length, lenient_log_p):
                continue
            if length == 1:
                antecedent_count = int64(index.counts[item])
            else:
                antecedent_count = count_common(covered, 0, words, word_starts[item], n_words)

            rule = RuleCounts(count, antecedent_count, consequent_count, n_rows)
            if uses_significance_test:
                value, is_accepted, is_open = judge_by_test(thresholds, rule, general_counts, log_factorials)
            else:
                value, is_accepted, is_open = judge_by_score(thresholds, rule, best_score, length, log_factorials)
                best_score = max(best_score, value)
            if is_accepted:
                if n_accepted == len(accepted):
                    accepted = doubled(accepted)
                _write_rule(accepted, n_accepted, parent, item, rule, value)
                n_accepted += 1
            if is_last or not is_open:
                continue
            if is_promising(thresholds, bound, count, best_score, length + 1, thresholds.later_max_log_p):
                if n_opened == len(opened):
                    opened = doubled(opened)
                _write_rule(opened, n_opened, parent, item, rule, best_score)
                for position in range(length):
                    opened[n_opened, LINKS + position] = generalisations[position]
                n_opened += 1
    return accepted[:n_accepted], opened[:n_opened], n_candidates, stop


@kernel
def still_open(data: SearchData, level: OpenRules, opened: Array, thresholds: Thresholds) -> Array:
    """Return a mask of the open rules that `extend` made from `level` which it would open at these thresholds too."""
    next_length = level.ranks.shape[1] + 1
    is_open = np.empty(len(opened), np.bool_)
    for row in range(len(opened)):
        consequent = level.ranks[int64(opened[row, PARENT]), 0]
        count = int64(opened[row, COUNT])
        bound = upper_bound(thresholds.by, count, int64(data.vertical_index.counts[consequent]), data.log_factorials)
        best_score = opened[row, VALUE]
        is_open[row] = is_promising(thresholds, bound, count, best_score, next_length, thresholds.later_max_log_p)
    return is_open


@inline_kernel
def _write_rule(rules: Array, row: int, parent: int, item: int, counts: RuleCounts, value: float) -> None:
    """Write one row of `rules` (float64, (capacity, LINKS or more))."""
    rules[row, PARENT] = parent
    rules[row, ITEM] = item
    rules[row, COUNT] = counts.both
    rules[row, ANTECEDENT_COUNT] = counts.antecedent
    rules[row, VALUE] = value


# Rules of length 1. A wide table has billions, so most must be ruled out in a few instructions.


@kernel
def _intersect_with_each(data: SearchData, consequent: int, min_count: int, workspace: Workspace) -> int:
    """Like `find_extensions`, by bitsets, and for the items that may be in an antecedent. It suits dense data."""
    words, word_starts, n_words = data.bitsets
    allowed_in_antecedent = data.allowed_in_antecedent
    extensions = workspace.extensions
    extension_counts = workspace.extension_counts
    consequent_start = word_starts[consequent]
    n_found = 0
    for item in range(len(word_starts)):
        if allowed_in_antecedent[item]:
            count = count_common(words, consequent_start, words, word_starts[item], n_words)
            extensions[np.uint64(n_found)] = item
            extension_counts[np.uint64(n_found)] = count
            n_found += (count >= min_count) & (item != consequent)
    return n_found


@kernel
def _screen(
    data: SearchData,
    thresholds: Thresholds,
    consequent_count: int,
    best_score: float,
    is_last: bool,
    n_found: int,
    workspace: Workspace,
) -> tuple[int, int]:
    """Keep those of the workspace's first `n_found` extensions whose rules could be accepted or open.

    Returns how many are kept, and how many candidates were ruled out.
    """
    item_counts = data.vertical_index.counts
    allowed_in_antecedent = data.allowed_in_antecedent
    log_factorials = data.log_factorials
    extensions = workspace.extensions
    extension_counts = workspace.extension_counts
    n_rows = len(log_factorials) - 1
    min_count = lowest_promising_count(thresholds, consequent_count, best_score, log_factorials)
    n_kept = 0
    n_allowed = 0
    for position in range(n_found):
        item = np.uint32(extensions[position])
        if not allowed_in_antecedent[item]:
            continue
        n_allowed += 1
        count = int64(extension_counts[position])
        if count < min_count:
            continue
        rule = RuleCounts(count, int64(item_counts[item]), consequent_count, n_rows)
        if is_last and not may_be_accepted(thresholds, rule, log_factorials):
            continue
        extensions[n_kept] = item
        extension_counts[n_kept] = count
        n_kept += 1
    return n_kept, n_allowed - n_kept


# A candidate's generalisations. The arrays that are not described are those of `OpenRules`.


@inline_kernel
def _start_cursors(links: Array, last_items: Array, first_child: Array, parent: int, generalisations: Array) -> None:
    """Write the cursors of `_find_generalisations` for a new parent. No candidate's item is before its last item."""
    for position in range(len(generalisations) - 2):
        shorter_rule = int64(links[parent, position])
        generalisations[position] = find_child(shorter_rule, last_items[parent], first_child, last_items)


@inline_kernel
def _find_generalisations(
    links: Array, last_items: Array, first_child: Array, parent: int, item: int, generalisations: Array
) -> bool:
    """Return whether all the immediate generalisations of `parent` with `item` are open.

    The last two entries of `generalisations` (int64, (length,)) are the rules that were joined. Each other entry is a
    cursor among the children of one of the parent's own generalisations, and is moved on to the child that adds
    `item`. A parent's candidates come in ascending order, so no cursor has to go back.
    """
    all_open = True
    for position in range(len(generalisations) - 2):
        cursor = generalisations[position]
        end = first_child[links[parent, position] + 1]
        while cursor < end and last_items[cursor] < item:
            cursor += 1
        generalisations[position] = cursor
        all_open &= cursor < end and last_items[cursor] == item
    return all_open


@inline_kernel
def _read_generalisations(
    counts: Array, antecedent_counts: Array, best_scores: Array, generalisations: Array, general_counts: Array
) -> tuple[int, float]:
    """Return the lowest count and the best score among `generalisations` (int64, (length,)).

    It writes their positives and negatives to all but the last row of `general_counts` (int64, (length + 1, 2)).
    """
    lowest_count = int64(counts[generalisations[0]])
    best_score = -math.inf
    for position in range(len(generalisations)):
        rule = generalisations[position]
        general_counts[position, POSITIVES] = counts[rule]
        general_counts[position, NEGATIVES] = antecedent_counts[rule] - counts[rule]
        lowest_count = min(lowest_count, int64(counts[rule]))
        best_score = max(best_score, best_scores[rule])
    return lowest_count, best_score


# Counting.


@inline_kernel
def _intersect_parent(
    bitsets: Bitsets, ranks: Array, parent: int, covered: Array, positives: Array, nonzero_words: Array
) -> int:
    """Write bitsets of the parent's `covered` rows and of its `positives`, both uint64 (n_words,).

    It lists the words of `positives` that are not zero in `nonzero_words` (int64, (n_words + 1,)), and returns how
    many there are. `ranks` is that of `OpenRules`.
    """
    words, word_starts, n_words = bitsets
    item_start = word_starts[ranks[parent, 1]]
    for word in range(n_words):
        covered[word] = words[np.uint64(item_start + word)]
    for position in range(2, ranks.shape[1]):
        item_start = word_starts[ranks[parent, position]]
        for word in range(n_words):
            covered[word] &= words[np.uint64(item_start + word)]
    consequent_start = word_starts[ranks[parent, 0]]
    n_nonzero = 0
    for word in range(n_words):
        positives[word] = covered[word] & words[np.uint64(consequent_start + word)]
        nonzero_words[n_nonzero] = word  # Always writing, and keeping only some, spares a branch.
        n_nonzero += positives[word] != 0
    return n_nonzero


@inline_kernel
def _count_positives(positives: Array, nonzero_words: Array, n_nonzero: int, words: Array, item_start: int) -> int:
    """Return how many of the parent's positives are in the bitset that starts at `words[item_start]` (uint64).

    The first three arguments come from `_intersect_parent`.
    """
    first_word = nonzero_words[0]
    n_spanned = nonzero_words[n_nonzero - 1] + 1 - first_word
    count = 0
    if VECTOR_SPEEDUP * n_nonzero > n_spanned:
        count = count_common(positives, first_word, words, item_start + first_word, n_spanned)
    else:
        for i in range(n_nonzero):
            word = nonzero_words[i]
            count += count_common(positives, word, words, item_start + word, 1)
    return count
