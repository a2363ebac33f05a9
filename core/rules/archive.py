"""A whole rule set as one file: a zip of info.json and its stored chunks, as SECTION/NUMBER.parquet."""

import io
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import orjson
import polars as pl

from core.data.storage import check_version
from core.errors import InvalidInput, RulemineError, quote
from core.rules.import_check import check_ruleset
from core.rules.ruleset import FORMAT_VERSION, Cache, RuleSet, RuleSetInfo
from core.rules.storage import open_ruleset, rules_chunk, vocabulary_sections


class _Pipe(io.RawIOBase):
    """A file that holds what was written to it until that is sent on, so that a zip can be streamed."""

    def __init__(self) -> None:
        self.blocks: list[bytes] = []

    def write(self, block: Any) -> int:
        self.blocks.append(bytes(block))
        return len(block)

    def drain(self) -> bytes:
        """Return what was written since the last call."""
        written = b"".join(self.blocks)
        self.blocks.clear()
        return written


def _chunk_name(section: str, number: int) -> str:
    return f"{section}/{number}.parquet"


def write(ruleset: RuleSet) -> Iterator[bytes]:
    """Yield the file, a chunk of rules at a time."""
    pipe = _Pipe()
    # A ZipInfo has a fixed date, so the same rule set always gives the same bytes.
    with zipfile.ZipFile(pipe, "w") as archive:
        archive.writestr(zipfile.ZipInfo("info.json"), ruleset.info.model_dump_json())
        for section, data in vocabulary_sections(ruleset.vocabulary).items():
            archive.writestr(zipfile.ZipInfo(_chunk_name(section, 0)), data)
        for number, (_, rules) in enumerate(ruleset.scan()):
            archive.writestr(zipfile.ZipInfo(_chunk_name("rules", number)), rules_chunk(rules))
            yield pipe.drain()
    yield pipe.drain()


def read(file: IO[bytes]) -> RuleSet:
    """Open a file that this program wrote. Chunks are read when they are needed, so the file must stay open."""
    archive = zipfile.ZipFile(file)
    info = orjson.loads(archive.read("info.json"))
    check_version(info["format_version"], FORMAT_VERSION)

    def read_chunk(section: str, number: int) -> bytes:
        return archive.read(_chunk_name(section, number))

    return open_ruleset(RuleSetInfo(**info), read_chunk, Cache())


def read_untrusted(file: IO[bytes]) -> RuleSet:
    """Open a file from elsewhere, and check all of it."""
    try:
        ruleset = read(file)
        check_ruleset(ruleset)
    except (RulemineError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # a damaged file can fail in any of the libraries
        raise InvalidInput(
            "invalid_ruleset",
            f"The file is no sound rule set ({quote(error)}). Send one as export?format=rulemine gave it.",
        ) from error
    return ruleset
