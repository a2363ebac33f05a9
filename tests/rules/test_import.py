"""The check of a rule set that comes from a file."""

import io

import pytest

from core.errors import InvalidInput
from core.rules import archive
from tests.rules.support import exported, ruleset_of

RULE = ("ab", "c", 3)


def imported(ruleset):
    return archive.read_untrusted(io.BytesIO(exported(ruleset, "rulemine")))


@pytest.mark.parametrize(
    ("rule", "columns", "fault"),
    [
        (("ba", "c", 3), {}, "items are out of order"),
        (("aa", "c", 3), {}, "items are out of order"),
        (("a", "e", 3), {}, "an unknown item"),
        (("a", "c", 6), {}, "counts conflict"),
        (RULE, {"antecedent_count": [7], "consequent_count": [7]}, "counts conflict"),
        (("a", "c", 2.5), {}, "count has the wrong type"),
        (RULE, {"redundant": [2]}, "redundant has the wrong type"),
        (RULE, {"weights": [0.5]}, "weights has the wrong type"),
        (RULE, {"log10_p": [0.5]}, "log10_p is out of range"),
        (RULE, {"tier": [0]}, "tier is out of range"),
        (RULE, {"note": ["text"]}, "holds no numbers"),
    ],
)
def test_a_file_with_a_fault_is_refused_and_the_fault_is_named(rule, columns, fault):
    with pytest.raises(InvalidInput, match=fault):
        imported(ruleset_of([rule], **columns))


def test_the_ends_of_a_range_and_an_undeclared_column_are_accepted():
    columns = imported(ruleset_of([RULE], log10_p=[0.0], tier=[1], novelty=[-2.5])).chunk(0).columns
    assert [columns[name].item() for name in ("log10_p", "tier", "novelty")] == [0, 1, -2.5]
