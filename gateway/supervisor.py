"""Owns every background coroutine, so that none fails unseen or outlives the gateway."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from automation.db import Tx
from automation.ports import Clock, Store

log = logging.getLogger(__name__)

CHORE_RETRY_SECONDS = 10


class Supervisor:
    def __init__(self) -> None:
        self._errands: set[asyncio.Task[Any]] = set()
        self._services: set[asyncio.Task[Any]] = set()
        self._closed = False

    @property
    def busy(self) -> bool:
        return bool(self._errands)

    def spawn(self, errand: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run something that ends by itself. Shutdown waits briefly for it."""
        return self._track(errand, self._errands)

    def keep(self, service: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run something until it is cancelled."""
        return self._track(service, self._services)

    def _track(
        self, coroutine: Coroutine[Any, Any, Any], group: set[asyncio.Task[Any]]
    ) -> asyncio.Task[Any]:
        task = asyncio.create_task(coroutine)
        group.add(task)
        task.add_done_callback(self._ended)
        if self._closed:
            task.cancel()
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._errands.discard(task)
        self._services.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("a background task failed", exc_info=error)

    async def close(self, grace: float) -> None:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + grace
        while self._errands and loop.time() < deadline:
            await asyncio.wait(self._errands, timeout=deadline - loop.time())
        self._closed = True
        if left := self._errands | self._services:
            for task in left:
                task.cancel()
            await asyncio.wait(left, timeout=5)


class Chore:
    """Runs a unit when it is due or woken. The unit returns when it is next due, if ever."""

    def __init__(
        self,
        name: str,
        unit: Callable[[Tx], float | None],
        store: Store,
        clock: Clock,
        supervisor: Supervisor,
    ) -> None:
        self._name, self._unit = name, unit
        self._store, self._clock, self._supervisor = store, clock, supervisor
        self._due: float | None = None
        self._running = False

    def wake(self, key: str | None = None) -> None:
        """Run now or, given a time by `Tx.wake`, no later than that."""
        at = float(key or 0)
        if self._due is None or at < self._due:
            self._due = at
            if not self._running:
                self._arm()

    def _arm(self) -> None:
        if self._due is not None and self._due <= self._clock.now():
            self._running, self._due = True, None
            self._supervisor.spawn(self._run())
        else:
            self._clock.alarm(self._name, self._due, self.wake)

    async def _run(self) -> None:
        try:
            due = await self._store.run(self._unit)
        except Exception:
            log.exception("%s failed and will be tried again", self._name)
            due = self._clock.now() + CHORE_RETRY_SECONDS
        self._due = min((at for at in (due, self._due) if at is not None), default=None)
        self._running = False
        self._arm()
