"""Whatever is uploaded is read or refused: nothing else is raised. RULEMINE_FUZZ_EXAMPLES sets how much is tried."""

import gzip
import io
import json
import os
import random
import zipfile
from collections import Counter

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
OPTIONS = [
    {},
    {"basket_column": "code", "item_column": "day"},
    {"fold_case": True, "skip_rows": 1},
    {"encoding": "utf-16"},
    {"layout": "baskets"},
    {"layout": "table"},
    {"layout": "one_hot"},
]


def upload(data, options):
    """Do all that a worker does with an upload, and return "read" or "refused"."""
    try:
        dataset, notices = read(data, **options)
    except (InvalidInput, TooLarge) as error:
        assert error.code and error.detail
        return "refused"
    profile = profile_of(dataset, list(notices.values()))
    assert json.loads(profile.model_dump_json())["n_rows"] == dataset.n_rows > 0
    assert list(dataset_chunks(dataset))
    assert (item_counts(dataset)["count"] <= dataset.n_rows).all()
    return "read"


def damage(data, rng):
    """Replace a few bytes, and sometimes cut off the second half."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 2, 10])):
        place = rng.randrange(len(data))
        with_text = rng.random() < 0.7 and data.isascii()
        data[place : place + 1] = rng.choice(PIECES).encode() if with_text else rng.randbytes(1)
    if rng.random() < 0.25:
        del data[len(data) // 2 :]
    return bytes(data)


def assert_some_read_and_some_refused(outcomes):
    """Either outcome alone would show that the inputs never reach the code behind the other."""
    counts = Counter(outcomes)
    assert counts["read"] and counts["refused"], counts


@pytest.mark.parametrize("name", FILES)
def test_the_files_are_read_before_they_are_damaged(name):
    assert upload(FILES[name], {}) == "read"
    assert read(FILES[name], basket_column="code", item_column="day")[0].layout == "order_lines"


def test_any_bytes():
    outcomes = []

    @settings(max_examples=3 * EXAMPLES)
    @given(
        st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from(OPTIONS)
    )
    def try_upload(data, options):
        outcomes.append(upload(data, options))

    try_upload()
    assert_some_read_and_some_refused(outcomes)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file(name):
    outcomes = []
    for seed in range(EXAMPLES):
        rng = random.Random(seed)
        data = damage(FILES[name], rng)
        if name == "gzip" and seed % 2:
            # The checksum catches nearly all damage to the archive, so half of the damage is done before packing.
            data = gzip.compress(damage(FILES["csv"], rng))
        outcomes.append(upload(data, rng.choice(OPTIONS)))
    assert_some_read_and_some_refused(outcomes)


def test_a_sound_zip_with_a_damaged_sheet():
    archive = zipfile.ZipFile(io.BytesIO(FILES["xlsx"]))
    outcomes = []
    for seed in range(EXAMPLES):
        rng = random.Random(seed)
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as damaged:
            for name in archive.namelist():
                content = archive.read(name)
                is_hit = "sheet1" in name or rng.random() < 0.1
                damaged.writestr(name, damage(content, rng) if is_hit else content)
        outcomes.append(upload(file.getvalue(), {}))
    assert_some_read_and_some_refused(outcomes)
