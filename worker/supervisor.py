"""Watching over one attempt: its lease, its limits, and the life of its runner."""

import logging
import queue
import signal
import threading
import time
from contextlib import suppress
from typing import Any

from core.errors import LimitExceeded
from core.jobs.limits import Limits, exceeded_limit, memory_limit_mb
from core.settings import Settings
from core.store import leases
from core.store.database import Database
from core.store.faults import DiskFull, Unavailable
from core.store.jobs import Failure, Job, Progress
from core.store.leases import Attempt
from worker.pool import Runner

HEARTBEAT_SECONDS = 0.4  # also how soon a cancel is noticed
MIN_HEARTBEATS_PER_LEASE = 4
WATCH_SECONDS = 0.02  # how often the limits are checked
# A job's own success also ends its lease, so the runner has this long to say that it has ended.
GRACE_SECONDS = 0.25
log = logging.getLogger("rulemine.worker")


class Heartbeat(threading.Thread):
    """Renews a lease. It has its own thread, so that a slow database never keeps the limits from being enforced."""

    def __init__(self, db: Database, attempt: Attempt, lease_seconds: float) -> None:
        super().__init__(daemon=True)
        self.db = db
        self.attempt = attempt
        self.lease_seconds = lease_seconds
        self.progress: Progress | None = None
        self.done = threading.Event()
        self.refused_at: float | None = None

    def run(self) -> None:
        interval = min(HEARTBEAT_SECONDS, self.lease_seconds / MIN_HEARTBEATS_PER_LEASE)
        while not self.done.wait(interval):
            with suppress(Unavailable):  # the work goes on; if it loses its lease meanwhile, it cannot publish
                if not leases.renew(self.db, self.attempt, self.lease_seconds, self.progress):
                    self.refused_at = time.monotonic()
                    return


class Supervisor:
    """Sees one attempt at a job to its end."""

    def __init__(self, job: Job, runner: Runner, db: Database, settings: Settings) -> None:
        self._job = job
        self._runner = runner
        self._db = db
        self._attempt = Attempt.of(job)
        self._heartbeat = Heartbeat(db, self._attempt, settings.lease_seconds)
        self._max_attempts = settings.max_attempts
        self._limits = Limits(
            max_seconds=job.limits.max_seconds or settings.max_seconds,
            max_memory_mb=memory_limit_mb(job.limits, settings),
        )
        # Time and memory are counted from when the runner starts the job's own work.
        self._started_at: float | None = None
        self._bytes_at_start = 0
        self._memory_advice: str | None = None

    def run(self, stopping: threading.Event) -> bool:
        """Give the job to the runner, wait for the attempt to end, and return whether the runner can be used again."""
        self._heartbeat.start()
        self._runner.send(self._job.model_dump_json())
        try:
            return self._watch(stopping)
        except Unavailable:
            return False  # the lease will run out, and the job will be queued again
        finally:
            self._heartbeat.done.set()

    def _watch(self, stopping: threading.Event) -> bool:
        while not stopping.is_set():
            event = self._next_event()
            match event.get("event"):
                case "started":
                    self._started_at = time.monotonic()
                    self._bytes_at_start = self._runner.resident_bytes
                case "progress":
                    self._heartbeat.progress = Progress(stage=event["stage"], fraction=event["fraction"])
                case "advice":
                    self._memory_advice = event["text"]
                case "ended":
                    return True
                case "interrupted":
                    self._on_interruption(Failure(**event["failure"]))
                    return True
                case "died":
                    self._lose(f"its runner ended with {_describe_exit(event['status'])}")
                    return False
            if self._runner.is_frozen():
                self._runner.kill()  # first, since it may hold a lock in the database
                self._lose("its runner froze")
                return False
            if self._lease_is_gone():
                return False
            if error := self._exceeded_limit():
                self._runner.kill()
                leases.fail(self._db, self._attempt, error)
                return False
        self._runner.kill()
        leases.hand_back(self._db, self._attempt)
        return False

    def _next_event(self) -> dict[str, Any]:
        """Return the runner's next event, or an empty one if none comes before the limits are due to be checked."""
        try:
            return self._runner.events.get(timeout=WATCH_SECONDS)
        except queue.Empty:
            return {}

    def _on_interruption(self, failure: Failure) -> None:
        if failure.code == DiskFull.CODE:
            self._db.full_disk.record(DiskFull("a worker or of the database"))  # so no other job is claimed for now
            self._lose(failure)
        else:
            self._lose("the database refused a write, or was down")

    def _lose(self, cause: str | Failure) -> None:
        reason = cause.code if isinstance(cause, Failure) else cause
        log.warning("A job was lost: %s", reason, extra={"job_id": self._job.id})
        work_began = self._started_at is not None
        leases.lose(self._db, self._attempt, self._max_attempts, cause, work_began=work_began)

    def _lease_is_gone(self) -> bool:
        """Return whether the job was cancelled, or given to another attempt."""
        refused_at = self._heartbeat.refused_at
        return refused_at is not None and time.monotonic() > refused_at + GRACE_SECONDS

    def _exceeded_limit(self) -> LimitExceeded | None:
        """Return the error for a limit of time or memory that the job has passed, if there is one."""
        if self._started_at is None:
            return None
        used_seconds = time.monotonic() - self._started_at + self._job.spent_seconds
        used_bytes = self._runner.resident_bytes - self._bytes_at_start
        return exceeded_limit(self._limits, seconds=used_seconds, n_bytes=used_bytes, memory_advice=self._memory_advice)


def _describe_exit(status: int) -> str:
    """Describe a process's exit status, which is negative if a signal ended it."""
    if status < 0:
        return f"signal {-status} ({signal.strsignal(-status)})"
    return f"status {status}"
