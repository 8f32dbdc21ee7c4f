"""What the SQLite and PostgreSQL stores share."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import ClassVar, Self

import sqlalchemy as sa

from automation.db import Tx
from automation.ports import Args, Clock, T

log = logging.getLogger(__name__)

# Given a transaction and the keys of its signals on one topic, returns those that it has seen to.
Taker = Callable[[Tx, list[str]], list[str]]
MOST_TAKEN = 128  # bounds how much longer a transaction gets


class Store(ABC):
    shared: ClassVar[bool]  # whether several nodes may use it at once

    def __init__(self, engine: sa.Engine, clock: Clock) -> None:
        self.engine = engine
        self._clock = clock
        self._subscribers: defaultdict[str, list[Callable[[str | None], None]]] = defaultdict(list)
        self._takers: dict[str, tuple[Taker, ...]] = {}

    def __enter__(self) -> Self:
        """For use with no event loop. A running gateway awaits `close`."""
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    @abstractmethod
    async def run(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        """Commit a short unit of work, waiting out a database that is unavailable."""

    async def run_ahead(self, unit: Callable[[Tx], T]) -> T:
        """As `run`, for a unit that must not queue behind others."""
        return await self.run(unit)

    async def run_reading(self, unit: Callable[[Tx], T]) -> T:
        """As `run`. Where it saves a transaction, the unit is first tried with reads alone."""
        return await self.run(unit)

    @abstractmethod
    def run_blocking(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        """Commit a unit from a process with no event loop. Its `after` callbacks are dropped."""

    @abstractmethod
    async def watch(self) -> None:
        """Pass on other processes' signals until cancelled."""

    def read_blocking(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        with self.engine.connect() as connection:
            return unit(Tx(connection, self._clock.now()), *args)

    async def read(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        return await asyncio.to_thread(lambda: self.read_blocking(unit, *args))

    def subscribe(self, topic: str, subscriber: Callable[[str | None], None]) -> Callable[[], None]:
        """Hear each signal's key, or None when anything may have changed. Returns the undo."""
        self._subscribers[topic].append(subscriber)
        return lambda: self._subscribers[topic].remove(subscriber)

    def take(self, topic: str, taker: Taker) -> Callable[[], None]:
        """Act on this node's signals in their own transaction, to save the next. Returns the undo.

        Nobody hears a signal that is taken. If a taker fails, all takers' writes are undone.
        """

        def undo() -> None:
            self._takers[topic] = tuple(each for each in self._takers[topic] if each is not taker)

        self._takers = self._takers | {topic: (*self._takers.get(topic, ()), taker)}
        return undo

    def _offer_signals(self, tx: Tx) -> None:
        for topic, takers in self._takers.items():
            keys = [*dict.fromkeys(key for name, key in tx.signals if name == topic)][:MOST_TAKEN]
            if keys:
                raised = len(tx.signals)
                taken = {(topic, key) for taker in takers for key in taker(tx, keys)}
                tx.signals[:raised] = [each for each in tx.signals[:raised] if each not in taken]

    async def close(self) -> None:
        self.engine.dispose()

    def _committed(self, tx: Tx) -> None:
        callbacks, tx.callbacks = tx.callbacks, []  # One that holds `tx` would make a cycle.
        for callback in callbacks:
            _shielded(callback)
        for topic, key in tx.signals:
            self._publish(topic, key)

    def _publish(self, topic: str, key: str | None) -> None:
        for subscriber in tuple(self._subscribers.get(topic, ())):
            _shielded(subscriber, key)

    def _publish_everything(self) -> None:
        for topic in list(self._subscribers):
            self._publish(topic, None)


def _shielded(callback: Callable[[*Args], object], *args: *Args) -> None:
    try:
        callback(*args)
    except Exception:
        log.exception("a commit's follow-up failed")
