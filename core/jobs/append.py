"""The job kind `append`: a new data set that holds a history and newer data, and shares their segments."""

from functools import partial

import polars as pl
from pydantic import Field

from core.data.appending import Appender
from core.data.notation import format_number
from core.data.schema import Schema
from core.data.segments import SegmentedDataset
from core.data.times import SECONDS_A_DAY
from core.errors import InvalidInput, quote
from core.jobs.append_checks import check_fits, columns_do_not_fit, misfit_values
from core.jobs.kind import Context, DatasetId, DatasetMetadata, DerivedResult, Kind, Outcome
from core.jobs.params import Names
from core.model import MAX_COUNT, InputModel, Notices

MAX_DATASETS = 1000
MAX_KEEP_DAYS = 100_000
MIN_RECORDS_TO_SUSPECT = 20


class AppendParams(InputModel):
    dataset_ids: list[DatasetId] = Field(max_length=MAX_DATASETS)
    """The data sets to add, the oldest first. With keep_days it may be empty."""
    id_column: Names | None = None
    """The column, or columns, by which a row that comes again is known. For orders the default is the basket's."""
    keep_days: int | None = Field(None, ge=1, le=MAX_KEEP_DAYS)
    """Keep only this many calendar days, the last of which is the latest in the data. It needs time_column."""
    time_column: str | None = None
    """The column of dates that keep_days goes by."""


class AppendResult(DerivedResult):
    n_added: int
    """The orders or rows whose id is new, or that have none."""
    n_replaced: int
    """The earlier orders or rows that were left out, because their id came again."""
    n_dropped: int
    """The orders or rows that were left out by keep_days."""
    n_new_items: int
    """The products that the history did not have."""
    first_day: str | None
    """The first day that keep_days has kept."""


def check(params: AppendParams, metadata: DatasetMetadata) -> AppendParams:
    if not params.dataset_ids and params.keep_days is None:
        raise InvalidInput("invalid_parameter", "dataset_ids is empty. List the data sets to add to the history.")
    schema = metadata.schema()
    n_rows = metadata.profile.n_rows
    for dataset_id in params.dataset_ids:
        newer = metadata.other_dataset(dataset_id)
        schema = check_fits(schema, metadata.options, newer, dataset_id)
        n_rows += newer.profile.n_rows
    if n_rows > MAX_COUNT:
        raise InvalidInput("too_many_rows", f"A data set holds at most {MAX_COUNT:,} rows, and these have {n_rows:,}.")
    values = {"id_column": _id_columns(params, metadata), "time_column": _time_column(params, metadata)}
    return params.model_copy(update=values)


def _id_columns(params: AppendParams, metadata: DatasetMetadata) -> list[str]:
    names = metadata.options.basket_columns if params.id_column is None else params.id_column
    needed = "a column with one value for each order or row"
    columns = [
        metadata.profile.suitable_column(name, "id_column", needed, lambda column: column.per_record) for name in names
    ]
    return list(dict.fromkeys(column.name for column in columns))


def _time_column(params: AppendParams, metadata: DatasetMetadata) -> str | None:
    if params.keep_days is None and params.time_column is None:
        return None
    needed = "a column of dates"
    return metadata.profile.suitable_column(params.time_column, "time_column", needed, lambda c: c.type == "date").name


def run(params: AppendParams, context: Context) -> Outcome:
    notices = Notices()
    history = context.data.segmented()
    appender = Appender(history, params.id_column or [])
    n_added = 0
    n_replaced = 0
    for number, dataset_id in enumerate(params.dataset_ids):
        context.budget.report("appending", number / len(params.dataset_ids))
        newer = context.other_data(dataset_id).segmented()
        _check_all_values_fit(history.schema, newer, dataset_id)
        replacement = appender.add(newer)
        n_added += replacement.n_added
        n_replaced += replacement.n_replaced
    if n_replaced >= MIN_RECORDS_TO_SUSPECT and not n_added:
        detail = (
            "Every id was there already, so the data set has not grown. If the export numbers its orders from 1 each "
            "time, upload with the date as a second basket_column, or give id_column as []."
        )
        notices.add("nothing_new", detail, n_replaced)

    first_day, n_dropped = _drop_old_records(appender, params, context, notices)
    whole = appender.whole()
    result = AppendResult(
        n_rows=whole.n_rows,
        n_added=n_added,
        n_replaced=n_replaced,
        n_dropped=n_dropped,
        n_new_items=_count_new_products(history, whole, notices),
        first_day=first_day,
        warnings=notices,
    )
    return Outcome(result, dataset=whole)


def _check_all_values_fit(history: Schema, newer: SegmentedDataset, newer_id: str) -> None:
    """The check at submission saw only a sample of a column with very many values."""
    newer_names = newer.schema.names
    for column in history.columns:
        newer_type = newer.schema.columns[newer_names.find(column.name, "dataset_ids")].type
        if newer_type == column.type or not column.has_values:
            continue
        for segment in newer.segments:
            texts = newer.load_segment(segment, [column.name]).table.column(column.name, "dataset_ids").values
            if fault := misfit_values(column, texts):
                raise columns_do_not_fit(newer_id, [fault])


def _drop_old_records(
    appender: Appender, params: AppendParams, context: Context, notices: Notices
) -> tuple[str | None, int]:
    """Return the first day that is kept, and the number of records before it."""
    if not (params.keep_days and params.time_column):
        return None, 0
    start = appender.first_day_to_keep(params.time_column, params.keep_days)
    if start is None:
        return None, 0
    n_dropped = appender.drop_before(params.time_column, start, partial(context.budget.report, "dropping old rows"))

    segments = appender.whole().segments
    n_undated = sum(segment.statistics_of(params.time_column)["n_missing"] for segment in segments)
    detail = f"These lines have no {quote(params.time_column)}. An order or row with no date is never dropped."
    notices.add("blank_times", detail, n_undated)
    if n_dropped >= MIN_RECORDS_TO_SUSPECT and n_dropped > sum(segment.n_records for segment in segments):
        last_day = format_number(start + (params.keep_days - 1) * SECONDS_A_DAY, is_date=True)
        detail = f"keep_days left out most of the data. It counted back from {last_day}; check that this date is right."
        notices.add("most_rows_dropped", detail, n_dropped)
    return format_number(start, is_date=True), n_dropped


def _count_new_products(history: SegmentedDataset, whole: SegmentedDataset, notices: Notices) -> int:
    if history.schema.layout == "table":
        return 0
    old = history.catalogue.names
    new: pl.Series = whole.catalogue.names.filter(~whole.catalogue.names.is_in(old.implode()))
    is_respelled = new.str.to_lowercase().is_in(old.str.to_lowercase().implode())
    if history.schema.fold_case:
        return int((~is_respelled).sum())
    detail = "These new products differ from old ones only in case. To merge such, upload all files with fold_case."
    notices.add("case_variants", detail, int(is_respelled.sum()), new.filter(is_respelled))
    return len(new)


KIND = Kind(
    "append",
    AppendParams,
    AppendResult,
    check,
    run,
    examples=[("sales", {"dataset_ids": ["sales"], "keep_days": 300, "time_column": "time"})],
    other_datasets=lambda params: params.dataset_ids,
)
