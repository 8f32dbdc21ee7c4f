"""Jobs, and one row for each time that a job fell due."""

from enum import StrEnum
from typing import Any, Protocol

import sqlalchemy as sa

from automation.db import Json, Time, Tx, Typed, Words, metadata, serial
from automation.origin import Space
from automation.ref import Ref

DUE = "jobs.due"  # the scheduler's chore
HELD = "jobs.held"  # the chore that starts held jobs again
HOLD = "job-hold:"  # with a job's id, a key in `state`


class State(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    FINISHED = "finished"
    REMOVED = "removed"


LIVE = (State.ACTIVE, State.PAUSED)


class Run(StrEnum):
    """The first two are under way; the rest are outcomes."""

    RUNNING = "running"
    SENDING = "sending"
    DELIVERED = "delivered"
    FAILED = "failed"
    SKIPPED = "skipped"
    MISSED = "missed"


jobs = sa.Table(
    "jobs",
    metadata,
    serial(),
    sa.Column("key", sa.Text, unique=True),  # for a maker that may repeat itself, such as an import
    sa.Column("name", sa.Text),
    sa.Column("space", Typed(Space), nullable=False),
    sa.Column("sender", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("origin", Json, nullable=False),
    sa.Column("schedule", Json, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),  # the text or prompt, or an order's or flow's name
    sa.Column("options", Json, nullable=False),
    sa.Column("status", Typed(State), nullable=False),
    sa.Column("reason", Words),  # why it was paused
    sa.Column("next_run", Time, index=True),  # None unless active
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),  # in a row
    sa.Column("seen", sa.Text),  # a digest of what the watched command last printed
    sa.Column("created_at", Time, nullable=False),
    sa.Column("ended_at", Time, index=True),
    sa.Index("jobs_by_space", "space", "status", "next_run"),
    sa.Index("jobs_by_sender", "sender", "status"),
    sa.Index("jobs_by_address", "address", "space"),
    sqlite_autoincrement=True,
)
IS_ORDER = sa.text("kind = 'order'")  # as text, for a query to match the index exactly
sa.Index("jobs_of_orders", jobs.c.id, sqlite_where=IS_ORDER)
IS_FAILING = sa.text("failures > 0")
sa.Index("jobs_failing", jobs.c.status, sqlite_where=IS_FAILING)

occurrences = sa.Table(
    "occurrences",
    metadata,
    serial(),
    sa.Column("job", sa.BigInteger, nullable=False),
    sa.Column("due", Time),  # None for a run that someone asked for
    sa.Column("status", Typed(Run), nullable=False),
    sa.Column("reason", Words),
    sa.Column("task", sa.BigInteger, index=True),
    sa.Column("flow", sa.BigInteger),
    sa.Column("seen", sa.Text),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("ended_at", Time),
    sa.Column("repeat_at", Time),  # of a reminder that insists, until it is answered
    sa.Column("repeats", sa.Integer, nullable=False, server_default="0"),  # so far
    sa.Column("done_at", Time),
    sa.UniqueConstraint("job", "due"),
    sa.Index("occurrences_by_job", "job", "ended_at"),
    sa.Index("occurrences_in_order", "job", "id"),
    sqlite_autoincrement=True,
)

_insists = occurrences.c.repeat_at.is_not(None)
sa.Index("occurrences_to_repeat", occurrences.c.repeat_at, sqlite_where=_insists)

# What became of each /remind, for its buttons and for an edit of its message.
# A `/reminders cancel all` that waits for its tap is here too, with its jobs as `choices`.
remind_commands = sa.Table(
    "remind_commands",
    metadata,
    serial(),
    sa.Column("key", sa.Text, nullable=False, unique=True),  # its message, as the inbox knows it
    sa.Column("origin", Json, nullable=False),
    sa.Column("job", sa.BigInteger),
    sa.Column("choices", Json),  # a digest of its words, and the readings that wait for a tap
    sa.Column("with_model", sa.Boolean, nullable=False),
    sa.Column("created_at", Time, nullable=False),  # when it was written
    sqlite_autoincrement=True,
)

# Requests that wait for their maker's time zone.
unzoned = sa.Table(
    "unzoned",
    metadata,
    serial(),
    sa.Column("person", sa.Text, nullable=False, index=True),  # a sender, or "owner"
    sa.Column("origin", Json, nullable=False),
    sa.Column("phrase", sa.Text, nullable=False),
    sa.Column("action", Json),
    sa.Column("details", Json),  # the rest of its `Wish`
    sa.Column("created_at", Time, nullable=False),
    sqlite_autoincrement=True,
)


class JobRow(Protocol):
    id: int
    key: str | None
    name: str | None
    space: Space
    sender: str
    address: str
    origin: dict[str, Any]
    schedule: dict[str, Any]
    kind: str
    body: str
    options: dict[str, Any]
    status: State
    reason: str | None
    next_run: float | None
    failures: int
    seen: str | None
    created_at: float
    ended_at: float | None


def has_option(*names: str) -> sa.ColumnElement[bool]:
    """Whether a job has any of these options, on either database.

    Options are one flat object with no defaults in it. JSON escapes each quote inside a value,
    so only a key can be a name between bare quotes and before a colon.
    """
    stored = sa.type_coerce(jobs.c.options, sa.Text)
    return sa.or_(*(stored.contains(f'"{name}":', autoescape=True) for name in names))


def due_at(job: JobRow) -> float:
    """For an active job, which always has a next run."""
    assert job.next_run is not None
    return job.next_run


def hold_of(job: int) -> str:
    return f"{HOLD}{job}"


def repeats_of(task: int) -> Ref:
    """The ref of the messages with which a reminder insists."""
    return Ref.to("repeat", task)


def stop_repeats(tx: Tx, job: int) -> None:
    tx.execute(occurrences.update().filter_by(job=job).where(_insists).values(repeat_at=None))


def source_of(job: int) -> Ref:
    return Ref.to("job", job)
