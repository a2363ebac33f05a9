"""Data in partitions, of which only one is in memory at a time. Data that fits in memory is a single partition.

A job asks for passes over the partitions, as if it made them itself. A worker shares each pass out as shards, and then
runs the job again from its start, with the totals of the passes so far. So a job must ask for the same passes in the
same order each time, and must not ask for one inside another, or from a thread.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import polars as pl

from core.data import totals
from core.model import Notices

Part = TypeVar("Part", covariant=True)  # what one partition is, such as a Dataset
Mapped = TypeVar("Mapped")
Total = TypeVar("Total")  # one of the types in `core.data.totals`


class Passes(Protocol):
    """Makes the passes. Its `work` is given the number of a partition."""

    n_partitions: int
    max_bytes: int  # that the job may use

    def total(self, stage: str, work: Callable[[int], Any]) -> Any: ...

    def frames(self, stage: str, work: Callable[[int], Iterable[pl.DataFrame]]) -> Iterator[pl.DataFrame]: ...

    def checkpoint(self, compute: Callable[[], Any]) -> Any: ...


@dataclass(frozen=True)
class Partitions(Generic[Part]):
    load: Callable[[int], Part]  # by its number
    passes: Passes | None = None  # None if the data is in one piece

    @staticmethod
    def of(whole: Mapped) -> "Partitions[Mapped]":
        return Partitions(lambda _number: whole)

    @property
    def whole(self) -> Part | None:
        """All the data, if it is in one piece."""
        return None if self.passes else self.only()

    def only(self) -> Part:
        """Return the only partition, of data that is known to be in one piece."""
        assert self.passes is None
        return self.load(0)

    def map(self, transform: Callable[[Part], Mapped]) -> "Partitions[Mapped]":
        """Transform each partition whenever it is loaded. Data in one piece is transformed once, and now."""
        if self.passes is None:
            return Partitions.of(transform(self.only()))
        return Partitions(lambda number: transform(self.load(number)), self.passes)

    def total(self, stage: str, work: Callable[[Part], Total]) -> Total:
        """Make a pass, and add up what `work` gives for each partition. `stage` is shown as the job's progress.

        >>> Partitions([[1, 2], [3]].__getitem__, LocalPasses(n_partitions=2)).total("adding", sum)
        6
        """
        if self.passes is None:
            return work(self.only())
        return self.passes.total(stage, lambda number: work(self.load(number)))

    def frames(self, stage: str, work: Callable[[Part], Iterable[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
        """Make a pass whose output is too large to hold, and return its frames in order."""
        if self.passes is None:
            return iter(work(self.only()))
        return self.passes.frames(stage, lambda number: work(self.load(number)))

    def checkpoint(self, compute: Callable[[], Total]) -> Total:
        """Return what `compute` gives, and store it, so that it is skipped when the job is run again.

        `compute` may make passes. It must have no other effect than its result.
        """
        return compute() if self.passes is None else self.passes.checkpoint(compute)

    def map_and_warn(
        self, stage: str, transform: Callable[[Part, Notices], Mapped], notices: Notices
    ) -> "Partitions[Mapped]":
        """Like `map`, for a transform that may warn. It takes a pass to count what the warnings concern."""
        if self.passes is None:
            return self.map(lambda part: transform(part, notices))

        def warnings_of(number: int) -> Notices:
            partial_notices = totals.PartialNotices()
            transform(self.load(number), partial_notices)
            return partial_notices

        notices.extend(notice for notice in self.passes.total(stage, warnings_of) if notice.count)
        return self.map(lambda part: transform(part, Notices()))

    def with_offsets(self, size: Callable[[Part], int]) -> tuple["Partitions[tuple[Part, int]]", int]:
        """Pair each partition with the total size of those before it. Also return the size of all."""
        sizes = self.total("counting rows", lambda part: pl.DataFrame({"size": [int(size(part))]}))
        offsets = np.append(0, sizes["size"].cum_sum()).tolist()
        return Partitions(lambda number: (self.load(number), offsets[number]), self.passes), offsets[-1]


@dataclass
class LocalPasses:
    """Makes the passes in this process. Results take the form in which workers hand them over."""

    n_partitions: int
    max_bytes: int = 1 << 30

    def total(self, stage: str, work: Callable[[int], Any]) -> Any:
        return reduce(totals.add, (_round_trip(work(number)) for number in range(self.n_partitions)))

    def frames(self, stage: str, work: Callable[[int], Iterable[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
        return (frame for number in range(self.n_partitions) for frame in work(number))

    def checkpoint(self, compute: Callable[[], Any]) -> Any:
        return _round_trip(compute())


def _round_trip(result: Any) -> Any:
    """Return the result as it is after a worker has stored it and another has loaded it."""
    return totals.from_files(totals.to_files(result))
