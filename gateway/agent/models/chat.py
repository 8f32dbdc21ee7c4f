"""Any server that speaks OpenAI's chat completions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson

from automation.ports import Tool
from gateway.agent.models.client import Client
from gateway.agent.models.images import Image, attach
from gateway.agent.models.provider import Completion, Cut, new_call
from gateway.agent.models.server import Reader, Server, Style
from gateway.config.models import ModelConfig
from gateway.sessions.transcript import Message

CACHE = {"cache_control": {"type": "ephemeral"}}
# What Gemini takes in place of its signature, on a call that another model made.
UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
NEXT_REASONING = {"own": "always", "always": "never", "never": "own"}
CUTS = {
    "length": Cut.LIMIT,
    "model_length": Cut.LIMIT,
    "content_filter": Cut.FILTER,
    "refusal": Cut.FILTER,
    "abort": Cut.FAILURE,
    "aborted": Cut.FAILURE,
    "error": Cut.FAILURE,
    "insufficient_system_resource": Cut.FAILURE,
}


class Chat(Server):
    PATH = "/chat/completions"

    def __init__(self, config: ModelConfig, name: str, client: Client) -> None:
        super().__init__(config, name, client)
        if client.is_openais:
            self._style = Style(limit="max_completion_tokens")
        self._marks_cache = client.url.host.endswith("openrouter.ai") and "anthropic/" in name

    def _fields(
        self, system: str, tools: Sequence[Tool], style: Style
    ) -> tuple[dict[str, Any], list[Message]]:
        fields: dict[str, Any] = {"stream_options": {"include_usage": True}}
        if limit := self._config.max_tokens:
            fields[style.limit] = limit
        if tools:
            functions = (
                {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
                for tool in tools
            )
            fields["tools"] = [{"type": "function", "function": f} for f in functions]
        if (
            self._marks_cache
        ):  # One mark that sessions share, and one that follows the last message.
            marked = [{"type": "text", "text": system} | CACHE]
            return fields | CACHE, [{"role": "system", "content": marked}]
        return fields, [{"role": "system", "content": system}]

    def _wire(self, message: Message, style: Style, shown: dict[str, Image]) -> list[Message]:
        if "images" in message:
            text, images = attach(message, shown)
            parts = [{"type": "image_url", "image_url": {"url": image.url}} for image in images]
            content = [{"type": "text", "text": text}, *parts] if parts else text
            return [{"role": "user", "content": content}]
        if message["role"] != "assistant":
            return [message]
        wire = {key: value for key, value in message.items() if key != "reasoning"}
        if style.reasoning == "always":  # DeepSeek wants it even where another model wrote.
            wire["reasoning_content"] = " "
        if style.reasoning != "never":
            wire |= self._own_reasoning(message)
        if extras := wire.pop("call_extras", None):
            wire["tool_calls"] = [call | extras.get(call["id"], {}) for call in wire["tool_calls"]]
        elif style.signed and "tool_calls" in wire:
            wire["tool_calls"] = [call | UNSIGNED for call in wire["tool_calls"]]
        return [wire]

    def _reader(self) -> Reader:
        return _Reader()

    def _adapted(self, style: Style, complaint: str) -> Style | None:
        if "max_completion_tokens" in complaint:
            other = "max_completion_tokens" if style.limit == "max_tokens" else "max_tokens"
            return replace(style, limit=other)
        if "thought_signature" in complaint or "thought signature" in complaint:
            return replace(style, signed=True)
        if "reasoning_content" in complaint or "reasoning_details" in complaint:
            return replace(style, reasoning=NEXT_REASONING[style.reasoning])
        return None


class _Reader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._open: dict[int | None, tuple[str | None, dict[str, Any]]] = {}  # id and call by index
        self._ids: dict[str, str] = {}  # ours, by the server's

    def take(self, event: dict[str, Any]) -> None:
        completion = self.completion
        if usage := event.get("usage"):
            completion.input_tokens = int(usage.get("prompt_tokens") or 0)
            completion.output_tokens = int(usage.get("completion_tokens") or 0)
        self.finished |= "done" in event
        for choice in event.get("choices") or ():
            if (reason := choice.get("finish_reason")) or "message" in choice:
                self.finished, completion.cut = True, CUTS.get(reason, completion.cut)
            self._extend(choice.get("delta", choice.get("message")) or {})

    def _extend(self, delta: dict[str, Any]) -> None:
        content, reasoning = delta.get("content") or delta.get("refusal"), self.completion.reasoning
        if isinstance(content, list):  # Mistral sends its reasoning as one of these parts.
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        self.text.write(content or "")
        if thought := delta.get("reasoning_content"):
            self.grow(reasoning, "reasoning_content", thought)
        for detail in delta.get("reasoning_details") or ():
            self._merge(reasoning.setdefault("reasoning_details", []), detail)
        for piece in delta.get("tool_calls") or ():
            self._extend_call(piece)

    def _extend_call(self, piece: dict[str, Any]) -> None:
        index, their_id, given = piece.get("index"), piece.get("id"), piece.get("function") or {}
        known_id, call = self._open.get(index, (None, {}))
        # Some servers leave the index out, or give every call the same one.
        if not call or (given.get("name") and (index is None or their_id not in (None, known_id))):
            self._open[index] = their_id, (call := new_call())
            self._ids[their_id or ""] = call["id"]
            self.completion.calls.append(call)
        arguments = given.get("arguments") or ""
        call["function"]["name"] = str(given.get("name") or call["function"]["name"])
        text = arguments if isinstance(arguments, str) else orjson.dumps(arguments).decode()
        self.grow(call["function"], "arguments", text)
        if extra := piece.get("extra_content"):  # Gemini's thought signature
            extras = self.completion.reasoning.setdefault("call_extras", {})
            extras[call["id"]] = {"extra_content": extra}

    def result(self) -> Completion:
        for detail in self.completion.reasoning.get("reasoning_details", ()):
            if detail.get("id") in self._ids:
                detail["id"] = self._ids[detail["id"]]
        return super().result()

    def _merge(self, details: list[dict[str, Any]], piece: dict[str, Any]) -> None:
        """OpenRouter streams each reasoning block in pieces, and wants it back whole."""
        last = details[-1] if details else {}
        if "data" in piece or any(last.get(key) != piece.get(key) for key in ("type", "index")):
            details.append(piece)
            return
        for key, value in piece.items():
            if value and key in ("text", "summary"):
                self.grow(last, key, value)
            elif value:
                last[key] = value
