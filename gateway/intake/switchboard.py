"""The channels of this process. The node that holds a channel both receives and sends for it."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from automation.db import Tx
from automation.ports import Clock
from automation.refusal import Refusal
from automation.spelling import did_you_mean
from channels.contract import Channel, NeedsHost
from channels.platforms import PLATFORMS
from gateway.bus.claim import LeaseLost
from gateway.bus.courier import Courier
from gateway.bus.leases import FREED, Node
from gateway.bus.outbox import Outbox
from gateway.config.schema import Config
from gateway.intake.intake import Intake
from gateway.intake.receiver import Receiver
from gateway.redact import one_line
from gateway.store.base import Store
from gateway.supervisor import Supervisor

log = logging.getLogger(__name__)


def adapter_for(name: str, config: Config) -> Channel:
    settings = config.channels[name]
    kind = settings.type or name
    if kind not in PLATFORMS:
        hint = did_you_mean(kind, PLATFORMS) or f" Set `type` to one of {', '.join(PLATFORMS)}."
        raise Refusal(f"channels.{name}: '{kind}' is not a platform.{hint}")
    try:
        if PLATFORMS[kind].optional:
            config.check_channel(name)
    except ValueError as error:
        raise Refusal(str(error)) from None
    try:
        return PLATFORMS[kind].connect(settings.account(name))
    except ValueError as error:
        raise Refusal(f"channels.{name}: {one_line(error)}") from error


def _not_held(tx: Tx) -> None:
    raise LeaseLost


class Switchboard:
    def __init__(
        self,
        config: Config,
        node: Node,
        intake: Intake,
        outbox: Outbox,
        store: Store,
        clock: Clock,
        supervisor: Supervisor,
    ) -> None:
        self._config, self._node, self._intake, self._outbox = config, node, intake, outbox
        self._store, self._clock, self._supervisor = store, clock, supervisor
        self.channels: dict[str, Channel] = {}  # Built-in ones are added before `start`.
        self._held: dict[str, tuple[int, Courier, asyncio.Task[None]]] = {}
        self._taking = asyncio.Lock()
        self._open, self._listen = False, True

    def connect(self) -> None:
        """Build the configured adapters, which imports their libraries."""
        for name in self._config.channels:
            self.channels[name] = adapter_for(name, self._config)
            self._host_for(name, _not_held)
            platform = PLATFORMS[self._config.channels[name].type or name]
            self._outbox.marks[name] = platform.command_mark

    def _host_for(self, name: str, hold_lease: Callable[[Tx], None]) -> Receiver:
        host = Receiver(name, self._intake, self._store, self._clock, hold_lease)
        if isinstance(channel := self.channels[name], NeedsHost):
            channel.attach(host)
        return host

    async def start(self, *, listen: bool = True) -> None:
        self._open, self._listen = True, listen
        self._store.subscribe(FREED, lambda _: self._take_later())
        await self._take()

    def courier(
        self, name: str, channel: Channel, hold_lease: Callable[[Tx], None] | None = None
    ) -> Courier:
        paced = name in self._config.channels and self._config.channels[name].rate_limit
        parts = (self._outbox, self._store, self._clock, self._supervisor)
        move = self._intake.moves.move
        return Courier(name, channel, *parts, paced=paced, hold_lease=hold_lease, move_chat=move)

    def _take_later(self) -> None:
        if self._store.shared and self._open:
            self._supervisor.spawn(self._take())

    async def _take(self) -> None:
        async with self._taking:
            for name, channel in self.channels.items():
                epoch = await self._store.run(self._node.take_channel, name)
                if name in self._held and self._held[name][0] != epoch:
                    _, courier, listening = self._held.pop(name)
                    courier.stop()
                    listening.cancel()
                    await asyncio.wait([listening])
                if epoch is not None and name not in self._held and self._open:
                    hold = partial(self._node.hold_channel, name, epoch)
                    receiver = self._host_for(name, hold)
                    courier = self.courier(name, channel, hold)
                    courier.start()
                    receiving = receiver.run(channel) if self._listen else asyncio.sleep(0)
                    self._held[name] = epoch, courier, self._supervisor.keep(receiving)

    def stop_listening(self) -> None:
        self._open = False
        for _, _, listening in self._held.values():
            listening.cancel()

    async def close(self) -> None:
        await asyncio.gather(*(channel.close() for channel in self.channels.values()))
