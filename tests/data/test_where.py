"""`not` and the parts of a date, beside Python's own calendar."""

import random
from datetime import datetime, timedelta

import pytest

from core.data.where import passing_rows
from core.errors import InvalidInput
from core.jobs.params import SelectionParams
from core.validation import validated
from tests.support import read, run

rng = random.Random(0)
ROWS = [
    (
        None if rng.random() < 0.05 else datetime(1968, 1, 1) + timedelta(minutes=rng.randrange(60 * 24 * 1500)),
        rng.choice(["France", "Italy", "Spain", None]),
        rng.randrange(10),
    )
    for _ in range(600)
]
DATASET, _ = read("time,country,n\n" + "".join(f"{time or ''},{country or ''},{n}\n" for time, country, n in ROWS))


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ({"time": {"month": 11}}, lambda time, country, n: time and time.month == 11),
        ({"time": {"month": ["nov", "March"]}}, lambda time, country, n: time and time.month in (3, 11)),
        ({"time": {"month": {"min": 12, "max": "Feb"}}}, lambda time, country, n: time and time.month in (12, 1, 2)),
        ({"time": {"weekday": ["Saturday", 7]}}, lambda time, country, n: time and time.isoweekday() > 5),
        ({"time": {"hour": 0}}, lambda time, country, n: time and time.hour == 0),
        ({"time": {"hour": {"min": 18}}}, lambda time, country, n: time and time.hour >= 18),
        (
            {"time": {"min": "1970-01-01", "weekday": 1}},
            lambda time, country, n: time and time.year >= 1970 and time.isoweekday() == 1,
        ),
        ({"time": {"not": {"month": 11}}}, lambda time, country, n: not time or time.month != 11),
        ({"country": {"not": "france"}}, lambda time, country, n: country != "France"),
        ({"country": {"not": ["France", "(missing)"]}}, lambda time, country, n: country in ("Italy", "Spain")),
        ({"n": {"max": 5, "not": 0}, "country": "Italy"}, lambda time, country, n: 0 < n <= 5 and country == "Italy"),
    ],
)
def test_a_filter_passes_the_rows_that_it_describes_also_once_it_has_been_stored(where, passes):
    expected = [bool(passes(*row)) for row in ROWS]
    assert 0 < sum(expected) < len(ROWS)
    params = SelectionParams(where=where)
    stored = SelectionParams(**params.model_dump(mode="json"))
    for each in (params, stored):
        assert passing_rows(DATASET, each.where).tolist() == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"time": {"month": 13}}, "1 for January to 12 for December"),
        ({"time": {"weekday": 0}}, "1 for Monday to 7 for Sunday"),
        ({"time": {"not": {"hour": [3, 24]}}}, "from 0 to 23"),
        ({"time": {"mnth": 3}}, "where.time.mnth is not a known parameter"),
        ({"time": {}}, "give min, max, month"),
        ({"not": {"country": "France"}}, "not goes inside a column's filter"),
    ],
)
def test_a_malformed_filter_is_refused_with_its_cause(where, message):
    with pytest.raises(InvalidInput, match=message):
        validated(SelectionParams, {"where": where})


@pytest.mark.parametrize("column_filter", [{"month": 3}, {"not": {"hour": 3}}])
def test_a_part_of_what_is_no_date_is_refused_with_the_columns_of_dates(column_filter):
    with pytest.raises(InvalidInput, match=r"needs a column of dates, which 'n' is not. Choose from: 'time'\."):
        run("itemsets", DATASET, min_count=5, where={"n": column_filter})


@pytest.mark.parametrize(("day", "next_day"), [("1960-01-01", "1960-01-02"), ("1969-12-31", "1970-01-01")])
def test_a_day_before_1970_does_not_include_the_next(day, next_day):
    dataset, _ = read(f"born,name\n{day},Ann\n{next_day},Bob\n")
    for column_filter in (day, {"max": day}):
        where = SelectionParams(where={"born": column_filter}).where
        assert passing_rows(dataset, where).tolist() == [True, False]
