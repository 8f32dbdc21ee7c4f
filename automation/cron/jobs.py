"""Making and changing jobs. Chat commands, the tool and the command line all come here."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from automation import state
from automation.cron import views
from automation.cron.action import Action, Kind, is_plain
from automation.cron.copies import copies_of
from automation.cron.lookup import is_maker, is_theirs, must_be_live
from automation.cron.notices import JOB, Notices
from automation.cron.tables import (
    DUE,
    HELD,
    LIVE,
    JobRow,
    State,
    hold_of,
    jobs,
    occurrences,
    repeats_of,
    source_of,
    stop_repeats,
)
from automation.cron.wishes import after_move, as_nag
from automation.db import Listeners, Tx
from automation.origin import Origin
from automation.ports import Bus, Directory, Obstacle
from automation.refusal import Refusal
from automation.sight import may_see
from automation.tasks.ledger import Ledger, ref_of, tasks
from automation.times import show_duration, show_time
from automation.when.schedule import Schedule
from channels.words import tr

BY_READER = "recipient"  # as the reason for a pause, which they may then undo
MOST_UNBUTTONED = 20  # of a job's latest messages; each costs an edit on the platform


class Jobs:
    """`by` is whoever asks for a change in a chat. None is the command line or the dashboard."""

    def __init__(
        self,
        bus: Bus,
        ledger: Ledger,
        directory: Directory,
        notices: Notices,
        member_jobs: int,
        member_interval: float,
    ) -> None:
        self._bus, self._ledger, self._directory, self._notices = bus, ledger, directory, notices
        self._member_jobs, self._member_interval = member_jobs, member_interval
        self.saved = Listeners[[Tx, JobRow]]()  # added or edited; a listener may refuse

    def add(
        self,
        tx: Tx,
        origin: Origin,
        schedule: Schedule,
        action: Action,
        *,
        name: str | None = None,
        key: str | None = None,
        paused: bool = False,
        asked_at: float | None = None,
    ) -> JobRow:
        """The job runs with the origin's authority. `key` must be new: see `with_key`.

        What has fallen due since `asked_at` runs at once.
        """
        self._check_action(origin, action)
        self._check_room(tx, origin)
        schedule, action = as_nag(schedule, action, asked_at or tx.now)
        first = self._first_run(origin, schedule, asked_at or tx.now)
        values = _whose(origin) | action.columns()
        values |= {"key": key, "name": name, "schedule": schedule.dump(), "created_at": tx.now}
        values |= {"status": State.PAUSED} if paused else _armed(tx, first)
        job: JobRow = tx.execute(jobs.insert().returning(jobs), values).one()
        self.saved(tx, job)
        return job

    def edit(
        self,
        tx: Tx,
        job: JobRow,
        *,
        origin: Origin | None = None,
        schedule: Schedule | None = None,
        action: Action | None = None,
        name: str | None = None,
        asked_at: float | None = None,
        by: Origin | None = None,
    ) -> JobRow:
        """A new schedule brings back a job that had ended. A paused one stays paused."""
        values: dict[str, Any] = {"name": job.name if name is None else name or None}
        if schedule or action:
            old, action = Schedule.load(job.schedule), action or Action.of(job)
            if schedule and job.options.get("ends_when_done"):
                action = after_move(action, old, schedule)
            new, action = as_nag(schedule or old, action, asked_at or tx.now)
            schedule = new if schedule or new != old else None
        if origin:
            values |= _whose(origin)
        if action:
            self._check_action(origin or Origin.load(job.origin), action)
            values |= action.columns()
            if action.if_changed != Action.of(job).if_changed:
                values["seen"] = None
        if schedule:
            maker = origin or Origin.load(job.origin)
            first = self._first_run(maker, schedule, asked_at or tx.now)
            values["schedule"] = schedule.dump()
            if job.status not in LIVE:
                self._check_room(tx, maker)
            if job.status != State.PAUSED:
                values |= _armed(tx, first)
        edited = self._change(tx, job, "edited", **values)
        self.saved(tx, edited)
        if job.status == State.PAUSED:  # The edit may have cleared what held it.
            tx.wake(HELD, 0)
            if edited.body != job.body and (hold := state.get(tx, hold_of(job.id))):
                state.put(tx, hold_of(job.id), hold | {"reworded": True})
        if schedule and not Schedule.load(job.schedule).recurs:
            self._drop_copies(tx, job, by)
        for copy in copies_of(tx, job) if edited.body != job.body and is_plain(edited) else ():
            self._change(tx, copy, "edited", body=edited.body)
        self._announce_edit(tx, job, edited, by)
        return edited

    def pause(self, tx: Tx, job: JobRow, by: Origin | None = None) -> JobRow:
        job = _living(tx, job, by)
        if job.status == State.ACTIVE:
            self._announce(
                tx, job, by, tr("{job} was paused by {who}.", job=JOB, who=_who(by, job))
            )
        elif by and not is_theirs(by, job):
            return job
        self._drop_copies(tx, job, by)
        return self.halt(tx, job, BY_READER if by and not is_theirs(by, job) else None)

    def halt(self, tx: Tx, job: JobRow, reason: str | None) -> JobRow:
        """Pause a job and tell nobody."""
        paused = {"status": State.PAUSED, "next_run": None, "ended_at": None}
        return self._change(tx, job, "paused", reason=reason, **paused)

    def resume(self, tx: Tx, job: JobRow, by: Origin | None = None) -> JobRow:
        job = _living(tx, job, by)
        if job.status == State.ACTIVE:
            return job
        if by and not is_theirs(by, job) and job.reason != BY_READER:
            raise Refusal(tr("Only the owner can start job {id} again.", id=job.id))
        self.check_can_run(tx, job)
        schedule = Schedule.load(job.schedule)
        if schedule.recurs and schedule.next_after(tx.now) is None:
            raise Refusal(tr("The last time of job {id} has passed. Give it a new one.", id=job.id))
        self._announce(
            tx, job, by, tr("{job} was started again by {who}.", job=JOB, who=_who(by, job))
        )
        return self.restart(tx, job)

    def restart(self, tx: Tx, job: JobRow) -> JobRow:
        """Resume a job and tell nobody. A one-off whose time passed meanwhile runs at once."""
        if (hold := state.get(tx, hold_of(job.id))) and hold["task"]:  # A retry would double it.
            self._bus.withdraw(tx, ref_of(hold["task"]), "its job was started again")
        schedule = Schedule.load(job.schedule)
        due = schedule.next_after(tx.now)
        if due is None and schedule.recurs:
            return self.finish(tx, job)
        return self._change(tx, job, "resumed", failures=0, **_armed(tx, due or schedule.start))

    def skip_until(self, tx: Tx, job: JobRow, moment: float) -> JobRow:
        """Leave out an active job's runs up to then."""
        if (due := Schedule.load(job.schedule).next_after(moment)) is None:
            return self.finish(tx, job)
        return job if due == job.next_run else self._change(tx, job, "edited", **_armed(tx, due))

    def finish(self, tx: Tx, job: JobRow) -> JobRow:
        ended = {"status": State.FINISHED, "next_run": None, "ended_at": tx.now}
        return self._change(tx, job, "finished", reason=None, **ended)

    def remove(
        self, tx: Tx, job: JobRow, by: Origin | None = None, spare: int | None = None
    ) -> JobRow:
        """Also stops its runs and takes back their messages, except for the task to `spare`."""
        if job.status == State.REMOVED:
            raise Refusal(tr("Job {id} is already removed.", id=job.id))
        ended = {"status": State.REMOVED, "next_run": None, "ended_at": tx.now}
        removed = self._change(tx, job, "removed", **ended)
        under_way = (occurrences.c.job == job.id, occurrences.c.ended_at.is_(None))
        runs = tx.all(sa.select(occurrences.c.task).where(*under_way))
        for run in runs:
            if run.task != spare:
                self._ledger.cancel(tx, run.task)
        for task in tx.all(_tasks_of(job).where(tasks.c.delivery.in_(("pending", "failed")))):
            if task.id != spare:
                self._bus.withdraw(tx, ref_of(task.id), "its job was cancelled")
        self._remove_buttons(tx, job)
        self._drop_copies(tx, job, by)
        self._bus.remove_commands(tx, job.address, views.cancel_button(job).command)
        if job.status in LIVE or runs:
            self._announce(
                tx, job, by, tr("{job} was cancelled by {who}.", job=JOB, who=_who(by, job))
            )
        return removed

    def _drop_copies(self, tx: Tx, job: JobRow, by: Origin | None) -> None:
        """A dose that was snoozed must not come after its reminder is stopped or moved."""
        for copy in reversed(copies_of(tx, job)):
            if copy.status in LIVE:
                self.remove(tx, copy, by)
            else:
                self._remove_buttons(tx, copy)

    def check_can_run(self, tx: Tx, job: JobRow) -> None:
        if obstacle := obstacle_to(tx, self._directory, job):
            why = tr("Job {id} cannot run, because {reason}.", id=job.id, reason=obstacle.clause)
            raise Refusal(why + " " + remedy(job, obstacle))

    def _remove_buttons(self, tx: Tx, job: JobRow) -> None:
        if job.kind == Kind.TEXT:
            for task in tx.all(_tasks_of(job).order_by(tasks.c.id.desc()).limit(MOST_UNBUTTONED)):
                self._bus.remove_buttons(tx, ref_of(task.id))
                if job.options.get("insist"):
                    self.stop_insisting(tx, task.id)

    def stop_insisting(self, tx: Tx, task: int) -> None:
        tx.execute(occurrences.update().filter_by(task=task).values(repeat_at=None))
        self._bus.withdraw(tx, repeats_of(task), "its reminder was answered or cancelled")
        self._bus.remove_buttons(tx, repeats_of(task))

    def _announce_edit(self, tx: Tx, old: JobRow, new: JobRow, by: Origin | None) -> None:
        if old.status not in LIVE:
            return
        was, now, who = Action.of(old), Action.of(new), _who(by, old)
        if old.address != new.address or (was.posts and not now.posts):
            self._remove_buttons(tx, old)
            notice = tr("{job} was redirected by {who}, and now goes elsewhere.", job=JOB, who=who)
            self._announce(tx, old, by, notice)
        elif (old.schedule, old.body, old.space) != (new.schedule, new.body, new.space):
            when = views.when(new, tx.now)
            notice = tr(
                "{job} was changed by {who}. It is set for {when}.", job=JOB, who=who, when=when
            )
            self._announce(tx, old, by, notice)

    def _announce(self, tx: Tx, job: JobRow, by: Origin | None, notice: str) -> None:
        """Tell those who expect the job. Whoever asked for the change answers their own chat."""
        by_owner = by is None or by.is_owner
        by_maker = job.origin["is_owner"] if by_owner else by is not None and is_maker(by, job)
        asked_in = by and by.address
        chat, told = self._notices.chat(tx, job), None
        if chat and chat.address != asked_in and not (by_maker and chat.space.is_owners):
            # Of a job from the command line, a chat knows only once it has run.
            was_set_there = job.sender.startswith(f"{chat.address.channel}:")
            if (was_set_there and "sent_by" not in job.options) or tx.first(
                _tasks_of(job).limit(1)
            ):
                self._notices.tell(tx, chat, job, notice)
                told = chat.address
        if not by_maker and (chat is None or not by_owner):
            maker = self._notices.maker(tx, job)
            if maker and maker.address != told:
                self._notices.tell(tx, maker, job, notice)

    def _change(self, tx: Tx, job: JobRow, event: str, **values: Any) -> JobRow:
        if job.status == State.PAUSED and "status" in values:
            state.put(tx, hold_of(job.id), None)
        if job.options.get("insist") and values.keys() & {"status", "schedule"}:
            stop_repeats(tx, job.id)
        self._bus.add_to_trail(tx, source_of(job.id), event, values.get("reason") or "")
        change = jobs.update().where(jobs.c.id == job.id).values(values)
        return tx.execute(change.returning(jobs)).one()

    def _check_room(self, tx: Tx, origin: Origin) -> None:
        theirs = sa.select(sa.func.count()).where(
            jobs.c.sender == origin.sender, jobs.c.status.in_(LIVE)
        )
        if not origin.is_owner and tx.scalar(theirs) >= self._member_jobs:
            raise Refusal(
                tr("You are at the limit of {count} jobs. See /reminders.", count=self._member_jobs)
            )

    def _check_action(self, origin: Origin, action: Action) -> None:
        action.check()
        if action.insist:
            self._check_gap(origin, action.insist)

    def shortest_gap(self, origin: Origin) -> float:
        return 0 if origin.is_owner else self._member_interval

    def _check_gap(self, origin: Origin, gap: float) -> None:
        if gap < self.shortest_gap(origin):
            limit = show_duration(self._member_interval)
            raise Refusal(tr("That is too often: the limit is once every {limit}.", limit=limit))

    def _first_run(self, origin: Origin, schedule: Schedule, asked_at: float) -> float:
        self._check_gap(origin, schedule.shortest_gap)
        if (first := schedule.next_after(asked_at)) is None:
            now = show_time(asked_at, schedule.zone)
            raise Refusal(
                tr("{time} is in the past. It is now {now}.", time=schedule.describe(), now=now)
            )
        return first


def obstacle_to(tx: Tx, directory: Directory, job: JobRow) -> Obstacle | None:
    """A plain reminder needs no agent."""
    obstacle = directory.obstacle(tx, Origin.load(job.origin))
    return None if obstacle == Obstacle.NO_AGENT and is_plain(job) else obstacle


def remedy(job: JobRow, obstacle: Obstacle) -> str:
    """What the owner can do about it."""
    edit = f"gateway cron edit {job.id}"
    move = tr("To send it elsewhere, run: {command}", command=f"{edit} --to ADDRESS")
    return {
        Obstacle.NO_ACCESS: tr(
            "It starts again if {person} gets that access back.", person=job.sender
        )
        + " "
        + move,
        Obstacle.REVOKED: tr("It starts again if they are let in again.") + " " + move,
        Obstacle.NO_CHANNEL: tr("All of that channel's jobs wait until it is back.") + " " + move,
        Obstacle.NO_AGENT: tr(
            "To give it to another agent, run: {command}", command=f"{edit} --agent NAME"
        ),
        Obstacle.NOT_THE_OWNERS: tr(
            "It works with the owner's files and memory. "
            "To allow that chat its output, run: {command}",
            command=f"{edit} --space local:me",
        )
        + "\n"
        + move,
    }[obstacle]


def _who(by: Origin | None, job: JobRow) -> str:
    if by is None or by.is_owner:
        return tr("the owner")
    # Whoever stops a snoozed copy from another chat made the reminder behind it.
    is_reader = not is_maker(by, job) and str(by.address) == job.address
    return tr("the person it posts to") if is_reader else tr("its maker")


def _living(tx: Tx, job: JobRow, by: Origin | None) -> JobRow:
    """Snoozed, a reminder lives on in its copy. In another's direct chat, that copy is theirs."""
    if job.status == State.FINISHED and (by is None or may_see(by, job.space, job.address)):
        job = next((copy for copy in copies_of(tx, job) if copy.status in LIVE), job)
    must_be_live(job)
    return job


def _tasks_of(job: JobRow) -> sa.Select[tuple[int]]:
    return sa.select(tasks.c.id).where(tasks.c.source == source_of(job.id))


def _whose(origin: Origin) -> dict[str, Any]:
    return {
        "origin": replace(origin, task=None).dump(),
        "space": origin.space,
        "sender": origin.sender,
        "address": str(origin.address),
    }


def _armed(tx: Tx, due: float) -> dict[str, Any]:
    tx.wake(DUE, due)
    return {"status": State.ACTIVE, "next_run": due, "reason": None, "ended_at": None}
