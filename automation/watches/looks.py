"""One look, for a job or a heartbeat task: `begin` it, `look` outside the store, `record` it."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from automation.db import Tx
from automation.origin import Origin
from automation.ports import Clock
from automation.refusal import Refusal
from automation.sources import names
from automation.sources.contract import Busy, Opener, Source, Wanted
from automation.times import DAY, HOUR, MINUTE
from automation.watches import tables
from automation.watches.news import News, sift
from automation.watches.tables import WatchRow
from channels import words
from channels.words import tr

log = logging.getLogger(__name__)

TIMEOUT = 2 * MINUTE
LEASE = TIMEOUT + 30
TELL_AFTER = 3  # failures in a row
LONGEST_BACK_OFF = 4 * HOUR
MEMBER_WATCHES = 10
MEMBER_INTERVAL = 15 * MINUTE
USUAL_INTERVAL = "15m"

Tell = Callable[[str], None]


@dataclass(frozen=True)
class Watch:
    key: str
    source: str
    origin: Origin
    zone: str | None
    match: str | None = None
    before: float | None = None


@dataclass(frozen=True)
class Begun:
    watch: Watch
    version: int
    cursor: Any
    seen: list[str]


class Looks:
    def __init__(self, sources: Mapping[str, Opener], clock: Clock) -> None:
        self._sources, self._clock = sources, clock

    def open(self, watch: Watch) -> Source:
        """Refuses what cannot be watched, or not by that origin."""
        kind, name = names.read(watch.source)
        if kind not in self._sources:
            raise Refusal(tr("There is no {kind} to watch here.", kind=kind))
        return self._sources[kind](Wanted(name, watch.origin, watch.zone, watch.before))

    async def look(self, begun: Begun) -> News | Refusal:
        try:
            async with asyncio.timeout(TIMEOUT):
                look = await self.open(begun.watch).look(begun.cursor, now := self._clock.now())
            return sift(look, begun.cursor, begun.seen, begun.watch.match, now)
        except Refusal as refusal:
            return refusal
        except TimeoutError:
            return Refusal(tr("it did not answer in time"))
        except Exception:  # A source reads other people's data, and must not stop other watches.
            log.exception("the look of %s failed", begun.watch.key)
            return Refusal(tr("something went wrong inside the gateway"))


def begin(tx: Tx, watch: Watch, first_cursor: Any = None) -> Begun:
    """Take the lease, which voids any look under way. The row must exist."""
    row = tables.lock(tx, watch.key)
    assert row is not None
    values: dict[str, Any] = {"version": row.version + 1, "not_before": tx.now + LEASE}
    cursor, seen = row.cursor, row.seen
    if row.source != watch.source:
        cursor, seen = first_cursor, []
        values |= {"source": watch.source, "cursor": cursor, "seen": seen, "news": None}
        values |= {"found_at": None, "last_item": None, "failures": 0, "told": False}
    tables.update(tx, watch.key, **values)
    return Begun(watch, row.version + 1, cursor, seen)


def record(tx: Tx, begun: Begun, found: News | Refusal, tell: Tell | None = None) -> bool:
    """False if the look is void. `tell` is given plain text when a failure begins or ends."""
    row = tables.lock(tx, begun.watch.key)
    if row is None or row.version != begun.version:
        return False
    if isinstance(found, Refusal):
        _failed(tx, row, str(found), _back_off(row, found), tell)
        return True
    values: dict[str, Any] = {"looked_at": tx.now, "not_before": 0, "look_at": None, "task": None}
    values |= {"failures": 0, "error": None, "told": False, "news": None}
    if found.texts:
        last = words.map_values(found.texts[-1], lambda text: text[:200])
        values |= {"news": found.dump(), "found_at": tx.now, "last_item": last}
    elif (found.cursor, found.seen) != (row.cursor, row.seen):
        values |= {"cursor": found.cursor, "seen": found.seen}
    tables.update(tx, row.key, **values)
    if found.failure:  # What it still sees must come on time, so it does not back off.
        _failed(tx, row, found.failure, 0, tell)
    elif tell and row.told:
        tell(tr("I can see {source} again.", source=names.shown(begun.watch.source)))
    return True


def _back_off(row: WatchRow, refusal: Refusal) -> float:
    pause: float = min(MINUTE * 2 ** min(row.failures, 20), LONGEST_BACK_OFF)
    return max(pause, min(refusal.seconds, DAY)) if isinstance(refusal, Busy) else pause


def _failed(tx: Tx, row: WatchRow, error: str, pause: float, tell: Tell | None) -> None:
    failures = row.failures + 1
    # What has never worked is likely to be mistyped, so that is said at once.
    told = row.told or (tell is not None and (row.cursor is None or failures >= TELL_AFTER))
    values = {"failures": failures, "error": error, "told": told, "look_at": None}
    tables.update(tx, row.key, looked_at=tx.now, not_before=tx.now + pause, **values)
    if tell and told and not row.told:
        said = tr(
            "I cannot see {source}. I will keep trying, and say when it is back.\nCause: {cause}",
            source=names.shown(row.source or ""),
            cause=error,
        )
        tell(said)


def plan_next(tx: Tx, begun: Begun, found: News) -> None:
    """A backlog waits for its run to end well, or a spent budget would make it spin."""
    if found.again_at and not (found.more and found.texts):
        soonest = tx.now + (1 if begun.watch.origin.is_owner else MINUTE)
        tables.plan(tx, begun.watch.key, max(found.again_at, soonest))


def dealt_with(tx: Tx, key: str, source: str | None, news: News) -> None:
    """Call it in the commit that ends the run well."""
    if (row := tables.lock(tx, key)) and row.source == source:
        done = {"news": None, "task": None, "version": row.version + 1}
        tables.update(tx, key, cursor=news.cursor, seen=news.seen, **done)
