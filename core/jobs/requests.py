"""A request for a job, and the checks that it must pass. The API and the library both come through here."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model

from core.data.options import Name
from core.jobs import KINDS
from core.jobs.kind import DatasetId, DatasetMetadata, Kind
from core.jobs.limits import Limits, limits_in_force
from core.model import InputModel
from core.naming import Tags
from core.settings import Settings
from core.validation import invalid_parameters
from core.webhook import Webhook, check_webhook


class JobRequestBase(InputModel):
    kind: str
    """What the job does."""
    dataset_id: DatasetId
    """The id of the data set to work on, from the answer to its upload."""
    params: Any
    """The parameters of this kind of job. Those that are left out get their defaults."""
    limits: Limits = Limits()
    """The most results, time and memory that the job may take."""
    name: Name | None = None
    """For your own use. The rule set or data set that the job makes gets it too."""
    tags: Tags = []
    """Tags to find the job by. The rule set or data set that it makes gets them too."""
    webhook: Webhook | None = None
    """Called when the job ends."""

    @property
    def dataset_ids(self) -> list[str]:
        """All the data sets that the job reads."""
        return [self.dataset_id, *KINDS[self.kind].other_dataset_ids(self.params)]


def model_for_kind(kind: Kind[Any], base: type[BaseModel], suffix: str, **fields: Any) -> Any:
    """A subclass of `base` for one kind of job, with a name such as TopRulesJobRequest."""
    name = kind.name.title().replace("_", "") + suffix
    fields["kind"] = (Literal[kind.name], Field())
    for field_name, (annotation, field) in fields.items():
        inherited = Field(description=base.model_fields[field_name].description)  # which declaring it again would lose
        fields[field_name] = (Annotated[annotation, inherited], field)
    # These have no source, and pydantic would spend a second on looking for it.
    config = ConfigDict(use_attribute_docstrings=False)
    return create_model(name, __base__=base, __config__=config, **fields)


def _request_model(kind: Kind[Any]) -> Any:
    params = (kind.params, Field(default_factory=dict, validate_default=True))
    return model_for_kind(kind, JobRequestBase, "JobRequest", params=params)


def _any_request(kind_names: Iterable[str]) -> Any:
    """The union of these kinds' requests."""
    models = [_request_model(KINDS[name]) for name in kind_names]
    return Annotated[reduce(operator.or_, models), Field(discriminator="kind")]


if TYPE_CHECKING:
    JobRequest = JobRequestBase
else:
    JobRequest = _any_request(KINDS)


@cache
def _validator(kind_names: tuple[str, ...]) -> TypeAdapter[JobRequest]:
    return TypeAdapter(_any_request(kind_names))


def parse_request(request: Mapping[str, Any]) -> JobRequest:
    """Validate the body of POST /v1/jobs, as far as that is possible without its data set."""
    try:
        return _validator(tuple(KINDS)).validate_python(request)
    except ValidationError as error:
        raise invalid_parameters(error.errors()) from None


@dataclass(frozen=True)
class CheckedJob:
    """A job that can run, with every default filled in."""

    kind: Kind[Any]
    params: Any
    limits: Limits


def check_request(request: JobRequest, metadata_of: Callable[[str], DatasetMetadata], settings: Settings) -> CheckedJob:
    """Whatever can be refused is refused here, and not by a worker later. `metadata_of` takes a data set's id."""
    limits = limits_in_force(request.limits, settings)
    if request.webhook:
        check_webhook(request.webhook, settings.webhook_hosts)
    kind = KINDS[request.kind]
    params = kind.check(request.params, metadata_of(request.dataset_id))
    return CheckedJob(kind, params, limits)
