"""When a job is due: once, at an interval, or by a crontab line. Moments are Unix seconds."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import cached_property
from itertools import islice, pairwise, takewhile
from math import floor, inf
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

from automation.refusal import Refusal
from automation.times import DAY, LONGEST_DURATION, local
from automation.when import crontab
from automation.when.description import describe
from automation.when.stored import Stored
from channels.words import tr

MOST_COUNTED = 500
MOST_TIMES = 1000
END_OF_TIME = 7000 * 365 * DAY  # Python's calendar ends soon after, in 9999.


class ZoneNeeded(Refusal):
    """A clock time or a date was given, and nobody has said in which zone."""

    def __init__(self, message: str = ""):
        super().__init__(message or tr("I need a time zone to read that, such as Europe/Rome"))


class Overdue(NamedTuple):
    latest: float
    """The last occurrence that has fallen due: the one to run."""
    missed: int
    """How many came before it."""
    exact: bool
    """False when there were more than `missed`."""


@dataclass(frozen=True)
class Schedule(Stored):
    """Made by `at`, `every`, `cron` or `load`."""

    @classmethod
    def at(cls, moment: float, zone: str | None = None) -> Self:
        return cls("at", zone, moment)

    @classmethod
    def every(cls, seconds: float, first: float, zone: str | None = None) -> Self:
        """Whole days keep the wall-clock time of `first`; anything else is elapsed time."""
        if not 1 <= seconds <= LONGEST_DURATION or round(seconds, 3) % 1:
            raise Refusal(tr("An interval must be a whole number of seconds, from 1s to 100 years"))
        return cls("every", zone, floor(first), round(seconds))

    @classmethod
    def cron(cls, line: str, zone: str | None, start: float = 0) -> Self:
        line = crontab.checked(line)
        if zone is None and not crontab.ignores_zone(line):
            raise ZoneNeeded
        return cls("cron", zone, floor(start), line=line)

    def ending(self, now: float, *, until: float | None = None, count: int | None = None) -> Self:
        """With no run after `until`, and at most `count` runs from `now`. It drops an older end."""
        if until is None and count is None:
            return replace(self, end=0, count=0)
        if not self.recurs:
            raise Refusal(tr("Only a repeat can have an end or a number of times"))
        if count is not None and not 1 <= count <= MOST_TIMES:
            raise Refusal(tr("The number of times must be from 1 to {most}", most=MOST_TIMES))
        bounded = replace(self, end=0 if until is None else max(until, 1), count=0)
        if not (runs := list(islice(bounded.occurrences(now), count or 1))):
            raise Refusal(tr("That would end before its first time"))
        return replace(bounded, end=runs[-1], count=len(runs)) if count else bounded

    def dump(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        used = {k: list(v) if isinstance(v, tuple) else v for k, v in fields.items() if v}
        return {"kind": self.kind, "zone": self.zone} | used

    @classmethod
    def load(cls, dumped: Mapping[str, Any]) -> Self:
        fields: dict[str, Any] = {k: tuple(v) for k, v in dumped.items() if isinstance(v, list)}
        return cls(**{**dumped, **fields})

    @property
    def shortest_gap(self) -> float:
        """Seconds between the two closest occurrences, clock changes aside."""
        if self.line:
            return crontab.shortest_gap(self.lines)
        return min(b - a for a, b in pairwise((0, *self.offsets, self.seconds or inf)))

    @cached_property
    def triggers(self) -> list[Any]:
        from apscheduler.triggers.date import DateTrigger
        from apscheduler.triggers.interval import IntervalTrigger

        from automation.when.triggers import CrontabTrigger, DaysTrigger

        if self.kind == "cron":
            return [CrontabTrigger(line, ZoneInfo(self.zone or "UTC")) for line in self.lines]
        if self.kind == "at":
            return [DateTrigger(local(self.start, None), "UTC")]
        if self.seconds % DAY == 0:
            return [DaysTrigger(first, self.seconds // DAY) for first in self.first_round]
        start = local(self.start, None)
        return [IntervalTrigger(seconds=self.seconds, start_date=start, timezone="UTC")]

    def next_after(self, moment: float) -> float | None:
        """The first occurrence strictly later than `moment`. Its cost ignores how far that is."""
        return next(self.occurrences(moment), None)

    def occurrences(self, after: float) -> Iterator[float]:
        if not self.recurs:
            yield from [self.start] if self.start > after else []
            return
        coming, skipped = [-inf] * len(self.triggers), 0
        while after <= END_OF_TIME and skipped < MOST_COUNTED:  # Days off can leave no run at all.
            earliest = local(max(floor(after) + 1, self.start), None)
            for index, trigger in enumerate(self.triggers):
                if coming[index] <= after:
                    found = trigger.get_next_fire_time(None, earliest)
                    coming[index] = found.timestamp() if found else inf
            if (after := min(coming)) > (self.end or END_OF_TIME + LONGEST_DURATION):
                return
            at = local(after, self.zone)
            if at.weekday() in self.days_off or at.date().isoformat().endswith(self.dates_off):
                after = max(after, datetime.combine(at, time.max, at.tzinfo).timestamp())
                skipped += 1
            else:
                skipped = 0
                yield after

    def doses_after(self, moment: float) -> int:
        """0 unless it ends at a run, as "for 7 days" does and "until friday" does not."""
        runs = list(islice(self.occurrences(moment), MOST_TIMES)) if self.end else []
        return len(runs) if runs[-1:] == [self.end] else 0

    def overdue(self, due: float, now: float) -> Overdue:
        """What has piled up from the occurrence `due` until `now`, at a bounded cost."""
        now = min(now, self.end or inf)
        if self.seconds % DAY and not (self.days_off or self.dates_off):
            missed = max(0, int((now - due) // self.seconds))
            return Overdue(due + missed * self.seconds, missed, True)
        later = list(islice(takewhile(lambda at: at <= now, self.occurrences(due)), MOST_COUNTED))
        if len(later) < MOST_COUNTED:
            return Overdue(later[-1] if later else due, len(later), True)
        seconds = range(int(later[-1]), floor(now) + 1)
        index = bisect_left(seconds, True, key=lambda at: (self.next_after(at) or inf) > now)
        return Overdue(float(seconds[index]), MOST_COUNTED, index == 0)

    def describe(self, *, zone: bool = True) -> str:
        """As in `every weekday at 08:00 (Europe/Rome)`. It can be translated."""
        return describe(self, zone)
