"""Accepting jobs: check them, commit them, and only then wake the workers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

from core.data.options import ReadOptions
from core.errors import RulemineError, TooMany
from core.jobs.limits import Limits, limits_in_force
from core.jobs.requests import JobRequest, check_request
from core.naming import Naming
from core.settings import Settings
from core.store import batches, datasets, idempotency_keys, jobs, webhooks
from core.store.blobs import Draft
from core.store.database import Connection, Database, new_id
from core.store.idempotency_keys import IdempotencyRecord, Repeated
from core.store.jobs import IMPORT, READ, Lane, NewJob
from core.webhook import Webhook, check_webhook

MAX_MESSAGES = 64  # a worker that has been woken goes on through the queue by itself
log = logging.getLogger("rulemine.api")


@dataclass(frozen=True)
class JobQueue:
    """Each method returns the id of what it made, or of what the same idempotency key made before."""

    db: Database
    settings: Settings
    wake_worker: Callable[[str, Lane], None]  # takes a job's id

    def submit_job(self, request: JobRequest, idempotency: IdempotencyRecord | None = None) -> str:
        return self._submit([request], batch_id=None, batch_webhook=None, idempotency=idempotency)

    def submit_batch(
        self, requests: Sequence[JobRequest], webhook: Webhook | None, idempotency: IdempotencyRecord | None = None
    ) -> str:
        """Accept all of the jobs, or none."""
        if webhook:
            check_webhook(webhook, self.settings.webhook_hosts)
        return self._submit(requests, new_id("batch"), webhook, idempotency)

    def submit_upload(
        self, upload: Draft, named: Naming, options: ReadOptions, idempotency: IdempotencyRecord | None = None
    ) -> str:
        """Queue the reading of an uploaded file. The job has the id of the data set that it makes."""
        dataset_id = new_id("ds")
        given_options = options.model_dump(mode="json", exclude_defaults=True)
        params = {"upload": upload.id, "options": given_options}
        job = NewJob(dataset_id, READ, dataset_id, params, limits_in_force(Limits(), self.settings))

        def record_dataset(connection: Connection, _: list[NewJob]) -> None:
            datasets.create(connection, dataset_id, upload, named, given_options)

        accepted_id = None
        try:
            accepted_id = self._accept(lambda: [job], record_dataset, idempotency)
            return accepted_id
        finally:
            if accepted_id != dataset_id:
                upload.discard_if_unused()

    def submit_import(self, upload: Draft, named: Naming) -> str:
        """Queue the checking and storing of an uploaded rule set."""
        limits = limits_in_force(Limits(), self.settings)
        job = NewJob(new_id("job"), IMPORT, "", {"upload": upload.id}, limits, name=named.name, tags=named.tags)

        def keep_upload(connection: Connection, _: list[NewJob]) -> None:
            upload.keep_until_job_ends(connection, job.id)

        try:
            return self._accept(lambda: [job], keep_upload, idempotency=None)
        finally:
            upload.discard_if_unused()

    def _submit(
        self,
        requests: Sequence[JobRequest],
        batch_id: str | None,
        batch_webhook: Webhook | None,
        idempotency: IdempotencyRecord | None,
    ) -> str:
        def record_related(connection: Connection, new_jobs: list[NewJob]) -> None:
            for dataset_id in sorted({dataset_id for request in requests for dataset_id in request.dataset_ids}):
                datasets.hold(connection, dataset_id)
            if batch_id:
                batches.insert(connection, batch_id)
            if batch_id and batch_webhook:
                webhooks.register(connection, batch_id, batch_webhook)
            for request, job in zip(requests, new_jobs, strict=True):
                if request.webhook:
                    webhooks.register(connection, job.id, request.webhook)

        return self._accept(partial(self._check, requests, batch_id), record_related, idempotency)

    def _check(self, requests: Sequence[JobRequest], batch_id: str | None) -> list[NewJob]:
        metadata_of = cache(partial(datasets.metadata, self.db))
        new_jobs = []
        for number, request in enumerate(requests, 1):
            try:
                checked = check_request(request, metadata_of, self.settings)
            except RulemineError as error:
                if batch_id:
                    error.detail = f"Job {number}: {error.detail} No job was accepted."
                raise
            new_jobs.append(
                NewJob(
                    id=new_id("job"),
                    kind=request.kind,
                    dataset_id=request.dataset_id,
                    params=checked.params.model_dump(mode="json"),
                    limits=checked.limits,
                    n_shards=checked.kind.count_shards(checked.params),
                    batch_id=batch_id,
                    name=request.name,
                    tags=request.tags,
                )
            )
        return new_jobs

    def _accept(
        self,
        make_jobs: Callable[[], list[NewJob]],
        record_related: Callable[[Connection, list[NewJob]], None],
        idempotency: IdempotencyRecord | None,
    ) -> str:
        """`record_related` writes whatever must be committed together with the jobs."""
        try:
            if idempotency:  # first, since a request that was valid then may not be now
                with self.db.read() as connection:
                    idempotency_keys.check_unused(connection, idempotency)
            new_jobs = make_jobs()
            resource_id = new_jobs[0].batch_id or new_jobs[0].id
            with self.db.write() as connection:
                if idempotency:
                    idempotency_keys.use(connection, idempotency, resource_id)
                self._check_room(connection, len(new_jobs))
                record_related(connection, new_jobs)
                jobs.enqueue(connection, new_jobs)
        except Repeated as repeat:
            return repeat.resource_id
        self._announce(new_jobs)
        return resource_id

    def _check_room(self, connection: Connection, n_new_jobs: int) -> None:
        limit = self.settings.max_queue_length
        if jobs.count_queued(connection) + n_new_jobs > limit:
            raise TooMany(
                "queue_full", f"At most {limit:,} jobs of a workspace may wait (max_queue_length). Try again later."
            )

    def _announce(self, new_jobs: list[NewJob]) -> None:
        for job in new_jobs:
            log.info("A job was queued", extra={"job_id": job.id, "kind": job.kind, "batch_id": job.batch_id})
        for job_id, lane in islice(_runnable(new_jobs), MAX_MESSAGES):
            self.wake_worker(job_id, lane)


def _runnable(new_jobs: list[NewJob]) -> Iterator[tuple[str, Lane]]:
    """Yield the id and lane of what can start at once: each job, or its shards if it has any."""
    for job in new_jobs:
        if job.n_shards:
            for shard_id in job.shard_ids():
                yield shard_id, job.shard_lane
        else:
            yield job.id, job.lane
