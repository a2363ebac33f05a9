import math

import numpy as np
from scipy.spatial.distance import cdist

from core.clusters.points import Points
from tests.support import read


def points_of(text):
    """The first column is numeric, and the others are nominal."""
    dataset, _ = read(text)
    first, *others = dataset.table.columns
    return Points.from_columns([first], others, dataset.n_rows)


def test_a_missing_value_becomes_the_mean_or_the_mode():
    points = points_of("x,colour\n10,blue\n20,red\n,red\n60,white\n50,\n")
    np.testing.assert_allclose(points.numbers[:, 0], [0, 0.2, 0.5, 1, 0.8])
    blue, red, _, white, missing = points.codes[:, 0]
    assert len({blue, red, white}) == 3
    assert missing == red


def test_numbers_count_by_their_range_and_each_different_category_by_one():
    points = points_of("x,colour,size\n0,red,big\n5,red,small\n10,blue,small\n")
    first_to_second = math.sqrt(0.25 + 0 + 1)
    first_to_third = math.sqrt(1 + 1 + 1)
    second_to_third = math.sqrt(0.25 + 1 + 0)
    expected = [
        [0, first_to_second, first_to_third],
        [first_to_second, 0, second_to_third],
        [first_to_third, second_to_third, 0],
    ]
    np.testing.assert_allclose(points.pairwise_distances(), expected, rtol=1e-6)
    vectors = points.to_vectors()
    np.testing.assert_allclose(cdist(vectors, vectors), expected)
