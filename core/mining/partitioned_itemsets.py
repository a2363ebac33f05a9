"""Frequent itemsets in baskets that are in several partitions, by count distribution (Agrawal and Shafer, 1996).

Candidates are made a level at a time, as in Apriori. Each partition counts them, and the counts are added up. Two
things save passes and candidates:

- A frequent pair is frequent in some partition too, so only those are candidates (Savasere, Omiecinski and Navathe,
  1995). Longer itemsets are not found so, since the baskets of one day or one season may have countless ones.
- While the candidates are few, those of the next levels are made from them, and one pass counts all.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.partitioned_baskets import AnyBaskets, PartitionedBaskets
from core.data.ragged import Ragged
from core.data.totals import Tally
from core.errors import LimitExceeded
from core.kernels import Array
from core.mining.counting import count_itemsets
from core.mining.itemsets import Engine, Keep, search_levels
from core.mining.lattice import build_lattice
from core.mining.levelwise import LevelReport, generate_candidates
from core.mining.space import FEWER_ITEMSETS, Level, SearchSpace, make_space, ranks_by_item

MAX_SPECULATIVE_CANDIDATES = 50_000  # in a pass that counts several levels


def space_of(baskets: AnyBaskets, min_count: int, max_length: int | None, **masks: Array | None) -> SearchSpace:
    """Like `make_space`. The space of partitioned baskets has their items and counts, and no baskets in its index."""
    indexed = baskets.stand_in() if isinstance(baskets, PartitionedBaskets) else baskets
    return make_space(indexed, min_count, max_length, **masks)


def find_levels(
    baskets: AnyBaskets, space: SearchSpace, engine: Engine, keep: Keep, budget: Budget
) -> tuple[list[Level], list[LevelReport] | None]:
    """Like `search_levels`, for baskets in one piece or in several."""
    n_items = len(baskets.names)
    if not isinstance(baskets, PartitionedBaskets):
        return search_levels(space, n_items, engine, keep, budget)
    if keep != "all":
        return _closed_or_maximal(baskets, space, keep, budget), None
    levels = _frequent_levels(baskets, space, budget)
    reports = _reports(levels, space, n_items, budget) if engine == "levelwise" else None
    return _with_item_ids(levels, space), reports


def _with_item_ids(levels: list[Level], space: SearchSpace) -> list[Level]:
    return [Level(space.item_ids[level.items], level.counts) for level in levels]


def _frequent_levels(baskets: PartitionedBaskets, space: SearchSpace, budget: Budget) -> list[Level]:
    """Return the frequent itemsets of ranks by length, each level in lexicographic order."""
    roots = np.arange(space.n_roots, dtype=np.int32)
    levels = [Level(roots.reshape(-1, 1), space.index.counts[: space.n_roots])]
    while len(levels[-1].counts) and len(levels) < space.max_length:
        if len(levels) == 1:
            candidates = _candidate_pairs(baskets, space, budget)
        else:
            candidates = _next_candidates(levels[-1], space, budget)
        levels += _frequent_among(_with_later_levels(candidates, space), baskets, space, budget)
        budget.check(sum(len(level.counts) for level in levels), "itemsets", FEWER_ITEMSETS)
    budget.check(sum(len(level.counts) for level in levels), "itemsets", FEWER_ITEMSETS)
    return [level for level in levels if len(level.counts)]


def _next_candidates(level: Level, space: SearchSpace, budget: Budget) -> Array:
    max_candidates = budget.for_interim_results().max_results
    candidates = generate_candidates(level.items, space.n_roots, max_candidates)
    if candidates is None:
        raise LimitExceeded(
            f"There are more than {max_candidates:,} itemsets of one length to count in each segment (max_results). "
            f"{FEWER_ITEMSETS}, or raise limits.max_results."
        )
    return candidates


def _with_later_levels(candidates: Array, space: SearchSpace) -> list[Array]:
    by_level = [candidates]
    n_spare = MAX_SPECULATIVE_CANDIDATES - len(candidates)
    while n_spare > 0 and by_level[-1].shape[1] < space.max_length and len(by_level[-1]):
        later = generate_candidates(by_level[-1], space.n_roots, n_spare)
        if later is None:
            break
        by_level.append(later)
        n_spare -= len(later)
    return by_level


def _frequent_among(
    by_level: list[Array], baskets: PartitionedBaskets, space: SearchSpace, budget: Budget
) -> list[Level]:
    itemsets = Ragged.concat([Ragged.from_matrix(space.item_ids[candidates]) for candidates in by_level])
    all_counts = count_itemsets(baskets, itemsets, budget)
    counts_by_level = np.split(all_counts, np.cumsum([len(candidates) for candidates in by_level[:-1]], dtype=int))
    levels = []
    for candidates, counts in zip(by_level, counts_by_level, strict=True):
        is_frequent = counts >= space.min_count
        levels.append(Level(candidates[is_frequent], counts[is_frequent]))
    return levels


def _first_partners(space: SearchSpace) -> Array:
    """Return the lowest rank that each root can be paired with."""
    return np.maximum(np.arange(1, space.n_roots + 1), space.first_extension)


def _count_possible_pairs(space: SearchSpace) -> int:
    return int((len(space.item_ids) - _first_partners(space)).sum())


def _candidate_pairs(baskets: PartitionedBaskets, space: SearchSpace, budget: Budget) -> Array:
    """Return pairs of ranks (int32, (n_pairs, 2)) in lexicographic order. All the frequent ones are among them."""
    if _count_possible_pairs(space) <= MAX_SPECULATIVE_CANDIDATES:
        is_possible = np.arange(len(space.item_ids)) >= _first_partners(space)[:, None]
        return np.argwhere(is_possible).astype(np.int32)

    ranks = ranks_by_item(space.item_ids, len(baskets.names))
    masks = {"allowed": ranks >= 0, "anchors": ranks < space.n_roots, "solitary": ranks < space.first_extension}

    def frequent_pairs(part: Baskets) -> tuple[Tally, int]:
        """A pair that this partition does not list has `most_unlisted` baskets here at most."""
        min_count = max(1, -(-space.min_count * len(part) // len(baskets)))
        most_unlisted = min_count - 1
        local_space = make_space(part, min_count, max_length=2, **masks)
        levels, _ = search_levels(local_space, len(ranks), "depth_first", "all", budget.for_interim_results())
        pairs = levels[1] if len(levels) > 1 else Level(np.empty((0, 2), np.int32), np.empty(0, np.int32))
        first, second = np.sort(ranks[pairs.items], axis=1).T
        surplus = pairs.counts - np.int32(most_unlisted)
        return Tally(pl.DataFrame({"first": first, "second": second, "count": surplus})), most_unlisted

    surpluses, most_if_unlisted = baskets.partitions.total("finding pairs", frequent_pairs)
    may_be_frequent = pl.col("count") + most_if_unlisted >= space.min_count
    pairs = surpluses.frame.filter(may_be_frequent).select("first", "second").sort("first", "second")
    return pairs.to_numpy(order="c").astype(np.int32)


def _reports(levels: list[Level], space: SearchSpace, n_items: int, budget: Budget) -> list[LevelReport]:
    """Return the reports of the levelwise engine, which counts only the candidates of frequent itemsets."""
    reports = [LevelReport(length=1, candidates=n_items, survivors=space.n_roots)]
    for length, parents in enumerate(levels[: space.max_length - 1], start=2):
        n_candidates = _count_possible_pairs(space) if length == 2 else len(_next_candidates(parents, space, budget))
        n_survivors = len(levels[length - 1].counts) if length <= len(levels) else 0
        if n_candidates:
            reports.append(LevelReport(length=length, candidates=n_candidates, survivors=n_survivors))
    return reports


def _closed_or_maximal(baskets: PartitionedBaskets, space: SearchSpace, keep: Keep, budget: Budget) -> list[Level]:
    """Choose among the frequent itemsets. Those of one item more than `max_length` decide about the longest."""
    longer_space = replace(space, max_length=space.max_length + 1)
    frequent = _frequent_levels(baskets, longer_space, budget.for_interim_results())
    lattice = build_lattice(_with_item_ids(frequent, space), len(baskets), budget)

    subsets = lattice.links
    if keep == "closed":
        subsets = subsets[lattice.counts[subsets] == lattice.counts[lattice.itemsets.row_ids]]
    is_kept = np.ones(len(lattice.counts), bool)
    is_kept[subsets] = False

    levels = []
    lengths = lattice.itemsets.lengths
    for length in range(1, min(lengths.max(), space.max_length) + 1):
        nodes = np.flatnonzero(is_kept & (lengths == length))
        levels.append(Level(lattice.itemsets.take(nodes).values.reshape(-1, length), lattice.counts[nodes]))
    budget.check(sum(len(level.counts) for level in levels), "itemsets", FEWER_ITEMSETS)
    return levels
