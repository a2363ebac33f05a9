"""A column is declared once, and everything else follows from its declaration."""

import io
import json
import runpy

import numpy as np
import openpyxl
import polars as pl
import pytest
import sqlalchemy as sa

from core.errors import InvalidInput
from core.exports import EXPORTS
from core.exports.selection import Selection
from core.rules import archive
from core.rules.columns import COLUMNS, RuleColumn, ValueType
from core.rules.query import Filter, find_page
from core.rules.recommend import Recommending, recommend
from core.rules.views import as_objects
from core.store import plain_rules
from service import rule_models
from tests.rules.support import exported, ruleset_of

GAP = RuleColumn("gap_days", ValueType.NUMBER, "Days until the next order.", minimum=0, lower_is_better=True)
GAPS = [30.0, 7.0, 12.5]


@pytest.fixture
def declare(monkeypatch):
    """Add an entry to the table, and return the API's models as they would then be made."""

    def add(column):
        monkeypatch.setitem(COLUMNS, column.name, column)
        return runpy.run_path(rule_models.__file__)

    return add


def three_rules(**columns):
    """a => b, a => c and a => d."""
    return ruleset_of([("a", "b", 4), ("a", "c", 3), ("a", "d", 2)], **columns)


def ranks(ruleset, query):
    return (find_page(ruleset, query.filter(), query.sort, 10, None).positions + 1).tolist()


def recommended(ruleset, by):
    (result,) = recommend(ruleset, [["a"]], Recommending(by=by))
    return [(entry["item"], entry["score"]) for entry in result["items"]]


def test_one_entry_puts_a_column_in_the_api_queries_recommendations_and_exports(declare):
    assert "gap_days" not in rule_models.Rule.model_fields
    assert "max_gap_days" not in rule_models.RuleQuery.model_fields
    models = declare(GAP)
    ruleset = three_rules(gap_days=GAPS)

    assert models["Rule"].model_json_schema()["properties"]["gap_days"]["description"] == GAP.description
    assert [models["Rule"](**rule).gap_days for rule in as_objects(ruleset, np.arange(3))] == GAPS

    assert ranks(ruleset, models["RuleQuery"](max_gap_days=12.5)) == [2, 3]
    assert ranks(ruleset, models["RuleQuery"](min_gap_days=12.5, sort="gap_days")) == [3, 1]
    assert recommended(ruleset, by="gap_days") == [("c", 7.0), ("d", 12.5), ("b", 30.0)]

    selection = Selection(models["ExportQuery"](min_gap_days=10).filter(), ["lift"], "input")
    files = {name: b"".join(EXPORTS[name].write(ruleset, selection)) for name in ("csv", "jsonl", "parquet", "xlsx")}
    assert pl.read_csv(files["csv"])["gap_days"].to_list() == [30.0, 12.5]
    assert pl.read_parquet(files["parquet"])["gap_days"].to_list() == [30.0, 12.5]
    assert [json.loads(line)["gap_days"] for line in files["jsonl"].splitlines()] == [30.0, 12.5]
    assert ("gap_days", 30.0, 12.5) in openpyxl.load_workbook(io.BytesIO(files["xlsx"])).active.iter_cols(
        values_only=True
    )

    imported = archive.read_untrusted(io.BytesIO(exported(ruleset, "rulemine")))
    assert imported.chunk(0).columns["gap_days"].tolist() == GAPS
    with pytest.raises(InvalidInput, match="gap_days is out of range"):
        archive.read_untrusted(io.BytesIO(exported(three_rules(gap_days=[1.0, -1.0, 1.0]), "rulemine")))


def test_a_boolean_column_is_filtered_by_its_own_name_and_ranks_nothing(declare):
    models = declare(RuleColumn("seasonal", ValueType.BOOLEAN))
    ruleset = three_rules(seasonal=[True, False, True])
    assert ranks(ruleset, models["RuleQuery"](seasonal=True)) == [1, 3]
    assert ranks(ruleset, models["RuleQuery"](seasonal=False)) == [2]
    assert "min_seasonal" not in models["RuleQuery"].model_fields
    with pytest.raises(InvalidInput, match="cannot be ranked"):
        recommended(ruleset, by="seasonal")
    with pytest.raises(InvalidInput, match="not marked seasonal"):
        ranks(three_rules(), models["RuleQuery"](seasonal=True))


def test_a_column_that_is_stored_as_a_logarithm_is_ordered_even_where_it_underflows(declare):
    models = declare(RuleColumn("q_value", ValueType.NUMBER, lower_is_better=True, stored_as_log10="log10_q"))
    ruleset = three_rules(log10_q=[-2.0, -400.0, -500.0])
    assert [rule["q_value"] for rule in as_objects(ruleset, np.arange(3))] == [0.01, 0, 0]
    assert pl.read_csv(exported(ruleset, "csv"))["q_value"].to_list() == [0.01, 0, 0]
    assert ranks(ruleset, models["RuleQuery"](max_q_value=0.001, sort="q_value")) == [3, 2]
    assert recommended(ruleset, by="q_value") == [("d", 0), ("c", 0), ("b", 0.01)]


def test_a_column_can_be_kept_out_of_filters_sorts_and_tables(declare):
    models = declare(RuleColumn("cell", ValueType.INTEGER, filterable=False, sortable=False, exported=False))
    ruleset = three_rules(cell=[5, 6, 7])
    assert as_objects(ruleset, np.arange(1))[0]["cell"] == 5
    assert "min_cell" not in models["RuleQuery"].model_fields
    assert "cell" not in pl.read_csv(exported(ruleset, "csv")).columns
    with pytest.raises(InvalidInput, match="no 'cell'"):
        find_page(ruleset, Filter(), "cell", 10, None)


def test_the_sql_rows_hold_a_column_once_their_table_does(declare, monkeypatch):
    declare(GAP)
    table = plain_rules.table.to_metadata(sa.MetaData())
    table.append_column(sa.Column("gap_days", sa.Double))
    monkeypatch.setattr(plain_rules, "table", table)

    def first_rows(ruleset):
        rows = plain_rules.rows_of(ruleset, ruleset.chunk(0), number=0, max_rules=2, is_postgres=False)
        return rows.select("rank", "consequent", "antecedent_negated", "gap_days").rows()

    assert first_rows(three_rules(gap_days=GAPS)) == [(1, '["b"]', 0, 30.0), (2, '["c"]', 0, 7.0)]
    assert first_rows(three_rules(antecedent_negated=[True] * 3)) == [(1, '["b"]', 1, None), (2, '["c"]', 1, None)]
