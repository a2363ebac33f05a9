"""The baskets that a recommender learns from, and the sums over them that it needs.

Weights are rounded to a multiple of a power of two. Their sums are then exact, and so the same in whatever order the
baskets are added up, and however they are partitioned.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.partitions import Partitions
from core.data.ragged import Ragged
from core.kernels import Array
from core.mining.allowed_items import AllowedItems

MAX_BASKET_SIZE = 500  # A larger basket has over 100,000 pairs, and says little about any of them.
HALF_LIVES = [0.5, 0.25, 0.1]  # that a recommender may choose, as shares of the baskets
RECENT_HALF_LIFE = 0.05
MIN_HALF_LIFE = 20  # baskets
TREND_PSEUDOCOUNT = 3  # sales

_WEIGHT_UNIT = 2.0**-24
_SUMMED_HALF_LIVES = [None, *HALF_LIVES, RECENT_HALF_LIFE]


class TimedBaskets(NamedTuple):
    items: Ragged
    places: Array  # each basket's place in the order of time among all the baskets, from 0 for the oldest

    def take(self, is_kept: Array) -> "TimedBaskets":
        return self if is_kept.all() else TimedBaskets(self.items.take(np.flatnonzero(is_kept)), self.places[is_kept])


class _Sums(NamedTuple):
    counts: Array  # int64, n_items
    n_large_baskets: int
    max_partners: Array  # n_items: the other items in its baskets, counted once for each basket
    sales: Array  # n_summed_half_lives x n_items: the total of `History.weights` over the baskets that hold the item
    recent_sales: Array  # n_items: the same with the recent decay alone,
    recent_total: float  # and over all baskets
    recent_peaks: pl.DataFrame  # each partition's highest recent weight


class History:
    """Baskets to learn from, and the items that may stand on each side of a rule."""

    def __init__(self, partitions: Partitions[TimedBaskets], n_baskets: int, allowed: AllowedItems) -> None:
        self.partitions = partitions
        self.n_baskets = n_baskets
        self.allowed = allowed
        self.n_items = len(allowed.consequent)
        self._sums = _Sums(*partitions.total("adding up sales", self._add_up))
        self.counts = self._sums.counts
        self.n_large_baskets = self._sums.n_large_baskets
        self.max_partners = self._sums.max_partners

    def _add_up(self, baskets: TimedBaskets) -> _Sums:
        lengths = baskets.items.lengths

        def by_item(weights: Array) -> Array:
            return np.bincount(baskets.items.values, np.repeat(weights, lengths), minlength=self.n_items)

        recent_decay = _rounded(self._decay(baskets, RECENT_HALF_LIFE))
        return _Sums(
            counts=np.bincount(baskets.items.values, minlength=self.n_items),
            n_large_baskets=int((lengths > MAX_BASKET_SIZE).sum()),
            max_partners=by_item(lengths - 1.0),
            sales=np.stack([by_item(self.weights(baskets, half_life)) for half_life in _SUMMED_HALF_LIVES]),
            recent_sales=by_item(recent_decay),
            recent_total=float(recent_decay.sum()),
            recent_peaks=pl.DataFrame({"weight": [self.weights(baskets, RECENT_HALF_LIFE).max(initial=_WEIGHT_UNIT)]}),
        )

    def without_latest(self, n_latest: int) -> tuple["History", Ragged]:
        """Return the history before its last baskets, and those baskets in the order of time."""
        n_earlier = self.n_baskets - n_latest

        def latest_of(baskets: TimedBaskets) -> pl.DataFrame:
            items, places = baskets.take(baskets.places >= n_earlier)
            return pl.DataFrame({"items": items.to_series(), "place": places})

        latest = self.partitions.total("finding the latest baskets", latest_of).sort("place")
        earlier = self.partitions.map(lambda baskets: baskets.take(baskets.places < n_earlier))
        return History(earlier, n_earlier, self.allowed), Ragged.from_series(latest["items"])

    def _decay(self, baskets: TimedBaskets, half_life: float | None) -> Array:
        """Return a weight for each basket, which is 1 for the latest. `half_life` is a share of the baskets."""
        if half_life is None:
            return np.ones(len(baskets.places))
        ages = self.n_baskets - 1 - baskets.places
        return 0.5 ** (ages / max(half_life * self.n_baskets, MIN_HALF_LIFE))

    def weights(self, baskets: TimedBaskets, half_life: float | None) -> Array:
        """Return a weight above 0 for each basket. Large and old baskets count less."""
        return _rounded(self._decay(baskets, half_life) / np.sqrt(np.maximum(baskets.items.lengths, 1)))

    def _sales(self, half_life: float | None) -> Array:
        return self._sums.sales[_SUMMED_HALF_LIVES.index(half_life)]

    def mean_line_weight(self, half_life: float | None) -> float:
        return float(self._sales(half_life).sum() / self.counts.sum()) if self.counts.any() else 1.0

    def recent_shares(self) -> Array:
        """Return the share of the recent baskets that hold each item."""
        return self._sums.recent_sales / (self._sums.recent_total or 1)

    def growth(self, half_life: float | None) -> Array:
        """Return each item's recent sales, over those that its sales under this half-life would lead one to expect."""
        recent = self._sales(RECENT_HALF_LIFE) / self._sums.recent_peaks["weight"].to_numpy().max()
        earlier = self._sales(half_life)
        expected = earlier * recent.sum() / (earlier.sum() or 1)
        return (recent + TREND_PSEUDOCOUNT) / (expected + TREND_PSEUDOCOUNT)


def _rounded(weights: Array) -> Array:
    return np.ceil(weights / _WEIGHT_UNIT) * _WEIGHT_UNIT
