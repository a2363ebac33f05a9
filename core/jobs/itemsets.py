"""The job kind `itemsets`: the frequent, closed or maximal itemsets."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import polars as pl
from pydantic import model_validator

from core.data.itemise_partitions import Encoded
from core.data.ragged import Ragged
from core.jobs.checks import check_item_params, with_default_bins
from core.jobs.kind import BySegment, Context, DatasetMetadata, Kind, Outcome, Result
from core.jobs.params import ItemParams, LevelParams
from core.jobs.selection import columns_to_mine, encode_partitions, select_partitions
from core.jobs.support import SupportParams, why_no_itemsets
from core.kernels import Array
from core.mining.itemsets import Keep
from core.mining.lattice import sort_level
from core.mining.levelwise import LevelReport
from core.mining.partitioned_itemsets import find_levels, space_of
from core.mining.related_items import RelatedItems
from core.mining.space import Level
from core.model import Notices
from core.rules.ruleset import CHUNK_RULES


class ItemsetsParams(SupportParams, LevelParams, ItemParams):
    keep: Keep = "all"
    """Which itemsets to list. `closed` keeps one if no larger set has the same count, and `maximal` if no larger set
    is frequent. Sets that are longer than max_length count as larger sets too."""

    @model_validator(mode="after")
    def _can_keep(self) -> Self:
        if self.engine == "levelwise" and self.keep != "all":
            raise ValueError(f"the engine levelwise lists all frequent itemsets; for keep={self.keep} leave engine out")
        if len(self.levels) > 1 and self.keep != "all":
            raise ValueError(f"keep={self.keep} would put each product with its own category; give one of the levels")
        return self


class ItemsetsResult(Result):
    n_itemsets: int
    """The number of itemsets in the job's output."""
    min_count: int
    """The least number of rows that an itemset needed, which is what min_support and min_count came to."""
    levels: list[LevelReport] | None
    """With the engine `levelwise`, the numbers of candidates and of frequent itemsets of each length."""


def check(params: ItemsetsParams, metadata: DatasetMetadata) -> ItemsetsParams:
    params = check_item_params(params, metadata)
    return with_default_bins(params, metadata)


def run(params: ItemsetsParams, context: Context) -> Outcome:
    notices = Notices()
    data = encode_partitions(select_partitions(context.data.partitions(), params, notices), params)
    min_count = params.count_for(data.baskets, notices)
    space = space_of(data.baskets, min_count, params.max_length)
    levels, reports = find_levels(data.baskets, space, params.engine, params.keep, context.budget)
    if related := RelatedItems.of(data):
        levels = related.without_related(levels)
    levels = context.budget.map(sort_level, levels, "sorting itemsets")
    n_itemsets = sum(len(level.counts) for level in levels)
    empty_reason = None
    if not n_itemsets:
        all_too_long = f"Every {params.keep} itemset is longer than max_length. Raise it."
        empty_reason = why_no_itemsets(data.baskets, min_count) or all_too_long
    result = ItemsetsResult(
        n_rows=len(data.baskets),
        n_itemsets=n_itemsets,
        min_count=min_count,
        levels=reports,
        warnings=notices,
        empty_reason=empty_reason,
    )
    return Outcome(result, output=_frames(levels, data))


def _frames(levels: list[Level], data: Encoded) -> Iterator[pl.DataFrame]:
    """The commonest itemsets come first, then the shortest, and then they go by their items' text."""
    vocabulary = data.vocabulary
    itemsets = Ragged.concat([Ragged.from_matrix(level.items) for level in levels])
    counts = np.concatenate([np.empty(0, np.int32), *(level.counts for level in levels)])
    levels.clear()  # so that the itemsets are not held twice
    order = np.argsort(-counts, kind="stable")
    for start in range(0, max(1, len(order)), CHUNK_RULES):
        rows = order[start : start + CHUNK_RULES]
        chunk = itemsets.take(rows)
        columns: dict[str, pl.Series | Array] = {"items": chunk.to_series(vocabulary.name_series)}
        if vocabulary.has_labels:
            columns["labels"] = chunk.to_series(vocabulary.label_series)
        columns["count"] = counts[rows]
        columns["support"] = counts[rows] / len(data.baskets)
        yield pl.DataFrame(columns)


KIND = Kind(
    "itemsets",
    ItemsetsParams,
    ItemsetsResult,
    check,
    run,
    examples=[("orders", {"min_support": 0.02, "keep": "closed"})],
    by_segment=BySegment(columns_to_mine),
)
