"""Checks on a finished data set, whatever its source and layout."""

import numpy as np

from core.data.basket_dataset import BasketDataset
from core.data.dataset import Dataset
from core.data.options import ReadLimits
from core.errors import InvalidInput, TooLarge
from core.kernels import Array
from core.model import MAX_COUNT, Notices

# A huge basket is among the largest one in 50, and has at least 20 items and five times the median size.
_HUGE_ONE_IN = 50
_HUGE_MIN_SIZE = 20
_HUGE_TIMES_MEDIAN = 5


def check_total_weight(dataset: Dataset) -> None:
    if not 0 < dataset.n_rows <= MAX_COUNT:
        raise InvalidInput(
            "invalid_weight",
            f"The weights add up to {dataset.n_rows:,}. Their sum must be between 1 and {MAX_COUNT:,}.",
        )


def check_baskets(dataset: BasketDataset, limits: ReadLimits, notices: Notices) -> None:
    """Refuse baskets that are all empty or too long, and warn of repeated items and of huge baskets."""
    sizes = dataset.baskets.items.lengths
    if not sizes.any():
        raise InvalidInput("empty_file", "No basket in the file holds an item.")
    if sizes.max() > limits.max_basket_length:
        raise TooLarge(
            "basket_too_long",
            f"A basket has {sizes.max():,} items, and the limit is {limits.max_basket_length:,} (max_basket_length). "
            "Check basket_column, or the file's line ends.",
        )
    n_lines = len(dataset.lines.items)
    n_repeats = n_lines - sizes.sum()
    notices.add("repeats_merged", "An item that is repeated in a basket counts once.", n_repeats)
    _warn_of_huge_baskets(sizes, notices)


def _warn_of_huge_baskets(sizes: Array, notices: Notices) -> None:
    """Warn if a few baskets hold more than half of all pairs of items.

    For example, one wholesale order of 500 items has 124,750 pairs, and 10,000 orders of five have 100,000 in all.
    """
    descending = np.sort(sizes)[::-1]
    cumulative_pairs = np.cumsum(descending * (descending - 1) // 2)
    # The fewest baskets that hold over half of the pairs.
    n_huge = int(np.searchsorted(cumulative_pairs, cumulative_pairs[-1] / 2, side="right")) + 1
    if n_huge > max(1, len(sizes) // _HUGE_ONE_IN):
        return
    smallest_huge = descending[n_huge - 1]
    if smallest_huge >= max(_HUGE_MIN_SIZE, _HUGE_TIMES_MEDIAN * np.median(sizes)):
        subject = "One huge basket" if n_huge == 1 else f"{n_huge:,} huge baskets"
        verb = "supplies" if n_huge == 1 else "supply"
        detail = (
            f"{subject} of {smallest_huge:,} or more items {verb} most pairs of items, and may "
            "drive the rules. To leave them out, give a job max_basket_size."
        )
        notices.add("huge_baskets", detail, n_huge, (f"{size} items" for size in descending[:n_huge]))
