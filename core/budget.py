"""What a computation may use, and how it tells of its progress."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

from core.errors import LimitExceeded

Task = TypeVar("Task")
Done = TypeVar("Done")

DEFAULT_MAX_RESULTS = 20_000_000


def available_threads() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _ignore(stage: str, share: float) -> None:
    pass


@dataclass(frozen=True)
class Budget:
    """Time and memory are not here: the worker watches those from outside, where it can stop any code."""

    threads: int = field(default_factory=available_threads)
    max_results: int = DEFAULT_MAX_RESULTS
    report: Callable[[str, float], None] = _ignore

    def map(self, work: Callable[[Task], Done], tasks: Sequence[Task], stage: str) -> list[Done]:
        """Do the tasks on threads. Results come in the tasks' order, so the number of threads never shows."""
        done: list[Done] = []
        self.report(stage, 0.0)
        pool = ThreadPoolExecutor(self.threads) if min(self.threads, len(tasks)) > 1 else None
        try:
            for result in pool.map(work, tasks) if pool else map(work, tasks):
                done.append(result)
                self.report(stage, len(done) / len(tasks))
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)
        return done

    def without_progress(self) -> "Budget":
        """For a step whose caller reports the progress itself."""
        return replace(self, report=_ignore)

    def for_interim_results(self) -> "Budget":
        """A low max_results is meant for the answer, which is often far smaller than what it is chosen from."""
        return replace(self, max_results=max(self.max_results, DEFAULT_MAX_RESULTS))

    def check(self, n_results: int, what: str, remedy: str) -> None:
        """Fail once there are more results than allowed: a part is never offered as the whole."""
        if n_results > self.max_results:
            raise LimitExceeded(
                f"There are more than {self.max_results:,} {what} (max_results). {remedy}, or raise limits.max_results."
            )


def split_range(start: int, stop: int, max_ranges: int = 64, min_size: int = 1) -> list[tuple[int, int]]:
    """Cut a range into at most `max_ranges` ranges of at least `min_size`: enough to balance threads and show progress.

    >>> split_range(0, 5, max_ranges=2)
    [(0, 3), (3, 5)]
    """
    step = max(min_size, -(-(stop - start) // max_ranges), 1)
    return [(low, min(low + step, stop)) for low in range(start, stop, step)]
