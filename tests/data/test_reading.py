import gzip

import numpy as np
import pytest

from core.data.filters import Range
from core.data.options import ReadLimits
from core.data.profile import profile_of
from core.data.storage import dataset_chunks, open_dataset
from core.data.where import select
from core.errors import RulemineError
from tests.support import read

BASKETS = [["bread", "milk"], ["milk"], ["bread", "jam", "milk"], ["jam", "tea"]]
ORDERS = {"basket_column": "order", "item_column": "item"}


def baskets_of(dataset):
    return [[dataset.baskets.names[item] for item in basket] for basket in dataset.baskets.items.to_lists()]


def table_of(dataset):
    """Each column's type and values, as they were understood."""
    profile = profile_of(dataset, [])
    return {
        c.name: (c.type, list(cells))
        for c, cells in zip(profile.columns, zip(*profile.preview, strict=True), strict=True)
    }


@pytest.mark.parametrize(
    "data",
    [
        "bread,milk\nmilk\nbread,jam,milk\njam,tea\n",
        "\ufeffbread; milk\r\nmilk\r\n\r\n bread ;jam;milk\r\njam;tea",
        "bread\tmilk\rmilk\rbread\tjam\tmilk\rjam\ttea\r",
        'sep=|\n"bread"|"milk"\n"milk"\n"bread"|"jam"|"milk"\n"jam"|"tea"\n',
        "Sales in March\n\nbread,milk\nmilk\nbread,jam,milk\njam,tea\n",
        "Items\nbread,milk\nmilk\nbread,jam,milk\njam,tea\n",
        gzip.compress(b"bread,milk\nmilk\nbread,jam,milk\njam,tea\n", mtime=0),
        BASKETS,
        [{"id": number, "items": basket} for number, basket in enumerate(BASKETS)],
        '["bread", "milk"]\n["milk"]\n["bread", "jam", "milk"]\n["jam", "tea"]\n',
    ],
)
def test_a_basket_file_is_read_unasked_however_it_was_saved(data):
    assert baskets_of(read(data)[0]) == BASKETS


def test_integers_between_spaces_are_baskets_even_if_all_are_as_long():
    assert baskets_of(read("1 2 \n2 10 \n")[0]) == [["1", "2"], ["10", "2"]]


@pytest.mark.parametrize(
    "data",
    [
        "name,price,day\ntea,1234.5,2024-01-31\njam,,2024-02-01\n",
        "Prices;;\n;;\nname;price;day\ntea;1.234,5;31.01.2024\n;;\njam;n/a;01.02.2024\n",
        'name,price,day,\ntea,"$1,234.50",1/31/2024,\njam,?,2/1/2024,\n',
        "\tname\tprice\tday\n\ttea\t1 234,5\t31 Jan 2024\n\tjam\t\t1 Feb 2024\n",
        "Exported:,today\n\nname,price,day\ntea,1.2345E3,31-Jan-24\njam,NULL,01-Feb-24\n",
        [{"name": "tea", "price": 1234.5, "day": "2024-01-31T00:00:00Z"}, {"name": "jam", "day": "2024-02-01"}],
    ],
)
def test_a_table_is_read_unasked_however_it_was_saved(data):
    assert table_of(read(data)[0]) == {
        "name": ("nominal", ["tea", "jam"]),
        "price": ("numeric", ["1234.5", None]),
        "day": ("date", ["2024-01-31", "2024-02-01"]),
    }


@pytest.mark.parametrize(
    ("data", "code", "names", "remedy"),
    [
        ("oat,fig,rye\nfig,,\nrye,oat,\n", "ambiguous_layout", "Row 1", {"layout": "baskets"}),
        ("1,red\n2,blue\n3,red\n", "ambiguous_layout", "Row 1", {"layout": "table"}),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n9,0,1\n", "ambiguous_layout", "row 3", {"layout": "table"}),
        ('a,b\nx,"1,234"\ny,"5,678"\n', "ambiguous_number", "row 2", {"decimal": ","}),
        ("a;b\nx;1.234\ny;5.678\n", "ambiguous_number", "row 2", {"decimal": "."}),
        ("a,b\nx,01/02/2024\ny,03/04/2024\n", "ambiguous_date", "row 2", {"date_order": "dmy"}),
        ("Weekly sales\n" + "a,b\na\n" * 10, "ambiguous_title", "Row 1", {"skip_rows": 1}),
        ("a,b\ncrème,1\n".encode("cp1252"), "wrong_encoding", "UTF-8", {"encoding": "cp1252"}),
        ("a\tb\ncrème\t1\n".encode("utf-16"), "wrong_encoding", "UTF-8", {"encoding": "utf-16"}),
    ],
)
def test_a_file_that_can_be_read_in_two_ways_names_the_row_and_the_option(data, code, names, remedy):
    with pytest.raises(RulemineError) as refusal:
        read(data)
    assert refusal.value.code == code
    assert names in refusal.value.detail
    assert next(iter(remedy)) in refusal.value.detail
    assert read(data, **remedy)[0].n_rows > 0


@pytest.mark.parametrize(
    ("data", "options", "code"),
    [
        ("", {}, "empty_file"),
        ("a,b\n", {}, "empty_file"),
        ("[]", {}, "empty_file"),
        ('[["a"], ["b"', {}, "invalid_json"),
        ("[" * 100_000, {}, "too_deep"),
        ('[[["a"]]]', {}, "too_deep"),
        ('[["\\ud800"]]', {}, "wrong_encoding"),
        ('a,b\n"x,1\ny,2\n', {}, "broken_quotes"),
        ("a,b\n" + "x,1\n" * 2000 + "x,y,1\n", {}, "ragged_rows"),
        (gzip.compress(b"a,b\n1,2\n" * 100, mtime=0)[:-9], {}, "unreadable_file"),
        ("order,product\n1,a\n", ORDERS, "unknown_column"),
        ("order,item,n\n1,a,two\n", ORDERS | {"quantity_column": "n"}, "not_a_number"),
        ("order,item,n\n1,a,9.99\n", ORDERS | {"weight_column": "n"}, "invalid_weight"),
        ("order,item,n\n1,a,2\n1,b,3\n", ORDERS | {"weight_column": "n"}, "invalid_weight"),
        ("id,tea\nann,1\n", {"layout": "one_hot"}, "not_a_number"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_refused_with_its_cause(data, options, code):
    with pytest.raises(RulemineError) as refusal:
        read(data, **options)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("data", "limit"),
    [
        (gzip.compress(b"a,b\n" * 1000, mtime=0), {"max_decompressed_bytes": 1000}),
        ("a,b,c\n1,2,3\n", {"max_columns": 2}),
        ("a,b\n1,abcdef\n", {"max_cell_length": 5}),
        ("a,b,c\na\n", {"max_basket_length": 2}),
        ('[["a", "b"]]', {"max_json_file_bytes": 5}),
    ],
    ids=lambda value: str(value)[:25],
)
def test_past_a_limit_the_refusal_names_it(data, limit):
    with pytest.raises(RulemineError, match=next(iter(limit))):
        read(data, ReadLimits(**limit))


def test_a_short_row_far_down_is_reported():
    _, notices = read("a,b\n" + "x,1\n" * 2000 + "y\n")
    assert notices["short_rows"].examples == ["row 2002"]


@pytest.mark.parametrize("n_rows_above", [1, 2000])
def test_a_space_may_stand_before_a_quoted_cell_in_any_row(n_rows_above):
    dataset, _ = read("order,item\n" + "1,jam\n" * n_rows_above + '2, "jam"\n', **ORDERS)
    assert baskets_of(dataset) == [["jam"], ["jam"]]


def test_quotation_marks_inside_a_bare_cell_are_text():
    dataset, _ = read('order,item\n1,5" nail\n1,7" nail\n2,"say ""hi"""\n', **ORDERS)
    assert baskets_of(dataset) == [['5" nail', '7" nail'], ['say "hi"']]


def test_codes_and_nearly_numeric_columns_are_not_retyped_silently():
    data = "zip,weight\n" + "".join(f"0{n},{n}\n" for n in range(1, 10)) + "010,12kg\n"
    dataset, notices = read(data)
    assert [column.type for column in dataset.table.columns] == ["nominal", "nominal"]
    assert "'12kg' in row 11" in notices["nearly_numeric"].detail
    dataset, notices = read(data, numeric=["Weight"])
    assert (dataset.table.columns[1].type, notices["read_as_missing"].examples) == ("numeric", ["12kg"])


def test_blank_and_repeated_names_are_made_distinct():
    dataset, notices = read("a,,A,a_2\nw,x,y,z\n", layout="table")
    assert (dataset.table.names.names, notices["renamed_columns"].count) == (["a", "column_2", "A_3", "a_2"], 2)


def test_values_that_look_alike_get_a_warning():
    assert read([["tea", "tea.", "ｊａｍ"], ["jam", "figs"]])[1]["similar_values"].examples == [
        "jam / ｊａｍ",
        "tea / tea.",
    ]


def test_spellings_are_normalised_but_case_is_folded_only_when_asked():
    lists = [["Tea", "cre\u0300me"], ["tea", "crème "], ["tea"]]
    dataset, notices = read(lists)
    assert (dataset.baskets.names, notices["case_variants"].examples) == (["Tea", "crème", "tea"], ["Tea / tea"])
    assert baskets_of(read(lists, fold_case=True)[0]) == [["crème", "tea"], ["crème", "tea"], ["tea"]]


LINES = """order,item,text,price,day,shop
7,a,Apple,1,2024-01-01 09:00,north
7,b,Bread,5,2024-01-01 09:00,north
3,a,apple?,2,2024-01-02 23:30,south
5,a,Apple,9,2024-01-03 00:00,south
"""


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"SHOP": "South"}, [["a"], ["a"]]),
        ({"shop": ["north", "west"]}, [["a", "b"]]),
        ({"price": Range(min=2, max=5)}, [["b"], ["a"]]),
        ({"day": Range(max="2024-01-02"), "price": [2, "9.0"]}, [["a"]]),
        ({"shop": "west"}, []),
    ],
)
def test_where_chooses_order_lines(where, expected):
    assert baskets_of(select(read(LINES, **ORDERS)[0], where)) == expected


def test_a_data_set_is_the_same_after_storage():
    dataset, _ = read(LINES, label_column="text", **ORDERS)
    chunks = list(dataset_chunks(dataset))
    stored = open_dataset(lambda wanted: [data for part, _, data in chunks if part == wanted])
    assert profile_of(stored, []) == profile_of(dataset, [])
    assert stored.lines.labels.to_list() == ["Apple", "Bread"]
    assert np.array_equal(stored.table.column("price", "").floats(), [1, 5, 2, 9])
