"""An album arrives as separate messages with no end marker, and only one has the caption."""

import sqlalchemy as sa

from automation.db import Tx
from automation.origin import Origin
from channels.contract import Incoming
from gateway.bus.inbox import MESSAGE, OPEN, Inbox, inbox
from gateway.bus.skips import Skip

PAUSE = 1.0  # without a new part, after which an album counts as whole


def ref_of(message: Incoming) -> str | None:
    return message.album and f"album:{message.address}:{message.sender}:{message.album}"


def is_addressed(tx: Tx, message: Incoming) -> bool:
    """Whether another part of its album was for us."""
    if (ref := ref_of(message)) is None:
        return False
    taken = sa.select(inbox.c.id).where(inbox.c.ref == ref, inbox.c.status.in_([*OPEN, "done"]))
    return tx.first(taken.limit(1)) is not None


def gather(tx: Tx, box: Inbox, origin: Origin, ref: str) -> None:
    """Queue the parts that came before the caption, and have the chat wait for any more."""
    earlier = inbox.update().filter_by(ref=ref, status=Skip.NOT_ADDRESSED)
    tx.execute(earlier.values(status="queued", ended_at=None))
    here = (inbox.c.conversation == origin.conversation) & (inbox.c.kind == MESSAGE)
    box.resume_where(tx, here & (inbox.c.status == "queued"), tx.now + PAUSE)
