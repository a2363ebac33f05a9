"""The ways to cluster, how each chooses k, and how clusters compare with classes."""

from typing import Literal, NamedTuple

import numpy as np
import scipy

from core.clusters.kmeans import kmeans
from core.clusters.mixture import density, em
from core.clusters.points import Points
from core.data.table import Column, recode
from core.errors import InvalidInput
from core.kernels import Array
from core.model import MAX_COUNT, OutputModel

Algorithm = Literal["kmeans", "em", "density", "hdbscan"]

MAX_CLUSTERS = 100
MAX_TRIED = 10
SAMPLE_ROWS = 2000
# HDBSCAN's time grows with the square of the rows, and a mixture holds a number for each row and cluster.
HDBSCAN_ROWS, HDBSCAN_AXES, MIXTURE_CELLS = 20_000, 1000, 200_000_000

_WITH_K = {"kmeans": kmeans, "em": em, "density": density}


class Clustering(NamedTuple):
    labels: Array  # from 0, with none unused; -1 is in no cluster
    k_choice: str


def check_size(algorithm: Algorithm, k: int | None, n_rows: int, n_axes: int) -> None:
    most = {"kmeans": MAX_COUNT, "hdbscan": HDBSCAN_ROWS}.get(algorithm, MIXTURE_CELLS // (k or MAX_TRIED))
    if n_rows > most:
        limit = f"{most:,} rows, not {n_rows:,}"
    elif algorithm == "hdbscan" and n_axes > HDBSCAN_AXES:
        limit = f"{HDBSCAN_AXES:,} numeric columns and categories, not {n_axes:,}"
    else:
        return
    raise InvalidInput(
        "too_large_for_algorithm", f"{algorithm} takes at most {limit}. Use kmeans, or a part of the table."
    )


def cluster(points: Points, algorithm: Algorithm, k: int | None, seed: int) -> Clustering:
    if algorithm == "hdbscan":
        labels, how = _hdbscan(points)
    else:
        k, how = (k, "k was given.") if k else _choose_k(points.sample(SAMPLE_ROWS, seed), algorithm, seed)
        labels = _WITH_K[algorithm](points, k, seed)[0]
    used = np.bincount(labels + 1)[1:] > 0
    return Clustering(recode(labels, used.cumsum() - 1), how)


def _hdbscan(points: Points) -> Clustering:
    from sklearn.cluster import HDBSCAN

    least = max(5, points.size // 50)
    how = f"HDBSCAN kept the dense groups of at least {least} rows."
    if points.size < least:
        return Clustering(np.full(points.size, -1), how)
    return Clustering(HDBSCAN(least, min_samples=min(least, 15), copy=False).fit_predict(points.coordinates()), how)


def _choose_k(sample: Points, algorithm: Algorithm, seed: int) -> tuple[int, str]:
    from sklearn.metrics import silhouette_score

    if algorithm == "em":
        k, least = 1, em(sample, 1, seed)[1]
        while k < MAX_TRIED:
            labels, criterion = em(sample, k + 1, seed)
            # A cluster of one stray row has no spread, so its likelihood would win at any cost.
            if criterion >= least or np.bincount(labels, minlength=k + 1).min() < 3:
                break
            k, least = k + 1, criterion
        return k, f"k was raised from 1, up to {MAX_TRIED}, while the BIC fell, on {sample.size:,} rows."
    distances, widths = sample.distances(), {}
    for k in range(2, MAX_TRIED + 1):
        labels = _WITH_K[algorithm](sample, k, seed)[0]
        if 1 < len(np.unique(labels)) < sample.size:
            widths[k] = silhouette_score(distances, labels, metric="precomputed")
    if not widths:
        return 1, "There are too few different rows to compare values of k."
    k = max(widths, key=widths.__getitem__)
    how = f"Of 2 to {MAX_TRIED}, k = {k} had the best mean silhouette ({widths[k]:.2f}) on {sample.size:,} rows."
    return k, how + " That is weak: the rows may have no real clusters." * (widths[k] < 0.25)


class Comparison(OutputModel):
    classes: list[str]
    counts: list[list[int]]
    """A row for each class and a column for each cluster."""
    cluster_classes: list[str | None]
    """The class of each cluster, in the one-to-one matching that misassigns the fewest rows."""


def compare(clusters: Column, classes: Column) -> tuple[Comparison, int]:
    """The classes-to-clusters table, and the rows with a class that are not in that class's cluster."""
    known, k, occurs = (classes.codes >= 0) & (clusters.codes >= 0), len(clusters.values), classes.counts() > 0
    cells = classes.codes[known].astype(np.int64) * k + clusters.codes[known]
    counts = np.bincount(cells, minlength=len(occurs) * k).reshape(len(occurs), k)[occurs]
    names = classes.values.filter(occurs).to_list()
    rows, columns = scipy.optimize.linear_sum_assignment(counts, maximize=True)
    matched = {column: names[row] for row, column in zip(rows, columns, strict=True) if counts[row, column]}
    table = Comparison(classes=names, counts=counts.tolist(), cluster_classes=[matched.get(c) for c in range(k)])
    return table, int((classes.codes >= 0).sum() - counts[rows, columns].sum())
