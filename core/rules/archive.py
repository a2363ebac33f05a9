"""A whole rule set as one file: a zip of info.json and its stored chunks, as SECTION/NUMBER.parquet."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import orjson
import polars as pl

from core.data.storage import check_version
from core.errors import Conflict, InvalidInput, quote
from core.rules.import_check import check_ruleset
from core.rules.import_chunks import check_features_chunk, check_items_chunk, check_rules_chunk
from core.rules.import_info import read_info, require
from core.rules.parquet_size import expanded_size
from core.rules.ruleset import FORMAT_VERSION, HAS_ITEMSETS, Cache, RuleSet, RuleSetInfo, count_chunks
from core.rules.storage import open_ruleset, rules_chunk, single_chunk_sections

# How far a file from elsewhere may expand: by a number of bytes in any case, and beyond that by a ratio to its size.
_FREE_UNZIPPED_BYTES = 16 * 2**20
_MAX_ZIP_RATIO = 100
_FREE_EXPANDED_BYTES = 256 * 2**20
_MAX_PARQUET_RATIO = 2000
_MAX_CHUNK_BYTES = 2 * 2**30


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
        for section, data in single_chunk_sections(ruleset).items():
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
    return open_ruleset(RuleSetInfo(**info), partial(_read_chunk, archive), Cache())


def _read_chunk(archive: zipfile.ZipFile, section: str, number: int) -> bytes:
    return _read_entry(archive, _chunk_name(section, number))


def _read_entry(archive: zipfile.ZipFile, name: str) -> bytes:
    """Return an entry, and expand no more of it than the size that it declares."""
    with archive.open(name) as entry:
        return entry.read(archive.getinfo(name).file_size)


def read_untrusted(file: IO[bytes]) -> RuleSet:
    """Open a file from elsewhere, and check all of it."""
    with faults_as_invalid_ruleset():
        file_size = file.seek(0, io.SEEK_END)
        archive = zipfile.ZipFile(file)
        _check_entries(archive, file_size)
        info = read_info(_read_entry(archive, "info.json"))
        _check_chunks(archive, info, file_size)
        ruleset = open_ruleset(info, partial(_read_chunk, archive), Cache())
        check_ruleset(ruleset)
    return ruleset


@contextmanager
def faults_as_invalid_ruleset() -> Iterator[None]:
    """Turn whatever goes wrong in reading or trying a file into one error. A newer format is no fault of the file."""
    try:
        yield
    except (Conflict, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # a damaged file can fail in any of the libraries
        raise InvalidInput(
            "invalid_ruleset",
            f"The file is no sound rule set ({quote(error)}). Send one as export?format=rulemine gave it.",
        ) from error


def _check_entries(archive: zipfile.ZipFile, file_size: int) -> None:
    """We write the entries as they are, but a user may have zipped them again."""
    entries = archive.infolist()
    # Python expands the other methods with no regard to the size that was asked for.
    methods = {entry.compress_type for entry in entries}
    require(methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}, "it is zipped by a method other than deflate")
    unzipped_size = sum(entry.file_size for entry in entries)
    require(unzipped_size <= _FREE_UNZIPPED_BYTES + _MAX_ZIP_RATIO * file_size, "it expands too far")


def _check_chunks(archive: zipfile.ZipFile, info: RuleSetInfo, file_size: int) -> None:
    """Check the size of every chunk, before any is expanded, and then the types of their columns."""
    rule_chunks = [("rules", number) for number in range(count_chunks(info.n_rules))]
    chunks = [("items", 0), ("features", 0), *rule_chunks]
    if info.details.get(HAS_ITEMSETS):
        chunks.append(("itemsets", 0))  # Weka's report checks its content
    names = set(archive.namelist())
    bytes_left = _FREE_EXPANDED_BYTES + _MAX_PARQUET_RATIO * file_size
    for section, number in chunks:
        require(_chunk_name(section, number) in names, f"it has no {_chunk_name(section, number)}")
        size = expanded_size(_read_chunk(archive, section, number))
        require(size <= min(bytes_left, _MAX_CHUNK_BYTES), "it expands too far")
        bytes_left -= size

    max_bytes = min(bytes_left, _MAX_CHUNK_BYTES)
    check_items_chunk(_read_chunk(archive, "items", 0), max_bytes)
    check_features_chunk(_read_chunk(archive, "features", 0), max_bytes)
    for section, number in rule_chunks:
        check_rules_chunk(_read_chunk(archive, section, number), info, number, max_bytes)
