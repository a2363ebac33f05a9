"""Workspaces, names and tags, the history of aliases, webhooks, and when data was last used."""

import time

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"

TEXTS = sa.JSON().with_variant(postgresql.ARRAY(sa.Text()), "postgresql")


def _workspace() -> sa.Column[str]:
    return sa.Column("workspace", sa.Text(), nullable=False, server_default="default")


def upgrade() -> None:
    for table in ("blobs", "jobs", "datasets", "rulesets", "batches", "keys"):
        op.add_column(table, _workspace())
    for table in ("jobs", "datasets", "rulesets", "batches"):
        op.create_index(f"ix_{table}_workspace", table, ["workspace", "id"])
    for table in ("jobs", "rulesets"):
        op.add_column(table, sa.Column("name", sa.Text()))
    for table in ("jobs", "datasets", "rulesets"):
        op.add_column(table, sa.Column("tags", TEXTS))
    for table in ("datasets", "rulesets"):
        op.add_column(table, sa.Column("used_at", sa.Double()))
        # Nobody knows when the existing ones were last used, so their time starts now.
        op.execute(sa.text(f"UPDATE {table} SET used_at = :now").bindparams(now=time.time()))
    _move_aliases()
    _create_webhooks()


def _move_aliases() -> None:
    with op.batch_alter_table("aliases") as aliases:
        aliases.add_column(_workspace())
        aliases.drop_constraint("pk_aliases", type_="primary")
        aliases.create_primary_key("pk_aliases", ["workspace", "name"])
    op.create_table(
        "alias_moves",
        _workspace(),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("ruleset_id", sa.Text(), nullable=False),
        sa.Column("goes_back_to", sa.Integer()),
        sa.Column("key_id", sa.Text()),
        sa.Column("key_name", sa.Text()),
        sa.Column("moved_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("workspace", "name", "number", name="pk_alias_moves"),
    )
    op.execute(
        "INSERT INTO alias_moves (name, number, action, ruleset_id, moved_at) "
        "SELECT name, 1, 'put', ruleset_id, updated_at FROM aliases"
    )


def _create_webhooks() -> None:
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Text(), nullable=False),
        _workspace(),
        sa.Column("resource_id", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("body", sa.Text()),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("last_error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
    )
    op.create_index("ix_webhooks_resource_id", "webhooks", ["resource_id"])
    op.create_index("ix_webhooks_due_at", "webhooks", ["due_at"])
