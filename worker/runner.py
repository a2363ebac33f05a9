"""The runner process: it does the work, so that a worker can stop any job by killing it, and outlives any crash.

It reads its settings and then jobs from standard input, and writes events to standard output, as JSON lines. It exits
when standard input closes, so a killed worker leaves no orphan.
"""

import ctypes
import logging
import os
import queue
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import orjson
import psutil

from core.errors import LimitExceeded, RulemineError
from core.jobs.warm import warm_ups
from core.logs import configure_logging
from core.settings import Settings
from core.store import leases
from core.store.blobs import DraftGone
from core.store.database import Unavailable
from core.store.jobs import COMPILING, Job
from core.store.leases import Attempt, Superseded
from worker.execution import Executor

FREE_CORES = 0.8  # nearly one, since a core is never wholly idle
log = logging.getLogger("rulemine.runner")


class Events:
    def __init__(self) -> None:
        # Whatever a library prints must not get among the events.
        self._out = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(2, 1)
        self._stage, self._reported_at = "", 0.0

    def send(self, event: str, **fields: Any) -> None:
        self._out.write(orjson.dumps({"event": event, **fields}) + b"\n")

    def report(self, stage: str, fraction: float) -> None:
        if stage != self._stage or time.monotonic() > self._reported_at + 0.1:
            self._stage, self._reported_at = stage, time.monotonic()
            self.send("progress", stage=stage, fraction=fraction)


def _listen(inbox: "queue.SimpleQueue[bytes]", scratch: str) -> None:
    for line in sys.stdin.buffer:
        inbox.put(line)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _attempt(executor: Executor, job: Job, events: Events) -> None:
    try:
        executor.execute(job, events.report)
        return
    except (Superseded, DraftGone):
        return
    except Unavailable:
        raise
    except RulemineError as error:
        failure = error
    except MemoryError:
        failure = LimitExceeded("The job asked for more memory than the machine has (max_memory_mb). Make it smaller.")
    except BaseException:  # a panic in polars is no Exception
        log.exception("A job failed unexpectedly", extra={"job_id": job.id})
        failure = RulemineError(
            "internal_error", f"The job met a fault in rulemine. The worker's log has it under {job.id}."
        )
    leases.fail(executor.db, Attempt(job.id, job.attempt), failure)


def _next_job(inbox: "queue.SimpleQueue[bytes]", cold: dict[str, Callable[[], None]]) -> Job:
    """Warm up while waiting, but only on a core that is free: running jobs come first."""
    while cold:
        psutil.cpu_percent()
        try:
            return Job.model_validate_json(inbox.get(timeout=0.1))
        except queue.Empty:
            if (1 - psutil.cpu_percent() / 100) * (psutil.cpu_count() or 1) > FREE_CORES:
                cold.pop(next(iter(cold)))()
    return Job.model_validate_json(inbox.get())


def _release_memory() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc's
        trim(0)


def main(scratch: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # these are for the worker, which hands the job back first
        signal.signal(number, signal.SIG_IGN)
    configure_logging()
    events, inbox = Events(), queue.SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=(inbox, scratch), daemon=True).start()
    executor, cold = Executor(Settings.model_validate_json(inbox.get())), warm_ups()
    while True:
        job = _next_job(inbox, cold)
        if job.kind in cold:
            events.report(COMPILING, 0.0)
            cold.pop(job.kind)()
        events.send("started")
        try:
            _attempt(executor, job, events)
            _release_memory()  # first, since the next job's memory is counted from what is held then
            events.send("ended")
        except Unavailable:
            events.send("interrupted")


if __name__ == "__main__":
    main(sys.argv[1])
