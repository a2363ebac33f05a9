"""Whatever is uploaded is read or refused: nothing else is raised. RULEMINE_FUZZ_EXAMPLES sets how much is tried."""

import gzip
import io
import json
import os
import random
import zipfile
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.profile import item_counts, profile_of
from core.data.storage import dataset_chunks
from core.errors import InvalidInput, TooLarge
from tests.data.test_binary_formats import CSV, ROWS, parquet, workbook
from tests.support import read

EXAMPLES = 10 * int(os.environ.get("RULEMINE_FUZZ_EXAMPLES", 10))
TABLE = pl.read_csv(CSV.encode())
FILES = {
    "csv": CSV.encode(),
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "json": json.dumps(TABLE.to_dicts()).encode(),
    "arff": b"@relation r\n@attribute code {a,'b c'}\n@attribute day date\n@data\na,2024-01-02\n{0 'b c'}\n?,?\n",
    "xlsx": workbook(data=ROWS),
    "parquet": parquet(TABLE),
}
PIECES = [
    *',;\t| \n\n\r"[]{}:?-.%\0\ufeff',
    "code",
    "day",
    "a",
    "1",
    "1e999",
    "1,5",
    "007",
    "01/02/2024",
    "9999-12-31",
    "null",
    "Total",
    "sep=;",
    "é",
    "\\ud800",
]
OPTIONS = st.sampled_from(
    [{}, {"basket_column": "code", "item_column": "day"}, {"fold_case": True, "skip_rows": 1}, {"encoding": "utf-16"}]
    + [{"layout": layout} for layout in ("baskets", "table", "one_hot")]
)


def upload(data, options):
    """All that a worker does with an upload."""
    with suppress(InvalidInput, TooLarge):
        dataset, notices = read(data, **options)
        assert profile_of(dataset, list(notices.values())).model_dump_json() and list(dataset_chunks(dataset))
        assert item_counts(dataset)["count"].sum() >= 0 < dataset.n_rows


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 2, 10])):
        place, is_text = rng.randrange(len(data)), rng.random() < 0.7 and data.isascii()
        data[place : place + 1] = rng.choice(PIECES).encode() if is_text else rng.randbytes(1)
    return bytes(data[: rng.choice([None, None, None, len(data) // 2])])


@settings(max_examples=3 * EXAMPLES)
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join), OPTIONS)
def test_any_bytes(data, options):
    upload(data, options)


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=EXAMPLES)
@given(st.integers(0, 10**9), OPTIONS)
def test_a_damaged_file(name, seed, options):
    upload(damage(FILES[name], random.Random(seed)), options)


@settings(max_examples=EXAMPLES)
@given(st.integers(0, 10**9))
def test_a_sound_zip_with_a_damaged_sheet(seed):
    packed, file, rng = zipfile.ZipFile(io.BytesIO(FILES["xlsx"])), io.BytesIO(), random.Random(seed)
    with zipfile.ZipFile(file, "w") as damaged:
        for name in packed.namelist():
            hit = "sheet1" in name or rng.random() < 0.1
            damaged.writestr(name, damage(packed.read(name), rng) if hit else packed.read(name))
    upload(file.getvalue(), {})
