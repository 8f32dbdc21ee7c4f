"""Keeps an MCP server connected, and offers its tools as `SERVER_TOOL`."""

import asyncio
import logging
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import orjson

from automation.db import Tx
from automation.ports import Call, Question, Tool
from automation.refusal import Refusal
from channels.markdown import escape
from gateway.agent.calls import may_i_use
from gateway.agent.tools.last_words import LastWords
from gateway.agent.tools.toolbox import among
from gateway.config.schema import DEFAULT_AGENT
from gateway.core import Core

if TYPE_CHECKING:
    from gateway.agent.tools.mcp_client import Connection

log = logging.getLogger(__name__)

PATIENCE = 10  # seconds that the start, or a call, waits for a server to come up
STEADY_AFTER = 300  # A failure after this long is a new one, and is reported again.
LONGEST_PAUSE = 300
LONGEST_DESCRIPTION = 2000


class McpServers:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.servers = {name: Server(core, name) for name in core.config.mcp}

    async def start(self) -> None:
        """Wait a little, so that the first turn, or a resumed one, finds its tools."""
        for server in self.servers.values():
            self._core.supervisor.keep(server.stay())
        await asyncio.gather(*(server.attempted() for server in self.servers.values()))


class Server:
    def __init__(self, core: Core, name: str) -> None:
        self._core, self.name, self._config = core, name, core.config.mcp[name]
        self._connection: Connection | None = None
        self._attempted, self._retry = asyncio.Event(), asyncio.Event()
        self._failures = 0
        self.tools: list[str] = []  # They stay while it is down, and so does the prompt's start.
        self.problem: str | None = None

    async def attempted(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._attempted.wait(), PATIENCE)

    async def stay(self) -> None:
        clock, alarm = self._core.clock, f"mcp:{self.name}"
        while True:
            began, last_words = clock.now(), LastWords()
            try:
                await self._serve(last_words)
            except Exception as error:
                self.problem = last_words.explain(error)
            else:
                self.problem = last_words.explain(ConnectionError("its connection closed"))
            self._failures = 1 if clock.now() - began > STEADY_AFTER else self._failures + 1
            pause = min(2 ** (self._failures - 1), LONGEST_PAUSE)
            clock.alarm(alarm, clock.now() + pause, self._retry.set)
            if self._failures == 1:
                log.warning("MCP server %s is down and will be started again", self.name)
                await self._core.store.run(self._report)
            if not self._retry.is_set():  # A call that asked for a retry waits for that one.
                self._attempted.set()
            await self._retry.wait()
            clock.alarm(alarm, None, self._retry.set)

    async def _serve(self, last_words: LastWords) -> None:
        from gateway.agent.tools.mcp_client import connect

        self._retry.clear()
        with last_words.stream() as errors:
            async with connect(self._config, self._core.home.root, errors) as connection:
                self._offer(await connection.tools())
                self._connection, self.problem = connection, None
                self._retry.clear()
                self._attempted.set()
                try:
                    await connection.closed.wait()
                finally:
                    self._connection = None

    def _report(self, tx: Tx) -> None:
        self._core.bus.trace(tx, f"mcp:{self.name}", "down", self.problem or "")
        text = f"The MCP server {self.name} is down: {self.problem}. I will keep restarting it."
        chat = self._core.directory.owner_chat(tx, DEFAULT_AGENT)
        self._core.outbox.post(tx, chat, escape(text), unprompted=False)

    def _offer(self, listed: list[Any]) -> None:
        toolbox = self._core.toolbox
        while self.tools:
            del toolbox.tools[self.tools.pop()]
        for remote in listed:
            name = re.sub(r"[^\w-]", "_", f"{self.name}_{remote.name}", flags=re.ASCII)[:64]
            if name in toolbox.tools:
                log.warning("MCP tool %s is left out: that name is taken", name)
            elif among(remote.name, self._config.tools):
                self.tools.append(name)
                tool = Tool(
                    name,
                    (remote.description or remote.name)[:LONGEST_DESCRIPTION],
                    {"type": "object", "properties": {}} | remote.input_schema,
                    run=partial(self._call, remote.name),
                    question=partial(self._question, remote),
                    untrusted=True,
                    owner_only=True,
                )
                toolbox.add(tool)

    def _question(self, remote: Any, _: Tx, call: Call) -> Question | None:
        destructive = remote.annotations and remote.annotations.destructive_hint
        listed = among(remote.name, self._config.ask) or among(call.name, self._config.ask)
        if not listed and not (destructive and call.origin.untrusted):
            return None
        arguments = orjson.dumps(call.arguments, option=orjson.OPT_SORT_KEYS).decode()
        return replace(may_i_use(call), subject=f"{call.name}: {arguments}")

    async def _call(self, name: str, call: Call) -> str:
        if self._connection is None or self._connection.closed.is_set():
            self._attempted.clear()
            self._retry.set()
            await self.attempted()
        if self._connection is None:
            raise Refusal(f"the server {self.name} is down, so this was not run")
        return await self._connection.call(name, call.arguments)
