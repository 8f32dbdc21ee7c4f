"""A new time for a job. What the phrase leaves out stays as it was."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from itertools import islice, takewhile

from automation.refusal import Refusal
from automation.times import DAY, HOUR, local
from automation.when import values
from automation.when.answers import Ambiguous, Reading, Unread
from automation.when.once import halves, later, wall
from automation.when.phrase import whole
from automation.when.reading import read_schedule, schedule_of
from automation.when.schedule import Schedule
from automation.when.wanted import LIMIT_KEYS, Clock, Length, Wanted, has_clock, has_day
from channels.words import tr

MOST_CLOCKS = 12
_TOWARDS = re.compile(r"(to|a[dl]?)\s+", re.IGNORECASE)
_SHIFT = re.compile(
    r"(?P<by>(?:by|di) |\+ ?)?(?P<span>.{1,60}?)"
    r"(?: (?P<way>later|dopo|pi[uù]'? tardi|(?P<earlier>earlier|sooner|prima)))?",
    re.IGNORECASE,
)
_FROM_NOW = re.compile(r"\b(?:in|[tf]ra|now|adesso)\b", re.IGNORECASE)


def destination(phrase: str) -> str:
    """The time in `move 3 to friday`. In `a mezzogiorno` or `a week from monday` the `a` stays."""
    if not (found := _TOWARDS.match(phrase)):
        return phrase
    rest, word = phrase[found.end() :], found[1].lower()
    spellings = {"to": [rest, f"at {rest}"], "al": [f"il {rest}"]}.get(word, [phrase, rest])
    for spelling in spellings:
        with suppress(Refusal):
            whole(spelling)
            return spelling
    return phrase


def read_move(
    phrase: str, old: Schedule, now: float, zone: str | None, language: str | None = None
) -> Schedule:
    """Give the `language` when a person typed it: they are then asked about a second reading."""
    phrase = destination(phrase.strip())
    found = _shifted(phrase, old, now, zone) or _completed(phrase, old, now, zone, language)
    if language and len(found := list(dict.fromkeys(found))) > 1:
        raise Ambiguous([Reading(schedule) for schedule in found])
    return found[0] if found else read_schedule(phrase, now, zone, language)


def _shifted(phrase: str, old: Schedule, now: float, zone: str | None) -> list[Schedule]:
    """`by 2 days` and `an hour earlier`. A bare `2 days` may count from now."""
    said = _SHIFT.fullmatch(phrase)
    if not said or _FROM_NOW.search(phrase) or (wanted := _read(said["span"])).keys() != {"delay"}:
        return []
    is_bare = not (said["by"] or said["way"])
    if is_bare and (old.recurs or old.start <= now):
        return []
    if old.recurs:
        raise Unread(tr("Name the times, as in 'every day at 8am and 8pm'"))
    span, sign = wanted["delay"], -1 if said["earlier"] else 1
    span = Length(sign * span.months, sign * span.seconds, span.elapsed)
    moved = Schedule.at(later(span, old.start, local(now, zone).tzinfo), zone)
    return [read_schedule(phrase, now, zone), moved] if is_bare else [moved]


def _completed(
    phrase: str, old: Schedule, now: float, zone: str | None, language: str | None
) -> list[Schedule]:
    wanted, runs = _read(phrase), _next_day(old, now)
    if not (zone and runs and wanted) or wanted.keys() & {"delay", "iso", "zone"}:
        return []
    clocks = tuple(Clock(run.hour, run.minute) for run in runs)
    if not (has_clock(wanted) or "daypart" in wanted or has_clock(wanted.get("begins", {}))):
        keeps_hours = len(clocks) <= (MOST_CLOCKS if "every" in wanted else 1)
        wanted = wanted | {"clocks": clocks} if keeps_hours else wanted
        return [schedule_of(wanted, phrase, now, zone, language)]
    if language and clocks[0].hour >= 12:
        wanted = _morning_or_evening(wanted)
    if has_day(wanted) or wanted.keys() & LIMIT_KEYS:
        return [schedule_of(wanted, phrase, now, zone, language)]
    day = runs[0].date()
    if not old.recurs:
        is_today = day == local(now, zone).date()
        return [] if is_today else _all(wanted | _on(day), phrase, now, zone, language)
    daily = _all(wanted | values.every("day"), phrase, now, zone, language)
    repeats = [new for hours in daily for new in _on_its_days(old, hours, day, now)]
    may_be_once = language and len(wanted.get("clocks", ())) < 2
    return repeats + (_all(_read(phrase), phrase, now, zone, language) if may_be_once else [])


def _read(phrase: str) -> Wanted:
    with suppress(Refusal):  # `read_schedule` will say why, unless it is a crontab line.
        return whole(phrase)
    return {}


def _all(
    wanted: Wanted, phrase: str, now: float, zone: str, language: str | None
) -> list[Schedule]:
    try:
        return [schedule_of(wanted, phrase, now, zone, language)]
    except Ambiguous as ambiguous:
        if not language:
            raise
        return [reading.schedule for reading in ambiguous.readings]


def _next_day(schedule: Schedule, now: float) -> list[datetime]:
    """Its runs in the day that starts with the next one. An interval has no set hours."""
    endless = replace(schedule, end=0)
    if (first := schedule.next_after(now)) is None or schedule.seconds % DAY:
        return []
    runs = takewhile(lambda at: at < first + DAY - HOUR, endless.occurrences(first - 1))
    return [local(at, schedule.zone) for at in islice(runs, MOST_CLOCKS + 1)]


def _morning_or_evening(wanted: Wanted) -> Wanted:
    """Whoever moves seven in the evening `to 8` may well mean 20:00."""
    clock, *more = wanted.get("clocks", (Clock(0),))
    if more or clock.exact or not 7 <= clock.hour < 12 or wanted.keys() & {"daypart", "either"}:
        return wanted
    return wanted | values.either(*(Wanted(clocks=(half,)) for half in halves(clock)[::-1]))


def _on(day: date) -> Wanted:
    return {"year": day.year, "month": day.month, "days": (day.day,)}


def _on_its_days(old: Schedule, daily: Schedule, day: date, now: float) -> Iterator[Schedule]:
    """`old` with the hours of `daily`, if one schedule can hold that. `day` has its next run."""
    endless = replace(old, end=0, count=0)
    if len(days := {tuple(line.split()[-3:]) for line in old.lines}) == 1:
        [fields] = days
        first, *more = (" ".join((*line.split()[:-3], *fields)) for line in daily.lines)
        yield replace(endless, line=first, more_lines=tuple(more))
    elif old.kind == "every" and not old.offsets and len(runs := _next_day(daily, now)) == 1:
        start = wall(day, Clock(runs[0].hour, runs[0].minute), runs[0].tzinfo)
        yield replace(endless, start=start.timestamp())
