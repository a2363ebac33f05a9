"""Row enumeration: a depth-first search over sets of rows, as in FARMER (Cong and others, 2004).

It suits tables with few rows and many columns. A node is a set of rows, and stands for the rule group whose antecedent
is all the items that those rows share. A child adds one later row, and keeps only the items that this row holds. The
node then absorbs every row that holds all its items. It is pruned if one of those is an earlier row that its parent
lacked, since the same group is then reached by another path.

The rows of the class are the *positives*, and the others are the *negatives*. The positives come first, so a branch
has met them all before it adds a negative. A group's count is the number of its positives.
"""

from typing import NamedTuple

import numpy as np

from core.kernels import Array, inline_kernel, int64, kernel
from core.kernels.bits import count_common
from core.kernels.buffers import doubled

MIN_CCS = 0.01  # The least complement class support that CCCS's score divides by, so that it stays finite.
REJECTED = -1.0  # The score of a group that fails the thresholds. No other score is negative.
INITIAL_CAPACITY = 64  # Rows of a buffer that grows.

# The columns of a frame: where the node's items start and stop on the stack of items, the next entry of `branch_rows`
# to add, and how many of the node's positives come before that row.
N_FRAME_COLUMNS = 4
ITEMS_START, ITEMS_STOP, NEXT_BRANCH, EARLIER_POSITIVES = range(N_FRAME_COLUMNS)
# A group that is found is a bitset of rows and then these two columns, counted from the end.
N_COUNT_COLUMNS = 2
POSITIVES, NEGATIVES = range(-N_COUNT_COLUMNS, 0)

# Row r of a bitset is bit r & 63 of word r >> 6. Entry b here has the bits from b upwards set.
_BITS_FROM = np.array([(2**64 - 1) >> bit << bit for bit in range(64)], np.uint64)


class TransposedTable(NamedTuple):
    """Each item's rows. The positives fill words of their own, and equal rows of a class are neighbours."""

    words: Array  # uint64 (n_items * n_words,): a bitset of rows for each item, one after another
    n_words: int
    n_class_words: int  # how many of a bitset's words hold the positives
    later_positives: Array  # int64 (n_items, n_class_words): the item's positives in the words after this one
    branch_rows: Array  # int64 (n_branches,): the rows to branch on, which are the first of each run of equal rows
    weights: Array  # int64 (n_branches,): how many positives each of those stands for; 0 for a negative
    n_positives: int
    n_negatives: int
    max_row_length: int


class GroupThresholds(NamedTuple):
    """What a group must meet to be reported."""

    min_count: int
    known_count: int  # Groups with this count or more were reported by an earlier pass.
    min_confidence: float
    by_ccs: bool  # Score by CCCS's measure and require positive correlation, rather than score by confidence.


class TopGroups(NamedTuple):
    """The top-k covering rule groups of each distinct positive row, best first (Cong and others, 2005).

    With k = 0 there are no such lists, and every group that meets the thresholds is reported.
    """

    scores: Array  # float64 (n_distinct_positives, k): REJECTED in an empty place
    counts: Array  # int64 (n_distinct_positives, k)
    group_ids: Array  # int64 (n_distinct_positives, k): -1 in an empty place


@kernel
def enumerate_rows(
    table: TransposedTable, thresholds: GroupThresholds, top: TopGroups, first_group_id: int, max_nodes: int
) -> tuple[Array, int]:
    """Return the groups found (uint64, (n_groups, n_words + 2)), and the number of nodes visited.

    It enters the groups in `top`, with ids from `first_group_id` on. It stops once it is past `max_nodes`.
    """
    words = table.words
    n_words = table.n_words
    branch_rows = table.branch_rows
    weights = table.weights
    top_scores = top.scores
    top_counts = top.counts
    keeps_all = top_scores.shape[1] == 0
    n_items = len(table.later_positives)
    max_depth = min(len(branch_rows), table.max_row_length) + 2  # A child has more rows and fewer items.

    # Three stacks describe the nodes on the current path: their frames, their items, and their bitsets of rows.
    frames = np.zeros((max_depth, N_FRAME_COLUMNS), np.int64)
    items = np.empty(n_items + max_depth * table.max_row_length, np.int32)
    row_sets = np.zeros(max_depth * n_words, np.uint64)
    # The root has no rows and every item.
    for item in range(n_items):
        items[item] = item
    frames[0, ITEMS_STOP] = n_items

    reachable_rows = np.empty(n_words, np.uint64)
    groups = np.empty((INITIAL_CAPACITY, n_words + N_COUNT_COLUMNS), np.uint64)
    n_groups = 0
    n_nodes = 0
    depth = 0
    while depth >= 0 and n_nodes <= max_nodes:
        # Choose the next row to add, or backtrack.
        branch = frames[depth, NEXT_BRANCH]
        if branch == len(branch_rows):
            depth -= 1
            continue
        row = int64(branch_rows[branch])
        earlier_positives = frames[depth, EARLIER_POSITIVES]
        remaining_positives = max(0, table.n_positives - row)
        if earlier_positives + remaining_positives < thresholds.min_count:
            depth -= 1
            continue
        frames[depth, NEXT_BRANCH] += 1
        parent_set = depth * n_words
        child_set = parent_set + n_words
        if _has_row(row_sets, parent_set, row):
            frames[depth, EARLIER_POSITIVES] += weights[branch]
            continue
        if thresholds.by_ccs and row >= table.n_positives:  # CCCS adds only rows of the class.
            depth -= 1
            continue
        n_nodes += 1

        # Make the child: first its items, and then its rows.
        parent_start = frames[depth, ITEMS_START]
        child_start = frames[depth, ITEMS_STOP]
        child_stop, max_count = _project_items(
            table, items, parent_start, child_start, row, earlier_positives, thresholds.min_count
        )
        if child_stop == child_start:
            continue
        if not _absorb_rows(words, items, child_start, child_stop, row, row_sets, parent_set, reachable_rows):
            continue
        positives = count_common(row_sets, child_set, row_sets, child_set, table.n_class_words)
        negatives = count_common(row_sets, child_set, row_sets, child_set, n_words) - positives

        # No group in the child's subtree has more than `max_count` positives, or fewer negatives than the child.
        bound = _score(thresholds, max_count, negatives, table.n_positives, table.n_negatives)
        if bound == REJECTED:
            continue
        if not (keeps_all or _could_enter_top(top_scores, top_counts, branch_rows, reachable_rows, bound, max_count)):
            continue

        score = REJECTED
        if thresholds.min_count <= positives < thresholds.known_count:
            score = _score(thresholds, positives, negatives, table.n_positives, table.n_negatives)
        if score != REJECTED:
            group_id = first_group_id + n_groups
            if keeps_all or _enter_top(top, branch_rows, row_sets, child_set, score, positives, group_id):
                if n_groups == len(groups):
                    groups = doubled(groups)
                for word in range(n_words):
                    groups[n_groups, word] = row_sets[child_set + word]
                groups[n_groups, POSITIVES] = positives
                groups[n_groups, NEGATIVES] = negatives
                n_groups += 1

        depth += 1
        frames[depth, ITEMS_START] = child_start
        frames[depth, ITEMS_STOP] = child_stop
        frames[depth, NEXT_BRANCH] = branch + 1
        frames[depth, EARLIER_POSITIVES] = earlier_positives + weights[branch]
    return groups[:n_groups], n_nodes


@inline_kernel
def _has_row(words: Array, start: int, row: int) -> bool:
    """Return whether the row is in the bitset that starts at `words[start]` (uint64)."""
    word = words[np.uint64(start + (row >> 6))]
    return bool((word >> np.uint64(row & 63)) & np.uint64(1))


@inline_kernel
def _project_items(
    table: TransposedTable, items: Array, start: int, stop: int, row: int, earlier_positives: int, min_count: int
) -> tuple[int, int]:
    """Write to `items` (int32), from `stop` on, those of the parent's `items[start:stop]` that the row holds.

    An item that can no longer reach `min_count` is in no group below, so it is left out too. Returns where the child's
    items stop, and the highest count that any of them can reach.
    """
    words = table.words
    later_positives = table.later_positives
    word = row >> 6
    child_stop = stop
    max_count = 0
    for entry in range(start, stop):
        item = int64(items[entry])
        item_start = item * table.n_words
        if _has_row(words, item_start, row):
            reachable_count = earlier_positives
            if row < table.n_positives:
                # Add the item's positives from this row on: those in the row's own word, and those after it.
                reachable_count += count_common(words, item_start + word, _BITS_FROM, row & 63, 1)
                reachable_count += later_positives[item, word]
            if reachable_count >= min_count:
                items[child_stop] = item
                child_stop += 1
                max_count = max(max_count, reachable_count)
    return child_stop, max_count


@inline_kernel
def _absorb_rows(
    words: Array, items: Array, start: int, stop: int, row: int, row_sets: Array, parent_set: int, reachable_rows: Array
) -> bool:
    """Find the rows that hold all of `items[start:stop]` (int32), the items of the child that adds `row`.

    Returns False, with its work unfinished, if one of them is before `row` and not the parent's. It writes their bitset
    to `row_sets` (uint64), just after the parent's, which starts at `parent_set`. To `reachable_rows` (uint64,
    (n_words,)) it writes the rows that a group in the child's subtree could have. `words` is the `TransposedTable`'s.
    """
    n_words = len(reachable_rows)
    for word in range(n_words):
        with_all_items = ~np.uint64(0)
        with_any_item = np.uint64(0)
        for entry in range(start, stop):
            item_rows = words[np.uint64(items[entry] * n_words + word)]
            with_all_items &= item_rows
            with_any_item |= item_rows
        not_earlier = _rows_from(row, word)
        if with_all_items & ~row_sets[parent_set + word] & ~not_earlier:
            return False
        row_sets[parent_set + n_words + word] = with_all_items
        reachable_rows[word] = with_all_items | (with_any_item & not_earlier)
    return True


@inline_kernel
def _rows_from(row: int, word: int) -> np.uint64:
    """Return one word of the bitset that holds this row and every later one."""
    if word == row >> 6:
        return _BITS_FROM[row & 63]
    return ~np.uint64(0) if word > row >> 6 else np.uint64(0)


@inline_kernel
def _score(thresholds: GroupThresholds, positives: int, negatives: int, n_positives: int, n_negatives: int) -> float:
    """Return a group's score, or REJECTED. It rises with positives and falls with negatives, so it gives bounds too."""
    confidence = positives / (positives + negatives)
    if not thresholds.by_ccs:
        return confidence if confidence >= thresholds.min_confidence else REJECTED
    is_positively_correlated = positives * n_negatives > negatives * n_positives
    if not is_positively_correlated:
        return REJECTED
    class_support = positives / n_positives
    complement_class_support = negatives / n_negatives
    return confidence * class_support / max(complement_class_support, MIN_CCS)


@inline_kernel
def _outranks(score: float, count: int, other_score: float, other_count: int) -> bool:
    """Return whether a group is strictly better than another: by score, and then by count."""
    return score > other_score or (score == other_score and count > other_count)


@inline_kernel
def _could_enter_top(scores: Array, counts: Array, branch_rows: Array, rows: Array, score: float, count: int) -> bool:
    """Return whether such a group would enter the top k of any positive in the bitset `rows` (uint64, (n_words,)).

    `scores` and `counts` are those of `TopGroups`, and `branch_rows` is the `TransposedTable`'s.
    """
    n_lists, k = scores.shape
    for i in range(n_lists):
        if _has_row(rows, int64(0), branch_rows[i]) and _outranks(score, count, scores[i, k - 1], counts[i, k - 1]):
            return True
    return False


@inline_kernel
def _enter_top(
    top: TopGroups, branch_rows: Array, row_sets: Array, start: int, score: float, count: int, group_id: int
) -> bool:
    """Insert a group in the top k of each of its positives where it earns a place, and return whether it earned any.

    Its bitset starts at `row_sets[start]` (uint64). `branch_rows` is the `TransposedTable`'s.
    """
    scores, counts, group_ids = top
    n_lists, k = scores.shape
    has_entered = False
    for i in range(n_lists):
        if not _has_row(row_sets, start, branch_rows[i]):
            continue
        # As in an insertion sort, the group moves up from the last place, and pushes down each one that it outranks.
        for place in range(k - 1, -1, -1):
            if not _outranks(score, count, scores[i, place], counts[i, place]):
                break
            if place + 1 < k:
                scores[i, place + 1] = scores[i, place]
                counts[i, place + 1] = counts[i, place]
                group_ids[i, place + 1] = group_ids[i, place]
            scores[i, place] = score
            counts[i, place] = count
            group_ids[i, place] = group_id
            has_entered = True
    return has_entered
