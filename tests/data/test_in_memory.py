"""Frames, arrays and lists give what the same data give as a file."""

import datetime
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from core.data.basket_dataset import BasketDataset
from core.data.options import ReadLimits, ReadOptions
from core.data.reading import read_in_memory
from core.errors import InvalidInput
from tests.data.test_binary_formats import parquet
from tests.support import read

ORDERS = {"basket_column": "order", "item_column": "item"}
BASKETS = [["tea", "jam"], [], ["tea", " milk", "tea"], ["Tea"]]


def read_data(data, **options):
    dataset, notices = read_in_memory(data, ReadOptions(**options), ReadLimits())
    return dataset, {notice.code: notice for notice in notices}


def contents(result):
    """Everything that a data set and its warnings hold, in a form that can be compared."""
    dataset, notices = result
    assert dataset.n_rows > 0
    found = {"layout": dataset.layout, "notices": notices}
    found["weights"] = None if dataset.weights is None else dataset.weights.tolist()
    for column in dataset.table.columns:
        numbers = None if column.numbers is None else column.numbers.tolist()
        found["column", column.name] = (column.type, column.codes.tolist(), column.values.to_list(), numbers)
    if isinstance(dataset, BasketDataset):
        found["baskets"] = (dataset.baskets.names, dataset.baskets.items.to_lists(), dataset.product_labels)
    return found


def columns_of(result):
    return {column.name: column for column in result[0].table.columns}


def random_columns(seed):
    rng = np.random.default_rng(seed)
    n_rows = 60

    def draw(values):
        return [values[i] for i in rng.integers(len(values), size=n_rows)]

    orders = rng.integers(5, 20, n_rows)
    if seed % 2:
        orders.sort()
    start = datetime.datetime(2024, 3, 30, 12)
    return {
        "order": orders.tolist(),
        "code": [f"A{order}" for order in orders],
        "copies": (orders % 3 + 1).tolist(),
        "item": draw(["tea", "Tea", " jam", "milk", "unknown", None]),
        "far": draw([-(10**12), 7, 10**12]),
        "quantity": draw([-1, 1, 2, 3]),
        "price": draw([0.1, 1.234, 2.0, 1 / 3, None]),
        "ratio": draw([0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, float("inf")]),
        "paid": draw([True, False, None]),
        "day": draw([datetime.date(2024, 1, 2), datetime.date(2024, 2, 1), None]),
        "time": draw([start + datetime.timedelta(hours=9 * i, milliseconds=i) for i in range(4)] + [None]),
    }


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options",
    [
        {"layout": "table"},
        {"weight_column": "copies", "missing": ["unknown", "7"], "categorical": ["price"], "numeric": ["ratio"]},
        ORDERS,
        {"basket_column": "code", "item_column": "far", "label_column": "item", "weight_column": "copies"},
        {**ORDERS, "quantity_column": "quantity", "fold_case": True},
    ],
)
def test_a_frame_is_read_as_its_csv_is(seed, options):
    columns = random_columns(seed)
    frame = pl.DataFrame(columns).with_columns(
        zoned=pl.col("time").dt.replace_time_zone("Europe/Berlin"),
        single=pl.col("price").cast(pl.Float32),
        category=pl.col("item").cast(pl.Categorical),
    )
    assert contents(read_data(frame.lazy(), **options)) == contents(read(frame.write_csv(), **options))

    frame = pd.DataFrame(columns)
    frame["zoned"] = frame["time"].dt.tz_localize("+05:30")
    frame["single"] = frame["price"].astype("float32")
    frame["category"] = frame["item"].astype("category")
    frame["objects"] = frame["item"].astype(object).where(frame["quantity"] > 1, pd.NA)
    frame["nullable"] = frame["quantity"].astype("Int64").where(frame["quantity"] > 0)
    frame["flag"] = frame["paid"].astype("boolean")
    frame[7] = pd.Series([1, "two", 2.5, True] * 15, dtype=object)
    before = frame.copy(deep=True)
    assert contents(read_data(frame, **options)) == contents(read(frame.to_csv(index=False), **options))
    pd.testing.assert_frame_equal(frame, before)


def test_real_order_lines_are_read_as_their_file_is(shared):
    path = shared / "data/real/online-retail-2010-12.csv"
    options = {"basket_column": "InvoiceNo", "item_column": "StockCode", "label_column": "Description"}
    options |= {"quantity_column": "Quantity", "date_order": "mdy"}
    expected = contents(read(path.read_bytes(), **options))
    for frame in (pd.read_csv(path), pl.read_csv(path, infer_schema_length=None)):
        found = contents(read_data(frame, **options))
        assert found.keys() == expected.keys()
        for key, value in expected.items():
            if key[0] == "column" and value[0] == "numeric":
                # The frame no longer knows whether the file had 2.1 or 2.10.
                assert (found[key][1], found[key][3]) == (value[1], value[3])
            else:
                assert found[key] == value, key


def test_text_stays_text_unless_an_option_says_otherwise():
    frame = pl.DataFrame(
        {"grade": ["1", "2"] * 15, "size": [f"{i},5" for i in range(30)], "day": ["01/02/2024"] * 30, "x": [1.234] * 30}
    )
    result = read_data(frame)
    assert [column.type for column in columns_of(result).values()] == ["nominal", "nominal", "nominal", "numeric"]
    assert "'size'" in result[1]["numbers_as_text"].detail
    assert "'day'" in result[1]["dates_as_text"].detail

    result = read_data(frame, numeric=["size"], decimal=",", date_order="dmy")
    assert set(result[1]) == {"constant_columns"}
    assert columns_of(result)["size"].numbers[0] == 0.5
    assert columns_of(result)["x"].numbers.tolist() == [1.234]
    assert columns_of(result)["day"].numbers[0] == datetime.datetime(2024, 2, 1, tzinfo=datetime.UTC).timestamp()


def test_numbers_and_instants_are_exact():
    numbers = np.sort(np.random.default_rng(0).normal(size=50) * 10.0 ** np.arange(-25, 25))
    instant = datetime.datetime(2024, 1, 1, 2, 0, 0, 250_000, tzinfo=datetime.UTC)
    columns = {"x": numbers, "whole": [17850.0, np.nan] * 25, "time": [instant] * 50}
    in_polars = pl.DataFrame(columns).with_columns(pl.col("time").dt.convert_time_zone("America/New_York"))
    for frame in (in_polars, pd.DataFrame(columns)):
        found = columns_of(read_data(frame))
        assert found["x"].numbers.tolist() == numbers.tolist()
        assert found["whole"].values.to_list() == ["17850"]
        assert found["time"].numbers.tolist() == [instant.timestamp()]


def test_an_index_is_a_column_only_if_it_is_named():
    frame = pd.DataFrame({"item": ["tea", "jam", "tea"]}, index=[4, 4, 9])
    assert list(columns_of(read_data(frame))) == ["item"]
    assert read_data(frame.rename_axis("order"), **ORDERS)[0].n_rows == 2


def test_lists_of_items_are_read_as_json_is():
    expected = contents(read(BASKETS))
    for data in (BASKETS, (iter(basket) for basket in BASKETS), pd.Series(BASKETS), pl.Series(BASKETS)):
        assert contents(read_data(data)) == expected
    assert contents(read_data([np.array([1, 10]), (2, "1", None)])) == contents(read([[1, 10], [2, "1", None]]))
    assert contents(read_data(pl.DataFrame({"a": ["x", "y"], "b": [1, None]}), layout="baskets")) == contents(
        read([["x", 1], ["y", None]])
    )


def test_dicts_and_a_column_of_lists_are_read_as_json_and_parquet_are():
    rows = [{"age": 30, "home": {"city": "Ulm"}}, {"age": 41.5}, {"age": None, "home": {"city": "Rome"}}]
    assert contents(read_data(rows)) == contents(read(rows))
    rows = [{"age": 30 + i, "items": basket} for i, basket in enumerate([*BASKETS, None])]
    for data in (rows, pd.DataFrame(rows), pl.DataFrame(rows)):
        assert contents(read_data(data)) == contents(read(parquet(pl.DataFrame(rows))))


def test_an_array_is_a_table():
    array = np.array([["a", 1, 0.5], [None, 2, np.nan], ["b", None, 1.5]], dtype=object)
    assert contents(read_data(array)) == contents(read("x0,x1,x2\na,1,0.5\n,2,\nb,,1.5", layout="table"))
    assert contents(read_data(np.array([[1.0, 0.5], [2.0, 3.0]]))) == contents(read("x0,x1\n1,0.5\n2,3.0"))


@pytest.mark.parametrize("options", [{}, {"basket_column": "3"}, {"weight_column": "0", "missing": ["-1"]}])
def test_sparse_and_boolean_tables_are_read_as_one_hot_files_are(options):
    options = {"layout": "one_hot", **options}
    amounts = np.random.default_rng(1).choice([0, 0, 0, 1, 2, -1], size=(30, 12))
    amounts[:, 0] = np.abs(amounts[:, 0])
    frame = pd.DataFrame(amounts)
    expected = contents(read(frame.to_csv(index=False), **options))
    for data in (sparse.csr_matrix(amounts), sparse.coo_array(amounts), frame.astype(pd.SparseDtype(int, 0)), frame):
        assert contents(read_data(data, **options)) == expected

    frame = frame > 0
    text = frame.to_csv(index=False)
    for data in (frame, frame.astype(pd.SparseDtype(bool, False)), pl.read_csv(io.StringIO(text))):
        assert contents(read_data(data, layout="one_hot")) == contents(read(text, layout="one_hot"))


def test_a_sparse_matrix_is_never_made_dense():
    matrix = sparse.coo_array(([1, 1], ([0, 999_999], [5, 59_999])), shape=(1_000_000, 60_000))
    dataset, _ = read_data(matrix)
    assert dataset.n_rows == 1_000_000
    assert dataset.preview(1, 5) == [["5"]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (["tea,jam", "tea"], {}, "Basket 1 is the text 'tea,jam'"),
        ([["tea"], 3], {}, "Basket 2 is '3'"),
        ([["tea", ["jam"]]], {}, "where a single value belongs"),
        ([["\ud800"]], {}, "not valid text"),
        (pl.DataFrame({"a": [b"\xff"]}), {}, "not valid text"),
        ({"a": [1]}, {}, "type dict"),
        ([], {}, "no rows"),
        ([[], []], {}, "No basket"),
        (pd.DataFrame({"a": []}), {}, "no rows"),
        (pl.DataFrame({"a": [[1]], "b": [[2]]}), {}, "Only one column may hold lists"),
        (sparse.eye(2), {"layout": "table"}, "one_hot"),
        (BASKETS, {"delimiter": ";"}, "`delimiter` is for files"),
        (BASKETS, {"encoding": "cp1252"}, "`encoding` is for files"),
        (BASKETS, {"sheet": "1"}, "`sheet` is for files"),
        (BASKETS, {"skip_rows": 0}, "`skip_rows` is for files"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(data, options, message):
    with pytest.raises(InvalidInput, match=message):
        read_data(data, **options)


def test_neither_pandas_nor_pyarrow_is_needed():
    program = """
import sys
sys.modules["pyarrow"] = None
from core.data.options import ReadLimits, ReadOptions
from core.data.reading import read_in_memory
read_in_memory([["tea"]], ReadOptions(), ReadLimits())
assert "pandas" not in sys.modules
import pandas as pd
frame = pd.DataFrame({"a": ["x", None], "b": pd.array([1, None]), "c": pd.to_datetime(["2024-01-02"] * 2, utc=True)})
print(*(column.type for column in read_in_memory(frame, ReadOptions(), ReadLimits())[0].table.columns))
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["nominal", "numeric", "date"]


def test_integers_too_long_for_a_float_are_never_merged():
    for ids in ([2**62, 2**62 + 1], [2**70, 2**70 + 1]):
        column = columns_of(read_data([{"id": number} for number in ids]))["id"]
        assert column.values.to_list() == [str(number) for number in ids]
