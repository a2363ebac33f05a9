"""What a release stored opens, whole, in every later one."""

import gzip
import json
from pathlib import Path

import pytest
import sqlalchemy as sa

import core
import migrations
from core.store.database import Database
from tests.client import Api, ok
from tests.promises.stored import ROWS, answer
from tests.servers import Deployment

FORMATS = ["format1", "format2", "format3", "format4"]
# On Postgres, the oldest meets every migration and the newest holds every sort of row. `make test-all` has the others.
DATABASES = [
    pytest.param(name, database, marks=[pytest.mark.long] * (database == "postgres" and name in FORMATS[1:-1]))
    for name in FORMATS
    for database in ("sqlite", "postgres")
]


@pytest.fixture(params=FORMATS)
def folder(request):
    return Path(__file__).parent / request.param


@pytest.fixture
def recording(folder):
    return json.loads(gzip.decompress((folder / "answers.json.gz").read_bytes()))


def assert_holds(now, then, where):
    """A later release may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, (*where, key))
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for position, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, (*where, position))
    else:
        assert now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then), where


def copy_into_postgres(source, url):
    """In the schema that the file has, so that the later migrations meet its rows."""
    old, new, tables = Database(source), Database(url), sa.MetaData()
    with old.read() as reading:
        migrations.upgrade(new, reading.scalar(sa.text("SELECT version_num FROM alembic_version")))
        with new.write() as writing:
            tables.reflect(writing, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                rows = reading.execute(sa.Table(table.name, sa.MetaData(), autoload_with=reading).select())
                for row in rows.mappings():
                    writing.execute(table.insert().values({k: sa.null() if v is None else v for k, v in row.items()}))
    old.close(), new.close()


@pytest.mark.parametrize(("folder", "database_url"), DATABASES, indirect=True)
def test_a_database_gives_the_answers_that_it_gave_and_its_data_sets_can_be_mined(
    folder, recording, tmp_path, database_url
):
    (tmp_path / "test.db").write_bytes(gzip.decompress((folder / "rulemine.db.gz").read_bytes()))
    if database_url.startswith("postgresql"):
        copy_into_postgres(f"sqlite:///{tmp_path / 'test.db'}", database_url)
    with Deployment(tmp_path, database_url=database_url) as deployment:
        api = Api(deployment.url, recording["key"])
        for path, body, expected in recording["answers"]:
            assert_holds(answer(api, path, body), expected, (path,))
        [latest_move] = ok(api.get("/v1/aliases/churn/history?limit=1"))["moves"]
        assert latest_move["ruleset_id"] == ok(api.get("/v1/aliases/churn"))["ruleset_id"]
        for kind, dataset, params, n_rules in recording["jobs"]:
            assert api.run(kind, dataset, **params)["n_rules"] == n_rules > 0
            if kind == "apriori" and "where" in params:  # orders, each of which replaces itself
                whole = api.run("append", dataset, dataset_ids=[dataset["id"]])
                assert whole["n_replaced"] == whole["n_rows"]
                assert api.run(kind, {"id": whole["dataset_id"]}, **params)["n_rules"] == n_rules


def test_an_exported_rule_set_is_imported_and_loaded_and_predicts_as_it_did(folder, recording, local):
    expected, file = recording["answers"][-1][2][0]["predictions"], folder / "churn.rulemine"
    assert {prediction["label"] for prediction in expected} == {"yes", "no"}
    assert_holds(core.load_ruleset(file).predict(ROWS), expected, ("loaded",))
    imported = ok(local.post("/v1/rulesets", content=file.read_bytes()))
    assert_holds(local.predict({"ruleset_id": imported["id"]}, *ROWS), expected, ("imported",))
