"""Dictionary encoding of typed columns: polars series, NumPy arrays and lists of Python values.

Only a column's distinct values are turned into text. They are spelled as a CSV file of the same data would have them.
"""

import datetime
import json
import numbers
import re
import sys
import uuid
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from core.data.codes import encode_by_rank
from core.data.formats.sheets import MAX_EXACT_INTEGER, Declared, EncodedColumn, encode_values
from core.errors import InvalidInput, quote
from core.kernels import Array, kernel

TEXT = Declared("text")  # categories, unless an option asks for numbers or dates
NOMINAL = Declared("nominal")  # categories by their type, as booleans and enums are
DATES = Declared("date")
NUMBERS = Declared("numeric", decimal=".")
# For values that a float may not hold: 20-digit ids, infinities, or numbers among words. Their spelling decides.
MAYBE_NUMBERS = Declared(None, decimal=".")

_RUN_SAMPLE_ROWS = 1000
_MIN_MEAN_RUN_LENGTH = 2  # for it to pay to encode each run of equal texts once
_MAX_SLOTS_PER_ROW = 4  # of a lookup table for integers
_FRACTION_DIGITS = {"ms": 3, "us": 6, "ns": 9}
_UUID_BYTES = 16
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_LIST_TYPES = (list, tuple, set, frozenset, np.ndarray)


class ListColumn(NamedTuple):
    """A column with a list of items in each row."""

    lengths: Array  # int64, (n_rows,)
    items: EncodedColumn  # the lists, end to end; a missing list counts as a list of one missing item


def encode_series(series: pl.Series) -> EncodedColumn | ListColumn:
    """Encode a polars column of any type but a struct."""
    if series.dtype == pl.Object:
        return encode_objects(series.to_list())
    if series.dtype == pl.Array:
        series = series.arr.to_list()
    if series.dtype == pl.List:
        lengths = series.list.len().fill_null(1).to_numpy().astype(np.int64)
        return ListColumn(lengths, _encode_flat_series(series.filter(lengths > 0).explode()))
    return _encode_flat_series(series)


def to_basic_type(series: pl.Series) -> pl.Series:
    """Convert the types that a cast to text would round or refuse, where another type holds the same values."""
    dtype = series.dtype
    if isinstance(dtype, pl.BaseExtension):
        storage = series.ext.storage()
        if dtype.ext_name() == "arrow.bool8":
            return storage != 0
        # JSON and UUIDs are stored as they are meant. A number may be a code for something else, such as a month.
        return storage if storage.dtype in (pl.String, pl.Binary) else series
    if dtype == pl.Float16:
        return _widen_half_floats(series)
    if dtype == pl.Duration:
        return series.dt.total_seconds(fractional=True)
    if dtype == pl.Time:
        return series.dt.to_string("%H:%M:%S%.f")
    return series


def _widen_half_floats(series: pl.Series) -> pl.Series:
    """Convert to Float64 by the shortest spelling, so that 0.1 does not become 0.099975586. Whole numbers are exact."""
    exact = series.cast(pl.Float64).to_numpy()
    distinct, codes = np.unique(exact, return_inverse=True)
    shortest = distinct.astype(np.float16).astype(str).astype(np.float64)
    values = np.where(distinct == np.floor(distinct), distinct, shortest)
    return pl.Series(series.name, values[codes])


def spell_bytes(value: bytes) -> str:
    """Decode UTF-8. Sixteen bytes that are no text are a UUID, which polars gives as plain bytes."""
    if len(value) != _UUID_BYTES:
        return value.decode()
    if not _CONTROL_BYTES.search(value):
        with suppress(UnicodeDecodeError):
            return value.decode()
    return str(uuid.UUID(bytes=value))


def _encode_flat_series(series: pl.Series) -> EncodedColumn:
    series = to_basic_type(series)
    dtype = series.dtype
    if isinstance(dtype, pl.BaseExtension) or dtype == pl.Map:
        spellings = [None if value is None else _json_text(value) for value in series.to_list()]
        return _encode_texts(pl.Series(spellings, dtype=pl.String), NOMINAL)
    if dtype.is_nested():
        raise InvalidInput("too_deep", f"Column {quote(series.name)} is nested. A list may hold only plain items.")
    if dtype == pl.String:
        return _encode_texts(series, TEXT)
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        return _encode_texts(series.cast(pl.String), NOMINAL)
    if dtype == pl.Binary:
        return _encode_scalars(series.to_list())
    if dtype.is_float():
        codes, distinct = _factorize(series.fill_nan(None))
        return float_column(codes, distinct.cast(pl.String))

    codes, distinct = _factorize(series)
    if isinstance(dtype, pl.Datetime):
        zone = "%z" if dtype.time_zone else ""
        pattern = f"%Y-%m-%dT%H:%M:%S%.{_FRACTION_DIGITS[dtype.time_unit]}f{zone}"
        return EncodedColumn(codes, distinct.dt.to_string(pattern), DATES)
    texts = distinct.cast(pl.String)
    if dtype == pl.Date:
        return EncodedColumn(codes, texts, DATES)
    return EncodedColumn(codes, texts, MAYBE_NUMBERS if dtype.is_numeric() else NOMINAL)


def _encode_texts(series: pl.Series, declared: Declared) -> EncodedColumn:
    # In a column such as the order's id, equal values come in runs. Comparing neighbours is faster than hashing.
    sample = series.head(_RUN_SAMPLE_ROWS)
    run_lengths = None
    if _MIN_MEAN_RUN_LENGTH * len(sample.rle()) < len(sample):
        differs_from_previous = series.ne_missing(series.shift())
        run_starts = differs_from_previous.scatter(0, True).arg_true()
        run_bounds = run_starts.extend_constant(len(series), 1)
        run_lengths = run_bounds.diff(null_behavior="drop").to_numpy()
        series = series.gather(run_starts)
    categories = pl.Categories.random()  # a private dictionary; only its name is random
    categorical = series.cast(pl.Categorical(categories))
    codes = categorical.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    if run_lengths is not None:
        codes = np.repeat(codes, run_lengths)
    return EncodedColumn(codes, categories.to_series(), declared)


def _factorize(series: pl.Series) -> tuple[Array, pl.Series]:
    """Return each row's code, which is -1 for a null, and the distinct values."""
    if series.dtype.is_integer() and len(series) and not series.has_nulls():
        lowest: Any = series.min()
        highest: Any = series.max()
        span = highest - lowest + 1
        if span <= _MAX_SLOTS_PER_ROW * len(series) and max(abs(lowest), abs(highest)) < MAX_EXACT_INTEGER:
            integers = series.cast(pl.Int64).to_numpy()
            codes, distinct = _factorize_close_integers(integers, lowest, span)
            return codes, pl.Series(distinct)
    return encode_by_rank(series)


@kernel
def _factorize_close_integers(integers: Array, lowest: int, span: int) -> tuple[Array, Array]:
    """Factorize with a direct lookup table in place of hashing or sorting.

    `integers` is int64, (n_rows,), with values from `lowest` to below `lowest + span`. Returns the codes as int32,
    (n_rows,), and the distinct values as int64, in order of first appearance.
    """
    code_of = np.full(span, -1, np.int32)
    distinct = np.empty(min(span, len(integers)), np.int64)
    codes = np.empty(len(integers), np.int32)
    n_distinct = 0
    for row in range(len(integers)):
        slot = np.uint64(integers[row] - lowest)
        if code_of[slot] < 0:
            code_of[slot] = n_distinct
            distinct[n_distinct] = integers[row]
            n_distinct += 1
        codes[row] = code_of[slot]
    return codes, distinct[:n_distinct]


def float_column(codes: Array, texts: pl.Series) -> EncodedColumn:
    """A column of floats from their shortest spellings. If all are whole, 17850.0 is spelled 17850."""
    values = texts.cast(pl.Float64)
    if values.is_infinite().any():
        return EncodedColumn(codes, texts, MAYBE_NUMBERS)
    is_whole = (values == values.floor()) & (values.abs() < MAX_EXACT_INTEGER)
    if is_whole.all():
        texts = values.cast(pl.Int64).cast(pl.String)
    return EncodedColumn(codes, texts, NUMBERS)


def encode_array(array: Array) -> EncodedColumn | ListColumn:
    """Encode a NumPy array of one dimension."""
    if isinstance(array, np.ma.MaskedArray):
        return encode_objects(array.tolist())
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    kind = array.dtype.kind  # i and u are integers, b booleans, f floats, m durations and M dates
    if kind in "iu":
        return encode_series(pl.Series(array))
    if kind == "b":
        return EncodedColumn(array.astype(np.int32), pl.Series(["False", "True"]), NOMINAL)
    if kind == "m":
        return encode_array(array / np.timedelta64(1, "s"))
    if array.dtype == np.float16:
        return encode_series(pl.Series(array.astype(np.float32)).cast(pl.Float16))
    if kind not in "fM":
        return encode_objects(array.tolist())

    is_present = ~np.isnan(array)
    distinct, present_codes = np.unique(array[is_present], return_inverse=True)
    codes = np.full(len(array), -1, np.int32)
    codes[is_present] = present_codes
    if kind == "f":
        return float_column(codes, pl.Series(distinct.astype(str), dtype=pl.String))
    at_least_days = np.result_type(distinct.dtype, "datetime64[D]")  # a year or a month stands for its first day
    iso_dates = np.datetime_as_string(distinct.astype(at_least_days))
    return EncodedColumn(codes, pl.Series(iso_dates, dtype=pl.String), DATES)


def encode_objects(values: Sequence[Any]) -> EncodedColumn | ListColumn:
    """Encode a column of Python values, or of lists of them."""
    first = next((value for value in values if not is_missing(value)), None)
    if isinstance(first, _LIST_TYPES) and all(isinstance(row, _LIST_TYPES) or is_missing(row) for row in values):
        return encode_lists([[None] if is_missing(row) else row for row in values])
    if dict in map(type, values):
        values = [_json_text(value) if isinstance(value, dict) else value for value in values]
    return _encode_scalars(values)


def _json_text(value: Any) -> str:
    """Spell a value that has parts, such as a cell of a database's JSON column."""
    if isinstance(value, dict):
        value = {str(key): inner for key, inner in value.items()}
    return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)


def encode_lists(lists: Sequence[Collection[Any]]) -> ListColumn:
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    items = _encode_scalars(list(chain.from_iterable(lists)))
    return ListColumn(lengths, replace(items, declared=NOMINAL))


def _encode_scalars(values: Sequence[Any]) -> EncodedColumn:
    all_types = set(map(type, values))
    if all_types == {int}:
        with suppress(OverflowError):  # an integer beyond 64 bits takes the general way
            return _encode_flat_series(pl.Series(np.fromiter(values, np.int64, len(values))))
    if _mixes_booleans_and_numbers(all_types):
        values = [str(value) if isinstance(value, bool | np.bool_) else value for value in values]
    try:
        codes, distinct = encode_values(values)
    except TypeError as error:
        nested = next((value for value in values if not isinstance(value, Hashable)), "a nested value")
        raise InvalidInput("too_deep", f"The data has {quote(nested)} where a single value belongs.") from error

    types = {type(value) for value in distinct if not is_missing(value)}
    if types and _all_subclasses(types, (float, np.floating)):
        spellings = [None if is_missing(value) else str(value) for value in distinct]
        return float_column(codes, pl.Series(spellings, dtype=pl.String))
    texts = pl.Series([_spell(value) for value in distinct], dtype=pl.String)
    return EncodedColumn(codes, texts, _declare(types))


def _mixes_booleans_and_numbers(types: set[type]) -> bool:
    """Whether True and 1, or False and 0, might be given one code, since Python holds them equal."""
    other_types = types - {bool, np.bool_}
    return other_types != types and any(issubclass(other, numbers.Number) for other in other_types)


def _declare(types: set[type]) -> Declared:
    if _all_subclasses(types, (str, bytes)):
        return TEXT
    if _all_subclasses(types, (datetime.date, np.datetime64)):
        return DATES
    has_numbers = any(issubclass(other, numbers.Real | Decimal) for other in types - {bool})
    return MAYBE_NUMBERS if has_numbers else NOMINAL


def _all_subclasses(types: Iterable[type], bases: tuple[type, ...]) -> bool:
    return all(issubclass(candidate, bases) for candidate in types)


def _spell(value: Any) -> str | None:
    if type(value) is str:
        return value
    if is_missing(value):
        return None
    if isinstance(value, bytes):
        return spell_bytes(value)
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return str(value)


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, NaT or pandas.NA."""
    if value is None:
        return True
    if isinstance(value, float | np.floating | Decimal | np.datetime64 | np.timedelta64):
        return bool(value != value)
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)
