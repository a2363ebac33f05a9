"""What a runner does, from its start until its worker is gone.

It reads its settings and then jobs from standard input, and writes events to a pipe of their own, as JSON lines. It
exits when standard input closes, so a killed worker leaves no orphan.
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
from contextlib import suppress
from typing import Any

import orjson
import psutil

from core.errors import LimitExceeded, RulemineError
from core.jobs.warm import warm_ups
from core.logs import configure_logging
from core.settings import Settings
from core.store import leases
from core.store.blobs import DraftGone
from core.store.faults import Unavailable, explain_full_disk
from core.store.jobs import COMPILING, Failure, Job
from core.store.leases import Attempt, Superseded
from worker.execution import Executor

MIN_IDLE_CORES = 0.8  # to warm up; nearly one, since a core is never wholly idle
CPU_SAMPLE_SECONDS = 0.1
ALIVE_SECONDS = 0.25
PROGRESS_SECONDS = 0.1  # the shortest time between two reports on one stage
WarmUps = dict[str, Callable[[], None]]  # by the kind of job whose kernels each loads
log = logging.getLogger("rulemine.runner")


class EventWriter:
    """Tells the worker what is happening."""

    def __init__(self, descriptor: int) -> None:
        self._out = os.fdopen(descriptor, "wb", buffering=0)
        self._stage = ""
        self._reported_at = 0.0

    def send(self, event: str, **fields: Any) -> None:
        self._out.write(orjson.dumps({"event": event, **fields}) + b"\n")

    def report(self, stage: str, fraction: float) -> None:
        if stage != self._stage or time.monotonic() > self._reported_at + PROGRESS_SECONDS:
            self._stage = stage
            self._reported_at = time.monotonic()
            self.send("progress", stage=stage, fraction=fraction)

    def keep_saying_alive(self) -> None:
        """This tells a runner that waits, as for the database, from one that is frozen."""
        with suppress(BrokenPipeError):
            while True:
                self.send("alive")
                time.sleep(ALIVE_SECONDS)


def _read_input(inbox: queue.SimpleQueue[bytes], scratch: str) -> None:
    """Pass on the worker's lines. When the worker is gone, end the process, even in the middle of a job."""
    for line in sys.stdin.buffer:
        inbox.put(line)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _run_attempt(executor: Executor, job: Job, events: EventWriter) -> None:
    """Run the job, and store its error if it fails. Only an outage or a full disk is raised."""
    try:
        executor.execute(job, events.report)
        return
    except (Superseded, DraftGone):  # the job is no longer this attempt's
        return
    except Unavailable:
        raise
    except RulemineError as error:
        failure = error
    except MemoryError:
        failure = LimitExceeded("The job asked for more memory than the machine has (max_memory_mb). Make it smaller.")
    except BaseException as error:  # a panic in polars is no Exception
        if full_disk := explain_full_disk(error):
            raise full_disk from error
        log.exception("A job failed unexpectedly", extra={"job_id": job.id})
        failure = RulemineError(
            "internal_error", f"The job met a fault in rulemine. The worker's log has it under {job.id}."
        )
    leases.fail(executor.db, Attempt.of(job), failure)


def _wait_for_job(inbox: queue.SimpleQueue[bytes], pending_warm_ups: WarmUps) -> Job:
    """Return the next job. Warm up while waiting, but only on a core that is free: running jobs come first."""
    while pending_warm_ups:
        psutil.cpu_percent()  # starts the interval that the next call measures
        try:
            return Job.model_validate_json(inbox.get(timeout=CPU_SAMPLE_SECONDS))
        except queue.Empty:
            idle_share = 1 - psutil.cpu_percent() / 100
            idle_cores = idle_share * (psutil.cpu_count() or 1)
            if idle_cores > MIN_IDLE_CORES:
                first_kind = next(iter(pending_warm_ups))
                warm_up = pending_warm_ups.pop(first_kind)
                warm_up()
    return Job.model_validate_json(inbox.get())


def _release_memory() -> None:
    """Give freed memory back to the operating system, where the C library is glibc."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)


def main(scratch: str, events_descriptor: int) -> None:
    """Run jobs until standard input closes. `scratch` is this process's temporary folder."""
    for signal_number in (signal.SIGINT, signal.SIGTERM):  # these are for the worker, which hands the job back first
        signal.signal(signal_number, signal.SIG_IGN)
    configure_logging()
    events = EventWriter(events_descriptor)
    threading.Thread(target=events.keep_saying_alive, daemon=True).start()
    inbox = queue.SimpleQueue[bytes]()
    threading.Thread(target=_read_input, args=(inbox, scratch), daemon=True).start()
    executor = Executor(Settings.model_validate_json(inbox.get()), advise=lambda text: events.send("advice", text=text))
    pending_warm_ups = warm_ups()
    while True:
        job = _wait_for_job(inbox, pending_warm_ups)
        if warm_up := pending_warm_ups.pop(job.kind, None):
            events.report(COMPILING, 0.0)
            warm_up()
        events.send("started")
        try:
            _run_attempt(executor, job, events)
            _release_memory()  # first, since the next job's memory is counted from what is held then
            events.send("ended")
        except Unavailable as error:
            events.send("interrupted", failure=Failure.of(error).model_dump())
