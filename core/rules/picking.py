"""Each basket's best items, found without looking at the rules that cannot make its list.

Rules are ranked by a score: the sort key of the chosen measure, negated if lower is better, and -inf if undefined. Of
two rules with the same score, the one at the earlier position is the better.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.errors import InvalidInput, quote
from core.kernels import Array, kernel
from core.kernels.trie import push_children, stack_size
from core.nonblocking import WouldBlock, must_not_block
from core.rules.columns import ValueType, declaration_of, is_lower_better, is_sorted_by_log10
from core.rules.matching import Trie, build_trie
from core.rules.ruleset import Rules, RuleSet, chunk_start

CHUNKS_PER_INDEX = 16  # More would be quicker to search, but an index must fit in the cache.
MAX_NONBLOCKING_STEPS = 20_000  # nodes and rules visited, which take about a millisecond
_UNLIMITED_STEPS = 1 << 62
_FREE = -1  # in place of an item, where a list is not full


class Picks(NamedTuple):
    """Recommendations, best first. Those of basket i are the entries offsets[i]:offsets[i + 1] of the other arrays."""

    offsets: Array
    items: Array
    rules: Array  # the position of each item's best rule
    scores: Array  # that rule's value of the measure


@dataclass(frozen=True)
class _Index:
    """The rules of some chunks, ready to be searched. Here they are numbered from the best, which is 0."""

    trie: Trie
    best_below: Array  # int32, n_nodes: the best rule at each node or below it
    scores: Array  # float64, n_rules, descending
    positions: Array  # int32, n_rules: where each rule is in the rule set
    consequents: Ragged

    @cached_property
    def as_tuple(self) -> tuple[Any, ...]:
        """The fields as plain tuples. Numba is handed those sooner than named ones, which matters for one basket."""
        return tuple(self.trie), self.best_below, self.scores, self.positions, tuple(self.consequents)

    @property
    def nbytes(self) -> int:
        arrays = [*self.trie, self.best_below, self.scores, self.positions, *self.consequents]
        return sum(array.nbytes for array in arrays)


def pick(ruleset: RuleSet, baskets: Ragged, limit: int, by: str, is_excluded: Array | None = None) -> Picks:
    """Return for each basket up to `limit` items that it lacks, each once, by its best rule under the measure `by`."""
    n_items = len(ruleset.vocabulary.items)
    if is_excluded is None:
        is_excluded = np.zeros(n_items, np.bool_)

    # The best items so far, in a row for each basket, with the position and the score of each item's rule.
    shape = (baskets.size, max(1, min(limit, n_items)))
    top_items = np.full(shape, _FREE, np.int32)
    top_positions = np.empty(shape, np.int64)
    top_scores = np.empty(shape)
    steps_left = MAX_NONBLOCKING_STEPS if must_not_block() else _UNLIMITED_STEPS
    for first_chunk in range(0, ruleset.n_chunks, CHUNKS_PER_INDEX):
        cache_key = (ruleset.id, "index", first_chunk, by)
        index = ruleset.cache.get(cache_key, partial(_build_index, ruleset, first_chunk, by))
        steps_left = _search(
            index.as_tuple,
            baskets.offsets,
            baskets.values,
            is_excluded,
            steps_left,
            top_items,
            top_positions,
            top_scores,
        )
        if steps_left < 0:
            raise WouldBlock

    offsets, items, positions, scores = _pack(top_items, top_positions, top_scores)
    sort_keys = -scores if is_lower_better(by) else scores
    values = 10**sort_keys if is_sorted_by_log10(by) else sort_keys
    return Picks(offsets, items, positions, values)


def _build_index(ruleset: RuleSet, first_chunk: int, by: str) -> _Index:
    end_chunk = min(first_chunk + CHUNKS_PER_INDEX, ruleset.n_chunks)
    chunks = [ruleset.chunk(number) for number in range(first_chunk, end_chunk)]
    _check_can_recommend(chunks[0], by)

    sort_keys = np.concatenate([ruleset.sort_keys(chunk, by) for chunk in chunks])
    scores = -sort_keys if is_lower_better(by) else sort_keys
    scores = np.where(np.isnan(scores), -np.inf, scores)
    best_first = np.argsort(-scores, kind="stable")

    trie = build_trie(Ragged.concat([chunk.antecedents for chunk in chunks]).take(best_first))
    return _Index(
        trie=trie,
        best_below=_best_below(trie),
        scores=scores[best_first],
        positions=(best_first + chunk_start(first_chunk)).astype(np.int32),
        consequents=Ragged.concat([chunk.consequents for chunk in chunks]).take(best_first),
    )


def _check_can_recommend(rules: Rules, by: str) -> None:
    if rules.has_negations:
        raise InvalidInput("negated_rules", "These rules have negated sides, so they cannot recommend. Use /predict.")
    if declaration_of(by).type is ValueType.BOOLEAN:
        raise InvalidInput("unknown_measure", f"Rules cannot be ranked by {quote(by)}. Try 'confidence'.")


@kernel
def _best_below(trie: Trie) -> Array:
    """Return the lowest rule number at each node or below it (int32, n_nodes), or n_rules where there is none."""
    items, first_child, first_rule, rules = trie
    n_nodes = len(items)
    best = np.empty(n_nodes, np.int32)
    for node in range(n_nodes - 1, -1, -1):  # Children have higher numbers, so they are done first.
        has_rules = first_rule[node] < first_rule[node + 1]
        best[node] = rules[first_rule[node]] if has_rules else len(rules)
        for child in range(first_child[node], first_child[node + 1]):
            best[node] = min(best[node], best[child])
    return best


@kernel
def _search(
    index: tuple[Any, ...],
    basket_offsets: Array,
    basket_items: Array,
    is_excluded: Array,
    steps_left: int,
    top_items: Array,
    top_positions: Array,
    top_scores: Array,
) -> int:
    """Merge the items of an index's rules into each basket's list, which may hold those of earlier indexes.

    `index` is `_Index.as_tuple`. `basket_offsets` (int64, n_baskets + 1) bounds each basket's `basket_items` (int32,
    ascending), and `is_excluded` (bool, n_items) marks the items never to list.

    This writes `top_items` (int32), `top_positions` (int64) and `top_scores` (float64), which are all
    n_baskets x limit, with the best first in each row. It returns the steps that are left, or -1 if it gave up for lack
    of them.
    """
    trie, best_below, scores, positions, consequents = index
    node_items, first_child, first_rule, rules = trie
    consequent_offsets, consequent_items = consequents
    # A row holds a node to visit, and the entry of the basket from which its children may match.
    stack = np.empty((stack_size(basket_offsets, len(node_items)), 2), np.int64)
    is_skipped = is_excluded.copy()  # the excluded items, and those of the current basket

    for basket in range(len(basket_offsets) - 1):
        listed_items = top_items[basket]
        listed_positions = top_positions[basket]
        listed_scores = top_scores[basket]
        start = basket_offsets[basket]
        end = basket_offsets[basket + 1]
        for entry in range(start, end):
            is_skipped[basket_items[entry]] = True

        cutoff = _cutoff(scores, positions, listed_items[-1], listed_scores[-1], listed_positions[-1])
        stack[0, 0] = 0
        stack[0, 1] = start
        top = 1
        while top:
            steps_left -= 1
            if steps_left < 0:
                return -1
            top -= 1
            node = stack[top, 0]
            entry = stack[top, 1]
            if best_below[node] >= cutoff:
                continue
            for rule in rules[first_rule[node] : first_rule[node + 1]]:
                if rule >= cutoff:
                    break
                steps_left -= 1
                for item in consequent_items[consequent_offsets[rule] : consequent_offsets[rule + 1]]:
                    if is_skipped[item]:
                        continue
                    if _insert(item, positions[rule], scores[rule], listed_items, listed_positions, listed_scores):
                        cutoff = _cutoff(scores, positions, listed_items[-1], listed_scores[-1], listed_positions[-1])
            top = push_children(node, node_items, first_child, basket_items, entry, end, stack, top)

        for entry in range(start, end):
            is_skipped[basket_items[entry]] = is_excluded[basket_items[entry]]
    return steps_left


@kernel
def _is_better(score: float, position: int, other_score: float, other_position: int) -> bool:
    """Return whether a rule is strictly better than another."""
    return score > other_score or (score == other_score and position < other_position)


@kernel
def _cutoff(scores: Array, positions: Array, last_item: int, last_score: float, last_position: int) -> int:
    """Return the number of the index's first rule that cannot enter a list, given the list's last entry.

    `scores` and `positions` are the index's. Any rule can enter a list that is not full.
    """
    if last_item == _FREE:
        return len(scores)
    low = 0
    high = len(scores)
    while low < high:
        middle = (low + high) >> 1
        if _is_better(scores[middle], positions[middle], last_score, last_position):
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _insert(item: int, position: int, score: float, items: Array, positions: Array, scores: Array) -> bool:
    """Offer an item, with its rule's position and score, to a basket's list. Return whether the list changed.

    This writes the list: `items` (int32), `positions` (int64) and `scores` (float64), which have the length `limit`.
    """
    # The entry that would give way is the item's own, or else the first free one, or else the last.
    slot = 0
    while slot < len(items) - 1 and items[slot] != _FREE and items[slot] != item:
        slot += 1
    if items[slot] != _FREE and not _is_better(score, position, scores[slot], positions[slot]):
        return False

    # As in an insertion sort, the worse entries before it each move back by one.
    while slot > 0 and _is_better(score, position, scores[slot - 1], positions[slot - 1]):
        items[slot] = items[slot - 1]
        positions[slot] = positions[slot - 1]
        scores[slot] = scores[slot - 1]
        slot -= 1
    items[slot] = item
    positions[slot] = position
    scores[slot] = score
    return True


@kernel
def _pack(items: Array, positions: Array, scores: Array) -> tuple[Array, Array, Array, Array]:
    """Return the lists' offsets (int64), and their entries without the free ones. An undefined score is NaN again.

    The arrays are those that `_search` wrote. They are overwritten, since the entries are moved up in place.
    """
    n_baskets, limit = items.shape
    offsets = np.zeros(n_baskets + 1, np.int64)
    flat_items = items.ravel()
    flat_positions = positions.ravel()
    flat_scores = scores.ravel()
    n_entries = 0
    for basket in range(n_baskets):
        for slot in range(limit):
            if items[basket, slot] != _FREE:
                score = scores[basket, slot]
                flat_items[n_entries] = items[basket, slot]
                flat_positions[n_entries] = positions[basket, slot]
                flat_scores[n_entries] = np.nan if score == -np.inf else score
                n_entries += 1
        offsets[basket + 1] = n_entries
    return offsets, flat_items[:n_entries], flat_positions[:n_entries], flat_scores[:n_entries]
