"""Occurrences of events, and how they are got from iCalendar text."""

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import orjson

from automation import process
from automation.refusal import Refusal
from automation.times import local
from channels.words import tr

MOST_EVENTS = 300
LONGEST_WORK = 30  # seconds
PROGRAM = Path(__file__).with_name("expand.py")


class Period(NamedTuple):
    start: float
    end: float
    zone: str  # for all-day events, and times that have no zone of their own


@dataclass(frozen=True, slots=True)
class Event:
    uid: str
    title: str
    start: float
    end: float
    all_day: bool
    place: str = ""
    notes: str = ""
    is_declined: bool = False

    def when(self, zone: str) -> str:
        first, last = local(self.start, zone), local(self.end - self.all_day, zone)
        same_day = first.date() == last.date()
        if self.all_day:
            return f"{first:%a %F}{'' if same_day else f' to {last:%a %F}'}, all day"
        return f"{first:%a %F %R} to {last:{'%R' if same_day else '%a %F %R'}}"

    def describe(self, zone: str) -> str:
        parts = (self.when(zone), self.title or "(no title)", self.place and f"at {self.place}")
        return " | ".join(
            filter(None, (*parts, "you declined" if self.is_declined else "", self.notes))
        )


class Listing(NamedTuple):
    events: list[Event]  # the first MOST_EVENTS
    unread: list[str]  # the events that could not be read, each with the cause


async def occurrences(
    texts: Sequence[str], period: Period, own: Sequence[str] = (), words: str = ""
) -> Listing:
    if not texts:
        return Listing([], [])
    request = {"texts": texts, "words": words, "own": own, "most": MOST_EVENTS}
    request |= period._asdict()
    done = await process.run(
        [sys.executable, "-P", str(PROGRAM)],
        cwd=PROGRAM.parent,
        timeout=LONGEST_WORK,
        stdin=await asyncio.to_thread(lambda: orjson.dumps(request).decode()),
        limit=5_000_000,
    )
    if done.failure:
        cause = done.failure if done.timed_out else done.errors.strip().rpartition("\n")[2][:200]
        raise Refusal(tr("the calendar could not be read: {cause}", cause=cause or done.failure))
    found = orjson.loads(done.output)
    return Listing([Event(**event) for event in found["events"]], found["unread"])
