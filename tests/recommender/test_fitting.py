"""The weights, against dense linear algebra."""

import numpy as np
import pytest
from scipy.optimize import nnls

from core.budget import Budget
from core.data.ragged import Ragged
from core.recommender import slim
from core.recommender.gram import WeightedBaskets, gram_matrix


def random_baskets(seed, n_items):
    rng = np.random.default_rng(seed)
    matrix = rng.random((300, n_items)) < np.sort(rng.uniform(0, 0.4, n_items))[::-1] ** 2 + 0.01
    matrix[:, 3] |= matrix[:, 1]
    items = Ragged.from_lists([np.flatnonzero(row).tolist() for row in matrix])
    weights = rng.uniform(0.1, 2, len(matrix))
    return WeightedBaskets(items, items.transposed(n_items), weights), matrix.T @ (matrix * weights[:, None])


@pytest.mark.parametrize("seed", range(4))
def test_the_gram_matrix_has_each_pair_once(seed):
    baskets, expected = random_baskets(seed, n_items=90)
    gram = gram_matrix(baskets, Budget(2))
    found = np.diag(gram.diagonal)
    np.add.at(found, (gram.partners.row_ids, gram.partners.values), gram.sums)
    assert len(gram.sums) == np.count_nonzero(np.tril(expected, -1)) > 0
    np.testing.assert_allclose(found, np.tril(expected), rtol=1e-6)


@pytest.mark.parametrize(("seed", "n_items"), [(0, 12), (1, 40), (2, 40), (3, 400)])
def test_each_items_weights_are_its_non_negative_ridge_regression(seed, n_items):
    baskets, gram = random_baskets(seed, n_items)
    penalties = 5 + 0.4 * np.diag(gram)
    may_predict = np.arange(n_items) != 2
    consequents = np.array([0, 1, 2, 3, n_items - 1])
    pairs = slim.fit_pairs(gram_matrix(baskets, Budget(1)), penalties, may_predict, consequents, Budget(2))
    found = np.zeros((n_items, n_items))
    found[pairs.antecedents, pairs.consequents] = pairs.weights

    expected = np.zeros_like(found)
    for item in consequents:
        similarities = gram[item] / np.sqrt(np.diag(gram) + penalties) * may_predict * (np.arange(n_items) != item)
        neighbours = np.argsort(-similarities)[: min(slim.MAX_NEIGHBOURS, np.count_nonzero(similarities))]
        lower = np.linalg.cholesky(gram[np.ix_(neighbours, neighbours)] + np.diag(penalties[neighbours]))
        expected[neighbours, item] = nnls(lower.T, np.linalg.solve(lower, gram[neighbours, item]))[0]
    assert expected[1, 3] > 0.1
    np.testing.assert_allclose(found, expected, atol=2e-3)
