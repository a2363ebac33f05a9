"""A whole rule set as one file: a zip of info.json and its stored chunks, as PART/NUMBER.parquet."""

import io
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import orjson
import polars as pl

from core.data.storage import check_version
from core.errors import InvalidInput, RulemineError, quote
from core.rules.ruleset import FORMAT_VERSION, Cache, RuleSet, RuleSetInfo
from core.rules.soundness import check_sound
from core.rules.storage import open_ruleset, rules_chunk, vocabulary_parts


class _Pipe(io.RawIOBase):
    """What the zip has written and is yet to be sent."""

    def __init__(self) -> None:
        self.blocks: list[bytes] = []

    def write(self, block: Any) -> int:
        self.blocks.append(bytes(block))
        return len(block)

    def drain(self) -> bytes:
        blocks, self.blocks = self.blocks, []
        return b"".join(blocks)


def write(ruleset: RuleSet) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as packed:
        packed.writestr(zipfile.ZipInfo("info.json"), ruleset.info.model_dump_json())
        for part, data in vocabulary_parts(ruleset.vocabulary).items():
            packed.writestr(zipfile.ZipInfo(f"{part}/0.parquet"), data)
        for number, (_, rules) in enumerate(ruleset.scan()):
            packed.writestr(zipfile.ZipInfo(f"rules/{number}.parquet"), rules_chunk(rules))
            yield pipe.drain()
    yield pipe.drain()


def read(file: IO[bytes]) -> RuleSet:
    """Chunks are read when they are needed, so the file must stay open."""
    packed = zipfile.ZipFile(file)
    described = orjson.loads(packed.read("info.json"))
    check_version(described["format_version"], FORMAT_VERSION)
    return open_ruleset(RuleSetInfo(**described), lambda part, number: packed.read(f"{part}/{number}.parquet"), Cache())


def read_untrusted(file: IO[bytes]) -> RuleSet:
    """A file from elsewhere, checked whole."""
    try:
        ruleset = read(file)
        check_sound(ruleset)
    except (RulemineError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # a damaged file can fail in any of the libraries
        raise InvalidInput(
            "invalid_ruleset",
            f"The file is no sound rule set ({quote(error)}). Send one as export?format=rulemine gave it.",
        ) from error
    return ruleset
