"""Which tools a turn is offered. What is not offered cannot be called."""

from collections.abc import Iterable
from typing import Any

from automation.origin import Origin
from automation.ports import Tool
from gateway.config.schema import Config


def parameters(*required: str, **properties: str | dict[str, Any]) -> dict[str, Any]:
    """A JSON Schema. A property given as text is a string with that description."""
    schemas = {
        name: {"type": "string"} | ({"description": spec} if spec else {})
        if isinstance(spec, str)
        else spec
        for name, spec in properties.items()
    }
    return {"type": "object", "properties": schemas, "required": list(required)}


class Toolbox:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.tools: dict[str, Tool] = {}

    def add(self, tool: Tool) -> None:
        self.tools[tool.name] = tool

    def offered(self, origin: Origin, extra: Iterable[Tool] = ()) -> dict[str, Tool]:
        agent_tools = self._config.all_agents[origin.agent].tools
        limits = [names for names in (agent_tools, origin.tools) if names is not None]
        granted = self._config.tools.grants.get(origin.space.partition("/")[2], ())
        allowed = {
            name: tool
            for name, tool in self.tools.items()
            if all(name in names for names in limits)
            and (not tool.owner_only or origin.in_owner_space or name in granted)
        }
        return allowed | {tool.name: tool for tool in extra}
