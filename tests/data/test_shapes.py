"""Files in the shapes that shops, surveys and other tools export."""

import json
import random

import numpy as np
import polars as pl
import pytest

import rulemine
from core.data.filters import Range
from core.data.options import ReadOptions
from core.data.where import select
from core.errors import InvalidInput
from tests.data.test_reading import baskets_of, table_of
from tests.support import read

pytestmark = pytest.mark.filterwarnings("ignore::rulemine.DataWarning")

BASKETS = [["fig", "rye"], ["fig", "ham", "rye"], ["ham"], ["egg", "fig"]]
ORDERS = {"basket_column": "order", "item_column": "item"}
LISTS = {"item_column": "items", "item_separator": "comma"}
AS_BASKETS = {"layout": "baskets"}
PEOPLE = {"town": ("nominal", ["Ulm", "Rom", "Ulm"]), "age": ("numeric", ["30", "41", "52"])}

BASKET_FILES = [
    (
        "id,A,B,C\n1,fig,rye,\n2,fig,ham,rye\n3,ham,,\n4,egg,fig,\n",
        AS_BASKETS | {"ignore_columns": ["ID"]},
    ),
    ("1,2,fig,rye\n2,3,fig,ham,rye\n3,1,ham\n4,2,egg,fig\n", AS_BASKETS | {"ignore_columns": ["column_1,column_2"]}),
    (",bought\n1,fig,rye\n2,fig,ham,rye\n3,ham\n4,egg,fig\n", {"ignore_columns": ["column_1"]}),
    ("first,second\nfig,rye\nfig,ham,rye\nfirst,second\nham\negg,fig\n", AS_BASKETS | {"header_rows": 1}),
    ("0,1,2\nfig,rye,\nfig,ham,rye\n0,1,2\nham,,\negg,fig,\n", AS_BASKETS),
    ("V1,V2,V3\nfig,rye,NA\nfig,ham,rye\nham,NA,NA\negg,fig,NA\n", AS_BASKETS),
    ("fig=2,rye\nfig,ham=1.5,rye\nham,egg=0\negg,fig\n", {}),
    ("@ITEM=1=fig\n@ITEM=2=rye\n@ITEM=3=ham\n@ITEM=4=egg\n1 2\n1 2 3\n3\n1 4\n", {}),
    ("['fig', 'rye']\n['fig', 'ham', 'rye']\n['ham']\n['egg', 'fig']\n", {"item_separator": "comma"}),
    ("fig rye\nfig  ham rye\nham\negg fig\n", {"item_separator": "space"}),
    ("items\nfig,rye\nfig,ham,rye\nham\negg,fig\n", LISTS),
    ("fig,rye\nfig,ham,rye\nham\negg,fig\n", LISTS | {"header_rows": 0, "item_column": "column_1"}),
    ("n,items\n1,fig + rye\n2,fig + ham + rye\n3,ham +\n4,egg + fig\n", LISTS | {"item_separator": "+"}),
    ("order,item\n1,fig/rye\n2,fig/ham\n3,ham\n2,rye\n4,egg/fig\n", ORDERS | {"item_separator": "/"}),
    ("order,item\n1,fig\n,rye\n2,fig\n,ham\n,rye\n3,ham\n4,\n,egg\n,fig\n", ORDERS | {"fill_down": True}),
    ("order,item\n1,fig\n1,rye\n2,fig\n2,ham\n2,rye\n\ufefforder,item\n3,ham\n4,egg\n4,fig\n", ORDERS),
    (
        "1,fig\n1,rye\n2,fig\n2,ham\n2,rye\n3,ham\n4,egg\n4,fig\n",
        {"header_rows": 0, "basket_column": "column_1", "item_column": "column_2"},
    ),
    (
        "who,day,item\n1,11,fig\n1,11,rye\n11,1,fig\n11,1,ham\n1,1,ham\n11,1,rye\n11,11,egg\n11,11,fig\n",
        {"basket_column": ["who", "day"], "item_column": "item"},
    ),
    (
        "Row Labels,egg,fig,ham,rye,Grand Total\nA,,1,,1,2\nB,,1,1,1,3\nC,,,1,,1\nD,1,1,,,2\nGrand Total,1,3,2,2,8\n",
        {"layout": "one_hot", "ignore_columns": ["Row Labels", "Grand Total"]},
    ),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("data", "options"), BASKET_FILES, ids=lambda value: str(value)[:20])
def test_each_shape_gives_the_same_baskets(data, options, line_end):
    assert baskets_of(read(data.replace("\n", line_end), **options)[0]) == BASKETS


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("town,age\nWhere?,How old?\n,\nUlm,30\nRom,41\nUlm,52\n", {"header_rows": 3}),
        ("town,age\n,years\nUlm,30\ntown,age\n,years\nRom,41\nUlm,52\n", {"header_rows": 2}),
        ("town,age\nUlm,30\ntown,age\nRom,41\nUlm,52\n", {}),
        ('"town" "age"\n"1" "Ulm" 30\n"2" "Rom" 41\n"3" "Ulm" 52\n', {}),
        ("town\tage\nann\tUlm\t30\nbob\tRom\t41\neve\tUlm\t52\n", {}),
        ("town,age\n1,Ulm,30\n2,Rom,41\n3,Ulm,52\n", {}),
        (",town,day,age\n0,Ulm,1/2/24,30\n1,Rom,1/3/24,41\n2,Ulm,1/4/24,52\n", {"ignore_columns": ["column_1", "day"]}),
    ],
)
def test_each_shape_gives_the_same_table(data, options):
    assert table_of(read(data, **options)[0]) == PEOPLE


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("['a, b', \"it's\"]", ["a, b", "it's"]),
        ('["a, b", "\\u00e9", null]', ["a, b", "é"]),
        ("['a b' 'c'\n 'd']", ["a b", "c", "d"]),
        ("('a',)", ["a"]),
        ("frozenset({'a', 'b'})", ["a", "b"]),
        ("[np.str_('a'), nan]", ["a"]),
        ("{whole milk,baker's yeast}", ["baker's yeast", "whole milk"]),
        ('{"a, b",c}', ["a, b", "c"]),
        ('c("a", "b")', ["a", "b"]),
        ("[10 20]", ["10", "20"]),
        ("[007, 1.50]", ["007", "1.50"]),
        ("(none)", ["(none)"]),
        ("[new] a, b [old]", ["[new] a", "b [old]"]),
        ("[len('abc')]", ["len('abc')"]),
    ],
)
def test_a_printed_list_loses_its_brackets_and_quotes(cell, items):
    assert baskets_of(read([{"items": cell}], **LISTS)[0]) == [items]


@pytest.mark.parametrize("write", [repr, json.dumps, lambda basket: repr(tuple(basket))])
def test_any_printed_list_is_read_back(write):
    rng = random.Random(1)
    words = ["a", "b c", "d, e", "it's", '5"', "[x]", "é", "\\", "(y", "1"]
    baskets = [sorted(rng.sample(words, rng.randint(1, 4))) for _ in range(200)]
    data = pl.DataFrame({"items": map(write, baskets), "n": 1}).write_csv()
    assert baskets_of(read(data, **LISTS)[0]) == baskets


@pytest.mark.parametrize(("cell", "code"), [("['a' 'b' ... 'z']", "invalid_basket"), ('[{"sku": "a"}]', "too_deep")])
def test_a_list_that_is_cut_short_or_nested_is_refused(cell, code):
    with pytest.raises(InvalidInput) as refusal:
        read([{"items": cell}], **LISTS)
    assert refusal.value.code == code


def test_a_row_of_a_list_keeps_its_other_columns():
    data = 'items,count,shop\n"fig,rye",3,north\n[],9,north\nfig,2,south\n'
    dataset, notices = read(data, weight_column="count", **LISTS)
    assert (dataset.n_rows, notices["empty_lists"].examples) == (5, ["row 3"])
    assert baskets_of(select(dataset, {"shop": "north"})) == [["fig", "rye"]]


def test_a_record_with_an_empty_list_is_reported():
    rows = [{"id": 1, "items": ["fig"]}, {"id": 2, "items": []}, {"id": 3, "items": ["fig", "rye"]}]
    assert read(rows)[1]["blank_cells"].count == 1
    assert [warning["count"] for warning in rulemine.read(rows).warnings] == [1]


def test_fill_down_fills_orders_fields_and_no_others():
    data = "order,state,off,n,item\n1,paid,5,1,a\n,,,,b\n2,,,1,a\n,,,2,c\n3,paid,,1,b\n3,,,,c\n"
    dataset, notices = read(data, fill_down=True, **ORDERS)
    columns = {column.name: column.texts().to_list() for column in dataset.table.columns}
    assert columns["state"] == ["paid", "paid", None, None, "paid", "paid"]
    assert columns["off"] == ["5", None, None, None, None, None]
    assert columns["n"] == ["1", None, "1", "2", "1", None]
    assert (notices["filled_down"].examples, notices["not_filled_down"].examples) == (["state"], ["off"])


def test_fill_down_takes_no_part_of_a_key_from_another_order():
    data = "who,day,item\n1,mon,a\n1,,b\n,,c\n2,,d\n2,tue,e\n"
    dataset, notices = read(data, fill_down=True, basket_column=["who", "day"], item_column="item")
    assert (baskets_of(dataset), notices["blank_baskets"].examples) == ([["a", "b", "c"], ["e"]], ["row 5"])


def test_one_name_stays_a_string():
    assert ReadOptions(basket_column=["order", "Order"], item_column="item").basket_column == "order"


def test_a_key_of_several_columns_keeps_its_dates_and_identifies_predictions(tmp_path):
    path = tmp_path / "lines.csv"
    path.write_text("who,day,item\n7,2024-05-01,a\n7,2024-05-01,b\n7,2024-05-02,a\n")
    options = {"basket_column": ["who", "day"], "item_column": "item"}
    assert baskets_of(select(read(path, **options)[0], {"day": Range(min="2024-05-02")})) == [["a"]]
    rules = rulemine.mine(path, "apriori", min_count=1, **options)
    ids = rulemine.mine(path, "predict", ruleset_id=rules, **options).to_polars().select("id.who", "id.day")
    assert ids.rows() == [("7", "2024-05-01"), ("7", "2024-05-02")]


def test_fold_case_merges_the_ids_of_baskets():
    assert baskets_of(read("order,item\nA1,x\na1,y\n", fold_case=True, **ORDERS)[0]) == [["x", "y"]]


def test_an_item_is_not_taken_for_a_column_to_ignore():
    with pytest.raises(InvalidInput, match="no header row"):
        read("fig,rye\nham\nrye,ham\n", ignore_columns=["ham"], **AS_BASKETS)


def test_without_quoting_a_quotation_mark_joins_no_lines():
    data = 'order\titem\n1\t"big pan\n1\tlid\n2\tpan 9"\n'
    assert baskets_of(read(data, quoting="none", **ORDERS)[0]) == [['"big pan', "lid"], ['pan 9"']]


def test_a_spreadsheets_error_is_missing():
    dataset, notices = read("a,b\n1,x\n2,#REF!\n#DIV/0!,y\n")
    assert table_of(dataset) == {"a": ("numeric", ["1", "2", None]), "b": ("nominal", ["x", None, "y"])}
    assert notices["read_as_missing"].count == 2


@pytest.mark.parametrize(
    ("data", "first_basket"),
    [
        ("0,1,2\n3,4\n5\n", ["0", "1", "2"]),
        ("fig,NA\nNA,rye\n", ["NA", "fig"]),
        ("age=2,sex=1\nage=3\n", ["age=2", "sex=1"]),
    ],
)
def test_what_may_be_items_is_kept(data, first_basket):
    assert baskets_of(read(data, **AS_BASKETS)[0])[0] == first_basket


def test_a_comma_in_every_price_is_not_taken_for_row_names():
    with pytest.raises(InvalidInput):
        read("id,price\n1,2,50\n2,3,75\n3,1,20\n")


@pytest.mark.parametrize("is_boolean", [True, False])
def test_mine_ignores_columns_of_a_one_hot_frame(is_boolean):
    frame = pl.DataFrame({"fig": [1, 1], "rye": [1, 0]}).cast(pl.Boolean if is_boolean else pl.Int64)
    frame = frame.with_columns(id=np.array([7, 8]))
    found = rulemine.mine(frame, "itemsets", min_count=1, layout="one_hot", ignore_columns=["id"])
    assert set(found.to_polars()["items"].explode()) == {"fig", "rye"}


def test_mine_can_still_select_rows_by_an_ignored_column_of_a_table():
    frame = pl.DataFrame({"shop": ["n", "n", "s"], "town": ["Ulm", "Ulm", "Rom"]})
    found = rulemine.mine(frame, "itemsets", min_count=1, ignore_columns=["shop"], where={"shop": "n"})
    assert found.to_polars()["items"].to_list() == [["town=Ulm"]]


@pytest.mark.parametrize("data", [b"%PDF-1.7\n1 0 obj\n", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", bytes(range(256)) * 4])
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_file_of_another_format_is_not_blamed_on_its_encoding(data, encoding):
    with pytest.raises(InvalidInput, match="Save the data as CSV") as refusal:
        read(data, encoding=encoding)
    assert (refusal.value.code, refusal.value.fixes) == ("unreadable_file", [])


@pytest.mark.parametrize(
    ("data", "options", "code", "likeliest"),
    [
        ("oat,fig,rye\nfig,,\nrye,oat,\n", {}, "ambiguous_layout", AS_BASKETS),
        ("1,red\n2,blue\n3,red\n", {}, "ambiguous_layout", {"header_rows": 0}),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n9,0,1\n", {}, "ambiguous_layout", {"header_rows": 1}),
        ("a,n\nann,x,1\nbob,y,2\n", {}, "ambiguous_layout", {"ignore_columns": ["column_1"]}),
        ("Weekly sales\n" + "a,b\na\n" * 10, {}, "ambiguous_title", {"skip_rows": 1}),
        ("a;b\nx;1.234\ny;5.678\n", {}, "ambiguous_number", {"decimal": ","}),
        ("a,b\nx,01/02/2024\ny,01/03/2024\n", {}, "ambiguous_date", {"date_order": "mdy"}),
        ("a,b\ncrème,1\n".encode("cp1252"), {}, "wrong_encoding", {"encoding": "cp1252"}),
        ("a,b\nfig,1\n".encode("utf-16-be"), {}, "wrong_encoding", {"encoding": "utf-16-be"}),
        ('a\tb\n"Big" pan\t1\n', {}, "broken_quotes", {"quoting": "none"}),
        ("1,a\n1,b\n", {"basket_column": "column_1", "item_column": "column_2"}, "unknown_column", {"header_rows": 0}),
        ("order item\n1 a\n1 b\n", ORDERS, "unknown_column", {"delimiter": "space"}),
        ("id,a,b\nann,1,0\nbob,1,1\n", {"layout": "one_hot"}, "not_a_number", {"ignore_columns": ["id"]}),
        ("fig,rye\n", {}, "empty_file", AS_BASKETS),
        ("a,b\n" + "x,1\ny,2\n" * 3 + "z,U\n", {}, "nearly_numeric", {"categorical": ["b"]}),
        ("a,b\n" + "".join(f"x,{n}\n" for n in range(9)) + "z,ask\n", {}, "nearly_numeric", {"numeric": ["b"]}),
        ("order,item\n1,a\n,b\n2,a\n", ORDERS, "blank_baskets", {"fill_down": True}),
        ("order,item\n1,a|b\n2,a\n", ORDERS, "single_item_baskets", {"item_separator": "pipe"}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_likeliest_fix_comes_first_and_settles_the_matter(data, options, code, likeliest):
    try:
        complaint = read(data, **options)[1][code]
    except InvalidInput as refusal:
        complaint = refusal
    assert (complaint.code, complaint.fixes[0]["options"]) == (code, likeliest)
    assert code not in read(data, **options | likeliest)[1]


def test_lines_of_guests_are_not_offered_to_the_customer_above():
    assert read("order,item\n1,a\n1,b\n,c\n2,a\n2,b\n", **ORDERS)[1]["blank_baskets"].fixes == []
