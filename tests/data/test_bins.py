import numpy as np
import pytest

from core.data.bins import Discretize, find_cuts
from core.data.conditions import InInterval
from core.data.itemise import itemise
from tests.support import read


def cuts_by_column(dataset, target=None, **options):
    """The ascending cuts of each column that is binned, read from the upper ends of its bins."""
    cuts = {}
    for item in itemise(dataset, Discretize(**options), target=target).vocabulary.items:
        if isinstance(item.condition, InInterval) and item.condition.high != np.inf:
            cuts.setdefault(item.column, []).append(item.condition.high)
    return {column: sorted(column_cuts) for column, column_cuts in cuts.items()}


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("equal_width", [[5.5, 6.7], [2.8, 3.6], [2.966667, 4.933333], [0.9, 1.7]]),
        ("equal_frequency", [[5.45, 6.25], [2.85, 3.15], [2.45, 4.85], [0.8, 1.65]]),
    ],
)
def test_iris_is_cut_as_weka_cuts_it(shared, method, expected):
    cuts = cuts_by_column(read(shared / "data/tables/iris.csv")[0], method=method, bins=3)
    assert [cuts[name] for name in ("sepallength", "sepalwidth", "petallength", "petalwidth")] == expected


def test_a_value_at_a_cut_is_in_the_bin_whose_label_ends_with_it():
    dataset, _ = read("x,y\n" + "".join(f"{x},k\n" for x in (0.1, 0.3, 0.9, 1.0, 1.7, 2.5)))
    items = itemise(dataset, Discretize(method="equal_width", bins=3), ignore_columns=["Y"]).vocabulary.items
    assert {item.name: item.n_rows for item in items} == {"x=(-inf, 0.9]": 3, "x=(0.9, 1.7]": 2, "x=(1.7, inf)": 1}


def test_few_numbers_are_categories_spelled_as_uploaded():
    items = itemise(read("x,y\n1.50,a\n2,b\n1.50,a\n1.5,b\n")[0], ignore_columns=["y"]).vocabulary.items
    assert {item.name: item.n_rows for item in items} == {"x=1.50": 3, "x=2": 1}


def test_own_cuts_hold_for_numbers_and_dates():
    dataset, _ = read("age,day\n10,2024-01-01\n18,2024-06-30\n70,2024-07-01\n")
    items = itemise(dataset, Discretize(cuts={"AGE": [65, 18], "day": ["2024-06-30"]})).vocabulary.items
    assert {item.name: item.n_rows for item in items} == {
        "age=(-inf, 18]": 2, "age=(18, 65]": 0, "age=(65, inf)": 1,
        "day=(-inf, 2024-06-30]": 2, "day=(2024-06-30, inf)": 1,
    }  # fmt: skip


def test_one_bin_gives_no_item():
    assert itemise(read("x,y\n1,2\n3,4\n")[0], Discretize(bins=1)).vocabulary.items == []


@pytest.mark.parametrize("method", ["equal_width", "equal_frequency"])
@pytest.mark.parametrize(
    "numbers", [[1e14, 1e14 + 1, 1e14 + 2, 1e14 + 3], [-1e308, -1.0, 1.0, 1e308], [1e-9, 2e-9, 3e-9, 4e-9]]
)
def test_cuts_separate_numbers_of_any_size(method, numbers):
    (cut,) = find_cuts(np.array(numbers), np.ones(4, np.int64), method, 2)
    assert numbers[1] <= cut < numbers[2]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "iris",
            {
                "sepallength": [5.55, 6.15],
                "sepalwidth": [2.95, 3.35],
                "petallength": [2.45, 4.75],
                "petalwidth": [0.8, 1.75],
            },
        ),
        (
            "diabetes",
            {
                "preg": [6.5],
                "plas": [99.5, 127.5, 154.5],
                "insu": [14.5, 121],
                "mass": [27.85],
                "pedi": [0.5275],
                "age": [28.5],
            },
        ),
    ],
)
def test_supervised_cuts_are_wekas(shared, name, expected):
    assert cuts_by_column(read(shared / f"data/tables/{name}.csv")[0], "class", method="mdl") == expected
