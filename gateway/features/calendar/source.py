"""A calendar, for watches. The cursor holds the coming week, so a quiet look reads no event."""

from dataclasses import astuple, dataclass
from hashlib import sha256
from typing import Any

from automation.refusal import Refusal
from automation.sources.contract import Item, Look
from automation.times import DAY, HOUR, MINUTE, local, show_clock, show_day, show_recent
from channels.words import tr, trn
from gateway.features.calendar.calendars import Calendar
from gateway.features.calendar.events import MOST_EVENTS, Event, Period, occurrences

USUAL_NOTICE = 10 * MINUTE
AHEAD = 7 * DAY
LATE = HOUR  # An event that has not been announced by now, and is over, is not any more.
MORNING = 8  # the hour at which an all-day event is announced


@dataclass(frozen=True)
class Upcoming:
    calendar: Calendar
    zone: str
    before: float

    async def look(self, cursor: Any, now: float) -> Look:
        is_good = cursor and cursor["terms"] == [self.zone, self.before] and now < cursor["until"]
        try:
            kept, failure = await self._read(cursor if is_good else None, now), None
        except Refusal as refusal:
            if not is_good:
                raise
            kept, failure = cursor, refusal  # The dentist does not wait for the server.
        events = [Event(*event) for event in kept["events"]]
        items = [_unreadable(name) for name in kept["unread"]]
        items += (
            self._item(event, now)
            for event in events
            if self._due(event) <= now < max(event.end, event.start + LATE)
        )
        later = (due for due in (*map(self._due, events), kept["until"]) if due > now)
        return Look(items, kept, min(later, default=None), failure=failure)

    async def _read(self, kept: Any, now: float) -> Any:
        period = Period(now - LATE, now + self.before + AHEAD, self.zone)
        known = kept["version"] if kept and now < kept["renew_at"] else None
        version, texts = await self.calendar.read_if_changed(period, known)
        if texts is None:
            return kept | {"version": version}
        found, unread = await occurrences(texts, period, self.calendar.own)
        until = (found[-1].start if len(found) == MOST_EVENTS else period.end) - self.before
        return {
            "terms": [self.zone, self.before],
            "version": version,
            "until": until,
            "renew_at": (now + until) / 2,  # so that days are in hand when the server fails
            "events": [list(astuple(event)) for event in found if not event.is_declined],
            "unread": unread,
        }

    def _due(self, event: Event) -> float:
        if not event.all_day:
            return event.start - self.before
        morning = local(event.start, self.zone).replace(hour=MORNING).timestamp()
        return morning - self.before // DAY * DAY

    def _item(self, event: Event, now: float) -> Item:
        title = event.title or tr("(no title)")
        title = tr("{title} ({place})", title=title, place=event.place) if event.place else title
        start, minutes = local(event.start, self.zone), round((event.start - now) / MINUTE)
        is_today = start.date() == local(now, self.zone).date()
        if event.all_day and is_today:
            text = tr("Today: {title}", title=title)
        elif event.all_day:
            text = tr("On {day}: {title}", day=show_day(start), title=title)
        elif minutes == 0:
            text = tr("Now: {title}", title=title)
        elif 0 < minutes <= 90:
            text = trn(
                "In {count} minute: {title}", "In {count} minutes: {title}", minutes, title=title
            )
        else:
            when = show_clock(start) if is_today else show_recent(event.start, self.zone)
            if minutes < 0:
                text = tr("Started at {time}: {title}", time=when, title=title)
            else:
                text = tr("At {time}: {title}", time=when, title=title)
        # By its start, so that a moved event is announced again and a renamed one is not.
        name = f"{event.uid or event.title} {start.date() if event.all_day else event.start}"
        is_coming = minutes >= 0 or (event.all_day and is_today)
        return Item(_id(name), text, event.describe(self.zone), timely=is_coming)


def _unreadable(name: str) -> Item:
    text = tr("I cannot read this event, so I cannot announce it: {event}", event=name)
    return Item(_id(name), text, timely=True)


def _id(name: str) -> str:
    return sha256(name.encode()).hexdigest()[:24]
