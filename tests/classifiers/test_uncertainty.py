"""Intervals, the tables of scores and the test of chance, against their definitions and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from core.classifiers.chance import beats_chance, rank_z_score
from core.classifiers.evaluation import evaluate_predictions
from core.classifiers.predictions import Predictions


def predictions_of(truth, scores, **fields):
    both_scores = np.column_stack([1 - scores, scores])
    return Predictions(truth, (scores >= 0.5).astype(int), both_scores, np.zeros(len(truth), bool), **fields)


def evaluation_of(predictions):
    return evaluate_predictions(["no", "yes"], "yes", predictions)


@pytest.fixture(scope="module")
def lumpy():
    """400 rows whose scores are true probabilities, with many ties."""
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 2, 400).round(1)
    return predictions_of((rng.random(400) < scores).astype(int), scores)


def test_proportions_have_wilsons_interval(lumpy):
    intervals = evaluation_of(lumpy).intervals
    is_correct = lumpy.labels == lumpy.truth
    outcomes = {
        "accuracy": is_correct,
        "precision": is_correct[lumpy.labels == 1],
        "recall": is_correct[lumpy.truth == 1],
    }
    for name, successes in outcomes.items():
        expected = stats.binomtest(int(successes.sum()), len(successes)).proportion_ci(method="wilson")
        assert (intervals[name].low, intervals[name].high) == pytest.approx(tuple(expected))


def test_roc_auc_has_delongs_interval(lumpy):
    inside = lumpy.scores[lumpy.truth == 1, 1][:, None]
    outside = lumpy.scores[lumpy.truth == 0, 1][None, :]
    wins = (inside > outside) + (inside == outside) / 2
    area = wins.mean()
    variance = wins.mean(axis=1).var() / inside.size + wins.mean(axis=0).var() / outside.size
    half_width = 1.959964 * np.sqrt(variance) / (area * (1 - area))
    expected = stats.logistic.cdf(stats.logistic.ppf(area) + np.array([-half_width, half_width]))
    interval = evaluation_of(lumpy).intervals["roc_auc"]
    assert [interval.low, interval.high] == pytest.approx(expected)


def test_copies_of_a_row_in_its_group_do_not_narrow_the_intervals(lumpy):
    rows = np.repeat(np.arange(400), 5)
    copies = predictions_of(lumpy.truth[rows], lumpy.scores[rows, 1], groups=rows)
    expected = evaluation_of(lumpy).intervals
    found = evaluation_of(copies).intervals
    assert len(expected) == 6
    for name, interval in expected.items():
        assert found[name].model_dump() == pytest.approx(interval.model_dump())


def test_perfect_scores_on_few_rows_leave_room_for_doubt():
    truth = np.array([0, 1] * 5)
    for interval in evaluation_of(predictions_of(truth, truth.astype(float))).intervals.values():
        assert interval.low < 0.75
        assert interval.high == pytest.approx(1)


def test_gains_take_a_tie_in_proportion(lumpy):
    scores = lumpy.scores[:, 1]
    rate_at_own_score = np.array([lumpy.truth[scores == score].mean() for score in scores])
    order = np.argsort(-scores)
    gains = evaluation_of(lumpy).gains
    assert [step.share for step in gains[:5]] == [0.01, 0.02, 0.05, 0.1, 0.2]
    for step in gains:
        top = order[: round(400 * step.share)]
        assert step.min_score == scores[top].min()
        assert step.precision == pytest.approx(rate_at_own_score[top].mean())
        assert step.recall == pytest.approx(rate_at_own_score[top].sum() / lumpy.truth.sum())
        assert step.lift == pytest.approx(step.precision / lumpy.truth.mean())


def test_calibration_has_each_row_in_one_bin(lumpy):
    scores = lumpy.scores[:, 1]
    bins = evaluation_of(lumpy).calibration
    assert len(bins) > 4
    assert sum(each.n_rows for each in bins) == 400
    for each in bins:
        in_bin = (each.min_score <= scores) & (scores <= each.max_score)
        assert each.n_rows == in_bin.sum()
        assert each.mean_score == pytest.approx(scores[in_bin].mean())
        assert each.observed_rate == pytest.approx(lumpy.truth[in_bin].mean())


def test_the_test_of_chance_is_mann_and_whitneys(lumpy):
    scores = lumpy.scores[:, 1]
    expected = stats.mannwhitneyu(
        scores[lumpy.truth == 1], scores[lumpy.truth == 0], alternative="greater", use_continuity=False
    )
    assert rank_z_score(lumpy) == pytest.approx(stats.norm.isf(expected.pvalue))


def test_base_rates_that_differ_between_folds_are_no_signal():
    rng = np.random.default_rng(0)
    folds = np.repeat([0, 1], 200)
    base_rates = np.array([0.1, 0.6])[folds]
    pooled = predictions_of((rng.random(400) < base_rates).astype(int), base_rates)
    assert beats_chance(pooled) is True
    assert beats_chance(replace(pooled, folds=folds)) is False


def test_a_few_large_groups_or_a_few_rows_prove_nothing():
    groups = np.repeat(np.arange(4), 50)
    truth = groups % 2
    assert beats_chance(predictions_of(truth, truth.astype(float))) is True
    assert beats_chance(predictions_of(truth, truth.astype(float), groups=groups)) is None
    assert beats_chance(predictions_of(np.array([0, 1, 0, 1]), np.array([0.0, 1, 0, 1]))) is None
