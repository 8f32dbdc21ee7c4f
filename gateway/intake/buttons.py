"""A button acts only under a message that is on record, and goes once it has done its job."""

import sqlalchemy as sa

from automation.db import Tx
from automation.ref import kind_of
from automation.refusal import Refusal
from channels.contract import Address, Incoming
from channels.words import tr
from gateway.bus.outbox import set_buttons
from gateway.store.rows import OutboxRow
from gateway.store.tables import outbox

UNKNOWN = tr(
    "I have no record of that message, so its button did nothing. It may be old, "
    "a second copy, or from before a restore. If there is a newer one, use that."
)


def message_under(tx: Tx, press: Incoming) -> OutboxRow:
    """After a restore, the number in an unknown message's button may name something else."""
    if (row := sent_as(tx, press.address, press.pressed or "")) is None:
        raise Refusal(UNKNOWN)
    return row


def sent_as(tx: Tx, address: Address, message_id: str) -> OutboxRow | None:
    """Our message that the platform knows by this id."""
    has_it = sa.type_coerce(outbox.c.sent_ids, sa.Text).contains(f'"{message_id}"', autoescape=True)
    sent = sa.select(outbox).filter_by(address=str(address)).where(has_it)
    return tx.first(sent.order_by(outbox.c.id.desc()).limit(1))


def remove_used(tx: Tx, message: int, press: Incoming) -> None:
    """Approve takes Deny with it, while the other rows of a list keep theirs."""
    row: OutboxRow = tx.one(sa.select(outbox).filter_by(id=message).with_for_update())
    # What was posted to a group unasked, such as a reminder, is there for each of its people.
    if press.is_group and kind_of(row.ref) != "inbox":
        return
    used = _subject(press.text)
    left = [button for button in row.buttons or () if _subject(button[1]) != used]
    if row.buttons and left != row.buttons:
        set_buttons(tx, row, left)


def _subject(command: str) -> str:
    """What a command is about: its first argument that has a digit, or else its first."""
    name, *arguments = command.split()
    numbered = (word for word in arguments if any(map(str.isdigit, word)))
    return next(numbered, arguments[0] if arguments else name)
