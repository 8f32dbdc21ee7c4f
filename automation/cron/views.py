"""Jobs and their runs, as JSON and in words."""

import heapq
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any, Literal

import sqlalchemy as sa

from automation.cron.action import CURRENT, MOST_REPEATS, Action, Kind
from automation.cron.tables import LIVE, JobRow, State, due_at, jobs, occurrences
from automation.db import Row, Tx
from automation.labels import show_code
from automation.origin import Origin
from automation.sight import PRIVATE, may_read, may_see
from automation.tasks.ledger import tasks
from automation.times import (
    iso,
    say_time,
    show_duration,
    show_recent,
)
from automation.watches import tables as watches
from automation.when.schedule import Schedule
from channels.contract import Button
from channels.words import detailed, join, tr, trn

RUNS_SHOWN = 5


def job_view(job: JobRow) -> dict[str, Any]:
    schedule, options = Schedule.load(job.schedule), vars(Action.of(job))
    return {
        "id": job.id,
        "status": job.status,
        "name": job.name,
        "title": title(job),
        "schedule": schedule.describe(),
        "timezone": schedule.zone,
        "next_run": iso(job.next_run, schedule.zone),
        "to": job.address,
        **{kind.value: job.body if kind == job.kind else None for kind in Kind},
        **{name: value for name, value in options.items() if name != "body"},
        "tools": job.origin["tools"],
        "agent": job.origin["agent"],
        "space": job.space,
        "creator": job.sender,
        "failures": job.failures,
        "reason": job.reason,
        "created_at": iso(job.created_at, schedule.zone),
    }


def job_details(tx: Tx, job: JobRow) -> dict[str, Any]:
    """With a watch's last look, last new item and failure."""
    row = watches.get(tx, watches.key_of(job.id)) if Action.of(job).source else None
    return job_view(job) | ({"looks": watches.view(row, job.schedule["zone"])} if row else {})


def run_view(run: Row) -> dict[str, Any]:
    return {
        "id": run.id,
        "job": run.job,
        "status": run.status,
        "reason": run.reason,
        "due": iso(run.due),
        "claimed_at": iso(run.created_at),
        "ended_at": iso(run.ended_at),
        "done_at": iso(run.done_at),
        "task": run.task,
        "result": run.result,
    }


_RUNS = sa.select(occurrences, tasks.c.result).outerjoin(tasks, tasks.c.id == occurrences.c.task)


def runs(tx: Tx, limit: int, job: int | None = None) -> list[Row]:
    """Latest first."""
    query = _RUNS if job is None else _RUNS.where(occurrences.c.job == job)
    return tx.all(query.order_by(occurrences.c.id.desc()).limit(limit))


def run_of(tx: Tx, task: int) -> Row | None:
    return tx.first(_RUNS.where(occurrences.c.task == task))


def upcoming(tx: Tx, until: float, limit: int, each: int) -> list[tuple[float, JobRow]]:
    """What will fire, soonest first, as (time, job), with at most `each` entries for a job."""

    def times(job: JobRow) -> Iterator[tuple[float, JobRow]]:
        yield due_at(job), job
        later = Schedule.load(job.schedule).occurrences(max(due_at(job), tx.now))
        yield from ((at, job) for at in islice(takewhile(lambda at: at <= until, later), each - 1))

    soon = sa.select(jobs).where(jobs.c.next_run <= until).order_by(jobs.c.next_run).limit(limit)
    return list(islice(heapq.merge(*map(times, tx.all(soon)), key=lambda entry: entry[0]), limit))


def title(job: JobRow, width: int = 80) -> str:
    match = job.options.get("match")
    parts = filter(None, [job.options.get("watch"), match and f"“{match}”", job.body])
    words = " ".join((job.name or " · ".join(parts))[: width * 2].split())
    return words if len(words) <= width else f"{words[: width - 1]}…"


def noun(job: JobRow) -> str:
    if "watch" in job.options:
        return tr("Watch {id}", id=job.id)
    return tr("Reminder {id}", id=job.id) if job.kind == Kind.TEXT else tr("Job {id}", id=job.id)


def when(job: JobRow, now: float) -> str:
    """Its schedule, as a person would say it now."""
    schedule = Schedule.load(job.schedule)
    return schedule.describe() if schedule.recurs else say_time(schedule.start, schedule.zone, now)


def timing(job: JobRow, now: float) -> str:
    """The schedule, with its state or its next run."""
    schedule = Schedule.load(job.schedule)
    if job.status == State.ACTIVE and schedule.recurs:
        due = due_at(job) if due_at(job) > now else schedule.next_after(now)
        if due is not None:
            often, time = schedule.describe(zone=False), say_time(due, schedule.zone, now)
            return tr("{when}, next due {time}", when=often, time=time)
    said = when(job, now)
    return {
        State.PAUSED: tr("{when}, paused", when=said),
        State.FINISHED: tr("{when}, finished", when=said),
        State.REMOVED: tr("{when}, removed", when=said),
    }.get(job.status, said)


def receipt(job: JobRow, now: float, change: Literal["set", "edited", "snoozed"] = "set") -> str:
    """Plain text, made from the stored job alone."""
    facts = {"job": noun(job), "when": timing(job, now), "text": title(job, 300)}
    lines = remarks(job)
    if job.next_run and job.next_run <= now and Schedule.load(job.schedule).recurs:
        lines.append(tr("It fell due before I read your message, so one comes now."))
    if change == "edited":
        return join("\n", [tr("{job} is now {when}: {text}", **facts), *lines])
    if change == "snoozed":
        return tr("{job} snoozed until {when}: {text}", **facts)
    return join("\n", [tr("{job} set for {when}: {text}", **facts), *lines])


def done(sent: Row, viewer: Origin, now: float) -> str:
    """It says whose it was, and which run, wherever Done might be taken for another's."""
    text, name = title(sent), viewer.in_group and sent.options.get("whom_name")
    if name and sent.options.get("whom") != viewer.sender:
        text += " (" + tr("for {name}", name=name) + ")"
    lines, zone = [tr("Done: {text}", text=text)], sent.schedule["zone"]
    if sent.options.get("ends_when_done"):
        lines.append(tr("It will not come again."))
    elif sent.status == State.ACTIVE and 0 < due_at(sent) - now < now - sent.sent_at:
        came, due = (say_time(at, zone, now) for at in (sent.sent_at, due_at(sent)))
        lines.append(tr("That one came {came}. The next still comes {due}.", came=came, due=due))
    return join("\n", lines)


def cancellation(job: JobRow, viewer: Origin | None = None) -> str:
    return tr("{job} cancelled: {text}", job=noun(job), text=_title_for(viewer, job))


def summary(job: JobRow, now: float, viewer: Origin | None = None) -> str:
    return detailed(noun(job) + ", " + timing(job, now), _title_for(viewer, job) + _marks(job))


def waiting(job: JobRow, viewer: Origin) -> str:
    said = tr("{job} is waiting for Done: {text}", job=noun(job), text=_title_for(viewer, job))
    name = job.space.group and job.options.get("whom_name")
    return said + " (" + tr("for {name}", name=name) + ")" if name else said


def _title_for(viewer: Origin | None, job: JobRow) -> str:
    return title(job) if is_readable(viewer, job) else PRIVATE


def is_readable(viewer: Origin | None, job: JobRow) -> bool:
    return may_read(viewer, job.space) or sent(viewer, job)


def sent(viewer: Origin | None, job: JobRow) -> bool:
    """Whether it is a reminder for someone else, and this is its maker in private."""
    is_maker = viewer is not None and viewer.sender == job.sender and not viewer.in_group
    return is_maker and "sent_by" in job.options


def _for_another(job: JobRow) -> str | None:
    action = Action.of(job)
    return action.whom_name if action.whom != job.sender else None


def _marks(job: JobRow) -> str:
    action, marks = Action.of(job), []
    if action.kind == Kind.FLOW:
        marks.append(tr("a flow"))
    if action.kind == Kind.ORDER:
        marks.append(tr("a standing order"))
    if action.sent_by:
        marks.append(tr("from {name}", name=action.sent_by))
    if name := _for_another(job):
        marks.append(tr("for {name}", name=name))
    if action.insist or action.ends_when_done:
        marks.append(tr("until done"))
    return " (" + join(", ", marks) + ")" if marks else ""


def remarks(job: JobRow) -> list[str]:
    """Sentences on what the schedule and the text do not show."""
    name = _for_another(job)
    return [*([tr("It is for {name}.", name=name)] if name else []), *habits(Action.of(job))]


def habits(action: Action) -> list[str]:
    lines = []
    if action.insist:
        gap = show_duration(action.insist)
        lines.append(
            tr(
                "I will repeat it every {gap}, up to {count} times, until Done is pressed.",
                gap=gap,
                count=MOST_REPEATS,
            )
        )
    if action.ends_when_done:
        lines.append(tr("It stops as soon as Done is pressed."))
    if action.watch and not action.before:
        lines.append(tr("You will hear from me only when there is something new."))
    if action.before:
        lines.append(tr("It runs {gap} before each event.", gap=show_duration(action.before)))
    if action.session == CURRENT:
        lines.append(tr("It sees this chat when it runs."))
    return lines


def whole(tx: Tx, job: JobRow, viewer: Origin) -> str:
    """Plain text: all of a job that the viewer may read, and its latest runs."""
    zone, lines = job.schedule["zone"], [noun(job) + ", " + timing(job, tx.now)]
    readable = is_readable(viewer, job)
    body = job.body + _marks(job) if job.kind in (Kind.FLOW, Kind.ORDER) else job.body
    words = filter(None, [job.name, job.options.get("watch"), job.options.get("match"), body])
    lines += [*words, *remarks(job)] if readable else [PRIVATE]
    if job.status in LIVE and job.schedule.get("count"):
        lines.append(runs_left(job, tx.now))
    if not may_see(viewer, job.space, job.address):
        return join("\n", [*lines, tr("Only they can see whether it was marked done.")])
    for run in runs(tx, RUNS_SHOWN, job.id):
        due = say_time(run.due or run.created_at, zone, tx.now)
        lines.append(detailed(due, _outcome(run, zone)))
    return join("\n", lines)


def runs_left(job: JobRow, now: float) -> str:
    """For a course, whose length bounds the cost."""
    if not (left := len(list(Schedule.load(job.schedule).occurrences(now)))):
        return tr("No more are to come.")
    return trn("One more is to come.", "{count} more are to come.", left)


def _outcome(run: Row, zone: str | None) -> str:
    if run.done_at:
        return tr("marked done on {time}", time=show_recent(run.done_at, zone))
    return show_code(run.status)


def cancel_button(job: JobRow) -> Button:
    return Button(tr("Cancel {id}", id=job.id), f"/reminders cancel {job.id}")
