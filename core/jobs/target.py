"""What makes a column a usable target."""

from collections.abc import Sequence

from core.data.dataset import Dataset, varies_within_baskets
from core.data.profile import ColumnProfile
from core.data.values import ValueIndex
from core.errors import InvalidInput, quote, quote_list
from core.jobs.kind import DatasetMetadata
from core.jobs.layout_checks import checks_for
from core.model import Notices

MAX_CLASSES = 1000
MAX_WHOLE_NUMBER_CLASSES = 20
MAX_FRACTIONAL_CLASSES = 10
# A column is taken for an id if it has this many values, and they are this share of its rows.
MIN_ID_VALUES = 5
ID_SHARE = 0.8


def check_target(name: str, metadata: DatasetMetadata) -> str:
    """Refuse a column that does not hold classes. Returns the data set's own spelling of its name."""
    if not name:
        raise InvalidInput("invalid_parameter", "target is empty. Name a column, or leave it out.")
    column = metadata.profile.column(name, "target")
    n_classes = column.n_distinct
    if not column.per_record:
        raise varies_within_baskets(column.name, "target")
    if n_classes < 2:
        raise single_class(column.name, n_classes)
    n_labelled = checks_for(metadata).count_labelled(column)
    is_nearly_unique = n_classes >= MIN_ID_VALUES and n_classes > ID_SHARE * n_labelled
    max_numbers = MAX_WHOLE_NUMBER_CLASSES if column.whole_numbers else MAX_FRACTIONAL_CLASSES
    if column.type != "nominal" and (is_nearly_unique or n_classes > max_numbers):
        raise _continuous_target(column)
    if is_nearly_unique or n_classes > MAX_CLASSES:
        raise InvalidInput(
            "id_target",
            f"target: column {quote(column.name)} has {n_classes:,} different values in {n_labelled:,} rows, so it "
            f"looks like an id. Choose a column of at most {MAX_CLASSES:,} classes, with several rows each.",
        )
    return column.name


def may_be_a_target(column: ColumnProfile, metadata: DatasetMetadata) -> bool:
    try:
        check_target(column.name, metadata)
    except InvalidInput:
        return False
    return True


def _continuous_target(column: ColumnProfile) -> InvalidInput:
    values = "dates" if column.type == "date" else "numbers"
    return InvalidInput(
        "continuous_target",
        f"target: column {quote(column.name)} has {column.n_distinct:,} different {values}, so it is continuous or an "
        "id, not a class. Bin it in the file, or upload with it in `categorical` if each value is a class.",
    )


def single_class(name: str, n_classes: int) -> InvalidInput:
    found = "a single class" if n_classes else "no value"
    return InvalidInput(
        "single_class", f"target: column {quote(name)} has {found} in these rows. It needs two or more classes."
    )


def find_class(spellings: Sequence[str], classes: list[str], option: str) -> int:
    """Return the position of the class that `option` names. The first spelling is as typed, and is tried first."""
    for spelling in spellings:
        for fold_case in (False, True):
            position = ValueIndex(classes, fold_case).get(spelling)
            if position is not None:
                return position
    raise InvalidInput("invalid_parameter", f"{option} is {quote(spellings[0])}. Choose from: {quote_list(classes)}.")


def labelled_only(dataset: Dataset, target: str, notices: Notices) -> Dataset:
    has_class = dataset.record_column(target, "target").codes >= 0
    labelled = dataset.keep_records(has_class)
    notices.add("unlabelled_rows", f"Rows with no {quote(target)} were left out.", dataset.n_rows - labelled.n_rows)
    return labelled
