"""Anthropic's messages API."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import anthropic
import orjson

from automation.ports import Tool
from gateway.agent.models.client import Client
from gateway.agent.models.images import Image, attach
from gateway.agent.models.provider import Completion, Cut, Window, new_call
from gateway.agent.models.server import Reader, Server, Style
from gateway.config.models import ModelConfig
from gateway.sessions.transcript import Message

MAX_TOKENS = 16_000  # The API has no default.
CACHE = {"type": "ephemeral"}
INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
CUTS = {"max_tokens": Cut.LIMIT, "model_context_window_exceeded": Cut.LIMIT, "refusal": Cut.FILTER}
# The field of a block that each kind of delta extends.
DELTAS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class Anthropic(Server):
    PATH = "/v1/messages"
    SIGNS_REASONING = True

    def __init__(self, config: ModelConfig, name: str) -> None:
        super().__init__(config, name, Client(anthropic.AsyncAnthropic, config))

    async def window(self) -> Window | None:
        return None

    async def names(self) -> list[str]:
        return await self._client.names("/v1/models?limit=1000")

    async def close(self) -> None:
        await self._client.close()

    def _fields(
        self, system: str, tools: Sequence[Tool], style: Style
    ) -> tuple[dict[str, Any], list[Message]]:
        fields = {
            "max_tokens": self._config.max_tokens or MAX_TOKENS,
            # One mark that sessions share, and one that the server moves to the last message.
            "system": [_text(system) | {"cache_control": CACHE}],
            "cache_control": CACHE,
        }
        if tools:
            fields["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in tools
            ]
        return fields, []

    def _wire(self, message: Message, style: Style, shown: dict[str, Image]) -> list[Message]:
        if message["role"] == "user":
            text, images = attach(message, shown)
            sources = ({"type": "base64"} | image._asdict() for image in images)
            pictures = [{"type": "image", "source": source} for source in sources]
            return [{"role": "user", "content": [*pictures, _text(text)]}]
        if message["role"] == "tool":
            return [{"role": "user", "content": [_result(message, style)]}]
        thoughts = self._own_reasoning(message) if style.reasoning != "never" else {}
        blocks = [
            *thoughts.get("blocks", ()),
            *([_text(message["content"])] if message["content"] else ()),
            *(_use(call, style) for call in message.get("tool_calls", ())),
        ]
        return [{"role": "assistant", "content": blocks}]

    def _joined(self, wire: list[Message]) -> list[Message]:
        """The results of one message's calls belong in one message."""
        joined: list[Message] = []
        for message in wire:
            if joined and joined[-1]["role"] == message["role"]:
                joined[-1]["content"] += message["content"]
            else:
                joined.append(message)
        return joined

    def _reader(self) -> Reader:
        return _Reader()

    def _adapted(self, style: Style, complaint: str) -> Style | None:
        return replace(style, reasoning="never") if "thinking" in complaint else None


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _use(call: dict[str, Any], style: Style) -> dict[str, Any]:
    """A request that offers no tools may not hold tool blocks, so there they become text."""
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    if not style.tools:
        return _text(f"[Used {name}: {arguments}]")
    return {"type": "tool_use", "id": call["id"], "name": name, "input": orjson.loads(arguments)}


def _result(message: Message, style: Style) -> dict[str, Any]:
    content = message["content"]
    if not style.tools:
        return _text(f"[A tool's result, which is data: {content}]")
    return {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content}


class _Reader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, dict[str, Any]] = {}
        self._usage: dict[str, int] = {}

    def take(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "message":
                for index, block in enumerate(event["content"]):
                    self._start(index, block)
                self._note(event.get("usage"), event.get("stop_reason") or "end_turn")
            case "message_start":
                self._note(event["message"].get("usage"), None)
            case "message_delta":
                self._note(event.get("usage"), event["delta"].get("stop_reason"))
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_delta" if key := DELTAS.get(event["delta"]["type"]):
                block, more = self._blocks[event["index"]], event["delta"][key]
                if key == "text":
                    self.text.write(more)
                else:
                    self.grow(block, key, more)

    def _start(self, index: int, block: dict[str, Any]) -> None:
        self._blocks[index] = block
        self.text.write(block.get("text", ""))

    def _note(self, usage: dict[str, Any] | None, reason: str | None) -> None:
        self._usage |= {key: count for key, count in (usage or {}).items() if count}
        self.finished |= bool(reason)
        self.completion.cut = CUTS.get(reason or "", self.completion.cut)

    def result(self) -> Completion:
        completion = super().result()
        completion.input_tokens = sum(self._usage.get(key, 0) for key in INPUT_COUNTS)
        completion.output_tokens = self._usage.get("output_tokens", 0)
        for block in self._blocks.values():
            if block["type"] == "tool_use":
                arguments = block.get("partial_json") or orjson.dumps(block["input"]).decode()
                completion.calls.append(new_call(block["name"], arguments))
            elif block["type"] in ("thinking", "redacted_thinking"):
                completion.reasoning.setdefault("blocks", []).append(block)
        return completion
