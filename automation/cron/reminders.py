"""What people answer to a reminder that has arrived: Done and Snooze."""

import re
from dataclasses import replace

import sqlalchemy as sa

from automation.cron import views
from automation.cron.action import EVERYONE, Action, Kind
from automation.cron.copies import snooze_key, snoozed_run, snoozed_task
from automation.cron.jobs import Jobs
from automation.cron.lookup import IS_WATCH, find, with_key
from automation.cron.messages import USUAL_SNOOZE
from automation.cron.tables import LIVE, JobRow, State, has_option, jobs, occurrences, stop_repeats
from automation.cron.wishes import LONGEST_NAG
from automation.db import Row, Tx
from automation.origin import Origin
from automation.ports import Bus, Directory
from automation.refusal import Refusal
from automation.sight import may_read
from automation.tasks.ledger import ref_of, tasks
from automation.times import HOUR, MINUTE
from automation.when.schedule import Schedule
from channels.contract import Address, Person
from channels.words import tr

SKEW = MINUTE  # between a platform's clock and ours
RECENT = 20  # reminders, among which a typed /done or /snooze looks for the one meant
NONE_ARRIVED = tr("I know of no such reminder in this chat from the last seven days.")
_UNTIL = re.compile(r"^(?:(?:until|till?) |fino |(?:for|by|per|di) (?=\d|an? |un|half|mezz))", re.I)
_SENT = (
    sa.select(jobs, occurrences.c.task, tasks.c.delivery, tasks.c.created_at.label("sent_at"))
    .add_columns(occurrences.c.repeats, occurrences.c.repeat_at, occurrences.c.done_at)
    .select_from(tasks)
    .join(occurrences, occurrences.c.task == tasks.c.id)
    .join(jobs, jobs.c.id == occurrences.c.job)
)


class Reminders:
    def __init__(self, jobs: Jobs, bus: Bus, directory: Directory) -> None:
        self._jobs, self._bus, self._directory = jobs, bus, directory

    def snoozed_until(self, tx: Tx, origin: Origin, phrase: str, at: float) -> Schedule:
        from automation.when.moving import destination
        from automation.when.reading import read_schedule

        phrase = f"{phrase}m" if phrase.isdecimal() else phrase
        language = self._directory.language(tx, origin.address)
        phrase = _UNTIL.sub(lambda said: "to " * said[0].lower().startswith(("u", "t")), phrase)
        return read_schedule(destination(phrase), at, self._directory.zone(tx, origin), language)

    def snooze(
        self, tx: Tx, origin: Origin, asker: Person, task: int, phrase: str, at: float
    ) -> JobRow:
        """Have a reminder that arrived come again. Snoozing it twice moves the one copy."""
        sent = sent_in(tx, origin, task)
        schedule = self.snoozed_until(tx, origin, phrase or USUAL_SNOOZE, at)
        if schedule.recurs:
            raise Refusal(tr("Snooze until one time, as in /snooze 10m or /snooze tomorrow at 9."))
        action = Action(Kind.TEXT, sent.body)
        if origin.in_group:
            action = replace(action, whom=origin.sender, whom_name=asker.name)
        if gap := self._quiet(tx, origin, asker, sent, schedule.start):
            action = replace(action, insist=max(gap, self._jobs.shortest_gap(origin)))
        key = snooze_key(snoozed_run(tx, sent), origin.sender)
        if copy := with_key(tx, key):
            action = replace(Action.of(copy), insist=action.insist)
            return self._jobs.edit(
                tx, copy, schedule=schedule, action=action, asked_at=at, by=origin
            )
        if sent.space == origin.space:  # It comes where it came before, not in a reply's thread.
            origin = replace(origin, address=Address.parse(sent.address))
        origin = replace(origin, untrusted=sent.origin["untrusted"])
        return self._jobs.add(tx, origin, schedule, action, key=key, asked_at=at)

    def _quiet(self, tx: Tx, origin: Origin, asker: Person, sent: Row, until: float) -> float:
        """Stop what would come before then. Returns the gap at which the copy takes over, or 0."""
        if _is_for(origin, asker, sent) and (gap := sent.options.get("insist")):
            self._jobs.stop_insisting(tx, sent.task)
            return float(gap)
        return self._quiet_nag(tx, origin, asker, _original(tx, sent), until)

    def copy_saved(self, tx: Tx, copy: JobRow) -> None:
        """Moving a nag's copy is snoozing it anew."""
        if copy.next_run and (sent := _snoozed_from(tx, copy)):
            origin, action = Origin.load(copy.origin), Action.of(copy)
            gap = self._quiet_nag(tx, origin, Person("", ""), _original(tx, sent), copy.next_run)
            if gap and not action.insist:
                gap = max(gap, self._jobs.shortest_gap(origin))
                self._jobs.edit(tx, copy, action=replace(action, insist=gap), by=origin)

    def _quiet_nag(self, tx: Tx, origin: Origin, asker: Person, nag: Row, until: float) -> float:
        if not (nag.options.get("ends_when_done") and _is_for(origin, asker, nag)):
            return 0
        job = find(tx, nag.id, lock=True)
        if job.status == State.ACTIVE:
            job = self._jobs.skip_until(tx, job, until)
        gap = min(max(Schedule.load(job.schedule).shortest_gap, MINUTE), LONGEST_NAG)
        return 0 if job.status in LIVE else gap

    def done(self, tx: Tx, origin: Origin, asker: Person, task: int) -> tuple[Row, str]:
        """Stop its repeats, drop its copies and give the receipt. A recurring one goes on."""
        sent = sent_in(tx, origin, task)
        may_close = _may_close(origin, asker, sent)
        # Whoever may close a reminder may close the copy of the person it is for.
        if not may_close and _whom(original := _original(tx, sent)) in (sent.sender, EVERYONE):
            sent, may_close = original, _may_close(origin, asker, original)
        senders = {origin.sender}
        if may_close:
            senders |= {sent.sender, _whom(sent)}
        run = snoozed_run(tx, sent)
        copies = [copy for sender in senders for copy in _copies(tx, run, sender)]
        if not may_close and not copies:
            raise Refusal(tr("That is someone else's reminder. Snooze it for a copy of your own."))
        self._drop(tx, copies)
        if not may_close:
            return sent, tr("Your snoozed copy will not come. The reminder is someone else's.")
        closed: Row | None = sent
        while closed and _may_close(origin, asker, closed):
            self._close(tx, origin, closed)
            closed = _snoozed_from(tx, closed)
        return sent, views.done(sent, origin, tx.now)

    def _drop(self, tx: Tx, copies: list[JobRow]) -> None:
        for copy in copies:
            if copy.status in LIVE:
                # As by its maker, who must not be told that someone cancelled it.
                self._jobs.remove(tx, copy, Origin.load(copy.origin))
            stop_repeats(tx, copy.id)
            _mark_done(tx, job=copy.id)

    def _close(self, tx: Tx, origin: Origin, sent: Row) -> None:
        if _whom(sent) == EVERYONE:  # A shared chore is done for all who put it off.
            of_it = jobs.c.key.startswith(snooze_key(run := snoozed_run(tx, sent), ""))
            for row in tx.all(sa.select(jobs.c.sender).filter_by(space=sent.space).where(of_it)):
                self._drop(tx, _copies(tx, run, row.sender))
        _mark_done(tx, task=sent.task)
        if sent.options.get("insist"):
            self._jobs.stop_insisting(tx, sent.task)
        if sent.options.get("ends_when_done") and sent.status in LIVE:
            self._jobs.finish(tx, find(tx, sent.id, lock=True))
        if not origin.in_group:  # There, others may still want to snooze it.
            self._bus.remove_buttons(tx, ref_of(sent.task))


def _mark_done(tx: Tx, **which: int) -> None:
    tx.execute(occurrences.update().filter_by(done_at=None, **which).values(done_at=tx.now))


def _may_close(origin: Origin, asker: Person, sent: Row) -> bool:
    return origin.is_owner or sent.sender == origin.sender or _is_for(origin, asker, sent)


def _is_for(origin: Origin, asker: Person, sent: Row) -> bool:
    """`asker.id` is their @handle, by which a reminder may name them."""
    channel, whom = origin.address.channel, _whom(sent).lower()
    if not origin.in_group or not sent.sender.startswith(f"{channel}:"):
        return True
    return whom in (EVERYONE, origin.sender.lower(), f"{channel}:{asker.id}".lower())


def _whom(sent: Row) -> str:
    return str(sent.options.get("whom", sent.sender))


def _copies(tx: Tx, task: int, sender: str) -> list[JobRow]:
    """Their snoozed copy, the copy of that, and so on."""
    copies: list[JobRow] = []
    while copy := with_key(tx, snooze_key(task, sender)):
        copies.append(copy)
        task = tx.scalar(sa.select(sa.func.max(occurrences.c.task)).filter_by(job=copy.id))
    return copies


def _snoozed_from(tx: Tx, sent: Row) -> Row | None:
    task = snoozed_task(sent.key)
    return tx.first(_SENT.where(tasks.c.id == task)) if task else None


def _original(tx: Tx, sent: Row) -> Row:
    while earlier := _snoozed_from(tx, sent):
        sent = earlier
    return sent


def sent_in(tx: Tx, origin: Origin, task: int) -> Row:
    """The job behind a reminder in this chat, with its `task`."""
    for place in (origin, origin.above):
        for row in _sent(tx, place, tasks.c.id == task):
            return row
    raise Refusal(NONE_ARRIVED)


def arrived(tx: Tx, origin: Origin, at: float) -> list[Row]:
    """The latest in this chat before `at`, beginning with the one shown last."""
    rows = _sent(tx, origin, tasks.c.created_at < at + SKEW)
    return sorted(rows, key=lambda row: _shown_at(row, at), reverse=True)


def _sent(tx: Tx, origin: Origin, which: sa.ColumnElement[bool]) -> list[Row]:
    query = _SENT.where(which, jobs.c.address == str(origin.address), jobs.c.kind == Kind.TEXT)
    query = query.where(tasks.c.delivery != "none", ~has_option("webhook"), ~IS_WATCH)
    rows = tx.all(query.order_by(tasks.c.id.desc()).limit(RECENT))
    return [row for row in rows if row.delivery == "delivered" or may_read(origin, row.space)]


def latest(origin: Origin, rows: list[Row], at: float) -> Row | None:
    """The asker's last of those that `arrived` or, once that is done, one that still insists.

    There is none if they may mean either of two: someone else's came much later, or the last is
    done and another of its hour is not.
    """
    since = _shown_at(rows[0], at) - HOUR
    recent = [row for row in own(origin, rows) if _shown_at(row, at) > since]
    if not recent or not recent[0].done_at:
        return next(iter(recent), None)
    if not (others := [row for row in recent if not row.done_at and row.id != recent[0].id]):
        return recent[0]
    return next((row for row in others if row.repeat_at), None)


def own(origin: Origin, rows: list[Row]) -> list[Row]:
    """In a group: those that are for the asker, or else those that they set, or else all."""
    if not origin.in_group:
        return rows
    for_them = [row for row in rows if _whom(row) in (origin.sender, EVERYONE)]
    return for_them or [row for row in rows if row.sender == origin.sender] or rows


def _shown_at(sent: Row, at: float) -> float:
    """When it came, or last insisted before `at`."""
    gap = sent.options.get("insist") or 0
    repeats = gap and min(sent.repeats, max(at + SKEW - sent.sent_at, 0) // gap)
    return float(sent.sent_at + repeats * gap)


def last_task(tx: Tx, job: JobRow) -> int:
    """Its latest run. For a snoozed copy that has yet to come, the run that was snoozed."""
    task: int | None = tx.scalar(sa.select(sa.func.max(occurrences.c.task)).filter_by(job=job.id))
    if task := task or snoozed_task(job.key):
        return task
    raise Refusal(tr("{job} has not come yet. It can be cancelled or moved.", job=views.noun(job)))


def awaited(tx: Tx, origin: Origin, limit: int) -> list[Row]:
    """The reminders that are insisting in this chat. A one-off does so after it has finished."""
    here = _SENT.where(occurrences.c.repeat_at.is_not(None), jobs.c.address == str(origin.address))
    return tx.all(here.order_by(occurrences.c.repeat_at).limit(limit))
