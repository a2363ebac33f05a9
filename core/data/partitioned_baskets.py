"""Baskets that are too many to hold: what is known of all of them, and their partitions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from core.data.baskets import Baskets
from core.data.partitions import Partitions
from core.data.ragged import Ragged
from core.kernels import Array


@dataclass(frozen=True, eq=False)
class PartitionedBaskets:
    partitions: Partitions[Baskets]
    names: Sequence[Any]  # the item that has each id, in every partition
    n_rows: int
    counts: Array  # int32, n_items

    def __len__(self) -> int:
        return self.n_rows

    def item_counts(self) -> Array:
        return self.counts

    def stand_in(self, pairs: Array | None = None, pair_counts: Array | None = None) -> Baskets:
        """Return baskets that are as good as these to a search of single items, and of the pairs given.

        `pairs` is int32 (n_pairs, 2), with the lower id first, and each has its count.
        """
        if pairs is None or pair_counts is None:
            return _StandIn(Ragged.from_lists([]), self.names, np.empty(0, np.int32), whole=self)
        items = Ragged(np.arange(0, pairs.size + 1, 2), np.ascontiguousarray(pairs).ravel())
        return _StandIn(items, self.names, pair_counts.astype(np.int32), whole=self)


@dataclass(frozen=True, eq=False)
class _StandIn(Baskets):
    """A weighted basket for each pair, which answers for the whole data when asked how many baskets there are."""

    whole: PartitionedBaskets

    def __len__(self) -> int:
        return len(self.whole)

    def item_counts(self) -> Array:
        return self.whole.item_counts()

    def expanded(self) -> Baskets:
        return self


AnyBaskets = Baskets | PartitionedBaskets


def partitions_of(baskets: AnyBaskets) -> Partitions[Baskets]:
    return baskets.partitions if isinstance(baskets, PartitionedBaskets) else Partitions.of(baskets)


def longest_basket(baskets: AnyBaskets) -> int:
    def longest(part: Baskets) -> pl.DataFrame:
        return pl.DataFrame({"length": [int(part.items.lengths.max(initial=0))]})

    return int(partitions_of(baskets).total("measuring baskets", longest)["length"].to_numpy().max())
