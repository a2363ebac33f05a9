"""Warnings of columns that make rules look better than they will prove: ids, times, and copies of the target."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from core.data.codes import cross_tabulate
from core.data.column_summaries import summarise_columns
from core.data.dataset import Dataset
from core.data.partitions import Partitions
from core.data.table import Column
from core.data.times import SECONDS_A_DAY
from core.kernels import Array
from core.model import Notices

MIN_ROWS_FOR_AN_ID = 20
MIN_DISTINCT_SHARE = 0.95  # of an id column's rows
MIN_ROWS_PER_VALUE = 5  # with fewer, a column could match the classes by chance
MAX_ERRORS_LEFT = 0.01  # by a copy of the target, as a share of the errors of guessing the commonest class
# Times that span longer than this are more likely births than events.
MAX_YEARS_OF_EVENTS = 20
SECONDS_A_YEAR = 365.25 * SECONDS_A_DAY
FIRST_YEAR = 1950
LAST_YEAR = 2100

_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key|no)$|[a-z]I[dD]$")  # such as order_no or customerId


def warn_of_suspect_columns(
    records: Partitions[Dataset], target: str, ignored: Sequence[str], notices: Notices
) -> None:
    """Warn of the columns that look like ids, and of those that give the target away."""
    ids = []
    leaks = []
    for column, classes, repeats in _columns_with_classes(records, target, ignored):
        if column.name == classes.name:
            continue
        if _looks_like_an_id(column, repeats):
            ids.append(column.name)
        if _gives_away(column, classes, repeats):
            leaks.append(column.name)
    _warn_of_id_names(ids, notices)
    detail = "These columns give the target away, and may not be known when you predict. Name them in ignore_columns."
    notices.add("target_leak", detail, len(leaks), leaks)


def _columns_with_classes(
    records: Partitions[Dataset], target: str, ignored: Sequence[str]
) -> Iterator[tuple[Column, Column, Array | None]]:
    """Yield each column, the classes of its rows, and how many records each row stands for, or None for one each."""
    if dataset := records.whole:
        classes = dataset.record_column(target, "target")
        for column in dataset.feature_columns(ignored):
            yield column, classes, None
        return
    for summary in summarise_columns(records, target, ignored):
        assert summary.classes
        yield summary.column, summary.classes, summary.n_records


def warn_of_times(columns: Iterable[Column], notices: Notices) -> None:
    """Warn of the dates and years among the columns that a classifier's rules read. Random folds hide their harm."""
    names = [column.name for column in columns if _looks_like_times_of_events(column)]
    detail = (
        "Some rules read these dates or years. If those say when a row arose, the rules will not hold for later rows. "
        "Name such a column in time_column or ignore_columns."
    )
    notices.add("time_columns", detail, len(names), names)


def _looks_like_times_of_events(column: Column) -> bool:
    if column.numbers is None or not len(column.numbers):
        return False
    first = column.numbers[0]
    last = column.numbers[-1]
    if column.type == "date":
        return bool(last - first <= MAX_YEARS_OF_EVENTS * SECONDS_A_YEAR)
    are_years = column.has_whole_numbers and first >= FIRST_YEAR and last <= LAST_YEAR
    return bool(are_years and last - first <= MAX_YEARS_OF_EVENTS)


def warn_of_ids(columns: list[Column], notices: Notices) -> None:
    _warn_of_id_names([column.name for column in columns if _looks_like_an_id(column)], notices)


def _warn_of_id_names(names: list[str], notices: Notices) -> None:
    notices.add("id_columns", "These columns look like ids. Name them in ignore_columns.", len(names), names)


def _looks_like_an_id(column: Column, repeats: Array | None = None) -> bool:
    """`repeats` says how many records each of the column's rows stands for."""
    n_rows = len(column.codes) if repeats is None else repeats.sum()
    occurs = column.counts() > 0
    if n_rows < MIN_ROWS_FOR_AN_ID or occurs.sum() < MIN_DISTINCT_SHARE * n_rows or column.type == "date":
        return False
    if column.numbers is None:
        return True
    numbers = column.numbers[occurs]
    are_whole = (numbers == np.floor(numbers)).all()
    are_nearly_consecutive = np.ptp(numbers) < 2 * n_rows
    return bool(are_whole and (are_nearly_consecutive or _ID_NAME.search(column.name)))


def _gives_away(column: Column, classes: Column, repeats: Array | None) -> bool:
    """Whether the column's few values, or their absence, tell the class of nearly every row."""
    n_values = len(column.values) + 1  # missing counts as a value
    n_classes = len(classes.values)
    n_rows = len(column.codes) if repeats is None else repeats.sum()
    if n_values > 2 * (n_classes + 1) or n_rows < MIN_ROWS_PER_VALUE * n_values:
        return False
    contingency = cross_tabulate(column.codes + 1, classes.codes, (n_values, n_classes), repeats)
    errors_with_column = n_rows - contingency.max(axis=1).sum()
    errors_without = n_rows - classes.counts(repeats).max()
    return bool(errors_with_column < MAX_ERRORS_LEFT * errors_without)
