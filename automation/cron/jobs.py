"""Making, finding and changing jobs. Chat commands, the tool and the command line all come here."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from automation.cron.action import Action
from automation.cron.schedule import Schedule
from automation.cron.tables import DUE, LIVE, State, jobs, occurrences, source_of
from automation.db import Row, Tx
from automation.origin import Origin
from automation.ports import Bus
from automation.refusal import Refusal
from automation.tasks.ledger import Ledger
from automation.units import show_duration, show_time

NO_ACCESS = "its creator no longer has access"


class Jobs:
    def __init__(self, bus: Bus, ledger: Ledger, member_jobs: int, member_interval: float) -> None:
        self._bus, self._ledger = bus, ledger
        self._member_jobs, self._member_interval = member_jobs, member_interval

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
    ) -> Row:
        """The job runs with the origin's authority. `key` must be new: see `with_key`."""
        action.check()
        self._check_room(tx, origin)
        first = self._first_run(tx, origin, schedule)
        values = _whose(origin) | action.columns()
        values |= {"key": key, "name": name, "schedule": schedule.dump(), "created_at": tx.now}
        values |= {"status": State.PAUSED} if paused else _armed(tx, first)
        return tx.execute(jobs.insert().returning(jobs), values).one()

    def edit(
        self,
        tx: Tx,
        job: Row,
        *,
        origin: Origin | None = None,
        schedule: Schedule | None = None,
        action: Action | None = None,
        name: str | None = None,
    ) -> Row:
        """A new schedule brings back a job that had ended. A paused one stays paused."""
        values: dict[str, Any] = {"name": job.name if name is None else name or None}
        if origin:
            values |= _whose(origin)
        if action:
            action.check()
            values |= action.columns()
            if action.if_changed != Action.of(job).if_changed:
                values["seen"] = None
        if schedule:
            maker = origin or Origin.load(job.origin)
            first = self._first_run(tx, maker, schedule)
            values["schedule"] = schedule.dump()
            if job.status not in LIVE:
                self._check_room(tx, maker)
            if job.status != State.PAUSED:
                values |= _armed(tx, first)
        return self._change(tx, job, "edited", **values)

    def pause(self, tx: Tx, job: Row, reason: str | None = None) -> Row:
        _must_be_live(job)
        return self._change(tx, job, "paused", status=State.PAUSED, next_run=None, reason=reason)

    def resume(self, tx: Tx, job: Row) -> Row:
        """A one-off whose time passed meanwhile runs at once."""
        _must_be_live(job)
        if job.status == State.ACTIVE:
            return job
        schedule = Schedule.load(job.schedule)
        due = schedule.next_after(tx.now) or schedule.start
        return self._change(tx, job, "resumed", failures=0, **_armed(tx, due))

    def remove(self, tx: Tx, job: Row, *, spare: int | None = None) -> Row:
        """Also stops a run that is under way, unless that is the task to `spare`."""
        if job.status == State.REMOVED:
            raise Refusal(f"Job {job.id} is already removed.")
        under_way = (occurrences.c.job == job.id, occurrences.c.ended_at.is_(None))
        for run in tx.all(sa.select(occurrences.c.task).where(*under_way)):
            if run.task != spare:
                self._ledger.cancel(tx, run.task)
        ended = {"status": State.REMOVED, "next_run": None, "ended_at": tx.now}
        return self._change(tx, job, "removed", **ended)

    def pause_all_of(self, tx: Tx, sender: str) -> None:
        theirs = sa.select(jobs).where(jobs.c.sender == sender, jobs.c.status == State.ACTIVE)
        for job in tx.all(theirs.with_for_update()):
            self.pause(tx, job, NO_ACCESS)

    def _change(self, tx: Tx, job: Row, event: str, **values: Any) -> Row:
        self._bus.trace(tx, source_of(job.id), event, values.get("reason") or "")
        change = jobs.update().where(jobs.c.id == job.id).values(values)
        return tx.execute(change.returning(jobs)).one()

    def _check_room(self, tx: Tx, origin: Origin) -> None:
        theirs = sa.select(sa.func.count()).where(
            jobs.c.sender == origin.sender, jobs.c.status.in_(LIVE)
        )
        if not origin.is_owner and tx.scalar(theirs) >= self._member_jobs:
            raise Refusal(f"You are at the limit of {self._member_jobs} jobs. See /reminders.")

    def _first_run(self, tx: Tx, origin: Origin, schedule: Schedule) -> float:
        if not origin.is_owner and schedule.shortest_gap < self._member_interval:
            limit = show_duration(self._member_interval)
            raise Refusal(f"That is too often: the limit is once every {limit}.")
        if (first := schedule.next_after(tx.now)) is None:
            now = show_time(tx.now, schedule.zone)
            raise Refusal(f"{schedule.describe()} is in the past. It is now {now}.")
        return first


def find(tx: Tx, job: int, space: str | None = None, *, lock: bool = False) -> Row:
    """Another space's job is refused in the same words as one that does not exist."""
    query = sa.select(jobs).where(jobs.c.id == job)
    row = tx.first(query.with_for_update() if lock else query) if 0 < job < 1 << 62 else None
    if row is None or space not in (None, row.space):
        raise Refusal(f"There is no job {job}{' here' if space else ''}.")
    return row


def find_own(tx: Tx, job: int, origin: Origin) -> Row:
    """A job that someone in a chat may change: their own or, for the owner, any in the space."""
    row = find(tx, job, origin.space, lock=True)
    if not origin.is_owner and row.sender != origin.sender:
        raise Refusal(f"Only the owner, or whoever made job {job}, can change it.")
    return row


def with_key(tx: Tx, key: str) -> Row | None:
    return tx.first(sa.select(jobs).where(jobs.c.key == key))


def listed(tx: Tx, limit: int, space: str | None = None, *, ended: bool = False) -> list[Row]:
    """Active jobs, soonest first; then paused ones; then, if asked for, those that ended."""
    here = sa.select(jobs).where(sa.true() if space is None else jobs.c.space == space)
    active = jobs.c.status == State.ACTIVE
    paused = (jobs.c.status == State.PAUSED) & jobs.c.next_run.is_(None)
    queries = [
        here.where(active, jobs.c.next_run.is_not(None)).order_by(jobs.c.next_run, jobs.c.id),
        here.where(paused).order_by(jobs.c.id),
        here.where(jobs.c.ended_at.is_not(None)).order_by(jobs.c.ended_at.desc()),
    ]
    rows: list[Row] = []
    for query in queries[: 3 if ended else 2]:
        rows += tx.all(query.limit(limit - len(rows)))
    return rows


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


def _must_be_live(job: Row) -> None:
    if job.status not in LIVE:
        raise Refusal(f"Job {job.id} is {job.status}.")
