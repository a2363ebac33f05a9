"""A real deployment to measure: Postgres, Redis, the API and workers, started as the tests start them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

from tests.servers import Deployment, Postgres


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest runner, with what it holds when idle
    result: Any


@contextmanager
def deployed(**settings: Any) -> Iterator[Any]:
    postgres = Postgres()
    try:
        with TemporaryDirectory() as folder, Deployment(folder, postgres, **settings) as deployment:
            yield deployment
    finally:
        postgres.close()


def settle() -> None:
    """Wait until the machine is idle: new runners warm up, and Postgres writes back."""
    for _ in range(100):
        if psutil.cpu_percent(0.4) < 15:
            return


def cost_of(deployment: Any, work: Callable[[], Any], repeats: int = 3) -> Cost:
    """The quickest of a few runs, each on an idle machine."""
    return min((_once(deployment, work) for _ in range(repeats)), key=lambda cost: cost.seconds)


def _once(deployment: Any, work: Callable[[], Any]) -> Cost:
    settle()
    runners, done, peak = deployment.host.children(), threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.02):
            with suppress(psutil.Error):
                peak[0] = max(peak[0], *(runner.memory_info().rss for runner in runners))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    try:
        result = work()
    finally:
        done.set()
    return Cost(time.perf_counter() - start, peak[0] / 2**20, result)
