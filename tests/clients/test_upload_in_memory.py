"""What the client sends for data in memory must be read by a server as the library reads the data itself."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from core.data.options import ReadLimits, ReadOptions
from core.data.reading import read_file, read_in_memory
from core.data.storage import dataset_chunks
from rulemine import _upload_in_memory
from rulemine._upload_in_memory import in_memory_file

TABLE = pl.DataFrame(
    {
        "zip": ["10115", "80331", None, "10115"],
        "written": ["01/02/2020", "03/04/2020", "01/02/2020", "n/a"],
        "price": [1.234, float("nan"), 2.5, 1e-9],
        "huge": [1e300, 1234567890123456789.0, 0.1 + 0.2, 1.0],
        "id": [2**62, 2**62 + 1, 3, 4],
        "count": [1, 2, 2, 3],
        "grade": pl.Series(["1", "2", "1", "3"], dtype=pl.Categorical),
        "member": [True, False, None, True],
        "seen": [datetime.datetime(2020, 1, day, 12) for day in (1, 2, 3, 4)],
        "born": [datetime.date(1990, 1, day) for day in (1, 2, 3, 4)],
        "empty": [None] * 4,
        "german": ["1,5", "2,25", "1.000,5", "3"],
    }
)
AMOUNTS = np.array([[1, 0, 0, 2], [0, 0, 0, 0], [3, -1, 0, 1]])
LISTS = pl.DataFrame({"items": [["tea", "007"], [], ["tea"]], "shop": ["1", "2", "3"]})

CASES = {
    "table": (TABLE, {}),
    "table with options": (TABLE, {"numeric": ["zip", "german"], "date_order": "dmy", "weight_column": "count"}),
    "lazy frame": (TABLE.lazy(), {"categorical": ["price"], "missing": ["n/a"]}),
    "pandas": (pd.DataFrame(TABLE.to_dict(as_series=False)).rename_axis("number"), {}),
    "odd names": (pd.DataFrame([["1", "2", "3", 4, "5"]], columns=["a", "a", " b, c ", "b", "^.*$"]), {}),
    "dicts": (TABLE.to_dicts(), {}),
    "order lines": (TABLE, {"basket_column": "count", "item_column": "zip", "quantity_column": "price"}),
    "rows as baskets": (TABLE.select("zip", "count"), {"layout": "baskets"}),
    "column of lists": (LISTS, {}),
    "lists": ([["tea", 7, None], [], ("Tea", 7.0, "a,b")], {"fold_case": True}),
    "array": (AMOUNTS, {}),
    "one-hot array": (AMOUNTS, {"layout": "one_hot"}),
    "one-hot frame": (
        pl.DataFrame({"order": ["01", "02"], "tea": [True, False], "jam": [False, False]}),
        {"layout": "one_hot", "basket_column": "order"},
    ),
    "sparse": (sparse.csr_array(AMOUNTS), {"missing": ["3"]}),
    "sparse with weights": (sparse.csr_array(AMOUNTS), {"layout": "one_hot", "weight_column": "3"}),
}


@pytest.fixture
def read_as_server(tmp_path):
    def read(data, options):
        file, upload_options = in_memory_file(data, options)
        (tmp_path / "upload").write_bytes(file.getvalue())
        return read_file(tmp_path / "upload", ReadOptions(**upload_options), ReadLimits())[0]

    return read


def read_locally(data, options):
    return read_in_memory(data, ReadOptions(**options), ReadLimits())[0]


def stored(dataset):
    return {chunk.section: repr(pl.read_parquet(chunk.data).to_dicts()) for chunk in dataset_chunks(dataset)}


@pytest.mark.parametrize("case", CASES)
def test_the_server_stores_the_data_set_that_the_library_reads(read_as_server, case):
    data, options = CASES[case]
    assert stored(read_as_server(data, options)) == stored(read_locally(data, options))


def test_an_iterator_is_sent_whole(read_as_server):
    assert stored(read_as_server(iter(TABLE.to_dicts()), {})) == stored(read_locally(TABLE.to_dicts(), {}))


def test_a_decimal_comma_in_text_leaves_the_frames_own_numbers_alone(read_as_server):
    frame = pl.DataFrame({"own": [1.234, 2.345], "text": ["1,234", "2,345"]})
    columns = read_as_server(frame, {"decimal": ",", "numeric": ["text"]}).table.columns
    assert [column.numbers.tolist() for column in columns] == [[1.234, 2.345], [1.234, 2.345]]


def test_a_large_sparse_matrix_is_sent_as_its_baskets(read_as_server, monkeypatch):
    monkeypatch.setattr(_upload_in_memory, "MAX_ONE_HOT_CELLS", 5)
    dataset = read_as_server(sparse.csr_array(AMOUNTS), {})
    baskets = [dataset.lines.names.gather(items).to_list() for items in dataset.baskets.items.to_lists()]
    assert (dataset.layout, baskets) == ("baskets", [["0", "3"], [], ["0", "3"]])
