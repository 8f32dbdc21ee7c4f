"""Notable events, for `why`. The ordinary steps are read from the rows' own timestamps."""

import sqlalchemy as sa

from automation.db import Time, Tx, metadata, serial
from gateway.redact import one_line

trail = sa.Table(
    "trail",
    metadata,
    serial(),
    sa.Column("ref", sa.Text, nullable=False, index=True),  # such as outbox:5, inbox:9 or job:2
    sa.Column("at", Time, nullable=False),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
)


def trace(tx: Tx, ref: str, event: str, detail: str = "") -> None:
    entry = {"ref": ref, "at": tx.now, "event": event, "detail": detail and one_line(detail)}
    tx.execute(trail.insert(), entry)
