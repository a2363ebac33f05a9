"""The columns of a table that could name its baskets."""

from collections.abc import Sequence

import numpy as np

from core.data.diagnosis import column_traits
from core.data.diagnosis.grouping import Grouping
from core.data.diagnosis.hints import role_of
from core.data.table import Column

_MAX_CANDIDATES = 6
_MAX_KEY_COLUMNS = 3
_MIN_GROUPS_FOR_BLOCKS = 20
_MIN_MEAN_SIZE = 1.05
_MIN_MEAN_SIZE_AFTER_SPLIT = 1.2
_MIN_MEAN_SIZE_OF_BLOCKS = 2
_MAX_MEAN_SIZE = 300
_MAX_SIZE_OF_FEW_BASKETS = 40
_MAX_SHARE_MISSING = 0.1
_N_ROWS_FOR_GAPS = 5000
# In a table with more columns than this, a key must be named as one or have its rows together.
_MAX_NARROW_COLUMNS = 8


def candidate_keys(columns: Sequence[Column]) -> list[Grouping]:
    """The groupings that could be baskets, the likeliest first."""
    candidates = [column for column in columns if _could_name_baskets(column, len(columns))]
    candidates.sort(key=lambda column: role_of(column.name) not in ("order", "customer"))
    groupings = []
    for column in candidates[:_MAX_CANDIDATES]:
        grouping = _group_by(column)
        if grouping is None or grouping.mean_size < _MIN_MEAN_SIZE:
            continue
        grouping = _complete_key(grouping, columns)
        if grouping.mean_size <= _MAX_MEAN_SIZE:
            groupings.append(grouping)
    return sorted(groupings, key=_likelihood, reverse=True)


def _likelihood(grouping: Grouping) -> tuple[bool, bool, bool, int, float]:
    first = grouping.key[0]
    is_named_as_order = role_of(first.name) == "order"
    is_id = not column_traits.holds_dates(first)
    return is_named_as_order, grouping.is_contiguous, is_id, -len(grouping.key), grouping.n_groups_in_table


def _could_name_baskets(column: Column, n_columns: int) -> bool:
    if len(column.values) < 2 or column_traits.is_unique(column):
        return False
    role = role_of(column.name)
    is_named = role in ("order", "customer")
    max_size = max(_MAX_MEAN_SIZE if is_named else _MAX_SIZE_OF_FEW_BASKETS, len(column.values))
    if len(column.codes) / len(column.values) > max_size:
        return False  # a few values with many rows each are categories
    if is_named:
        return column.type == "nominal" or column_traits.holds_codes(column)
    if column.numbers is not None and column.numbers[-1] <= 1:
        return False  # a flag
    is_narrow = n_columns <= _MAX_NARROW_COLUMNS
    if role == "date" or column_traits.holds_dates(column):
        return is_narrow and column_traits.holds_dates(column)
    if role not in (None, "id") or not (is_narrow or _starts_in_runs(column)):
        return False
    return column_traits.holds_codes(column) or (is_narrow and column.type == "nominal")


def _starts_in_runs(column: Column) -> bool:
    """Whether no value in the first rows comes back after another, or hardly any."""
    codes = column.codes[:_N_ROWS_FOR_GAPS]
    codes = codes[codes >= 0]
    n_runs = np.count_nonzero(np.diff(codes)) + 1
    return bool(n_runs <= _MIN_MEAN_SIZE_AFTER_SPLIT * np.count_nonzero(np.bincount(codes)))


def _group_by(column: Column) -> Grouping | None:
    """Group by a column that has few blanks, or that has an id on each basket's first line and blanks below it."""
    codes = column.codes[:_N_ROWS_FOR_GAPS]
    is_given = codes >= 0
    has_each_id_once = np.bincount(codes[is_given]).max(initial=0) == 1
    if is_given[0] and has_each_id_once and not is_given.all():
        baskets = np.cumsum(is_given) - 1
        return Grouping([column], np.arange(len(codes)), baskets, len(column.values))
    if 1 - is_given.mean() > _MAX_SHARE_MISSING:
        return None
    grouping = Grouping.by(column)
    return grouping if len(grouping.rows) else None


def _complete_key(grouping: Grouping, columns: Sequence[Column]) -> Grouping:
    """Add the columns that tell a basket from another with the same id, such as the day beside a member's number."""
    if role_of(grouping.key[0].name) == "order" and grouping.is_contiguous:
        return grouping
    while len(grouping.key) < _MAX_KEY_COLUMNS:
        splits = [grouping.split_by(column) for column in columns if _could_split(grouping, column)]
        splits = [split for split in splits if split.mean_size >= _MIN_MEAN_SIZE_AFTER_SPLIT]
        if not splits:
            break
        grouping = max(splits, key=lambda split: (split.n_groups, -len(split.key[-1].values)))
    return grouping


def _could_split(grouping: Grouping, column: Column) -> bool:
    role = role_of(column.name)
    if column in grouping.key or role in ("item", "quantity", "attribute", "count"):
        return False
    is_date = role == "date" or column_traits.holds_dates(column)
    # Receipts that are numbered anew in each shop stand in runs, and each run has one shop.
    has_repeated_runs = (
        not grouping.is_contiguous and len(grouping.rows) >= _MIN_MEAN_SIZE_AFTER_SPLIT * grouping.n_runs
    )
    # The visits of one customer stand in blocks. With few groups, any column may do so by chance.
    may_have_blocks = grouping.is_contiguous and grouping.n_groups >= _MIN_GROUPS_FOR_BLOCKS
    if not is_date and not has_repeated_runs and not may_have_blocks:
        return False
    if not is_date and column.type != "nominal" and not column_traits.holds_codes(column):
        return False
    if grouping.codes(column).min() < 0 or grouping.is_constant(column):
        return False
    if is_date:
        return True
    if has_repeated_runs:
        return grouping.is_constant_in_runs(column)
    blocks = grouping.split_by(column)
    return blocks.n_runs == blocks.n_groups and blocks.mean_size >= _MIN_MEAN_SIZE_OF_BLOCKS
