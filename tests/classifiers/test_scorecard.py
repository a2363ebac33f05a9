import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from core.classifiers.scorecard.conditions import BinnedData, CodeCondition
from core.classifiers.scorecard.logistic import RidgeLogistic, to_probabilities, with_every_class
from core.classifiers.scorecard.search import RuleSearch
from core.rules.predict import Predictor
from tests.support import read, rules_of, run


def fraud(n_rows, seed):
    """About one row in forty, mostly large amounts from abroad; with gaps, and a column of noise."""
    rng = np.random.default_rng(seed)
    amounts, abroad = rng.exponential(100, n_rows).round(2), rng.random(n_rows) < 0.2
    risks = np.where(abroad & (amounts > 200), 0.6, 0.01)
    rows = zip(amounts, abroad, rng.normal(size=n_rows).round(2), rng.random(n_rows) < risks, strict=True)
    return read("amount,abroad,noise,class\n" + "".join(f"{a},{b},{c if c < 1 else ''},{d}\n" for a, b, c, d in rows))[
        0
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_search_finds_each_columns_best_condition(seed):
    rng, width = np.random.default_rng(seed), 1 + 2 * (seed % 2)
    coded = BinnedData(
        rng.integers(0, 5, (90, 3), np.uint8), np.arange(0, 20, 5), np.tile(np.uint8([4, 15, 15, 15, 12]), 3)
    )
    gradients, curvatures = rng.normal(size=(90, width)), rng.random((90, width))
    rule = (CodeCondition(0, seed % 4, 2),)

    def meets(column, test, code):
        x = coded.codes[:, column]
        return [(x > 0) & (x <= code), x > code, x == code, (x > 0) & (x != code)][test]

    def gain(rows):
        share = curvatures[rows].sum(0) / curvatures.sum(0)
        pull = gradients[rows].sum(0) - share * gradients.sum(0)
        return (pull**2 / (curvatures[rows].sum(0) * (1 - share) + 1)).sum() / 2

    tests = [(test, code) for code in range(5) for test in range(4) if coded.allowed_operators[code] >> test & 1]
    expected = [max(gain(meets(*rule[0]) & meets(column, *test)) for test in tests) for column in range(3)]
    assert RuleSearch(coded, np.hstack([gradients, curvatures]), 1.0, 0).best_conditions(rule).gains == pytest.approx(
        expected
    )
    assert (coded.matches(rule) == meets(*rule[0])).all()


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
    known, new = fraud(n_rows, 0), fraud(20_000, 1)
    rulesets = [
        run("train", known, target="class", objective=o, options={"max_rules": 8}).ruleset for o in ("auto", "accuracy")
    ]
    balanced, plain = (Predictor(ruleset).decide(ruleset.vocabulary.encode(new).items) for ruleset in rulesets)
    truth, rng = new.table.column("class", "").codes, balanced.scores[:, 1]
    assert (balanced.scores == plain.scores).all() and balanced.labels.sum() > plain.labels.sum()
    assert (balanced.labels == (rng >= rulesets[0].info.classifier.threshold)).all()
    for rows in (rng < 0.1, rng >= 0.1):
        assert rng[rows].mean() == pytest.approx(truth[rows].mean(), rel=0.35)
    assert 0 < rulesets[0].info.n_rules <= 8 and rulesets[0].chunk(0).antecedents.lengths.max() <= 3


def test_a_prediction_is_the_sum_of_the_rules_that_it_shows():
    outcome = run("train", fraud(1000, 0), target="class", discretize={"cuts": {"amount": [50, 200]}})
    (prediction,) = Predictor(outcome.ruleset).predict_rows([{"amount": "250", "abroad": True, "noise": None}])
    sums = (
        np.sum([list(r["weights"].values()) for r in prediction["rules"]], 0)
        + outcome.ruleset.info.classifier.intercepts
    )
    assert list(prediction["scores"].values()) == pytest.approx(np.exp(sums) / np.exp(sums).sum())
    cuts = {item.lstrip("amount<=>") for rule in rules_of(outcome) for item in rule["antecedent"] if "amount" in item}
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
