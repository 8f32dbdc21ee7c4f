"""Index jobs and people in groups."""

import sqlalchemy as sa

from gateway.store.altering import altering

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    with altering("group_people") as batch_op:
        batch_op.create_index(batch_op.f("ix_group_people_sender"), ["sender"], unique=False)

    with altering("jobs") as batch_op:
        batch_op.create_index("jobs_by_address", ["address", "space"], unique=False)
        batch_op.create_index(
            "jobs_failing", ["status"], unique=False, sqlite_where=sa.text("failures > 0")
        )
