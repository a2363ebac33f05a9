"""What to tell a user whose file cannot be read as text."""

import codecs
import re
from pathlib import Path

from core.errors import InvalidInput
from core.fixes import Fix, fix

_START_BYTES = 4096
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19\x1c\x7f]")
_BINARY_SHARE = 0.05  # of control bytes; random bytes have about 0.09
_UTF16_SHARE = 0.25  # of all bytes are NULs in the high places, if half of the text is ASCII
_UNDEFINED_IN_CP1252 = re.compile(rb"[\x81\x8d\x8f\x90\x9d]")

# How files of other formats start.
_SIGNATURES = {
    "a Stata file": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    "an SPSS file": rb"\$FL[23]@\(#\)",
    "a SAS file": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
    "an R data file": rb"RD[AX][23]\n[AX]\n|X\n\x00\x00\x00[\x02\x03]",
    "a PDF document": rb"%PDF-\d",
    "an old or password-protected Office file, such as .xls": rb"\xd0\xcf\x11\xe0",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF....WEBP",
    "an SQLite database": rb"SQLite format 3\x00",
    "an Arrow or Feather file": rb"ARROW1\x00",
    "a 7z, RAR, bzip2, xz or Zstandard archive": rb"7z\xbc\xaf|Rar!\x1a|BZh\d1AY&SY|\xfd7zXZ|\x28\xb5\x2f\xfd",
}


def refuse_other_formats(path: Path) -> None:
    """Refuse a file that starts as one of a known format which cannot be read."""
    start = _read_start(path)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            raise _other_format_error(kind)


def not_text_error(path: Path, detail: str) -> InvalidInput:
    """The error for a file that did not decode. `detail` is for one that may be text in another encoding."""
    refuse_other_formats(path)
    start = _read_start(path)
    wide_encoding = _wide_encoding(start)
    if wide_encoding:
        read_wide = fix(f"Read the file as {wide_encoding.upper()} text.", encoding=wide_encoding)
        return InvalidInput("wrong_encoding", detail, [read_wide])
    n_control_bytes = len(_CONTROL_BYTE.findall(start))
    if n_control_bytes > max(1, _BINARY_SHARE * len(start)):
        return _other_format_error("binary data")
    return InvalidInput("wrong_encoding", detail, [] if b"\0" in start else _one_byte_fixes(start))


def _read_start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def _other_format_error(kind: str) -> InvalidInput:
    return InvalidInput(
        "unreadable_file",
        f"The file is {kind}, which is no text or data format that rulemine reads. "
        "Save the data as CSV, and send that.",
    )


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for encoding, high_bytes, low_bytes in [
        ("utf-16-le", start[1::2], start[::2]),
        ("utf-16-be", start[::2], start[1::2]),
    ]:
        if high_bytes.count(0) > _UTF16_SHARE * len(start) and low_bytes.count(0) < _BINARY_SHARE * len(start):
            return encoding
    return None


def _one_byte_fixes(start: bytes) -> list[Fix]:
    windows = fix("Read the file as Excel on Windows saves it in Western Europe and America.", encoding="cp1252")
    mac = fix("Read the file as older versions of Excel on a Mac save it.", encoding="mac-roman")
    return [mac] if _UNDEFINED_IN_CP1252.search(start) else [windows, mac]
