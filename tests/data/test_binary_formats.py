"""Workbooks and Parquet files give what the same data give as CSV."""

import datetime
import io

import openpyxl
import polars as pl
import pytest

from core.data.profile import profile_of
from core.errors import InvalidInput, TooLarge
from tests.support import read

ROWS = [
    ["code", "amount", "count", "day", "ok"],
    ["0042", 1e-12, 3, datetime.date(2024, 1, 2), True],
    ["=1+1", 1234.5, None, datetime.date(2024, 2, 1), False],
    ["NA", 0.1, 17850, datetime.date(2024, 3, 4), True],
]
CSV = """code,amount,count,day,ok
0042,1e-12,3,2024-01-02,TRUE
=1+1,1234.5,,2024-02-01,FALSE
NA,0.1,17850,2024-03-04,TRUE"""


def workbook(change=lambda book: None, **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    change(book)
    book.save(file)
    return file.getvalue()


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def seen(data, **options):
    return profile_of(read(data, **options)[0], [])


def test_a_sheet_is_read_as_its_csv_is_wherever_the_table_stands():
    assert seen(workbook(data=ROWS)) == seen(CSV)
    shifted = workbook(data=[[], [None, "Sales report"], [], *([None, *row] for row in ROWS)])
    assert seen(shifted) == seen(CSV) == seen(shifted, skip_rows=3)


def test_the_first_sheet_with_data_is_read_and_the_others_are_named():
    book = workbook(notes=[["Exported today"]], data=ROWS, more=[["a", "b", "c"], [1, 2, 3]])
    assert seen(book) == seen(CSV) and read(book)[1]["other_sheets"].examples == ["notes", "more"]
    assert seen(book, sheet=" MORE") == seen(book, sheet="3") == seen("a,b,c\n1,2,3")
    assert seen(book, basket_column="a", item_column="b").n_rows == 1
    with pytest.raises(InvalidInput, match="'notes', 'data', 'more'"):
        read(book, sheet="4")
    with pytest.raises(InvalidInput, match="xlsx"):
        read(CSV, sheet="1")


def test_an_order_number_that_is_merged_down_holds_for_each_line():
    rows = [["order", "item"], [1, "tea"], [None, "jam"], [2, "tea"]]
    book = workbook(lambda book: book["data"].merge_cells("A2:A3"), data=rows)
    assert seen(book, basket_column="order", item_column="item").preview == [["jam", "tea"], ["tea"]]


def test_decimal_commas_in_text_do_not_change_the_sheets_own_numbers():
    assert seen(workbook(data=[["a", "b"], ["1,5", 1.234], ["2,25", 2.345]])).preview[0] == ["1.5", "1.234"]


def test_a_cell_in_a_far_corner_is_refused_before_the_sheet_is_loaded():
    with pytest.raises(TooLarge, match="1,000,000 rows and 16,384 columns"):
        read(workbook(lambda book: book["data"].cell(1_000_000, 16_384, "x"), data=ROWS))


def test_a_last_row_is_left_out_only_if_it_adds_up():
    clean = "firm,staff\nShell,2\nBP,3\n"
    assert seen(clean + "Total,5") == seen(clean) and read(clean + "Total,5")[1]["skipped_totals"].examples == ["row 4"]
    assert seen(clean + "Total,4").n_rows == 3


def test_parquet_is_read_as_csv_is():
    frame = pl.DataFrame(ROWS[1:], ROWS[0], orient="row").cast({"count": float, "day": pl.Datetime})
    assert seen(parquet(frame)) == seen(CSV.replace("TRUE", "true").replace("FALSE", "false"))
    assert seen("PAR1,PAR2\nup,down").n_rows == 1


def test_parquet_may_nest_fields_and_hold_a_list_of_items():
    rows = [{"who": {"age": 30}, "items": ["tea", "jam"]}, {"who": {"age": 40}, "items": ["tea"]}]
    assert seen(parquet(pl.DataFrame(rows))) == seen(rows)
