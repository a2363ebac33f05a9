"""What is said about clusters, on tables small enough to check by eye."""

import random

import numpy as np
import pytest

from core.clusters.describe import _ChosenRule, _without_redundant
from tests.support import read, run


def describe(header, row_counts, **params):
    """Describe the groups in the column `group`, of a table that has each row this many times."""
    lines = [header]
    for row, count in row_counts.items():
        lines += [row] * count
    dataset, _ = read("\n".join(lines))
    return run("describe_clusters", dataset, cluster_column="group", **params).result


def test_rows_of_other_clusters_lower_the_precision():
    cluster = describe("colour,group", {"red,a": 18, "blue,a": 2, "red,b": 6, "blue,b": 30}).clusters[0]
    assert cluster.description == "colour is red: 18 of the 20 rows of this cluster, and 6 others"
    assert cluster.precision == cluster.rules[0].precision == 18 / 24
    assert cluster.coverage == cluster.rules[0].coverage == 18 / 20


def test_all_values_but_one_are_described_by_a_negation():
    rows = {"red,a": 10, "green,a": 10, "white,a": 10, "blue,b": 20}
    cluster = describe("colour,group", rows).clusters[0]
    assert cluster.description == "colour is not blue: all 30 rows of this cluster, and no others"


def test_a_missing_value_describes_a_cluster_only_on_request():
    rows = {",a": 20, "red,b": 10, "blue,b": 10}
    assert describe("colour,group", rows).clusters[0].rules == []
    cluster = describe("colour,group", rows, missing_as_value=True).clusters[0]
    assert cluster.description == "colour is missing: all 20 rows of this cluster, and no others"


@pytest.mark.parametrize(("n_wrong", "n_rules"), [(5, 2), (6, 1)])
def test_a_further_rule_needs_two_thirds_of_its_rows_to_be_right(n_wrong, n_rules):
    rows = {"red,small,a": 40, "blue,big,a": 10, "blue,big,b": n_wrong, "blue,small,b": 100}
    assert len(describe("colour,size,group", rows).clusters[0].rules) == n_rules


def test_a_rule_whose_rows_the_later_rules_cover_is_dropped():
    middle = _ChosenRule([0], covered=np.array([False, True, True, False]))
    left = _ChosenRule([1], covered=np.array([True, True, False, False]))
    right = _ChosenRule([2], covered=np.array([False, False, True, True]))
    assert [rule.item_ids for rule in _without_redundant([middle, left, right])] == [[1], [2]]


def test_clusters_are_matched_with_classes_and_a_row_with_no_class_is_not_misassigned():
    rows = {"red,a,dog": 5, "red,a,cat": 1, "blue,b,cat": 4, "blue,b,": 3, "white,c,cat": 2}
    result = describe("colour,group,pet", rows, compare_with="pet")
    counts_by_class = dict(zip(result.comparison.classes, result.comparison.counts, strict=True))
    assert counts_by_class == {"cat": [1, 4, 2], "dog": [5, 0, 0]}
    assert result.comparison.cluster_classes == ["dog", "cat", None]
    assert result.misassigned == 3


def test_the_choice_of_k_is_called_weak_only_where_there_are_no_groups():
    rng = random.Random(0)
    header = ",".join(f"x{i}" for i in range(10))

    def k_choice(distance_between_groups):
        lines = [header]
        for row in range(60):
            centre = distance_between_groups * (row % 2)
            lines.append(",".join(f"{rng.gauss(centre, 1):.3f}" for _ in range(10)))
        return run("describe_clusters", read("\n".join(lines))[0]).result.k_choice

    assert "weak" in k_choice(0)
    assert "weak" not in k_choice(20)
