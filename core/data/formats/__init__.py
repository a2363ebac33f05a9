"""File formats, which are recognised by their contents and not by their names.

A new format is a module with a function that recognises it and one that reads it, and an entry in `FORMATS`.
`in_memory` does the same job for frames, arrays and lists.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from core.data.formats import archives, arff_text, delimited, json_text, parquet, xlsx
from core.data.formats.sheets import Grid, Records
from core.data.options import ReadLimits, ReadOptions
from core.errors import InvalidInput


class Format(NamedTuple):
    recognises: Callable[[Path, ReadOptions], bool]
    read: Callable[[Path, ReadOptions, ReadLimits], Grid | Records]


# These are tried in order. A file that is none of them is delimited text.
FORMATS = [
    Format(xlsx.is_zip, xlsx.read),
    Format(parquet.is_parquet, parquet.read),
    Format(arff_text.is_arff, arff_text.read),
    Format(json_text.is_json, json_text.read),
]


def open_file(path: Path, scratch: Path, options: ReadOptions, limits: ReadLimits) -> Grid | Records:
    """Open a file, which may be in gzip or zip. The folder `scratch` must last as long as the result is used."""
    path = archives.unpack(path, scratch, limits)
    readers = (file_format.read for file_format in FORMATS if file_format.recognises(path, options))
    read = next(readers, delimited.read)
    if options.sheet and read is not xlsx.read:
        raise InvalidInput("invalid_parameter", "`sheet` is for xlsx workbooks, and this file is none. Leave it out.")
    return read(path, options, limits)
