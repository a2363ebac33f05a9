"""A teacher for large tables of two classes: gradient-boosted trees.

A greedy search picks the rules that look best, and on weak signal those are partly luck. Boosting averages hundreds of
small steps, so its probabilities carry less of the labels' noise, and rules that are fitted to them hold up better.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from core.classifiers.scorecard.conditions import MISSING_CODE, BinnedData
from core.classifiers.scorecard.growing import Sample
from core.kernels import Array

TRUE_LABEL_SHARE = 0.3  # of a soft label, so that the rules can still find what the trees have missed
MAX_CATEGORIES = 30  # trees overfit a column of more, so they do not see its rarer ones
MIN_ROWS_PER_CLASS = 100  # early stopping needs enough of each class in its held-out rows


def boosted_labels(sample: Sample, seed: int) -> Array:
    """Return soft labels for the sample's rows: (2, n_rows)."""
    from sklearn.ensemble import HistGradientBoostingClassifier  # slow to import

    features = _as_features(sample.data)
    model = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=200,
        max_leaf_nodes=6,
        l2_regularization=20.0,
        max_features=0.5,
        categorical_features=~sample.data.is_ordered,
        early_stopping=True,
        validation_fraction=0.15,
        n_iter_no_change=25,
        random_state=seed,
    )
    with threadpool_limits(1, "openmp"):  # so that the result is the same on any machine
        model.fit(features, sample.targets[1], sample_weight=sample.sample_weight)
        probabilities = model.predict_proba(features).T
    return (1 - TRUE_LABEL_SHARE) * probabilities + TRUE_LABEL_SHARE * sample.targets


def _as_features(data: BinnedData) -> Array:
    """Return the codes as floats, (n_rows, n_columns), with NaN for a missing value or a rare category."""
    features = np.where(data.codes == MISSING_CODE, np.float32(np.nan), data.codes)
    for column in np.flatnonzero(~data.is_ordered):
        codes = data.codes_by_column[column]
        rare_codes = np.argsort(-np.bincount(codes), kind="stable")[MAX_CATEGORIES:]
        features[np.isin(codes, rare_codes), column] = np.nan
    return features
