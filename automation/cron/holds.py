"""Pauses a job that cannot reach its chat, and starts it again once it can."""

from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from automation import state
from automation.cron import views
from automation.cron.action import Kind, is_plain
from automation.cron.jobs import Jobs, obstacle_to, remedy
from automation.cron.lookup import find
from automation.cron.notices import JOB, Notices
from automation.cron.tables import (
    DUE,
    HELD,
    HOLD,
    JobRow,
    Run,
    State,
    due_at,
    hold_of,
    jobs,
    occurrences,
)
from automation.db import Row, Tx
from automation.origin import Origin
from automation.ports import Bus, Directory, Obstacle
from automation.tasks.ledger import Ledger, TaskRow, ref_of
from automation.times import say_time, show_time
from automation.when.schedule import Schedule
from channels.contract import Incoming
from channels.words import escape, join, tr, trn

CHAT_GONE = "chat-gone"  # a cause beside the obstacles: the platform refused the chat


class Holds:
    """A hold is a value in `state`: its cause, the address, and the first run that was missed."""

    def __init__(
        self, jobs: Jobs, notices: Notices, bus: Bus, ledger: Ledger, directory: Directory
    ) -> None:
        self._jobs, self._notices, self._bus = jobs, notices, bus
        self._ledger, self._directory = ledger, directory
        # Kept by the chore on every node, so that a message from any other chat costs no query.
        self._gone: frozenset[str] = frozenset()

    def bar(self, tx: Tx, job: JobRow, obstacle: Obstacle, run: Row | None = None) -> None:
        """`run` is the occurrence that met the obstacle, if it had been claimed."""
        is_known = obstacle == Obstacle.NO_CHANNEL and _waits_for_channel(tx, job)
        if self._hold(tx, job, obstacle, obstacle.clause, run):
            self._report(tx, job, obstacle, is_known)

    def _report(self, tx: Tx, job: JobRow, obstacle: Obstacle, is_known: bool) -> None:
        paused = _paused(obstacle)
        chat, owner = self._notices.chat(tx, job), self._notices.owner(tx, job)
        if chat and chat.address != owner.address:
            self._notices.tell(tx, chat, job, paused + " " + tr("I have told the owner."))
        if not is_known:
            where = tr("It posts to {address}.", address=job.address)
            self._notices.tell(tx, owner, job, join(" ", (paused, where, remedy(job, obstacle))))

    def chat_gone(self, tx: Tx, job: JobRow, run: Row) -> None:
        """Only the maker hears of it, in private: the chat above a thread has more readers."""
        notice = tr(
            "{job} could not be delivered to {address}: {reason}.",
            job=JOB,
            address=job.address,
            reason=run.reason,
        )
        if self._hold(tx, job, CHAT_GONE, run.reason, run):
            notice += " " + tr("It is paused until someone writes there again.")
        if job.kind == Kind.TEXT and views.title(job) != job.body:
            notice += f"\n{job.body}"
        maker = self._notices.maker(tx, job)
        if maker and str(maker.address) != job.address:
            self._notices.tell(tx, maker, job, notice)

    def revoked(self, tx: Tx, sender: str) -> None:
        theirs = sa.select(jobs).where(jobs.c.sender == sender, jobs.c.status == State.ACTIVE)
        if not (rows := tx.all(theirs.order_by(jobs.c.id).with_for_update())):
            return
        for job in rows:
            self._hold(tx, job, Obstacle.NO_ACCESS, Obstacle.NO_ACCESS.clause, None)
            self._notices.tell(tx, self._notices.chat(tx, job), job, _paused(Obstacle.NO_ACCESS))
        numbers = ", ".join(str(job.id) for job in rows)
        notice = tr(
            "The jobs of {person} are paused until they are let in again: {numbers}.",
            person=sender,
            numbers=numbers,
        )
        self._bus.post(tx, self._notices.owner(tx, rows[0]), escape(notice), unprompted=False)

    def _hold(self, tx: Tx, job: JobRow, cause: str, reason: str, run: Row | None) -> bool:
        """A one-off that has been claimed is held too, or it would be lost."""
        if job.status not in (State.ACTIVE, State.FINISHED):
            return False
        if job.status == State.FINISHED and not (run and run.due):
            return False  # It was only run on request.
        self._jobs.halt(tx, job, reason)
        since = (run and run.due) or job.next_run
        hold = {"cause": cause, "address": job.address, "since": since, "task": run and run.task}
        state.put(tx, hold_of(job.id), hold)
        tx.wake(HELD, 0)
        return True

    def review(self, tx: Tx) -> None:
        """The chore. It runs at start and after other processes' edits, when access may differ."""
        gone = set()
        for number, hold in _holds(tx):
            job = find(tx, number, lock=True)
            if hold["cause"] == CHAT_GONE and hold["address"] == job.address:
                gone.add(job.address)
            else:
                self._release(tx, job)
        tx.after(partial(setattr, self, "_gone", frozenset(gone)))

    def person_wrote(self, tx: Tx, origin: Origin, _: Incoming) -> None:
        here = {str(origin.address), str(origin.above.address)}
        if here.isdisjoint(self._gone):
            return
        for number, hold in _holds(tx):
            if hold["address"] in here:
                self._release(tx, find(tx, number, lock=True))
        tx.wake(HELD, 0)

    def _release(self, tx: Tx, job: JobRow) -> None:
        if (hold := state.get(tx, hold_of(job.id))) is None:  # Another node was first.
            return
        if obstacle := obstacle_to(tx, self._directory, job):
            if obstacle not in (hold["cause"], Obstacle.NO_CHANNEL):  # One gave way to another.
                self._jobs.halt(tx, job, obstacle.clause)
                state.put(tx, hold_of(job.id), hold | {"cause": obstacle})
                self._report(tx, job, obstacle, is_known=False)
            return
        schedule = Schedule.load(job.schedule)
        to = self._notices.chat(tx, job) or self._notices.maker(tx, job)
        task = hold["task"] and self._ledger.get(tx, hold["task"])
        is_spent = hold["task"] and not schedule.next_after(tx.now)
        if is_spent and task and task.delivery in ("pending", "delivered"):  # The owner retried it.
            self._jobs.finish(tx, job)
        elif is_spent and task and _may_have_arrived(job, hold, task):
            self._send_again(tx, job, task.id)
        elif is_spent and job.kind != Kind.TEXT and (not task or task.started_at):
            self._pass_on_result(tx, job, to, task, hold["address"])
        else:
            job = self._jobs.restart(tx, job)
            if job.status == State.FINISHED:
                notice = tr("{job} came to its end while I could not reach you.", job=JOB)
                self._notices.tell(tx, to, job, notice)
            elif due_at(job) > tx.now:  # Otherwise it arrives now, marked late.
                self._notices.tell(tx, to, job, _return(job, hold["since"], tx.now))

    def _send_again(self, tx: Tx, job: JobRow, task: int) -> None:
        """As the same message, so that the platform is asked whether it has it already."""
        self._jobs.finish(tx, job)
        repeat_at = (gap := job.options.get("insist")) and tx.now + gap
        reopened = {"status": Run.SENDING, "reason": None, "ended_at": None, "repeat_at": repeat_at}
        tx.execute(occurrences.update().filter_by(task=task).values(reopened))
        self._ledger.deliver_again(tx, task)
        tx.wake(DUE, 0)

    def _pass_on_result(
        self, tx: Tx, job: JobRow, to: Origin | None, task: TaskRow | None, address: str
    ) -> None:
        """A one-off that has run is not run twice: its tools may have acted."""
        self._jobs.finish(tx, job)
        due = Schedule.load(job.schedule).describe()
        notice = tr("{job} was due {time}, when I could not reach you.", job=JOB, time=due) + " "
        if task and task.delivery == "failed" and task.result and address == job.address:
            self._notices.tell(tx, to, job, notice + tr("Its message follows."))
            self._bus.withdraw(tx, ref_of(task.id), "its result was sent anew")
            self._ledger.deliver(tx, replace(Origin.load(job.origin), task=task.id), task.result)
        else:
            self._notices.tell(tx, to, job, notice + tr("I have no result of it to send."))


def _may_have_arrived(job: JobRow, hold: dict[str, Any], task: TaskRow) -> bool:
    """Access can end while a reminder's send has had no answer."""
    is_unchanged = hold["address"] == job.address and not hold.get("reworded")
    return (
        is_plain(job) and is_unchanged and task.delivery == "failed" and hold["cause"] != CHAT_GONE
    )


def _paused(obstacle: Obstacle) -> str:
    return tr("{job} is paused, because {reason}.", job=JOB, reason=obstacle.clause)


def _holds(tx: Tx) -> list[tuple[int, dict[str, Any]]]:
    return sorted(
        (int(key.removeprefix(HOLD)), hold) for key, hold in state.under(tx, HOLD).items()
    )


def _waits_for_channel(tx: Tx, job: JobRow) -> bool:
    """Whether the owner has been told of this channel already, for another job."""
    prefix = f"{job.address.partition(':')[0]}:"
    held = (hold for _, hold in _holds(tx) if hold["cause"] == Obstacle.NO_CHANNEL)
    return any(hold["address"].startswith(prefix) for hold in held)


def _return(job: JobRow, since: float, now: float) -> str:
    schedule = Schedule.load(job.schedule)
    due = say_time(due_at(job), schedule.zone, now)
    back = tr("{job} is on again, and is next due {time}.", job=JOB, time=due)
    if since > now or not schedule.recurs:
        return back
    overdue, first = schedule.overdue(since, now), show_time(since, schedule.zone)
    if overdue.exact:
        missed = trn(
            "You missed it once, on {time}.",
            "You missed it {count:,} times, starting on {time}.",
            overdue.missed + 1,
            time=first,
        )
    else:
        missed = tr(
            "You missed it over {count:,} times, starting on {time}.",
            count=overdue.missed,
            time=first,
        )
    return back + " " + missed
