"""Finding data sets, jobs and rule sets by their names and tags, and changing those."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from core.naming import Naming
from core.store.database import Condition, Database


class NameFilter(NamedTuple):
    name: str | None = None  # the whole name
    search: str | None = None  # a part of the name, in either case
    tags: Sequence[str] = ()  # all of them

    def conditions(self, db: Database, table: sa.Table) -> list[Condition]:
        conditions = [_has_tag(db, table, tag) for tag in self.tags]
        if self.name is not None:
            conditions.append(table.c.name == self.name)
        if self.search:
            conditions.append(table.c.name.icontains(self.search, autoescape=True))
        return conditions


ANY_NAME = NameFilter()


def _has_tag(db: Database, table: sa.Table, tag: str) -> Condition:
    if db.is_postgres:
        return sa.literal(tag) == sa.any_(table.c.tags)
    tags = sa.func.json_each(table.c.tags).table_valued("value")
    return sa.exists().select_from(tags).where(tags.c.value == tag)


def changes_of(naming: Naming) -> dict[str, Any]:
    """Return the columns to set. What the user left out stays as it is."""
    return naming.model_dump(exclude_unset=True)


def rename(db: Database, table: sa.Table, resource_id: str, naming: Naming) -> None:
    if changes := changes_of(naming):
        with db.write() as connection:
            connection.execute(table.update().where(table.c.id == resource_id).values(changes))
