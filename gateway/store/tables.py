"""The gateway's own tables. Each part of `automation` declares its own."""

import sqlalchemy as sa

from automation.db import Json, Time, Typed, Words, metadata, serial
from automation.origin import Space
from automation.ref import Ref
from gateway.store import fulltext
from gateway.store.rows import work_status

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("space", Typed(Space), nullable=False),
    sa.Column("address", sa.Text, index=True),  # None for a session that is no chat
    sa.Column("session", sa.Integer, nullable=False, server_default="1"),
    sa.Column("settings", Json, nullable=False, server_default="{}"),
    sa.Column("last_sender", sa.Text),
    sa.Column("last_message_at", Time),  # from a person
    sa.Index("conversations_by_space", "space", "last_message_at"),
)

turns = sa.Table(
    "turns",
    metadata,
    serial(),
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("session", sa.Integer, nullable=False),
    sa.Column("space", Typed(Space), nullable=False),
    sa.Column("covers", sa.BigInteger),  # a summary's: the last turn that it stands in for
    sa.Column("untrusted", sa.Boolean, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("messages", Json, nullable=False),
    sa.Index("turns_by_session", "conversation", "session", "id"),
    sa.Index("turns_by_space", "space", "id"),
    sqlite_autoincrement=True,
)

# What `recall` searches. It is made from `turns`, and a row that is missing is made again.
turn_terms = sa.Table(
    "turn_terms",
    metadata,
    serial(),
    sa.Column("turn", sa.BigInteger, nullable=False),
    sa.Column("part", sa.Integer, nullable=False),  # PostgreSQL limits the terms of one row.
    sa.Column("space", Typed(Space), nullable=False, index=True),
    sa.Column("prefix", sa.Text, nullable=False),  # that each of its terms starts with
    sa.Column("at", Time, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),  # how many terms the whole turn has
    sa.Column("terms", sa.Text, nullable=False),
    sa.UniqueConstraint("turn", "part"),
    sqlite_autoincrement=True,
)
fulltext.attach(turn_terms)

resets = sa.Table(
    "resets",
    metadata,
    sa.Column("conversation", sa.Text, primary_key=True),
    sa.Column("origin", Json, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),  # idle or daily
    sa.Column("written_at", Time, nullable=False),  # the message that it counts from
    sa.Column("due_at", Time, nullable=False, index=True),
)

inbox = sa.Table(
    "inbox",
    metadata,
    serial(),
    sa.Column("key", sa.Text, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("sender", sa.Text, nullable=False),
    sa.Column("origin", Json, nullable=False),
    sa.Column("payload", Json, nullable=False),
    sa.Column("ref", Typed(Ref)),
    sa.Column("background", sa.Boolean, nullable=False),
    sa.Column("status", Typed(work_status), nullable=False),
    sa.Column("not_before", Time, nullable=False, server_default="0"),
    sa.Column("progress", Json),
    sa.Column("holder", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),  # the lease's epoch
    sa.Column("crashes", sa.Integer, nullable=False, server_default="0"),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("claimed_at", Time),
    sa.Column("ended_at", Time),
    sa.Index("inbox_by_conversation", "conversation", "status"),
    sa.Index("inbox_by_status", "status", "not_before"),
    sqlite_autoincrement=True,
)
_has_ref = inbox.c.ref.is_not(None)
sa.Index("inbox_by_ref", inbox.c.ref, inbox.c.status, sqlite_where=_has_ref)

outbox = sa.Table(
    "outbox",
    metadata,
    serial(),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("space", Typed(Space), nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("buttons", Json),
    sa.Column("file", sa.Text),  # a snapshot, relative to the home, or else an absolute path
    sa.Column("replaces", sa.Text),  # from 0.1.0 only: the platform's id of the answer's preview
    sa.Column("filtered", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("ref", Typed(Ref), index=True),  # its cause, such as inbox:9 or task:12
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("sent_ids", Json, nullable=False, server_default="[]"),  # the platform's, by part
    sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),  # that failed
    sa.Column("uncertain", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("not_before", Time, nullable=False, server_default="0"),
    sa.Column("error", Words),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("ended_at", Time),
    sa.Column("ping", Json),  # the id and name of the one person whom it notifies
    sa.Index("outbox_by_address", "address", "status", "id"),
    sa.Index("outbox_by_status", "status", "not_before"),
    sqlite_autoincrement=True,
)

previews = sa.Table(
    "previews",
    metadata,
    sa.Column("work", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("address", sa.Text, nullable=False, index=True),
    sa.Column("text", sa.Text),  # None once the message is to be removed
    sa.Column("activity", Words, nullable=False),  # the line below the text
    sa.Column("changed", sa.Boolean, nullable=False),
    sa.Column("message_id", sa.Text),
    # A call is under way or ended unclearly. It could still land, on top of any later edit.
    sa.Column("unsettled", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("not_before", Time, nullable=False, server_default="0"),
    sa.Column("created_at", Time, nullable=False),
)

trail = sa.Table(
    "trail",
    metadata,
    serial(),
    sa.Column("ref", Typed(Ref), nullable=False, index=True),  # such as outbox:5, inbox:9 or job:2
    sa.Column("at", Time, nullable=False),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("detail", Words, nullable=False),
)

nodes = sa.Table(
    "nodes",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("url", sa.Text),
    sa.Column("started_at", Time, nullable=False),
    sa.Column("expires_at", Time),
)

receivers = sa.Table(
    "receivers",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text),
    sa.Column("epoch", sa.Integer, nullable=False, server_default="0"),
    sa.Column("status", sa.Text, nullable=False),  # starting, receiving, down, stopped
    sa.Column("detail", Words, nullable=False, server_default=""),
    sa.Column("changed_at", Time, nullable=False),
)

people = sa.Table(
    "people",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # channel:user; `owner` holds the owner's zone
    sa.Column("status", sa.Text, index=True),  # None where the config alone decides
    sa.Column("name", sa.Text),
    sa.Column("zone", sa.Text),
    sa.Column("profile_zone", sa.Text),
    sa.Column("address", sa.Text),  # the direct chat in which they asked to pair
    sa.Column("code", sa.Text, unique=True),
    sa.Column("expires_at", Time),
    sa.Column("told_at", Time),
)

# Who has written to us in a group, and so can be named there.
group_people = sa.Table(
    "group_people",
    metadata,
    sa.Column("space", Typed(Space), primary_key=True),
    sa.Column("sender", sa.Text, primary_key=True, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("handle", sa.Text),  # as in @anna
)

OFFERED = "offered"  # to the member whose private words it would show to the owner
PENDING = "pending"
approvals = sa.Table(
    "approvals",
    metadata,
    serial(),
    sa.Column("work", sa.BigInteger, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("space", Typed(Space), nullable=False),
    sa.Column("sender", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),  # where the work came from
    sa.Column("asked_at", sa.Text, nullable=False),  # the address that the question went to
    sa.Column("shown", sa.Boolean, nullable=False, server_default=sa.false()),  # it arrived there
    sa.Column("question", Words, nullable=False),
    sa.Column("subject", sa.Text),
    sa.Column("status", sa.Text, nullable=False),  # OFFERED, PENDING or an Answer
    sa.Column("created_at", Time, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
    sa.Index("approvals_by_work", "work", "key"),
    sa.Index("approvals_by_status", "status", "expires_at"),
    sqlite_autoincrement=True,
)

permits = sa.Table(
    "permits",
    metadata,
    serial(),
    sa.Column("space", Typed(Space), nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),  # A command can be too long for an index.
    sa.Column("created_at", Time, nullable=False),
    sa.UniqueConstraint("space", "digest"),
    sqlite_autoincrement=True,
)

# On PostgreSQL, each transaction leaves its mark here, in case the answer to its COMMIT is lost.
commits = sa.Table(
    "commits",
    metadata,
    sa.Column("slot", sa.Text, primary_key=True),
    sa.Column("mark", sa.Text, nullable=False),
    sa.Column("made_at", Time, nullable=False),
)
