"""A stream of frames as a file: JSON Lines, CSV or Parquet."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orjson
import polars as pl


class TableFormat(NamedTuple):
    media_type: str
    write: Callable[[Iterable[pl.DataFrame]], Iterator[bytes]]


def _json_text(value: pl.Expr, dtype: Any) -> pl.Expr:
    """Polars would write infinity as null, like an undefined value."""
    if isinstance(dtype, pl.Struct):
        parts = [pl.lit("{")]
        for number, field in enumerate(dtype.fields):
            key = "," * (number > 0) + orjson.dumps(field.name).decode() + ":"
            parts += [pl.lit(key), _json_text(value.struct[number], field.dtype)]
        return pl.concat_str(*parts, pl.lit("}"))
    text = pl.struct(v=value).struct.json_encode().str.slice(len('{"v":')).str.strip_suffix("}")
    if dtype.is_float():
        infinity = pl.when(value > 0).then(pl.lit('"Infinity"')).otherwise(pl.lit('"-Infinity"'))
        return pl.when(value.is_infinite()).then(infinity).otherwise(text)
    return text


def _jsonl(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for frame in frames:
        rows = frame.to_struct("row")
        if len(rows):
            yield rows.to_frame().select(_json_text(pl.col("row"), rows.dtype).str.join("\n")).item().encode() + b"\n"


def flatten(frame: pl.DataFrame) -> pl.DataFrame:
    """A struct's fields become columns. Those of `measures` keep their names; others are named struct.field."""
    columns: dict[str, pl.Series] = {}
    for column in frame:
        for part in column.struct.unnest() if isinstance(column.dtype, pl.Struct) else [column]:
            plain = part is column or column.name == "measures"
            columns.setdefault(part.name if plain else f"{column.name}.{part.name}", part)
    return pl.DataFrame(columns)


def lists_as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists become JSON arrays, which no item's spelling can make ambiguous."""
    lists = [(number, name, dtype) for number, (name, dtype) in enumerate(frame.schema.items()) if dtype.is_nested()]
    return frame.with_columns(_json_text(pl.nth(number), dtype).alias(name) for number, name, dtype in lists)


def _defuse(text: pl.Expr) -> pl.Expr:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    formula = text.str.contains(r"^[=+\-@\t\r]") & ~text.str.contains(r"^[+-]?[0-9.,]*$")
    return pl.when(formula).then(pl.lit("'") + text).otherwise(text).name.keep()


def _csv(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for number, frame in enumerate(frames):
        flat = lists_as_text(flatten(frame))
        if number == 0:
            names = pl.DataFrame({"name": flat.columns}).select(_defuse(pl.col("name")))
            yield names.transpose().write_csv(include_header=False).encode()
        yield flat.with_columns(_defuse(pl.col(pl.String))).write_csv(include_header=False).encode()


def _parquet(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    with TemporaryDirectory() as scratch:
        parts, whole = [], Path(scratch, "whole")
        for number, frame in enumerate(frames):
            parts.append(Path(scratch, str(number)))
            flatten(frame).write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts).sink_parquet(whole)
        yield from blocks_of(whole)


def blocks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


TABLE_FORMATS = {
    "jsonl": TableFormat("application/x-ndjson", _jsonl),
    "csv": TableFormat("text/csv; charset=utf-8", _csv),
    "parquet": TableFormat("application/vnd.apache.parquet", _parquet),
}
