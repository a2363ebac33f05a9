"""JSON Lines in batches. The file is parsed once, and each batch waits on disk until all its fields are known."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from core.data.formats import json_text
from core.data.formats.batches import MAX_BATCH_BYTES, Spill
from core.data.formats.delimited import open_text
from core.data.formats.field_batches import FieldSurvey, records_per_segment
from core.data.formats.json_shapes import SAMPLE_SIZE, warn_if_arrays_are_rows
from core.data.formats.line_items import Field, ListField
from core.data.formats.sheets import Grid, Records
from core.data.options import ReadLimits, ReadOptions
from core.model import Notices

_MAX_BLOCK_CHARACTERS = 2**20  # Python's objects take many times the memory of their text
_FIRST_BLOCK_CHARACTERS = 2**16  # the first block is parsed in vain if it shows that the file is small
_MIN_BLOCK_CHARACTERS = 2**10


def read_large(path: Path, scratch: Path, options: ReadOptions, limits: ReadLimits) -> Grid | Records | None:
    """Open JSON Lines that need several segments. Return None for any other JSON."""
    n_bytes = path.stat().st_size
    # Each line, and each entry of a list, takes two bytes at least.
    if n_bytes < min(2 * limits.segment_rows, MAX_BATCH_BYTES) or not json_text.has_a_row_a_line(path, options):
        return None
    with open_text(path, options.encoding) as file:
        blocks = _blocks(file, limits)
        first_rows, n_characters = next(blocks)
        all_rows = chain([first_rows], (rows for rows, _ in blocks))
        if isinstance(first_rows[0], list):
            n_entries = sum(len(row) for row in first_rows if isinstance(row, list))
            is_large = n_entries * n_bytes / n_characters > limits.segment_rows or n_bytes > MAX_BATCH_BYTES
            return _read_arrays(all_rows, n_bytes, scratch, options) if is_large else None
        sample = json_text.fields_of_objects(first_rows, limits)
        n_records = len(first_rows) * n_bytes / n_characters
        is_large = n_records > records_per_segment(sample, options, limits) or n_bytes > MAX_BATCH_BYTES
        return _read_objects(all_rows, scratch, options, limits) if is_large else None


def _blocks(file: TextIO, limits: ReadLimits) -> Iterator[tuple[list[Any], int]]:
    """Yield the values in each block of lines, and the length of the block."""
    max_characters = min(_MAX_BLOCK_CHARACTERS, max(_MIN_BLOCK_CHARACTERS, 32 * limits.segment_rows))
    block_characters = min(_FIRST_BLOCK_CHARACTERS, max_characters)
    first_line = 1
    text = ""
    while True:
        more = file.read(max(block_characters, len(text)))
        text += more + file.readline(MAX_BATCH_BYTES)
        try:
            rows = json_text.parse_documents(text, first_line, may_go_on=bool(more))
        except json_text.CutShort:  # a value that runs over several lines
            json_text.check_size(len(text) - block_characters, limits)
            continue
        if rows:
            yield rows, len(text)
        if not more:
            return
        first_line += text.count("\n")
        block_characters = max_characters
        text = ""


def _read_arrays(blocks: Iterator[list[Any]], n_bytes: int, scratch: Path, options: ReadOptions) -> Grid:
    spill: Spill[list[list[str]]] = Spill(scratch)
    sample: list[list[str]] = []
    lengths: set[int] = set()
    n_rows = 0
    for arrays in blocks:
        rows = json_text.cells_of_arrays(arrays, first_row=n_rows + 1)
        spill.append(rows)
        sample += rows[: SAMPLE_SIZE - len(sample)]
        lengths.update(map(len, rows))
        n_rows += len(rows)
    notices = Notices()
    if options.implied_layout is None and len(lengths) == 1:
        warn_if_arrays_are_rows(sample, n_rows, notices)
    return Grid(
        lambda: chain.from_iterable(spill), layout="baskets", exact=True, decimal=".", notices=notices, n_bytes=n_bytes
    )


def _read_objects(blocks: Iterator[list[Any]], scratch: Path, options: ReadOptions, limits: ReadLimits) -> Records:
    spill: Spill[tuple[Sequence[Field], int]] = Spill(scratch)
    survey = FieldSurvey(options, limits)
    names_with_values: set[str] = set()
    first_lists: dict[str, tuple[int, list[Any]]] = {}  # for each field, the first row that has a list, and that list
    for objects in blocks:
        first_row = survey.n_records + 1
        fields = json_text.fields_of_objects(objects, limits, first_row)
        for field in fields:
            if isinstance(field, ListField):
                if field.name not in first_lists:
                    first_lists[field.name] = _first_list(objects, field.name, first_row)
            elif field.count():
                names_with_values.add(field.name)
            if field.name in names_with_values and field.name in first_lists:
                row_number, entries = first_lists[field.name]
                raise json_text.not_single_error(entries, row_number)
        survey.add(fields, len(objects))
        spill.append((fields, len(objects)))
    return survey.records(lambda: spill, Notices())


def _first_list(objects: list[dict[str, Any]], name: str, first_row: int) -> tuple[int, list[Any]]:
    cells = (json_text.flatten_object(row).get(name) for row in objects)
    return next((number, cell) for number, cell in enumerate(cells, first_row) if cell is not None)
