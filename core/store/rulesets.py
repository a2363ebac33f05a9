"""Rule sets: written once, then only read."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import polars as pl
import sqlalchemy as sa

from core.budget import Budget
from core.errors import Conflict, quote_list
from core.model import OutputModel
from core.naming import Naming
from core.rules.ruleset import Cache, RuleSet, RuleSetInfo, chunk_start
from core.rules.storage import open_ruleset, rules_chunk, single_chunk_sections
from core.store import blobs, naming, plain_rules
from core.store.blobs import Draft
from core.store.database import Connection, Database, as_model, fetch, now
from core.store.naming import ANY_NAME, NameFilter
from core.store.paging import Listing, newest_first
from core.store.tables import aliases, rules, rulesets


class StoredRuleSet(OutputModel):
    id: str
    name: str | None
    tags: list[str] = []
    job_id: str | None
    dataset_id: str | None
    info: RuleSetInfo
    n_sql_rules: int
    created_at: datetime


@dataclass(frozen=True)
class RuleSetDraft:
    """A rule set whose chunks have been written, and that nobody sees until it is published."""

    draft: Draft
    info: RuleSetInfo
    plain_rows: list[pl.DataFrame]  # its first rules, for the table `rules`

    @staticmethod
    def write(draft: Draft, ruleset: RuleSet, max_sql_rules: int, budget: Budget) -> "RuleSetDraft":
        def write_chunk(number: int) -> pl.DataFrame | None:
            """Store one chunk, and return its rows for the table `rules`, if it has any."""
            chunk = ruleset.load_chunk(number)
            draft.write_chunk("rules", number, rules_chunk(chunk))
            if chunk_start(number) >= max_sql_rules:
                return None
            return plain_rules.rows_of(ruleset, chunk, number, max_sql_rules, draft.db.is_postgres)

        for section, data in single_chunk_sections(ruleset).items():
            draft.write_chunk(section, 0, data)
        rows = budget.map(write_chunk, range(ruleset.n_chunks), "storing rules")
        return RuleSetDraft(draft, ruleset.info, [frame for frame in rows if frame is not None])

    def publish(self, connection: Connection, job_id: str | None, dataset_id: str | None, named: Naming) -> None:
        for rows in self.plain_rows:
            plain_rules.insert(connection, self.draft.id, rows)
        self.draft.keep(connection)
        insert = rulesets.insert().values(
            id=self.draft.id,
            name=named.name,
            tags=named.tags,
            job_id=job_id,
            dataset_id=dataset_id,
            info=self.info.model_dump(mode="json"),
            n_sql_rules=sum(rows.height for rows in self.plain_rows),
            created_at=now(),
        )
        connection.execute(insert)


def get(db: Database, ruleset_id: str) -> StoredRuleSet:
    with db.read() as connection:
        row = fetch(connection, sa.select(rulesets).where(rulesets.c.id == ruleset_id), "rule set", ruleset_id)
    return as_model(StoredRuleSet, row)


def page(db: Database, limit: int, cursor: str | None, named: NameFilter = ANY_NAME) -> Listing[StoredRuleSet]:
    query = sa.select(rulesets).where(*named.conditions(db, rulesets))
    with db.read() as connection:
        rows, next_cursor = newest_first(connection, query, rulesets.c.id, limit, cursor)
    return Listing([as_model(StoredRuleSet, row) for row in rows], next_cursor)


def _resolve(connection: Connection, id_or_alias: str) -> str:
    if alias_target := connection.scalar(sa.select(aliases.c.ruleset_id).where(aliases.c.name == id_or_alias)):
        return alias_target
    return fetch(connection, _select_id(id_or_alias), "rule set or alias", id_or_alias).id


def _select_id(ruleset_id: str) -> sa.Select[Any]:
    return sa.select(rulesets.c.id).where(rulesets.c.id == ruleset_id)


def resolve(db: Database, id_or_alias: str) -> str:
    """Return the id of the rule set that an id or an alias names."""
    with db.read() as connection:
        return _resolve(connection, id_or_alias)


def lock(connection: Connection, id_or_alias: str) -> str:
    """Return the rule set's id. Until the transaction ends, nobody else can delete it or give it an alias."""
    query = _select_id(_resolve(connection, id_or_alias)).with_for_update()
    return fetch(connection, query, "rule set or alias", id_or_alias).id


def mark_used(connection: Connection, ruleset_ids: Collection[str]) -> None:
    """Rule sets that others have locked are passed over, so that this never waits."""
    free = sa.select(rulesets.c.id).where(rulesets.c.id.in_(ruleset_ids)).with_for_update(skip_locked=True)
    connection.execute(rulesets.update().where(rulesets.c.id.in_(free)).values(used_at=now()))


def rename(db: Database, id_or_alias: str, new_naming: Naming) -> StoredRuleSet:
    ruleset_id = resolve(db, id_or_alias)
    naming.rename(db, rulesets, ruleset_id, new_naming)
    return get(db, ruleset_id)


def load(db: Database, ruleset_id: str, cache: Cache) -> RuleSet:
    """Return the rule set. Its chunks are read when they are needed, and kept in the cache.

    The workspace is part of the key, so that one which is cached is no more visible to others than one that is not.
    """

    def open_stored() -> RuleSet:
        info = get(db, ruleset_id).info
        read_chunk = partial(blobs.read_chunk, db, ruleset_id)
        return open_ruleset(info, read_chunk, cache, ruleset_id)

    return cache.get((ruleset_id, db.workspace), open_stored)


def delete(db: Database, id_or_alias: str) -> None:
    with db.write() as connection:
        ruleset_id = lock(connection, id_or_alias)
        names = connection.scalars(sa.select(aliases.c.name).where(aliases.c.ruleset_id == ruleset_id)).all()
        if names:
            raise Conflict(
                "ruleset_in_use", f"The rule set has the alias {quote_list(names)}. Point that elsewhere, or delete it."
            )
        connection.execute(rulesets.delete().where(rulesets.c.id == ruleset_id))
        connection.execute(rules.delete().where(rules.c.ruleset_id == ruleset_id))
        blobs.delete(connection, ruleset_id)
