"""A Celery worker and its sweeper, inside whichever process starts them: the API's, or one of their own."""

import logging
import threading
import time
from contextlib import suppress

from core.settings import Settings
from core.store import blobs, idempotency_keys, leases, shards
from core.store.database import Database, Unavailable, new_id
from core.store.jobs import Lane
from worker.broker import TASK, Broker
from worker.pool import RunnerPool
from worker.supervisor import supervise

SWEEP_SECONDS = 1.0
MAX_HOPS = 3
log = logging.getLogger("rulemine.worker")


class Worker:
    def __init__(self, settings: Settings, db: Database, broker: Broker) -> None:
        self.settings, self.db, self.broker = settings, db, broker
        self.id = new_id("worker")
        # No more bulk work than there are threads for: another worker may be idle.
        bulk = min(settings.concurrency, settings.threads)
        self._slots: dict[Lane, int] = {"uploads": 1, "jobs": settings.concurrency, "parts": bulk, "batches": bulk}
        self._free = dict(self._slots)
        self._changed = threading.Condition()
        self._stopping = threading.Event()

    def start(self) -> None:
        self._runners = RunnerPool(self.settings)

        @self.broker.app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
        def run(job_id: str, lane: Lane, hops: int) -> None:
            self._offer(job_id, lane, hops)

        celery = self.broker.app.WorkController(
            hostname=f"{self.id}@rulemine",
            pool_cls="threads",
            concurrency=sum(self._slots.values()) + 1,  # one is always free to pass an id on
            queues=[self.broker.queue(lane) for lane in self._slots],
            use_eventloop=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        threading.Thread(target=celery.start, daemon=True, name="rulemine-celery").start()
        self._sweeper = threading.Thread(target=self._sweep, daemon=True, name="rulemine-sweeper")
        self._sweeper.start()

    def stop(self) -> None:
        """Hand the running jobs back. Celery's thread ends with the process; what it still receives is dropped."""
        self._stopping.set()
        self._runners.close()
        with self._changed:
            self._changed.wait_for(lambda: self._free == self._slots, timeout=10)
        self._sweeper.join(timeout=5)

    def _offer(self, job_id: str, lane: Lane, hops: int) -> None:
        """The Celery task: run that job, and then whatever else waits in its lane."""
        with self._changed:
            has_room = self._free[lane] > 0 and not self._stopping.is_set()
            self._free[lane] -= has_room
        if not has_room:
            # Another worker may be idle. If not, whichever is free first takes the job from the database.
            if hops < MAX_HOPS and not self.settings.embedded and not self._stopping.is_set():
                self.broker.send(job_id, lane, hops + 1)
            return
        try:
            with suppress(Unavailable):
                self._run(lane, job_id)
                while self._run(lane, None):
                    pass
        finally:
            with self._changed:
                self._free[lane] += 1
                self._changed.notify_all()

    def _run(self, lane: Lane, job_id: str | None) -> bool:
        job = None if self._stopping.is_set() else leases.claim(self.db, lane, job_id, self.settings.lease_seconds)
        if not job:
            return False
        runner, reusable, start = self._runners.take(), False, time.monotonic()
        try:
            reusable = supervise(job, runner, self.db, self.settings, self._stopping)
        finally:
            self._runners.give_back(runner, reusable=reusable)
        if job.parent_id and lane == "parts":  # it may have been the last; in a batch, the parent is next anyway
            self.broker.send(job.parent_id, "jobs", MAX_HOPS)
        fields = {
            "job_id": job.id,
            "kind": job.kind,
            "attempt": job.attempt,
            "seconds": round(time.monotonic() - start, 3),
        }
        log.info("An attempt ended", extra=fields)
        return True

    def _sweep(self) -> None:
        """Make up for what was lost: workers, messages and the writers of drafts."""
        while not self._stopping.is_set():
            try:
                self._runners.retire_large()
                leases.announce(self.db, self.id)
                leases.expire(self.db, self.settings.max_attempts)
                for lane, n_free in self._free.items():
                    for job_id in leases.queued(self.db, lane, n_free):
                        self.broker.send(job_id, lane)
                for store in (shards, blobs, idempotency_keys):
                    store.sweep(self.db)
            except Unavailable as error:
                log.warning(error.detail)
            except Exception:
                log.exception("A sweep failed")
            self._stopping.wait(SWEEP_SECONDS)
        with suppress(Unavailable):
            leases.announce(self.db, self.id, present=False)
