"""The usual shapes of JSON, and lists of structs in Parquet."""

import json

import pandas as pd
import polars as pl
import pytest

from core.errors import InvalidInput
from tests.data.test_binary_formats import parquet, seen
from tests.support import read

BASKETS = [["jam", "tea"], ["bun"], ["bun", "oat", "tea"]]
ORDERS = [
    {
        "id": 101 + number,
        "customer": {"city": "Ulm"},
        "tags": ["a", "b", "c", "d"],
        "tax_lines": [{"title": "VAT"}],
        "line_items": [{"title": item, "quantity": 1, "taxes": [{"rate": 7}]} for item in basket],
    }
    for number, basket in enumerate(BASKETS)
]
FRAME = pd.DataFrame({"order": [101, 101, 102], "item": ["tea", "jam", None], "price": [1.5, 2.25, 3.5]})


def baskets_of(data, **options):
    return [sorted(basket) for basket in seen(data, **options).preview]


@pytest.mark.parametrize(
    "data",
    [
        ORDERS,
        "\n".join(map(json.dumps, ORDERS)),
        json.dumps({"orders": ORDERS, "errors": [], "count": 3}),
        json.dumps({"meta": {"page": 1}, "data": {"orders": ORDERS}}),
        json.dumps({str(order["id"]): order for order in ORDERS}),
        json.dumps({"orders": {str(order["id"]): order for order in ORDERS}}),
        pd.DataFrame(ORDERS).to_json(),
        pd.DataFrame(ORDERS).to_json(orient="split"),
        parquet(pl.DataFrame(ORDERS)),
    ],
    ids=["array", "lines", "envelope", "two envelopes", "by id", "by id in envelope", "columns", "split", "parquet"],
)
def test_orders_with_line_items_keep_their_own_fields(data):
    assert baskets_of(data) == BASKETS
    dataset, notices = read(data)
    names = [column.name for column in dataset.table.columns]
    assert names == ["row", "id", "customer.city", "line_items.title", "line_items.quantity"]
    assert notices["other_lists"].examples == ["tags", "tax_lines", "line_items.taxes"]
    assert "item_field_guessed" not in notices


def test_other_fields_that_may_name_the_item_are_offered():
    orders = [{"items": [{"id": 1, "sku": "T1", "name": "tea"}, {"id": 2, "sku": "J1", "name": "jam"}]}]
    assert baskets_of(orders) == [["jam", "tea"]]
    (offered,) = read(orders)[1]["item_field_guessed"].fixes
    assert baskets_of(orders, **offered["options"]) == [["J1", "T1"]]
    assert "item_field_guessed" not in read(orders, **offered["options"])[1]


def test_another_list_is_offered_if_no_name_settles_it():
    rows = [{"seen": ["a", "b", "c"], "bought": ["a", "b"]}]
    assert baskets_of(rows) == [["a", "b", "c"]]
    (offered,) = read(rows)[1]["other_lists"].fixes
    assert baskets_of(rows, **offered["options"]) == [["a", "b"]]


def test_order_lines_with_an_empty_list_of_tags_are_kept():
    lines = [{"order": 1, "item": "tea", "tags": ["new"]}, {"order": 1, "item": "jam", "tags": []}]
    assert baskets_of(lines, basket_column="order", item_column="item") == [["jam", "tea"]]


def test_an_order_with_no_line_items_is_reported():
    orders = [{"items": [{"sku": "a"}, {"sku": "b"}]}, {"items": []}]
    for data in (orders, parquet(pl.DataFrame(orders))):
        assert read(data)[1]["blank_cells"].count == 1


def test_ids_mapped_to_lists_are_baskets():
    by_id = {str(1001 + number): basket for number, basket in enumerate(BASKETS)}
    as_objects = {key: [{"sku": item} for item in basket] for key, basket in by_id.items()}
    lines = "\n".join(json.dumps({key: basket}) for key, basket in by_id.items())
    for text in (json.dumps(by_id), json.dumps(as_objects), json.dumps({"baskets": by_id}), lines):
        assert baskets_of(text) == BASKETS
    assert baskets_of('{"1001": ["tea", "jam"]}') == [["jam", "tea"]]


def test_lists_of_one_length_may_be_baskets_or_columns():
    assert seen(json.dumps(FRAME.to_dict("list"))) == seen(FRAME.to_csv(index=False))
    text = '{"ann": ["tea", "jam"], "bob": ["bun", "tea"]}'
    assert baskets_of(text) == [["jam", "tea"], ["bun", "tea"]]
    assert seen(text, **read(text)[1]["lists_as_baskets"].fixes[0]["options"]).layout == "table"
    text = '{"ann": ["tea", "jam"], "bob": ["bun", "oat"]}'
    assert baskets_of(text, **read(text)[1]["lists_as_columns"].fixes[0]["options"]) == [
        ["jam", "tea"],
        ["bun", "oat"],
    ]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
@pytest.mark.parametrize("index", [[0, 1, 2], [7, 3, 50], ["a", "b", "c"]])
def test_what_pandas_writes_is_read_as_its_csv_is(orient, index):
    assert seen(FRAME.set_axis(index).to_json(orient=orient)) == seen(FRAME.to_csv(index=False))


def test_pandas_values_are_baskets_with_a_fix_that_gives_the_table():
    frame = pd.concat([FRAME, FRAME])
    text = frame.to_json(orient="values")
    (offered,) = read(text)[1]["arrays_as_baskets"].fixes
    assert seen(text, **offered["options"]).preview == seen(frame.to_csv(index=False)).preview
    assert "arrays_as_baskets" not in read([["tea", "jam"], ["jam", "bun"]] * 3)[1]


def test_a_list_can_be_ignored():
    rows = [{"age": 30, "tags": ["a"]}, {"age": 40, "tags": []}]
    assert seen(rows, ignore_columns=["tags"]).preview == [["30"], ["40"]]


def test_a_table_schema_gives_named_indexes_and_dates():
    assert seen(FRAME.set_index("price").to_json(orient="table")).columns[0].name == "price"
    schema = {"fields": [{"name": "day", "type": "datetime"}, {"name": "n", "type": "integer"}]}
    text = json.dumps({"schema": schema, "data": [{"day": 1704164400000, "n": 1704164400000}]})
    assert seen(text).preview == [["2024-01-02 03:00:00", "1704164400000"]]


def test_plain_envelopes_and_single_records():
    assert baskets_of(json.dumps({"data": BASKETS})) == BASKETS
    assert baskets_of('{"id": 1, "items": ["tea", "jam"]}') == [["jam", "tea"]]
    assert seen('{"age": 30, "home": {"city": "Ulm"}}').preview == [["30", "Ulm"]]


def test_text_that_only_starts_as_json_does_is_refused_with_a_fix():
    text = "[[a]];[[b]]\nx;1\ny;2"
    with pytest.raises(InvalidInput) as refusal:
        read(text)
    assert seen(text, **refusal.value.fixes[0]["options"]).n_rows == 2
