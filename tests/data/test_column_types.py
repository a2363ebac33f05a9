"""The less usual types of columns, in Parquet files and in frames."""

import datetime
import io
import os
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.data.test_binary_formats import seen
from tests.data.test_in_memory import read_data
from tests.support import read

INSTANT = datetime.datetime(2024, 1, 1, 2, tzinfo=datetime.UTC)
IDS = [uuid.UUID(int=1), uuid.UUID(int=2**128 - 5)]
KEPT = {
    "float16": (pa.array(np.array([1.5, 0.1], np.float16)), ["1.5", "0.1"]),
    "large float16": (pa.array(np.array([65504, 2], np.float16)), ["65504", "2"]),
    "float32": (pa.array([1.5, 0.1], pa.float32()), ["1.5", "0.1"]),
    "duration": (pa.array([1_000_000_001, 1_500_000_000], pa.duration("ns")), ["1.000000001", "1.5"]),
    "uuid": (pa.array([value.bytes for value in IDS], pa.uuid()), [str(value) for value in IDS]),
    "json": (pa.array(['{"a": 1}', None], pa.json_()), ['{"a": 1}', None]),
    "bytes": (pa.array([b"sixteen letters.", None]), ["sixteen letters.", None]),
}
LEFT_OUT = {
    "period": pa.Table.from_pandas(pd.DataFrame({"a": pd.period_range("2024-01", periods=2, freq="M")}))["a"],
    "wide decimal": pa.array([Decimal("1.5"), Decimal(10**45)], pa.decimal256(50, 2)),
    "map": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int64())),
    "image": pa.array([b"\x89PNG", b"\xff\xd8"]),
}


def table_with(column):
    return pa.table({"key": ["x", "y"], "value": column})


def parquet(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def values_of(result):
    return [row[1] for row in result[0].preview(2, 2)]


def readings(table):
    """The table as it is read from Parquet, from polars and from pandas."""
    return [
        read(parquet(table)),
        read_data(pl.from_arrow(table)),
        read_data(table.to_pandas(types_mapper=pd.ArrowDtype)),
    ]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "+05:30", "-03:00"])
def test_a_zoned_time_is_the_same_instant_as_in_csv(zone):
    table = table_with(pa.array([INSTANT, INSTANT + datetime.timedelta(milliseconds=1)], pa.timestamp("us", zone)))
    text = "key,value\nx,2024-01-01T02:00Z\ny,2024-01-01T02:00:00.001Z"
    assert values_of(read(parquet(table))) == values_of(read(text))
    assert seen(parquet(table)).columns[1].min == "2024-01-01 02:00:00"
    assert values_of(read_data(table.to_pandas())) == values_of(read(text))
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ


@pytest.mark.parametrize("name", KEPT)
def test_values_are_kept(name):
    column, expected = KEPT[name]
    for result in readings(table_with(column)):
        assert values_of(result) == expected


@pytest.mark.parametrize("numbers", [[1.234, 2.345], [Decimal("1.234"), Decimal("2.345")]])
def test_the_option_decimal_is_for_text_and_changes_no_stored_number(numbers):
    table = pa.table({"number": numbers, "text": ["1,234", "2,345"]})
    dataset, _ = read(parquet(table), decimal=",")
    assert dataset.preview(2, 2) == [["1.234", "1.234"], ["2.345", "2.345"]]


def test_times_of_day_keep_their_fractions():
    for result in readings(table_with(pa.array([datetime.time(1, 2, 3, 400), datetime.time(1, 2, 3)]))):
        assert values_of(result) == ["01:02:03.000400", "01:02:03"]


@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_column_that_has_no_spelling_is_left_out_with_a_warning(name):
    data = parquet(table_with(LEFT_OUT[name]))
    assert seen(data).preview == [["x"], ["y"]]
    assert read(data)[1]["unreadable_columns"].examples == ["value"]


def test_a_wide_decimal_is_left_out_without_arrows_schema_too():
    assert seen(parquet(table_with(LEFT_OUT["wide decimal"]), store_schema=False)).preview == [["x"], ["y"]]


def test_a_frames_objects_are_read_as_text():
    frame = pd.DataFrame(
        {"id": IDS, "month": pd.period_range("2024-01", periods=2, freq="M"), "json": [{"a": 1}, None]}
    )
    assert read_data(frame)[0].preview(2, 3) == [[str(IDS[0]), "2024-01", '{"a": 1}'], [str(IDS[1]), "2024-02", None]]
