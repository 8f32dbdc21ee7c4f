"""Loads what is enabled, when the gateway starts."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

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
    for source in _sources(api.found) if api.found.kind == "plugin" else ():
        with suppress(OSError):
            if b"before_tool_call" in source.read_bytes():
                return True
    return any(name == "before_tool_call" for name, _ in api.handlers)


def _sources(plugin: Found) -> Iterable[Path]:
    if path := plugin.path:
        return path.parent.rglob("*.py") if path.name == "__init__.py" else [path]
    package = plugin.entry_point and plugin.entry_point.dist
    files = (package and package.files) or ()
    return [Path(file.locate()) for file in files if file.suffix == ".py"]


def _block_tools(core: Core, found: Found) -> None:
    async def refuse(_: Call) -> None:
        raise Refusal(f"its guard, {found}, did not load")

    core.agent.calls.guards.append(refuse)
