"""What a phrase says about time, before the calendar and the zone are consulted."""

from collections.abc import Container
from typing import Literal, NamedTuple, TypedDict, cast

from automation.times import DAY


class Length(NamedTuple):
    months: int = 0
    seconds: float = 0
    elapsed: bool = False
    """Given in hours or less, so not moved by a clock change."""

    @property
    def at_least(self) -> float:
        return self.months * 28 * DAY + self.seconds


class Clock(NamedTuple):
    hour: int
    minute: int = 0
    second: int = 0
    exact: bool = True
    """False for an hour that could be am or pm. Hour 24 is the midnight that ends the day."""


END_OF_DAY = Clock(23, 59, 59)
THIS_TIME = Clock(-1)  # whatever the clock shows when the phrase is read


class Wanted(TypedDict, total=False):
    iso: str
    delay: Length
    shift: Length
    """Counted from the day that the rest names: `2 weeks from` friday."""
    every: Length
    starting: bool
    days_ahead: int
    workdays_ahead: int
    easter: int
    """Days after Easter Sunday."""
    weeks_ahead: int
    months_ahead: int
    years_ahead: int
    weekdays: tuple[int, ...]
    nth: int
    """Which of the month's Fridays, say; -1 is the last. The same goes for `days`."""
    days: tuple[int, ...]
    month: int
    year: int
    clocks: tuple[Clock, ...]
    daypart: str
    zone: str
    problem: Literal["clock", "zone", "moving", "unclear"]
    window: tuple[Clock, Clock]
    only_on: tuple[int, ...]
    """The weekdays that a more frequent repeat keeps to."""
    per_day: int
    begins: "Wanted"
    until: "Wanted"
    lasting: Length
    count: int
    off: tuple["Wanted", ...]
    either: tuple[tuple["Wanted", ...], ...]
    """For each piece with several readings, all of them. The first is in the other keys too."""
    doubt: "Wanted"
    """What a person may mean by it, though the manual says otherwise."""


DAY_KEYS = {"days_ahead", "weeks_ahead", "months_ahead", "years_ahead"}
DAY_KEYS |= {"weekdays", "nth", "days", "month", "year", "workdays_ahead", "easter"}
LIMIT_KEYS = {"window", "begins", "until", "lasting", "count", "off"}


def only(wanted: Wanted, keys: Container[str]) -> Wanted:
    return cast("Wanted", {key: value for key, value in wanted.items() if key in keys})


def without(wanted: Wanted, keys: Container[str]) -> Wanted:
    return only(wanted, {key for key in wanted if key not in keys})


def has_clock(wanted: Wanted) -> bool:
    return bool(wanted.keys() & {"clocks", "iso", "window"}) or _elapses(wanted)


def has_day(wanted: Wanted) -> bool:
    return bool(wanted.keys() & {*DAY_KEYS, "iso", "delay", "every"})


def is_complete(wanted: Wanted) -> bool:
    return "delay" in wanted or (has_clock(wanted) and has_day(wanted))


def is_vague(wanted: Wanted) -> bool:
    """Whether "evening" would change its hour."""
    return not has_clock(wanted) or any(not clock.exact for clock in wanted.get("clocks", ()))


def _elapses(wanted: Wanted) -> bool:
    delay, every = wanted.get("delay", Length()), wanted.get("every", Length())
    return delay.elapsed or bool(every.seconds % DAY)


def _narrowing(weekly: Wanted, other: Wanted) -> Wanted:
    """Beside another repeat, `on weekdays` only says on which days."""
    week, every = Length(0, 7 * DAY), other.get("every")
    if weekly.get("every") != week or "weekdays" not in weekly or every in (None, week):
        return weekly
    if every and every.seconds % week.seconds:
        return without(weekly, {"every", "weekdays"}) | {"only_on": weekly["weekdays"]}
    return without(weekly, {"every"})


def changes_repeat(said: Wanted, wanted: Wanted) -> bool:
    """As `hourly` or `fortnightly` does beside `on fridays`."""
    if "every" not in said or "every" not in wanted or (_elapses(said) and "clocks" in wanted):
        return False
    return said["every"] not in (wanted["every"], Length(0, DAY)) and bool(merged(said, wanted))


def merged(first: Wanted, second: Wanted) -> Wanted | None:
    """Both together, or None if they compete."""
    first, second = _narrowing(first, second), _narrowing(second, first)
    both = first | second
    if without(both, {"either", "off"}) != without(second | first, {"either", "off"}):
        return None
    if "either" in first and "either" in second:
        both["either"] = first["either"] + second["either"]
    if "off" in first and "off" in second:
        both["off"] = first["off"] + second["off"]
    rest = both.keys() - {"zone", "problem", "either", "doubt"}
    if len(rest) > 1 and ("iso" in both or ("delay" in both and _elapses(both))):
        return None
    for reckoned, companions in (("easter", {"year", "years_ahead"}), ("workdays_ahead", set())):
        if reckoned in both and rest & DAY_KEYS - {reckoned, *companions}:
            return None
    if "delay" in both and "every" not in both and rest & DAY_KEYS - {"weekdays"}:
        return None
    return both
