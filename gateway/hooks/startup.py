"""Loads what is enabled, when the gateway starts."""

import logging
from contextlib import suppress

from automation.hooks.api import Api
from automation.hooks.discovery import Found
from automation.hooks.dispatch import Dispatcher
from automation.ports import Call
from automation.refusal import Refusal
from gateway.core import Core
from gateway.hooks.actions import Actions
from gateway.hooks.decisions import Decisions
from gateway.hooks.inventory import Inventory
from gateway.hooks.notices import Notices

log = logging.getLogger(__name__)


async def start(core: Core, inventory: Inventory, enabled: list[Found]) -> None:
    apis = await inventory.load(enabled)

    async def close() -> None:
        for api in apis:
            api.runner.close()

    core.on_stop.append(close)
    for api in apis:
        if problems := "; ".join(api.found.problems):
            log.warning("%s is not running: %s", api.found, problems)
            if _is_a_guard(api):
                _block_tools(core, api.found)
                problems = f"tools are blocked until it loads, as it guards them; {problems}"
            await core.store.run(inventory.report, api.found, problems)
    working = [api for api in apis if not api.found.problems]
    handlers = (entry for api in working for entry in api.handlers)
    parts = (core.home.root, core.store, core.bus, core.directory, core.clock)
    dispatcher = Dispatcher(handlers, inventory.report, *parts)
    Notices(core, dispatcher).attach()
    Decisions(core, dispatcher).attach()
    Actions(core, dispatcher).attach(working)


def _is_a_guard(api: Api) -> bool:
    """A plugin that did not load may not have said so, which leaves its source to go by."""
    found = api.found
    if found.kind == "plugin" and found.path:
        with suppress(OSError):
            if b"before_tool_call" in found.path.read_bytes():
                return True
    return any(name == "before_tool_call" for name, _ in api.handlers)


def _block_tools(core: Core, found: Found) -> None:
    async def refuse(_: Call) -> None:
        raise Refusal(f"its guard, {found}, did not load")

    core.agent.calls.guards.append(refuse)
