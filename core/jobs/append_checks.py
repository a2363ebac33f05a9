"""Whether a data set can be added to a history: it must have been read in the same way, and have the same columns."""

import polars as pl

from core.data.options import ReadOptions
from core.data.profile import MAX_NAMES_IN_ERROR
from core.data.schema import ColumnSchema, Schema, unreadable
from core.data.table import name_key
from core.errors import InvalidInput, quote, quote_list
from core.jobs.kind import DatasetMetadata

_HOLDS = {"nominal": "text", "numeric": "numbers", "date": "dates"}
# These decide what a basket or an item is, and how much each counts.
_SHARED_OPTIONS = ("basket_column", "item_column", "quantity_column", "weight_column", "fold_case")


def check_fits(history: Schema, options: ReadOptions, newer: DatasetMetadata, newer_id: str) -> Schema:
    """Refuse a data set that does not fit, and otherwise return the schema of both together."""
    schema = newer.schema()
    if schema.layout != history.layout:
        raise InvalidInput(
            "wrong_layout",
            f"dataset_ids: {newer_id} has the layout {schema.layout}, and the history has {history.layout}. Upload it "
            f"with layout={history.layout} and the history's other options.",
        )
    faults = _missing_and_extra(history, schema)
    for column in history.columns:
        position = schema.names.get(column.name)
        if position is not None and (fault := _wrong_type(column, schema.columns[position], position, newer)):
            faults.append(fault)
    if faults:
        raise columns_do_not_fit(newer_id, faults)
    _check_same_options(options, newer.options, newer_id)
    return history.extended_by(schema)


def columns_do_not_fit(newer_id: str, faults: list[str]) -> InvalidInput:
    return InvalidInput(
        "columns_do_not_fit",
        f"dataset_ids: the columns of {newer_id} do not fit the history's. {' '.join(faults[:MAX_NAMES_IN_ERROR])}",
    )


def _missing_and_extra(history: Schema, newer: Schema) -> list[str]:
    history_names = history.names
    newer_names = newer.names
    missing = [name for name in history_names.names if newer_names.get(name) is None]
    extra = [name for name in newer_names.names if history_names.get(name) is None]
    faults = []
    if missing:
        faults.append(f"It lacks {quote_list(missing, MAX_NAMES_IN_ERROR)}, which the file needs even if empty.")
    if extra:
        faults.append(
            f"The history has no {quote_list(extra, MAX_NAMES_IN_ERROR)}; rename that in the file, or upload it with "
            "ignore_columns."
        )
    return faults


def _wrong_type(column: ColumnSchema, newer_column: ColumnSchema, position: int, newer: DatasetMetadata) -> str | None:
    """A small file may leave a type open that the history settles, such as whether 03/04/2025 is in March."""
    has_no_type = not (column.has_values and newer_column.has_values)
    if has_no_type or column.type in (newer_column.type, "nominal"):
        return None
    if newer_column.type != "nominal":
        return f"{quote(column.name)} holds {_HOLDS[newer_column.type]}, and {_HOLDS[column.type]} in the history."
    return misfit_values(column, newer.segmented().load_samples()[position].counts["value"].sort())


def misfit_values(column: ColumnSchema, texts: pl.Series) -> str | None:
    """Say which of these texts the history's column cannot hold, if there are any."""
    misfits = unreadable(texts, column.type, column.notation)
    if misfits.is_empty():
        return None
    return (
        f"{quote(column.name)} holds {_HOLDS[column.type]} in the history, and here has {quote_list(misfits, 3)}; "
        "correct that in the file, or upload it with those values in `missing`."
    )


def _check_same_options(history: ReadOptions, newer: ReadOptions, newer_id: str) -> None:
    for option in _SHARED_OPTIONS:
        wanted = getattr(history, option)
        given = getattr(newer, option)
        if _comparable(wanted) != _comparable(given):
            raise InvalidInput(
                "options_do_not_fit",
                f"dataset_ids: {newer_id} was read with {_described(option, given)}, and the history with "
                f"{_described(option, wanted)}. Upload it with the history's options.",
            )


def _comparable(value: str | list[str] | bool | None) -> object:
    if isinstance(value, list):
        return set(map(name_key, value))
    return name_key(value) if isinstance(value, str) else value


def _described(option: str, value: object) -> str:
    return f"{option} {quote(value)}" if value else f"no {option}"
