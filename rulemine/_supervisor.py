"""Running the engine in a thread of its own, so that the caller's thread can answer Ctrl-C and enforce the limits.

Python handles a signal only between its own instructions, and a kernel can run for minutes.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from typing import TypeVar

import psutil
from threadpoolctl import ThreadpoolController

from core.budget import DEFAULT_MAX_RESULTS, Budget
from core.jobs.limits import Limits, exceeded_limit
from rulemine._progress import progress_bar

Value = TypeVar("Value")

WATCH_SECONDS = 0.02
STOP_SECONDS = 0.5  # how long to wait for stopped work; a step that cannot be interrupted ends in the background


def supervise(work: Callable[[Budget], Value], *, threads: int, limits: Limits, progress: bool) -> Value:
    """Do the work, and return its value. A limit on time or memory that is None is not enforced."""
    with progress_bar(progress) as on_progress, _thread_pools().limit(limits=1, user_api="blas"):
        budget = Budget(threads, limits.max_results or DEFAULT_MAX_RESULTS, on_progress)
        outcome: Future[Value] = Future()
        thread = threading.Thread(target=_work_into, args=(outcome, work, budget), name="rulemine", daemon=True)
        try:
            _watch(thread, limits)
        except BaseException:
            budget.stop_flag[0] = True
            if thread.is_alive():
                thread.join(STOP_SECONDS)
            raise
    return outcome.result()


@cache
def _thread_pools() -> ThreadpoolController:
    """BLAS is held to one thread, as in a worker. With more, its sums come out differently in the last digits."""
    return ThreadpoolController()


def _work_into(outcome: "Future[Value]", work: Callable[[Budget], Value], budget: Budget) -> None:
    try:
        outcome.set_result(work(budget))
    except BaseException as error:  # a panic in polars is no Exception
        outcome.set_exception(error)


def _watch(thread: threading.Thread, limits: Limits) -> None:
    """Start the thread, and return when it has ended."""
    process = psutil.Process()
    started_at = time.monotonic()
    bytes_before = process.memory_info().rss
    thread.start()
    thread.join(WATCH_SECONDS)
    while thread.is_alive():
        used_seconds = time.monotonic() - started_at
        used_bytes = process.memory_info().rss - bytes_before
        if error := exceeded_limit(limits, seconds=used_seconds, n_bytes=used_bytes):
            raise error
        thread.join(WATCH_SECONDS)
