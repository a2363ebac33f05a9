import re

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from core.classifiers.scorecard.logistic import RidgeLogistic, one_hot, to_probabilities, with_every_class
from core.rules.predict import Predictor
from tests.support import read, rules_of, run


def fraud(n_rows, seed):
    """About one row in forty, mostly large amounts from abroad; with gaps, and a column of noise."""
    rng = np.random.default_rng(seed)
    amounts = rng.exponential(100, n_rows).round(2)
    abroad = rng.random(n_rows) < 0.2
    noise = [number if number < 1 else "" for number in rng.normal(size=n_rows).round(2)]
    is_fraud = rng.random(n_rows) < np.where(abroad & (amounts > 200), 0.6, 0.01)
    lines = [",".join(map(str, row)) for row in zip(amounts, abroad, noise, is_fraud, strict=True)]
    dataset, _ = read("\n".join(["amount,abroad,noise,class", *lines]))
    return dataset


def test_estimates_of_adding_and_dropping_a_feature_are_near_those_of_refitting():
    rng = np.random.default_rng(0)
    features = (rng.random((3, 2000)) < 0.5).astype(np.float32)
    features[2] = np.where(rng.random(2000) < 0.7, features[0], features[2])  # so one can do some of another's work
    labels = rng.random(2000) < 0.3 + 0.12 * features.sum(axis=0)
    targets = one_hot(labels, 2)

    def fit(kept):
        model = RidgeLogistic(features[kept], targets, np.ones(2000), ridge=1.0)
        model.fit(50, tolerance=1e-6)
        log_loss = -np.log(to_probabilities(with_every_class(model.margins))[targets]).sum()
        return model, log_loss + (model.weights[:, 1:] ** 2).sum() / 2

    full_model, full_loss = fit([0, 1, 2])
    for i in range(3):
        smaller_model, smaller_loss = fit([j for j in range(3) if j != i])
        assert full_model.loss_increases()[i] == pytest.approx(smaller_loss - full_loss, rel=0.05)
        decreases, new_weights = smaller_model.try_features(features[[i]])
        assert decreases[0] == pytest.approx(smaller_loss - full_loss, rel=0.05)
        assert new_weights[0, 0] == pytest.approx(full_model.weights[0, 1 + i], rel=0.1)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_weights_are_those_of_logistic_regression(n_classes):
    rng = np.random.default_rng(0)
    inputs = rng.random((200, 5)) < 0.4
    labels = (inputs[:, :2].sum(axis=1) + rng.integers(0, 2, 200)) % n_classes
    model = RidgeLogistic(inputs.T, np.eye(n_classes)[labels].T, np.ones(200), 1.0)
    model.fit(200, 1e-9)
    expected = LogisticRegression(tol=1e-8).fit(inputs, labels).predict_proba(inputs)
    assert pytest.approx(expected, abs=2e-3) == to_probabilities(with_every_class(model.margins)).T


@pytest.mark.parametrize("n_rows", [3000, 20_000])
def test_the_objective_moves_the_decision_and_not_the_probabilities(n_rows):
    known = fraud(n_rows, seed=0)
    new = fraud(20_000, seed=1)

    def train_and_decide(objective):
        ruleset = run("train", known, target="class", objective=objective, options={"max_rules": 8}).ruleset
        return ruleset, Predictor(ruleset).decide_dataset(new)

    ruleset, balanced = train_and_decide("auto")
    _, plain = train_and_decide("accuracy")
    assert (balanced.scores == plain.scores).all()
    assert (balanced.labels >= plain.labels).all() and ruleset.info.classifier.threshold < 0.05

    truth = new.table.column("class", "").codes
    probabilities = balanced.scores[:, 1]
    assert (balanced.labels == (probabilities >= ruleset.info.classifier.threshold)).all()
    for rows in (probabilities < 0.1, probabilities >= 0.1):
        assert probabilities[rows].mean() == pytest.approx(truth[rows].mean(), rel=0.35)
    assert 0 < ruleset.info.n_rules <= 8
    assert ruleset.chunk(0).antecedents.lengths.max() <= 3


def test_a_prediction_is_the_sum_of_the_rules_that_it_shows():
    outcome = run("train", fraud(1000, 0), target="class", discretize={"cuts": {"amount": [50, 200]}})
    (prediction,) = Predictor(outcome.ruleset).predict_rows([{"amount": "250", "abroad": True, "noise": 0}])
    sums = (
        np.sum([list(r["weights"].values()) for r in prediction["rules"]], 0)
        + outcome.ruleset.info.classifier.intercepts
    )
    assert list(prediction["scores"].values()) == pytest.approx(np.exp(sums) / np.exp(sums).sum())
    items = [item for rule in rules_of(outcome) for item in rule["antecedent"]]
    cuts = set(re.findall(r"\d+", " ".join(item for item in items if "amount" in item)))
    assert prediction["label"] == "True" and "200" in cuts and cuts <= {"50", "200"}


def test_monk1_is_learnt_exactly_and_adult_well(shared):
    tables = shared / "data/tables"
    adult = read(tables / "adult.csv")[0]
    first = np.arange(adult.n_rows) < 32_561
    for known, new, least in (
        (read(tables / "monk1-train.csv")[0], read(tables / "monk1-test.csv")[0], 1),
        (adult.keep_records(first), adult.keep_records(~first), 0.86),
    ):
        ruleset = run("train", known, target="class").ruleset
        assert run("evaluate", new, ruleset=ruleset, ruleset_id="x").result.evaluation.accuracy >= least


@pytest.mark.parametrize("seed", range(3))
def test_every_rule_holds_for_real_rows_and_none_names_an_id(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(0, 40, 150)  # `twin` follows `size`, so many pairs of their conditions meet in no row
    lines = [f"c{n},{size},{size + n % 3},{rng.random() < size / 50}\n" for n, size in enumerate(sizes)]
    rules = rules_of(run("train", read("id,size,twin,class\n" + "".join(lines))[0], target="class"))
    assert rules and all(rule["antecedent_count"] for rule in rules)
    assert not [item for rule in rules for item in rule["antecedent"] if item.startswith("id")]
