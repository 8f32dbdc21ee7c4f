"""The trail of one job, task, message, delivery, follow-up or heartbeat, as a timeline."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from automation.calendar_names import SHORT_MONTHS
from automation.commitments import records
from automation.cron import views
from automation.cron.tables import JobRow, Run, State, due_at, occurrences, source_of
from automation.db import Row, Tx
from automation.heartbeat import tables as heartbeat
from automation.labels import show_code
from automation.origin import Origin, Space
from automation.ports import Ending
from automation.ref import Ref
from automation.refusal import Refusal
from automation.sight import may_read, may_see
from automation.sources import names
from automation.tasks import views as task_views
from automation.tasks.ledger import ENDINGS, TaskRow, ref_of, tasks
from automation.tasks.output import WEBHOOK
from automation.times import iso, local, on_weekday
from automation.watches import tables as watches
from automation.watches.tables import WatchRow
from channels.words import detailed, join, tr, trc
from gateway.store.rows import InboxRow, OutboxRow, Skip
from gateway.store.tables import inbox, outbox, trail

RUNS_SHOWN = 3
EVENTS_READ = 20  # the latest of each row's trail

UNANSWERED: dict[str, str] = {
    Skip.FROM_BOT: tr("it came from a bot"),
    Skip.NOT_ADDRESSED: tr("in a group I answer only a mention, a reply to me or a command"),
    Skip.NOT_ALLOWED: tr("its sender is not allowed"),
    Skip.TOO_FAST: tr("its sender was over the limit of messages a minute"),
    Skip.TOO_LONG: tr("it was too long"),
    Skip.QUEUE_FULL: tr("too many messages were already waiting"),
    Ending.STOPPED: tr("it was stopped with /stop, /new or /reset"),
} | {ending.value: words for ending, words in ENDINGS.items()}


@dataclass
class Trail:
    id: str  # job:3, task:12, message:9 or delivery:5
    status: str
    summary: str
    events: list[tuple[float, str]] = field(default_factory=list)

    def view(self, zone: str | None = None) -> dict[str, Any]:
        timeline = [{"at": iso(at, zone), "event": event} for at, event in self._in_order()]
        return {"id": self.id, "status": self.status, "summary": self.summary, "timeline": timeline}

    def lines(self, zone: str | None) -> list[str]:
        return [_moment(local(at, zone)) + " " + event for at, event in self._in_order()]

    def _in_order(self) -> list[tuple[float, str]]:
        return sorted(self.events, key=lambda event: event[0])


def _moment(at: datetime) -> str:
    day = trc("date", "{day} {month}", day=f"{at:%d}", month=SHORT_MONTHS[at.month - 1])
    return on_weekday(at, day) + f" {at:%H:%M:%S}"


def of_delivery(tx: Tx, row: OutboxRow) -> Trail:
    to = _destination(row)
    events = [(row.created_at, tr("queued for {to}", to=to)), *_trail(tx, Ref.to("outbox", row.id))]
    if row.status == "pending":
        verdict = _why_pending(tx, row, to)
        if row.not_before > tx.now:
            events.append(
                (
                    row.not_before,
                    tr("next retry (failed attempts so far: {attempts})", attempts=row.attempts),
                )
            )
    elif row.status == "sent":
        verdict = tr("Delivery {id} to {to} was delivered", id=row.id, to=to)
        events.append(
            (
                row.ended_at or 0,
                tr("delivered; the platform's id is {names}", names=", ".join(row.sent_ids)),
            )
        )
    else:
        verdict = tr(
            "Delivery {id} to {to} was not delivered: {error}",
            id=row.id,
            to=to,
            error=row.error or show_code(row.status),
        )
        events.append(
            (row.ended_at or row.created_at, tr("not delivered, and no retry is planned"))
        )
    return Trail(Ref.to("delivery", row.id), row.status, verdict, events)


def _destination(row: OutboxRow) -> str:
    return tr("its webhook") if row.channel == WEBHOOK else row.address  # A URL may hold a secret.


def _why_pending(tx: Tx, row: OutboxRow, to: str) -> str:
    if row.error:
        return tr(
            "Delivery {id} to {to} is waiting for a retry: {error}",
            id=row.id,
            to=to,
            error=row.error,
        )
    earlier = (outbox.c.address == row.address, outbox.c.status == "pending", outbox.c.id < row.id)
    if ahead := tx.first(sa.select(outbox).where(*earlier).order_by(outbox.c.id).limit(1)):
        return detailed(
            tr(
                "Delivery {id} to {to} is waiting behind delivery {ahead}",
                id=row.id,
                to=to,
                ahead=ahead.id,
            ),
            ahead.error,
        )
    if row.channel == "local":
        return tr(
            "Delivery {id} to {to} is waiting for a terminal; open one with `gateway chat`",
            id=row.id,
            to=to,
        )
    return tr(
        "Delivery {id} to {to} has not been tried yet; that needs a running gateway "
        "with the channel {channel}",
        id=row.id,
        to=to,
        channel=row.channel,
    )


def of_job(tx: Tx, job: JobRow, asker: Origin | None = None) -> Trail:
    """Of another space's job, the asker learns what happened and when, but none of its words."""
    summary, readable = views.summary(job, tx.now, asker), may_read(asker, job.space)
    found = Trail(source_of(job.id), job.status, summary, [(job.created_at, show_code("created"))])
    found.events += _trail(tx, source_of(job.id), details=readable)
    runs = sa.select(occurrences).where(occurrences.c.job == job.id)
    for run in reversed(tx.all(runs.order_by(occurrences.c.id.desc()).limit(RUNS_SHOWN))):
        found.events.append(
            (run.due or run.created_at, show_code("due") if run.due else show_code("extra run"))
        )
        if run.task:
            found.events.append((run.created_at, tr("claimed, as task {task}", task=run.task)))
        task = run.task and tx.first(sa.select(tasks).filter_by(id=run.task))
        is_seen = not task or may_see(asker, task.space, task.origin["address"])
        if task and is_seen:
            found.events += of_task(tx, task, asker).events[1:]
        if run.reason and not (task and task.error == run.reason):
            at = run.due if run.status == Run.MISSED else run.ended_at
            is_read = not task or (is_seen and may_read(asker, task.space))
            found.events.append(
                (at, detailed(show_code(run.status), run.reason if is_read else None))
            )
    if readable and (watch := watches.get(tx, watches.key_of(job.id))):
        found.events += _looks(watch)
    if job.status == State.ACTIVE:
        coming = (
            tr("due, but no gateway is running") if due_at(job) < tx.now - 5 else tr("next due")
        )
        found.events.append((due_at(job), coming))
    return found


def _looks(watch: WatchRow) -> list[tuple[float, str]]:
    events = []
    if watch.found_at:
        events.append((watch.found_at, tr("last new item: {item}", item=watch.last_item)))
    if watch.looked_at:
        failed = tr("last look failed: {reason}", reason=watch.error)
        events.append((watch.looked_at, failed if watch.error else tr("last look")))
    return events


def of_task(tx: Tx, task: TaskRow, asker: Origin | None = None) -> Trail:
    ref = ref_of(task.id)
    title = task_views.title_for(asker, task)
    summary = tr(
        "Task {id} ({title}): {status}, delivery {delivery}",
        id=task.id,
        title=title,
        status=show_code(task.status),
        delivery=show_code(task.delivery),
    )
    events = [(task.created_at, show_code("created"))]
    if task.started_at and task.started_at != task.ended_at:
        events.append((task.started_at, show_code("started")))
    ran = tr("ran: {status}", status=show_code(task.status))
    if not may_read(asker, task.space):
        ended = [(task.ended_at, ran)] if task.ended_at else []
        return Trail(ref, task.status, summary, events + ended)
    events += _trail(tx, ref)
    for work in tx.all(sa.select(inbox).where(inbox.c.ref == ref).order_by(inbox.c.id)):
        events += _trail(tx, Ref.to("inbox", work.id)) + _still_to_come(tx, work)
    if task.ended_at:
        error = " (" + task.error + ")" if task.error else ""
        events.append((task.ended_at, ran + error))
    return Trail(ref, task.status, summary, events + _deliveries(tx, ref))


def of_message(tx: Tx, row: InboxRow) -> Trail:
    ref, verdict = Ref.to("inbox", row.id), show_code(row.status)
    if reason := UNANSWERED.get(row.status):
        verdict = tr("not answered, because {reason}", reason=reason)
    elif row.status == "merged":
        verdict = tr("answered together with message {ref}", ref=row.ref and row.ref.key)
    events = [(row.created_at, tr("received in {address}", address=row.origin["address"]))]
    if row.claimed_at:
        events.append((row.claimed_at, show_code("claimed")))
    events += _trail(tx, ref) + _still_to_come(tx, row)
    if row.ended_at:
        events.append((row.ended_at, verdict))
    summary = tr(
        "Message {id} from {sender}: {verdict}", id=row.id, sender=row.sender, verdict=verdict
    )
    return Trail(Ref.to("message", row.id), row.status, summary, events + _deliveries(tx, ref))


def of_commitment(tx: Tx, row: Row) -> Trail:
    ref, reason = records.ref_of(row.id), " (" + show_code(row.reason) + ")" if row.reason else ""
    events = [
        (row.created_at, show_code("noted")),
        (row.due_at, show_code("due")),
        *_trail(tx, ref),
    ]
    summary = (
        tr(
            "Follow-up {id} ({summary}): {status}",
            id=row.id,
            summary=row.summary[:60],
            status=show_code(row.status),
        )
        + reason
    )
    return Trail(ref, row.status, summary, events + _deliveries(tx, ref))


def of_heartbeats(tx: Tx, space: Space | None) -> Trail:
    """The changes in the outcomes of a space's heartbeats. The operator gets the main ones."""
    heartbeats = heartbeat.heartbeats
    ours: sa.ColumnElement[bool] = heartbeats.c.conversation.is_(None)
    if space:
        agent = space.agent
        theirs = sa.type_coerce(heartbeats.c.origin, sa.Text).contains(
            f'"{space}"', autoescape=True
        )
        ours = (heartbeats.c.agent == agent) & (ours | theirs if space.is_owners else theirs)
    if not (
        rows := tx.all(
            sa.select(heartbeats).where(ours).order_by(heartbeats.c.id).limit(RUNS_SHOWN)
        )
    ):
        raise Refusal(tr("There is no heartbeat here."))
    events = [
        (at, detailed(row.id, event))
        for row in rows
        for at, event in _trail(tx, heartbeat.ref_of(row.id))
    ]
    for watch in (watch for row in rows for watch in watches.of_heartbeat(tx, row.id)):
        source = names.shown(watch.source or "")
        events += [(at, detailed(source, event)) for at, event in _looks(watch)]
    outcomes = {row.id: show_code(row.outcome or tr("no heartbeat yet")) for row in rows}
    summary = join(
        "; ",
        (
            tr("Heartbeat {name}: {outcome}", name=name, outcome=outcome)
            for name, outcome in outcomes.items()
        ),
    )
    return Trail("heartbeat", rows[0].outcome or "waiting", summary, events)


def _still_to_come(tx: Tx, work: InboxRow) -> list[tuple[float, str]]:
    if work.status == "waiting":
        return [
            (tx.now, tr("waiting for an approval or an event")),
            (work.not_before, tr("its deadline")),
        ]
    if work.status == "queued":
        later = work.not_before > tx.now
        return [
            (work.not_before, tr("next try")) if later else (tx.now, tr("waiting for its turn"))
        ]
    return [(tx.now, tr("still running"))] if work.status == "running" else []


def _deliveries(tx: Tx, ref: Ref) -> list[tuple[float, str]]:
    events = []
    for row in tx.all(sa.select(outbox).where(outbox.c.ref == ref).order_by(outbox.c.id).limit(5)):
        found = of_delivery(tx, row)
        events += found.events + ([(tx.now, found.summary)] if row.status == "pending" else [])
    return events


def _trail(tx: Tx, ref: Ref, *, details: bool = True) -> list[tuple[float, str]]:
    latest = sa.select(trail).where(trail.c.ref == ref).order_by(trail.c.id.desc())
    rows = reversed(tx.all(latest.limit(EVENTS_READ)))
    return [
        (r.at, detailed(show_code(r.event), show_code(r.detail) if details else None)) for r in rows
    ]
