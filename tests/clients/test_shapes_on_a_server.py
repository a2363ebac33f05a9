"""The options for the shapes of exports, as they reach a server."""

import polars as pl
import pytest

from tests.client import problem
from tests.clients.test_upload_in_memory import read_as_server, read_locally, stored  # noqa: F401

LINES = "who,day,item\n7,mon,a\n7,mon,b\n7,tue,a\n"
FRAME = pl.DataFrame({"id": ["01", "02"], "items": ["a|b", "a"], "n": [1, 2]})


def test_a_repeated_basket_column_keys_baskets_and_predictions(local):
    dataset = local.upload(LINES, basket_column=["who", "day", "who"], item_column="item")
    assert (dataset["n_rows"], dataset["options"]["basket_column"]) == (2, ["who", "day"])
    rules = local.run("apriori", dataset, min_count=1)
    predicted = local.run("predict", dataset, ruleset_id=rules["ruleset_id"])
    ids = [row["id"] for row in local.lines(f"/v1/jobs/{predicted['job_id']}/output")]
    assert ids == [{"who": "7", "day": "mon"}, {"who": "7", "day": "tue"}]


def test_one_basket_column_is_answered_as_a_string(local):
    assert local.upload(LINES, basket_column="who", item_column="item")["options"]["basket_column"] == "who"
    problem(local.send_file(LINES, basket_column="", item_column="item"), 422, "invalid_parameter")


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (FRAME, {"item_column": "items", "item_separator": "|", "weight_column": "n"}),
        (FRAME, {"ignore_columns": ["id"]}),
        (FRAME, {"item_separator": "|", "ignore_columns": ["id", "n"]}),
        (FRAME, {"basket_column": ["id", "n"], "item_column": "items"}),
        (FRAME.with_columns(items=pl.col("items").str.split("|")), {"item_column": "items", "item_separator": ","}),
        (FRAME.with_columns(items=True), {"layout": "one_hot", "ignore_columns": ["id"], "weight_column": "n"}),
    ],
)
def test_a_frame_is_read_by_a_server_as_by_the_library(read_as_server, frame, options):  # noqa: F811
    assert stored(read_as_server(frame, options)) == stored(read_locally(frame, options))
