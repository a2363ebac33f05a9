"""Each export, in the program that it is for."""

import csv
import io
import json
import random
import sqlite3
import zipfile
from contextlib import closing

import openpyxl
import polars as pl
import psycopg
import pytest
from lxml import etree

import core
from core.jobs.examples import customers_csv, orders_csv
from tests.client import ok, problem
from tests.servers import program

HOSTILE = ["=1+1", "'); drop table input; --", "<script>alert(1)</script>", "<r>&</r>", 'a,"b" \\ 100%']
PMML = {"p": "http://www.dmg.org/PMML-4_4"}


def export(api, result, format, **params):
    return api.get(f"/v1/rulesets/{result['ruleset_id']}/export", params={"format": format} | params)


def exported(api, result, format, **params):
    response = export(api, result, format, **params)
    assert response.is_success, response.text
    return response.content


def as_csv(rows):
    return pl.DataFrame(rows).write_csv()


def awkward_rows():
    """Hostile names and values, three classes, dates, booleans and gaps."""
    rng, rows = random.Random(3), []
    for _ in range(400):
        word, size, month, flag = (
            rng.choice(HOSTILE),
            rng.randint(0, 99) / 10,
            rng.randint(1, 12),
            rng.random() < 0.5,
        )
        label = HOSTILE[0] if word in HOSTILE[1:3] and flag else HOSTILE[1] if size > 6 or month > 9 else HOSTILE[2]
        row = {'it\'s "x"': word, "size": str(size), "day": f"2024-{month:02}-15", "flag": str(flag).upper()}
        rows.append({name: None if rng.random() < 0.05 else value for name, value in row.items()} | {"class": label})
    return rows


def table_rows(shared, name):
    with (shared / f"data/tables/{name}.csv").open() as file:
        return [{name: value or None for name, value in row.items()} for row in csv.DictReader(file)]


def scored(connection, query, rows, types):
    mark = "?" if isinstance(connection, sqlite3.Connection) else "%s"
    rows, types = [{"n": number} | row for number, row in enumerate(rows)], types | {"n": "INTEGER"}
    columns = ", ".join('"{}" {}'.format(name.replace('"', '""'), types.get(name, "TEXT")) for name in rows[0])
    connection.execute("DROP TABLE IF EXISTS input")
    connection.execute(f"CREATE TABLE input ({columns})")
    insert = f"INSERT INTO input VALUES ({', '.join([mark] * len(rows[0]))})"
    connection.cursor().executemany(insert, [list(row.values()) for row in rows])
    return [row[1:] for row in sorted(connection.execute(query), key=lambda row: row[0])]


@pytest.fixture(scope="module")
def databases(postgres):
    with (
        closing(sqlite3.connect(":memory:")) as lite,
        psycopg.connect(postgres.new_database(), autocommit=True) as full,
    ):
        yield lite, full


def check_sql(api, databases, rows, method, **params):
    dataset = api.upload(as_csv(rows))
    model = api.run("train", dataset, target="class", method=method, **params)
    query, predictions = exported(api, model, "sql").decode(), api.predict(model, *rows)
    assert len({prediction["label"] for prediction in predictions}) > 1
    typed = {c["name"]: {"numeric": "REAL", "date": "DATE"}.get(c["type"], "TEXT") for c in dataset["columns"]}
    classifier = ok(api.get(f"/v1/rulesets/{model['ruleset_id']}"))["classifier"]
    positive = classifier["positive_class"]
    for connection in databases:
        for types in ({}, typed | {"flag": "BOOLEAN"}):
            found = scored(connection, query, rows, types)
            assert [row[-1] for row in found] == [prediction["label"] for prediction in predictions]
            if classifier["probabilities"] and positive is not None:
                assert [row[-2] for row in found] == pytest.approx([p["scores"][positive] for p in predictions])


@pytest.mark.parametrize("name", ["german", "hepatitis"])
@pytest.mark.parametrize("method", ["scorecard", "cba", "significant"])
def test_sql_gives_the_services_labels_on_public_tables(local, databases, shared, name, method):
    check_sql(local, databases, table_rows(shared, name), method)


@pytest.mark.parametrize("method", ["scorecard", "cba", "significant", "cmar", "cccs", "farmer", "rcbt"])
def test_sql_keeps_text_as_text_and_reads_dates_and_gaps(local, databases, method):
    check_sql(local, databases, awkward_rows(), method, missing_as_value=method == "cba")


def test_sql_reads_numbers_that_are_kept_as_text_as_the_service_does(local, databases):
    model = local.run(
        "train", local.upload("x;class\n" + "1,5;a\n2,5;a\n1.200,5;b\n" * 20), target="class", method="cba"
    )
    rows = [{"x": value} for value in ("1.200,5", " 1200.5 ", "?", "", "many", "1,5", None, "1500 - 2000", "1.2005e+3")]
    for connection in databases:
        found = scored(connection, exported(local, model, "sql").decode(), rows, {})
        assert [row[-1] for row in found] == [p["label"] for p in local.predict(model, *rows)] == list("bbaaaaaab")
    assert exported(local, model, "sql", table='crm.a"b').endswith(b'FROM "crm"."a""b" AS t\n')


@pytest.mark.parametrize(
    ("positive", "negative", "marks"),
    [
        ("${}", "-${}", ",."),
        ("£{}", "(£{})", ",."),
        ("{} €", "{}-", ".,"),
        ("{}%", "−{}%", "'."),
        ("{}", "({})", "\u202f,"),
    ],
)
def test_sql_reads_every_spelling_of_a_number_that_an_upload_does(local, databases, positive, negative, marks):
    def spell(number):
        digits = f"{abs(number):,.2f}".translate(str.maketrans(",.", marks))
        return (negative if number < 0 else positive).format(digits)

    numbers = [sign * size * 7.25 for sign in (1, -1) for size in range(1, 400, 3)]
    rows = [{"x": spell(n), "class": "low" if n < -1500 else "mid" if n < 1200 else "high"} for n in numbers]
    query = exported(local, local.run("train", local.upload(as_csv(rows)), target="class", method="cba"), "sql")
    own = [row | {"x": number} for row, number in zip(rows, numbers, strict=True)]
    for connection in databases:
        for given, types in ((rows, {}), (own, {"x": "REAL"})):
            found = scored(connection, query.decode(), given, types)
            assert [row[-1] for row in found] == [row["class"] for row in rows]


def valid_pmml(shared, content):
    document = etree.fromstring(content)
    etree.XMLSchema(file=str(shared / "data/real/pmml-4-4.xsd")).assertValid(document)
    return document


@pytest.mark.parametrize("name", ["german", "hepatitis", "awkward"])
def test_an_outside_scorer_gives_the_services_labels_from_pmml(local, shared, name):
    program("java")
    from pypmml import Model

    rows = awkward_rows() if name == "awkward" else table_rows(shared, name)
    options = {"ignore_columns": ["day"], "missing_as_value": True} if name == "awkward" else {}
    model = local.run("train", local.upload(as_csv(rows)), target="class", method="cba", **options)
    content = exported(local, model, "pmml")
    valid_pmml(shared, content)
    found = json.loads(Model.fromString(content.decode()).predict(json.dumps(rows)))
    assert [row["predicted_class"] for row in found] == [p["label"] for p in local.predict(model, *rows)]


@pytest.fixture(scope="module")
def hostile(embedded):
    return embedded.api.run("apriori", embedded.api.upload([HOSTILE, HOSTILE[:3], HOSTILE[2:]]), min_count=1)


def test_an_association_model_holds_the_rules_that_pass(local, shared, hostile):
    document = valid_pmml(shared, exported(local, hostile, "pmml", min_count=2))
    items = {item.get("id"): item.get("value") for item in document.iterfind(".//p:Item", PMML)}
    sets = {s.get("id"): [items[ref.get("itemRef")] for ref in s] for s in document.iterfind(".//p:Itemset", PMML)}
    found = [
        (sets[rule.get("antecedent")], sets[rule.get("consequent")], float(rule.get("lift")))
        for rule in document.iterfind(".//p:AssociationRule", PMML)
    ]
    expected = [(r["antecedent"], r["consequent"], r["measures"]["lift"]) for r in local.rules(hostile, min_count=2)]
    assert found == expected != []
    valid_pmml(shared, exported(local, hostile, "pmml", min_count=9))


def test_a_sheet_holds_the_rules_and_no_formula(local, hostile):
    header, *rows = openpyxl.load_workbook(io.BytesIO(exported(local, hostile, "xlsx"))).active.iter_rows()
    assert {cell.data_type for row in rows for cell in row} <= {"s", "n", "b"}
    found = [dict(zip((c.value for c in header), (c.value for c in row), strict=True)) for row in rows]
    sides = [
        [next(csv.reader([row[side]], skipinitialspace=True)) for side in ("antecedent", "consequent")] for row in found
    ]
    rules = local.rules(hostile)
    assert sides == [[rule["antecedent"], rule["consequent"]] for rule in rules]
    assert [row["conviction"] for row in found] == pytest.approx([rule["measures"]["conviction"] for rule in rules])


def test_a_format_that_cannot_hold_a_rule_set_names_one_that_can(local, hostile):
    customers = local.upload(customers_csv())
    voting, negated = (local.run("train", customers, target="churned", method=m) for m in ("cmar", "arc_pan"))
    bell = local.run("apriori", local.upload([["a\a", "b"]]), min_count=1)
    for result, format in ((hostile, "sql"), (voting, "pmml"), (negated, "sql"), (negated, "pmml"), (bell, "pmml")):
        detail = problem(export(local, result, format), 422, "unsupported_format")
        assert exported(local, result, detail.partition("format=")[2].rstrip("."))
    problem(export(local, voting, "rulemine", min_lift=2), 422, "unsupported_format")


@pytest.mark.parametrize("method", ["scorecard", "cba", "arc_pan", "rcbt"])
def test_another_server_and_python_predict_the_same_from_an_export(local, distributed, tmp_path, method):
    rows = awkward_rows()
    model = local.run("train", local.upload(as_csv(rows)), target="class", method=method)
    (tmp_path / "model").write_bytes(content := exported(local, model, "rulemine"))
    copy = {"ruleset_id": ok(distributed.api.post("/v1/rulesets", content=content))["id"]}
    expected = local.predict(model, *rows)
    assert distributed.api.predict(copy, *rows) == expected == core.load_ruleset(tmp_path / "model").predict(rows)
    assert exported(distributed.api, copy, "rulemine") == content


def test_imported_rules_recommend_the_same_and_an_empty_set_imports_too(api):
    orders = api.upload(orders_csv(), basket_column="order", item_column="product")
    for support in (0.02, 1):
        content = exported(api, mined := api.run("apriori", orders, min_support=support), "rulemine")
        copy = {"ruleset_id": ok(api.post("/v1/rulesets", files={"file": content}))["id"]}
        expected = api.recommend(mined, ["pasta", "?"], fill="popular")
        assert api.recommend(copy, ["pasta", "?"], fill="popular") == expected
        assert core.load_ruleset(content).recommend([["pasta", "?"]], fill="popular") == expected


def rewritten(content, name, change):
    packed, file = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(file, "w") as changed:
        for entry in packed.namelist():
            data = packed.read(entry)
            if entry == name == "info.json":
                data = json.dumps(json.loads(data) | change)
            elif entry == name:
                pl.read_parquet(data).with_columns(change).write_parquet(buffer := io.BytesIO())
                data = buffer.getvalue()
            changed.writestr(entry, data)
    return file.getvalue()


def test_a_damaged_or_newer_export_is_refused_and_stores_nothing(local):
    content = exported(local, local.run("train", local.upload(customers_csv()), target="churned"), "rulemine")
    before = ok(local.get("/v1/rulesets?limit=1"))
    damaged = [
        b"",
        content[:-30],
        rewritten(content, "info.json", {"n_rules": 999}),
        rewritten(content, "info.json", {"classes": ["no"]}),
        rewritten(content, "rules/0.parquet", pl.col("antecedent") + 10_000),
        rewritten(content, "rules/0.parquet", pl.col("count") * 1000),
        rewritten(content, "items/0.parquet", pl.lit("drop").alias("operator")),
    ]
    for data in damaged:
        problem(local.post("/v1/rulesets", content=data), 422, "invalid_ruleset")
    newer = rewritten(content, "info.json", {"format_version": 99})
    problem(local.post("/v1/rulesets", content=newer), 409, "newer_format")
    assert ok(local.get("/v1/rulesets?limit=1")) == before
