"""Searching the rules of one condition in baskets that are in several partitions.

A significant pair may be rare in every partition, so all pairs are counted. The consequents are taken in blocks, each
with as many pairs as fit in memory, and the usual search runs on each block's counts.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from core.budget import split_by_size
from core.data.baskets import Baskets
from core.data.partitioned_baskets import PartitionedBaskets
from core.data.ragged import Ragged
from core.kernels import Array
from core.mining.allowed_items import AllowedItems
from core.mining.rule_search import SearchResult
from core.rules.ruleset import Rules

_BYTES_PER_PAIR = 120  # while a block is added up and searched


def search_pairs(
    baskets: PartitionedBaskets, allowed_items: AllowedItems, search: Callable[[Baskets, AllowedItems], SearchResult]
) -> SearchResult:
    """Return what `search` would find in the baskets in one piece. It must look for one condition only."""
    partitions = baskets.partitions
    assert partitions.passes

    def search_block(consequents: Array) -> tuple[pl.DataFrame, int]:
        is_in_block = np.zeros(len(baskets.names), bool)
        is_in_block[consequents] = True
        allowed = AllowedItems(allowed_items.antecedent, is_in_block)
        found = search(
            baskets.stand_in(*_as_pairs(partitions.total("counting pairs", partial(_count, allowed)))), allowed
        )
        sides = {name: side.values for name, side in found.rules.sides.items()}
        return pl.DataFrame(sides | found.rules.columns), found.n_candidates

    consequents = np.flatnonzero(allowed_items.consequent)
    max_partners = np.minimum(partitions.total("counting pairs", _count_partners), allowed_items.antecedent.sum())
    blocks = split_by_size(max_partners[consequents], partitions.passes.max_bytes // _BYTES_PER_PAIR)
    results = [partitions.checkpoint(partial(search_block, consequents[block.start : block.stop])) for block in blocks]

    columns = {column.name: column.to_numpy(writable=True) for column in pl.concat(frame for frame, _ in results)}
    antecedents, consequent_sides = (Ragged.from_matrix(columns.pop(name)[:, None]) for name in list(columns)[:2])
    return SearchResult(Rules(antecedents, consequent_sides, columns), sum(n_candidates for _, n_candidates in results))


def _count_partners(baskets: Baskets) -> Array:
    """Return the number of other items in each item's baskets, counted once for each basket."""
    lengths = baskets.items.lengths
    return np.bincount(baskets.items.values, np.repeat(lengths - 1, lengths), minlength=len(baskets.names))


def _count(allowed: AllowedItems, baskets: Baskets) -> csr_array:
    """Return the count of each pair that may be a rule, once, in the row of an item that may be its consequent."""
    rows = baskets.items
    shape = (rows.size, len(baskets.names))

    def as_matrix(entries: Array) -> csr_array:
        matrix = csr_array((entries, rows.values.copy(), rows.offsets.astype(np.int32)), shape=shape)
        matrix.eliminate_zeros()
        return matrix

    weighted_consequents = as_matrix(np.repeat(baskets.weights, rows.lengths) * allowed.consequent[rows.values])
    counts = weighted_consequents.T.tocsr() @ as_matrix(allowed.antecedent[rows.values].astype(np.int32))
    consequents = Ragged(counts.indptr, counts.indices).row_ids
    antecedents = counts.indices
    has_mirror = allowed.consequent[antecedents] & allowed.antecedent[consequents]
    counts.data[has_mirror & (antecedents <= consequents)] = 0
    counts.eliminate_zeros()
    counts.sort_indices()  # Sorted matrices are quicker to add, and smaller when compressed.
    return counts


def _as_pairs(counts: csr_array) -> tuple[Array, Array]:
    consequents = Ragged(counts.indptr, counts.indices).row_ids
    pairs = np.column_stack([np.minimum(consequents, counts.indices), np.maximum(consequents, counts.indices)])
    return pairs.astype(np.int32, copy=False), counts.data
