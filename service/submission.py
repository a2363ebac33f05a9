"""From a request to a queued job. Whatever can be refused is refused here, not by a worker later."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import islice

from core.budget import DEFAULT_MAX_RESULTS
from core.data.options import ReadOptions
from core.errors import InvalidInput, RulemineError, TooMany
from core.jobs import KINDS
from core.settings import Settings
from core.store import batches, datasets, idempotency_keys, jobs
from core.store.blobs import Draft
from core.store.database import Connection, new_id
from core.store.idempotency_keys import IdempotencyRecord, Repeated
from core.store.jobs import IMPORT, READ, Limits, NewJob
from service.context import Service
from service.job_models import JobRequest

MAX_MESSAGES = 64  # a worker that has been woken goes on through the queue by itself
log = logging.getLogger("rulemine.api")


def limits_in_force(asked: Limits, settings: Settings) -> Limits:
    limits = {}
    for name, value in asked:
        ceiling = getattr(settings, name)
        if value is not None and value > ceiling:
            raise InvalidInput(
                "invalid_parameter",
                f"limits.{name} is {value:,}, above this server's ceiling of {ceiling:,} (RULEMINE_{name.upper()}).",
            )
        limits[name] = value or (min(ceiling, DEFAULT_MAX_RESULTS) if name == "max_results" else ceiling)
    return Limits(**limits)


def _check(requests: Sequence[JobRequest], service: Service, batch_id: str | None) -> list[NewJob]:
    metadata, checked = cache(partial(datasets.metadata, service.db)), []
    for number, request in enumerate(requests, 1):
        try:
            limits, kind = limits_in_force(request.limits, service.settings), KINDS[request.kind]
            params = kind.check(request.params, metadata(request.dataset_id))
        except RulemineError as error:
            error.detail = f"Job {number}: {error.detail} No job was accepted." if batch_id else error.detail
            raise
        described = kind.name, request.dataset_id, params.model_dump(mode="json"), limits
        checked.append(NewJob(new_id("job"), *described, kind.count_shards(params), batch_id))
    return checked


def _accept(
    service: Service,
    idempotency: IdempotencyRecord | None,
    check: Callable[[], list[NewJob]],
    record: Callable[[Connection, list[NewJob]], None],
) -> str:
    """Commit the jobs, and then wake the workers. Returns the id of what was made, now or by the same ticket before."""
    most = service.settings.max_queue_length
    try:
        if idempotency:  # first, since a request that was sound then may not be now
            with service.db.read() as connection:
                idempotency_keys.check_unused(connection, idempotency)
        new_jobs = check()
        resource_id = new_jobs[0].batch_id or new_jobs[0].id
        with service.db.write() as connection:
            if idempotency:
                idempotency_keys.use(connection, idempotency, resource_id)
            if jobs.count_queued(connection) + len(new_jobs) > most:
                raise TooMany("queue_full", f"At most {most:,} jobs may wait (max_queue_length). Try again later.")
            record(connection, new_jobs)
            jobs.insert(connection, new_jobs)
    except Repeated as repeat:
        return repeat.resource_id
    for job in new_jobs:
        log.info("A job was queued", extra={"job_id": job.id, "kind": job.kind, "batch_id": job.batch_id})
    ready = (entry for job in new_jobs for entry in job.parts() or [(job.id, job.lane)])
    for job_id, lane in islice(ready, MAX_MESSAGES):
        service.broker.send(job_id, lane)
    return resource_id


def submit(
    requests: Sequence[JobRequest],
    service: Service,
    idempotency: IdempotencyRecord | None = None,
    as_batch: bool = False,
) -> str:
    """All or none."""
    batch_id = new_id("batch") if as_batch else None

    def record(connection: Connection, new_jobs: list[NewJob]) -> None:
        for dataset_id in sorted({job.dataset_id for job in new_jobs}):
            datasets.hold(connection, dataset_id)
        if batch_id:
            batches.insert(connection, batch_id)

    return _accept(service, idempotency, partial(_check, requests, service, batch_id), record)


def submit_upload(
    upload: Draft,
    name: str | None,
    options: ReadOptions,
    service: Service,
    idempotency: IdempotencyRecord | None = None,
) -> str:
    dataset_id, given = new_id("ds"), options.model_dump(mode="json", exclude_defaults=True)
    params, limits = {"upload": upload.id, "options": given}, limits_in_force(Limits(), service.settings)
    made = None
    try:
        made = _accept(
            service,
            idempotency,
            lambda: [NewJob(dataset_id, READ, dataset_id, params, limits)],
            lambda connection, _: datasets.create(connection, dataset_id, upload, name, given),
        )
        return made
    finally:
        if made != dataset_id:
            upload.discard_if_unused()


def submit_import(upload: Draft, service: Service) -> str:
    job = NewJob(new_id("job"), IMPORT, "", {"upload": upload.id}, limits_in_force(Limits(), service.settings))
    try:
        return _accept(service, None, lambda: [job], lambda connection, _: upload.update(connection, job_id=job.id))
    finally:
        upload.discard_if_unused()
