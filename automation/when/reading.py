"""Times and schedules as people type them, in English or Italian."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from automation.refusal import Refusal
from automation.times import DAY, LONGEST_DURATION, local, parse_zone, show_time
from automation.when import once, repeats
from automation.when.answers import Ambiguous, Reading, Unread
from automation.when.choices import choices
from automation.when.phrase import Parting, split, whole
from automation.when.request import unwrapped
from automation.when.scan import REACH
from automation.when.schedule import Schedule, ZoneNeeded
from automation.when.wanted import END_OF_DAY, THIS_TIME, Clock, Wanted, has_clock, without
from channels.words import tr

__all__ = ["ZoneNeeded", "read_end", "read_moment", "read_schedule", "read_sentence"]

MOST_READINGS = 4
_CRONTAB = re.compile(r"@[a-z]+$|(?:[\d*][\d*,/-]*\s+){2}(?:\S+\s+){2,3}\S+$|[^*]*\*", re.I)
_ITALIAN = re.compile(r"\b(?:il|dal|fino al|tranne il) \d\d?[-/.]\d|\d (?:alle|ore) \d", re.I)


def read_sentence(phrase: str, now: float, zone: str | None, language: str = "en") -> Reading:
    """All that follows `/remind`. The text is empty if it gives only a time."""
    request = unwrapped(phrase)
    meanings = split(request, language)
    return _one(meanings, now, zone, _language(phrase, language), insists=request.insists)


def read_schedule(
    phrase: str, now: float, zone: str | None, language: str | None = None
) -> Schedule:
    """A phrase with no text, an ISO 8601 time, a bare duration or a crontab line.

    Give the `language` when a person typed it: they are then asked what `next friday` means.
    """
    phrase = phrase.strip()
    try:
        wanted = whole(phrase)
    except Refusal:
        if _CRONTAB.match(phrase[:300]):
            return Schedule.cron(phrase, zone)
        raise
    return schedule_of(wanted, phrase, now, zone, language)


def schedule_of(
    wanted: Wanted, phrase: str, now: float, zone: str | None, language: str | None
) -> Schedule:
    return _one([Parting(wanted)], now, zone, _language(phrase, language)).schedule


def read_moment(phrase: str, now: float, zone: str | None, language: str | None = None) -> float:
    """One moment, which may be in the past."""
    if phrase.strip().lower() == "now":
        return now
    wanted = whole(phrase.strip())
    if wanted.keys() - {"either"} == {"year", "month", "days"}:
        wanted["clocks"] = (Clock(0),)
    language = _language(phrase, language)
    schedule = _one([Parting(wanted)], now, zone, language, past=True).schedule
    if schedule.recurs:
        raise Refusal(tr("'{phrase}' repeats; give a single time", phrase=phrase))
    return schedule.start


def read_end(phrase: str, now: float, zone: str | None, language: str | None = None) -> float:
    """When a repeat ends. A day with no time is included whole."""
    wanted = whole(phrase.strip())
    if has_clock(wanted) or wanted.keys() & {"daypart", "delay", "every"}:
        return read_moment(phrase, now, zone, language)
    last_second = wanted | {"clocks": (END_OF_DAY,)}
    return schedule_of(last_second, phrase, now, zone, language).start


def _language(phrase: str, language: str | None) -> str | None:
    """`il 5/2` is Italian whoever writes it."""
    return "it" if _ITALIAN.search(phrase[:REACH] + phrase[-REACH:]) else language


def _one(
    meanings: list[Parting],
    now: float,
    zone: str | None,
    language: str | None,
    *,
    past: bool = False,
    insists: bool = False,
) -> Reading:
    """The only reading that can be kept. One that has passed or does not exist drops out."""
    readings: list[Reading] = []
    refusals = []
    for wanted, text, _ in meanings:
        for choice in choices(wanted, local(now, zone), language):
            for found in _outcomes(choice, now, zone):
                if isinstance(found, Refusal):
                    refusals.append(found)
                elif past or found.recurs or found.start > now:
                    lists_hours = insists and len(choice.get("clocks", ())) > 1
                    readings.append(Reading(found, text, insists, lists_hours))
                else:
                    then, current = (show_time(at, found.zone) for at in (found.start, now))
                    said = tr("{then} is in the past; it is now {now}", then=then, now=current)
                    refusals.append(Refusal(said))
    sure = all(parting.sure for parting in meanings)
    stops = ZoneNeeded if readings and not sure else (Unread, ZoneNeeded)
    if unread := [refusal for refusal in refusals if isinstance(refusal, stops)]:
        raise unread[0]
    if not readings:
        raise refusals[0]
    if len(readings := list(dict.fromkeys(readings))) > MOST_READINGS:  # One text for each time.
        readings = [r for n, r in enumerate(readings) if r[0] not in (e[0] for e in readings[:n])]
    if len(readings) > MOST_READINGS:
        raise Unread(tr("That has many readings. Name the month, and use 24 hours, as in 06:00"))
    if len(readings) > 1 or not sure:
        raise Ambiguous(readings)
    return readings[0]


def _outcomes(wanted: Wanted, now: float, zone: str | None) -> Iterator[Schedule | Refusal]:
    try:
        schedule = _resolved(wanted, now, zone)
    except once.ForkError as fork:
        for option in fork.options(wanted):
            yield from _outcomes(option, now, zone)
    except Refusal as refusal:
        yield refusal
    except (ValueError, OverflowError):
        yield Refusal(tr("That date or time does not exist, or is too far away"))
    else:
        far = schedule.start and abs(schedule.start - now) > LONGEST_DURATION
        yield Refusal(tr("That is further away than the limit of 100 years")) if far else schedule


def _named_zone(name: str) -> tuple[tzinfo, str | None]:
    """The zone and its IANA name, which an offset in part hours does not have."""
    if name[0] not in "+-":
        return ZoneInfo(name := parse_zone(name)), name
    offset = datetime.strptime(name, "%z").tzinfo or UTC
    hours = int(name[:3])
    return offset, f"Etc/GMT{-hours:+}" if name.endswith("00") and -12 <= hours <= 14 else None


def _resolved(wanted: Wanted, now: float, home: str | None) -> Schedule:
    reading: tzinfo | None = ZoneInfo(home) if home else None
    zone = home
    if "zone" in wanted:
        reading, zone = _named_zone(wanted["zone"])
    if wanted.keys() - {"zone"} == {"delay"}:
        return Schedule.at(once.later(wanted["delay"], now, reading), home or zone)
    if wanted.keys() - {"count", "lasting", "zone"} == {"every"} and not wanted["every"].months:
        every = wanted["every"]
        if "zone" not in wanted or every.seconds % DAY:
            simple = Schedule.every(every.seconds, once.later(every, now, reading), zone)
            return repeats.ended(simple, without(wanted, {"zone"}), local(now, zone), [])
    if "iso" in wanted:
        at = datetime.fromisoformat(wanted["iso"])
        if not (at.tzinfo or reading):
            raise ZoneNeeded
        return Schedule.at(once.existing(at.replace(tzinfo=at.tzinfo or reading)), home or zone)
    if reading is None:
        raise ZoneNeeded
    local_now = datetime.fromtimestamp(now, reading)
    if wanted.get("clocks") == (THIS_TIME,):
        wanted = wanted | {"clocks": (Clock(local_now.hour, local_now.minute),)}
        if "weeks_ahead" in wanted:
            wanted.setdefault("weekdays", (local_now.weekday(),))
    if "every" not in wanted:
        return Schedule.at(once.moment(wanted, local_now), home or zone)
    if zone is None:
        raise Refusal(tr("A repeat needs a zone's name, such as Asia/Kolkata, not that offset"))
    return repeats.schedule(wanted, local_now, zone)
