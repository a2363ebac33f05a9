"""Watching over one attempt: its lease, its limits, and the life of its runner."""

import logging
import queue
import signal
import threading
import time
from contextlib import suppress

import psutil

from core.errors import LimitExceeded
from core.settings import Settings
from core.store import leases
from core.store.database import Database, Unavailable
from core.store.jobs import Job, Progress
from core.store.leases import Attempt
from worker.pool import Runner

HEARTBEAT_SECONDS = 0.4  # also how soon a cancel is noticed
WATCH_SECONDS = 0.02
log = logging.getLogger("rulemine.worker")


class Heartbeat(threading.Thread):
    """On a thread of its own, so that a slow database never keeps the limits from being enforced."""

    def __init__(self, db: Database, attempt: Attempt, lease_seconds: float) -> None:
        super().__init__(daemon=True)
        self.db, self.attempt, self.lease_seconds = db, attempt, lease_seconds
        self.progress: Progress | None = None
        self.done = threading.Event()
        self.refused_at: float | None = None

    def run(self) -> None:
        while not self.done.wait(min(HEARTBEAT_SECONDS, self.lease_seconds / 4)):
            with suppress(Unavailable):  # the work goes on; if the lease runs out meanwhile, the fence holds
                if not leases.renew(self.db, self.attempt, self.lease_seconds, self.progress):
                    self.refused_at = time.monotonic()
                    return


def supervise(job: Job, runner: Runner, db: Database, settings: Settings, stopping: threading.Event) -> bool:
    """See the attempt to its end, and return whether the runner can be used again."""
    heartbeat = Heartbeat(db, Attempt(job.id, job.attempt), settings.lease_seconds)
    heartbeat.start()
    runner.send(job.model_dump_json())
    try:
        return _watch(job, runner, heartbeat, settings, stopping)
    except Unavailable:
        return False  # the lease will run out, and the job will be queued again
    finally:
        heartbeat.done.set()


def _watch(job: Job, runner: Runner, heartbeat: Heartbeat, settings: Settings, stopping: threading.Event) -> bool:
    db, attempt = heartbeat.db, heartbeat.attempt
    max_seconds = job.limits.max_seconds or settings.max_seconds
    max_mb = min(job.limits.max_memory_mb or settings.max_memory_mb, psutil.virtual_memory().total * 3 // 4 >> 20)
    started_at, idle_bytes = None, 0
    while not stopping.is_set():
        try:
            event = runner.events.get(timeout=WATCH_SECONDS)
        except queue.Empty:
            event = {"event": None}
        match event.pop("event"):
            case "started":
                started_at, idle_bytes = time.monotonic(), runner.resident_bytes
            case "progress":
                heartbeat.progress = Progress(**event)
            case "ended":
                return True
            case "interrupted":
                leases.lose(db, attempt, settings.max_attempts, "the database refused a write, or was down")
                return True
            case "died":
                cause = f"its runner ended with {_describe(event['status'])}"
                log.warning("A job was lost: %s", cause, extra={"job_id": job.id})
                leases.lose(db, attempt, settings.max_attempts, cause, begun=started_at is not None)
                return False
        # A job's own success also ends its lease, so the runner has a moment to say that it has ended.
        if heartbeat.refused_at and time.monotonic() > heartbeat.refused_at + 0.25:
            return False
        if started_at is None:
            continue
        if time.monotonic() - started_at + job.spent_seconds > max_seconds:
            passed = f"ran for more than {max_seconds:g} seconds (max_seconds)"
        elif runner.resident_bytes - idle_bytes > max_mb << 20:
            passed = f"needed more than {max_mb:,} MB of memory (max_memory_mb)"
        else:
            continue
        runner.kill()
        remedy = "Raise that limit, or make the job smaller: a higher support, shorter rules, or fewer rows or columns."
        leases.fail(db, attempt, LimitExceeded(f"The job {passed}. {remedy}"))
        return False
    runner.kill()
    leases.hand_back(db, attempt)
    return False


def _describe(status: int) -> str:
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
