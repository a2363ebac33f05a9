"""What a computation may use, how it reports its progress, and how it is told to stop."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from core.errors import LimitExceeded
from core.machine import available_threads

Task = TypeVar("Task")
TaskResult = TypeVar("TaskResult")

DEFAULT_MAX_RESULTS = 20_000_000


def _ignore_progress(stage: str, fraction: float) -> None:
    pass


class Stopped(Exception):
    """Another thread has set the budget's stop flag."""


@dataclass(frozen=True)
class Budget:
    """Time and memory are watched from outside: a worker kills its runner, and the library sets `stop_flag`."""

    threads: int = field(default_factory=available_threads)
    max_results: int = DEFAULT_MAX_RESULTS
    on_progress: Callable[[str, float], None] = _ignore_progress
    # Shape (1,). It is an array so that a kernel which runs for long can read it.
    stop_flag: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(1, np.bool_))

    def report(self, stage: str, fraction: float) -> None:
        """Say how much of a stage is done, from 0 to 1. The work ends here if it has been told to stop."""
        self.raise_if_stopped()
        self.on_progress(stage, fraction)

    def raise_if_stopped(self) -> None:
        if self.stop_flag[0]:
            raise Stopped

    def map(self, work: Callable[[Task], TaskResult], tasks: Sequence[Task], stage: str) -> list[TaskResult]:
        """Do the tasks on threads. Results come in the tasks' order, so the number of threads never shows."""
        self.report(stage, 0.0)
        if self.threads == 1 or len(tasks) <= 1:
            return self._collect(map(work, tasks), len(tasks), stage)
        pool = ThreadPoolExecutor(self.threads)
        try:
            return self._collect(pool.map(work, tasks), len(tasks), stage)
        finally:
            pool.shutdown(cancel_futures=True)

    def _collect(self, results: Iterable[TaskResult], n_tasks: int, stage: str) -> list[TaskResult]:
        collected = []
        for result in results:
            collected.append(result)
            self.report(stage, len(collected) / n_tasks)
        return collected

    def without_progress(self) -> "Budget":
        """For a step whose caller reports the progress itself."""
        return replace(self, on_progress=_ignore_progress)

    def for_interim_results(self) -> "Budget":
        """A low max_results is meant for the answer, which is often far smaller than what it is chosen from."""
        return replace(self, max_results=max(self.max_results, DEFAULT_MAX_RESULTS))

    def check(self, n_results: int, what: str, remedy: str) -> None:
        """Fail once there are more results than allowed: some of them are never offered as all."""
        self.raise_if_stopped()
        if n_results > self.max_results:
            raise LimitExceeded(
                f"There are more than {self.max_results:,} {what} (max_results). {remedy}, or raise limits.max_results."
            )


def split_range(start: int, stop: int, max_ranges: int = 64, min_size: int = 1) -> list[tuple[int, int]]:
    """Cut a range into at most `max_ranges` ranges of at least `min_size`: enough to balance threads and show progress.

    >>> split_range(0, 5, max_ranges=2)
    [(0, 3), (3, 5)]
    """
    size = max(min_size, math.ceil((stop - start) / max_ranges), 1)
    return [(low, min(low + size, stop)) for low in range(start, stop, size)]


def split_by_size(sizes: NDArray[Any], max_size: float) -> list[range]:
    """Cut the positions of `sizes` into ranges of at most `max_size` in all, or of one position. There is at least one.

    >>> split_by_size(np.array([2, 2, 9, 1]), max_size=4)
    [range(0, 2), range(2, 3), range(3, 4)]
    """
    totals = np.append(0, np.cumsum(sizes))
    ranges = []
    start = 0
    while start < len(sizes):
        stop = max(start + 1, int(np.searchsorted(totals, totals[start] + max_size, side="right")) - 1)
        ranges.append(range(start, stop))
        start = stop
    return ranges or [range(0)]
