"""Index people in groups by sender."""

from gateway.store.altering import altering

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    with altering("group_people") as batch_op:
        batch_op.create_index(batch_op.f("ix_group_people_sender"), ["sender"], unique=False)
