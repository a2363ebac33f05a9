"""What every method promises, and the worked examples of each."""

import random

import numpy as np
import pytest

from core.classifiers import METHODS, cccs, significant
from core.classifiers.cmar import weighted_chi_square
from core.data.ragged import Ragged
from core.errors import InvalidInput
from core.jobs.examples import customers_csv
from core.rules.decision import PROCEDURES, Classifier, DecisionInputs
from core.rules.measures import Counts, measure
from core.rules.predict import Predictor
from tests.client import table
from tests.support import WEATHER, read, rules_of, run

# Two rules for P, which has 30 of 100 rows, and one for N.
THREE = Counts(np.array([8, 12, 36]), np.array([10, 20, 40]), np.array([30, 30, 70]), 100)


def train(data, method, threads=2, **params):
    dataset = data if hasattr(data, "table") else read(data)[0]
    return run("train", dataset, threads, method=method, **{"target": "class"} | params)


def labels(outcome, *rows):
    return [prediction["label"] for prediction in Predictor(outcome.ruleset).predict_rows(rows)]


def test_one_row_and_three_rules():
    assert weighted_chi_square(THREE).round(4).tolist() == [6.7487, 1.9679, 5.6437]
    assert weighted_chi_square(Counts(np.array([6]), np.array([8]), np.array([8]), 20)).round(4).tolist() == [2.3158]
    assert significant.strength(THREE, measure("fisher_p", THREE), 0).round(4).tolist() == [7.4601, 2.0962, 3.4706]
    assert cccs.strength(THREE) == pytest.approx(measure("confidence", THREE) * [9.3333, 3.5, 3.8571], rel=1e-4)
    assert measure("confidence", THREE).argmax() == 2  # so CBA says N, and the others P


def decide(procedure, matched, margin=None, **columns):
    shared = {"method": "", "default_class": "", "default_scores": [], "default_basis": "", "priors": []}
    classifier = Classifier(procedure=procedure, probabilities=False, margin=margin, **shared)
    inputs = DecisionInputs(classifier, {name: np.array(c) for name, c in columns.items()}, np.array([]), np.arange(2))
    decided = PROCEDURES[procedure](inputs, Ragged.from_lists(matched))
    return list(zip(decided.labels.tolist(), decided.rules.to_lists(), strict=True))


def test_the_three_procedures_that_vote():
    assert decide("sum", [[0, 1, 2]], weights=weighted_chi_square(THREE)[:, None] * [[1, 0], [1, 0], [0, 1]]) == [
        (0, [0, 1, 2])
    ]
    weights = [[0, 0.2], [0.9, 0], [0, 0.3]]
    assert decide("stand_by", [[0, 1], [1, 2]], weights=weights, tier=[1, 2, 2]) == [(1, [0]), (0, [1, 2])]
    weights, negated = [[-0.9, 0], [0.85, 0], [0, 0.8], [0.7, 0]], [True, False, False, False]
    decided = decide("mean", [[1, 2, 3], [0, 1, 2], [0, 3]], 0.1, weights=weights, antecedent_negated=negated)
    assert decided == [(1, [0, 1, 2]), (0, [1, 2]), (0, [3])]


@pytest.mark.parametrize("method", METHODS)
def test_a_method_learns_an_easy_table_whatever_the_threads(method, shared):
    vote = read(shared / "data/tables/vote.csv")[0]
    outcome = train(vote, method, folds=3)
    assert outcome.result.evaluation.accuracy >= 0.85
    assert rules_of(train(vote, method, threads=1)) == rules_of(outcome)


@pytest.mark.parametrize("method", METHODS)
def test_stored_counts_are_those_of_the_data(method):
    dataset = read(customers_csv(200))[0]
    ruleset = train(dataset, method, target="churned").ruleset
    (frame,) = run("evaluate", dataset, ruleset=ruleset, ruleset_id="x").output
    assert len(frame) and frame["old"].equals(frame["new"], check_names=False, check_dtypes=False)


@pytest.mark.parametrize("method", METHODS)
def test_odd_tables_and_baskets(method):
    for nothing in (table("x,class", "k,a", 20, "k,b", 10), table("x,class", ",a", 3, ",b", 1), "class\na\na\nb\n"):
        assert labels(train(read(nothing, layout="table")[0], method), {"x": "k"}) == ["a"]
    lonely = table("x,y,class", "1,u,a", 20, "2,v,b", 20, "3,,c", 1)
    assert labels(train(lonely, method), {"x": 1, "y": "u"}, {"x": 2, "y": "v"}) == ["a", "b"]
    lines = "order,item,class\n" + "".join(f"{n},{i},{'ab'[n % 2]}\n" for n in range(40) for i in ("uv"[n % 2], n % 5))
    predictor = Predictor(train(read(lines, basket_column="order", item_column="item")[0], method).ruleset)
    assert [p["label"] for p in predictor.predict_baskets([["u", 1], ["v", 2]])] == ["a", "b"]


def test_arc_pan_counts_what_its_negated_rules_say():
    rows = [
        set(map("=".join, zip(WEATHER.split()[0].split(","), line.split(","), strict=True)))
        for line in WEATHER.split()[1:]
    ]
    rules = rules_of(train(WEATHER, "arc_pan", target="play"))
    assert len({(rule["antecedent_negated"], rule["consequent_negated"]) for rule in rules}) == 4
    for rule in rules:
        x, y = ([(set(rule[s]) <= row) != rule[f"{s}_negated"] for row in rows] for s in ("antecedent", "consequent"))
        assert (rule["count"], rule["antecedent_count"]) == (np.logical_and(x, y).sum(), sum(x))
        assert rule["measures"]["confidence"] >= 0.5 and rule["measures"]["lift"] > 1


def test_cmar_keeps_only_correlated_rules():
    # The slides' table: x => a is 80% confident, and yet x speaks against a.
    slides = table("x,class", "1,a", 20, "1,b", 5, "0,a", 70, "0,b", 5)
    assert [r["antecedent"] for r in rules_of(train(slides, "cmar", options={"min_chi_square": 3.7}))] == [["x=0"]]
    assert not rules_of(train(slides, "cmar"))


@pytest.mark.parametrize("method", ["farmer", "rcbt"])
def test_rule_groups_show_their_bounds_and_their_budget(method):
    twins = table("x,y,z,class", "1,1,0,a", 5, "1,1,1,a", 5, "0,0,0,b", 5, "0,0,1,b", 6)
    outcome = train(twins, method)
    group = next(iter(outcome.ruleset.info.details["groups"]))
    assert (group["upper_bound"], group["lower_bounds"]) == (["x=0", "y=0"], [["x=0"], ["y=0"]])
    assert not outcome.ruleset.info.classifier.stopped_early
    assert "max_nodes" in train(twins, method, options={"max_nodes": 1}).ruleset.info.classifier.stopped_early
    rng = random.Random(0)
    with pytest.raises(InvalidInput, match="Use scorecard"):
        train("x,class\n" + "".join(f"1,{rng.choice('ab')}\n" for _ in range(20_001)), method)


@pytest.mark.parametrize("method", ["farmer", "rcbt"])
def test_a_wide_table_is_learnt_by_its_rows(method, shared):
    evaluation = train(shared / "data/tables/colon.csv", method, folds=4).result.evaluation
    assert evaluation.accuracy > evaluation.baseline_accuracy
