"""What makes a column a usable target."""

from core.data.dataset import Dataset, varies_within_baskets
from core.data.profile import Profile
from core.errors import InvalidInput, quote
from core.model import Notices

MOST_NUMERIC_CLASSES = 20
MOST_CLASSES = 1000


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
    too_many = n_classes > (MOST_NUMERIC_CLASSES if column.whole_numbers else MOST_NUMERIC_CLASSES // 2)
    if column.type != "nominal" and (too_many or nearly_unique):
        raise InvalidInput(
            "continuous_target",
            f"target: column {name} has {n_classes:,} different {'dates' if column.type == 'date' else 'numbers'}, so "
            "it is continuous or an id, not a class. Bin it in the file, or upload with it in `categorical` if each "
            "value is a class.",
        )
    if nearly_unique or n_classes > MOST_CLASSES:
        raise InvalidInput(
            "id_target",
            f"target: column {name} has {n_classes:,} different values in {n_labelled:,} rows, so it looks like an id. "
            f"Choose a column of at most {MOST_CLASSES:,} classes, with several rows each.",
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
