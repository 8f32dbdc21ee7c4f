"""The events that only inform. They follow a commit, and nothing waits for them."""

from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

from automation.db import Tx
from automation.hooks import events
from automation.origin import Origin
from automation.ports import Outcome, Work
from automation.ref import kind_of
from channels.contract import Address, Incoming
from gateway.config.source import DEFAULT_AGENT
from gateway.core import Core
from gateway.hooks.dispatch import REPLY, Dispatcher
from gateway.hooks.workers import BOOT, BootTurns
from gateway.sessions import archive
from gateway.store.rows import ConversationRow, OutboxRow


class Notices:
    def __init__(self, core: Core, dispatcher: Dispatcher) -> None:
        self._core, self._dispatcher = core, dispatcher
        self._started = False

    def attach(self, stops: AsyncExitStack) -> None:
        core = self._core
        core.events.hooks = self._tell
        core.events.message_received.add(self._received)
        core.events.message_sent.add(self._sent)
        core.events.turn_ended.add(self._turn_ended)
        if "session:end" in self._dispatcher.heard:  # It reads the whole session.
            core.events.session_ended.add(self._session_ended)
        core.chores[BOOT] = lambda tx: tx.after(self._start)  # Chores run once all else is up.
        stops.push_async_callback(self._stop)

    def _tell(self, origin: Origin, name: str, facts: dict[str, Any]) -> None:
        if self._dispatcher.heard & {name, name.partition(":")[0]}:
            kind = events.PLUGIN_EVENTS.get(name, events.Command)  # or any other command
            self._core.supervisor.spawn(self._dispatcher.tell(origin, kind(name=name, **facts)))

    def _received(self, tx: Tx, origin: Origin, message: Incoming) -> None:
        self._core.events.tell_hooks(tx, origin, "message:received", text=message.text)

    def _sent(self, tx: Tx, row: OutboxRow) -> None:
        if kind_of(row.ref) != REPLY:  # A hook would answer itself for ever.
            origin = Origin(row.space.agent, row.space, "", Address.parse(row.address))
            self._core.events.tell_hooks(tx, origin, "message:sent", text=row.text)

    def _turn_ended(self, tx: Tx, work: Work, outcome: Outcome) -> None:
        shared = ("text", "error", "tools", "model", "input_tokens", "output_tokens")
        facts = {field: getattr(outcome, field) for field in shared}
        self._core.events.tell_hooks(tx, work.origin, "agent_end", kind=work.kind, **facts)

    def _session_ended(self, tx: Tx, origin: Origin, old: ConversationRow, reason: str) -> None:
        def read(tx: Tx) -> events.SessionEnd:
            return events.SessionEnd(
                name="session:end",
                reason=reason,
                session=old.session,
                untrusted=self._core.agent.histories.read(tx, old).untrusted,
                messages=archive.messages(tx, old.id, old.session, old.space),
            )

        async def tell() -> None:
            # After a change of access, the session belongs to the space that the chat has left.
            event = await self._core.store.read(read)
            await self._dispatcher.tell(replace(origin, space=old.space), event)

        tx.after(lambda: self._core.supervisor.spawn(tell()))

    def _start(self) -> None:
        if not self._started:
            self._started = True
            self._core.supervisor.spawn(self._announce_start())

    async def _announce_start(self) -> None:
        core = self._core
        workspaces = {agent: core.directory.workspace(agent) for agent in core.config.all_agents}
        owner = await core.store.run(core.directory.owner_chat, DEFAULT_AGENT)
        event = events.Startup(name="gateway:startup", workspaces=workspaces)
        handled = await self._dispatcher.tell(owner, event)
        for agent, prompt in (asked for copy in handled for asked in copy.prompts):
            if agent in workspaces:
                await core.store.run(BootTurns(core).queue, agent, prompt)

    async def _stop(self) -> None:
        if self._started and "gateway:shutdown" in self._dispatcher.heard:
            owner = await self._core.store.read(self._core.directory.owner_chat, DEFAULT_AGENT)
            await self._dispatcher.tell(owner, events.Event(name="gateway:shutdown"))
