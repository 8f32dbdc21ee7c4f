"""Claims what has fallen due. A job advances in the transaction that starts its run."""

import logging
from itertools import chain, islice

import sqlalchemy as sa

from automation.cron import views
from automation.cron.action import Action
from automation.cron.holds import Holds
from automation.cron.insisting import Insisting
from automation.cron.jobs import Jobs, obstacle_to
from automation.cron.notices import JOB
from automation.cron.results import Results, record
from automation.cron.rewind import Rewind
from automation.cron.runner import Runner
from automation.cron.tables import JobRow, Run, State, due_at, jobs, occurrences
from automation.db import Prepared, Tx
from automation.ports import Directory
from automation.refusal import Refusal
from automation.times import MINUTE, say_time
from automation.watches import tables as watches
from automation.when.schedule import Overdue, Schedule
from channels.words import tr, trn

log = logging.getLogger(__name__)

BATCH = 100  # occurrences to a transaction
MISSED_ONE_BY_ONE = 50  # Any more of one job share a row.
LATE_AFTER = MINUTE
WAIT_FOR_RUN = 5.0
WAIT_FOR_LOCK = 0.2

_DUE = Prepared(
    sa.select(jobs)
    .where(jobs.c.next_run <= sa.bindparam("now"))
    .order_by(jobs.c.next_run, jobs.c.id)
    .limit(BATCH)
    .with_for_update(skip_locked=True)
)
_EARLIEST = Prepared(sa.select(sa.func.min(jobs.c.next_run).label("at")))
_HAD = Prepared(
    sa.select(occurrences.c.id).where(
        occurrences.c.job == sa.bindparam("job"), occurrences.c.due == sa.bindparam("due")
    )
)
_UPDATE = Prepared(jobs.update().where(jobs.c.id == sa.bindparam("job")))

OVERLAP = tr("the previous run had not ended")


class Scheduler:
    def __init__(
        self,
        jobs: Jobs,
        runner: Runner,
        results: Results,
        holds: Holds,
        rewind: Rewind,
        insisting: Insisting,
        directory: Directory,
    ) -> None:
        self._jobs, self._runner, self._results = jobs, runner, results
        self._holds, self._rewind, self._directory = holds, rewind, directory
        self._insisting = insisting
        self.up_since = 0.0  # Whatever fell due before this is late, by however little.

    def tick(self, tx: Tx) -> float | None:
        """The chore. Its cost depends on what is due, not on what is stored."""
        self._rewind.check(tx)
        times = (self._start_due(tx), self._insisting.tick(tx))
        return min((at for at in times if at is not None), default=None)

    def _start_due(self, tx: Tx) -> float | None:
        recorded = 0
        for job in _DUE.all(tx, now=tx.now):
            try:
                with tx.savepoint():
                    recorded += self._claim(tx, job)
            except Exception as error:  # One bad job must not hold up every other.
                if tx.failed_to_store(error):
                    raise
                log.exception("cannot start job %d", job.id)
                self._results.halt(
                    tx, job, tr("it could not be started ({error})", error=type(error).__name__)
                )
            if recorded >= BATCH:
                break
        earliest: float | None = _EARLIEST.all(tx)[0].at
        if earliest is not None and earliest <= tx.now and not recorded:
            return tx.now + WAIT_FOR_LOCK  # Another node has it.
        return earliest

    def run_now(self, tx: Tx, job: JobRow) -> int:
        """An extra run of a locked job, which leaves its schedule alone. Returns the task."""
        if job.status == State.REMOVED:
            raise Refusal(tr("Job {id} is removed.", id=job.id))
        if self._runner.is_busy(tx, job):
            raise Refusal(tr("Job {id} cannot run now: {reason}.", id=job.id, reason=OVERLAP))
        self._jobs.check_can_run(tx, job)
        return self._start(tx, job, None)

    def _start(self, tx: Tx, job: JobRow, due: float | None, late: str | None = None) -> int:
        task = self._runner.start(tx, job, due, late)
        self._insisting.begin(tx, job, task)
        return task

    def _claim(self, tx: Tx, job: JobRow) -> int:
        """Returns how many occurrences it dealt with."""
        if obstacle := obstacle_to(tx, self._directory, job):
            record(tx, job.id, job.next_run, Run.SKIPPED, reason=obstacle.clause)
            self._holds.bar(tx, job, obstacle)
            return 1
        schedule = Schedule.load(job.schedule)
        if job.options and Action.of(job).source and (following := schedule.next_after(tx.now)):
            _UPDATE.run(tx, job=job.id, next_run=following)
            watches.want(tx, job.id)  # A look is no run, until it finds something.
            return 1
        busy = self._runner.is_busy(tx, job)
        if busy and not schedule.recurs:  # It has no later run to make up for a skipped one.
            _UPDATE.run(tx, job=job.id, next_run=tx.now + WAIT_FOR_RUN)
            return 1
        due, missed, following = due_at(job), 0, schedule.next_after(due_at(job))
        overdue = None
        if following is not None and following <= tx.now:
            overdue = schedule.overdue(due, tx.now)
            missed = _record_missed(tx, job, schedule, overdue)
            due, following = overdue.latest, schedule.next_after(tx.now)
        if following is None:
            _UPDATE.run(tx, job=job.id, next_run=None, status=State.FINISHED, ended_at=tx.now)
        else:
            _UPDATE.run(tx, job=job.id, next_run=following)
        if busy:
            record(tx, job.id, due, Run.SKIPPED, reason=OVERLAP)
            return 1 + missed
        # A repeat had its run if the clock was set back, and a one-off if it has been held since.
        had = _HAD.first(tx, job=job.id, due=due)
        if had and not schedule.recurs:
            tx.execute(occurrences.update().filter_by(id=had.id).values(due=None))
        if not (had and schedule.recurs):
            late = tx.now - due > (1 if due < self.up_since else LATE_AFTER)
            self._start(tx, job, due, say_time(due, schedule.zone, tx.now) if late else None)
        is_course = overdue and (schedule.count or schedule.doses_after(due_at(job) - 1))
        if overdue and is_course and not Action.of(job).source:
            self._tell_of_shortfall(tx, job, overdue)
        return 1 + missed

    def _tell_of_shortfall(self, tx: Tx, job: JobRow, overdue: Overdue) -> None:
        """A course keeps the end on its receipt, so whoever asked for 5 times gets fewer."""
        if overdue.exact:
            notice = trn(
                "{job} was missed once while I was offline, and that time still counts.",
                "{job} was missed {count} times while I was offline, and those still count.",
                overdue.missed,
                job=JOB,
            )
        else:
            notice = tr(
                "{job} was missed many times while I was offline, and those still count.", job=JOB
            )
        self._results.tell(tx, job, notice + " " + views.runs_left(job, tx.now))


def _record_missed(tx: Tx, job: JobRow, schedule: Schedule, overdue: Overdue) -> int:
    rows = min(overdue.missed, MISSED_ONE_BY_ONE)
    times = chain([due_at(job)], schedule.occurrences(due_at(job)))
    for number, due in enumerate(islice(times, rows), 1):
        reason = tr("the gateway was not running")
        if number == rows and (more := overdue.missed - rows):
            reason = (
                tr("the gateway was not running, also for {count:,} later runs", count=more)
                if overdue.exact
                else tr(
                    "the gateway was not running, also for over {count:,} later runs", count=more
                )
            )
        record(tx, job.id, due, Run.MISSED, reason=reason)
    return rows
