"""Data sets that share segments, and jobs that make several passes over them."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "segments",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("blob_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "blob_id", name="pk_segments"),
    )
    op.create_index("ix_segments_blob_id", "segments", ["blob_id"])
    op.create_index("ix_datasets_blob_id", "datasets", ["blob_id"])
    op.add_column("jobs", sa.Column("passes", sa.JSON(none_as_null=True)))
