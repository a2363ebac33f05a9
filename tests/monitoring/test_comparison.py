import numpy as np
import polars as pl
import pytest
import scipy

from core.classifiers.comparison import compare
from core.classifiers.predictions import Predictions
from core.errors import InvalidInput
from tests.monitoring.support import evaluate, loans, train, warning_codes

TRAINING = loans(1000, seed=0)
NEW = loans(1000, seed=1)


@pytest.fixture(scope="module")
def model():
    return train(TRAINING, ignore_columns=["town"])


def noisy_predictions(truth, rng):
    scores = scipy.special.expit(2 * truth - 1 + rng.normal(size=len(truth))).round(1)
    return Predictions(truth, (scores > 0.5).astype(int), np.column_stack([1 - scores, scores]), scores < 0)


def test_the_tests_agree_with_their_definitions():
    rng = np.random.default_rng(0)
    truth = (rng.random(600) < 0.4).astype(int)
    first, second = noisy_predictions(truth, rng), noisy_predictions(truth, rng)
    result = compare(first, second, [1], balanced=False)

    def pairs_in_order(predictions):
        scores = predictions.scores[:, 1]
        return (np.sign(scores[truth == 1, None] - scores[None, truth == 0]) + 1) / 2

    pairs = pairs_in_order(first) - pairs_in_order(second)
    variance = sum(means.var(ddof=1) / len(means) for means in (pairs.mean(axis=0), pairs.mean(axis=1)))
    assert result.roc_auc.difference == pytest.approx(pairs.mean())
    assert result.roc_auc.high - result.roc_auc.low == pytest.approx(2 * 1.96 * variance**0.5, rel=0.01)
    assert result.roc_auc.p_value == pytest.approx(2 * scipy.stats.norm.sf(abs(pairs.mean()) / variance**0.5), abs=0.01)

    first_wins = (first.labels == truth)[first.labels != second.labels]
    assert result.accuracy.p_value == pytest.approx(scipy.stats.binomtest(first_wins.sum(), len(first_wins)).pvalue)


def test_equally_good_classifiers_are_seldom_told_apart():
    rng = np.random.default_rng(1)
    truth = (np.arange(300) < 20).astype(int)
    verdicts = [
        compare(noisy_predictions(truth, rng), noisy_predictions(truth, rng), [1], balanced=True).verdict
        for _ in range(200)
    ]
    assert 0 < 200 - verdicts.count("no_difference") <= 20


def test_the_verdict_is_about_the_first_rule_set(model):
    weak = train(TRAINING, ignore_columns=["town", "income"])
    output = evaluate(NEW, model, compare_with=weak)
    comparison = output.result["comparison"]
    assert comparison["verdict"] == "better" and comparison["description"] in " ".join(repr(output).split())
    assert comparison["roc_auc"]["value"] == pytest.approx(output.result["evaluation"]["roc_auc"])
    assert comparison["roc_auc"]["other_value"] == pytest.approx(evaluate(NEW, weak).result["evaluation"]["roc_auc"])
    assert evaluate(NEW, weak, compare_with=model).result["comparison"]["verdict"] == "worse"

    same = evaluate(TRAINING, model, compare_with=model)
    assert same.result["comparison"]["verdict"] == "no_difference"
    assert {"training_rows", "other_training_rows"} <= warning_codes(same)


def test_classifiers_of_different_questions_are_not_compared(model):
    with pytest.raises(InvalidInput, match="predicts 'job'"):
        evaluate(NEW, model, compare_with=train(TRAINING.drop("town"), target="job"))
    renamed = TRAINING.drop("town").with_columns(pl.col("default").replace("yes", "late"))
    with pytest.raises(InvalidInput, match="same classes"):
        evaluate(NEW, model, compare_with=train(renamed))
    with pytest.raises(InvalidInput, match="default"):
        evaluate(NEW.drop("default"), model, compare_with=model)
