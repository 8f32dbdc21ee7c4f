"""What a group says to each other, kept in its skipped inbox rows until we are next addressed."""

import re
from dataclasses import replace

import sqlalchemy as sa

from automation.db import Prepared, Row, Tx
from automation.origin import Origin
from automation.times import DAY, local
from channels.contract import Incoming
from gateway.intake.payloads import Entry
from gateway.store.rows import ConversationRow, Skip
from gateway.store.tables import inbox

MOST_LINES = 100  # kept, for a job that sums up the day
LINES_FOR_ANSWER = 20
LONGEST_LINE = 500
STALE_AFTER = DAY

_latest = (
    sa.select(inbox.c.id)
    .where(inbox.c.conversation == sa.bindparam("lane"), inbox.c.status == Skip.NOT_ADDRESSED)
    .order_by(inbox.c.id.desc())
    .limit(sa.bindparam("most", type_=sa.Integer))
    .correlate(None)
)
_blank = inbox.update().values(payload={}, ref=None)
_READ = Prepared(_latest.add_columns(inbox.c.payload, inbox.c.created_at))
_FORGET = Prepared(_blank.where(inbox.c.id.in_(_latest)))
_TRIM = Prepared(_blank.where(inbox.c.id.in_(_latest.limit(1).offset(MOST_LINES))))


def is_command(message: Incoming) -> bool:
    """For another bot. It tells the model nothing, and would make the session untrusted."""
    return not message.attachments and bool(re.fullmatch(r"[/!]\w+( ?@\S+)?", message.text))


def shortened(message: Incoming) -> Incoming:
    """A piece of a long paste stays whole, since its last piece may address us."""
    quotes = () if message.text else message.quotes[:1]
    return replace(
        message,
        text=message.text if message.may_continue else _cut(message.text),
        quotes=tuple(replace(quote, text=_cut(quote.text)) for quote in quotes),
        attachments=tuple(replace(item, text=_cut(item.text)) for item in message.attachments),
    )


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_LINE else f"{text[:LONGEST_LINE]}…"


def trim(tx: Tx, conversation: str) -> None:
    """Forget the line that a new one has pushed out."""
    _TRIM.run(tx, lane=conversation)


def forget(tx: Tx, conversation: str, most: int = MOST_LINES) -> None:
    _FORGET.run(tx, lane=conversation, most=most)


def forget_with_session(tx: Tx, origin: Origin, conversation: ConversationRow, reason: str) -> None:
    if origin.in_group and reason in ("new", "reset"):
        forget(tx, conversation.id)


def take(tx: Tx, origin: Origin, conversation: ConversationRow) -> list[Entry]:
    """For an answer. A new thread grew out of the talk in its chat."""
    heard = take_own(tx, conversation.id, LINES_FOR_ANSWER)
    is_new_thread = origin.address.thread and conversation.last_message_at is None
    return around(tx, origin, LINES_FOR_ANSWER) if is_new_thread and not heard else heard


def take_own(tx: Tx, conversation: str, most: int) -> list[Entry]:
    """Oldest first. A conversation is given none of them twice."""
    if rows := _unread(tx, conversation, most):
        forget(tx, conversation, most)
    return _fresh(tx, rows)


def around(tx: Tx, thread: Origin, most: int) -> list[Entry]:
    """The talk of a thread's chat, which keeps it."""
    return _fresh(tx, _unread(tx, thread.above.conversation, most))


def _fresh(tx: Tx, rows: list[Row]) -> list[Entry]:
    return [r.payload["messages"][0] for r in rows[::-1] if r.created_at > tx.now - STALE_AFTER]


def line(entry: Entry, zone: str | None) -> str:
    when = f"[{local(entry['at'], zone):%a %H:%M}]" if "at" in entry else ""
    quotes = entry.get("quotes", ())
    extras = [
        *(f"{q['relation']}, by {q['author'] or 'someone'}: {q['text']}" for q in quotes),
        *(f"{kind}: {text}" for part in (entry, *quotes) for kind, text in part.get("shows", ())),
        *(file["kind"] for file in entry.get("files", ())),
    ]
    words = [when, f"{entry['name']}:", entry["text"], *(f"({extra})" for extra in extras)]
    return " ".join(" ".join(words).split())


def _unread(tx: Tx, conversation: str, most: int) -> list[Row]:
    return [row for row in _READ.all(tx, lane=conversation, most=most) if row.payload]
