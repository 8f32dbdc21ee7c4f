"""Makes a job of a wish, for `/remind` and the tool alike."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from automation.cron import views, wishes
from automation.cron.action import Action, Kind
from automation.cron.jobs import Jobs
from automation.cron.lookup import find, find_own
from automation.cron.tables import JobRow
from automation.cron.wishes import Wish
from automation.db import Tx
from automation.origin import OWNER, Origin
from automation.refusal import Refusal
from automation.when.answers import Ambiguous, Reading
from automation.when.schedule import Schedule
from channels.words import tr
from gateway.core import Core
from gateway.features.tell.names import name_of
from gateway.features.tell.reach import Reach, speaker


class Setting:
    def __init__(self, core: Core, jobs: Jobs) -> None:
        self._directory, self._jobs, self.reach = core.directory, jobs, Reach(core)

    def read(self, tx: Tx, origin: Origin, wish: Wish, zone: str | None = None) -> Reading:
        """Raises as the reader does. A job that is changed keeps its zone, unless one is given."""
        from automation.when.moving import read_move
        from automation.when.reading import read_schedule, read_sentence

        old = Schedule.load(find_own(tx, wish.job, origin).schedule) if wish.job else None
        old = replace(old, zone=zone) if old and zone else old
        zone = (old and old.zone) or self._directory.zone(tx, origin)
        language = self._directory.language(tx, origin.address)
        if wish.action:  # With no language, it reads as from a program.
            typed_in = language if wish.key else None
            if old:
                last_run = _last_run(tx, wish.job)
                try:
                    return Reading(read_move(wish.phrase, old, wish.at, zone, typed_in, last_run))
                except Ambiguous as asked:  # Each choice shows the end that it would keep.
                    raise Ambiguous([_ended(one, wish, old) for one in asked.readings]) from None
            return Reading(read_schedule(wish.phrase, wish.at, zone, typed_in))
        try:
            return read_sentence(wish.phrase, wish.at, zone, language)
        except Ambiguous as asked:  # An edit that raises the same question has the same answer.
            same = [one for one in asked.readings if picked(one, asked.readings) == wish.picked]
            if len(same) != 1:
                raise
            return same[0]

    def settled(self, tx: Tx, origin: Origin, wish: Wish) -> Reading:
        """As `read`. What needs a tap is a choice of one."""
        reading = self.read(tx, origin, wish)
        if theirs := self._in_their_zone(tx, origin, wish, reading.schedule):
            raise Ambiguous([theirs, reading])
        if wish.needs_tap or ends_repeat(being_moved(tx, wish), reading.schedule):
            schedule = wishes.bounded(reading.schedule, wish.at, wish.until, wish.count)
            raise Ambiguous([reading._replace(schedule=schedule)])
        return reading

    def _in_their_zone(self, tx: Tx, origin: Origin, wish: Wish, new: Schedule) -> Reading | None:
        """Whoever types a new hour for a job in another zone may mean their own clock."""
        if not (wish.job and wish.key) or wish.keeps_time:
            return None
        from automation.when.moving import names_hour

        zone = self._directory.zone(tx, origin)
        if zone in (None, new.zone) or not (wish.is_whole or names_hour(wish.phrase)):
            return None
        with suppress(Refusal):
            theirs = self.read(tx, origin, wish, zone)
            if theirs.schedule.next_after(wish.at) != new.next_after(wish.at):
                return theirs
        return None

    def store(self, tx: Tx, origin: Origin, wish: Wish, reading: Reading) -> JobRow:
        old = find_own(tx, wish.job, origin) if wish.job else None
        # An edited command says all anew. Any other change keeps what it does not mention.
        kept = None if wish.is_whole else old
        action = Action.of(kept) if kept else wish.action or _action(wish, reading)
        before = Schedule.load(kept.schedule) if kept else None
        at = wish.at
        schedule = wishes.bounded(reading.schedule, at, wish.until, wish.count, before)
        if old and not kept and schedule.recurs:  # It was read as of the first command.
            at, schedule = tx.now, _rest_of(tx, old, schedule, wish)
        if reading.insists:
            schedule, action = wishes.until_done(
                schedule, action, at, lists_hours=reading.lists_hours
            )
        if old and wish.keeps_time:
            action = wishes.after_move(action, schedule, Schedule.load(old.schedule))
        if kept:
            return self._jobs.edit(
                tx, kept, schedule=schedule, action=action, asked_at=wish.at, by=origin
            )
        runs_as, action = self._addressed(tx, origin, wish, action)
        if old is None:
            return self._jobs.add(tx, runs_as, schedule, action, asked_at=wish.at)
        moved = None if wish.keeps_time or schedule.dump() == old.schedule else schedule
        return self._jobs.edit(
            tx, old, origin=runs_as, schedule=moved, action=action, asked_at=at, by=origin
        )

    def _addressed(
        self, tx: Tx, origin: Origin, wish: Wish, action: Action
    ) -> tuple[Origin, Action]:
        """A reminder for someone's direct chat lives in their space, and brings only its text."""
        if wish.to and action.kind != Kind.TEXT:
            raise Refusal("Only `text` can go to another person.")
        if wish.whom:
            return origin, replace(action, whom=wish.whom[0], whom_name=wish.whom[1] or None)
        if wish.to:
            to = self.reach.find(tx, origin, wish.to)
            if to.chat is None:
                return origin, replace(action, whom=to.sender, whom_name=to.name)
            sender = origin.space.person or origin.sender
            is_owner = speaker(origin) == OWNER
            theirs = replace(to.chat, sender=sender, is_owner=is_owner, tools=(), untrusted=True)
            return theirs, replace(
                action, whom_name=to.name, sent_by=self.reach.signature(tx, origin)
            )
        if (
            origin.in_group
            and action.kind == Kind.TEXT
            and (name := name_of(tx, origin.sender, origin.space))
        ):
            return origin, replace(action, whom=origin.sender, whom_name=name)
        return origin, action


def digest(value: object) -> str:
    return f"{zlib.crc32(repr(value).encode()):x}"


def picked(reading: Reading, among: Iterable[Reading]) -> list[str]:
    return [digest(reading.schedule.dump()), *sorted(digest(r.schedule.dump()) for r in among)]


def _ended(reading: Reading, move: Wish, old: Schedule) -> Reading:
    return Reading(wishes.bounded(reading.schedule, move.at, move.until, move.count, old))


def _last_run(tx: Tx, job: int | None) -> float | None:
    return next((run.due for run in views.runs(tx, 1, job)), None)


def _rest_of(tx: Tx, job: JobRow, new: Schedule, edit: Wish) -> Schedule:
    from automation.when.moving import from_last_run, not_twice

    old = Schedule.load(job.schedule)
    last_run = _last_run(tx, job.id)
    rest = not_twice(old, from_last_run(old, new, edit.at, tx.now, last_run), tx.now, last_run)
    if edit.had_doses and (doses := new.doses_after(edit.at)):
        return wishes.with_doses_left(old, rest, tx.now, doses - edit.had_doses)
    return rest


def ends_repeat(job: JobRow | None, schedule: Schedule) -> bool:
    """Whoever moves their daily pill "to 9" seldom wants it only once."""
    return job is not None and Schedule.load(job.schedule).recurs and not schedule.recurs


def being_moved(tx: Tx, wish: Wish) -> JobRow | None:
    return find(tx, wish.job) if wish.job and not wish.is_whole else None


def _action(wish: Wish, reading: Reading) -> Action:
    quoted = f"“{wish.quoted}”" if wish.quoted and reading.text else wish.quoted
    if not (text := "\n".join(filter(None, (reading.text, quoted))) or wish.topic):
        raise Refusal(tr("What should I remind you of? Add the text, as in 'in 20 min stretch'"))
    return Action(Kind.TEXT, text)
