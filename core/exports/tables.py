"""A stream of frames as a file: JSON Lines, CSV or Parquet."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orjson
import polars as pl

_BLOCK_BYTES = 1 << 20
_FORMULA_START = r"^[=+\-@\t\r]"
_PLAIN_NUMBER = r"^[+-]?[0-9.,]*$"


class TableFormat(NamedTuple):
    """A file format for tables. `write` takes frames with the same columns, and yields the file in blocks.

    Some blocks may be empty. They let the caller stop a writer that has nothing to give yet.
    """

    media_type: str
    write: Callable[[Iterable[pl.DataFrame]], Iterator[bytes]]


def _json_text(value: pl.Expr, dtype: Any) -> pl.Expr:
    """Return an expression for a value's JSON. Polars' own would write infinity as null, like an undefined value."""
    if isinstance(dtype, pl.Struct):
        return _json_object_text(value, dtype)
    # Polars encodes only structs, so the value is wrapped in one, and the wrapping is cut from the text.
    wrapped = pl.struct(v=value).struct.json_encode()
    text = wrapped.str.slice(len('{"v":')).str.strip_suffix("}")
    if dtype.is_float():
        infinity = pl.when(value > 0).then(pl.lit('"Infinity"')).otherwise(pl.lit('"-Infinity"'))
        return pl.when(value.is_infinite()).then(infinity).otherwise(text)
    return text


def _json_object_text(value: pl.Expr, dtype: pl.Struct) -> pl.Expr:
    pieces = [pl.lit("{")]
    for i, field in enumerate(dtype.fields):
        separator = "," if i > 0 else ""
        key = orjson.dumps(field.name).decode()
        pieces.append(pl.lit(f"{separator}{key}:"))
        pieces.append(_json_text(value.struct[i], field.dtype))
    pieces.append(pl.lit("}"))
    return pl.concat_str(pieces)


def _write_jsonl(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for frame in frames:
        rows = frame.to_struct("row")
        if len(rows):
            lines = _json_text(pl.col("row"), rows.dtype)
            text = rows.to_frame().select(lines.str.join("\n")).item()
            yield text.encode() + b"\n"


def flatten(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn each struct's fields into columns. Those of `measures` keep their names; others are named struct.field.

    Of two columns with one name the first is kept, as when log10_p is both stored and asked for as a measure.
    """
    columns: dict[str, pl.Series] = {}
    for column in frame:
        if not isinstance(column.dtype, pl.Struct):
            columns.setdefault(column.name, column)
            continue
        prefix = "" if column.name == "measures" else f"{column.name}."
        for field in column.struct.unnest():
            columns.setdefault(prefix + field.name, field)
    return pl.DataFrame(columns)


def lists_as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn lists into the text of JSON arrays, which no item's spelling can make ambiguous."""
    texts = []
    for position, (name, dtype) in enumerate(frame.schema.items()):
        if dtype.is_nested():
            # A column is chosen by position, because polars takes a name such as ^a$ for a pattern.
            texts.append(_json_text(pl.nth(position), dtype).alias(name))
    return frame.with_columns(texts)


def _escape_formulas(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before a text that starts like a formula, which a spreadsheet would otherwise run."""
    is_formula = text.str.contains(_FORMULA_START) & ~text.str.contains(_PLAIN_NUMBER)
    return pl.when(is_formula).then(pl.lit("'") + text).otherwise(text).name.keep()


def _write_csv(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for number, frame in enumerate(frames):
        flat = lists_as_text(flatten(frame))
        if number == 0:
            # The header is written as a row, since the columns' names need escaping too.
            names = pl.DataFrame({"name": flat.columns}).select(_escape_formulas(pl.col("name")))
            yield names.transpose().write_csv(include_header=False).encode()
        escaped = flat.with_columns(_escape_formulas(pl.col(pl.String)))
        yield escaped.write_csv(include_header=False).encode()


def _write_parquet(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """Write each frame to a file and then join the files, so that the table is never in memory whole."""
    with TemporaryDirectory() as scratch:
        chunk_paths = []
        for number, frame in enumerate(frames):
            chunk_path = Path(scratch, str(number))
            flatten(frame).write_parquet(chunk_path, compression="lz4")
            chunk_paths.append(chunk_path)
            yield b""
        joined_path = Path(scratch, "joined")
        pl.scan_parquet(chunk_paths).sink_parquet(joined_path)
        yield from blocks_of(joined_path)


def blocks_of(path: Path) -> Iterator[bytes]:
    """Yield a file's bytes in blocks."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            yield block


TABLE_FORMATS = {
    "jsonl": TableFormat("application/x-ndjson", _write_jsonl),
    "csv": TableFormat("text/csv; charset=utf-8", _write_csv),
    "parquet": TableFormat("application/vnd.apache.parquet", _write_parquet),
}
