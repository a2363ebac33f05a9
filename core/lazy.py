"""Ways to spend less time on imports."""

import gc
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any


def lazy_exports(package: str, modules: Mapping[str, str]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__` (PEP 562), which import each name from its module on first use."""
    namespace = vars(sys.modules[package])

    def get_export(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        namespace[name] = getattr(import_module(modules[name]), name)
        return namespace[name]

    def list_names() -> list[str]:
        return sorted({*namespace, *modules})

    return get_export, list_names


@contextmanager
def garbage_collector_paused() -> Iterator[None]:
    """Keep the garbage collector away from what the block imports, since modules live as long as the process.

    The collector belongs to the whole process, so this is for our own commands and not for the library.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
