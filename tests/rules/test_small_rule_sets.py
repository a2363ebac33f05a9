"""Queries, recommendations, decisions and exports of rules that can be checked by eye."""

import dataclasses
import json
import math
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from lxml import etree

from core.data.conditions import Equals, InInterval, IsMissing, NotEquals
from core.data.items import Feature, Item
from core.data.ragged import Ragged
from core.data.vocabulary import Vocabulary
from core.exports.tables import TABLE_FORMATS
from core.rules import predict
from core.rules import ruleset as ruleset_module
from core.rules.decision import Classifier
from core.rules.predict import Predictor
from core.rules.query import Filter, find_page
from core.rules.recommend import Recommending, recommend
from core.rules.ruleset import COUNTS, Rules, RuleSet, RuleSetInfo
from tests.rules.support import exported, ruleset_of

RULES = [("a", "b", 4), ("b", "a", 4), ("a", "c", 1), ("c", "d", 5)]


def ranks(ruleset, wanted, sort=None):
    """The ranks in a listing, fetched one to a page."""
    found = []
    after = None
    for _ in range(ruleset.info.n_rules):
        page = find_page(ruleset, wanted, sort, 1, after)
        found += (page.positions + 1).tolist()
        after = page.last
        if after is None:
            break
    return found


def test_an_item_is_looked_for_on_the_side_that_is_asked():
    assert ranks(ruleset_of(RULES), Filter(antecedent=["a"])) == [1, 3]
    assert ranks(ruleset_of(RULES), Filter(consequent=["a"])) == [2]


@pytest.mark.parametrize(("sort", "expected"), [("strength", [4, 2, 1, 3]), ("-strength", [2, 4, 1, 3])])
def test_undefined_values_come_last_in_either_direction(sort, expected):
    assert ranks(ruleset_of(RULES, strength=[math.nan, 2, math.nan, 1]), Filter(), sort) == expected


def test_rules_from_several_chunks_come_in_the_order_asked(monkeypatch):
    monkeypatch.setattr(ruleset_module, "CHUNK_RULES", 1)
    taken = ruleset_of(RULES, group=[1, 2, 3, 4]).take(np.array([2, 0, 3, 1]))
    assert taken.columns["group"].tolist() == [3, 1, 4, 2]


def test_a_measure_of_which_less_is_better_recommends_its_lowest_first():
    (result,) = recommend(ruleset_of(RULES), [["a"]], Recommending(by="ccs"))
    assert [(entry["item"], entry["score"]) for entry in result["items"]] == [("b", 0.2), ("c", 0.8)]


def test_best_sellers_fill_a_list_without_repeats_or_excluded_items():
    ruleset = ruleset_of(RULES[:1])
    items = [item._replace(n_rows=9 - i) for i, item in enumerate(ruleset.vocabulary.items)]
    ruleset = dataclasses.replace(ruleset, vocabulary=Vocabulary(items))
    (result,) = recommend(ruleset, [["a"]], Recommending(fill="popular", exclude=["c"]))
    found = [(entry["item"], entry["source"], entry["score"]) for entry in result["items"]]
    assert found == [("b", "rule", 0.8), ("d", "popular", 0.6)]


def test_json_lines_keep_infinity_apart_from_undefined():
    rules = [json.loads(line) for line in exported(ruleset_of(RULES), "jsonl").splitlines()]
    assert [rule["measures"]["conviction"] for rule in rules] == [2.5, 2.5, 0.625, "Infinity"]


def test_a_csv_escapes_formulas_but_not_numbers():
    frame = pl.DataFrame({"=name": ["=1+1", "-2.5", "@x"]})
    assert b"".join(TABLE_FORMATS["csv"].write([frame])) == b"'=name\n'=1+1\n-2.5\n'@x\n"


def classifier_of(condition, procedure="first_match"):
    """One rule, condition => yes, with the default class no."""
    items = [Item("class=no", Equals("class", "no")), Item("class=yes", Equals("class", "yes")), Item("?", condition)]
    features = [
        Feature("class", "nominal", values=["no", "yes"]),
        Feature("job", "nominal", values=["clerk", "cook"]),
        Feature("age", "numeric"),
    ]
    vocabulary = Vocabulary(items, features)
    classifier = Classifier(
        method="cba",
        procedure=procedure,
        probabilities=False,
        positive_class="yes",
        priors=[0.4, 0.6],
        default_class="no",
        default_scores=[0.75, 0.25],
        default_basis="uncovered",
    )
    info = RuleSetInfo.of(vocabulary, "class", kind="train", params={}, n_rows=10, n_rules=1, classifier=classifier)
    columns = {name: np.array([2]) for name in COUNTS}
    columns["class_shares"] = np.array([[0.25, 0.75]])
    columns["weights"] = np.array([[0.5, 0.5]])  # a tie
    return RuleSet.of(info, vocabulary, Rules(Ragged.from_lists([[2]]), Ragged.from_lists([[1]]), columns))


ROWS = [{"age": 30, "job": "clerk"}, {"age": 45, "job": "cook"}, {"age": None, "job": None}]
CONDITIONS = [
    (InInterval("age", 30, 45), ["no", "yes", "no"], [("greaterThan", "30"), ("lessOrEqual", "45")]),
    (InInterval("age", -math.inf, 30), ["yes", "no", "no"], [("lessOrEqual", "30")]),
    (Equals("job", "clerk"), ["yes", "no", "no"], [("equal", "clerk")]),
    (NotEquals("job", "clerk"), ["no", "yes", "no"], [("notEqual", "clerk")]),
    (IsMissing("age"), ["no", "no", "yes"], [("isMissing", None)]),
]


def labels(ruleset, threshold=None):
    return [prediction["label"] for prediction in Predictor(ruleset).predict_rows(ROWS, threshold)]


def labels_in_sqlite(ruleset):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE input (age, job)")
        connection.executemany("INSERT INTO input VALUES (:age, :job)", ROWS)
        return [row[-1] for row in connection.execute(exported(ruleset, "sql").decode())]


@pytest.mark.parametrize(("condition", "expected", "comparisons"), CONDITIONS)
def test_a_condition_means_the_same_in_predictions_sql_and_pmml(condition, expected, comparisons):
    ruleset = classifier_of(condition)
    assert labels(ruleset) == expected
    assert labels_in_sqlite(ruleset) == expected
    predicates = etree.fromstring(exported(ruleset, "pmml")).iterfind(".//{*}SimplePredicate")
    assert [(predicate.get("operator"), predicate.get("value")) for predicate in predicates] == comparisons


def test_the_commoner_class_wins_a_tie():
    ruleset = classifier_of(Equals("job", "clerk"), procedure="sum")
    assert labels(ruleset) == labels_in_sqlite(ruleset) == ["yes", "no", "no"]


def test_a_score_exactly_at_the_threshold_is_positive():
    ruleset = classifier_of(Equals("job", "clerk"))
    assert labels(ruleset, threshold=0.75) == ["yes", "no", "no"]
    assert labels(ruleset, threshold=0.25) == ["yes", "yes", "yes"]


def test_rows_that_are_decided_in_batches_keep_their_order(monkeypatch):
    monkeypatch.setattr(predict, "_MAX_BATCH_SIZE", 1)
    assert labels(classifier_of(IsMissing("age"))) == ["no", "no", "yes"]
