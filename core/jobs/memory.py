"""Whether a job's data fits in its memory, judged from the data set's profile before anything is loaded.

The figures are bytes at the peak of a job, and leave out its results. `python -m benchmarks segments` checks them.
"""

from typing import Any, NamedTuple

from core.data.profile import Profile
from core.data.table import NameIndex
from core.errors import LimitExceeded
from core.jobs.kind import DatasetMetadata, Kind

BYTES_PER_MB = 1 << 20
MIN_PARTITION_LINES = 1000
PARTITION_SHARE = 0.5  # of the memory; the rest is for the candidates and their counts
_NEEDS_ONE_PIECE = "The kinds apriori, itemsets, findings and recommender can take the data a segment at a time."


class _Costs(NamedTuple):
    per_line: int  # of baskets
    per_line_cell: int  # a cell of another column of order lines
    per_table_cell: int
    per_value: int  # a distinct value of a column

    def of(self, profile: Profile, n_lines: int, column_names: list[str] | None) -> int:
        wanted = profile.names if column_names is None else NameIndex(column_names)
        columns = [column for column in profile.columns if wanted.get(column.name) is not None]
        if profile.is_table:
            per_row = len(columns) * self.per_table_cell
        else:
            per_row = self.per_line + len(columns) * self.per_line_cell
        return n_lines * per_row + sum(column.n_distinct for column in columns) * self.per_value


# No job gets by with less than the first, and the second is enough for the kinds that can go by segment.
_LEAST = _Costs(per_line=16, per_line_cell=4, per_table_cell=8, per_value=24)
_MOST = _Costs(per_line=80, per_line_cell=32, per_table_cell=64, per_value=120)


class MemoryPlan(NamedTuple):
    column_names: list[str] | None  # to load; None is all
    partition_lines: int | None  # the most lines or rows at a time; None if the data is loaded in one piece
    advice: str | None = None  # for the error, if the data may prove too large after all


def plan_memory(kind: Kind[Any], params: Any, metadata: DatasetMetadata, n_lines: int, max_bytes: int) -> MemoryPlan:
    """Decide how a job reads its data, or refuse one that cannot fit."""
    column_names = kind.by_segment.columns(params, metadata) if kind.by_segment else None
    most_bytes = _MOST.of(metadata.profile, n_lines, column_names)
    if most_bytes <= max_bytes:
        return MemoryPlan(column_names, partition_lines=None)

    obstacle = kind.by_segment.obstacle(params) if kind.by_segment else _NEEDS_ONE_PIECE
    if obstacle is None:
        partition_lines = int(n_lines * PARTITION_SHARE * max_bytes / most_bytes)
        return MemoryPlan(column_names, max(MIN_PARTITION_LINES, partition_lines))

    least_bytes = _LEAST.of(metadata.profile, n_lines, column_names)
    advice = (
        f"This {kind.name} job needs all its data in memory at once. That takes at least {_in_mb(least_bytes)} MB, "
        f"and may take {_in_mb(most_bytes)} MB, but the job may use {_in_mb(max_bytes)} MB (max_memory_mb). Raise "
        "that limit, or make the data smaller: upload a sample or fewer columns, or keep the latest days with the "
        f"kind append and keep_days. {obstacle}"
    )
    if least_bytes > max_bytes:
        raise LimitExceeded(advice)
    return MemoryPlan(column_names, partition_lines=None, advice=advice)


def _in_mb(n_bytes: int) -> str:
    return f"{-(-n_bytes // BYTES_PER_MB):,}"
