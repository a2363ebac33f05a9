"""A file that is read in segments gives what it gives in one piece: records, types, warnings and refusals."""

import gzip
import io
import json
import random
import zlib

import numpy as np
import polars as pl
import pytest

from core.data.basket_dataset import BasketDataset
from core.data.concatenation import concatenate
from core.data.formats import delimited, field_batches
from core.data.options import ReadLimits, ReadOptions
from core.data.reading import cells, read_file, read_segments, text_codes
from core.data.reading.segmented import baskets, hash_partitions, regrouping, witnesses
from core.data.table import Column
from core.data.value_sample import ValueSample
from core.errors import RulemineError

SEGMENT_ROWS = 100
ORDERS = {"basket_column": "order", "item_column": "item"}
ITEMS = ["tea", "jam", "bun", "milk", "rice", "oil", "salt", "egg", "ham", "fig", "nut", "cod"]


@pytest.fixture(autouse=True)
def small_bounds(monkeypatch):
    """Let small files overflow each bound on memory, as large ones do."""
    monkeypatch.setattr(cells, "MIN_TEXTS", SEGMENT_ROWS // 2)
    monkeypatch.setattr(witnesses, "_MAX_WITNESSES", 8)
    monkeypatch.setattr(hash_partitions, "MAX_ROWS_IN_MEMORY", 70)
    monkeypatch.setattr(regrouping, "MIN_LINES_PER_FILE", 2 * SEGMENT_ROWS)
    monkeypatch.setattr(baskets, "MIN_CELLS_FOR_TITLES", 1)
    monkeypatch.setattr(field_batches, "_MAX_SAMPLE_VALUES", 300)


def contents(dataset):
    """All that a data set holds. Lines are listed by their baskets, and in the file's order within each."""
    rows = np.argsort(dataset.row_records, kind="stable")
    found = {"layout": dataset.layout, "fold_case": dataset.fold_case, "weights": dataset.record_weights.tolist()}
    for column in dataset.table.columns:
        numbers = None if column.numbers is None else column.numbers.tolist()
        found[f"type of {column.name}"] = (column.type, column.notation, column.values.to_list(), numbers)
        found[f"cells of {column.name}"] = column.codes[rows].tolist()
    found["columns"] = dataset.table.names.names
    if isinstance(dataset, BasketDataset):
        found["products"] = list(zip(dataset.lines.names, dataset.product_labels, strict=True))
        found["lines"] = list(
            zip(dataset.lines.baskets[rows].tolist(), dataset.lines.items[rows].tolist(), strict=True)
        )
    return found


def in_order(notices):
    return sorted((notice.model_dump() for notice in notices), key=lambda notice: (notice["code"], notice["detail"]))


def read_in_segments(path, options, **limits):
    segments = []
    limits = ReadLimits(segment_rows=SEGMENT_ROWS, **limits)
    notices = read_segments(path, ReadOptions(**options), limits, segments.append, lambda stage, share: None)
    return segments, notices


@pytest.fixture
def write(tmp_path):
    def write(data):
        path = tmp_path / "file"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write


@pytest.fixture
def same(write):
    """Check that both ways of reading agree, and return the data set and the codes of its warnings."""

    def same(data, **options):
        path = write(data)
        whole, whole_notices = read_file(path, ReadOptions(**options), ReadLimits())
        segments, notices = read_in_segments(path, options)
        assert len(segments) > 2
        assert all(segment.n_records > 0 for segment in segments)
        if whole.layout != "one_hot":
            assert max(segment.table.n_rows for segment in segments) < 1.5 * SEGMENT_ROWS
        assert contents(concatenate(segments)) == contents(whole)
        assert in_order(notices) == in_order(whole_notices)
        return whole, {notice.code for notice in notices}

    return same


@pytest.fixture
def same_refusal(write):
    def same_refusal(data, **options):
        path = write(data)
        with pytest.raises(RulemineError) as whole:
            read_file(path, ReadOptions(**options), ReadLimits())
        with pytest.raises(RulemineError) as segmented:
            read_in_segments(path, options)
        for part in ("code", "detail", "fixes"):
            assert getattr(segmented.value, part) == getattr(whole.value, part)
        return segmented.value

    return same_refusal


def order_lines(n_orders=150):
    rng = random.Random(0)
    lines = []
    for order in range(n_orders):
        day = f"2024-{1 + order // 28:02}-{1 + order % 28:02}"
        for item in rng.choices(ITEMS, k=rng.randint(1, 6)):
            price = f"{rng.randint(1, 300)}.{rng.randint(1, 9)}"
            lines.append(
                {"order": f"A{order}", "item": item, "day": day, "qty": str(rng.randint(1, 5)), "price": price}
            )
    return lines


def arranged(lines, order):
    if order == "by item":
        return sorted(lines, key=lambda line: line["item"])
    return random.Random(1).sample(lines, len(lines)) if order == "shuffled" else lines


def as_csv(rows, **options):
    return pl.DataFrame(rows, infer_schema_length=None).write_csv(**options)


def as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_parquet(rows):
    buffer = io.BytesIO()
    pl.DataFrame(rows, infer_schema_length=None).write_parquet(buffer, row_group_size=130)
    return buffer.getvalue()


def with_lines(text, inserted):
    """The text with more lines, by their numbers from 1."""
    lines = text.splitlines()
    for number, line in sorted(inserted.items()):
        lines.insert(number - 1, line)
    return "\n".join(lines) + "\n"


FORMATS = {
    "csv": as_csv,
    "gzip": lambda rows: gzip.compress(as_csv(rows).encode()),
    "excel": lambda rows: "\ufeff" + as_csv(rows, separator=";", line_terminator="\r\n", quote_style="always"),
    "old mac": lambda rows: as_csv(rows, line_terminator="\r"),
    "json lines": as_json_lines,
    "parquet": as_parquet,
}
each_format = pytest.mark.parametrize("save", FORMATS.values(), ids=FORMATS)
each_order = pytest.mark.parametrize("order", ["contiguous", "by item", "shuffled"])


@each_format
@each_order
def test_order_lines(same, save, order):
    dataset, _ = same(save(arranged(order_lines(), order)), **ORDERS)
    assert dataset.n_records == 150
    assert [column.type for column in dataset.table.columns] == ["nominal", "nominal", "date", "numeric", "numeric"]


@each_format
def test_table_with_weights(same, save):
    dataset, _ = same(save(order_lines()), weight_column="qty", ignore_columns=["order"])
    assert dataset.n_rows > dataset.n_records > 400


@each_format
def test_one_hot(same, save):
    rng = random.Random(0)
    rows = [{"id": f"r{row}"} | {item: rng.choice(["0", "0", "1", "yes"]) for item in ITEMS} for row in range(300)]
    rows[250] |= {"tea": "-1", "jam": "2,5"}
    rows[3] |= {"jam": "1,234"}
    dataset, warnings = same(save(rows), layout="one_hot", basket_column="id")
    assert dataset.n_records == 300 and "negative_amounts" in warnings


@each_format
def test_columns_as_baskets(same, save):
    dataset, _ = same(save(order_lines()), layout="baskets", ignore_columns=["order", "price"])
    assert dataset.n_records > 400


def test_another_encoding(same):
    lines = [line | {"item": line["item"] + "é"} for line in order_lines()]
    dataset, _ = same(as_csv(lines).encode("utf-16"), encoding="utf-16", **ORDERS)
    assert "teaé" in dataset.lines.names


def test_a_small_file_is_one_segment(write):
    segments, _ = read_in_segments(write(as_csv(order_lines()[: SEGMENT_ROWS - 1])), ORDERS)
    assert [segment.table.n_rows for segment in segments] == [SEGMENT_ROWS - 1]


def test_a_wide_table_has_shorter_segments(write):
    rows = [{f"c{column}": "ab"[(row * column) % 3 % 2] for column in range(80)} for row in range(40)]
    segments, _ = read_in_segments(write(as_csv(rows)), {"layout": "table"})
    assert [segment.n_records for segment in segments] == [10, 10, 10, 10]


def column_of(usual, last):
    """A table whose column `x` has a different kind of value near its end."""
    values = [usual(row) for row in range(400)]
    values[390] = last
    return as_csv({"item": [ITEMS[row % 7] for row in range(400)], "x": values})


@pytest.mark.parametrize(
    ("usual", "last", "expected", "warning"),
    [
        (str, "many", ("nominal", "."), "nearly_numeric"),
        (str, "007", ("nominal", "."), "nearly_numeric"),
        (str, "n/a", ("numeric", "."), "read_as_missing"),
        (str, "#DIV/0!", ("numeric", "."), "read_as_missing"),
        (lambda row: f"1,{row:03}", "9,5", ("numeric", ","), None),
        (lambda row: f"1,{row:03}", "9.5", ("numeric", "."), None),
        (lambda row: f"{1 + row % 12}/{1 + row % 11}/2024", "9/13/2024", ("date", "mdy"), None),
        (lambda row: f"{1 + row % 12}/{1 + row % 11}/2024", "13/9/2024", ("date", "dmy"), None),
        (lambda row: f"2024-03-{1 + row % 28:02}", "soon", ("nominal", "."), "nearly_date"),
        (lambda row: None, "2,5", ("numeric", ","), "constant_columns"),
        (lambda row: "n/a", "2024-03-01", ("date", ""), "read_as_missing"),
        (lambda row: "ab"[row % 2], "NULL", ("nominal", "."), "missing_marks"),
        (lambda row: f"id{row}", "ID3", ("nominal", "."), "case_variants"),
        (lambda row: f"id{row}", "id3.", ("nominal", "."), "similar_values"),
        (lambda row: ["true", "false"][row % 2], "TRUE", ("nominal", "."), "spellings_merged"),
    ],
)
def test_a_late_value_decides_the_type(same, usual, last, expected, warning):
    dataset, warnings = same(column_of(usual, last), layout="table")
    column = dataset.table.columns[1]
    assert (column.type, column.notation) == expected
    assert warning in warnings if warning else not warnings


def test_a_late_value_in_another_column_decides_the_decimal_mark(same):
    rows = {"a": [f"1,{row:03}" for row in range(400)], "b": ["7"] * 399 + ["2,5"]}
    dataset, _ = same(as_csv(rows), layout="table")
    assert dataset.table.columns[0].numbers.max() == 1.399


def test_forced_types(same):
    dataset, _ = same(column_of(lambda row: f"{row:04}", "many"), numeric=["x"], missing=["jam"], layout="table")
    assert len(dataset.table.columns[1].numbers) == 399


@pytest.mark.parametrize(("last", "code"), [("1,234", "ambiguous_number"), ("1/2/2024", "ambiguous_date")])
def test_a_late_ambiguous_value(same_refusal, last, code):
    error = same_refusal(column_of(lambda row: "2024-03-01" if "/" in last else str(row), last), layout="table")
    assert error.code == code and "row 392" in error.detail


@each_order
def test_returns_blanks_labels_and_case(same, order):
    rng = random.Random(2)
    lines = order_lines()
    for number, line in enumerate(lines):
        # The label that most lines of the file have is not the one that most segments prefer.
        line["name"] = "Usual" if number % SEGMENT_ROWS < 45 or number > 420 else "Other"
        line["qty"] = rng.choice(["1", "1", "2,5", "-1", "0", None])
        line["item"] = rng.choice([line["item"]] * 5 + [line["item"].upper()] * 4 + [""])
        line["order"] = rng.choice([line["order"]] * 20 + [line["order"].lower(), None])
        if line["qty"] == "-1":
            line["price"] = "refund"
    text = as_csv(arranged(lines, order))
    options = ORDERS | {"quantity_column": "qty", "label_column": "name"}
    dataset, warnings = same(text, fold_case=True, **options)
    assert {"returns_left_out", "blank_quantities", "blank_cells", "blank_baskets", "case_folded"} <= warnings
    assert dataset.table.column("price", "").type == "numeric"
    assert "case_variants" in same(text, **options)[1]


@each_order
def test_a_key_of_two_columns_with_weights(same, order):
    lines = order_lines()
    for line in lines:
        order_number = int(line["order"][1:])
        line |= {"order": f"m{order_number % 7}", "weight": str(order_number % 4)}
    text = as_csv(arranged(lines, order))
    dataset, _ = same(text, basket_column=["order", "day"], item_column="item", weight_column="weight")
    assert dataset.n_records == 150 and dataset.n_rows == 223


def test_two_spellings_of_a_day_are_one_key(write):
    lines = order_lines()
    lines.append(lines[0] | {"day": "1 January 2024", "item": "late"})
    segments, _ = read_in_segments(write(as_csv(lines)), {"basket_column": ["order", "day"], "item_column": "item"})
    assert len(segments) > 2 and sum(segment.n_records for segment in segments) == 150
    assert "late" in segments[0].preview(1, 10)[0]


@pytest.mark.parametrize("comes_again", [False, True])
def test_fill_down(same, comes_again):
    lines = order_lines()
    first_lines = {line["order"]: line for line in reversed(lines)}
    for line in lines:
        if line is not first_lines[line["order"]]:
            line |= {"order": "?", "day": None}
    lines[0]["item"] = None
    if comes_again:
        lines.append(lines[0] | {"day": None, "item": "late"})
    dataset, warnings = same(as_csv(lines), fill_down=True, missing=["?"], **ORDERS)
    assert "filled_down" in warnings and dataset.table.column("day", "").codes.min() == 0


@each_format
@pytest.mark.parametrize("key", [{}, {"basket_column": "customer"}])
def test_lists_in_cells(same, save, key):
    rng = random.Random(0)
    rows = [{"customer": f"c{row % 90}", "items": "|".join(rng.sample(ITEMS, row % 5))} for row in range(200)]
    dataset, warnings = same(save(rows), item_column="items", item_separator="|", **key)
    assert len(dataset.lines.names) == len(ITEMS) and "empty_lists" in warnings


def test_single_items_and_huge_baskets(same):
    lines = [{"order": f"A{row}", "item": f"p{row % 130}"} for row in range(400)]
    assert "single_item_baskets" in same(as_csv(lines), **ORDERS)[1]
    for line in lines[::10]:
        line["order"] = "wholesale"
        line["item"] += line["item"][::-1] + str(lines.index(line))
    assert "huge_baskets" in same(as_csv(lines), **ORDERS)[1]


def test_titles_empty_rows_headers_and_totals(same):
    lines = order_lines()
    header = "order,item,day,qty,price,,"
    text = as_csv(lines).replace("\n", ",,\n")
    total = sum(int(line["qty"]) for line in lines)
    inserted = {1: "Sales report", 2: "", 104: "", 105: ",,,,,,", 200: header, 300: "A7,tea", 400: "A1,jam,,,,,note"}
    text = with_lines(text, inserted) + f"Total,,,{total},,,\n\n"
    dataset, warnings = same(text, **ORDERS)
    assert {"skipped_titles", "empty_rows", "repeated_header", "short_rows", "skipped_totals"} <= warnings
    assert dataset.table.names.names[-2:] == ["price", "column_6"]


def test_a_name_that_is_also_a_late_value_is_no_header(same):
    text = with_lines(as_csv(order_lines()), {50: "order,item,day,qty,price", 450: "A1,item,2024-01-02,1,1.5"})
    dataset, warnings = same(text, **ORDERS)
    assert dataset.n_records == 151 and "repeated_header" not in warnings


def test_quoted_line_breaks_at_every_edge(same):
    rng = random.Random(0)
    notes = ["a\nb", 'say "hi"\n\nthen, go', "x\r\ny", None, "long\n" * 500]
    lines = [line | {"note": rng.choices(notes, [30, 30, 30, 30, 1])[0]} for line in order_lines()]
    dataset, _ = same(as_csv(lines), **ORDERS)
    assert len(dataset.table.column("note", "").values) == 4


def test_a_stray_quotation_mark_does_not_move_the_edges(same):
    lines = [line | {"note": "a\nb"} for line in order_lines()]
    text = as_csv(lines).replace("A40,", 'A40",', 1)
    dataset, _ = same(text, **ORDERS)
    assert dataset.table.n_rows == len(lines)


def test_blocks_hold_the_rows_of_the_csv_module(write):
    rng = random.Random(0)
    usual = ["a", "", "x^", " b", '"c,d"', '"e\nf"', '"g""h"', '""', '"\r"', "\ufeffi"]
    n_frames = 0
    for _ in range(60):
        texts = rng.choices([*usual, 'j"k', ' "l,m"', "n\ro"], [30] * len(usual) + [1] * 3, k=120)
        widths = rng.choices([3, 2, 4, 0], [20, 1, 1, 1], k=30)
        rows = [["p", "q", "r"], *([texts.pop() for _ in range(width)] for width in widths)]
        path = write(rng.choice(["\n", "\r\n"]).join(map(",".join, rows)))
        grid = delimited.read(path, ReadOptions(delimiter=","), ReadLimits(segment_rows=rng.randint(1, 4)))
        found = []
        for block in grid.blocks(1, 3):
            n_frames += isinstance(block, pl.DataFrame)
            found += block.fill_null("").rows() if isinstance(block, pl.DataFrame) else block
        assert trimmed(found) == trimmed(grid.rows())[1:]
    assert n_frames > 100


def trimmed(rows):
    return [[cell.strip(" ") for cell in row] for row in rows]


def test_codes_of_many_texts():
    numbers = np.random.default_rng(0).integers(30_000, size=2 * text_codes.MIN_TEXTS)
    texts = pl.Series([f"é{number}" * (number % 5) if number % 100 else None for number in numbers.tolist()])
    codes, distinct = text_codes.factorize(texts)
    assert distinct.equals(texts.unique(maintain_order=True)) and distinct.gather(codes).equals(texts)
    codes, distinct = text_codes.sorted_codes(texts)
    assert distinct.equals(texts.drop_nulls().unique().sort())
    assert codes.tolist() == (texts.rank("dense").fill_null(0).cast(pl.Int32) - 1).to_list()


def test_the_sample_of_values_goes_by_crc32():
    texts = [f"é{number}" for number in range(500)]
    sample = ValueSample(max_values=200)
    sample.add(Column("id", "nominal", np.arange(500, dtype=np.int32), pl.Series(texts)), weights=None)
    assert sample.hash_limit == sorted(zlib.crc32(text.encode()) for text in texts)[200]


def test_swallowed_lines_late_in_the_file(same):
    text = with_lines(as_csv(order_lines()), {400: 'A1,"tray,2024-01-01,1,1.5', 403: 'A1,tray",2024-01-01,1,1.5'})
    assert "swallowed_lines" in same(text, **ORDERS)[1]


@pytest.mark.parametrize(
    ("line", "options", "code"),
    [
        ("A1,tea,2024-01-01,1,1.5,more", {}, "ragged_rows"),
        ('A1,"tea"s,2024-01-01,1,1.5', {}, "broken_quotes"),
        ('A1,"tea,2024-01-01,1,1.5', {}, "broken_quotes"),
        ("A1,tea,2024-01-01,some,1.5", {"quantity_column": "qty"}, "not_a_number"),
        ("B1,tea,2024-01-01,1,1.5,", {"label_column": "name"}, "unknown_column"),
    ],
)
def test_a_refusal_names_the_line(same_refusal, line, options, code):
    error = same_refusal(with_lines(as_csv(order_lines()), {450: line}), **ORDERS, **options)
    assert error.code == code and ("450" in error.detail or code == "unknown_column")


def test_weights_that_differ_far_apart(same_refusal):
    lines = [line | {"weight": "2"} for line in order_lines()]
    lines.insert(448, lines[0] | {"weight": "3"})
    assert "Row 450" in same_refusal(as_csv(lines), weight_column="weight", **ORDERS).detail


def test_no_purchases(same_refusal):
    lines = [line | {"qty": "-1"} for line in order_lines()]
    assert same_refusal(as_csv(lines), quantity_column="qty", **ORDERS).code == "empty_file"


def test_late_bytes_that_are_no_text(write):
    path = write((as_csv(order_lines(4000)) + "A1,café,2024-01-01,1,1.5\n").encode("cp1252"))
    with pytest.raises(RulemineError, match="not utf-8"):
        read_in_segments(path, ORDERS)


def basket_rows(n_baskets=300):
    rng = random.Random(0)
    return [rng.sample(ITEMS, rng.randint(1, 4)) for _ in range(n_baskets)]


def as_text(rows, delimiter=","):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def padded(rows, filler):
    return [row + [filler] * (4 - len(row)) for row in rows]


HEADER = ["Item 1", "Item 2", "Item 3", "Item 4"]


@pytest.mark.parametrize(
    ("rows", "warnings"),
    [
        (basket_rows(), set()),
        (
            [["Sales in March"], [], *basket_rows(), [], ["Tea", "tea"]],
            {"skipped_titles", "empty_rows", "case_variants"},
        ),
        ([["rare one"], [], *basket_rows(), ["tea", "rare one"]], {"empty_rows"}),
        ([HEADER, *padded(basket_rows(), ""), HEADER], {"skipped_titles", "repeated_header", "blank_cells"}),
        (padded(basket_rows(), "NA"), {"padding_left_out"}),
        ([*padded(basket_rows(), "NA"), ["NA", "tea", "jam", "bun"]], {"repeats_merged", "missing_marks"}),
        ([["tea=2", "jam=0"]] * 80 + basket_rows(), {"quantities_left_out"}),
        (basket_rows() + [["tea;jam"]] * 400, {"suspect_delimiter"}),
    ],
)
def test_baskets(same, rows, warnings):
    dataset, found = same(as_text(rows), layout="baskets", delimiter=",")
    assert dataset.n_records >= 300 and found == warnings


def test_baskets_in_other_forms(same):
    rows = basket_rows()
    assert same(as_text([[str(ITEMS.index(item)) for item in row] for row in rows], " "))[0].layout == "baskets"
    assert same(as_json_lines([*rows, []]))[0].n_records == 301
    assert same("".join(f"{row}\n" for row in rows), item_separator="comma")[0].n_records == 300
    with_ids = as_text([f"r{number}", *row] for number, row in enumerate(rows))
    assert len(same(with_ids, layout="baskets", ignore_columns=["column_1"])[0].lines.names) == len(ITEMS)


def orders_with_lists():
    orders = []
    for number, row in enumerate(basket_rows()):
        lines = [{"title": item, "sku": item.upper()} for item in row]
        orders.append({"id": number, "home": {"city": "Ulm"}, "tags": [], "lines": lines if number > 60 else []})
    return orders


@pytest.mark.parametrize("save", [as_json_lines, as_parquet])
def test_a_late_record_decides_which_field_has_the_items(same, save):
    orders = orders_with_lists()
    assert "tea" in same(save(orders))[0].lines.names
    orders[-1] |= {"tags": ["gift"], "note": "late", "lines": [{"sku": "TEA", "price": 2.5}]}
    dataset, warnings = same(save(orders))
    assert "TEA" in dataset.lines.names and {"other_lists", "item_field_guessed", "blank_cells"} <= warnings


def test_a_decimal_comma_changes_no_float_of_parquet(same):
    dataset, _ = same(as_parquet([{"float": 1.234, "text": "1,234"}] * 400), decimal=",")
    assert dataset.preview(1, 2) == [["1.234", "1.234"]]


def test_parquet_spells_a_column_one_way(same):
    rows = {
        "x": [float(row % 9) for row in range(399)] + [0.5],
        "raw": [b"ok"] * 399 + [b"\xff"],
        "y": [1.0, 2.0] * 200,
    }
    dataset, warnings = same(as_parquet(rows), layout="table")
    assert [column.values[-1] for column in dataset.table.columns] == ["8.0", "2"]
    assert "unreadable_columns" in warnings


@pytest.mark.parametrize(
    ("line", "code"),
    [('{"order": }', "invalid_json"), ('{"order": "A1", "item": ["tea"]}', "too_deep"), ("[1]", "unreadable_file")],
)
def test_broken_json_lines(same_refusal, line, code):
    assert same_refusal(with_lines(as_json_lines(order_lines()), {450: line}), **ORDERS).code == code


def test_json_values_that_run_over_several_lines(same):
    lines = order_lines()
    text = as_json_lines(lines[:2]) + "".join(json.dumps(line, indent=1) for line in lines[2:])
    assert same(text, **ORDERS)[0].n_records == 150


def test_only_json_in_one_piece_has_a_limit_on_its_size(write):
    lines = order_lines()
    segments, _ = read_in_segments(write(as_json_lines(lines)), ORDERS, max_json_file_bytes=1000)
    assert sum(segment.n_records for segment in segments) == 150
    with pytest.raises(RulemineError, match="max_json_file_bytes"):
        read_in_segments(write(json.dumps(lines)), ORDERS, max_json_file_bytes=1000)


def test_progress_is_reported_and_can_stop_the_work(write):
    reports = []

    def report(stage, share):
        reports.append((stage, share))
        if stage == "storing" and share > 0.5:
            raise InterruptedError

    path = write(as_csv(arranged(order_lines(), "shuffled")))
    with pytest.raises(InterruptedError):
        read_segments(path, ReadOptions(**ORDERS), ReadLimits(segment_rows=SEGMENT_ROWS), lambda segment: None, report)
    assert {"reading", "grouping", "storing"} <= {stage for stage, _ in reports}
    assert all(type(share) is float and 0 <= share <= 1 for _, share in reports)
