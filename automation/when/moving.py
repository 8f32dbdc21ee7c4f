"""A new time for a job. What the phrase leaves out stays as it was."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import islice, pairwise, takewhile
from math import floor

from automation.refusal import Refusal
from automation.times import DAY, HOUR, MINUTE, local
from automation.when import crontab, values
from automation.when.answers import Ambiguous, Reading, Unread
from automation.when.doubts import unreadable
from automation.when.once import halves, later, wall
from automation.when.phrase import whole
from automation.when.reading import MOST_READINGS, read_schedule, schedule_of
from automation.when.repeats import WEEK
from automation.when.schedule import Schedule
from automation.when.wanted import (
    DAY_KEYS,
    LIMIT_KEYS,
    Clock,
    Length,
    Wanted,
    has_clock,
    has_day,
    without,
)
from channels.words import tr

MOST_CLOCKS = 12
MOST_DOSES = 4  # a day; more runs are a rhythm, in which none stands for another
LONGEST_STEP = 3 * HOUR  # of a window; "at 8, 14 and 20" is three doses
_TOWARDS = re.compile(r"(to|a[dl]?)\s+", re.IGNORECASE)
_SHIFT = re.compile(
    r"(?P<by>(?:by|di) |\+ ?)?(?P<span>.{1,60}?)"
    r"(?: (?P<way>later|dopo|pi[uù]'? tardi|(?P<earlier>earlier|sooner|prima)))?",
    re.IGNORECASE,
)
_FROM_TO = re.compile(
    r"(?:to )?(?:from|da\w*)\b.{1,60}? (?=(?:to|a[dl]?|alle) |all['’])", re.IGNORECASE
)
# How often a repeat is that falls on a day named by these keys.
_RHYTHMS = {
    frozenset({"weekdays"}): Length(0, WEEK),
    frozenset({"days"}): Length(1),
    frozenset({"days", "month"}): Length(12),
}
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


def names_hour(phrase: str) -> bool:
    return bool(_read(destination(phrase.strip())).keys() & {"clocks", "window", "daypart"})


def read_move(
    phrase: str,
    old: Schedule,
    now: float,
    zone: str | None,
    language: str | None = None,
    last_run: float | None = None,
) -> Schedule:
    """Give the `language` when a person typed it: they are then asked about a second reading."""
    if (ends := _FROM_TO.match(phrase := phrase.strip())) and "every" not in _read(
        phrase[ends.end() :]
    ):
        if old.recurs and language:  # It may as well be a window, or a first and a last day.
            raise Unread(unreadable(phrase))
        phrase = phrase if old.recurs else phrase[ends.end() :]
    move = _Move(destination(phrase), old, now, zone, language)
    readings = move.shifted() or move.completed() or move.from_its_start()
    found = list(dict.fromkeys(_rest(old, new, now, last_run) for new in readings))
    if language and (len(found) > 1 or _loses_limits(old, found[0], now)):
        raise Ambiguous([Reading(schedule) for schedule in found[:MOST_READINGS]])
    return found[0]


@dataclass(frozen=True)
class _Move:
    """Each method gives the readings, likeliest first."""

    phrase: str
    old: Schedule
    now: float
    zone: str | None
    language: str | None

    def as_typed(self) -> Schedule:
        return read_schedule(self.phrase, self.now, self.zone, self.language)

    def from_its_start(self) -> list[Schedule]:
        """A crontab line cannot say when it begins."""
        old, new = self.old, self.as_typed()
        if new.line and not (new.start or new.end) and _begins_later(old, self.now):
            return [replace(new, start=_midnight(old.start, old.zone)), new]
        return [new]

    def shifted(self) -> list[Schedule]:
        """`by 2 days` and `an hour earlier`. A bare `2 days` may count from now."""
        said, old = _SHIFT.fullmatch(self.phrase), self.old
        if not said or _FROM_NOW.search(self.phrase):
            return []
        wanted, is_bare = _read(said["span"]), not (said["by"] or said["way"])
        if wanted.keys() != {"delay"} or (is_bare and (old.recurs or old.start <= self.now)):
            return []
        if old.recurs:
            raise Unread(tr("Name the times, as in 'every day at 8am and 8pm'"))
        span, sign = wanted["delay"], -1 if said["earlier"] else 1
        span = Length(sign * span.months, sign * span.seconds, span.elapsed)
        moved = Schedule.at(later(span, old.start, local(old.start, self.zone).tzinfo), self.zone)
        return [self.as_typed(), moved] if is_bare else [moved]

    def completed(self) -> list[Schedule]:
        wanted, runs = _read(self.phrase), _next_day(self.old, self.now)
        if self.old.seconds % DAY and wanted.keys() == {"clocks"} and wanted["clocks"][1:]:
            return self._all(wanted | values.every("day"))  # Set hours in place of an interval.
        if not runs and has_day(wanted) and 0 < self.old.end - self.old.start < DAY + HOUR:
            runs = _next_day(self.old, self.old.start - 1)  # Its one day has passed.
        if moves_day := has_day(wanted) and _ends_that_day(self.old, runs):
            runs = [run for run in runs if run.timestamp() <= self.old.end]
        if not (self.zone and runs and wanted) or wanted.keys() & {"delay", "iso", "zone"}:
            return []
        clocks, day = tuple(Clock(run.hour, run.minute) for run in runs), runs[0].date()
        if has_clock(wanted) or "daypart" in wanted or has_clock(wanted.get("begins", {})):
            wanted = _morning_or_evening(wanted) if self.language and runs[0].hour > 11 else wanted
        elif len(clocks) <= (MOST_CLOCKS if "every" in wanted or moves_day else 1):
            wanted = wanted | {"clocks": clocks}
        if "every" in wanted or wanted.keys() & LIMIT_KEYS:
            return self._repeats(wanted, day)
        if has_day(wanted):
            return self._on_another_day(wanted, day)
        if not self.old.recurs:
            return self._all(wanted | _on(day)) if day > local(self.now, self.zone).date() else []
        may_be_once = self.language and len(wanted.get("clocks", ())) < 2
        once = self._all(_read(self.phrase)) if may_be_once else []
        return self._on_its_days(wanted | values.every("day"), day) + once

    def _repeats(self, wanted: Wanted, day: date) -> list[Schedule]:
        every, old = wanted.get("every", Length()), self.old
        if wanted.keys() & {*DAY_KEYS, *LIMIT_KEYS, "only_on"} or every.seconds % DAY:
            return self._in_its_window(wanted, day) + self._in_step(wanted, day)
        is_daily = bool(old.lines) and all(line.endswith(" * * *") for line in old.lines)
        if every == Length(_months_apart(old), DAY if is_daily else old.seconds):  # New hours only.
            kept = self._on_its_days(wanted | values.every("day"), day)
            is_plain = len(kept) == 1 and not _loses_limits(old, self._all(wanted)[0], self.now)
            return kept if is_plain else kept + self._all(wanted)
        if every.months:
            same = Wanted(days=(day.day,)) | ({"month": day.month} if every.months == 12 else {})
            return self._in_step(wanted | same, day)
        is_weekly = every.seconds % WEEK == 0
        return self._in_step(wanted | {"weekdays": (day.weekday(),)} if is_weekly else wanted, day)

    def _in_step(self, wanted: Wanted, day: date) -> list[Schedule]:
        """A fortnight keeps its weeks, a quarter its months, and any repeat its later start."""
        old, typed, every = self.old, self._all(wanted), wanted.get("every")
        if "begins" in wanted or not every:
            return typed
        if every.months > 1 and _months_apart(old) and "month" not in wanted:
            # With its month named, the 31st would no longer be read as the last day.
            last = Wanted(days=(-1,)) if wanted.get("days") == (31,) else {}
            return self._all(wanted | {"month": day.month} | last)
        begins, is_same = _on(day), every == Length(0, old.seconds)
        if is_same and "weekdays" in wanted:
            begins = _on(max(day - timedelta(day.weekday()), local(self.now, self.zone).date()))
        elif not (is_same or _begins_later(old, self.now)):
            return typed
        elif every.seconds % DAY and "window" not in wanted:
            first = _next_day(old, self.now)[0]
            begins["clocks"] = (Clock(first.hour, first.minute),)
        with suppress(Refusal):
            return self._all(wanted | {"begins": begins}) + ([] if is_same else typed)
        return typed

    def _in_its_window(self, wanted: Wanted, day: date) -> list[Schedule]:
        """`every 2 hours from 9 to 17 on weekdays`, with a new step or a new window."""
        times = crontab.minutes_of_day(self.old.lines)
        steps = {after - before for before, after in pairwise(times)}
        if len(times) < 3 or len(steps) > 1 or max(steps) > LONGEST_STEP:
            return []
        first, last = (Clock(at // HOUR, at // MINUTE % 60) for at in (times[0], times[-1]))
        same = Wanted(every=Length(0, max(steps)), window=(first, last))
        with suppress(Refusal):
            if wanted.keys() <= same.keys():
                return self._on_its_days(same | wanted, day)
        return []

    def _on_another_day(self, wanted: Wanted, day: date) -> list[Schedule]:
        """`to friday` may mean the Friday of its own week, or every Friday."""
        named, typed = wanted.keys() & DAY_KEYS, self._all(wanted)
        if not self.language or len(typed) > 1:
            return typed
        if self.old.recurs:
            runs = list(islice(replace(self.old, end=0).occurrences(self.now), 2))
            every = _RHYTHMS.get(frozenset(named))
            if not every or runs[-1] - runs[0] < every.at_least - HOUR:
                return typed
            if every.seconds and self.old.seconds:
                every = Length(0, self.old.seconds)
            elif named == {"days"}:
                every = Length(_months_apart(self.old) or 1)
            return self._in_step(wanted | {"every": every}, day) + typed
        with suppress(Refusal):  # That day has passed, or does not exist.
            if named == {"days"}:
                return self._all(wanted | {"year": day.year, "month": day.month}) + typed
            if named == {"weekdays"} and "doubt" not in wanted:
                own = day + timedelta(wanted["weekdays"][0] - day.weekday())
                return self._all(without(wanted, named) | _on(own)) + typed
        return typed

    def _on_its_days(self, wanted: Wanted, day: date) -> list[Schedule]:
        """The old repeat at the hours of a daily one, if that fits. `day` has its next run."""
        old, found = replace(self.old, end=0, count=0), []
        if old.line and old.start:  # An earlier hour on its first day counts too.
            old = replace(old, start=_midnight(old.start, old.zone))
        days = {tuple(line.split()[-3:]) for line in old.lines}
        for daily in self._all(wanted):
            hours = _next_day(daily, self.now)
            if len(days) == 1:
                [fields] = days
                first, *more = (" ".join((*line.split()[:-3], *fields)) for line in daily.lines)
                found.append(replace(old, line=first, more_lines=tuple(more)))
            elif old.kind == "every" and not old.offsets and len(hours) == 1:
                start = wall(day, Clock(hours[0].hour, hours[0].minute), hours[0].tzinfo)
                found.append(replace(old, start=start.timestamp()))
        return found

    def _all(self, wanted: Wanted) -> list[Schedule]:
        try:
            return [schedule_of(wanted, self.phrase, self.now, self.zone, self.language)]
        except Ambiguous as ambiguous:
            if not self.language:
                raise
            return [reading.schedule for reading in ambiguous.readings]


def _rest(old: Schedule, new: Schedule, now: float, last_run: float | None) -> Schedule:
    """A number of times that is given with a move counts from the next run."""
    rest = not_twice(old, from_last_run(old, new, now, now, last_run), now, last_run)
    return rest.ending(now, count=new.count) if new.count else rest


def from_last_run(
    old: Schedule, new: Schedule, asked_at: float, now: float, last_run: float | None
) -> Schedule:
    """From "every 8 hours" to "every 12 hours", the next dose is 12 hours after the last."""
    has_own_start = new.start != floor(asked_at + new.seconds)
    if not (last_run and old.seconds % DAY and new.seconds % DAY) or has_own_start:
        return new
    start = floor(last_run + new.seconds)
    if start <= now or new.seconds == old.seconds:
        return new
    shift = (start - new.start + new.seconds // 2) % new.seconds - new.seconds // 2
    end = new.end + shift if new.doses_after(asked_at) else new.end
    moved = replace(new, start=start, end=end)
    return replace(moved, count=moved.doses_after(now)) if new.count else moved


def not_twice(old: Schedule, new: Schedule, now: float, last_run: float | None) -> Schedule:
    """A dose that has come today does not come again at its new hour."""
    since = _midnight(now, new.zone)
    if not (old.recurs and new.line and last_run and last_run >= since):
        return new
    before, after = _whole_day(old, now), _whole_day(new, now)
    if len(before) != len(after) and max(len(before), len(after)) > MOST_DOSES:
        return new
    is_fewer = len(after) < len(before)
    if after[1:] and after[0] == since and before[:1] != [since]:  # That one ended yesterday.
        after = after[1:]
    # What an earlier move put behind its start has come too.
    came = [at for at in before if at <= now or at < old.start]
    if is_fewer:  # Each stands for the old one nearest to it.
        come = [at for at in after if min(before, key=lambda was: abs(was - at)) in came]
    else:
        come = after[: len(came) or 1]
    if not come or come[-1] <= now:
        return new
    rest = replace(new, start=replace(new, end=0).next_after(come[-1]) or 0)
    return replace(rest, count=len(list(rest.occurrences(now)))) if rest.count else rest


def _whole_day(schedule: Schedule, moment: float) -> list[float]:
    """Its runs on that day, had it neither start nor end."""
    since, until = (_midnight(moment, schedule.zone, hour) for hour in (0, 24))
    start = 0 if schedule.line else schedule.start
    if schedule.seconds % DAY:
        start = since + (start - since) % schedule.seconds
    runs = replace(schedule, start=start, end=0).occurrences(since - 1)
    return list(takewhile(lambda at: at < until, islice(runs, MOST_CLOCKS)))


def runs_on_first_day(schedule: Schedule, asked_at: float) -> int:
    return sum(at > asked_at for at in _whole_day(schedule, asked_at) if at >= schedule.start)


def as_if_asked(read: Callable[[float], Schedule], at: float, now: float, had: int) -> float:
    """The moment as of which to read an edit, so that a course keeps its first dose and its weeks.

    At 10, "9am for 5 days" began the next day, and so must its edit to 1pm. `had` is how many runs
    the first reading had on its own day, if they have begun to come.
    """
    since = _midnight(at, (then := read(at)).zone)
    if not then.recurs or then.seconds % DAY or (then.line and _begins_later(then, at)):
        return at
    if _hours(early := read(since)) != _hours(then):
        return at
    if len(runs := _whole_day(early, at)) > MOST_DOSES:
        return at
    past = runs[:-had] if had else [run for run in runs if run <= now]
    if len(past) == sum(run <= at for run in runs):
        return at
    return past[-1] + 1 if past else since


def _hours(schedule: Schedule) -> object:
    if schedule.line:
        return crontab.minutes_of_day(schedule.lines)
    return local(schedule.start, schedule.zone).time()


def _months_apart(schedule: Schedule) -> int:
    """0 unless it runs on one day in each of its months."""
    day, months, weekday = (schedule.line or "* * *").split()[-3:]
    if not re.fullmatch(r"(\d+|L) \*|\* \d(L|#\d)", f"{day} {weekday}"):
        return 0
    if re.fullmatch(r"\d+(,\d+)*", months):
        return 12 // len(months.split(","))
    return int(months == "*")


def _midnight(moment: float, zone: str | None, hour: int = 0) -> float:
    at = local(moment, zone)
    return wall(at.date(), Clock(hour), at.tzinfo).timestamp()


def _begins_later(schedule: Schedule, now: float) -> bool:
    return schedule.recurs and schedule.start > now + schedule.seconds


def _ends_that_day(schedule: Schedule, runs: list[datetime]) -> bool:
    """As "tomorrow at 8, 14 and 20" does, on the day of its next runs."""
    return bool(runs) and local(schedule.end, schedule.zone).date() == runs[0].date()


def _loses_limits(old: Schedule, new: Schedule, now: float) -> bool:
    """Whether a repeat would lose its days off, a later start or its window."""
    if not (old.recurs and new.recurs):
        return False
    return bool(
        ((old.days_off or old.dates_off) and not (new.days_off or new.dates_off))
        or (_begins_later(old, now) and new.start < _midnight(old.start, old.zone) - new.seconds)
        or (old.line and len(_next_day(old, now)) > 2 and new.seconds % DAY)
    )


def _read(phrase: str) -> Wanted:
    with suppress(Refusal):  # `read_schedule` will say why, unless it is a crontab line.
        return whole(phrase)
    return {}


def _next_day(schedule: Schedule, now: float) -> list[datetime]:
    """Its runs in the day that starts with the next one. An interval has no set hours."""
    if not schedule.recurs or (schedule.seconds % DAY and _begins_later(schedule, now)):
        return [local(schedule.start, schedule.zone)]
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
