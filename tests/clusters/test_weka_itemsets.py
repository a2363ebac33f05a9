"""The itemsets that -I adds to Weka's report."""

import io
import re
from dataclasses import replace

import pytest

from core.budget import Budget
from core.errors import InvalidInput, LimitExceeded
from core.jobs import KINDS
from core.jobs.examples import run_in_memory
from core.rules import archive
from core.weka import report
from tests.support import read, run

HEADER = "@relation r\n@attribute size {small,big}\n@attribute colour {red,blue}\n@attribute sold {maybe,yes,no}\n"
TABLE = HEADER + "@data\nsmall,red,yes\nsmall,red,no\nsmall,blue,yes\nbig,blue,no\n"


def mine(options, text=TABLE):
    return run("weka_apriori", read(text)[0], options=options).ruleset


def report_of(ruleset):
    return b"".join(report.write(ruleset)).decode()


def listed(ruleset):
    """The lines under each heading "Large Itemsets"."""
    blocks = re.findall(r"Large Itemsets L\(\d\):\n(.*?)\n\n", report_of(ruleset), re.S)
    return [block.split("\n") for block in blocks]


def test_itemsets_are_listed_by_size_in_the_declared_order():
    assert listed(mine("-I -M 0.5")) == [
        ["size=small 3", "colour=red 2", "colour=blue 2", "sold=yes 2", "sold=no 2"],
        ["size=small colour=red 2", "size=small sold=yes 2"],
    ]
    assert listed(mine("-M 0.5")) == []


def test_a_class_itemset_has_a_second_line_with_the_declared_number_of_its_class():
    singles, pairs = listed(mine("-I -A"))
    assert singles[:6] == ["size=small 3", "1  2", "size=small 3", "2  1", "size=big 1", "2  1"]
    assert pairs[::2] == [
        "size=small colour=red 2",
        "size=small colour=blue 1",
        "size=small colour=red 2",
        "size=big colour=blue 1",
    ]
    assert pairs[1::2] == ["1  1", "1  1", "2  1", "2  1"]


@pytest.mark.parametrize("options", ["-I", "-I -A"])
def test_an_exported_rule_set_gives_the_same_report(options):
    ruleset = mine(options)
    imported = archive.read_untrusted(io.BytesIO(b"".join(archive.write(ruleset))))
    assert listed(imported)
    assert report_of(imported) == report_of(ruleset)


@pytest.mark.parametrize("options", ["-I", "-I -A"])
def test_no_itemset_is_frequent(options):
    assert report_of(mine(f"{options} -M 1")) == "\nNo large itemsets and rules found!\n"


def test_itemsets_count_towards_max_results():
    dataset, _ = read(TABLE)
    params = {"options": "-I -M 0.5"}
    run_in_memory(KINDS["weka_apriori"], dataset, params, Budget(max_results=7))
    with pytest.raises(LimitExceeded, match="more than 6 itemsets"):
        run_in_memory(KINDS["weka_apriori"], dataset, params, Budget(max_results=6))


def test_many_itemsets_leave_the_info_small():
    ruleset = mine("-I -A", ",".join("abcdefghijklmno") + "\n" + (",".join("x" * 15) + "\n") * 2)
    assert sum(len(lines) for lines in listed(ruleset)[:9]) > 20_000
    assert len(ruleset.info.model_dump_json()) < 2000


@pytest.mark.parametrize("load_itemsets", [None, lambda: b"", lambda: b"not Parquet"])
def test_damaged_itemsets_are_refused(load_itemsets):
    with pytest.raises(InvalidInput, match="damaged"):
        report_of(replace(mine("-I"), load_itemsets=load_itemsets))
