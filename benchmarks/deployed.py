"""A real deployment to measure: Postgres, Redis, the API and workers, started as the tests start them."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

from tests.servers import Deployment, Postgres

IDLE_CPU_PERCENT = 15
MEMORY_SAMPLE_SECONDS = 0.02


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest runner, with what it holds when idle
    result: Any  # what the work returned


@contextmanager
def deployed(**settings: Any) -> Iterator[Any]:
    """Start a deployment with these settings, and stop it afterwards."""
    postgres = Postgres()
    try:
        with TemporaryDirectory() as folder, Deployment(folder, postgres, **settings) as deployment:
            yield deployment
    finally:
        postgres.close()


def wait_until_idle() -> None:
    """Wait up to 40 seconds for the machine to be idle, while new runners warm up and Postgres writes to disk."""
    for _ in range(100):
        if psutil.cpu_percent(interval=0.4) < IDLE_CPU_PERCENT:
            return


def cost_of(deployment: Any, work: Callable[[], Any], repeats: int = 3) -> Cost:
    """The cost of the quickest of a few runs, each on an idle machine."""
    costs = [_measure_once(deployment, work) for _ in range(repeats)]
    return min(costs, key=lambda cost: cost.seconds)


def _measure_once(deployment: Any, work: Callable[[], Any]) -> Cost:
    wait_until_idle()
    hosts = deployment.workers or [deployment.server]
    runners = [runner for host in hosts for runner in host.children()]
    finished = threading.Event()
    peak_bytes = 0

    def sample_memory() -> None:
        nonlocal peak_bytes
        while not finished.wait(MEMORY_SAMPLE_SECONDS):
            with suppress(psutil.Error):  # a runner may have been replaced
                peak_bytes = max(peak_bytes, *(runner.memory_info().rss for runner in runners))

    threading.Thread(target=sample_memory, daemon=True).start()
    start = time.perf_counter()
    try:
        result = work()
    finally:
        finished.set()
    return Cost(seconds=time.perf_counter() - start, megabytes=peak_bytes / 2**20, result=result)
