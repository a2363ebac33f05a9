"""The schema. A change here needs a migration; a test compares the two. Times are seconds from 1970.

Where a column has a `key`, that is its name in Python, and the first argument is its name in the database.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column
from sqlalchemy.dialects.postgresql import ARRAY

DEFAULT_WORKSPACE = "default"

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(column_0_label)s",
    }
)
_JSON = sa.JSON(none_as_null=True)
_TEXTS = sa.JSON().with_variant(ARRAY(sa.Text), "postgresql")


def _required(name: str, column_type: Any, *constraints: Any, **options: Any) -> Column[Any]:
    return Column(name, column_type, *constraints, nullable=False, **options)


def _workspace(**options: Any) -> Column[Any]:
    """`core.store.isolation` fills this column in, and shows a workspace only the rows that have its name there."""
    return _required("workspace", sa.Text, server_default=DEFAULT_WORKSPACE, **options)


# Bytes of any size: an upload, a data set, a rule set or a job's output. A blob is written chunk by chunk as a
# draft, and kept by the transaction that publishes it. The sweeper deletes drafts whose writer is gone.
blobs = sa.Table(
    "blobs",
    metadata,
    Column("id", sa.Text, primary_key=True),
    _required("kept", sa.Boolean, index=True),
    Column("job_id", sa.Text),  # a draft lasts until this job ends,
    Column("attempt", sa.Integer),  # or until this attempt at it does
    _required("touched_at", sa.Double),
    _workspace(),
)

chunks = sa.Table(
    "chunks",
    metadata,
    Column("blob_id", sa.Text, sa.ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True),
    Column("part", sa.Text, key="section", primary_key=True),
    Column("number", sa.Integer, primary_key=True),
    _required("data", sa.LargeBinary),
)

jobs = sa.Table(
    "jobs",
    metadata,
    Column("id", sa.Text, primary_key=True),
    _required("kind", sa.Text),
    _required("lane", sa.Text),
    _required("dataset_id", sa.Text, index=True),
    _required("params", _JSON),
    _required("limits", _JSON),
    _required("state", sa.Text),  # written only by `job_states.change_state`
    _required("attempt", sa.Integer),  # the fence: only the latest attempt may write
    _required("failures", sa.Integer),  # attempts that were lost, as opposed to handed back
    Column("lease_until", sa.Double),
    Column("progress", _JSON),
    Column("result", _JSON),
    Column("error", _JSON),
    Column("output_id", sa.Text),
    Column("batch_id", sa.Text, index=True),
    Column("parent_id", sa.Text, index=True),  # of a shard: the job that it is split from,
    Column("part", sa.Integer, key="shard_number"),  # and its number
    _required("n_parts", sa.Integer, key="n_shards"),
    _required("created_at", sa.Double),
    Column("started_at", sa.Double),
    Column("ended_at", sa.Double),
    _workspace(),
    Column("name", sa.Text),
    Column("tags", _TEXTS),
    Column("passes", _JSON),  # of a job that goes through its data by segment, and of its shards
    sa.Index("ix_jobs_queue", "state", "lane", "id"),
    sa.Index("ix_jobs_workspace", "workspace", "id"),
)

# A data set that is uploaded shares its id with the job that reads it.
datasets = sa.Table(
    "datasets",
    metadata,
    Column("id", sa.Text, primary_key=True),
    Column("name", sa.Text),
    _required("options", _JSON),
    Column("blob_id", sa.Text, index=True),  # null until it has been read
    Column("summary", _JSON),
    Column("profile", _JSON),
    _required("created_at", sa.Double),
    _workspace(),
    Column("tags", _TEXTS),
    Column("used_at", sa.Double),  # when a job last read it
    sa.Index("ix_datasets_workspace", "workspace", "id"),
)

# The segments that a data set's manifest lists. A data set that has no row here is itself a segment. A segment's blob
# is deleted with the last data set that uses it.
segments = sa.Table(
    "segments",
    metadata,
    Column("dataset_id", sa.Text, primary_key=True),
    Column("blob_id", sa.Text, primary_key=True, index=True),
)

rulesets = sa.Table(
    "rulesets",
    metadata,
    Column("id", sa.Text, primary_key=True),  # also its blob's
    Column("job_id", sa.Text),  # no foreign keys: a rule set outlives both
    Column("dataset_id", sa.Text),
    _required("info", _JSON),
    _required("n_sql_rules", sa.Integer),
    _required("created_at", sa.Double),
    _workspace(),
    Column("name", sa.Text),
    Column("tags", _TEXTS),
    Column("used_at", sa.Double),  # when it was last served, read or applied
    sa.Index("ix_rulesets_workspace", "workspace", "id"),
)

# For SQL and BI tools; the service never reads it. A foreign key would halve the rate of loading.
rules = sa.Table(
    "rules",
    metadata,
    Column("ruleset_id", sa.Text, primary_key=True),
    Column("rank", sa.Integer, primary_key=True),
    _required("antecedent", _TEXTS),
    _required("consequent", _TEXTS),
    _required("count", sa.Integer),
    _required("antecedent_count", sa.Integer),
    _required("consequent_count", sa.Integer),
    Column("support", sa.Double),
    Column("confidence", sa.Double),
    Column("lift", sa.Double),
    _required("antecedent_negated", sa.Boolean),
    _required("consequent_negated", sa.Boolean),
)

workers = sa.Table(
    "workers",
    metadata,
    Column("id", sa.Text, primary_key=True),
    _required("seen_at", sa.Double),
)

batches = sa.Table(
    "batches",
    metadata,
    Column("id", sa.Text, primary_key=True),
    _required("created_at", sa.Double),
    _workspace(),
    sa.Index("ix_batches_workspace", "workspace", "id"),
)

aliases = sa.Table(
    "aliases",
    metadata,
    _workspace(primary_key=True),
    Column("name", sa.Text, primary_key=True),
    _required("ruleset_id", sa.Text, sa.ForeignKey("rulesets.id"), index=True),
    _required("updated_at", sa.Double),
)

alias_moves = sa.Table(
    "alias_moves",
    metadata,
    _workspace(primary_key=True),
    Column("name", sa.Text, primary_key=True),
    Column("number", sa.Integer, primary_key=True),
    _required("action", sa.Text),
    _required("ruleset_id", sa.Text),  # no foreign key: the history outlives it
    Column("goes_back_to", sa.Integer),  # the number of the move whose rule set a rollback would restore
    Column("key_id", sa.Text),
    Column("key_name", sa.Text),
    _required("moved_at", sa.Double),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    Column("id", sa.Text, primary_key=True),  # of the message
    _workspace(),
    _required("resource_id", sa.Text, index=True),  # a job's or a batch's
    _required("url", sa.Text),
    Column("secret", sa.Text),  # forgotten once it is no longer needed
    _required("state", sa.Text),
    Column("body", sa.Text),
    _required("attempts", sa.Integer),
    Column("due_at", sa.Double, index=True),  # null unless it is being sent
    Column("last_error", sa.Text),
)

# A revoked key stays, so that revoking the last one does not open the service.
keys = sa.Table(
    "keys",
    metadata,
    Column("id", sa.Text, primary_key=True),
    _required("name", sa.Text),
    _required("digest", sa.Text),
    _required("scope", sa.Text),
    _required("created_at", sa.Double),
    Column("revoked_at", sa.Double),
    _workspace(),
)

# What each Idempotency-Key made. The digest includes the API key, and so its workspace.
submissions = sa.Table(
    "submissions",
    metadata,
    Column("key_digest", sa.Text, primary_key=True),
    _required("request_digest", sa.Text),
    _required("resource_id", sa.Text),
    _required("created_at", sa.Double, index=True),
)
