"""Writing a file so that nobody can take half of it for the whole."""

from collections.abc import Iterable
from pathlib import Path


def write_whole(path: Path, blocks: Iterable[bytes]) -> None:
    """If this fails or is interrupted, a file that was there before stays as it was."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(blocks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
