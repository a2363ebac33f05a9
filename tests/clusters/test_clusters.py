import random

import numpy as np
import pytest

from core.clusters.kmeans import kmeans
from core.clusters.mixture import density, em
from core.clusters.points import Points
from core.errors import InvalidInput
from core.rules.predict import Predictor
from tests.support import read, run


def points_of(source):
    """The rows of a file as points, without its last column, which is the class."""
    dataset, _ = read(source)
    columns = dataset.table.columns[:-1]
    numeric = [column for column in columns if column.type != "nominal"]
    nominal = [column for column in columns if column.type == "nominal"]
    return Points.from_columns(numeric, nominal, dataset.n_rows)


def blobs(sizes, seed=0):
    """Groups of these sizes that lie far apart, each of one colour. A few values of y are missing."""
    rng = random.Random(seed)
    lines = ["x,y,colour,truth"]
    for number, size in enumerate(sizes):
        for _ in range(size):
            x = rng.gauss(20 * number, 1)
            y = rng.gauss(20 * (number % 2), 1)
            y_text = "" if rng.random() < 0.01 else f"{y:.3f}"
            lines.append(f"{x:.3f},{y_text},c{number},g{number}")
    return read("\n".join(lines))[0]


@pytest.mark.parametrize("seed", range(10))
def test_kmeans_ends_with_each_row_at_its_nearest_centroid(seed):
    rng = np.random.default_rng(seed)
    rows = [f"{rng.normal():.3f},{rng.normal():.3f},{rng.choice(list('abc'))},z" for _ in range(80)]
    points = points_of("\n".join(["x,y,c,t", *rows]))
    labels, inertia = kmeans(points, 4, seed)

    categories = points.codes[:, 0]
    squared_distances = np.empty((80, 4))
    for number in range(4):
        mean = points.numbers[labels == number].mean(axis=0)
        mode = np.bincount(categories[labels == number]).argmax()
        squared_distances[:, number] = ((points.numbers - mean) ** 2).sum(axis=1) + (categories != mode)
    assert (squared_distances.argmin(axis=1) == labels).all()
    assert inertia == pytest.approx(squared_distances.min(axis=1).sum())


def test_errors_and_likelihoods_are_wekas(shared):
    iris = points_of(shared / "data/real/iris.arff")
    labels, inertia = kmeans(iris, k=3, seed=10)
    assert np.bincount(labels).tolist() == [61, 50, 39]
    assert round(inertia, 6) == 6.998114
    assert np.bincount(em(iris, k=3, seed=100).labels).tolist() == [64, 50, 36]

    result = density(points_of(shared / "reference/weka/monk1-train.arff"), k=2, seed=10)
    assert np.bincount(result.labels).tolist() == [83, 41]
    assert round(result.log_likelihood, 5) == -6.09856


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
@pytest.mark.parametrize(
    ("name", "categorical"),
    [("reference/weka/monk1-train.arff", []), ("data/tables/monk1-train.csv", ["a1,a2,a3,a4,a5,a6"])],
)
def test_no_clustering_sees_the_class_of_monk1(shared, name, categorical, algorithm, k, misassigned):
    monk1, _ = read(shared / name, categorical=categorical)
    outcome = run("describe_clusters", monk1, algorithm=algorithm, k=k, compare_with="class")
    assert outcome.result.misassigned == misassigned


@pytest.mark.parametrize("algorithm", ["kmeans", "em", "density", "hdbscan"])
def test_k_is_chosen_and_plain_groups_get_one_condition_each(algorithm):
    result = run("describe_clusters", blobs([60, 50, 40]), algorithm=algorithm, compare_with="truth").result
    assert result.k == len(result.clusters) == 3
    assert "given" not in result.k_choice
    assert result.misassigned == result.n_unclustered <= 3
    for cluster in result.clusters:
        assert cluster.well_described
        assert [len(rule.antecedent) for rule in cluster.rules] == [1]


def groups_of(outcome, name="x"):
    """The sorted values of a column in each cluster."""
    table = outcome.dataset.table
    labels = table.column("cluster", option="").codes
    values = table.column(name, option="").texts()
    return sorted(sorted(set(values.filter(labels == label))) for label in set(labels))


@pytest.mark.parametrize(
    ("algorithm", "k", "n_copies"), [("kmeans", 2, 1), ("em", 2, 1), ("density", 2, 1), ("hdbscan", None, 4)]
)
def test_a_column_of_few_numbers_is_clustered_as_numbers(algorithm, k, n_copies):
    dataset, _ = read("x,y\n" + "1,a\n2,a\n10,a\n11,a\n" * n_copies)
    outcome = run("describe_clusters", dataset, algorithm=algorithm, k=k)
    assert groups_of(outcome) == [["1", "2"], ["10", "11"]]
    phrases = {cluster.description.partition(":")[0] for cluster in outcome.result.clusters}
    assert phrases == {"x is at most 2", "x is at least 10"}
    one, three, nine = Predictor(outcome.ruleset).predict_rows([{"x": 1}, {"x": 3}, {"x": 9}])
    assert one["label"] == three["label"] != nine["label"]


@pytest.mark.parametrize(
    ("header", "options", "params"),
    [
        ("@relation r\n@attribute x {1,2,10,11}\n@attribute y {a}\n@data", {}, {}),
        ("x,y", {"categorical": ["x"]}, {}),
        ("x,y", {}, {"discretize": {"bins": 4}}),
    ],
)
def test_numbers_stay_categories_where_the_user_says_so(header, options, params):
    dataset, _ = read(f"{header}\n1,a\n2,a\n10,a\n11,a\n", **options)
    outcome = run("describe_clusters", dataset, k=2, **params)
    assert sorted(len(group) for group in groups_of(outcome)) == [1, 3]


def test_the_only_number_in_an_interval_is_named():
    dataset, _ = read("x,y\n" + "0,a\n5,a\n10,a\n" * 4)
    clusters = run("describe_clusters", dataset, k=3).result.clusters
    assert {cluster.description.partition(":")[0] for cluster in clusters} == {"x is 0", "x is 5", "x is 10"}


def two_groups(distance, spread):
    """Two groups of four points whose centres are this far apart, and whose deviations are `spread`."""
    values = [centre + offset for centre in (0, distance) for offset in (-spread, spread) * 2]
    return points_of("x,class\n" + "".join(f"{value:.12f},z\n" for value in values))


@pytest.mark.parametrize("algorithm", [em, density])
def test_a_deviation_over_the_floor_is_kept_however_wide_the_column_is(algorithm):
    result = algorithm(two_groups(distance=10_000, spread=0.001), k=2, seed=1)
    scaled_std = 0.001 / 10_000.002
    # Each point is one deviation from the mean of a cluster whose prior is a half.
    assert result.log_likelihood == pytest.approx(np.log(0.5 / scaled_std) - 0.5)


@pytest.mark.parametrize("algorithm", [em, density])
def test_a_deviation_under_the_floor_is_replaced_however_narrow_the_column_is(algorithm):
    too_tight = algorithm(two_groups(distance=0.01, spread=5e-7), k=2, seed=1)
    no_spread = algorithm(two_groups(distance=0.01, spread=0), k=2, seed=1)
    assert too_tight.log_likelihood == pytest.approx(no_spread.log_likelihood, abs=0.01)


def test_a_cluster_of_four_rows_is_described_and_predicted():
    outcome = run("describe_clusters", blobs([900, 4, 600]), cluster_column="truth", ignore_columns=["colour", "y"])
    small = outcome.result.clusters[1]
    assert (small.name, small.precision, small.coverage) == ("g1", 1, 1)
    assert small.description.startswith("x is over ")
    assert small.description.endswith(": all 4 rows of this cluster, and no others")
    predictions = Predictor(outcome.ruleset).predict_rows([{"x": 0}, {"x": 20}, {"x": 41}])
    assert [prediction["label"] for prediction in predictions] == ["g0", "g1", "g2"]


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
    assert result.k == len(result.clusters) == 3
    assert result.n_unclustered > 100
    for cluster in result.clusters:
        assert not cluster.well_described
        assert "no good description" in cluster.description


def test_too_few_different_rows_give_fewer_clusters():
    result = run("describe_clusters", read("a,b\n" + "x,y\n" * 9)[0], k=3).result
    assert result.k == 1
    assert result.n_rules == 0
    assert [warning.code for warning in result.warnings] == ["fewer_clusters"]


def test_hdbscan_refuses_a_large_table_with_its_limit():
    with pytest.raises(InvalidInput, match="at most 20,000 rows"):
        run("describe_clusters", read("a,b\n" + "x,y\nz,w\n" * 10_001)[0], algorithm="hdbscan")
