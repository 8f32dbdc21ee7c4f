"""Which tools a request holds. MCP servers' tools give way, so that they never break a turn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from automation.ports import Tool

MOST_TOOLS = 128  # for OpenAI, and for every other server that is known to have a limit
BYTES_PER_WINDOW_TOKEN = 1.5  # for tools: about 40% of the window

_ABOUT_SCHEMAS = re.compile(r"schema|function_declarations|grammar|\btools[.\[]\d")
_POSITION = re.compile(r"(?:function_declarations|tools(?!\[0\]\.function_decl))[.\[](\d{1,4})")


def is_foreign(tool: Tool) -> bool:
    """Only MCP servers' tools, and plugins' like them, are both."""
    return tool.untrusted and tool.owner_only


def fitting(tools: Sequence[Tool], window: int) -> Sequence[Tool]:
    """Those that leave room for a conversation in a window of so many tokens."""
    if not (foreign := [tool for tool in tools if is_foreign(tool)]):
        return tools
    room = window * BYTES_PER_WINDOW_TOKEN
    room -= sum(tool.size for tool in tools if not is_foreign(tool))
    too_large = set()
    for tool in foreign:
        if tool.size <= room:
            room -= tool.size
        else:
            too_large.add(tool.name)
    return [tool for tool in tools if tool.name not in too_large]


@dataclass(frozen=True)
class Offer:
    """What a server's refusals have shown."""

    capped: bool = False
    plain: frozenset[str] = frozenset()  # taken only with a plain schema
    refused: frozenset[str] = frozenset()  # not taken even so

    def of(self, tools: Sequence[Tool]) -> Sequence[Tool]:
        if self.refused:
            tools = [tool for tool in tools if tool.name not in self.refused]
        if self.capped and len(tools) > MOST_TOOLS:
            return sorted(tools, key=is_foreign)[:MOST_TOOLS]
        return tools

    def after_refusal(self, sent: Sequence[Tool], complaint: str) -> "Offer | None":
        """A more modest offer, if the tools may be the cause."""
        if not _ABOUT_SCHEMAS.search(complaint):
            too_many = len(sent) > MOST_TOOLS and re.search(r"tool|function|128", complaint)
            return replace(self, capped=True) if too_many else None
        positions = {int(number) for number in _POSITION.findall(complaint)}
        quoted = set(re.findall(r"['\"`]([\w-]+)['\"`]", complaint))
        foreign = {tool.name for tool in sent if is_foreign(tool)}
        blamed = {t.name for n, t in enumerate(sent) if n in positions} or {
            name for name in foreign if name.lower() in quoted
        }
        if not blamed and len(sent) > MOST_TOOLS:
            return replace(self, capped=True)
        blamed = blamed or foreign
        if blamed - self.plain:
            return replace(self, plain=self.plain | blamed)
        return replace(self, refused=self.refused | blamed & foreign) if blamed & foreign else None
