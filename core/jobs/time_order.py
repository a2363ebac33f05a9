"""The order of baskets in time: by a column of dates, or else by their place in the file."""

import numpy as np
import polars as pl

from core.data.dataset import Dataset
from core.data.partitions import Partitions
from core.data.times import record_times
from core.data.totals import Same
from core.errors import quote
from core.kernels import Array
from core.model import Notices

MIN_CORRELATION_WITH_TIME = 0.8  # of the baskets' order in the file


def places_in_time(records: Partitions[Dataset], n_records: int, time_column: str | None, notices: Notices) -> Array:
    """Return each record's place from 0 for the oldest (int32). Those with the same time keep the file's order."""
    if time_column is None:
        _warn_if_not_in_order(records, notices)
        return np.arange(n_records, dtype=np.int32)

    def find_places() -> tuple[Array, int]:
        times = _times(records, time_column)
        is_blank = np.isnan(times)
        places = np.empty(n_records, np.int32)
        places[np.argsort(np.where(is_blank, -np.inf, times), kind="stable")] = np.arange(n_records, dtype=np.int32)
        return places, int(is_blank.sum())

    places, n_blank = records.checkpoint(find_places)
    notices.add("blank_times", f"Baskets with no {quote(time_column)} were taken to be the oldest.", n_blank)
    return places


def _times(records: Partitions[Dataset], name: str) -> Array:
    def times_of(dataset: Dataset) -> pl.DataFrame:
        return pl.DataFrame({"time": record_times(dataset, dataset.table.column(name, "time_column"))})

    return records.total("reading times", times_of)["time"].to_numpy()


def _warn_if_not_in_order(records: Partitions[Dataset], notices: Notices) -> None:
    """Many shops export the newest order first, or sort by customer."""

    def date_columns(dataset: Dataset) -> Same:
        return Same([column.name for column in dataset.table.columns if column.type == "date"])

    names = records.total("reading times", date_columns).value
    if names and not records.checkpoint(lambda: any(_rises(_times(records, name)) for name in names)):
        detail = (
            "The last baskets of the file were taken to be the latest, but the file is not in the order of its dates. "
            "Give one of these columns as time_column."
        )
        notices.add("not_in_time_order", detail, len(names), names)


def _rises(times: Array) -> bool:
    known = times[~np.isnan(times)]
    if len(known) < 2:
        return True
    places = np.argsort(known, kind="stable")
    return np.corrcoef(places, np.arange(len(known)))[0, 1] >= MIN_CORRELATION_WITH_TIME
