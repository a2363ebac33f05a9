"""The stored format of a data set of several segments: their list, and the counts of the whole.

docs/reference/storage.md describes it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from core.data.ragged import Ragged
from core.data.schema import ColumnSchema, Schema
from core.data.segments import ReadSegment, Segment, SegmentedDataset, max_counted_values
from core.data.storage import CHUNK_TEXTS, Chunk, ReadChunks, check_version, chunks_of, read_section
from core.data.value_sample import ValueSample

FORMAT_VERSION = 2
_SIZES = ("id", "n_records", "n_rows", "n_lines")


def manifest_chunks(dataset: SegmentedDataset) -> Iterator[Chunk]:
    schema = dataset.schema
    samples = dataset.load_samples()
    header = {
        "format_version": FORMAT_VERSION,
        "layout": schema.layout,
        "fold_case": schema.fold_case,
        "label_column": schema.label_column,
        "columns": [
            column._asdict() | {"n_values": len(sample.counts), "hash_limit": sample.hash_limit}
            for column, sample in zip(schema.columns, samples, strict=True)
        ],
    }
    yield from chunks_of("header", pl.DataFrame([header]))

    segments = dataset.segments
    removed = [segment.removed for segment in segments]
    removed_lists = Ragged.from_lengths(np.array(list(map(len, removed))), np.concatenate(removed))
    sizes = pl.DataFrame({name: [getattr(segment, name) for segment in segments] for name in _SIZES})
    yield from chunks_of("segments", sizes.with_columns(removed=removed_lists.to_series()))
    yield from chunks_of("statistics", pl.concat(segment.statistics for segment in segments))
    yield from chunks_of("products", dataset.products, CHUNK_TEXTS)
    if samples:
        yield from chunks_of("values", pl.concat(sample.counts for sample in samples), CHUNK_TEXTS)


def read_schema(read_chunks: ReadChunks) -> Schema:
    """Read the schema alone, from a manifest or from a segment."""
    return _schema_of(_read_header(read_chunks))


def _read_header(read_chunks: ReadChunks) -> dict[str, Any]:
    header = read_section(read_chunks, "header").row(0, named=True)
    check_version(header["format_version"], FORMAT_VERSION)
    return header


def _schema_of(header: dict[str, Any]) -> Schema:
    columns = []
    for column in header["columns"]:
        has_values = column.get("has_values", column["n_values"] > 0)  # a segment's header has only the number
        columns.append(ColumnSchema(column["name"], column["type"], column["notation"], has_values))
    return Schema(header["layout"], header["fold_case"], columns, header.get("label_column"))


def open_manifest(read_chunks: ReadChunks, read_segment: ReadSegment) -> SegmentedDataset:
    header = _read_header(read_chunks)
    schema = _schema_of(header)
    n_columns = len(schema.columns)

    entries = read_section(read_chunks, "segments")
    statistics = read_section(read_chunks, "statistics")
    segments = [
        Segment(
            **sizes,
            removed=entries["removed"][number].to_numpy(),
            statistics=statistics.slice(number * n_columns, n_columns),
        )
        for number, sizes in enumerate(entries.select(_SIZES).iter_rows(named=True))
    ]

    def load_samples() -> list[ValueSample]:
        values = read_section(read_chunks, "values") if n_columns else pl.DataFrame()
        samples = []
        start = 0
        for column in header["columns"]:
            counts = values.slice(start, column["n_values"])
            samples.append(ValueSample(max_counted_values(n_columns), counts, column["hash_limit"]))
            start += column["n_values"]
        return samples

    return SegmentedDataset(schema, segments, read_section(read_chunks, "products"), load_samples, read_segment)
