"""ARFF is read as Weka's ArffLoader reads it."""

import pytest

from core.errors import InvalidInput
from tests.data.test_binary_formats import seen
from tests.support import read

HEADER = "@relation r\n@attribute a {x,y}\n@attribute n numeric\n@data\n"


def one_column(declaration, *rows):
    return f"@relation r\n@attribute a {declaration}\n@data\n" + "\n".join(rows)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "x,1 % a note, with 'a quote\n% more\ny,0%note",
        HEADER + "x\t1\n  y   0  ",
        HEADER + "'x' , \"1\",\ny,0 {1}",
        HEADER + "{1 1}\n{0\ty} % sparse",
        HEADER.replace("{x,y}", "{x y} % not {z}") + "x,1\ny,0",
        (HEADER.upper().replace("A {X,Y}", "a{x,y}").replace(" N ", " n ") + "x,1\ny,0").replace("\n", "\r"),
    ],
)
def test_spellings_of_the_same_rows(text):
    assert seen(text).preview == [["x", "1"], ["y", "0"]]


def test_quoted_values_are_never_missing_and_may_have_escapes():
    rows = ["''", "'?'", r"'it\'s\t5\%'", r'"\101\\"', "'{'"]
    expected = [["''"], ["?"], ["it's\t5%"], ["A\\"], ["{"]]
    values = ",".join(rows)
    for declaration in ("string", f"{{{values}}}"):
        assert read(one_column(declaration, *rows))[0].preview(len(rows), 1) == expected


def test_nothing_between_commas_is_missing():
    assert seen(HEADER + "x,\n,1\n'y', % note").preview == [["x", None], [None, "1"], ["y", None]]


@pytest.mark.parametrize(
    ("pattern", "value", "expected"),
    [
        ('"d/M/yyyy"', "1/2/2024", "2024-02-01"),
        ("M/d/yy", "1/2/24", "2024-01-02"),
        ("yyyyMMdd", "20240201", "2024-02-01"),
        ("yyyy-dd-MM", "2024-01-02", "2024-02-01"),
        ("yyyy", "2024", "2024-01-01"),
        ("HH:mm", "13:05", "1970-01-01 13:05:00"),
        ("\"d MMM yyyy 'at' h:mm a\"", "'1 February 2024 at 3:05 PM'", "2024-02-01 15:05:00"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSXXX\"", "2024-02-01T05:30:00.250+05:30", "2024-02-01 00:00:00.250000"),
        ("'EEE MMM dd HH:mm:ss zzz yyyy'", "'Thu Feb 01 10:00:00 GMT+01:00 2024'", "2024-02-01 09:00:00"),
        ("", "2024-02-01T10:00:00", "2024-02-01 10:00:00"),
    ],
)
def test_the_declared_date_format_holds(pattern, value, expected):
    profile = seen(one_column(f"date {pattern}", value))
    assert profile.columns[0].type == "date"
    assert profile.preview == [[expected]]


@pytest.mark.parametrize(("pattern", "value"), [("d/M/yyyy", "1/13/2024"), ("", "1/2/2024"), ("yyyy-ww", "2024-05")])
def test_a_date_that_cannot_be_read_is_refused_with_a_fix(pattern, value):
    text = one_column(f"date {pattern}", value)
    with pytest.raises(InvalidInput, match="line 4") as refusal:
        read(text)
    assert seen(text, **refusal.value.fixes[0]["options"]).preview == [[value]]


def test_whole_weights_count_rows():
    dataset, _ = read(HEADER + "x,1,{2}\ny,2\n{0 y} {3.0}\n{}, {4}")
    assert dataset.weights.tolist() == [2, 1, 3, 4]
    assert [column.name for column in dataset.table.columns] == ["a", "n"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,1,{0.5}", "whole number"),
        ("x,1,{-1}", "whole number"),
        ("z,1", "'z', which is not declared for 'a'"),
        ("x", "1 values for 2"),
        ("x,1,2", "3 values for 2"),
        ("x,'1", "not closed"),
        ("{2 1}", "index '2'"),
        ("{0 x", "no sparse row"),
    ],
)
def test_a_bad_row_is_refused_with_its_line_and_cause(row, cause):
    with pytest.raises(InvalidInput, match=f"line 5 .*{cause}"):
        read(HEADER + row)


def test_a_row_of_missing_values_counts_as_in_weka():
    assert seen(HEADER + "x,1\n?,?\n\ny,2\n?,?").n_rows == 4
