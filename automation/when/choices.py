"""The readings of a phrase that has several, less those that the language settles."""

from datetime import datetime
from itertools import product

from automation.refusal import Refusal
from automation.times import DAWN, DAY
from automation.when.once import ForkError, days_of
from automation.when.wanted import DAY_KEYS, END_OF_DAY, Length, Wanted, only, without

DAY_FIRST = {"it", "es", "de", "fr", "pt"}
"""Languages in which `5/2` is in February and `17h30` is a time of day."""


def _settled(options: tuple[Wanted, ...], wanted: Wanted, language: str | None) -> list[Wanted]:
    first, last = options[0], options[-1]
    if len(last.get("clocks", ())) > 1:  # "alle 8 e 20"
        return list(options) if language and "every" in wanted else [first]
    if "delay" in last and "clocks" in first:  # "17h30"
        if wanted.keys() - {"either", "clocks"}:
            return [first]
        if not first["clocks"][0].minute:
            return [first, last] if language in DAY_FIRST else [last]
    elif "month" not in (first.get("begins") or first.get("until") or first.get("off", [first])[0]):
        return list(options)
    return [first] if language in DAY_FIRST else list(options)


def _agreeing(found: list[Wanted], now: datetime) -> list[Wanted]:
    """The weekday settles `friday 7/6`."""

    def agrees(wanted: Wanted) -> bool:
        try:
            return bool(days_of(wanted, now.date()))
        except (ForkError, Refusal, ValueError):
            return False

    dated = len(found) > 1 and {"weekdays", "month"} <= found[0].keys()
    return (dated and list(filter(agrees, found))) or found


def _doubts(wanted: Wanted, now: datetime) -> list[Wanted]:
    """What a person may mean, where a program gets the one meaning that the manual gives."""
    doubt, wanted = wanted.get("doubt", {}), without(wanted, {"doubt"})
    if now.hour < DAWN and wanted.get("days_ahead", 0) > 0:  # They have not slept yet.
        return [wanted | {"days_ahead": wanted["days_ahead"] - 1}, wanted]
    if not doubt or "every" in wanted or wanted.keys() & DAY_KEYS - {"weekdays", *doubt}:
        return [wanted]
    if "weeks_ahead" in doubt and wanted["weekdays"][0] - now.weekday() < 2:
        return [wanted]  # Nobody calls tomorrow "next thursday".
    return [wanted, wanted | doubt]


def _lists(wanted: Wanted) -> list[Wanted]:
    """Several days or times with no `every`: each of them once, or a repeat."""
    times, weekdays = len(wanted.get("clocks", ())) or 1, len(wanted.get("weekdays", ()))
    named = wanted.keys() & {*DAY_KEYS, "delay", "shift"}
    if "every" in wanted or max(times, weekdays) < 2:
        return [wanted]
    if weekdays > 1:
        weekly = wanted | {"every": Length(0, 7 * DAY)}
        if named != {"weekdays"} or weekdays > 2:
            return [weekly]
        return [weekly | {"count": 2 * times}, weekly]
    daily = without(wanted, named) | {"every": Length(0, DAY)}
    if not named:
        return [daily | {"count": times}, daily]
    day = only(wanted, named)
    return [daily | {"begins": day, "until": day | {"clocks": (END_OF_DAY,)}}]


def choices(wanted: Wanted, now: datetime, language: str | None) -> list[Wanted]:
    """The likeliest first. With no `language`, a program wrote the phrase."""
    groups = wanted.get("either", ())
    common = without(wanted, {"either", *(key for group in groups for key in group[0])})
    found = []
    for picked in product(*(_settled(group, wanted, language) for group in groups)):
        one = common.copy()
        for option in picked:
            one |= option
        found += _doubts(one, now) if language else [without(one, {"doubt"})]
    return [choice for one in _agreeing(found, now) for choice in _lists(one)]
