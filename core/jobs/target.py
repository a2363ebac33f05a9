"""What makes a column a usable target."""

import re
from collections.abc import Sequence

import numpy as np

from core.data.dataset import Dataset, varies_within_baskets
from core.data.profile import Profile
from core.data.table import Column
from core.errors import InvalidInput, quote
from core.model import Notices

MAX_NUMERIC_CLASSES = 20
MAX_CLASSES = 1000
MAX_EXPANDED_ROWS = 50_000_000


def check_target(name: str, profile: Profile) -> str:
    """The column's own spelling of the name."""
    column = profile.column(name, "target")
    name, n_classes = quote(column.name), column.n_distinct
    if not column.per_record:
        raise varies_within_baskets(column.name, "target")
    if n_classes < 2:
        raise single_class(column.name, n_classes)
    n_labelled = profile.n_rows - (column.n_missing if profile.layout == "table" else 0)
    nearly_unique = n_classes >= 5 and n_classes > 0.8 * n_labelled
    too_many = n_classes > (MAX_NUMERIC_CLASSES if column.whole_numbers else MAX_NUMERIC_CLASSES // 2)
    if column.type != "nominal" and (too_many or nearly_unique):
        raise InvalidInput(
            "continuous_target",
            f"target: column {name} has {n_classes:,} different {'dates' if column.type == 'date' else 'numbers'}, so "
            "it is continuous or an id, not a class. Bin it in the file, or upload with it in `categorical` if each "
            "value is a class.",
        )
    if nearly_unique or n_classes > MAX_CLASSES:
        raise InvalidInput(
            "id_target",
            f"target: column {name} has {n_classes:,} different values in {n_labelled:,} rows, so it looks like an id. "
            f"Choose a column of at most {MAX_CLASSES:,} classes, with several rows each.",
        )
    return column.name


def single_class(name: str, n_classes: int) -> InvalidInput:
    found = "a single class" if n_classes else "no value"
    return InvalidInput(
        "single_class", f"target: column {quote(name)} has {found} in these rows. It needs two or more classes."
    )


def labelled_only(dataset: Dataset, target: str, notices: Notices) -> Dataset:
    labelled = dataset.keep_records(dataset.record_column(target, "target").codes >= 0)
    notices.add("unlabelled_rows", f"Rows with no {quote(target)} were left out.", dataset.n_rows - labelled.n_rows)
    return labelled


def check_expandable(profile: Profile) -> None:
    """For the kinds that write a weighted record out as that many."""
    if profile.n_rows > MAX_EXPANDED_ROWS:
        raise InvalidInput(
            "too_many_rows",
            f"This kind of job takes {MAX_EXPANDED_ROWS:,} rows, weights included, and the data set has "
            f"{profile.n_rows:,}. Upload a sample, or use the kind apriori.",
        )


def warn_of_suspect_columns(dataset: Dataset, target: str, ignored: Sequence[str], notices: Notices) -> None:
    """Of columns that would make rules look better than they will prove."""
    classes = dataset.record_column(target, "target")
    columns = [column for column in dataset.feature_columns(ignored) if column.name != classes.name]
    warn_of_ids(columns, notices)
    copies = [column.name for column in columns if _copies(column, classes)]
    detail = "These columns give the target away, and may not be known when you predict. Name them in ignore_columns."
    notices.add("target_leak", detail, len(copies), copies)


def warn_of_ids(columns: list[Column], notices: Notices) -> None:
    ids = [column.name for column in columns if _looks_like_an_id(column)]
    notices.add("id_columns", "These columns look like ids. Name them in ignore_columns.", len(ids), ids)


def _looks_like_an_id(column: Column) -> bool:
    n_rows, present = len(column.codes), column.counts() > 0
    if n_rows < 20 or present.sum() < 0.95 * n_rows or column.type == "date":
        return False
    if column.numbers is None:
        return True
    numbers = column.numbers[present]
    named_so = bool(re.search(r"(^|[\W_])(?i:id|key|no)$|[a-z]I[dD]$", column.name))
    return bool((numbers == np.floor(numbers)).all() and (named_so or np.ptp(numbers) < 2 * n_rows))


def _copies(column: Column, classes: Column) -> bool:
    """Whether its few values, or their absence, remove nearly all the errors of guessing the commonest class."""
    n_values, n_classes, n_rows = len(column.values) + 1, len(classes.values), len(column.codes)
    if n_values > 2 * n_classes + 2 or n_rows < 5 * n_values:
        return False
    table = np.bincount((column.codes + 1) * n_classes + classes.codes, minlength=n_values * n_classes)
    errors = n_rows - table.reshape(n_values, n_classes).max(axis=1).sum()
    return bool(errors < 0.01 * (n_rows - classes.counts().max()))
