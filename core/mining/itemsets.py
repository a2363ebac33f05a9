"""Frequent itemsets: the public function, and the choice of an engine."""

import math
import reprlib
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any, Literal

import numpy as np
import polars as pl

from core.budget import DEFAULT_MAX_RESULTS, Budget
from core.data.baskets import Baskets
from core.data.item_names import names_to_series
from core.errors import InvalidInput, quote
from core.kernels import Array
from core.machine import available_threads
from core.mining import closed, depth_first, levelwise
from core.mining.forest import Forest
from core.mining.levelwise import LevelReport
from core.mining.space import Level, SearchSpace, make_space

Engine = Literal["auto", "levelwise", "depth_first"]
Keep = Literal["all", "closed", "maximal"]

_N_SHOWN = 3  # itemsets in a repr
_NODES_PER_BATCH = 4096  # iterating makes Python objects of this many nodes at a time


class Itemsets:
    """Itemsets with their counts. Iterating gives pairs of a tuple of items and a count, in no promised order."""

    def __init__(self, forest: Forest, item_ids: Array, names: Sequence[Any], budget: Budget) -> None:
        self._forest = forest
        self._item_ids = item_ids  # by rank
        self._names = names  # by item id
        self._budget = budget

    def __len__(self) -> int:
        return self._forest.n_itemsets

    def __iter__(self) -> Iterator[tuple[tuple[Any, ...], int]]:
        path: list[Any] = []
        for block in self._forest.blocks:
            for start in range(0, len(block.ranks), _NODES_PER_BATCH):
                lengths, ranks, counts = block.slice(start, start + _NODES_PER_BATCH)
                item_ids = self._item_ids[ranks]
                for length, item_id, count in zip(lengths.tolist(), item_ids.tolist(), counts.tolist(), strict=True):
                    del path[length - 1 :]
                    path.append(self._names[item_id])
                    if count:
                        yield tuple(path), count

    def __repr__(self) -> str:
        """Show how many itemsets there are, and the first few with their counts.

        >>> frequent_itemsets(Baskets.from_lists([["tea", "jam"], ["tea"]]), min_count=1)
        <Itemsets: 3 found; ['jam'] in 1, ['jam', 'tea'] in 1, ['tea'] in 2>
        """
        if not self:
            return "<Itemsets: 0 found>"
        shown = [f"{reprlib.repr(list(items))} in {count:,}" for items, count in islice(self, _N_SHOWN)]
        if len(self) > _N_SHOWN:
            shown.append("...")
        return f"<Itemsets: {len(self):,} found; {', '.join(shown)}>"

    def to_polars(self) -> pl.DataFrame:
        """Return a frame with the columns `items`, a list, and `count`, in the same order as iterating gives.

        Items keep their type if polars has one that holds all the baskets' items. Otherwise they become text, as
        tuples do, or a mix of numbers and strings.

        >>> frequent_itemsets(Baskets.from_lists([[7, 12], [7]]), min_count=1).to_polars().rows()
        [([12], 1), ([12, 7], 1), ([7], 2)]
        """
        itemsets, counts = self._forest.flatten(self._item_ids, self._budget)
        return pl.DataFrame({"items": itemsets.to_series(names_to_series(self._names)), "count": counts})


def frequent_itemsets(
    baskets: Baskets,
    *,
    min_count: int,
    max_length: int | None = None,
    keep: Keep = "all",
    threads: int | None = None,
    max_results: int = DEFAULT_MAX_RESULTS,
) -> Itemsets:
    """Return every itemset that at least `min_count` baskets hold, or only the closed or the maximal ones.

    Raises a RulemineError if there are more than `max_results`.

    >>> baskets = Baskets.from_lists([["tea", "jam"], ["tea", "jam"], ["tea"]])
    >>> sorted((sorted(items), count) for items, count in frequent_itemsets(baskets, min_count=2))
    [(['jam'], 2), (['jam', 'tea'], 2), (['tea'], 3)]
    """
    numbers = {"min_count": min_count, "max_length": max_length, "threads": threads, "max_results": max_results}
    for name, value in numbers.items():
        if value is not None and (value < 1 or value != int(value)):
            raise InvalidInput("invalid_parameter", f"{name} is {value}. Give a whole number of 1 or more.")
    if keep not in ("all", "closed", "maximal"):
        raise InvalidInput("invalid_parameter", f"keep is {quote(keep)}. Give 'all', 'closed' or 'maximal'.")
    budget = Budget(threads=int(threads or available_threads()), max_results=int(max_results))
    space = make_space(baskets, int(min_count), max_length=None if max_length is None else int(max_length))
    forest = search_forest(space, keep, budget)
    return Itemsets(forest, space.item_ids, baskets.names, budget)


def search_forest(space: SearchSpace, keep: Keep, budget: Budget) -> Forest:
    """Return all, the closed or the maximal itemsets of the space, by a depth-first search."""
    if keep == "all":
        return depth_first.search(space, budget)
    return closed.search(space, maximal=keep == "maximal", budget=budget)


def search_levels(
    space: SearchSpace, n_items: int, engine: Engine, keep: Keep, budget: Budget
) -> tuple[list[Level], list[LevelReport] | None]:
    """Return the itemsets by length, and the levelwise engine's reports if that engine ran.

    Each row of a level holds item ids, and begins with its root.
    """
    reports = None
    if engine == "levelwise":
        levels, reports = levelwise.search(space, n_items, budget)
    else:
        levels = search_forest(space, keep, budget).levels(budget)
    for level in levels:
        # Replace ranks by item ids, in place.
        np.take(space.item_ids, level.items, out=level.items)
    return levels, reports


def min_count_for(min_support: float | None, min_count: int | None, n_rows: int) -> int:
    """Return the least count that meets both thresholds.

    >>> min_count_for(0.07, None, 100)  # in floats, 0.07 * 100 is just over 7
    7
    """
    exact_support = Fraction(str(min_support or 0))
    return max(1, min_count or 1, math.ceil(exact_support * n_rows))
