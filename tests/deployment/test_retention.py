"""What is deleted when the operator has set how long things are kept."""

import pytest
import sqlalchemy as sa

from core.settings import Settings
from core.store import retention
from core.store.database import Database
from tests.client import ok
from tests.servers import Deployment, eventually

DAY = 86_400
KEEP_8_DAYS = dict.fromkeys(["keep_jobs_days", "keep_datasets_days", "keep_rulesets_days"], 8)
TIMES = {
    "jobs": ["created_at", "ended_at"],
    "batches": ["created_at"],
    "datasets": ["created_at", "used_at"],
    "rulesets": ["created_at", "used_at"],
}


def age(db, days):
    with db.write() as connection:
        for table, columns in TIMES.items():
            changes = ", ".join(f"{column} = {column} - {days * DAY}" for column in columns)
            connection.execute(sa.text(f"UPDATE {table} SET {changes}"))


def stored(api):
    return {entry["id"] for resource in TIMES for entry in ok(api.get(f"/v1/{resource}"))[resource]}


@pytest.mark.parametrize("on_postgres", [pytest.param(False, marks=pytest.mark.long), True])
def test_only_what_is_old_unused_and_without_an_alias_is_deleted(request, tmp_path, on_postgres):
    postgres = request.getfixturevalue("postgres") if on_postgres else None
    with Deployment(tmp_path, postgres, **KEEP_8_DAYS) as deployment:
        api = deployment.api
        db = Database(deployment.database_url)
        unused_data, used_data = (api.upload([["a", "b"]]) for _ in range(2))
        _, aliased, used = (api.run("apriori", unused_data, min_count=1)["ruleset_id"] for _ in range(3))
        ok(api.post("/v1/batches?wait=60", json={"jobs": [{"kind": "top_rules", "dataset_id": unused_data["id"]}]}))
        ok(api.put("/v1/aliases/shop", json={"ruleset_id": aliased}))
        age(db, days=7)
        recent = api.run("predict", used_data, ruleset_id=used)
        everything = stored(api)

        retention.sweep(db, Settings())
        retention.sweep(db, Settings(**KEEP_8_DAYS))
        assert stored(api) == everything

        age(db, days=2)
        kept = {used_data["id"], aliased, used, recent["job_id"]}
        eventually(lambda: stored(api) <= kept)
        assert stored(api) == kept
        assert api.recommend({"ruleset_id": "shop"}, ["a"])[0]["items"] and api.output(recent)
        db.close()
