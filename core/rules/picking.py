"""Each basket's best items, found without looking at the rules that cannot make its list."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.errors import InvalidInput, quote
from core.kernels import Array, kernel
from core.kernels.trie import push_children, stack_size
from core.rules.matching import build_trie
from core.rules.ruleset import CHUNK_RULES, NEGATIONS, P_VALUES, RuleSet

CHUNKS_PER_INDEX = 16  # more would be quicker to search, but an index must fit in the cache
_LOGGED = {"fisher_p", *P_VALUES}  # ranked by their logs
_LOWER_IS_BETTER = {*_LOGGED, "log10_p", "log10_adjusted_p", "ccs", "imbalance_ratio"}


class Picks(NamedTuple):
    """Recommendations by basket, best first."""

    offsets: Array
    items: Array
    rules: Array  # positions
    scores: Array


class _Index(NamedTuple):
    """A trie of some rules, which are numbered from the best."""

    items: Array
    first_child: Array
    first_rule: Array
    rules: Array
    best: Array  # of each node: the best rule there or below
    merits: Array  # of each rule; higher is better
    positions: Array
    consequent_offsets: Array
    consequents: Array

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def _build_index(ruleset: RuleSet, first_chunk: int, by: str) -> _Index:
    chunks = [ruleset.chunk(n) for n in range(first_chunk, min(first_chunk + CHUNKS_PER_INDEX, ruleset.n_chunks))]
    if by == "redundant":
        raise InvalidInput("unknown_measure", f"Rules cannot be ranked by {quote(by)}. Try 'confidence'.")
    if NEGATIONS[0] in chunks[0].columns:
        raise InvalidInput("negated_rules", "These rules have negated sides, so they cannot recommend. Use /predict.")
    keys = np.concatenate([ruleset.sort_keys(chunk, by) for chunk in chunks])
    merits = np.where(np.isnan(keys), -np.inf, -keys if by in _LOWER_IS_BETTER else keys)
    order = np.argsort(-merits, kind="stable")
    trie = build_trie(Ragged.concat([chunk.antecedents for chunk in chunks]).take(order))
    consequents = Ragged.concat([chunk.consequents for chunk in chunks]).take(order)
    positions = (order + first_chunk * CHUNK_RULES).astype(np.int32)
    return _Index(*trie, _best_below(*trie[1:]), merits[order], positions, *consequents)


def pick(ruleset: RuleSet, baskets: Ragged, limit: int, by: str, excluded: Collection[int] = ()) -> Picks:
    """Each item once, by its best rule. Ties go to the earlier rule."""
    barred = np.zeros(len(ruleset.vocabulary.items), np.bool_)
    if excluded:
        barred[list(excluded)] = True
    shape = baskets.size, max(1, min(limit, len(barred)))
    lists = np.full(shape, -1, np.int32), np.empty(shape, np.int64), np.empty(shape)
    for first in range(0, ruleset.n_chunks, CHUNKS_PER_INDEX):
        index = ruleset.cache.get((ruleset.id, "index", first, by), partial(_build_index, ruleset, first, by))
        _search(*index, *baskets, barred, *lists)
    offsets, items, rules, merits = _pack(*lists)
    keys = -merits if by in _LOWER_IS_BETTER else merits
    return Picks(offsets, items, rules, 10**keys if by in _LOGGED else keys)


@kernel
def _best_below(first_child: Array, first_rule: Array, rules: Array) -> Array:
    best = np.empty(len(first_child) - 1, np.int32)
    for node in range(len(best) - 1, -1, -1):
        best[node] = rules[first_rule[node]] if first_rule[node] < first_rule[node + 1] else len(rules)
        for child in range(first_child[node], first_child[node + 1]):
            best[node] = min(best[node], best[child])
    return best


@kernel
def _search(
    items: Array,
    first_child: Array,
    first_rule: Array,
    rules: Array,
    best: Array,
    merits: Array,
    positions: Array,
    consequent_offsets: Array,
    consequents: Array,
    offsets: Array,
    values: Array,
    barred: Array,
    listed_items: Array,
    listed_rules: Array,
    listed_merits: Array,
) -> None:
    """Merge an index's rules into each basket's list, which may hold those of earlier indexes."""
    stack, taken = np.empty((stack_size(offsets, len(items)), 2), np.int64), barred.copy()
    for basket in range(len(offsets) - 1):
        own_items, own_rules, own_merits = listed_items[basket], listed_rules[basket], listed_merits[basket]
        start, end = offsets[basket], offsets[basket + 1]
        for entry in range(start, end):
            taken[values[entry]] = True
        cutoff = _cutoff(merits, positions, own_items, own_rules, own_merits)
        stack[0, 0], stack[0, 1], top = 0, start, 1
        while top:
            top -= 1
            node, entry = stack[top, 0], stack[top, 1]
            if best[node] >= cutoff:
                continue
            for rule in rules[first_rule[node] : first_rule[node + 1]]:
                if rule >= cutoff:
                    break
                for item in consequents[consequent_offsets[rule] : consequent_offsets[rule + 1]]:
                    if not taken[item] and _insert(
                        item, positions[rule], merits[rule], own_items, own_rules, own_merits
                    ):
                        cutoff = _cutoff(merits, positions, own_items, own_rules, own_merits)
            top = push_children(node, items, first_child, values, entry, end, stack, top)
        for entry in range(start, end):
            taken[values[entry]] = barred[values[entry]]


@kernel
def _cutoff(merits: Array, positions: Array, items: Array, rules: Array, listed_merits: Array) -> int:
    """The first rule that is no better than the last of a full list."""
    low, high = 0 if items[-1] >= 0 else len(merits), len(merits)
    while low < high:
        middle = (low + high) >> 1
        if merits[middle] > listed_merits[-1] or (
            merits[middle] == listed_merits[-1] and positions[middle] < rules[-1]
        ):
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _insert(item: int, position: int, merit: float, items: Array, rules: Array, merits: Array) -> bool:
    """An item can only take its own place, a free one, or the last. Returns whether the list changed."""
    place = 0
    while place < len(items) - 1 and items[place] >= 0 and items[place] != item:
        place += 1
    for ahead in range(place, -1, -1):
        if items[ahead] >= 0 and (merits[ahead] > merit or (merits[ahead] == merit and rules[ahead] <= position)):
            return ahead < place
        if ahead < place:
            items[ahead + 1], rules[ahead + 1], merits[ahead + 1] = items[ahead], rules[ahead], merits[ahead]
        items[ahead], rules[ahead], merits[ahead] = item, position, merit
    return True


@kernel
def _pack(items: Array, rules: Array, merits: Array) -> tuple[Array, Array, Array, Array]:
    """The lists without their free places, and with NaN again for a measure that is undefined."""
    offsets, size = np.zeros(len(items) + 1, np.int64), 0
    flat_items, flat_rules, flat_merits = items.ravel(), rules.ravel(), merits.ravel()
    for basket in range(len(items)):
        for place in range(items.shape[1]):
            if items[basket, place] >= 0:
                flat_items[size], flat_rules[size] = items[basket, place], rules[basket, place]
                flat_merits[size] = np.nan if merits[basket, place] == -np.inf else merits[basket, place]
                size += 1
        offsets[basket + 1] = size
    return offsets, flat_items[:size], flat_rules[:size], flat_merits[:size]
