"""Rows that are counted together give the figures that they give one by one."""

import numpy as np
import pytest

from core.classifiers.comparison import compare
from core.classifiers.evaluation import evaluate_predictions
from core.classifiers.predictions import Predictions
from tests.promises.test_stored import assert_holds


@pytest.mark.parametrize(("n_classes", "positive_class"), [(2, "b"), (3, None)])
def test_weights_stand_for_copies(n_classes, positive_class):
    rng = np.random.default_rng(n_classes)
    truth = rng.integers(n_classes, size=80)
    weights = rng.integers(1, 30, size=80)
    copies = np.repeat(np.arange(80), weights)
    weighted = []
    repeated = []
    for _ in range(2):
        scores = (rng.dirichlet(np.ones(n_classes), 80) + 0.1 * np.eye(n_classes)[truth]).round(1) / 1.1
        columns = (truth, scores.argmax(axis=1), scores, rng.random(80) < 0.2)
        weighted.append(Predictions(*columns, weights=weights))
        repeated.append(Predictions(*(column[copies] for column in columns)))

    def figures(first, second):
        evaluation = evaluate_predictions(list("abc")[:n_classes], positive_class, first)
        return [evaluation.model_dump(), compare(first, second, list(range(n_classes)), balanced=True).model_dump()]

    expected = figures(*repeated)
    assert expected[0]["n_rows"] == weights.sum() and expected[0]["calibration"] and expected[1]["roc_auc"]
    assert_holds(figures(*weighted), expected, ())
