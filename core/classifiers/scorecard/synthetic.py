"""Synthetic rows that lie near the real ones, in the manner of MUNGE (Bucila, Caruana and Niculescu-Mizil, 2006)."""

import numpy as np

from core.classifiers.scorecard.conditions import MISSING_CODE, BinnedColumn
from core.kernels import Array

N_SYNTHETIC_ROWS = 6000
N_NEIGHBOURS = 10
SWAP_PROBABILITY = 0.4  # that a value comes from the neighbour
JITTER = 0.08  # the standard deviation of the noise in an ordered column, as a share of its codes
MAX_INDICATORS = 30  # a column of categories has one for each of its commonest values
INDICATOR_SCALE = 1.4  # of an indicator, beside a standardised number
MAX_Z_SCORE = 4


class FeatureEncoder:
    """Turns rows of codes into rows of numbers, for learners and distances that need those."""

    def __init__(self, columns: list[BinnedColumn]) -> None:
        self._tables = [_features_by_code(column) for column in columns]

    def transform(self, codes: Array) -> Array:
        """Return float32, (n_rows, n_features), for codes of the shape (n_rows, n_columns)."""
        blocks = [table[codes[:, j]] for j, table in enumerate(self._tables)]
        return np.hstack(blocks, dtype=np.float32)


def _features_by_code(column: BinnedColumn) -> Array:
    """Return a row of features for each code: a standardised number if the codes have an order, or else indicators."""
    counts = np.bincount(column.codes, minlength=column.n_codes)
    indicators = np.eye(column.n_codes)
    if column.typical_values is None:
        n_indicators = min(MAX_INDICATORS, int(np.count_nonzero(counts)))
        commonest_codes = np.argsort(-counts, kind="stable")[:n_indicators]
        return INDICATOR_SCALE * indicators[:, commonest_codes]
    z_scores = _standardise(column.typical_values[: column.n_codes], counts)
    if counts[MISSING_CODE] == 0:
        return z_scores[:, None]
    return np.column_stack([z_scores, indicators[:, MISSING_CODE]])


def _standardise(values: Array, counts: Array) -> Array:
    """Return each code's z-score among the rows that have a value. A missing value counts as the mean."""
    is_known = np.arange(len(values)) != MISSING_CODE
    known_counts = np.where(is_known, counts, 0)
    shares = known_counts / max(1, known_counts.sum())
    mean = values @ shares
    deviations = np.where(is_known, values - mean, 0)
    standard_deviation = np.sqrt(deviations**2 @ shares) or 1
    return (deviations / standard_deviation).clip(-MAX_Z_SCORE, MAX_Z_SCORE)


def synthetic_rows(
    columns: list[BinnedColumn], codes: Array, features: Array, sample_weight: Array, rng: np.random.Generator
) -> Array:
    """Return the codes of new rows: uint8, (N_SYNTHETIC_ROWS, n_columns).

    Each copies a real row, takes some values from one of its nearest neighbours, and gets noise in ordered columns.
    `codes`, `features` and `sample_weight` describe the real rows.
    """
    source_rows = rng.choice(len(codes), N_SYNTHETIC_ROWS, p=sample_weight / sample_weight.sum())
    neighbour_rows = _random_neighbours(features, source_rows, rng)
    is_swapped = rng.random((N_SYNTHETIC_ROWS, len(columns))) < SWAP_PROBABILITY
    synthetic = np.where(is_swapped, codes[neighbour_rows], codes[source_rows])
    for j, column in enumerate(columns):
        if column.typical_values is not None:
            noise = rng.normal(0, JITTER * column.n_codes, N_SYNTHETIC_ROWS)
            jittered = (synthetic[:, j] + noise).round().clip(1, column.n_codes - 1)
            synthetic[:, j] = np.where(synthetic[:, j] == MISSING_CODE, MISSING_CODE, jittered)
    return synthetic


def _random_neighbours(features: Array, rows: Array, rng: np.random.Generator) -> Array:
    """Return, for each of `rows`, one of its nearest neighbours at random."""
    from sklearn.neighbors import NearestNeighbors  # slow to import

    n_nearest = min(N_NEIGHBOURS + 1, len(features))  # the nearest of all is the row itself
    index = NearestNeighbors(n_neighbors=n_nearest, algorithm="brute").fit(features)
    distinct_rows, inverse = np.unique(rows, return_inverse=True)
    nearest = index.kneighbors(features[distinct_rows], return_distance=False)
    ranks = rng.integers(1, n_nearest, len(rows))
    return nearest[inverse, ranks]
