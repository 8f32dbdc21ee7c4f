"""The tools, chat commands and channels that plugins add."""

from functools import partial

import orjson

from automation.db import Tx
from automation.hooks import events
from automation.hooks.api import Api, Handler
from automation.hooks.dispatch import Dispatcher
from automation.hooks.runner import Failed
from automation.origin import conversation_of
from automation.ports import Call, Tool, Work
from automation.refusal import Refusal
from channels.markdown import escape
from channels.platforms import PLATFORMS
from gateway.commands.registry import Request
from gateway.core import Core
from gateway.hooks.workers import PLUGIN_COMMAND, PluginCommands


class Actions:
    def __init__(self, core: Core, dispatcher: Dispatcher) -> None:
        self._core, self._dispatcher = core, dispatcher

    def attach(self, apis: list[Api]) -> None:
        core = self._core
        for api in apis:
            PLATFORMS.update(api.platforms)
            for name, tool in api.tools.items():
                core.toolbox.add(
                    Tool(
                        name,
                        tool.description,
                        tool.parameters,
                        run=partial(self._use, tool.handler),
                        untrusted=tool.untrusted,
                        owner_only=tool.owner_only,
                    )
                )
            for name, command in api.commands.items():
                core[PluginCommands].handlers[name] = partial(self._run, command.handler)
                core.commands.add(
                    name, command.description, self._queue, owner_only=command.owner_only
                )

    async def _use(self, handler: Handler, call: Call) -> str:
        event = events.ToolCall(
            name="tool", tool=call.name, arguments=call.arguments, untrusted=call.origin.untrusted
        )
        try:
            return _as_text((await self._dispatcher.call(handler, call.origin, event))[1])
        except Failed as failure:
            raise Refusal(str(failure)) from None

    def _queue(self, tx: Tx, request: Request) -> None:
        """In a lane beside the chat's, so that it does not wait for a turn."""
        origin, payload = request.origin, {"name": request.name, "arguments": request.arguments}
        lane = conversation_of(origin.agent, f"commands:{origin.address}")
        self._core.inbox.enqueue(
            tx, PLUGIN_COMMAND, origin, payload, conversation=lane, background=False
        )

    async def _run(self, handler: Handler, work: Work) -> str:
        name, arguments = work.payload["name"], work.payload["arguments"]
        event = events.Command(name=f"command:{name}", command=name, arguments=arguments)
        try:
            return _as_text((await self._dispatcher.call(handler, work.origin, event))[1])
        except Failed as failure:
            return escape(f"/{name} failed: {failure.cause}.")


def _as_text(result: object) -> str:
    if result is None or isinstance(result, str):
        return result or ""
    return orjson.dumps(result, default=str, option=orjson.OPT_NON_STR_KEYS).decode()
