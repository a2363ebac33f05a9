"""Baskets of items: what every search reads."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from core.data.item_ids import ItemEncoder
from core.data.ragged import Ragged
from core.errors import InvalidInput, quote
from core.kernels import Array, kernel

_TEXT_TYPES = (str, bytes)
# Items are encoded in batches of about this many, so that baskets from a generator need not all be in memory.
_BATCH_SIZE = 500_000


@dataclass(frozen=True, eq=False)
class Baskets:
    """Baskets with their items encoded as integers. Make them with `from_lists`; the rest is internal."""

    items: Ragged  # for each basket, the ids of its items, ascending and without repeats
    names: Sequence[Any]  # the item that has each id
    weights: Array  # int32, n_baskets; how many baskets each stands for

    @staticmethod
    def from_lists(lists: Iterable[Iterable[Hashable]]) -> "Baskets":
        """Encode baskets of any hashable items. An item that is repeated in a basket counts once.

        >>> len(Baskets.from_lists([["tea", "jam"], ["tea"]]))
        2
        """
        encoder = ItemEncoder()
        encoded = _encode(lists, encoder)
        # Ids follow the order of the items' text, so that they do not depend on the order of the baskets.
        names = encoder.names
        texts = list(map(str, names))
        order = sorted(range(len(names)), key=texts.__getitem__)
        new_ids = np.empty(len(names), np.int32)
        new_ids[order] = np.arange(len(names))
        item_sets = encoded.renumber(new_ids)  # this also sorts each basket, and removes its repeats
        return Baskets.of(item_sets, [names[old_id] for old_id in order])

    @staticmethod
    def of(items: Ragged, names: Sequence[Any], weights: Array | None = None) -> "Baskets":
        """Return baskets that are encoded already. Without `weights`, each counts once."""
        if weights is None:
            weights = np.ones(items.size, np.int32)
        return Baskets(items, names, weights)

    def __len__(self) -> int:
        """Return the number of baskets with their weights. `items.size` is their number without."""
        return int(self.weights.sum(dtype=np.int64))

    def item_counts(self) -> Array:
        """Return how many baskets hold each item (int32, n_items)."""
        return _count_items(self.items.offsets, self.items.values, self.weights, len(self.names))

    @cached_property
    def tidlists(self) -> Ragged:
        """For each item, the positions of the baskets that hold it."""
        return self.items.transposed(len(self.names))

    def holders_of_each(self, items: Sequence[int]) -> Array:
        """Return the positions of the baskets that hold each of these items, one item after another."""
        return self.tidlists.take(np.array(items)).values

    def holding(self, itemset: Sequence[int]) -> Array:
        """Return a mask of the baskets that hold all these items."""
        return np.bincount(self.holders_of_each(itemset), minlength=self.items.size) == len(itemset)

    def expanded(self) -> "Baskets":
        """Return baskets of weight 1, in which each of these is repeated as often as its weight says."""
        if (self.weights == 1).all():
            return self
        positions = np.repeat(np.arange(self.items.size), self.weights)
        return Baskets.of(self.items.take(positions), self.names)


def _encode(lists: Iterable[Iterable[Hashable]], encoder: ItemEncoder) -> Ragged:
    """Return the ids of each basket's items, in the order given and with any repeats."""
    lengths = []
    encoded_batches = []
    batch: list[Hashable] = []
    for basket in lists:
        if isinstance(basket, _TEXT_TYPES):
            raise InvalidInput("invalid_basket", f"The basket {quote(basket)} is text. Give a list of items.")
        start = len(batch)
        batch.extend(basket)
        end = len(batch)
        lengths.append(end - start)
        if end >= _BATCH_SIZE:
            encoded_batches.append(encoder.encode(batch))
            batch.clear()
    encoded_batches.append(encoder.encode(batch))
    return Ragged.from_lengths(np.array(lengths, np.int64), np.concatenate(encoded_batches))


@kernel
def _count_items(offsets: Array, items: Array, weights: Array, n_items: int) -> Array:
    """Sum the `weights` (int32, n_baskets) by item. `offsets` and `items` are the arrays of a `Ragged`."""
    counts = np.zeros(n_items, np.int32)
    for basket in range(len(weights)):
        weight = weights[basket]
        for entry in range(offsets[basket], offsets[basket + 1]):
            # Unsigned indices spare Numba its check for negative ones.
            counts[np.uint32(items[np.uint64(entry)])] += weight
    return counts
