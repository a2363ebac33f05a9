import gc
import random

import numpy as np
import polars as pl
import pytest

from core.data.ragged import Ragged

N_VALUES = 90


def random_lists(seed):
    """Lists with repeats, of lengths on both sides of the limit of the short sort. Some are sorted already."""
    rng = random.Random(seed)
    lists = [rng.choices(range(N_VALUES), k=length) for length in (0, 0, 1, 2, 3, 9, 63, 64, 65, 200)]
    lists += [sorted(values) for values in rng.sample(lists, 4)]
    rng.shuffle(lists)
    return lists


@pytest.mark.parametrize("seed", range(10))
def test_pairs_in_any_order_become_sorted_sets(seed):
    lists = [*random_lists(seed), [2**31 - 1, 0, 2**31 - 1], []]
    pairs = [(row, value) for row, values in enumerate(lists) for value in values]
    random.Random(seed).shuffle(pairs)
    row_ids, values = np.array(pairs).T
    assert Ragged.from_pairs(row_ids, values, len(lists)).to_lists() == [sorted(set(values)) for values in lists]


@pytest.mark.parametrize("row_ids", [[0, 2], [-1, 0], [0]])
def test_pairs_that_do_not_fit_the_lists_are_refused(row_ids):
    with pytest.raises(ValueError, match="row id"):
        Ragged.from_pairs(np.array(row_ids), np.array([5, 6]), n_lists=2)


@pytest.mark.parametrize("seed", range(10))
def test_renumbering_gives_sorted_sets_and_leaves_the_original_alone(seed):
    lists = random_lists(seed)
    new_values = np.random.default_rng(seed).integers(-20, N_VALUES, N_VALUES).clip(min=-1)
    ragged = Ragged.from_lists(lists)
    expected = [sorted({new_values[value] for value in values} - {-1}) for values in lists]
    assert ragged.renumber(new_values).to_lists() == expected
    assert ragged.to_lists() == lists


@pytest.mark.parametrize("lists", [random_lists(0), [], [[]], [[], []]])
@pytest.mark.parametrize(
    "names",
    [
        pl.Series([f"item {number} " * (number % 4) for number in range(N_VALUES)]),
        pl.concat([pl.Series(["tea"] * 40), pl.Series(["jam", None] * 25)], rechunk=False),
        pl.Series(range(N_VALUES)) * 3,
        pl.Series([None, 2**60 + 1] * 45),
        pl.Series(range(N_VALUES)) / 7,
    ],
)
def test_a_column_holds_the_names_of_the_values(lists, names):
    column = Ragged.from_lists(lists).to_series(names)
    assert column.dtype == pl.List(names.dtype)
    assert column.to_list() == [[names[value] for value in values] for values in lists]


@pytest.mark.parametrize("lists", [random_lists(0), [], [[]], [[], []]])
def test_lists_come_back_from_a_column_and_from_its_parts(lists):
    column = Ragged.from_lists(lists).to_series()
    gc.collect()  # the column must keep alive the memory that it shares
    assert column.dtype == pl.List(pl.Int32)
    assert Ragged.from_series(column).to_lists() == lists
    assert Ragged.from_series(pl.concat([column[3:], column[:5]])).to_lists() == lists[3:] + lists[:5]
