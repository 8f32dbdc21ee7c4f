"""What was said in each session.

Only whole turns are appended, so a transcript is always a valid request. A turn under way keeps
its messages in its inbox row.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from automation.db import Json, Prepared, Row, Time, Tx, metadata, serial

# In the shape of OpenAI's chat messages: role, content, and tool_calls or tool_call_id.
Message = dict[str, Any]

UNPROMPTED: Message = {"role": "user", "content": "[No message. You wrote to this chat unasked.]"}

turns = sa.Table(
    "turns",
    metadata,
    serial(),
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("session", sa.Integer, nullable=False),
    sa.Column("messages", Json, nullable=False),
    sa.Column("untrusted", sa.Boolean, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Index("turns_by_session", "conversation", "session", "id"),
)

_APPEND = Prepared(turns.insert())
_READ = Prepared(
    sa.select(turns.c.messages, turns.c.untrusted)
    .where(turns.c.conversation == sa.bindparam("id"), turns.c.session == sa.bindparam("number"))
    .order_by(turns.c.id)
)


def append(tx: Tx, conversation: Row, messages: Sequence[Message], untrusted: bool = False) -> None:
    """To the session that `conversation` had when read, so a late turn stays out of a new one."""
    _APPEND.run(
        tx,
        conversation=conversation.id,
        session=conversation.session,
        messages=messages,
        untrusted=untrusted,
        created_at=tx.now,
    )


def note(tx: Tx, conversation: Row, text: str, untrusted: bool = False) -> None:
    """Record what was said unprompted as the assistant's words, so that a reply makes sense."""
    append(tx, conversation, [UNPROMPTED, {"role": "assistant", "content": text}], untrusted)


def history(tx: Tx, conversation: Row) -> tuple[list[Message], bool]:
    """The current session's messages, and whether it has read untrusted content."""
    rows = _READ.all(tx, id=conversation.id, number=conversation.session)
    return [m for row in rows for m in row.messages], any(row.untrusted for row in rows)
