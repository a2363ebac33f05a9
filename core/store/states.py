"""The states of jobs and batches."""

from collections.abc import Mapping
from typing import Literal

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE_STATES: tuple[State, ...] = ("queued", "running")


def batch_state(counts: Mapping[State, int]) -> State:
    """Return the state of a batch that has these numbers of jobs in each state."""
    if "running" in counts:
        return "running"
    if "queued" in counts:
        some_have_ended = len(counts) > 1
        return "running" if some_have_ended else "queued"
    if "cancelled" in counts:
        return "cancelled"
    if "failed" in counts:
        return "failed"
    return "succeeded"
