"""Trying work where it must not wait, such as on a server's event loop. Slow steps then raise instead of running."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")
_must_not_block = ContextVar("must_not_block", default=False)


class WouldBlock(Exception):
    """The work needs a slow step. It has changed nothing, and can be done again on a thread."""


def run_nonblocking(work: Callable[[], Result]) -> Result:
    token = _must_not_block.set(True)
    try:
        return work()
    finally:
        _must_not_block.reset(token)


def must_not_block() -> bool:
    return _must_not_block.get()
