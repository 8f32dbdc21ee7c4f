"""Durations, zones and times, as people write and read them."""

import re
from datetime import UTC, date, datetime, time
from difflib import get_close_matches
from functools import cache, reduce
from zoneinfo import ZoneInfo, available_timezones

from automation.calendar_names import SHORT_MONTHS, SHORT_WEEKDAYS, WEEKDAYS
from automation.refusal import Refusal
from channels.words import tr, trc, trn

MINUTE, HOUR, DAY = 60, 3600, 86_400
LONGEST_DURATION = 100 * 365 * DAY
DAWN = 5  # Before this hour, people may not have slept yet, and "tomorrow" has two meanings.

SECONDS_IN = {
    word: seconds
    for seconds, words in {
        1: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        7 * DAY: "w week weeks",
    }.items()
    for word in words.split()
}
# People mean a region's clock, summer time included. The zone database's own EST has none.
ZONE_ABBREVIATIONS = {
    name: zone
    for zone, names in {
        "UTC": "utc gmt",
        "America/New_York": "et est edt",
        "America/Chicago": "ct cdt",
        "America/Denver": "mt mst mdt",
        "America/Los_Angeles": "pt pst pdt",
        "Europe/Paris": "cet cest",
        "Europe/Athens": "eet eest",
        "Europe/London": "bst",
        "Asia/Tokyo": "jst",
        "Australia/Sydney": "aest aedt",
    }.items()
    for name in names.split()
}
_AMOUNT = r"(\d{1,12}(?:\.\d{1,6})?)\s*([a-z]+)[\s,]*(?:and\s+)?"


def parse_duration(text: str) -> float:
    cleaned = text.strip().lower()
    amounts = re.findall(_AMOUNT, cleaned[:100])
    whole = len(cleaned) <= 100 and re.fullmatch(f"(?:{_AMOUNT})+", cleaned)
    if not whole or any(unit not in SECONDS_IN for _, unit in amounts):
        raise Refusal(
            tr(
                "'{text}' is not a duration; write it like 90s, 30m, 1h30m or 2 days",
                text=text[:40],
            )
        )
    seconds = sum(float(number) * SECONDS_IN[unit] for number, unit in amounts)
    if seconds > LONGEST_DURATION:
        raise Refusal(tr("'{text}' is longer than the limit of 100 years", text=text))
    return seconds


def show_duration(seconds: float) -> str:
    """As in `1h30m`. A catalog may spell the units out."""
    days, left = divmod(round(seconds), DAY)
    hours, left = divmod(left, HOUR)
    minutes, left = divmod(left, MINUTE)
    parts = [
        *([trn("{count}d", "{count}d", days)] if days else []),
        *([trn("{count}h", "{count}h", hours)] if hours else []),
        *([trn("{count}m", "{count}m", minutes)] if minutes else []),
    ]
    if left or not parts:
        parts.append(trn("{count}s", "{count}s", left))
    return reduce(lambda a, b: trc("duration", "{larger}{smaller}", larger=a, smaller=b), parts)


@cache
def _zones() -> dict[str, str]:
    names = sorted(available_timezones(), key=len)
    cities = {name.rpartition("/")[2].lower(): name for name in names if "Etc/" not in name}
    return cities | {name.lower(): name for name in names}


def parse_zone(text: str) -> str:
    """The IANA name for `Europe/Rome`, `europe/rome` or `Rome`."""
    wanted = text.strip().replace(" ", "_")
    if re.fullmatch(r"UTC|[A-Z][a-z]+/[A-Z][a-z]+(_[A-Z][a-z]+)*", wanted):
        try:
            return ZoneInfo(wanted).key  # Listing every zone takes 30 ms.
        except (KeyError, OSError):
            pass
    if name := ZONE_ABBREVIATIONS.get(wanted.lower()) or _zones().get(wanted.lower()):
        return name
    if nearest := get_close_matches(wanted.lower()[:60], _zones(), 1, 0.7):
        zone = _zones()[nearest[0]]
        raise Refusal(
            tr("'{text}' is not a time zone; did you mean {zone}?", text=text[:60], zone=zone)
        )
    raise Refusal(tr("'{text}' is not a time zone; name one like Europe/Rome", text=text[:60]))


def host_zone() -> str:
    import tzlocal

    return tzlocal.get_localzone_name() or "UTC"


def local(moment: float, zone: str | None) -> datetime:
    return datetime.fromtimestamp(moment, ZoneInfo(zone) if zone else UTC)


def iso(moment: float | None, zone: str | None = None) -> str | None:
    return None if moment is None else local(moment, zone).isoformat(timespec="seconds")


def show_clock(at: datetime | time) -> str:
    """As in `09:00`."""
    return trc("time of day", "{hour}:{minute}", hour=f"{at:%H}", minute=f"{at:%M}")


def _number(day: date) -> str:
    return trc("the first day of a month, in a date", "1") if day.day == 1 else str(day.day)


def show_day(day: date) -> str:
    """As in `2 Jan`."""
    return trc("date", "{day} {month}", day=_number(day), month=SHORT_MONTHS[day.month - 1])


def show_date(day: date) -> str:
    """As in `2 Jan 2027`."""
    month = SHORT_MONTHS[day.month - 1]
    return trc("date", "{day} {month} {year}", day=_number(day), month=month, year=day.year)


def on_weekday(day: date, text: str) -> str:
    """`Sat` and the day's date or time, as in `Sat 2 Jan` or `Sat 09:00`."""
    return trc("date", "{weekday} {when}", weekday=SHORT_WEEKDAYS[day.weekday()], when=text)


def show_recent(moment: float, zone: str | None) -> str:
    """As in `Sat 09:00`."""
    at = local(moment, zone)
    return on_weekday(at, show_clock(at))


def show_time(moment: float, zone: str | None) -> str:
    """As in `Sat 2 Jan 2027, 09:00 (Europe/Rome)`."""
    at = local(moment, zone)
    day = on_weekday(at, show_date(at))
    return trc("date", "{date}, {time} ({zone})", date=day, time=show_clock(at), zone=zone or "UTC")


def say_time(moment: float, zone: str | None, now: float) -> str:
    """As in `tomorrow at 09:00 (5 Jan, Europe/Rome)`, or `Fri 5 Feb at 09:00 (Europe/Rome)`.

    A message can arrive late, and stays in its chat and the model's history. So a day that is
    named from `now` keeps its date beside it.
    """
    at, today = local(moment, zone), local(now, zone)
    facts = {"time": show_clock(at), "zone": zone or "UTC"}
    if zone and (day := _near_day(at, today)):  # Without a zone, we do not know what today is.
        return tr("{day} at {time} ({date}, {zone})", day=day, date=show_day(at), **facts)
    dated = on_weekday(at, show_day(at) if at.year == today.year else show_date(at))
    return tr("{date} at {time} ({zone})", date=dated, **facts)


def _near_day(at: datetime, now: datetime) -> str | None:
    days, is_awake = (at.date() - now.date()).days, now.hour >= DAWN
    if days == 0:
        return tr("today")
    if days == 1 and is_awake:
        return tr("tomorrow")
    if days == -1 and is_awake:
        return tr("yesterday")
    if 0 < days < 7:
        return trc("a day in the coming week", "{weekday}", weekday=WEEKDAYS[at.weekday()])
    return None
