import random

import numpy as np
import pytest

from core.clusters.kmeans import kmeans
from core.clusters.mixture import density, em
from core.clusters.points import Points
from core.errors import InvalidInput
from core.rules.predict import Predictor
from tests.support import read, run


def points_of(dataset):
    columns = dataset.table.columns[:-1]
    numeric, nominal = ([c for c in columns if (c.type == "nominal") == kind] for kind in (False, True))
    return Points.of(numeric, nominal, dataset.n_rows)


def blobs(sizes, seed=0):
    rng, lines = random.Random(seed), ["x,y,colour,truth"]
    for number, size in enumerate(sizes):
        for _ in range(size):
            x, y = rng.gauss(20 * number, 1), rng.gauss(20 * (number % 2), 1)
            lines.append(f"{x:.3f},{'' if rng.random() < 0.01 else f'{y:.3f}'},c{number},g{number}")
    return read("\n".join(lines))[0]


@pytest.mark.parametrize("seed", range(10))
def test_kmeans_ends_with_each_row_at_its_nearest_centre(seed):
    rng = np.random.default_rng(seed)
    rows = [f"{rng.normal():.3f},{rng.normal():.3f},{rng.choice(list('abc'))},z" for _ in range(80)]
    points = points_of(read("\n".join(["x,y,c,t", *rows]))[0])
    labels, error = kmeans(points, 4, seed)
    squares = np.column_stack(
        [
            ((points.numbers - points.numbers[labels == c].mean(axis=0)) ** 2).sum(axis=1)
            + (points.codes[:, 0] != np.bincount(points.codes[labels == c, 0]).argmax())
            for c in range(labels.max() + 1)
        ]
    )
    assert (squares.argmin(axis=1) == labels).all() and error == pytest.approx(squares.min(axis=1).sum())


def test_errors_and_likelihoods_are_wekas(shared):
    iris, monk = (
        points_of(read(shared / name)[0]) for name in ("data/real/iris.arff", "reference/weka/monk1-train.arff")
    )
    labels, error = kmeans(iris, 3, 10)
    assert (np.bincount(labels).tolist(), round(error, 6)) == ([61, 50, 39], 6.998114)
    assert np.bincount(em(iris, 3, 100)[0]).tolist() == [64, 50, 36]
    labels, likelihood = density(monk, 2, 10)
    assert (np.bincount(labels).tolist(), round(likelihood, 5)) == ([83, 41], -6.09856)


@pytest.mark.parametrize(
    ("algorithm", "k", "misassigned"),
    [
        ("kmeans", 2, 59),
        ("kmeans", 3, 70),
        ("em", 2, 53),
        ("em", 3, 71),
        ("em", None, 62),
        ("density", 2, 57),
        ("density", 3, 66),
    ],
)
@pytest.mark.parametrize("name", ["reference/weka/monk1-train.arff", "data/tables/monk1-train.csv"])
def test_no_clustering_sees_the_class_of_monk1(shared, name, algorithm, k, misassigned):
    outcome = run("describe_clusters", read(shared / name)[0], algorithm=algorithm, k=k, compare_with="class")
    assert outcome.result.misassigned == misassigned


@pytest.mark.parametrize("algorithm", ["kmeans", "em", "density", "hdbscan"])
def test_k_is_chosen_and_plain_groups_get_one_condition_each(algorithm):
    result = run("describe_clusters", blobs([60, 50, 40]), algorithm=algorithm, compare_with="truth").result
    assert result.k == 3 and result.misassigned == result.n_unclustered <= 3 and "given" not in result.k_choice
    assert all(c.well_described and [len(rule.antecedent) for rule in c.rules] == [1] for c in result.clusters)


def test_a_cluster_of_four_rows_is_described_and_predicted():
    outcome = run("describe_clusters", blobs([900, 4, 600]), cluster_column="truth", ignore_columns=["colour", "y"])
    small = outcome.result.clusters[1]
    assert (small.name, small.precision, small.coverage) == ("g1", 1, 1)
    assert small.description.startswith("x is over ") and small.description.endswith(
        ": all 4 rows of this cluster, and no others"
    )
    assert [p["label"] for p in Predictor(outcome.ruleset).predict_rows([{"x": 0}, {"x": 20}, {"x": 41}])] == [
        "g0",
        "g1",
        "g2",
    ]


def test_a_cluster_in_two_places_gets_two_rules_with_true_figures():
    rows = [(x, y, "a" if (x < 10 and y < 10) or (x >= 20 and y >= 20) else "b") for x in range(30) for y in range(30)]
    dataset = read("x,y,g\n" + "\n".join(",".join(map(str, row)) for row in rows))[0]
    described = run("describe_clusters", dataset, cluster_column="g").result.clusters[0]
    assert sorted(rule.antecedent for rule in described.rules) == [["x<=9.5", "y<=9.5"], ["x>19.5", "y>19.5"]]
    assert [(rule.precision, rule.coverage) for rule in described.rules] == [(1, 0.5)] * 2


def test_random_labels_have_no_good_description():
    rng = random.Random(0)
    rows = [f"{rng.random():.3f},{rng.choice('abc')},{rng.choice(['p', 'q', 'r', ''])}" for _ in range(600)]
    result = run("describe_clusters", read("\n".join(["x,c,g", *rows]))[0], cluster_column="g").result
    assert result.k == 3 and result.n_unclustered > 100
    assert all(not c.well_described and "no good description" in c.description for c in result.clusters)


def test_too_few_different_rows_give_fewer_clusters():
    result = run("describe_clusters", read("a,b\n" + "x,y\n" * 9)[0], k=3).result
    assert (result.k, result.n_rules, [w.code for w in result.warnings]) == (1, 0, ["fewer_clusters"])


def test_hdbscan_refuses_a_large_table_with_its_limit():
    with pytest.raises(InvalidInput, match="at most 20,000 rows"):
        run("describe_clusters", read("a,b\n" + "x,y\nz,w\n" * 10_001)[0], algorithm="hdbscan")
