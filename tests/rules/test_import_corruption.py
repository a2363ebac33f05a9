"""A file with any one field corrupted is refused cleanly, or can be used in every way."""

import copy
import io
import json
import math
import os
import random
import sqlite3
import zipfile
from collections import Counter
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import numpy as np
import orjson
import polars as pl
import pytest
from lxml import etree

import core
from core.errors import InvalidInput, RulemineError
from core.exports import EXPORTS
from core.exports.importing import import_ruleset
from core.exports.loaded import LoadedRuleSet
from core.exports.sql_values import identifier
from core.jobs.examples import orders_csv
from core.rules.parquet_size import expanded_size
from core.rules.views import as_objects, measures_to_show
from core.store import plain_rules
from tests.rules.support import exported
from tests.support import read, run

JOBS = {
    "cba": ("train", {"target": "class", "method": "cba", "missing_as_value": True}),
    "scorecard": ("train", {"target": "class", "method": "scorecard"}),
    "arc_pan": ("train", {"target": "class", "method": "arc_pan"}),
    "rcbt": ("train", {"target": "class", "method": "rcbt"}),
    "weka": ("weka_apriori", {"options": "-N 5"}),
    "shop": ("significant", {}),
}
TEXTS = ["", "text", "a\0b", "\a", "'); --", "class", "day", "in", "=", "has", "missing", "date", "numeric", "sum"]
FLOATS = [math.nan, math.inf, -math.inf, 1e308, -1e308, 1e12, 0.5, 0.0]
INTEGERS = [-1, 0, 1, 3, 2**31, 2**32 + 1, 2**63 - 1]
JSON_VALUES = [None, True, *TEXTS, *FLOATS, *INTEGERS, 10**30, [], [[]], ["x", "x"], {}, {"x": None}]
TRIALS_PER_FIELD = int(os.environ.get("RULEMINE_FUZZ_EXAMPLES", 1))


def table_csv():
    rng = random.Random(1)
    lines = ["size,day,tier,job,class"]
    for _ in range(120):
        size = rng.randint(0, 99)
        month = rng.randint(1, 12)
        tier = rng.choice("12")
        job = rng.choice(["clerk", "cook", ""])
        is_positive = size > 80 or month > 10 or (tier == "2" and job != "cook")
        lines.append(f"{size},2024-{month:02}-15,{tier},{job},{'yes' if is_positive else 'no'}")
    return "\n".join(lines)


@cache
def parts_of(job):
    """The entries of a valid file, as JSON and as frames."""
    kind, params = JOBS[job]
    if job == "shop":
        dataset, _ = read(orders_csv(60), basket_column="order", item_column="product", label_column="country")
    else:
        dataset, _ = read(table_csv())
    archive = zipfile.ZipFile(io.BytesIO(exported(run(kind, dataset, **params).ruleset, "rulemine")))
    parts = {name: pl.read_parquet(archive.read(name)) for name in archive.namelist() if name != "info.json"}
    assert len(parts["rules/0.parquet"])
    return parts | {"info.json": json.loads(archive.read("info.json"))}


def as_parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def zipped(parts, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, part in parts.items():
            if isinstance(part, pl.DataFrame):
                part = as_parquet(part)
            archive.writestr(name, part if isinstance(part, bytes) else json.dumps(part))
    return file.getvalue()


def paths_in(value, path=()):
    """Yield the path of every member of a JSON value, though only of the first entry of a list."""
    members = {}
    if isinstance(value, dict):
        members = value
    elif isinstance(value, list):
        members = dict(enumerate(value[:1]))
    for key, member in members.items():
        yield (*path, key)
        yield from paths_in(member, (*path, key))


def corrupt_json(info, path, rng):
    info = copy.deepcopy(info)
    parent = info
    for key in path[:-1]:
        parent = parent[key]
    if rng.random() < 0.1:
        del parent[path[-1]]
    else:
        parent[path[-1]] = rng.choice(JSON_VALUES)
    return info


def corrupt_cell(cell, dtype, rng):
    """Return an extreme value of the same type."""
    if dtype.is_nested():
        members = list(cell or [None])
        members[rng.randrange(len(members))] = corrupt_cell(None, dtype.inner, rng)
        return members if dtype == pl.Array else rng.choice([members, members * 2, [], None])
    if dtype == pl.Boolean:
        return rng.choice([None, not cell])
    if dtype == pl.String:
        return rng.choice([None, *TEXTS])
    return rng.choice([None, *(FLOATS if dtype.is_float() else INTEGERS)])


def corrupt_column(frame, name, rng):
    column = frame[name]
    action = rng.choice(["cell", "cell", "cell", "cell", "type", "drop", "rename", "repeat"])
    if action == "drop":
        return frame.drop(name)
    if action == "rename":
        return frame.rename({name: rng.choice(["other", "rank", "support", "p_value", "^a$"])})
    if action == "type":
        value = rng.choice([None, True, "text", 1, 0.5, math.nan, [1], [0.5], ["text"], {"x": 1}])
        return frame.with_columns(pl.Series(name, [value] * len(frame)))
    cells = column.to_list()
    row = rng.choice(column.is_not_null().arg_true().to_list() or [0])
    cells[row] = rng.choice(cells) if action == "repeat" else corrupt_cell(cells[row], column.dtype, rng)
    dtype = pl.Int64 if column.dtype.is_integer() else column.dtype
    if dtype == pl.List(pl.Int32):
        dtype = pl.List(pl.Int64)
    return frame.with_columns(pl.Series(name, cells, dtype))


def corruptions(parts, rng):
    """Yield the name of each field, with the parts after it has been corrupted."""
    has_report = parts["info.json"]["kind"] == "weka_apriori"
    for path in paths_in(parts["info.json"]):
        if path[0] in ("params", "details") and len(path) > 1 and not has_report:
            continue  # Nothing else looks inside these.
        yield path, parts | {"info.json": corrupt_json(parts["info.json"], path, rng)}
    for entry, frame in parts.items():
        if entry != "info.json" and len(frame):
            for name in frame.columns:
                yield (entry, name), parts | {entry: corrupt_column(frame, name, rng)}


def check_query(query, columns):
    """SQLite would take a bare nan, inf or None for a column that does not exist."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE input ({', '.join(map(identifier, ['id', *columns]))})")
        connection.execute("INSERT INTO input (id) VALUES (1)")
        assert len(connection.execute(query).fetchall()) == 1


def use_in_every_way(ruleset):
    """A way that does not suit the rule set may be refused, but nothing else may go wrong."""
    info = ruleset.info
    orjson.dumps(info.model_dump(mode="json"))
    orjson.dumps(as_objects(ruleset, np.arange(info.n_rules), measures_to_show([], info.measures)))
    plain_rules.rows_of(ruleset, ruleset.chunk(0), number=0, max_rules=100, is_postgres=True)
    loaded = LoadedRuleSet(ruleset)
    with suppress(InvalidInput):
        loaded.recommend([[], *([name] for name in ruleset.vocabulary.names)], fill="popular")
    rows = [{}, {"size": 90, "day": "2024-12-15", "tier": 2, "job": "clerk"}, {"size": "x", "day": "x", "job": 1}]
    for threshold in (None, 0.5):
        with suppress(InvalidInput):
            loaded.predict(rows, threshold=threshold)
    for name in EXPORTS:
        try:
            content = exported(ruleset, name)
        except InvalidInput as error:
            assert error.code == "unsupported_format"
            continue
        if name == "sql":
            check_query(content.decode(), info.columns)
        elif name == "pmml":
            etree.fromstring(content)


@pytest.mark.parametrize("job", JOBS)
def test_a_corrupted_file_is_refused_cleanly_or_is_fully_usable(job):
    use_in_every_way(import_ruleset(io.BytesIO(zipped(parts_of(job)))))
    rng = random.Random(job)
    outcomes = Counter()
    for _ in range(TRIALS_PER_FIELD):
        for field, parts in corruptions(parts_of(job), rng):
            try:
                ruleset = import_ruleset(io.BytesIO(zipped(parts)))
            except RulemineError as error:
                assert error.code == "invalid_ruleset" or field == ("format_version",)
                outcomes["refused"] += 1
                continue
            try:
                use_in_every_way(ruleset)
            except Exception as error:
                error.add_note(f"The corrupted field is {field}.")
                raise
            outcomes["usable"] += 1
    assert outcomes["refused"] and outcomes["usable"]


def where(operator, name, value):
    """An expression that sets a field of the items with this operator."""
    return pl.when(pl.col("operator") == operator).then(value).otherwise(pl.col(name)).alias(name)


IS_DATE = pl.col("column") == "day"


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (pl.col("number").cast(pl.String), "number has the wrong type"),
        (pl.col("number") * math.nan, "number is not finite"),
        (pl.col("number") * math.inf, "number is not finite"),
        (pl.col("number").fill_null(1.0), "number does not suit its operator"),
        (where("=", "number", 1.0), "a column of categories has a number"),
        (where("=", "number", None), "has no number"),
        (where("in", "low", None), "an item has no low"),
        (where("in", "low", math.nan), "ends are not in order"),
        (where("in", "low", pl.col("high") + 1), "ends are not in order"),
        (where("in", "column", pl.lit("job")), "a column of categories has an interval"),
        (pl.when(IS_DATE).then(pl.col("low", "high") * 1000).otherwise(pl.col("low", "high")), "outside the years"),
        (pl.lit("a\0b").alias("label"), "label has a NUL"),
        (pl.all().first(), "the same condition"),
    ],
)
def test_a_fault_in_an_item_is_named(change, fault):
    parts = parts_of("weka")
    with pytest.raises(InvalidInput, match=fault):
        core.load_ruleset(zipped(parts | {"items/0.parquet": parts["items/0.parquet"].with_columns(change)}))


@pytest.mark.parametrize("change", [{"details": {}}, {"params": {}}, {"params": {"options": "-Q"}}])
def test_what_wekas_report_reads_is_checked(change):
    parts = parts_of("weka")
    with pytest.raises(InvalidInput) as raised:
        core.load_ruleset(zipped(parts | {"info.json": parts["info.json"] | change}))
    assert raised.value.code == "invalid_ruleset"


def test_a_file_that_was_zipped_again_opens_unless_it_expands_too_far():
    parts = parts_of("cba")
    assert len(core.load_ruleset(zipped(parts, zipfile.ZIP_DEFLATED))) == parts["info.json"]["n_rules"]
    padded = json.dumps(parts["info.json"]).encode() + b" " * 2**25
    with pytest.raises(InvalidInput, match="expands too far"):
        core.load_ruleset(zipped(parts | {"info.json": padded}, zipfile.ZIP_DEFLATED))
    with pytest.raises(InvalidInput, match="other than deflate"):
        core.load_ruleset(zipped(parts, zipfile.ZIP_BZIP2))


def test_a_chunk_of_very_many_equal_values_is_refused():
    many = pl.select(count=pl.repeat(True, 120_000_000))
    with pytest.raises(InvalidInput, match="expands too far"):
        core.load_ruleset(zipped(parts_of("cba") | {"rules/0.parquet": many}))


def test_a_long_text_that_is_stored_once_counts_each_time_that_it_is_used():
    parts = parts_of("shop")
    items = pl.concat([parts["items/0.parquet"].head(1)] * 4000)
    names = pl.Series("name", ["x" * 100_000]).gather([0] * len(items))
    with pytest.raises(InvalidInput, match="expands too far"):
        core.load_ruleset(zipped(parts | {"items/0.parquet": items.with_columns(names)}))


def test_the_expanded_size_counts_the_values_inside_lists():
    one_long_list = pl.DataFrame({"list": [[7] * 100_000]})
    assert 800_000 <= expanded_size(as_parquet(one_long_list)) <= 2_000_000


def test_the_file_of_the_first_release_is_usable():
    with (Path(__file__).parents[1] / "promises/format1/churn.rulemine").open("rb") as file:
        ruleset = import_ruleset(file)
        assert ruleset.info.n_rules
        use_in_every_way(ruleset)
