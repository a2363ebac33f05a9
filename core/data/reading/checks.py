"""Checks on a finished data set, whatever its source and layout."""

from collections.abc import Iterable

import numpy as np

from core.data.basket_dataset import BasketDataset
from core.data.dataset import Dataset
from core.data.options import ReadLimits
from core.errors import InvalidInput, TooLarge
from core.kernels import Array
from core.model import MAX_COUNT, MAX_EXAMPLES, Notices

# A huge basket is among the largest one in 50, and has at least 20 items and five times the median size.
_HUGE_ONE_IN = 50
_HUGE_MIN_SIZE = 20
_HUGE_TIMES_MEDIAN = 5


class DatasetChecks:
    """Takes a data set whole or a segment at a time. `finish` makes the checks that need all of it."""

    def __init__(self, limits: ReadLimits) -> None:
        self._limits = limits
        self._total_weight = 0
        self._n_lines = 0
        self._n_baskets_of_size = np.zeros(0, np.int64)  # this stays empty for a table

    def add(self, dataset: Dataset) -> None:
        self._total_weight += dataset.n_rows
        if isinstance(dataset, BasketDataset):
            self._n_lines += len(dataset.lines.items)
            earlier = self._n_baskets_of_size
            self._n_baskets_of_size = np.bincount(dataset.baskets.items.lengths, minlength=max(1, len(earlier)))
            self._n_baskets_of_size[: len(earlier)] += earlier

    def finish(self, notices: Notices) -> None:
        if not 0 < self._total_weight <= MAX_COUNT:
            raise InvalidInput(
                "invalid_weight",
                f"The weights add up to {self._total_weight:,}. Their sum must be between 1 and {MAX_COUNT:,}.",
            )
        if len(self._n_baskets_of_size):
            self._check_baskets(notices)

    def _check_baskets(self, notices: Notices) -> None:
        """Refuse baskets that are all empty or too long, and warn of repeated items and of huge baskets."""
        sizes = np.flatnonzero(self._n_baskets_of_size)[::-1]
        n_baskets = self._n_baskets_of_size[sizes]
        if not sizes.any():
            raise no_items_error()
        max_length = self._limits.max_basket_length
        if sizes[0] > max_length:
            raise TooLarge(
                "basket_too_long",
                f"A basket has {sizes[0]:,} items, and the limit is {max_length:,} (max_basket_length). "
                "Check basket_column, or the file's line ends.",
            )
        n_repeats = self._n_lines - (sizes * n_baskets).sum()
        notices.add("repeats_merged", "An item that is repeated in a basket counts once.", n_repeats)
        _warn_of_huge_baskets(sizes, n_baskets, notices)


def no_items_error() -> InvalidInput:
    return InvalidInput("empty_file", "No basket in the file holds an item.")


def _warn_of_huge_baskets(sizes: Array, n_baskets: Array, notices: Notices) -> None:
    """Warn if a few baskets hold more than half of all pairs of items. `n_baskets` have each of the descending `sizes`.

    For example, one wholesale order of 500 items has 124,750 pairs, and 10,000 orders of five have 100,000 in all.
    """
    if sizes[0] < _HUGE_MIN_SIZE:
        return
    cumulative_baskets = np.cumsum(n_baskets)
    n_all = int(cumulative_baskets[-1])

    def sizes_at(ranks: Iterable[int]) -> Array:
        """The sizes of the baskets at these ranks, where the largest basket has the rank 0."""
        return sizes[np.searchsorted(cumulative_baskets, list(ranks), side="right")]

    # The fewest baskets that hold over half of the pairs are all those down to some size, but for a few of that size.
    pairs_per_basket = sizes * (sizes - 1) // 2
    cumulative_pairs = np.cumsum(pairs_per_basket * n_baskets)
    half_of_pairs = cumulative_pairs[-1] // 2
    last = np.searchsorted(cumulative_pairs, half_of_pairs, side="right")
    n_spare = (cumulative_pairs[last] - half_of_pairs - 1) // pairs_per_basket[last]
    n_huge = int(cumulative_baskets[last] - n_spare)
    if n_huge > max(1, n_all // _HUGE_ONE_IN):
        return
    smallest_huge = sizes[last]
    median_size = sizes_at([(n_all - 1) // 2, n_all // 2]).mean()
    if smallest_huge >= max(_HUGE_MIN_SIZE, _HUGE_TIMES_MEDIAN * median_size):
        subject = "One huge basket" if n_huge == 1 else f"{n_huge:,} huge baskets"
        verb = "supplies" if n_huge == 1 else "supply"
        detail = (
            f"{subject} of {smallest_huge:,} or more items {verb} most pairs of items, and may "
            "drive the rules. To leave them out, give a job max_basket_size."
        )
        largest_sizes = sizes_at(range(min(n_huge, MAX_EXAMPLES)))
        notices.add("huge_baskets", detail, n_huge, (f"{size} items" for size in largest_sizes))
