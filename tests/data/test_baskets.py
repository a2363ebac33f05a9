import random

import numpy as np
import pytest

from core.data.baskets import Baskets
from core.errors import InvalidInput

ITEM_POOLS = {
    "small integers": list(range(120)),
    "large integers": [number << 40 for number in range(100)] + [2**64 - 1],
    "integers of any size": [*range(40), -1, 2**70],
    "text": [f"item {number}" for number in range(50)],
    "equal values of different types": [0, 1, 2, 3, True, False, np.int64(2), np.uint8(3), 1.0],
    "anything": [*range(20), "1", "tea", b"tea", None, ("size", 2), frozenset({1}), 2.5, float("nan")],
}


def encode_slowly(lists):
    """Return the names in the order of their text, and each basket's ids."""
    names = sorted(dict.fromkeys(item for basket in lists for item in basket), key=str)
    ids = {name: position for position, name in enumerate(names)}
    return names, [sorted({ids[item] for item in basket}) for basket in lists]


@pytest.mark.parametrize("batch_size", [1, 30, 10_000])
@pytest.mark.parametrize("pool", ITEM_POOLS)
@pytest.mark.parametrize("seed", range(3))
def test_items_are_told_apart_as_a_dict_does(monkeypatch, seed, pool, batch_size):
    monkeypatch.setattr("core.data.baskets._BATCH_SIZE", batch_size)
    rng = random.Random(seed)
    lists = [rng.choices(ITEM_POOLS[pool], k=rng.choice([0, 1, 2, 5, 100])) for _ in range(40)]
    names, ids = encode_slowly(lists)
    baskets = Baskets.from_lists(lists)
    assert names
    assert [(type(name), name) for name in baskets.names] == [(type(name), name) for name in names]
    assert baskets.items.to_lists() == ids


def test_a_basket_may_be_any_iterable_even_one_that_is_reused():
    def baskets():
        yield from [(1, 2), {2}, range(3), iter([0]), np.array([2, 1]), {1: "ignored"}]
        reused = [0, 1]
        yield reused
        reused[:] = [2]
        yield reused

    assert Baskets.from_lists(baskets()).items.to_lists() == [[1, 2], [2], [0, 1, 2], [0], [1, 2], [1], [0, 1], [2]]


@pytest.mark.parametrize("basket", ["tea", b"tea"])
def test_text_is_not_taken_for_a_basket_of_letters(basket):
    with pytest.raises(InvalidInput, match="Give a list of items"):
        Baskets.from_lists([["jam"], basket])
