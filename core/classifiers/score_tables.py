"""The tables that show what a score is worth: calibration and cumulative gains."""

import numpy as np

from core.classifiers.intervals import proportion_interval
from core.classifiers.predictions import Predictions
from core.kernels import Array
from core.rules.evaluation import CalibrationBin, GainsStep

# Shares of the rows, from the highest score down. The steps are fine at the top, where a rare class is found.
TOP_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
MIN_ROWS_PER_BIN = 20  # a rate among fewer rows says little


def calibration_table(predictions: Predictions, positive: int | None) -> list[CalibrationBin]:
    """Return bins of rows from the highest scores down. Rows with equal scores are in one bin."""
    n_entries = len(predictions.truth)
    weights = predictions.row_weights
    scored_labels = predictions.labels if positive is None else np.full(n_entries, positive)
    scores = predictions.scores[np.arange(n_entries), scored_labels]
    is_hit = predictions.truth == scored_labels
    descending = np.argsort(-scores)
    rows_so_far = weights[descending].cumsum()

    bins = []
    is_left = np.ones(n_entries, bool)
    for share in TOP_SHARES:
        n_top_rows = max(round(share * int(rows_so_far[-1])), 1)
        in_bin = is_left & (scores >= scores[descending[np.searchsorted(rows_so_far, n_top_rows)]])
        bin_weights = weights[in_bin]
        min_rows = 1 if share == 1 else MIN_ROWS_PER_BIN
        if bin_weights.sum() < min_rows:
            continue  # these rows join the next bin
        is_left &= ~in_bin
        bin_scores = scores[in_bin]
        bins.append(
            CalibrationBin(
                min_score=bin_scores.min(),
                max_score=bin_scores.max(),
                n_rows=bin_weights.sum(),
                mean_score=np.average(bin_scores, weights=bin_weights),
                observed_rate=np.average(is_hit[in_bin], weights=bin_weights),
                interval=proportion_interval(is_hit, in_bin, predictions),
            )
        )
    return bins


def gains_table(is_positive: Array, scores: Array, weights: Array) -> list[GainsStep]:
    """Return a step for each of TOP_SHARES, or nothing if no row is positive."""
    n_positive = weights @ is_positive
    if not n_positive:
        return []
    negated_scores, score_ids = np.unique(-scores, return_inverse=True)  # negated, so that the highest is first
    rows_so_far = np.bincount(score_ids, weights).cumsum()
    positives_so_far = np.bincount(score_ids, weights * is_positive).cumsum()

    shares = np.array(TOP_SHARES)
    n_taken = (shares * weights.sum()).round(6)
    # Interpolating takes the rows of a tie in proportion, so that their order in the file does not matter.
    n_found = np.interp(n_taken, np.append(0, rows_so_far), np.append(0, positives_so_far))
    min_scores = -negated_scores[np.searchsorted(rows_so_far, n_taken)]
    recalls = n_found / n_positive
    return [
        GainsStep(
            share=share,
            min_score=min_scores[i],
            precision=n_found[i] / n_taken[i],
            recall=recalls[i],
            lift=recalls[i] / share,
        )
        for i, share in enumerate(TOP_SHARES)
    ]
