"""Lists the occurrences in iCalendar text. Run as a child process, with JSON in and out.

A rule can repeat every second or search for ever for the 30th of February, and the library keeps
each calendar's own zones in one global table, where another calendar's would be found.
"""

import re
import resource
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache
from hashlib import sha256
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
import orjson
import recurring_ical_events

MOST_MEMORY = 1 << 30
MARGIN = timedelta(days=1)
TIMES = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")
LINKS = ("CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL", "URL")
LONGEST_NOTES, NOTES_IN_LIST = 3000, 300


def expand(
    texts: list[str],
    start: float,
    end: float,
    zone: str,
    words: str,
    most: int,
    own: Sequence[str] = (),
) -> dict[str, Any]:
    """The first `most` events that overlap the span, and the names of those that are unreadable.

    `own` are the mail addresses at which its owner is invited.
    """
    home = ZoneInfo(zone)
    span = datetime.fromtimestamp(start, home) - MARGIN, datetime.fromtimestamp(end, home) + MARGIN
    first, last = (f"{at:%Y%m%d}" for at in (span[0] - MARGIN, span[1] + MARGIN))
    events, unread = [], []
    for text in (calendar for file in texts for calendar in _calendars(file)):
        usual_zone = _read_zones(text)
        for series in _series(text):
            if _is_outside(series, first, last):
                continue
            try:
                found = recurring_ical_events.of(_parsed(series, usual_zone)).between(*span)
                events += [_plain(each, home, own) for each in found if not _is_cancelled(each)]
            except MemoryError:
                raise
            except Exception as error:  # One bad event must not hide the others.
                unread.append(f"{_line(series, 'SUMMARY')[:100]} ({str(error)[:100]})")
    inside = [e for e in events if e["start"] < end and (e["end"] > start or e["start"] >= start)]
    inside = [event for event in inside if _holds(event, words)]
    inside.sort(key=lambda event: (event["start"], event["title"]))
    for event in inside[:most]:
        event["notes"] = _shortened(event["notes"], is_wanted=bool(words.strip()))
    return {"events": inside[:most], "unread": unread[:20]}


def _calendars(text: str) -> list[str]:
    """Unfolded, with plain line ends."""
    lines = re.sub(r"\n[ \t]", "", re.sub(r"\r+\n?", "\n", text)).split("\n")
    text = _with_own_zones("\n".join(map(str.rstrip, lines)))
    # Microsoft's name for UTC comes with no rules, and at times without the quotes that it needs.
    text = re.sub(r'(?i);TZID="?tzone://Microsoft/Utc"?', ";TZID=UTC", text)
    text = re.sub(r"(?im)^RRULE:.*", lambda rule: rule[0].replace(" ", ""), text)  # BYDAY=MO, TU
    return re.split(r"(?im)^END:VCALENDAR$", text)


def _blocks(text: str, name: str) -> list[str]:
    """One that lacks its end stops at the next, and fails to parse."""
    pieces = re.split(rf"(?im)^(?=BEGIN:{name}$)", text)[1:]
    return ["".join(re.split(rf"(?im)^(END:{name})$", piece)[:2]) for piece in pieces]


def _line(text: str, name: str) -> str:
    found = re.search(rf"(?im)^{name}(?:;[^:\n]*)?:(.*)", text)
    return found[1] if found else ""


def _with_own_zones(text: str) -> str:
    """Outlook gives one name to every zone that it makes up, so each is named for its rules."""
    for rules in _blocks(text, "VTIMEZONE"):
        if re.match("Customi[sz]ed Time Zone", name := _line(rules, "TZID")):
            own = sha256(rules.encode()).hexdigest()[:12]
            text = re.sub(rf'(TZID[:=]"?){re.escape(name)}(?=["\n:;])', rf"\g<1>{own}", text)
    return text


def _read_zones(text: str) -> str | None:
    """Makes them known to the library. Returns the zone for times that name none, if any."""
    for rules in _blocks(text, "VTIMEZONE"):
        with suppress(ValueError):  # Events in it are then named as unreadable.
            _learn_zone(rules)
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(_line(text, "X-WR-TIMEZONE")).key
    return None


@cache  # CalDAV repeats it with every event.
def _learn_zone(rules: str) -> None:
    icalendar.Calendar.from_ical(f"BEGIN:VCALENDAR\n{rules}\nEND:VCALENDAR".encode())


def _series(text: str) -> list[str]:
    """Each event, with its exceptions."""
    by_uid = defaultdict(list)
    for number, event in enumerate(_blocks(text, "VEVENT")):
        by_uid[_line(event, "UID") or number].append(event)
    return ["\n".join(events) for events in by_uid.values()]


def _is_outside(series: str, first: str, last: str) -> bool:
    """Most of a calendar is single events long past, and parsing is most of the cost."""
    if re.search(r"(?im)^(RRULE|RDATE|DURATION|RECURRENCE-ID)", series):
        return False
    days = re.findall(r"(?im)^DT(?:START|END)\b.*:(\d{8})(?:T\d{6}Z?)?$", series)
    return bool(days) and (max(days) < first or min(days) > last)


def _parsed(text: str, usual_zone: str | None) -> Any:
    """Left alone, the library skips a broken line, and takes an unknown zone for the local one."""
    series: Any = icalendar.Calendar.from_ical(f"BEGIN:VCALENDAR\n{text}\nEND:VCALENDAR".encode())
    if usual_zone:
        series["X-WR-TIMEZONE"] = usual_zone
    for event in series.subcomponents:
        for name, problem in event.errors:
            if name in TIMES or any(f"'{each}" in problem for each in TIMES):
                raise ValueError(problem)
        if "DTSTART" not in event:
            raise ValueError("it has no start")
        begins = event["DTSTART"]
        if "TZID" in begins.params and isinstance(begins.dt, datetime) and not begins.dt.tzinfo:
            raise ValueError(f"its time zone, {begins.params['TZID']}, is unknown")
    return series


def _holds(event: dict[str, Any], words: str) -> bool:
    text = " ".join(event[key] for key in ("title", "place", "notes")).casefold()
    return all(word in text for word in words.casefold().split())


def _is_cancelled(event: Any) -> bool:
    return _text(event, "STATUS").upper() == "CANCELLED"


def _is_declined(event: Any, own: Sequence[str]) -> bool:
    invited = event.get("ATTENDEE", [])
    answers = {
        str(each.params.get("PARTSTAT")).upper()
        for each in (invited if isinstance(invited, list) else [invited])
        if str(each.params.get("EMAIL", each)).lower().removeprefix("mailto:") in own
    }
    return answers == {"DECLINED"}


def _notes(event: Any) -> str:
    text = _text(event, "DESCRIPTION", 20_000)
    links = dict.fromkeys(_text(event, name, 1000) for name in LINKS)
    return " ".join((*(link for link in links if link not in text), text)).strip()


def _shortened(notes: str, is_wanted: bool) -> str:
    """A list gives their start and the next link, which is often the way into the call."""
    if len(notes) <= (longest := LONGEST_NOTES if is_wanted else NOTES_IN_LIST):
        return notes
    start = notes[:longest].rsplit(" ", 1)[0]
    link = re.search(r"https?://[^\s<>\"]{1,1000}(?![^\s<>\"])", notes[len(start) :])
    cut = "[cut]" if is_wanted else "[cut; list by title for more]"
    return f"{start} … {link[0]} {cut}" if link else f"{start} … {cut}"


def _text(event: Any, name: str, longest: int = 200) -> str:
    value = event.get(name, "")
    return " ".join(str(value[0] if isinstance(value, list) else value).split())[:longest]


def _plain(event: Any, home: ZoneInfo, own: Sequence[str]) -> dict[str, Any]:
    def moment(value: date) -> float:
        at = value if isinstance(value, datetime) else datetime.combine(value, time())
        return at.replace(tzinfo=at.tzinfo or home).timestamp()

    start, end = event["DTSTART"].dt, event["DTEND"].dt
    all_day = not isinstance(start, datetime)
    return {
        "uid": _text(event, "UID"),
        "title": _text(event, "SUMMARY"),
        "start": moment(start),
        "end": moment(start + MARGIN if all_day and end == start else end),
        "all_day": all_day,
        "place": _text(event, "LOCATION"),
        "notes": _notes(event),
        "is_declined": _is_declined(event, own),
    }


if __name__ == "__main__":
    with suppress(ValueError):  # macOS has no such limit.
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    sys.stdout.buffer.write(orjson.dumps(expand(**orjson.loads(sys.stdin.buffer.read()))))
