"""Answers under way. A turn on any node writes its draft here, for the channel's Editor."""

import sqlalchemy as sa

from automation.db import Row, Time, Tx, metadata, upsert
from automation.ports import Work
from gateway.bus.inbox import inbox

DRAFTED = "previews.drafted"  # the signal that an address has a preview to show or remove

previews = sa.Table(
    "previews",
    metadata,
    sa.Column("work", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("address", sa.Text, nullable=False, index=True),
    sa.Column("text", sa.Text),  # None once the message is to be removed
    sa.Column("activity", sa.Text, nullable=False),  # the line below the text
    sa.Column("changed", sa.Boolean, nullable=False),
    sa.Column("message_id", sa.Text),
    # A call is under way or ended unclearly. It could still land, on top of any later edit.
    sa.Column("unsettled", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("not_before", Time, nullable=False, server_default="0"),
    sa.Column("created_at", Time, nullable=False),
)


def draft(tx: Tx, work: Work, text: str, activity: str) -> None:
    running = sa.select(inbox.c.id).filter_by(id=work.id, attempts=work.attempts, status="running")
    if tx.first(running.with_for_update()):
        address = str(work.origin.address)
        latest = {"text": text, "activity": activity, "changed": True}
        first = upsert(previews).values(work=work.id, address=address, created_at=tx.now, **latest)
        # One that is being removed stays so.
        kept = previews.c.text.is_not(None)
        tx.execute(first.on_conflict_do_update(["work"], set_=latest, where=kept))
        tx.signal(DRAFTED, address)


def hand_over(tx: Tx, work: int) -> Row | None:
    """End a preview. Returns it if its message can safely be replaced; else it is removed."""
    this = previews.c.work == work
    row = tx.first(sa.select(previews).where(this).with_for_update())
    if row is None:
        return None
    if row.unsettled or row.text is None:
        withdraw(tx, work)
        return None
    tx.execute(previews.delete().where(this))
    return row if row.message_id else None


def withdraw(tx: Tx, work: int) -> None:
    change = previews.update().where(previews.c.work == work).values(text=None)
    if address := tx.scalar(change.returning(previews.c.address)):
        tx.signal(DRAFTED, address)
