"""Conditions whose names hold commas, braces and quotes come back whole from each table format."""

import csv
import io
import json

import openpyxl
import polars as pl

from core.data.conditions import InInterval, InSet, IsMissing
from core.data.items import Feature
from tests.rules.scorecards import scorecard_of
from tests.rules.support import exported


def test_each_table_format_keeps_sets_ranges_and_is_missing():
    jobs = ("clerk", 'driver, "heavy"')
    features = [Feature("age", "numeric"), Feature("income", "numeric"), Feature("job", "nominal", values=list(jobs))]
    conditions = [InInterval("age", 30, 45), IsMissing("income"), InSet("job", jobs)]
    ruleset = scorecard_of(features, [(conditions, [0, 1], {})], intercepts=[0, 0], has_shares=False)
    expected = ["age=(30, 45]", "income=(missing)", 'job in {clerk, "driver, ""heavy"""}']

    assert json.loads(exported(ruleset, "jsonl"))["antecedent"] == expected
    assert json.loads(pl.read_csv(exported(ruleset, "csv"))["antecedent"][0]) == expected
    assert pl.read_parquet(exported(ruleset, "parquet"))["antecedent"].to_list() == [expected]
    header, cells = openpyxl.load_workbook(io.BytesIO(exported(ruleset, "xlsx"))).active.values
    assert next(csv.reader([cells[header.index("antecedent")]], skipinitialspace=True)) == expected
