"""File formats, which are recognised by their contents and not by their names.

A new format is a module with a function that recognises it and one that reads it, and an entry in `FORMATS`.
`in_memory` does the same job for frames, arrays and lists.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from core.data.formats import arff_text, delimited, json_lines, json_text, parquet, xlsx
from core.data.formats.sheets import Grid, Records
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput


class Format(NamedTuple):
    recognises: Callable[[Path, ReadOptions], bool]
    read: Callable[[Path, ReadOptions, ReadLimits], Grid | Records]
    # Given a scratch folder too, this opens a file in batches, or returns None if it fits in one segment.
    read_large: Callable[[Path, Path, ReadOptions, ReadLimits], Grid | Records | None] | None = None


# These are tried in order. A file that is none of them is delimited text.
FORMATS = [
    Format(xlsx.is_zip, xlsx.read),
    Format(parquet.is_parquet, parquet.read, parquet.read_large),
    Format(arff_text.is_arff, arff_text.read),
    Format(json_text.is_json, json_text.read, json_lines.read_large),
]


def open_file(path: Path, options: ReadOptions, limits: ReadLimits, scratch: Path | None = None) -> Grid | Records:
    """Open a file that is unpacked.

    With a folder `scratch`, a large file is opened in batches. The folder must last as long as the result is used.
    """
    file_format = next((known for known in FORMATS if known.recognises(path, options)), None)
    read = file_format.read if file_format else delimited.read
    if options.sheet and read is not xlsx.read:
        raise InvalidInput("invalid_parameter", "`sheet` is for xlsx workbooks, and this file is none. Leave it out.")
    if scratch and file_format and file_format.read_large:
        return file_format.read_large(path, scratch, options, limits) or read(path, options, limits)
    return read(path, options, limits)
