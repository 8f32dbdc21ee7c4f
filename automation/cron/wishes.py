"""What someone asks for in a chat, before it is a job, and its wait for their time zone."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from math import ceil
from typing import Any, Self

import sqlalchemy as sa

from automation.cron.action import MOST_REPEATS, USUAL_INSIST, Action
from automation.cron.tables import unzoned
from automation.db import Prepared, Tx
from automation.origin import OWNER, Origin
from automation.refusal import Refusal
from automation.times import DAY, HOUR, local, parse_duration
from automation.when import crontab
from automation.when.schedule import MOST_TIMES, Schedule
from channels.words import tr

MOST_AWAITING_ZONE = 10
LONGEST_NAG = USUAL_INSIST * MOST_REPEATS  # between runs that are themselves the insisting
NONE = ("", "0", "never", "none", "off", "no", "false")  # as an end, or as a gap to insist at
ASK_ZONE = tr(
    "Which time zone are you in? Answer with, for example, `/tz Europe/Rome`, and I will set it."
)

_ASKED = Prepared(
    sa.select(unzoned.c.id).where(
        unzoned.c.person == sa.bindparam("person"), unzoned.c.created_at > sa.bindparam("since")
    )
)


@dataclass(frozen=True)
class Wish:
    phrase: str  # with no action, it holds the text too
    at: float  # when it was written
    action: Action | None = None
    key: str | None = None  # of the message with its command
    writer: str = ""  # their name
    quoted: str = ""  # the message that it replied to, or shared
    topic: str = ""  # the first message of its thread, for a reminder with no other text
    to: str | None = None  # a name to look up
    whom: list[str] | None = None  # in a group: `Action.whom` and `whom_name`
    until: str | None = None
    count: int | None = None
    job: int | None = None  # the one to change
    is_whole: bool = False  # it replaces all of that job, as an edited command does
    keeps_time: bool = False  # except for its time, whose words the edit did not change
    had_doses: int = 0  # in all, as the command read before its edit
    picked: list[str] | None = None  # digests: the time that was tapped, then all that were offered
    needs_tap: bool = False  # outside content may have made it, or `to` is a guess

    @property
    def is_the_models(self) -> bool:
        """It came through the tool, and not from a command."""
        return bool(self.action and not self.job)

    def dump(self) -> dict[str, Any]:
        return vars(self) | {"action": self.action and vars(self.action)}

    @classmethod
    def load(cls, data: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {"action": data["action"] and Action(**data["action"])}
        return cls(**data | typed)


def bounded(
    schedule: Schedule,
    now: float,
    until: str | None,
    count: int | None,
    old: Schedule | None = None,
) -> Schedule:
    """With the end that was asked for. With none, a course that is moved keeps its old end."""
    from automation.when.reading import read_end

    if until is None and count is None:
        if not (old and old.end and schedule.recurs and not schedule.end):
            return schedule
        if old.end <= now:  # Moving a course that is over must not make it endless.
            raise Refusal(
                tr("That repeat is over. Give it a new end, as in 'every day at 8 for 3 days'")
            )
        left = list(islice(old.occurrences(now), MOST_TIMES))
        if old.count:
            return schedule.ending(now, count=len(left))
        # "for 7 days" ends at a dose, which must not be lost when its hour moves.
        was, will_be = _per_week(old, now), _per_week(schedule, now)
        if old.doses_after(now) and (was == will_be or min(was, will_be) >= 7):
            scaled = ceil(len(left) * will_be / was)
            if max(scaled, len(left)) < MOST_TIMES:
                return replace(schedule.ending(now, count=scaled), count=0)
        return schedule.ending(now, until=old.end)
    ends = until is not None and until.strip().lower() not in NONE
    end = read_end(until, now, schedule.zone) if until and ends else None
    return schedule.ending(now, until=end, count=count or None)


def with_doses_left(old: Schedule, new: Schedule, now: float, more: int) -> Schedule:
    """An edited course has the doses that it had left, and as many more as the edit adds."""
    left = old.doses_after(now)
    if not (left and 0 < left + more <= MOST_TIMES and _per_week(old, now) == _per_week(new, now)):
        return new
    ended = new.ending(now, count=left + more)
    return ended if new.count else replace(ended, count=0)


def _per_week(schedule: Schedule, now: float) -> int:
    runs = list(islice(replace(schedule, end=0).occurrences(now), MOST_TIMES))
    if not runs:
        return 0
    zone = None if schedule.seconds % DAY else schedule.zone  # Only set hours follow the clock.
    return bisect_left(runs, (local(runs[0], zone) + timedelta(7)).timestamp())


def read_insist(text: str) -> float | None:
    if (word := text.strip().lower()) in NONE:
        return None
    return USUAL_INSIST if word in ("yes", "true", "on") else parse_duration(text)


def until_done(
    schedule: Schedule, action: Action, now: float, *, lists_hours: bool
) -> tuple[Schedule, Action]:
    """Each daily pill insists anew, while "every 10 minutes" is itself the insisting."""
    if lists_hours or schedule.shortest_gap > LONGEST_NAG:
        return schedule, replace(action, insist=USUAL_INSIST, ends_when_done=False)
    if not schedule.end:
        schedule = schedule.ending(now, count=1 + MOST_REPEATS)
    return schedule, replace(action, insist=None, ends_when_done=True)


def as_nag(schedule: Schedule, action: Action, now: float) -> tuple[Schedule, Action]:
    """Runs that come before any repeat could are themselves the insisting."""
    gap = min(action.insist or 0, LONGEST_NAG)
    if not gap or schedule.shortest_gap > gap:
        return schedule, action
    if schedule.line and len(crontab.minutes_of_day(schedule.lines)) <= MOST_REPEATS:
        return schedule, action  # Doses that are close together.
    return until_done(schedule, action, now, lists_hours=False)


def after_move(action: Action, old: Schedule, new: Schedule) -> Action:
    """When "every 2 hours until done" becomes a course of doses, the first Done must not end it."""
    gap = new.shortest_gap
    may_list_hours = new.line and gap > HOUR and not (old.line and gap == old.shortest_gap)
    if action.ends_when_done and (may_list_hours or gap > LONGEST_NAG):
        return replace(action, insist=USUAL_INSIST, ends_when_done=False)
    return action


def await_zone(tx: Tx, origin: Origin, wish: Wish) -> None:
    if wish.action:
        wish.action.check()
    details = wish.dump()
    request = {"phrase": details.pop("phrase"), "action": details.pop("action")}
    waiting = tx.all(sa.select(unzoned).filter_by(person=_person(origin)))
    same = [row.id for row in waiting if _replaces(wish, _wish_in(row))]
    if len(waiting) - len(same) >= MOST_AWAITING_ZONE:
        raise Refusal(tr("Tell me your time zone first, as in /tz Europe/Rome."))
    tx.execute(unzoned.delete().where(unzoned.c.id.in_(same)))
    whose = {"person": _person(origin), "origin": origin.dump(), "created_at": details.pop("at")}
    tx.execute(unzoned.insert().values(request | whose | {"details": details}))


def take_waiting(tx: Tx, person: Origin) -> list[tuple[Origin, Wish]]:
    rows = tx.all(unzoned.delete().filter_by(person=_person(person)).returning(unzoned))
    return [(Origin.load(row.origin), _wish_in(row)) for row in sorted(rows, key=lambda r: r.id)]


def was_asked_zone(tx: Tx, origin: Origin) -> bool:
    """Lately enough for a bare "Paris" to be the answer."""
    return bool(_ASKED.first(tx, person=_person(origin), since=tx.now - DAY))


def forget_waiting(tx: Tx, sender: str) -> None:
    tx.execute(unzoned.delete().filter_by(person=sender))


def _wish_in(row: Any) -> Wish:
    columns = {"phrase": row.phrase, "action": row.action, "at": row.created_at}
    return Wish.load(columns | (row.details or {}))


def _replaces(new: Wish, old: Wish) -> bool:
    is_edit = new.key is not None and new.key == old.key
    return is_edit or replace(new, at=old.at, key=old.key) == old


def _person(origin: Origin) -> str:
    return OWNER if origin.is_owner else origin.sender
