"""Frequent itemsets: the public function, and the choice of an engine."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from core.budget import DEFAULT_MAX_RESULTS, Budget, available_threads
from core.data.baskets import Baskets
from core.errors import InvalidInput, quote
from core.mining import closed, depth_first, levelwise
from core.mining.forest import Forest
from core.mining.levelwise import LevelReport
from core.mining.space import Level, SearchSpace, make_space

Engine = Literal["auto", "levelwise", "depth_first"]
Keep = Literal["all", "closed", "maximal"]


class Itemsets:
    """Itemsets with their counts. Iterating gives pairs of a tuple of items and a count, in no promised order."""

    def __init__(self, forest: Forest, names_by_rank: Sequence[Any]) -> None:
        self._forest = forest
        self._names = names_by_rank

    def __len__(self) -> int:
        return self._forest.n_itemsets

    def __iter__(self) -> Iterator[tuple[tuple[Any, ...], int]]:
        path: list[Any] = []
        for block in self._forest.blocks:
            nodes = zip(block.lengths.tolist(), block.ranks.tolist(), block.counts.tolist(), strict=True)
            for length, rank, count in nodes:
                del path[length - 1 :]
                path.append(self._names[rank])
                if count:
                    yield tuple(path), count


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
    return Itemsets(forest, [baskets.names[item] for item in space.item_ids.tolist()])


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
