"""What a job may use: the user's own limits, under the operator's ceilings."""

from pydantic import Field

from core.budget import DEFAULT_MAX_RESULTS
from core.errors import InvalidInput, LimitExceeded
from core.machine import available_memory
from core.model import InputModel
from core.settings import Settings

MAX_SHARE_OF_MEMORY = 0.75  # of the machine's or the container's, whatever the job's limit says


class Limits(InputModel):
    max_results: int | None = Field(None, ge=1)
    """The most rules or itemsets that the job may find."""
    max_seconds: float | None = Field(None, gt=0)
    """The longest that the work may take, without the time in the queue."""
    max_memory_mb: int | None = Field(None, ge=1)
    """The most memory that the job may use, beyond what its process holds when it is idle."""


def limits_in_force(asked: Limits, settings: Settings) -> Limits:
    """The limits with their defaults filled in. Refuses one that is above its ceiling."""
    _check_ceiling("max_results", asked.max_results, settings.max_results)
    _check_ceiling("max_seconds", asked.max_seconds, settings.max_seconds)
    _check_ceiling("max_memory_mb", asked.max_memory_mb, settings.max_memory_mb)
    return Limits(
        max_results=asked.max_results or min(settings.max_results, DEFAULT_MAX_RESULTS),
        max_seconds=asked.max_seconds or settings.max_seconds,
        max_memory_mb=asked.max_memory_mb or settings.max_memory_mb,
    )


def memory_limit_mb(limits: Limits, settings: Settings) -> int:
    """The memory that a job may use on this machine."""
    machine_limit_mb = int(available_memory() * MAX_SHARE_OF_MEMORY) >> 20
    return min(limits.max_memory_mb or settings.max_memory_mb, machine_limit_mb)


def _check_ceiling(name: str, value: float | None, ceiling: float) -> None:
    if value is not None and value > ceiling:
        raise InvalidInput(
            "invalid_parameter",
            f"limits.{name} is {value:,}, above this server's ceiling of {ceiling:,} (RULEMINE_{name.upper()}).",
        )


def exceeded_limit(
    limits: Limits, *, seconds: float, n_bytes: int, memory_advice: str | None = None
) -> LimitExceeded | None:
    """The error for a running job that has used more time or memory than it may; None if it has not."""
    if limits.max_seconds and seconds > limits.max_seconds:
        excess = f"ran for more than {limits.max_seconds:g} seconds (max_seconds)"
    elif limits.max_memory_mb and n_bytes > limits.max_memory_mb << 20:
        excess = f"needed more than {limits.max_memory_mb:,} MB of memory (max_memory_mb)"
        if memory_advice:
            return LimitExceeded(f"The job {excess}. {memory_advice}")
    else:
        return None
    remedy = "Raise that limit, or make the job smaller: a higher support, shorter rules, or fewer rows or columns."
    return LimitExceeded(f"The job {excess}. {remedy}")
