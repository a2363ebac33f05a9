"""The job kind `itemsets`: the frequent, closed or maximal itemsets."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import polars as pl
from pydantic import model_validator

from core.data.itemise import EncodedDataset
from core.data.ragged import Ragged
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, Result
from core.jobs.scope import Scoped, check_scope, itemised, selected, with_default_bins
from core.jobs.support import Supported, why_no_itemsets
from core.mining.itemsets import Keep, search_levels
from core.mining.lattice import sort_level
from core.mining.levelwise import LevelReport
from core.mining.space import Level, make_space
from core.model import Notices
from core.rules.ruleset import CHUNK_RULES


class ItemsetsParams(Supported, Scoped):
    keep: Keep = "all"
    """`closed`: no superset has the same count. `maximal`: no superset is frequent. Longer than max_length or not."""

    @model_validator(mode="after")
    def _engine_can_keep(self) -> Self:
        if self.engine == "levelwise" and self.keep != "all":
            raise ValueError(f"the engine levelwise lists all frequent itemsets; for keep={self.keep} leave engine out")
        return self


class ItemsetsResult(Result):
    n_itemsets: int
    min_count: int
    levels: list[LevelReport] | None
    """From the engine `levelwise`."""


def check(params: ItemsetsParams, metadata: DatasetMetadata) -> ItemsetsParams:
    return with_default_bins(check_scope(params, metadata), metadata)


def run(params: ItemsetsParams, context: Context) -> Outcome:
    notices = Notices()
    data = itemised(selected(context.dataset, params, notices), params)
    min_count = params.count_for(data.baskets, notices)
    space = make_space(data.baskets, min_count, params.max_length)
    levels, reports = search_levels(space, len(data.baskets.names), params.engine, params.keep, context.budget)
    levels = context.budget.map(sort_level, levels, "sorting itemsets")
    n_itemsets = sum(len(level.counts) for level in levels)
    too_long = f"Every {params.keep} itemset is longer than max_length. Raise it."
    result = ItemsetsResult(
        n_rows=len(data.baskets),
        n_itemsets=n_itemsets,
        min_count=min_count,
        levels=reports,
        warnings=notices,
        empty_reason=None if n_itemsets else why_no_itemsets(data.baskets, min_count) or too_long,
    )
    return Outcome(result, output=_frames(levels, data))


def _frames(levels: list[Level], data: EncodedDataset) -> Iterator[pl.DataFrame]:
    """The commonest first, then the shortest, then by the items' text."""
    itemsets = Ragged.concat([Ragged.from_matrix(level.items) for level in levels])
    counts = np.concatenate([np.empty(0, np.int32), *(level.counts for level in levels)])
    levels.clear()
    order, vocabulary = np.argsort(-counts, kind="stable"), data.vocabulary
    for start in range(0, max(1, len(order)), CHUNK_RULES):
        rows = order[start : start + CHUNK_RULES]
        chunk = itemsets.take(rows)
        labels = {"labels": chunk.to_series(vocabulary.label_series)} if vocabulary.has_labels else {}
        items = chunk.to_series(vocabulary.name_series)
        yield pl.DataFrame(
            {"items": items, **labels, "count": counts[rows], "support": counts[rows] / len(data.baskets)}
        )


KIND = Kind(
    "itemsets",
    ItemsetsParams,
    ItemsetsResult,
    check,
    run,
    examples=[("orders", {"min_support": 0.02, "keep": "closed"})],
)
