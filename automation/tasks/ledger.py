"""Tasks are records of detached work. The inbox runs it; a final state never changes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any, Literal, Protocol

import sqlalchemy as sa

from automation.db import Json, Listeners, Prepared, Time, Tx, Typed, Words, metadata, serial
from automation.labels import show_code
from automation.origin import Origin, Space, conversation_of
from automation.ports import Bus, Delivery, Ending, Work
from automation.ref import Ref
from automation.refusal import Refusal
from channels.contract import Button, Person
from channels.markdown import escape
from channels.words import tr


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"
    LOST = "lost"


class Notify(StrEnum):
    DONE_ONLY = "done_only"
    STATE_CHANGES = "state_changes"
    SILENT = "silent"


OPEN = (Status.QUEUED, Status.RUNNING)
LONGEST_TITLE = 200

tasks = sa.Table(
    "tasks",
    metadata,
    serial(),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("space", Typed(Space), nullable=False),
    sa.Column("origin", Json, nullable=False),
    sa.Column("source", Typed(Ref), index=True),  # what made it, such as `job:3` or `flow:8`
    sa.Column("parent", sa.BigInteger),
    sa.Column("status", Typed(Status), nullable=False),
    sa.Column("notify", Typed(Notify), nullable=False),
    sa.Column("delivery", sa.Text, nullable=False),
    sa.Column("result", sa.Text),
    sa.Column("error", Words),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("started_at", Time),
    sa.Column("ended_at", Time),
    sa.Index("tasks_by_space", "space", "id"),
    sa.Index("tasks_by_status", "status", "id"),
    sqlite_autoincrement=True,
)
_is_child = tasks.c.parent.is_not(None)
sa.Index("tasks_by_parent", tasks.c.parent, sqlite_where=_is_child)
# As text, since a query can use a partial index only if it has the very same condition.
UNDELIVERED = sa.text("delivery = 'failed'")
DISORDERED = sa.text(
    "(started_at < created_at OR ended_at < coalesce(started_at, created_at) "
    "OR (status IN ('queued', 'running')) = (ended_at IS NOT NULL))"
)
sa.Index("tasks_undelivered", tasks.c.id, sqlite_where=UNDELIVERED)
sa.Index("tasks_disordered", tasks.c.id, sqlite_where=DISORDERED)


class TaskRow(Protocol):
    id: int
    kind: Literal["cron", "subagent", "acp", "webhook", "cli", "flow"]
    title: str
    space: Space
    origin: dict[str, Any]
    source: Ref | None
    parent: int | None
    status: Status
    notify: Notify
    delivery: Literal["none", "pending", "delivered", "failed"]
    result: str | None
    error: str | None
    created_at: float
    started_at: float | None
    ended_at: float | None


_INSERT = Prepared(tasks.insert().returning(tasks))
_this = tasks.c.id == sa.bindparam("task")
_GET = Prepared(sa.select(tasks).where(_this))
_UPDATE = Prepared(tasks.update().where(_this))
_START = Prepared(tasks.update().where(_this, tasks.c.status == Status.QUEUED).returning(tasks))
_END = Prepared(tasks.update().where(_this, tasks.c.status.in_(OPEN)).returning(tasks))

ENDINGS = {
    Ending.NO_ACCESS: tr("whoever asked for it no longer has access"),
    Ending.KEPT_CRASHING: tr("the gateway was restarted several times while it ran"),
    Ending.ERROR: tr("something went wrong inside the gateway"),
}


def ref_of(task: int) -> Ref:
    return Ref.to("task", task)


def label(task: TaskRow) -> str:
    return tr("Task {id} ({title})", id=task.id, title=task.title[:60])


def task_of(work: Work) -> int:
    assert work.origin.task is not None
    return work.origin.task


class Ledger:
    def __init__(self, bus: Bus, changed: Listeners[[Tx, TaskRow]]) -> None:
        self._bus, self.changed = bus, changed
        bus.on_delivery("task", self._record_delivery)

    def open(
        self,
        tx: Tx,
        kind: str,
        origin: Origin,
        title: str,
        *,
        source: Ref | None = None,
        notify: Notify = Notify.DONE_ONLY,
    ) -> Origin:
        """Record a task, as a child of the origin's. Returns the origin for the task's work."""
        return self._insert(
            tx, kind, origin, title, source=source, notify=notify, status=Status.QUEUED
        )

    def record_message(
        self,
        tx: Tx,
        kind: str,
        origin: Origin,
        markdown: str,
        *,
        title: str,
        source: Ref,
        buttons: Callable[[int], Sequence[Button]] = lambda _: (),
        ping: Person | None = None,
    ) -> int:
        """A task whose whole work is one message. `buttons` is given the task's id."""
        done = {"status": Status.SUCCEEDED, "started_at": tx.now, "ended_at": tx.now}
        done |= {"notify": Notify.DONE_ONLY, "delivery": "pending"}
        task = self._insert(tx, kind, origin, title, source=source, **done).task
        assert task is not None
        self._bus.post(tx, origin, markdown, buttons=buttons(task), ref=ref_of(task), ping=ping)
        return task

    def _insert(self, tx: Tx, kind: str, origin: Origin, title: str, **values: Any) -> Origin:
        row: TaskRow = _INSERT.one(
            tx,
            kind=kind,
            title=title if len(title) <= LONGEST_TITLE else f"{title[: LONGEST_TITLE - 1]}…",
            space=origin.space,
            origin=origin.dump(),
            parent=origin.task,
            created_at=tx.now,
            **{"delivery": "none"} | values,
        )
        self.changed(tx, row)
        return replace(origin, task=row.id)

    def enqueue(
        self,
        tx: Tx,
        worker: str,
        origin: Origin,
        payload: dict[str, Any],
        conversation: str | None = None,
    ) -> None:
        """Queue the work of the task that `open` returned, by default in a session of its own."""
        assert origin.task is not None
        ref = ref_of(origin.task)
        lane = conversation or conversation_of(origin.agent, ref)
        self._bus.enqueue(tx, worker, origin, payload, conversation=lane, ref=ref)

    def get(self, tx: Tx, task: int) -> TaskRow | None:
        return _GET.first(tx, task=task)

    def known(self, tx: Tx, task: int) -> TaskRow:
        """For a task that has work under way, and so cannot have been pruned."""
        row: TaskRow = _GET.one(tx, task=task)
        return row

    def lineage(self, tx: Tx, task: int | None) -> list[TaskRow]:
        """A task and its ancestors, nearest first."""
        rows = []
        while task is not None and (row := self.get(tx, task)):
            rows.append(row)
            task = row.parent
        return rows

    def start(self, tx: Tx, task: int) -> None:
        self._move(tx, _START, task=task, status=Status.RUNNING, started_at=tx.now)

    def finish(
        self, tx: Tx, task: int, status: Status, result: str | None = None, error: str | None = None
    ) -> bool:
        """False if it had already ended."""
        return self._move(
            tx, _END, task=task, status=status, result=result, error=error, ended_at=tx.now
        )

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> bool:
        """For `Worker.abandon`."""
        wanted = ending in (Ending.STOPPED, Ending.CANCELLED)
        status = Status.CANCELLED if wanted else Status.FAILED
        return self.finish(tx, task_of(work), status, error=ENDINGS.get(ending, ending))

    def cancel(self, tx: Tx, task: int) -> bool:
        """Stop the task's work and that of all its descendants."""
        cancelled = self.finish(tx, task, Status.CANCELLED)
        self._bus.cancel(tx, ref_of(task))
        for child in tx.all(sa.select(tasks.c.id).where(tasks.c.parent == task)):
            self.cancel(tx, child.id)
        return cancelled

    def cancel_or_refuse(self, tx: Tx, task: TaskRow, by: Origin | None = None) -> None:
        """For a person's request, by default the owner's. Whoever asks answers their own chat.

        A task that has ended may still have children at work, or a message that is unsent.
        """
        open_children = sa.select(tasks).where(tasks.c.parent == task.id, tasks.c.status.in_(OPEN))
        stopped = [task] if task.status in OPEN else tx.all(open_children)
        if not stopped and task.delivery not in ("pending", "failed"):
            raise Refusal(
                tr(
                    "Task {id} has already ended: {status}.",
                    id=task.id,
                    status=show_code(task.status),
                )
            )
        self.cancel(tx, task.id)
        self._bus.withdraw(tx, ref_of(task.id), tr("its task was cancelled"))
        for row in stopped or [task]:
            origin = Origin.load(row.origin)
            # A deeper sub-agent's result is for the one above it, and a flow speaks for its steps.
            is_awaited = origin.depth == 1 or (row.kind == "cron" and not origin.is_owner)
            if is_awaited and row.notify != Notify.SILENT and origin.address != (by and by.address):
                if by is None or by.is_owner:
                    text = tr("{name} was cancelled by the owner.", name=label(row))
                else:
                    text = tr("{name} was cancelled by whoever started it.", name=label(row))
                self._bus.post(tx, origin, escape(text))

    def deliver(self, tx: Tx, origin: Origin, markdown: str, *, unprompted: bool = True) -> None:
        """Send the output of the origin's task, and follow its delivery."""
        assert origin.task is not None
        self._bus.post(tx, origin, markdown, ref=ref_of(origin.task), unprompted=unprompted)
        _UPDATE.run(tx, task=origin.task, delivery="pending")

    def hand_over(self, tx: Tx, task: int, heir: int) -> None:
        """Make a task's undelivered output another's, for `deliver_again`."""
        if self._bus.hand_over(tx, ref_of(task), ref_of(heir)):
            _UPDATE.run(tx, task=heir, delivery="failed")

    def deliver_again(self, tx: Tx, task: int) -> None:
        """Go on with output that failed, without repeating the parts that arrived."""
        self._bus.send_again(tx, ref_of(task))
        _UPDATE.run(tx, task=task, delivery="pending")

    def report(self, tx: Tx, origin: Origin, markdown: str, *, unprompted: bool = True) -> None:
        """Deliver, unless the task's policy is silent."""
        assert origin.task is not None
        if (row := self.get(tx, origin.task)) and row.notify != Notify.SILENT:
            self.deliver(tx, origin, markdown, unprompted=unprompted)

    def set_notify(self, tx: Tx, task: int, policy: Notify) -> None:
        _UPDATE.run(tx, task=task, notify=policy)

    def announce(self, tx: Tx, task: TaskRow) -> None:
        """Tell the task's chat of its state."""
        if task.status == Status.RUNNING:
            text = escape(tr("{name} is running.", name=label(task)))
        else:
            text = escape(
                tr("{name} ended: {status}.", name=label(task), status=show_code(task.status))
            )
        self._bus.post(tx, Origin.load(task.origin), text, unprompted=False)

    def _move(self, tx: Tx, change: Prepared, **values: Any) -> bool:
        if row := change.first(tx, **values):
            if row.notify == Notify.STATE_CHANGES:
                self.announce(tx, row)
            self.changed(tx, row)
        return row is not None

    def _record_delivery(self, tx: Tx, delivery: Delivery) -> None:
        outcome = "failed" if delivery.error else "delivered"
        _UPDATE.run(tx, task=delivery.ref.id, delivery=outcome)
