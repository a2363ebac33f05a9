"""A Celery worker and its sweeper, inside whichever process starts them: the API's, or one of their own."""

import logging
import threading
import time
from contextlib import suppress

from core.settings import Settings
from core.store import blobs, idempotency_keys, leases, shards, workers
from core.store.database import Database, Unavailable, new_id
from core.store.jobs import SHARD_LANE, Lane
from worker.broker import TASK_NAME, Broker
from worker.pool import RunnerPool
from worker.supervisor import Supervisor

SWEEP_SECONDS = 1.0
MAX_HOPS = 3  # how often busy workers pass a message on before it is dropped
log = logging.getLogger("rulemine.worker")


class Worker:
    """Runs jobs in runner processes. Each lane has a number of slots, and a running job takes one."""

    def __init__(self, settings: Settings, db: Database, broker: Broker) -> None:
        self.settings = settings
        self.db = db
        self.broker = broker
        self.id = new_id("worker")
        # It takes no more shards or batch jobs than it has threads for, since another worker may be idle.
        n_bulk_slots = min(settings.concurrency, settings.threads)
        self._slots: dict[Lane, int] = {
            "uploads": 1,
            "jobs": settings.concurrency,
            SHARD_LANE: n_bulk_slots,
            "batches": n_bulk_slots,
        }
        self._free_slots = dict(self._slots)
        self._slots_changed = threading.Condition()
        self._stopping = threading.Event()

    def start(self) -> None:
        self._runners = RunnerPool(self.settings)

        @self.broker.app.task(name=TASK_NAME, shared=False)  # type: ignore[untyped-decorator]
        def run(job_id: str, lane: Lane, hops: int) -> None:
            self._on_message(job_id, lane, hops)

        celery = self.broker.app.WorkController(
            hostname=f"{self.id}@rulemine",
            pool_cls="threads",
            concurrency=sum(self._slots.values()) + 1,  # one is always free to pass an id on
            queues=[self.broker.queue_name(lane) for lane in self._slots],
            use_eventloop=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        threading.Thread(target=celery.start, daemon=True, name="rulemine-celery").start()
        self._sweeper = threading.Thread(target=self._sweep_until_stopped, daemon=True, name="rulemine-sweeper")
        self._sweeper.start()

    def stop(self) -> None:
        """Hand the running jobs back. Celery's thread ends with the process; what it still receives is dropped."""
        self._stopping.set()
        self._runners.close()
        with self._slots_changed:
            self._slots_changed.wait_for(lambda: self._free_slots == self._slots, timeout=10)
        self._sweeper.join(timeout=5)

    def _on_message(self, job_id: str, lane: Lane, hops: int) -> None:
        """Run that job, and then whatever else waits in its lane. This is the Celery task."""
        if not self._take_slot(lane):
            # Another worker may be idle. If not, whichever is free first takes the job from the database.
            if hops < MAX_HOPS and not self.settings.embedded and not self._stopping.is_set():
                self.broker.send(job_id, lane, hops + 1)
            return
        try:
            with suppress(Unavailable):
                self._claim_and_run(lane, job_id)
                while self._claim_and_run(lane, job_id=None):
                    pass
        finally:
            self._release_slot(lane)

    def _take_slot(self, lane: Lane) -> bool:
        with self._slots_changed:
            if self._free_slots[lane] == 0 or self._stopping.is_set():
                return False
            self._free_slots[lane] -= 1
            return True

    def _release_slot(self, lane: Lane) -> None:
        with self._slots_changed:
            self._free_slots[lane] += 1
            self._slots_changed.notify_all()

    def _claim_and_run(self, lane: Lane, job_id: str | None) -> bool:
        """Make one attempt at that job, or without an id at the lane's next. Return whether there was one to claim."""
        if self._stopping.is_set():
            return False
        job = leases.claim(self.db, lane, job_id, self.settings.lease_seconds)
        if not job:
            return False
        runner = self._runners.take()
        started_at = time.monotonic()
        reusable = False
        try:
            reusable = Supervisor(job, runner, self.db, self.settings).run(self._stopping)
        finally:
            self._runners.give_back(runner, reusable=reusable)
        # This may have been the last shard. In a batch no message is needed, since the parent is next in the lane.
        if job.parent_id and lane == SHARD_LANE:
            self.broker.send(job.parent_id, "jobs", hops=MAX_HOPS)
        seconds = round(time.monotonic() - started_at, 3)
        fields = {"job_id": job.id, "kind": job.kind, "attempt": job.attempt, "seconds": seconds}
        log.info("An attempt ended", extra=fields)
        return True

    def _sweep_until_stopped(self) -> None:
        while not self._stopping.is_set():
            try:
                self._sweep()
            except Unavailable as error:
                log.warning(error.detail)
            except Exception:
                log.exception("A sweep failed")
            self._stopping.wait(SWEEP_SECONDS)
        with suppress(Unavailable):
            workers.unregister(self.db, self.id)

    def _sweep(self) -> None:
        """Make up for what was lost: workers, messages and the writers of drafts."""
        self._runners.retire_large()
        workers.register(self.db, self.id)
        leases.expire(self.db, self.settings.max_attempts)
        for lane, n_free in self._free_slots.items():
            for job_id in leases.claimable_ids(self.db, lane, limit=n_free):
                self.broker.send(job_id, lane)
        shards.sweep(self.db)
        blobs.sweep(self.db)
        idempotency_keys.sweep(self.db)
