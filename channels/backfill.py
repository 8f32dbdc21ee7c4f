"""How far each chat has been read, for platforms that keep missed messages only in history."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from decimal import Decimal
from weakref import WeakValueDictionary

from channels.contract import ChatGone, Host, Incoming, OutcomeUnknown, Rejected, RetryLater

log = logging.getLogger(__name__)

MOST_PLACES = 1000
THREADS_KEPT_FOR = 14 * 86400
RETRY_SECONDS = 5.0
HOLD_SECONDS = 30.0  # how long a chat's live messages wait for a history that cannot be read
HOLD_PAUSE = 1.0

# Reads a place from a position on, oldest first. Each page comes with its last position.
History = Callable[[str, str], AsyncIterator[tuple[str, Sequence[Incoming]]]]


class Backfill:
    """A place is the adapter's name for a chat, or `chat:thread`. A position is a decimal."""

    def __init__(self, host: Host, history: History) -> None:
        self._host, self._history = host, history
        self._cursors: dict[str, str] = {}
        self._behind: dict[str, None] = {}  # the most recently used first
        self._unsaved: list[str] = []
        self._held_until: dict[str, float] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.last_heard: float | None = None  # None when listening for the first time

    async def load(self) -> None:
        """Call this before connecting, so that live messages cannot hide the gap."""
        host = self._host
        stored = await host.recall("cursor:")
        latest_first = sorted(stored.items(), key=lambda item: -item[1]["at"])
        for key, cursor in latest_first:
            place = key.removeprefix("cursor:")
            stale = ":" in place and host.now() - cursor["at"] > THREADS_KEPT_FOR
            if stale or len(self._cursors) >= MOST_PLACES:
                await host.remember(key, None)
            else:
                self._cursors[place], self._behind[place] = cursor["after"], None
        if began := (await host.recall("began")).get("began"):
            self.last_heard = max([began, *(cursor["at"] for cursor in stored.values())])
        else:
            await host.remember("began", host.now())

    def __contains__(self, place: str) -> bool:
        return place in self._cursors

    def discover(self, place: str, position: str) -> None:
        """Read a place that has no cursor yet."""
        if place not in self._cursors:
            self._cursors[place], self._behind[place] = position, None
            self._unsaved.append(place)

    async def run(self) -> None:
        """Read what was missed, and return when that is done."""
        while self._behind:
            place = next(iter(self._behind))
            try:
                async with self._lock(place):
                    await self._catch_up(place)
            except (RetryLater, OutcomeUnknown) as error:
                if place in self._behind:  # To the back, so that it holds up no other.
                    self._behind[place] = self._behind.pop(place)
                await asyncio.sleep(getattr(error, "after", None) or RETRY_SECONDS)

    @asynccontextmanager
    async def in_order(self, place: str) -> AsyncIterator[None]:
        """Makes a live message wait for the earlier ones of its chat, missed ones included."""
        async with self._lock(place):
            await self._await_history(place)
            yield

    async def _await_history(self, place: str) -> None:
        chat, now = place.partition(":")[0], asyncio.get_running_loop().time
        while True:
            try:
                await self._catch_up(chat)
                await self._catch_up(place)
            except (RetryLater, OutcomeUnknown) as error:
                pause = getattr(error, "after", None) or HOLD_PAUSE
                if now() + pause > self._held_until.setdefault(chat, now() + HOLD_SECONDS):
                    return  # Better out of order than not at all.
                await asyncio.sleep(pause)
            else:
                return

    async def advance(self, place: str, position: str) -> None:
        """Note a live message, once it is stored. The cursor never jumps over a gap."""
        if place not in self._behind:
            await self._save(place, position)

    def _lock(self, place: str) -> asyncio.Lock:
        return self._locks.setdefault(place.partition(":")[0], asyncio.Lock())

    async def _catch_up(self, place: str) -> None:
        if place not in self._behind:
            return
        try:
            async for position, messages in self._history(place, self._cursors[place]):
                await self._host.accept(messages)
                await self._save(place, position)
        except ChatGone:
            del self._cursors[place]
            await self._host.remember(f"cursor:{place}", None)
        except Rejected as error:
            log.warning("cannot read the history of %s: %s", place, error)
        del self._behind[place]

    async def _save(self, place: str, position: str) -> None:
        # Discoveries go first: once a cursor has moved on, they could not be made again.
        while self._unsaved:
            await self._store(self._unsaved.pop())
        if Decimal(position) > Decimal(self._cursors.get(place, 0)):
            self._cursors[place] = position
            await self._store(place)

    async def _store(self, place: str) -> None:
        if position := self._cursors.get(place):
            cursor = {"after": position, "at": self._host.now()}
            await self._host.remember(f"cursor:{place}", cursor)
