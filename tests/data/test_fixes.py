"""From an upload with no options, the fixes lead to the right reading. A clean file gets none."""

import csv
import io
import random

import pandas as pd
import pytest

from core.data.diagnosis.vetting import applicable_fixes
from core.data.options import ReadOptions
from core.fixes import fix
from tests.data import exports
from tests.data.exports import as_text, baskets_of, count_baskets, follow_fixes, make_baskets, upload
from tests.support import read

SIX = [["tea", "jam"], ["jam", "tea", "bun"], ["bun"], ["bun", "jam", "tea"], ["tea", "oat"], ["jam"]]


@pytest.mark.parametrize("shape", exports.SHAPES, ids=lambda shape: shape.__name__)
@pytest.mark.parametrize(("n_baskets", "delimiter", "line_end"), [(6, ",", "\n"), (6, ";", "\r\n"), (3000, "\t", "\n")])
def test_the_fixes_lead_to_the_baskets(shape, n_baskets, delimiter, line_end):
    baskets = make_baskets(n_baskets, seed=ord(delimiter))
    dataset, _ = follow_fixes(as_text(shape(baskets), delimiter, line_end))
    assert baskets_of(dataset) == count_baskets(baskets)


def test_a_key_of_three_columns_is_found():
    baskets = make_baskets(300, seed=1)
    _, options = follow_fixes(as_text(exports.shop_till_and_day(baskets)))
    assert options == {"basket_column": ["shop", "till", "day"], "item_column": "item"}


@pytest.mark.parametrize("shape", [exports.lists_between_pipes, exports.counted_lists, exports.padded_with_marks])
def test_baskets_from_a_large_catalogue_are_found(shape):
    rng = random.Random(0)
    baskets = [[f"SKU-{code}" for code in sorted(rng.sample(range(3000), rng.randint(1, 7)))] for _ in range(800)]
    dataset, _ = follow_fixes(as_text(shape(baskets)))
    assert baskets_of(dataset) == count_baskets(baskets)


def test_an_id_and_items_between_spaces_are_found():
    dataset, _ = follow_fixes(as_text(exports.id_then_items(SIX), delimiter=" "))
    assert baskets_of(dataset) == count_baskets(SIX)


def test_codes_are_the_items_and_descriptions_their_labels():
    baskets = make_baskets(200, seed=1)
    code_of = {product: f"{number}B" for number, product in enumerate(exports.products_of(baskets), 100)}
    rows = [[item, order, 1 + order % 2 * len(item), code_of[item]] for order, item in exports.plain_lines(baskets)[1:]]
    _, options = follow_fixes(as_text([["Text", "Beleg", "Menge", "Nummer"], *rows]))
    assert options == {
        "basket_column": "Beleg",
        "item_column": "Nummer",
        "label_column": "Text",
        "quantity_column": "Menge",
    }


def test_values_on_first_lines_are_noticed_when_the_columns_are_named():
    text = as_text(exports.fields_on_first_line(SIX))
    dataset, options = follow_fixes(text, basket_column="Name", item_column="Lineitem name")
    assert options["fill_down"]
    assert dataset.table.column("Status", "").counts().tolist() == [12]


@pytest.mark.parametrize("shape", [exports.booleans_with_index, exports.zeros_and_ones_with_id_and_total])
def test_ids_and_totals_are_noticed_among_the_products(shape):
    dataset, _ = follow_fixes(as_text(shape(SIX)), layout="one_hot")
    assert baskets_of(dataset) == count_baskets(SIX)


@pytest.mark.parametrize(
    "shape", [exports.plain_lines, exports.printed_lists, exports.id_then_padded_items, exports.member_and_day]
)
def test_a_frame_gets_fixes_too(shape):
    header, *rows = shape(SIX)
    dataset, _ = follow_fixes(pd.DataFrame(rows, columns=header))
    assert baskets_of(dataset) == count_baskets(SIX)


def test_a_frame_of_booleans_is_offered_one_hot():
    header, *rows = exports.flags(SIX, True, False)
    dataset, options = follow_fixes(pd.DataFrame(rows, columns=header))
    assert options == {"layout": "one_hot"}
    assert baskets_of(dataset) == count_baskets(SIX)


def people(n_rows, seed=0):
    rng = random.Random(seed)
    return [[rng.choice("NS"), rng.randint(18, 80), rng.choice(["yes", "no"])] for _ in range(n_rows)]


@pytest.mark.parametrize("n_rows", [7, 2000])
@pytest.mark.parametrize(
    "extra_rows",
    [
        [["", "years", ""]],
        [["Where?", "How old?", "Gone?"], ["{q1}", "{q2}", "{q3}"]],
        [["d", "c", "d"], ["", "", "class"]],
    ],
)
def test_rows_under_the_header_are_skipped(extra_rows, n_rows):
    dataset, _ = follow_fixes(as_text([["zone", "age", "left"], *extra_rows, *people(n_rows)]))
    assert dataset.n_rows == n_rows
    assert dataset.table.column("age", "").type == "numeric"


@pytest.mark.parametrize("mark", ["NA", "?", "null", "N/A"])
def test_a_mark_for_missing_is_offered_with_those_sent(mark):
    text = as_text([["zone", "age", "left"], *people(20), ["N", 30, mark], ["unknown", 31, mark]])
    dataset, options = follow_fixes(text, missing=["unknown"])
    assert options == {"missing": ["unknown", mark]}
    assert dataset.table.column("left", "").values.to_list() == ["no", "yes"]


@pytest.mark.parametrize("delimiter", ["\t", ";"])
def test_lines_that_a_quotation_mark_swallowed_are_read(delimiter):
    baskets = [*SIX, ['"Sunny mug', "tea"], ["jam"], ['tray 12"', "tea"]]
    text = "".join(f"{order}{delimiter}{item}\n" for order, item in exports.plain_lines(baskets))
    dataset, _ = follow_fixes(text)
    assert baskets_of(dataset) == count_baskets(baskets)


@pytest.mark.parametrize("options", [{}, {"basket_column": "x", "item_column": "item"}])
def test_rounded_ids_get_a_warning_with_no_fix(options):
    _, warnings = read("x,item\n1.23457E+15,tea\n1.23457E+15,jam\n1.23458E+15,tea\n", **options)
    assert warnings["rounded_ids"].count == 2
    assert warnings["rounded_ids"].fixes == []


def test_a_layout_that_was_asked_for_is_not_questioned():
    assert upload(as_text(exports.plain_lines(SIX)), {"layout": "table"})[1] == []


def test_warnings_with_fixes_come_first():
    rows = [[*line, "EUR"] for line in exports.plain_lines(SIX)[1:]]
    _, warnings = read(as_text([["order", "item", "currency"], *rows]))
    assert list(warnings) == ["order_lines_as_table", "constant_columns"]


def ordinary_tables(n_rows, seed):
    """Tables with ids, repeated values, flags, commas and gaps, none of which holds baskets."""
    rng = random.Random(seed)
    cities = ["Paris", "Rome", "Oslo", "Bern", "Riga"]

    def table(header, make_row):
        return [header.split(), *(make_row(row) for row in range(n_rows))]

    def age():
        return rng.randint(18, 80)

    def flag():
        return rng.randint(0, 1)

    def answer():
        return rng.choice(["agree", "neutral", "disagree"])

    def city():
        return rng.choice(cities)

    def money():
        return rng.randint(1000, 99999) / 100

    return {
        "customers": table("customer_id age city spend churn", lambda row: [row, age(), city(), money(), flag()]),
        "flags beside an age": table(
            "id age smoker diabetic insured", lambda row: [row, age(), flag(), flag(), flag()]
        ),
        "flags and a class": table("fever cough rash class", lambda row: [flag(), flag(), flag(), flag()]),
        "sorted by city": table("city job pay", lambda row: [cities[5 * row // n_rows], answer(), money()]),
        "sorted by age": table("age city pay", lambda row: [18 + 60 * row // n_rows // 2, city(), money()]),
        "panel": table("firm year sales", lambda row: [f"F{row // 4}", 2020 + row % 4, money()]),
        "grid": table("plot crop yield", lambda row: [row // 3, ["rye", "oat", "soy"][row % 3], money()]),
        "visits": table("patient visit pulse mood", lambda row: [100 + row // 3, 1 + row % 3, age() + 40, answer()]),
        "survey": table("id q1 q2 q3", lambda row: [row, answer(), answer(), answer()]),
        "names": table("name age", lambda row: [f"{city()}son, {answer()} {row}", age()]),
        "addresses": table("id address", lambda row: [row, f"{row} High St,\n{city()}, EU"]),
        "regions": table("region spend", lambda row: [["NA", "EU", "APAC"][row % 3], money()]),
        "gaps": table("id age score", lambda row: [row, age(), age() if row % 3 else ""]),
        "large numbers": table("country gdp", lambda row: [f"C{row}", f"{rng.randint(100, 999) / 100}E+12"]),
    }


@pytest.mark.parametrize("n_rows", [12, 60, 1500])
def test_an_ordinary_table_gets_no_fix(n_rows):
    for name, rows in ordinary_tables(n_rows, seed=n_rows).items():
        _, warnings = read(as_text(rows))
        assert not [code for code, warning in warnings.items() if warning.fixes or code == "rounded_ids"], name


@pytest.mark.parametrize("n_baskets", [8, 3000])
def test_plain_baskets_get_no_fix(n_baskets):
    baskets = make_baskets(n_baskets, seed=2)
    assert upload(as_text(baskets), {"layout": "baskets"})[1] == []


def test_a_table_with_a_damaged_row_is_not_offered_ids_before_items():
    rows = [[number, *person] for number, person in enumerate(people(40))]
    rows[20].append("extra")
    dataset, fixes = upload(as_text([["id", "zone", "age", "left"], *rows]), {})
    assert dataset is None
    assert not [fix for fix in fixes if "ignore_columns" in fix["options"]]


@pytest.mark.parametrize(
    ("sent", "offered", "kept"),
    [
        ({"layout": "table"}, {"layout": "baskets"}, None),
        ({"delimiter": "tab"}, {"delimiter": "\t"}, None),
        ({"missing": ["NA"]}, {"missing": ["NA"]}, None),
        ({"layout": "baskets"}, {"fill_down": True}, None),
        ({"delimiter": "tab"}, {"delimiter": "\t", "quoting": "none"}, {"quoting": "none"}),
        ({"ignore_columns": ["a"]}, {"ignore_columns": ["b"]}, {"ignore_columns": ["a", "b"]}),
        ({"basket_column": "a", "item_column": "c"}, {"basket_column": "b"}, {"basket_column": ["a", "b"]}),
    ],
)
def test_a_fix_only_adds_to_the_options_sent(sent, offered, kept):
    fixes = applicable_fixes([fix("Try this.", **offered)], ReadOptions(**sent))
    assert [fix["options"] for fix in fixes] == ([kept] if kept else [])


def test_a_fix_that_leads_to_a_dead_end_is_dropped():
    """Without its only item, the file would be refused as empty."""
    dataset, fixes = upload("NA\nNA\n", {"layout": "baskets"})
    assert dataset.n_rows == 2
    assert fixes == []


BASKETS_OF_EXPORT = dict.fromkeys(
    [
        "order-id-first-line-only.csv",
        "shop-order-fields-first-line.csv",
        "id-then-items.csv",
        "r-rownames-list.csv",
        "one-hot-index.csv",
        "one-hot-order-id.csv",
        "pivot.xlsx",
        "list-cell-python.csv",
        "list-cell-comma.csv",
        "list-cell-pipe.csv",
        "list-lines.txt",
        "numbered-header.csv",
        "r-padded-NA.csv",
        "no-header-lines.csv",
        "weka-t.csv",
        "space-words.txt",
        "spmf-names.txt",
        "orders.csv.zip",
        "nested-line-items.json",
        "pandas-default.json",
        "pandas-split.json",
    ],
    SIX,
) | {
    "concat.csv": SIX * 2,
    "two-column-key.csv": [["tea", "jam"], ["bun"], ["bun"], ["tea", "jam"]],
    "counted-baskets.csv": [["tea", "jam"]] * 12 + [["tea"]] * 8 + [["jam"]] * 5 + [["bun"]] * 25,
    "orange.basket": [["tea", "jam"], ["tea", "jam", "bun"], ["bun"], ["tea", "jam"]],
    "tab-bare-quotes.txt": [['"Sunny" mug', "tea"], ['"Sunny" mug', "tea"], ['12" tray']],
    "tab-open-quote.txt": [["tea", "jam"]] * 2 + [["jam", "bun"]] * 2 + [['"Sunny mug', "tea"], ['tray 12"', "tea"]],
}


def saved_again(path):
    """The file, and a text file also with Windows' line ends, in capitals and with other separators."""
    yield path
    if path.suffix not in (".csv", ".tsv", ".tab", ".txt", ".basket"):
        return
    text = path.read_text()
    yield text.replace("\n", "\r\n")
    yield text.upper()
    if path.suffix == ".csv":
        for delimiter in ";\t|":
            yield as_text(csv.reader(io.StringIO(text)), delimiter)


@pytest.mark.parametrize("name", BASKETS_OF_EXPORT)
def test_exported_baskets_are_reached(shared, name):
    expected = count_baskets([item.lower() for item in basket] for basket in BASKETS_OF_EXPORT[name])
    for data in saved_again(shared / "exports" / name):
        dataset, _ = follow_fixes(data)
        found = count_baskets([item.lower() for item in basket] for basket in baskets_of(dataset).elements())
        assert found == expected, data


@pytest.mark.parametrize(
    ("name", "n_rows", "column", "column_type", "n_missing"),
    [
        ("survey-3-headers.csv", 7, "Q2", "numeric", 0),
        ("orange.tab", 7, "age", "numeric", 0),
        ("units-row.csv", 6, "age", "numeric", 0),
        ("r-write-table.tsv", 7, "age", "numeric", 0),
        ("error-cell.csv", 7, "amount", "numeric", 1),
        ("target-NA.csv", 16, "left", "nominal", 4),
    ],
)
def test_exported_tables_are_reached(shared, name, n_rows, column, column_type, n_missing):
    for data in saved_again(shared / "exports" / name):
        dataset, _ = follow_fixes(data)
        found = dataset.table.column(column, "")
        assert (dataset.layout, dataset.n_rows) == ("table", n_rows), data
        assert (found.type, (found.codes < 0).sum()) == (column_type, n_missing), data


def test_public_data_is_not_taken_for_another_shape(shared):
    suffixes = (".csv", ".arff", ".dat", ".xlsx")
    paths = [path for path in (shared / "data").glob("*/*") if path.suffix in suffixes and "retail-" not in path.name]
    assert len(paths) > 50
    for path in paths:
        _, warnings = read(path)
        # One workbook has several sheets, and the classes of one table are 1 to 5 and U.
        codes = {code for code, warning in warnings.items() if warning.fixes or code == "rounded_ids"}
        assert codes <= {"other_sheets", "nearly_numeric"}, path.name


def test_online_retail_is_offered_its_columns(shared):
    path = shared / "data/real/online-retail-2010-12.csv"
    columns = upload(path, {})[1][0]["options"]
    assert columns == {
        "basket_column": "InvoiceNo",
        "item_column": "StockCode",
        "label_column": "Description",
        "quantity_column": "Quantity",
    }
    # Some of its codes differ only in case.
    assert [fix["options"] for fix in upload(path, columns)[1]] in ([], [{"fold_case": True}])
