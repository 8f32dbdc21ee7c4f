"""What a provider is asked, what it answers and how it fails."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import orjson

from automation.ports import Tool
from gateway.sessions.transcript import Message


@dataclass
class Prompt:
    system: str
    tools: Sequence[Tool]
    messages: list[Message]


@dataclass
class Completion:
    text: str = ""
    calls: list[dict[str, Any]] = field(default_factory=list)  # as OpenAI's tool_calls
    input_tokens: int = 0
    output_tokens: int = 0


class ModelError(Exception):
    """The message is one line for the chat."""

    def __init__(self, reason: str, *, temporary: bool = False, after: float | None = None) -> None:
        super().__init__(reason)
        self.temporary, self.after = temporary, after


class Provider(Protocol):
    async def complete(self, prompt: Prompt, on_text: Callable[[str], None] | None) -> Completion:
        """Try once. Cancelling closes the connection."""

    async def close(self) -> None: ...


async def events(chunks: AsyncIterator[bytes]) -> AsyncIterator[list[Any]]:
    """The JSON of a server-sent event stream, as much as has arrived at a time.

    The SDKs build a model object for every event, which costs more than the rest of a turn.
    """
    rest = b""
    async for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        data = (line[5:] for line in lines if line.startswith(b"data:"))
        yield [orjson.loads(item) for item in data if item.lstrip().startswith(b"{")]
