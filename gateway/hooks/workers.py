"""The work that hooks and plugins queue. It is run even if they have since been removed."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from automation import silence
from automation.db import Tx
from automation.ports import Claim, Ending, Outcome, Turn, Work
from channels.markdown import escape
from gateway.core import Core

BOOT, PLUGIN_COMMAND = "boot", "plugin-command"


class BootTurns:
    def __init__(self, core: Core) -> None:
        self._core = core

    async def run(self, claim: Claim) -> None:
        turn = Turn(claim.work.payload["prompt"], history=False, keep=False)
        await self._core.agent.think(claim, turn, partial(self._say, claim.work))

    def _say(self, work: Work, tx: Tx, outcome: Outcome) -> None:
        failure = outcome.error and escape(f"The start-up turn failed: {outcome.error}.")
        if text := failure or silence.spoken(outcome.text):
            origin = replace(work.origin, untrusted=outcome.untrusted)
            self._core.bus.post(tx, origin, text, ref=f"inbox:{work.id}")

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> None:
        if ending in (Ending.ERROR, Ending.KEPT_CRASHING):
            self._say(work, tx, Outcome(error=ending))


class PluginCommands:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.handlers: dict[str, Callable[[Work], Awaitable[str]]] = {}

    async def run(self, claim: Claim) -> None:
        work, handler = claim.work, self.handlers.get(claim.work.payload["name"])
        if handler is None or work.progress.get("started"):
            await claim.finish(self.abandon, work, Ending.ERROR)
        else:
            await claim.commit(lambda tx: claim.save(tx, started=True))
            await claim.finish(self._say, work, await handler(work))

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> None:
        if ending != Ending.NO_ACCESS:
            name = escape(work.payload["name"])
            self._say(tx, work, f"/{name} was interrupted, and may or may not have taken effect.")

    def _say(self, tx: Tx, work: Work, text: str) -> None:
        if text.strip():
            self._core.bus.post(tx, work.origin, text, ref=f"inbox:{work.id}", unprompted=False)
