"""Where compiled kernels are kept, when the installation and the home may both be read-only."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def writable_folder(preferred: Path) -> Path | None:
    """Return `preferred`, or else a writable folder that starts as a copy of it, or None if there is none.

    Numba needs to write even to a cache that it only reads.
    """
    with suppress(OSError):
        return _checked(preferred)
    fallbacks: list[Callable[[], Path]] = [_user_cache, _private_temporary_folder]
    for find_parent in fallbacks:
        with suppress(OSError, RuntimeError):  # The second is raised if there is no home.
            folder = _checked(find_parent()) / preferred.name
            if preferred.is_dir() and not folder.exists():
                _copy_whole(preferred, folder)
            return _checked(folder)
    return None


def _checked(folder: Path) -> Path:
    """Make the folder if need be, and raise if it takes no files."""
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


def _user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rulemine"


def _private_temporary_folder() -> Path:
    """What is in the cache gets run, so nobody else may be able to write to it."""
    folder = Path(tempfile.gettempdir(), f"rulemine-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(folder)
    return folder


def _copy_whole(source: Path, target: Path) -> None:
    """Other processes see all of the copy or none. The files' modes are not copied, since they may be read-only."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch, suppress(OSError):  # Another may have been first.
        copy = Path(scratch, "copy")
        for file in filter(Path.is_file, source.rglob("*")):
            copied_file = copy / file.relative_to(source)
            copied_file.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copied_file)
        copy.rename(target)
