"""Unpacking gzip files, and zip archives that hold one file."""

import zipfile
import zlib
from pathlib import Path
from typing import IO

from isal import igzip, isal_zlib

from core.data.options import ReadLimits
from core.errors import InvalidInput, quote, quote_list

_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")  # the second starts an empty archive
_SIGNATURE_BYTES = 4
_BLOCK_BYTES = 2**20
_MAX_LAYERS = 3

_ENCRYPTED_FLAG = 0x1
# zipfile unpacks the other methods with no bound on the memory that one block takes.
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
# A workbook is a zip archive too, and has one of these entries.
_WORKBOOK_ENTRIES = {"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"}


def unpack(path: Path, scratch: Path, limits: ReadLimits) -> Path:
    """Return the file inside any layers of gzip and zip, which is written to `scratch`, or else `path` itself."""
    for layer in range(_MAX_LAYERS + 1):
        with path.open("rb") as file:
            signature = file.read(_SIGNATURE_BYTES)
        is_gzip = signature.startswith(_GZIP_SIGNATURE)
        is_archive = signature in _ZIP_SIGNATURES and not _is_workbook(path)
        if not is_gzip and not is_archive:
            return path
        if layer == _MAX_LAYERS:
            break
        target = scratch / f"layer{layer}"
        if is_gzip:
            _gunzip(path, target, limits)
        else:
            _unzip(path, target, limits)
        if layer > 0:
            path.unlink()  # the layer before, which is ours
        path = target
    raise InvalidInput("too_deep", f"The file is packed more than {_MAX_LAYERS} times over. Unpack it first.")


def _copy(packed: IO[bytes], target: Path, limits: ReadLimits) -> None:
    with target.open("wb") as unpacked:
        while block := packed.read(_BLOCK_BYTES):
            limits.check_decompressed(unpacked.tell() + len(block))
            unpacked.write(block)


def _gunzip(path: Path, target: Path, limits: ReadLimits) -> None:
    try:
        with igzip.open(path) as packed:  # type: ignore[no-untyped-call]
            _copy(packed, target, limits)
    except (igzip.BadGzipFile, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
        raise InvalidInput("unreadable_file", f"The gzip file is damaged or cut short ({error}).") from error


def _is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return not _WORKBOOK_ENTRIES.isdisjoint(archive.namelist())
    except _ZIP_ERRORS as error:
        raise _damaged_zip_error(error) from error


def _unzip(path: Path, target: Path, limits: ReadLimits) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            entry = _only_file(archive)
            _check_readable(entry)
            limits.check_decompressed(entry.file_size)
            with archive.open(entry) as packed:
                _copy(packed, target, limits)
    except _ZIP_ERRORS as error:
        raise _damaged_zip_error(error) from error


def _damaged_zip_error(error: Exception) -> InvalidInput:
    return InvalidInput(
        "unreadable_file", f"The zip archive or xlsx workbook is damaged or cut short ({quote(error)}). Save it again."
    )


def _only_file(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    entries = [entry for entry in archive.infolist() if _is_users_file(entry.filename)]
    if not entries:
        raise InvalidInput("empty_file", "The zip archive holds no file.")
    if len(entries) > 1:
        names = quote_list(entry.filename for entry in entries)
        raise InvalidInput(
            "unreadable_file", f"The zip archive holds {len(entries):,} files: {names}. Send one file at a time."
        )
    return entries[0]


def _is_users_file(name: str) -> bool:
    """Whether an entry is neither a folder nor one of the files that macOS adds."""
    parts = name.replace("\\", "/").split("/")
    file_name = parts[-1]
    return "__MACOSX" not in parts and file_name not in ("", ".DS_Store") and not file_name.startswith("._")


def _check_readable(entry: zipfile.ZipInfo) -> None:
    name = quote(entry.filename)
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise InvalidInput(
            "unreadable_file", f"The file {name} in the zip archive is encrypted. Unpack it with its password first."
        )
    if entry.compress_type not in _ZIP_METHODS:
        raise InvalidInput(
            "unreadable_file",
            f"The file {name} in the zip archive is compressed by another method than Deflate. Unpack it first.",
        )
