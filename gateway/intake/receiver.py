"""Keeps one channel listening, and its state known, while this node holds its lease."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from automation import state
from automation.db import Tx
from automation.ports import Clock, Store
from channels.contract import Channel, ChannelDown, Incoming
from gateway.bus.claim import LeaseLost
from gateway.intake.intake import Intake
from gateway.redact import one_line
from gateway.store.tables import receivers

log = logging.getLogger(__name__)

LONGEST_BACKOFF = 60


class Receiver:
    """The `Host` of one adapter."""

    def __init__(
        self,
        name: str,
        intake: Intake,
        store: Store,
        clock: Clock,
        hold_lease: Callable[[Tx], None],
    ) -> None:
        self._name, self._intake, self._store, self._clock = name, intake, store, clock
        self._hold_lease = hold_lease
        self._prefix = f"channel:{name}:"
        self._state: tuple[str, str] | None = None
        self._failures = 0

    async def run(self, channel: Channel) -> None:
        with suppress(LeaseLost):
            await self._keep_listening(channel)

    async def _keep_listening(self, channel: Channel) -> None:
        while True:
            least = 0.0
            try:
                await channel.listen(self)
                reason = "the connection ended"
            except LeaseLost:
                raise
            except ChannelDown as down:
                reason, least = one_line(down), down.after or 0
            except Exception as error:
                log.exception("%s: the adapter failed", self._name)
                reason = one_line(error)
            await self._report("down", reason)
            await self._clock.sleep(max(least, min(2**self._failures / 2, LONGEST_BACKOFF)))
            self._failures = min(self._failures + 1, 10)

    @property
    def commands(self) -> Mapping[str, str]:
        return self._intake.menu()

    @property
    def people(self) -> Sequence[str]:
        return self._intake.people_on(self._name)

    @property
    def rate_limited(self) -> bool:
        return self._name in self._intake.rate_limited

    def now(self) -> float:
        return self._clock.now()

    async def accept(
        self, messages: Sequence[Incoming], remember: Mapping[str, Any] | None = None
    ) -> None:
        if messages or remember:
            await self._store.run(self._accept, messages, remember or {})

    def _accept(self, tx: Tx, messages: Sequence[Incoming], remember: Mapping[str, Any]) -> None:
        self._hold_lease(tx)
        self._intake.accept(tx, *messages)
        for key, value in remember.items():
            state.put(tx, self._prefix + key, value)

    async def receiving(self, note: str = "") -> None:
        if self._state == ("receiving", note):  # One good answer is not yet a recovery.
            self._failures = 0
        await self._report("receiving", note)

    async def recall(self, prefix: str) -> dict[str, Any]:
        found = await self._store.run(state.under, self._prefix + prefix)
        return {key.removeprefix(self._prefix): value for key, value in found.items()}

    async def look_up(self, key: str) -> Any:
        return await self._store.run(state.get, self._prefix + key)

    async def allows(self, message: Incoming) -> bool:
        return await self._store.run(self._intake.allows, message)

    async def remember(self, key: str, value: Any) -> None:
        await self.accept([], {key: value})

    async def _report(self, status: str, detail: str) -> None:
        def record(tx: Tx) -> None:
            self._hold_lease(tx)
            change = receivers.update().where(receivers.c.channel == self._name)
            tx.execute(change.values(status=status, detail=detail, changed_at=tx.now))

        if self._state != (status, detail):
            self._state = status, detail
            level = logging.WARNING if detail else logging.INFO
            log.log(level, "%s is %s%s", self._name, status, detail and f": {detail}")
            await self._store.run(record)
