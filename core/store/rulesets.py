"""Rule sets: written once, then only read."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import polars as pl
import sqlalchemy as sa

from core.budget import Budget
from core.errors import Conflict, quote_list
from core.model import OutputModel
from core.rules.ruleset import CHUNK_RULES, Cache, RuleSet, RuleSetInfo
from core.rules.storage import open_ruleset, rules_chunk, vocabulary_parts
from core.store import blobs, plain_rules
from core.store.blobs import Draft
from core.store.database import Connection, Database, Listing, fetch, newest_first, now
from core.store.tables import aliases, rules, rulesets


class StoredRuleSet(OutputModel):
    id: str
    job_id: str | None
    dataset_id: str | None
    info: RuleSetInfo
    n_sql_rules: int
    created_at: datetime


@dataclass(frozen=True)
class RuleSetDraft:
    draft: Draft
    info: RuleSetInfo
    plain_rows: list[pl.DataFrame]

    @staticmethod
    def write(draft: Draft, ruleset: RuleSet, most_sql_rules: int, budget: Budget) -> "RuleSetDraft":
        def write_chunk(number: int) -> pl.DataFrame | None:
            chunk = ruleset.load_chunk(number)
            draft.write("rules", number, rules_chunk(chunk))
            if number * CHUNK_RULES >= most_sql_rules:
                return None
            return plain_rules.rows_of(ruleset, chunk, number, most_sql_rules, draft.db.is_postgres)

        for part, data in vocabulary_parts(ruleset.vocabulary).items():
            draft.write(part, 0, data)
        rows = budget.map(write_chunk, range(ruleset.n_chunks), "storing rules")
        return RuleSetDraft(draft, ruleset.info, [frame for frame in rows if frame is not None])

    def publish(self, connection: Connection, job_id: str | None, dataset_id: str | None) -> None:
        for rows in self.plain_rows:
            plain_rules.insert(connection, self.draft.id, rows)
        self.draft.keep(connection)
        origin = {"id": self.draft.id, "job_id": job_id, "dataset_id": dataset_id, "created_at": now()}
        n_sql_rules = sum(rows.height for rows in self.plain_rows)
        connection.execute(
            rulesets.insert().values(**origin, info=self.info.model_dump(mode="json"), n_sql_rules=n_sql_rules)
        )


def get(db: Database, ruleset_id: str) -> StoredRuleSet:
    with db.read() as connection:
        row = fetch(connection, sa.select(rulesets).where(rulesets.c.id == ruleset_id), "rule set", ruleset_id)
    return StoredRuleSet.model_validate(dict(row._mapping))


def page(db: Database, limit: int, cursor: str | None) -> Listing[StoredRuleSet]:
    with db.read() as connection:
        rows, next_cursor = newest_first(connection, sa.select(rulesets), rulesets.c.id, limit, cursor)
    return Listing([StoredRuleSet.model_validate(dict(row._mapping)) for row in rows], next_cursor)


def _named(key: str) -> sa.Select[Any]:
    aliased = sa.select(aliases.c.ruleset_id).where(aliases.c.name == key).scalar_subquery()
    return sa.select(rulesets.c.id).where(rulesets.c.id == sa.func.coalesce(aliased, key))


def resolve(db: Database, key: str) -> str:
    """The id of the rule set that an id or an alias names."""
    with db.read() as connection:
        return fetch(connection, _named(key), "rule set or alias", key).id


def lock(connection: Connection, key: str) -> str:
    """Like `resolve`; and until the transaction ends, nobody else deletes the rule set or gives it an alias."""
    return fetch(connection, _named(key).with_for_update(of=rulesets), "rule set or alias", key).id


def load(db: Database, ruleset_id: str, cache: Cache) -> RuleSet:
    def make() -> RuleSet:
        return open_ruleset(get(db, ruleset_id).info, partial(blobs.read_chunk, db, ruleset_id), cache, ruleset_id)

    return cache.get((ruleset_id,), make)


def delete(db: Database, key: str) -> None:
    with db.write() as connection:
        ruleset_id = lock(connection, key)
        if names := connection.scalars(sa.select(aliases.c.name).where(aliases.c.ruleset_id == ruleset_id)).all():
            raise Conflict(
                "ruleset_in_use", f"The rule set has the alias {quote_list(names)}. Point that elsewhere, or delete it."
            )
        connection.execute(rulesets.delete().where(rulesets.c.id == ruleset_id))
        connection.execute(rules.delete().where(rules.c.ruleset_id == ruleset_id))
        blobs.delete(connection, ruleset_id)
