"""When each basket was bought."""

import numpy as np

from core.data.dataset import Dataset
from core.data.profile import ColumnProfile
from core.data.table import Column
from core.kernels import Array

SECONDS_A_DAY = 86_400


def record_times(dataset: Dataset, column: Column) -> Array:
    """Return the earliest time among each record's lines, or NaN if it has none (float64, n_records)."""
    times = np.full(dataset.n_records, np.nan)
    np.fmin.at(times, dataset.row_records, column.floats())
    return times


def is_time(column: ColumnProfile) -> bool:
    """Dates may differ within a basket, since a till stamps each line. Numbers that do so are something else."""
    return column.type == "date" or (column.type == "numeric" and column.per_record)
