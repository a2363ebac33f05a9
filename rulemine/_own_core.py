"""Our engine is the top-level package `core`, and many applications have a package of that name too."""

from importlib.util import find_spec
from pathlib import Path


def check_core_is_ours() -> None:
    """Fail with the cause. Otherwise the user would see only that some module of `core` does not exist."""
    ours = Path(__file__).parents[1] / "core" / "__init__.py"
    found = find_spec("core")
    if found is None or (found.origin and Path(found.origin).resolve() == ours.resolve()):
        return
    location = found.origin or ", ".join(found.submodule_search_locations or ())
    raise ImportError(
        f"rulemine needs its own top-level package `core`, but here that name means {location}. "
        "Python can import only one package of a name. Rename yours or move it inside another package, "
        "or run rulemine as a service and call it over HTTP."
    )
