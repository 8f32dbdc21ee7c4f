"""Takes buttons away once they have done their job."""

import sqlalchemy as sa

from automation.db import Tx
from gateway.bus.outbox import PRESSED, outbox
from gateway.commands.registry import Request


def remove_used(tx: Tx, request: Request) -> None:
    """Approve takes Deny with it, while the other rows of a list keep theirs."""
    if (pressed := request.message.pressed) is None:
        return
    address = str(request.origin.address)
    is_last_part = sa.type_coerce(outbox.c.sent_ids, sa.Text).endswith(f'"{pressed}"]')
    sent = sa.select(outbox).filter_by(address=address, status="sent").where(is_last_part)
    row = tx.first(sent.order_by(outbox.c.id.desc()).limit(1).with_for_update())
    if row and row.buttons:
        used = _subject(request.message.text)
        left = [[label, command] for label, command in row.buttons if _subject(command) != used]
        tx.execute(outbox.update().filter_by(id=row.id).values(buttons=left))
        tx.signal(PRESSED, f"{address} {row.id}")


def _subject(command: str) -> str:
    """What a command is about: its first argument that has a digit, or else its first."""
    name, *arguments = command.split()
    numbered = (word for word in arguments if any(map(str.isdigit, word)))
    return next(numbered, arguments[0] if arguments else name)
