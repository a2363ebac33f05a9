"""From a request to a queued job. Whatever can be refused is refused here, not by a worker later."""

from core.budget import DEFAULT_MAX_RESULTS
from core.errors import InvalidInput
from core.jobs import KINDS
from core.settings import Settings
from core.store import datasets, jobs
from core.store.database import new_id
from core.store.jobs import Job, Limits
from service.context import Service
from service.job_models import JobRequest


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


def submit(request: JobRequest, service: Service) -> Job:
    limits = limits_in_force(request.limits, service.settings)
    params = KINDS[request.kind].check(request.params, datasets.facts(service.db, request.dataset_id))
    with service.db.write() as connection:
        datasets.hold(connection, request.dataset_id)
        job = jobs.insert(
            connection, new_id("job"), request.kind, "jobs", request.dataset_id, params.model_dump(mode="json"), limits
        )
    service.broker.send(job.id, job.lane)
    return job
