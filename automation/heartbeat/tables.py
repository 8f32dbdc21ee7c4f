"""One row for each heartbeat: an agent's main one, or that of a chat with its own checklist."""

from dataclasses import replace
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from automation.db import Json, Prepared, Row, Time, Tx, Words, metadata, upsert
from automation.origin import Origin
from automation.ports import Bus
from automation.proactive import Services
from automation.ref import Ref
from channels.words import tr

CHORE = WORK = "heartbeat"

heartbeats = sa.Table(
    "heartbeats",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # the agent, or the chat's first conversation
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("conversation", sa.Text, index=True),
    sa.Column("origin", Json),  # None for the main heartbeat, whose chat is looked up each time
    sa.Column("checklist", sa.Text),  # given in the chat; None reads HEARTBEAT.md
    sa.Column("enabled", sa.Boolean, nullable=False, server_default=sa.true()),
    sa.Column("next_at", Time),
    sa.Column("wanted", sa.Integer),  # a Want that has not been decided yet
    sa.Column("deferred_since", Time),
    sa.Column("task_runs", Json, nullable=False, server_default="{}"),  # name: last success
    sa.Column("alerts", Json, nullable=False, server_default="[]"),  # the latest, oldest first
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),  # in a row
    sa.Column("paused_until", Time, index=True),  # kept until a success: the owner is told once
    sa.Column("outcome", sa.Text),
    sa.Column("detail", Words),
    sa.Column("decided_at", Time),
    sa.Column("held_back", sa.Text),  # from the latest turn
    sa.Index("heartbeats_by_time", "agent", "next_at"),
)
_wanted = heartbeats.c.wanted.is_not(None)
sa.Index("heartbeats_wanted", heartbeats.c.agent, heartbeats.c.id, sqlite_where=_wanted)

_this = heartbeats.c.id == sa.bindparam("heartbeat")
_LOCK = Prepared(sa.select(heartbeats).where(_this).with_for_update())
_UPDATE = Prepared(heartbeats.update().where(_this))
_ENSURE = Prepared(upsert(heartbeats).on_conflict_do_nothing())


class Want:
    """Why a heartbeat is to be considered. Each includes those before it."""

    EVENT, DUE, RUN, FORCE = range(1, 5)


class Result(StrEnum):
    EMPTY = "empty-heartbeat-file"
    NO_TASKS_DUE = "no-tasks-due"
    OUTSIDE_HOURS = "outside-active-hours"
    BUDGET_SPENT = "budget-spent"
    NO_TARGET = "no-target"
    OFF = "off"
    PAUSED = "paused"
    DEFERRED = "deferred"
    SILENT = "silent"
    ALERTED = "alerted"
    REPEATED = "repeated"
    FAILED = "failed"
    UNDELIVERED = "delivery-failed"


def ref_of(heartbeat: str) -> Ref:
    return Ref.to(WORK, heartbeat)


def owners_chat_of(heartbeat: str) -> str:
    """The key in `state` of the address in `heartbeat.to`, once that has been the owner's."""
    return f"heartbeat-to:{heartbeat}"


def own_chat(heartbeat: Row) -> Origin:
    """Anyone in the chat can have its file edited, so that lends no owner's authority."""
    return replace(Origin.load(heartbeat.origin), is_owner=heartbeat.checklist is not None)


def checklists_for(tx: Tx, chat: Origin) -> list[str | None]:
    """Of the heartbeats that are on there or around it. None is its space's file."""
    around = chat.above.conversation
    here: sa.ColumnElement[bool] = heartbeats.c.conversation.in_([chat.conversation, around])
    if chat.in_owner_space:
        here |= heartbeats.c.id == chat.agent
    on = sa.select(heartbeats.c.checklist).where(here, heartbeats.c.enabled)
    return [row.checklist for row in tx.all(on)]


def lock(tx: Tx, heartbeat: str) -> Row | None:
    return _LOCK.first(tx, heartbeat=heartbeat)


def update(tx: Tx, heartbeat: str, **values: Any) -> None:
    _UPDATE.run(tx, heartbeat=heartbeat, **values)


def ensure_main(tx: Tx, agent: str) -> None:
    _ENSURE.run(tx, id=agent, agent=agent)


def at_least(reason: int | sa.BindParameter[int]) -> sa.ColumnElement[int]:
    return sa.case((heartbeats.c.wanted > reason, heartbeats.c.wanted), else_=reason)


def want(tx: Tx, heartbeat: str, reason: int) -> None:
    tx.execute(
        heartbeats.update().where(heartbeats.c.id == heartbeat).values(wanted=at_least(reason))
    )
    tx.wake(CHORE, tx.now)


def plan(tx: Tx, heartbeat: str, at: float) -> None:
    update(tx, heartbeat, next_at=at)
    tx.wake(CHORE, at)


def record(tx: Tx, bus: Bus, heartbeat: Row, result: Result, detail: str | None = None) -> None:
    """`why` gets only the changes, so idle days leave no trail."""
    update(tx, heartbeat.id, outcome=result, detail=detail, decided_at=tx.now)
    if (result, detail) != (heartbeat.outcome, heartbeat.detail):
        bus.add_to_trail(tx, ref_of(heartbeat.id), result, detail or "")


def name_of(heartbeat: Row) -> str:
    if heartbeat.origin:
        return tr("heartbeat in {chat}", chat=heartbeat.origin["address"])
    return tr("heartbeat of the agent {agent}", agent=heartbeat.agent)


def bar(tx: Tx, services: Services, heartbeat: Row, cause: str) -> None:
    """Record that it has nowhere to speak, and tell the owner once. `cause` follows "because"."""
    record(tx, services.bus, heartbeat, Result.NO_TARGET, cause)
    notice = tr(
        "The {heartbeat} is on hold, because {reason}.", heartbeat=name_of(heartbeat), reason=cause
    )
    services.report(tx, heartbeat.agent, ref_of(heartbeat.id), notice)
