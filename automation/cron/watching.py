"""The looks of jobs that watch. Only a look that finds something starts a run."""

from collections.abc import Callable, Coroutine
from functools import partial
from math import inf
from typing import Any

import sqlalchemy as sa

from automation.cron import views
from automation.cron.action import Action
from automation.cron.jobs import obstacle_to
from automation.cron.results import Results
from automation.cron.runner import Runner
from automation.cron.tables import LIVE, JobRow, State, has_option, jobs
from automation.db import Prepared, Tx
from automation.ports import Directory, Store
from automation.refusal import Refusal
from automation.sources import names
from automation.tasks.ledger import Status, TaskRow
from automation.times import MINUTE, show_duration
from automation.watches import looks, tables
from automation.watches.looks import LEASE, MEMBER_INTERVAL, MEMBER_WATCHES, Begun, Looks
from automation.watches.news import News
from automation.watches.tables import key_of, watches
from automation.when.schedule import Schedule
from channels.words import detailed, tr

AT_ONCE = 16  # looks on one node
WAIT_FOR_RUN = 30

_due = sa.select(watches.c.key, watches.c.job).where(watches.c.look_at <= sa.bindparam("now"))
_DUE = Prepared(_due.limit(AT_ONCE))
_TAKE = Prepared(_due.order_by(watches.c.look_at).limit(1).with_for_update(skip_locked=True))
_NEXT = Prepared(
    sa.select(sa.func.min(watches.c.look_at).label("at")).where(
        watches.c.look_at > sa.bindparam("now")
    )
)
_JOB = Prepared(sa.select(jobs).where(jobs.c.id == sa.bindparam("job")))
_LOCK_JOB = Prepared(sa.select(jobs).where(jobs.c.id == sa.bindparam("job")).with_for_update())


class Watching:
    def __init__(
        self,
        looks: Looks,
        runner: Runner,
        results: Results,
        directory: Directory,
        store: Store,
        spawn: Callable[[Coroutine[Any, Any, None]], object],
    ) -> None:
        self._looks, self._runner, self._results = looks, runner, results
        self._directory, self._store, self._spawn = directory, store, spawn
        self._looking = 0

    def saved(self, tx: Tx, job: JobRow) -> None:
        """Refuse a new or edited watch that cannot work, and have a new source looked at."""
        if not (action := Action.of(job)).watch:
            return
        self._looks.open(self._runner.watch_of(tx, job))
        if not job.origin["is_owner"]:
            _check_limits(tx, job)
        row = tables.get(tx, key_of(job.id))
        if row is None or row.source != action.watch:
            tables.update(tx, key_of(job.id), not_before=0)
            tables.want(tx, job.id)

    def tick(self, tx: Tx) -> float | None:
        """The chore."""
        if due := len(_DUE.all(tx, now=tx.now)):
            tx.after(partial(self._add_lookers, due))
        at: float | None = _NEXT.one(tx, now=tx.now).at
        return min(tx.now + LEASE, at or inf) if due else at  # A look may die with its node.

    def _add_lookers(self, due: int) -> None:
        for _ in range(min(due, AT_ONCE - self._looking)):
            self._looking += 1
            self._spawn(self._work_through())

    async def _work_through(self) -> None:
        try:
            while taken := await self._store.run(self._take):
                job, begun = taken
                await self._store.run(self._looked, job, begun, await self._looks.look(begun))
        finally:
            self._looking -= 1

    def _take(self, tx: Tx) -> tuple[int, Begun] | None:
        while due := _TAKE.first(tx, now=tx.now):
            job = _JOB.first(tx, job=due.job)
            if job is None or not self._may_look(tx, job):
                tables.update(tx, due.key, look_at=None)
            elif self._runner.is_busy(tx, job):  # Its items are not seen yet.
                tables.plan(tx, due.key, tx.now + WAIT_FOR_RUN)
            else:
                tables.update(tx, due.key, look_at=tx.now + LEASE)  # in case this node dies
                return job.id, self._runner.begin_look(tx, job)
        return None

    def _may_look(self, tx: Tx, job: JobRow) -> bool:
        is_watching = job.status == State.ACTIVE and Action.of(job).source
        return bool(is_watching) and not obstacle_to(tx, self._directory, job)

    def _looked(self, tx: Tx, number: int, begun: Begun, found: News | Refusal) -> None:
        job = _LOCK_JOB.first(tx, job=number)
        if job is None or not self._may_look(tx, job) or self._runner.is_busy(tx, job):
            return None
        if self._runner.watch_of(tx, job) != begun.watch:  # It was edited meanwhile.
            return None
        if not looks.record(tx, begun, found, partial(self._tell, tx, job)):
            return None
        if isinstance(found, Refusal):
            return _retry_once(tx, begun)
        looks.plan_next(tx, begun, found)
        if found.texts:
            self._runner.start(tx, job, tx.now, news=found)
        return None

    def _tell(self, tx: Tx, job: JobRow, notice: str) -> None:
        self._results.tell(tx, job, detailed(views.noun(job), notice))


def task_changed(tx: Tx, task: TaskRow) -> None:
    """Only a run that ends well has dealt with its items."""
    if task.kind == "cron" and task.status == Status.SUCCEEDED and task.source:
        row = tables.get(tx, key_of(task.source.id))
        if row and row.news and row.task == task.id:
            looks.dealt_with(tx, row.key, row.source, news := News.load(row.news))
            if news.more:
                tables.plan(tx, row.key, tx.now + MINUTE)


def _retry_once(tx: Tx, begun: Begun) -> None:
    """One lost connection must not make an event's notice wait for the next regular look."""
    row = tables.get(tx, begun.watch.key)
    if row and row.failures == 1 and names.read(begun.watch.source)[0] == names.CALENDAR:
        tables.plan(tx, row.key, row.not_before)


def _check_limits(tx: Tx, job: JobRow) -> None:
    if Schedule.load(job.schedule).shortest_gap < MEMBER_INTERVAL:
        limit = show_duration(MEMBER_INTERVAL)
        raise Refusal(tr("That is too often: a watch looks at most every {limit}.", limit=limit))
    theirs = (jobs.c.sender == job.sender, jobs.c.status.in_(LIVE), has_option("watch"))
    if tx.scalar(sa.select(sa.func.count()).where(*theirs)) > MEMBER_WATCHES:
        said = tr("You are at the limit of {most} watches. See /reminders.", most=MEMBER_WATCHES)
        raise Refusal(said)
