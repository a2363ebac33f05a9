"""A worker and its sweeper, inside whichever process starts them: the API's, or one of their own."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from core.settings import Settings
from core.store import blobs, idempotency_keys, leases, retention, shards, webhooks, workers
from core.store.database import Database, new_id
from core.store.faults import DiskFull, Unavailable
from core.store.jobs import SHARD_LANE, Lane
from core.store.space import check_space
from worker.broker import Broker
from worker.listener import Listener
from worker.pool import RunnerPool
from worker.supervisor import Supervisor
from worker.webhook_sender import WebhookSender

SWEEP_SECONDS = 1.0
TIDY_SECONDS = 5.0
MAX_HOPS = 3  # how often busy workers pass a message on before it is dropped
MAX_SHARD_MESSAGES = 16  # a worker that none of these wakes finds the shards when it sweeps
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
        self._last_workspaces = dict.fromkeys(self._slots, "")  # whose job each lane claimed last
        self._has_space = True
        self._slots_changed = threading.Condition()
        self._stopping = threading.Event()

    def start(self) -> None:
        self._runners = RunnerPool(self.settings)
        n_threads = sum(self._slots.values()) + 1  # one is always free to pass an id on
        self._listener = Listener(self.broker, self.id, self._slots, n_threads, self._on_message)
        self._sweeper = threading.Thread(target=self._sweep_until_stopped, daemon=True, name="rulemine-sweeper")
        self._sweeper.start()
        threading.Thread(target=self._tidy_until_stopped, daemon=True, name="rulemine-tidier").start()
        WebhookSender(self.db, self.settings, self._stopping).start()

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
        if self._stopping.is_set() or not self._has_space or self.db.full_disk.fault:
            return False
        job = leases.claim(self.db, lane, job_id, self.settings.lease_seconds, self._last_workspaces[lane])
        if not job:
            return False
        self._last_workspaces[lane] = job.workspace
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
        if not job.parent_id:  # It may have shared out a pass over its segments.
            for shard_id, shard_lane in shards.waiting(self.db, job.id, limit=MAX_SHARD_MESSAGES):
                self.broker.send(shard_id, shard_lane)
        seconds = round(time.monotonic() - started_at, 3)
        fields = {"job_id": job.id, "kind": job.kind, "attempt": job.attempt, "seconds": seconds}
        log.info("An attempt ended", extra=fields)
        return True

    def _sweep_until_stopped(self) -> None:
        """Make up for what was lost: runners, workers, messages and the writers of drafts."""
        steps: list[Callable[[], object]] = [
            self._runners.replace_unfit,
            self._register_if_able,
            partial(leases.expire, self.db, self.settings.max_attempts),
            self._send_waiting_jobs,
            partial(shards.sweep, self.db),
            partial(blobs.sweep, self.db),
        ]
        self._repeat(steps, SWEEP_SECONDS)
        with suppress(Unavailable):
            workers.unregister(self.db, self.id)

    def _tidy_until_stopped(self) -> None:
        """Delete what is old. That can take long, so it has a thread of its own."""
        steps: list[Callable[[], object]] = [
            partial(idempotency_keys.sweep, self.db),
            partial(retention.sweep, self.db, self.settings),
            partial(webhooks.sweep, self.db),
        ]
        self._repeat(steps, TIDY_SECONDS)

    def _repeat(self, steps: list[Callable[[], object]], pause_seconds: float) -> None:
        """A step that fails does not keep the later ones from running: on a full disk, they are what frees space."""
        while not self._stopping.is_set():
            for step in steps:
                try:
                    step()
                except Unavailable:
                    pass  # its cause has been logged
                except Exception:
                    log.exception("A sweep failed")
            self._stopping.wait(pause_seconds)

    def _register_if_able(self) -> None:
        """Readiness counts only the workers that can take a job."""
        had_stopped_listening = self._listener.restart_if_stopped()
        try:
            check_space(self.db)
            self._has_space = True
        except DiskFull as fault:
            if self._has_space:
                log.error("This worker takes no jobs for now. %s", fault.detail)
            self._has_space = False
        if had_stopped_listening or not self._has_space:
            workers.unregister(self.db, self.id)
        else:
            workers.register(self.db, self.id)

    def _send_waiting_jobs(self) -> None:
        for lane, n_free in self._free_slots.items():
            for job_id in leases.claimable_ids(self.db, lane, limit=n_free):
                self.broker.send(job_id, lane)
