"""A recommender's best items for each basket. An item's score is the sum of the weights of the rules that fire.

A recommender's rule has one item as its consequent, and one item or none as its antecedent. A rule with no antecedent
always fires, and its weight stands for the item's recent popularity.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from core.data.ragged import Ragged
from core.kernels import Array, kernel
from core.rules.ruleset import RuleSet

MAX_REASONS = 3
NO_ANTECEDENT = -1
_FREE = -1  # in place of an item or a rule, where there is none
_HASH_MULTIPLIER = 0x9E3779B1  # Knuth's: the golden ratio of 2**32


class Sums(NamedTuple):
    """Recommendations in a row for each basket, best first. A row that is not full ends in the item -1."""

    items: Array  # int32, n_baskets x limit
    scores: Array  # float64, n_baskets x limit
    # int32, n_baskets x limit x MAX_REASONS: the positions of the heaviest rules that the basket's items fired, or -1
    reasons: Array


@dataclass(frozen=True)
class WeightIndex:
    """A recommender's rules, grouped by their antecedents."""

    consequents: Ragged  # n_items lists: the consequents of the rules that have the item as their antecedent
    weights: Array  # float64: an entry for each of `consequents.values`
    positions: Array  # int32, the same: where each rule is in the rule set
    popularity: Array  # float64, n_items: the weight of the item's rule with no antecedent, or 0
    best_sellers: Array  # int32: the items that have such a rule, the heaviest first

    @staticmethod
    def build(n_items: int, antecedents: Array, consequents: Array, weights: Array) -> "WeightIndex":
        """Each array has an entry for each rule, in the rule set's order."""
        is_pair = antecedents != NO_ANTECEDENT
        popularity = np.bincount(consequents[~is_pair], weights[~is_pair], minlength=n_items).astype(np.float64)
        best_sellers = np.argsort(-popularity, kind="stable")[: np.count_nonzero(popularity)]
        by_antecedent = Ragged.from_lengths(is_pair, antecedents[is_pair]).transposed(n_items)
        positions = by_antecedent.values
        return WeightIndex(
            consequents=Ragged(by_antecedent.offsets, consequents[positions].astype(np.int32)),
            weights=weights[positions].astype(np.float64),
            positions=positions,
            popularity=popularity,
            best_sellers=best_sellers.astype(np.int32),
        )

    @staticmethod
    def of_best_sellers(n_items: int, items: Array) -> "WeightIndex":
        """Return an index that ranks these items in this order, whatever the basket."""
        return WeightIndex.build(n_items, np.full_like(items, NO_ANTECEDENT), items, 1 / np.arange(1, len(items) + 1))

    @staticmethod
    def of(ruleset: RuleSet) -> "WeightIndex":
        return ruleset.cache.get((ruleset.id, "weights"), partial(_index_rules, ruleset))

    @cached_property
    def _arrays(self) -> tuple[Array, ...]:
        """Numba is handed a plain tuple sooner than a named one, which matters for one basket."""
        return *self.consequents, self.weights, self.positions, self.popularity, self.best_sellers

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._arrays)

    def top(self, baskets: Ragged, limit: int, is_excluded: Array) -> Sums:
        """Return up to `limit` items that each basket lacks. Of two with the same score, the lower id comes first."""
        shape = (baskets.size, max(1, min(limit, len(self.popularity))))
        sums = Sums(np.empty(shape, np.int32), np.empty(shape), np.empty((*shape, MAX_REASONS), np.int32))
        _top(self._arrays, baskets.offsets, baskets.values, is_excluded, sums.items, sums.scores, sums.reasons)
        return sums


def _index_rules(ruleset: RuleSet) -> WeightIndex:
    antecedents = []
    consequents = []
    weights = []
    for number in range(ruleset.n_chunks):
        rules = ruleset.chunk(number)
        items = np.full(len(rules), NO_ANTECEDENT, np.int32)
        items[rules.antecedents.row_ids] = rules.antecedents.values
        antecedents.append(items)
        consequents.append(rules.consequents.values)
        weights.append(rules.columns["weight"])
    n_items = len(ruleset.vocabulary.items)
    return WeightIndex.build(n_items, np.concatenate(antecedents), np.concatenate(consequents), np.concatenate(weights))


@kernel
def _top(
    index: tuple[Array, ...],
    basket_offsets: Array,
    basket_items: Array,
    is_excluded: Array,
    top_items: Array,
    top_scores: Array,
    top_reasons: Array,
) -> None:
    """Write the last three arrays, which are the fields of `Sums`. `index` is `WeightIndex._arrays`.

    A basket's sums are kept in a hash table, since clearing a score for every item of a large catalogue would take
    longer than all the rest.
    """
    offsets, consequents, weights, _, popularity, best_sellers = index
    top_items[:] = _FREE
    top_scores[:] = 0
    top_reasons[:] = _FREE

    for basket in range(len(basket_offsets) - 1):
        cart = basket_items[basket_offsets[basket] : basket_offsets[basket + 1]]
        listed_items = top_items[basket]
        listed_scores = top_scores[basket]
        keys = np.full(_table_size(cart, offsets), _FREE, np.int32)
        sums = np.zeros(len(keys))

        for item in cart:
            sums[_claim_slot(keys, item)] = -np.inf  # so that it is never listed
        for item in cart:
            for rule in range(offsets[item], offsets[item + 1]):
                sums[_claim_slot(keys, consequents[rule])] += weights[rule]

        for slot in range(len(keys)):
            item = keys[slot]
            if item != _FREE and not is_excluded[item]:
                score = sums[slot] + popularity[item]
                if score >= listed_scores[-1]:
                    _insert(item, score, listed_items, listed_scores)
        for item in best_sellers:
            if popularity[item] < listed_scores[-1]:
                break
            if keys[_find_slot(keys, item)] == _FREE and not is_excluded[item]:
                _insert(item, popularity[item], listed_items, listed_scores)

        _find_reasons(cart, index, keys, listed_items, top_reasons[basket])


@kernel
def _table_size(cart: Array, offsets: Array) -> int:
    """Return a power of two that is over twice the number of items in the cart and in the rules that it fires."""
    n_entries = len(cart)
    for item in cart:
        n_entries += offsets[item + 1] - offsets[item]
    n_items = len(offsets) - 1
    size = 2
    while size <= 2 * min(n_entries, n_items):
        size *= 2
    return size


@kernel
def _find_slot(keys: Array, item: int) -> int:
    """Return the slot of the hash table `keys` (int32) that holds the item, or else the free one where it belongs."""
    mask = len(keys) - 1
    slot = (item * _HASH_MULTIPLIER >> 12) & mask
    while keys[np.uint64(slot)] != item and keys[np.uint64(slot)] != _FREE:
        slot = (slot + 1) & mask
    return slot


@kernel
def _claim_slot(keys: Array, item: int) -> int:
    slot = _find_slot(keys, item)
    keys[np.uint64(slot)] = item
    return slot


@kernel
def _insert(item: int, score: float, items: Array, scores: Array) -> None:
    """Offer an item to a list: `items` (int32) and `scores` (float64). A free entry has the score 0."""
    place = len(items)
    while place > 0 and (score > scores[place - 1] or (score == scores[place - 1] and item < items[place - 1])):
        if place < len(items):
            items[place] = items[place - 1]
            scores[place] = scores[place - 1]
        place -= 1
    if place < len(items):
        items[place] = item
        scores[place] = score


@kernel
def _find_reasons(cart: Array, index: tuple[Array, ...], keys: Array, listed_items: Array, reasons: Array) -> None:
    """Write `reasons` (int32, limit x MAX_REASONS): the heaviest rules that the cart fires for each listed item."""
    offsets, consequents, weights, positions, _, _ = index
    places = np.full(len(keys), _FREE, np.int32)  # by slot: where that item is in the list
    for place, item in enumerate(listed_items):
        slot = _find_slot(keys, item)
        if keys[slot] != _FREE:
            places[slot] = place

    reason_weights = np.zeros(reasons.shape)
    for item in cart:
        for rule in range(offsets[item], offsets[item + 1]):
            place = places[np.uint64(_find_slot(keys, consequents[rule]))]
            if place != _FREE:
                _insert(positions[rule], weights[rule], reasons[place], reason_weights[place])
