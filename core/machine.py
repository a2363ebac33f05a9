"""The cores and the memory that this process may use: the machine's, or less in a container.

A container's limits are those of its control group, and of the groups above that. Linux has two versions of them.
"""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_ROOT = Path("/")


def available_threads(root: Path = _ROOT) -> int:
    """Return the cores that this process may run on, or its quota of CPU time in whole cores if that is less."""
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _control_groups("cpu", root):
        quota_and_period = _numbers(group / "cpu.max") or _numbers(
            group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"
        )
        if quota_and_period:
            quota, period = quota_and_period
            n_cores = min(n_cores, math.ceil(quota / period))
    return n_cores


def available_memory(root: Path = _ROOT) -> int:
    """Return the bytes of memory that this process shares with the others of its machine or container."""
    limits = [psutil.virtual_memory().total]
    for group in _control_groups("memory", root):
        limits += _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")
    return min(limits)


def _control_groups(controller: str, root: Path) -> Iterator[Path]:
    """Yield the folders of this process's group and of those above it. In a container, only some of them exist."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        is_version_2 = not controllers
        if is_version_2 or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / ("" if is_version_2 else controller)
            path = Path(group.lstrip("/"))
            yield from (mount / folder for folder in (path, *path.parents))


def _numbers(*files: Path) -> list[int]:
    """Return the numbers in these files, or none if they say that there is no limit, as `max` and `-1` do."""
    words = " ".join(map(_text, files)).split()
    return list(map(int, words)) if all(word.isdigit() for word in words) else []


def _text(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""
