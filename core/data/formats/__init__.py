"""File formats, known by their contents. A new one is a module with a `read`, and an entry in FORMATS."""

from collections.abc import Callable
from pathlib import Path

from isal import igzip, isal_zlib

from core.data.formats import arff_text, delimited, json_text, parquet, xlsx
from core.data.formats.sheets import Grid, Records
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput

Recognise = Callable[[Path, ReadOptions], bool]
Read = Callable[[Path, ReadOptions, ReadLimits], Grid | Records]


def _starts_with(magic: bytes) -> Recognise:
    def recognise(path: Path, options: ReadOptions) -> bool:
        with path.open("rb") as file:
            return file.read(len(magic)) == magic

    return recognise


FORMATS: list[tuple[Recognise, Read]] = [
    (_starts_with(b"PK\x03\x04"), xlsx.read),
    (parquet.is_parquet, parquet.read),
    (arff_text.is_arff, arff_text.read),
    (json_text.is_json, json_text.read),
]


def open_file(path: Path, scratch: Path, options: ReadOptions, limits: ReadLimits) -> Grid | Records:
    """`scratch` is a folder that must last as long as the result is used."""
    if _starts_with(b"\x1f\x8b")(path, options):
        path = _gunzip(path, scratch / "unzipped", limits)
    read = next((read for recognise, read in FORMATS if recognise(path, options)), delimited.read)
    if options.sheet and read is not xlsx.read:
        raise InvalidInput("invalid_parameter", "`sheet` is for xlsx workbooks, and this file is none. Leave it out.")
    return read(path, options, limits)


def _gunzip(path: Path, target: Path, limits: ReadLimits) -> Path:
    try:
        with igzip.open(path) as packed, target.open("wb") as unpacked:  # type: ignore[no-untyped-call]
            while block := packed.read(1 << 20):
                limits.check_decompressed(unpacked.tell() + len(block))
                unpacked.write(block)
    except (igzip.BadGzipFile, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
        raise InvalidInput("unreadable_file", f"The gzip file is damaged or cut short ({error}).") from error
    return target
