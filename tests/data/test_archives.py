"""A zip archive that holds one file is read as that file is."""

import gzip
import io
import zipfile

import polars as pl
import pytest

from core.data.options import ReadLimits
from core.errors import InvalidInput, TooLarge
from tests.data.test_binary_formats import CSV, ROWS, parquet, seen, workbook
from tests.support import read


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def encrypted():
    data = bytearray(zipped({"a.csv": CSV}))
    flags_position = data.index(b"PK\x01\x02") + 8  # in the central directory
    data[flags_position] |= 1
    return bytes(data)


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        gzip.compress(CSV.encode()),
        zipped({"inner.csv": CSV}),
        workbook(data=ROWS),
        parquet(pl.DataFrame({"a": ["x", "y"]})),
        '[["tea", "jam"]]',
        "@relation r\n@attribute a {x,y}\n@data\nx\n",
    ],
    ids=["csv", "gzip", "zip", "xlsx", "parquet", "json", "arff"],
)
def test_the_one_file_is_read_whatever_macos_adds(content):
    files = {"export/": "", "export/data": content, "export/.DS_Store": "x", "__MACOSX/export/._data": "x"}
    assert seen(zipped(files)) == seen(content)


def test_a_name_is_never_a_path(tmp_path):
    assert seen(zipped({str(tmp_path / "orders.csv"): CSV})) == seen(CSV)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"a.csv": CSV, "b.csv": CSV}), "2 files: 'a.csv', 'b.csv'"),
        (zipped({}), "holds no file"),
        (encrypted(), "encrypted"),
        (zipped({"a.csv": CSV})[:-30], "damaged"),
        (zipped({"a.csv": CSV}, zipfile.ZIP_STORED).replace(b"0042", b"0043"), "damaged"),
        (zipped({"a.csv": CSV}, zipfile.ZIP_BZIP2), "another method"),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": CSV})})})}), "more than 3 times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_archives_are_refused_with_the_cause(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(data)


def test_the_limit_on_the_unpacked_size_holds():
    with pytest.raises(TooLarge, match="max_decompressed_bytes"):
        read(zipped({"a.csv": "a,b\n" * 1000}), ReadLimits(max_decompressed_bytes=3999))
