"""One task for each chat that has work, so that a chat keeps its order and holds up no other."""

from collections.abc import Awaitable, Callable

from gateway.bus.claim import LeaseLost
from gateway.supervisor import Supervisor


class Drains:
    def __init__(
        self, channel: str, drain: Callable[[str], Awaitable[None]], supervisor: Supervisor
    ) -> None:
        self._prefix, self._drain, self._supervisor = f"{channel}:", drain, supervisor
        self._active: dict[str, bool] = {}  # address: whether it was woken meanwhile

    def is_idle(self, address: str) -> bool:
        return address.startswith(self._prefix) and address not in self._active

    def wake(self, address: str | None) -> None:
        if address and address.startswith(self._prefix):
            if address not in self._active:
                self._supervisor.spawn(self._run(address))
            self._active[address] = True

    async def _run(self, address: str) -> None:
        try:
            while self._active[address]:
                self._active[address] = False
                await self._drain(address)
        except LeaseLost:
            pass
        finally:
            del self._active[address]
