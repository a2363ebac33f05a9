"""How well clusters agree with known classes: Weka's classes-to-clusters evaluation.

Each cluster is matched with at most one class, and each class with at most one cluster, so that as many rows as
possible are in the cluster of their class. The other rows that have a class are misassigned.
"""

import scipy

from core.data.codes import cross_tabulate
from core.data.table import Column
from core.kernels import Array
from core.model import OutputModel


class Comparison(OutputModel):
    classes: list[str]
    """The known classes, in the order of the rows of `counts`."""
    counts: list[list[int]]
    """A row for each class and a column for each cluster."""
    cluster_classes: list[str | None]
    """The class of each cluster, in the one-to-one matching that misassigns the fewest rows."""


def compare(clusters: Column, classes: Column) -> tuple[Comparison, int]:
    """Return the classes-to-clusters table, and the number of misassigned rows."""
    class_occurs = classes.counts() > 0
    class_names = classes.values.filter(class_occurs).to_list()
    counts = _contingency_table(clusters, classes)[class_occurs]

    matched_classes, matched_clusters = scipy.optimize.linear_sum_assignment(counts, maximize=True)
    cluster_classes: list[str | None] = [None] * len(clusters.values)
    for class_number, cluster_number in zip(matched_classes, matched_clusters, strict=True):
        if counts[class_number, cluster_number] > 0:
            cluster_classes[cluster_number] = class_names[class_number]

    n_with_class = (classes.codes >= 0).sum()
    n_in_matched_cluster = counts[matched_classes, matched_clusters].sum()
    comparison = Comparison(classes=class_names, counts=counts.tolist(), cluster_classes=cluster_classes)
    return comparison, int(n_with_class - n_in_matched_cluster)


def _contingency_table(clusters: Column, classes: Column) -> Array:
    """Count the rows of each class in each cluster, as int64 (n_classes, n_clusters)."""
    n_classes = len(classes.values)
    n_clusters = len(clusters.values)
    has_both = (classes.codes >= 0) & (clusters.codes >= 0)
    return cross_tabulate(classes.codes[has_both], clusters.codes[has_both], (n_classes, n_clusters))
