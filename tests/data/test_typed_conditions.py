"""Conditions that a user writes for a new rule mean exactly what they say."""

import math
import operator

import pytest

from core.data.conditions import Equals, InInterval, InSet, IsMissing, NotEquals
from core.data.typed_conditions import ConditionReader
from core.errors import InvalidInput

TYPES = {"Age": "numeric", "day": "date", "job": "nominal", "a": "numeric", "a>b": "nominal", "days in {x}": "numeric"}
JOBS = ["clerk", "driver, heavy", 'the "boss"', "<=50K", "(30, 45]", "Cook", "cook", "true", "7"]
READER = ConditionReader(TYPES, lambda column: JOBS)
DAY = 86_400.0


@pytest.mark.parametrize(
    ("typed", "conditions"),
    [
        (" age <= 25 ", [InInterval("Age", -math.inf, 25)]),
        ("Age=(400,700]", [InInterval("Age", 400, 700)]),
        ("Age=(-1e-05, inf)", [InInterval("Age", -1e-5, math.inf)]),
        ("Age == 3.0", [Equals("Age", "3")]),
        ("Age not in {1, 2}", [NotEquals("Age", "1"), NotEquals("Age", "2")]),
        ("Age=(missing)", [IsMissing("Age")]),
        ("JOB is missing", [IsMissing("job")]),
        ("day>1970-01-02 12:00", [InInterval("day", 1.5 * DAY, math.inf)]),
        ("day=(1970-01-02, 3 January 1970]", [InInterval("day", DAY, 2 * DAY)]),
        ("day<1970-01-02", [InInterval("day", -math.inf, DAY - 1e-6)]),
        ("job='Clerk'", [Equals("job", "clerk")]),
        ("job=Cook", [Equals("job", "Cook")]),
        ("job=<=50K", [Equals("job", "<=50K")]),
        ("job=(30, 45]", [Equals("job", "(30, 45]")]),
        ("job <> 7.0", [NotEquals("job", "7")]),
        ("job in {clerk, clerk}", [Equals("job", "clerk")]),
        ('job IN {"the ""boss""", "driver, heavy"}', [InSet("job", ("driver, heavy", 'the "boss"'))]),
        ("job in ['clerk', TRUE]", [InSet("job", ("clerk", "true"))]),
        ("a>b=clerk", [Equals("a>b", "clerk")]),
        ("days in {x}>3", [InInterval("days in {x}", 3, math.inf)]),
    ],
)
def test_a_condition_is_read_and_its_name_reads_as_the_same(typed, conditions):
    items = READER.read(typed)
    assert [item.condition for item in items] == conditions
    for item in items:
        assert READER.read(item.name) == [item]


@pytest.mark.parametrize("cut", [25, 0, -0.1])
def test_comparisons_and_brackets_are_exact_at_their_ends(cut):
    comparisons = {
        f"Age<{cut}": operator.lt,
        f"Age<={cut}": operator.le,
        f"Age>{cut}": operator.gt,
        f"Age>={cut}": operator.ge,
        f"Age={cut}": operator.eq,
        f"Age!={cut}": operator.ne,
        f"Age in [{cut}, 99]": operator.ge,
        f"Age=(-99, {cut})": operator.lt,
    }
    for typed, compare in comparisons.items():
        [item] = READER.read(typed)
        for value in (cut - 1, math.nextafter(cut, -math.inf), cut, math.nextafter(cut, math.inf), cut + 1):
            assert item.condition.holds_for(value) == compare(value, cut), (typed, value)


@pytest.mark.parametrize(
    ("typed", "code", "advice"),
    [
        ("Age", "invalid_condition", "such as"),
        ("Agee>3", "unknown_column", "'Agee'"),
        ("job=pilot", "unknown_item", "'clerk'"),
        ("job=COOK", "unknown_item", "'COOK'"),
        ("job in {driver, heavy}", "unknown_item", "'driver'"),
        ("job in {}", "invalid_condition", "Write a set"),
        ("job in {clerk", "invalid_condition", "Write a set"),
        ("job>3", "invalid_condition", "no order"),
        ("job!=(missing)", "invalid_condition", "only that a value is missing"),
        ("Age>1,500", "invalid_condition", "plain number"),
        ("Age>nan", "invalid_condition", "plain number"),
        ("Age>1e999", "invalid_condition", "plain number"),
        ("Age>3 and Age<9", "invalid_condition", "plain number"),
        ("Age in {1, 2}", "invalid_condition", "one range"),
        ("Age=(9, 3]", "invalid_condition", "lower end first"),
        ("Age=(-inf, inf)", "invalid_condition", "Every value"),
        ("day>01/02/2024", "invalid_condition", "clear date"),
    ],
)
def test_a_faulty_or_ambiguous_condition_is_refused(typed, code, advice):
    with pytest.raises(InvalidInput) as raised:
        READER.read(typed)
    assert raised.value.code == code
    assert advice in raised.value.detail
