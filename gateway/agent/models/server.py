"""What the providers share: one request through an SDK, read as raw JSON.

The SDKs build a model object for every event, which costs more than the rest of a turn.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, Protocol

import httpx2
import orjson
from aiohttp import ServerDisconnectedError

from gateway.agent.models import images
from gateway.agent.models.failures import failure
from gateway.agent.models.images import Image
from gateway.agent.models.provider import Completion, ModelError, OnText, Overflow, Prompt, TimedOut
from gateway.config.models import ModelConfig
from gateway.sessions.transcript import Message

LONGEST_RESPONSE = 64_000_000
REFUSALS = (400, 404, 415, 422)
NOT_A_MODEL = "the server's reply is not a model's answer; check `base_url` and `provider`"

_tls = cache(httpx2.create_ssl_context)  # Loading the certificates is slow, so models share them.


@dataclass(frozen=True)
class Style:
    """How a request is written. Servers differ, and say how only by refusing."""

    tools: bool = True
    reasoning: str = "own"  # send back this model's own; or "always", or "never"
    usage: bool = True


class Reader(Protocol):
    completion: Completion
    finished: bool

    def take(self, event: dict[str, Any]) -> None:
        """One event of a stream, or the whole answer of a server that does not stream."""

    def result(self) -> Completion: ...


class Server(ABC):
    SDK: ClassVar[Any]
    PATH: ClassVar[str]
    MODELS_PATH: ClassVar[str]

    def __init__(self, config: ModelConfig, name: str, client: type, base_url: str | None) -> None:
        self.name, self._config, self._style = name, config, Style()
        self._client = client(
            api_key=config.api_key or "none",
            base_url=base_url,
            timeout=httpx2.Timeout(config.timeout, connect=min(config.timeout, 10)),
            max_retries=0,
            http_client=self.SDK.DefaultAioHttpClient(verify=_tls()),
        )
        self._author = f"{config.provider} {self._client.base_url.host} {name}"

    @abstractmethod
    def _fields(self, prompt: Prompt, style: Style) -> tuple[dict[str, Any], list[Message]]:
        """The request without its messages, and any messages that precede the history."""

    @abstractmethod
    def _wire(self, message: Message, style: Style, shown: dict[str, Image]) -> Message: ...

    @abstractmethod
    def _reader(self) -> Reader: ...

    @abstractmethod
    def _adapted(self, style: Style, complaint: str) -> Style | None:
        """Another way to write a request that was refused, if the complaint suggests one."""

    def _own_reasoning(self, message: Message) -> dict[str, Any]:
        reasoning: dict[str, Any] = message.get("reasoning", {}).get(self._author, {})
        return reasoning

    def _past(self, style: Style) -> Style:
        """The style for turns that have ended."""
        return style

    def _joined(self, wire: list[Message]) -> list[Message]:
        return wire

    async def complete(self, prompt: Prompt, on_text: OnText) -> Completion:
        live, style = prompt.history.recent + prompt.messages, self._style
        has_images = self._config.vision and any("images" in message for message in live)
        shown = await asyncio.to_thread(images.load, live) if has_images else {}
        tried = {style}
        while True:
            try:
                return await self._post(self._body(prompt, style, shown), style, on_text)
            except ModelError as error:
                refused = error.status in REFUSALS and not isinstance(error, Overflow)
                complaint = str(error).lower()
                other = self._adapted(style, complaint) if refused else None
                if other and other not in tried:
                    tried.add(style := other)
                elif shown and (refused or error.status == 413 or "image" in complaint):
                    shown = {}
                else:
                    raise

    def _body(self, prompt: Prompt, style: Style, shown: dict[str, Image]) -> bytes:
        def encode(messages: list[Message], style: Style, shown: dict[str, Image]) -> bytes:
            wire = self._joined([self._wire(message, style, shown) for message in messages])
            return orjson.dumps(wire)[1:-1] + b"," if wire else b""

        style = style if prompt.tools else replace(style, tools=False)
        fields, first = self._fields(prompt, style)
        history, past = prompt.history, self._past(style)
        parts = (
            orjson.dumps({"model": self.name, "stream": True} | fields | self._config.options)[:-1],
            b',"messages":[',
            *(orjson.dumps(message) + b"," for message in first),
            history.settled((self._author, past), lambda old: encode(old, past, {})),
            encode(history.recent, past, shown),
            encode(prompt.messages, style, shown)[:-1],
            b"]}",
        )
        return b"".join(parts)

    async def _post(self, body: bytes, style: Style, on_text: OnText) -> Completion:
        reader = self._reader()
        with self._translating():
            response = await self._open(body)
            try:
                await _read(response, reader, on_text)
            finally:
                await response.aclose()
            completion = reader.result()
        if completion.reasoning:
            completion.reasoning = {self._author: completion.reasoning}
        self._accepted(style)
        return completion

    async def _open(self, body: bytes) -> httpx2.Response:
        """A server may close a kept connection as we reuse it. llama.cpp does, after a stream."""
        post: Callable[[], Awaitable[httpx2.Response]] = partial(
            self._client.post, self.PATH, cast_to=httpx2.Response, content=body, stream=True
        )
        try:
            return await post()
        except self.SDK.APIConnectionError as error:
            if not _hung_up(error):
                raise
            return await post()

    def _accepted(self, style: Style) -> None:
        self._style = style

    async def names(self) -> list[str]:
        with self._translating():
            response = await self._client.get(self.MODELS_PATH, cast_to=httpx2.Response)
            return [str(model["id"]) for model in response.json()["data"] or ()]

    async def close(self) -> None:
        await self._client.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except self.SDK.APIStatusError as error:
            raise failure(error.status_code, error.body, error.response.headers) from error
        except (self.SDK.APIError, httpx2.HTTPError) as error:
            cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__
            if isinstance(cause, httpx2.ReadTimeout):
                raise TimedOut from error
            raise ModelError("the connection to the model failed", temporary=True) from error
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise ModelError(NOT_A_MODEL) from error


def _hung_up(error: BaseException | None) -> bool:
    closed = (ServerDisconnectedError, ConnectionResetError, BrokenPipeError)
    return error is not None and (isinstance(error, closed) or _hung_up(error.__cause__))


async def _read(response: httpx2.Response, reader: Reader, on_text: OnText) -> None:
    kind, told = response.headers.get("content-type", ""), ""
    if "html" in kind:
        raise ModelError(NOT_A_MODEL)
    async for batch in _events(response.aiter_bytes(), streamed="application/json" not in kind):
        for event in batch:
            if event.get("error"):
                raise failure(0, event, {})
            reader.take(event)
        if on_text and reader.completion.text != told:
            on_text(told := reader.completion.text)
    if not reader.finished:
        raise ModelError("the model's answer was cut off", temporary=True)


async def _events(chunks: AsyncIterator[bytes], streamed: bool) -> AsyncIterator[list[Any]]:
    """The JSON of a response, as much as has arrived at a time."""
    rest, size = bytearray(), 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > LONGEST_RESPONSE:
            raise ModelError("the model's answer did not end")
        rest += chunk
        if streamed and b"\n" in chunk:
            *lines, rest = rest.split(b"\n")
            yield _data(lines)
    yield _data([rest]) if streamed else [orjson.loads(rest)]


def _data(lines: list[bytearray]) -> list[Any]:
    items = (line[5:].strip() for line in lines if line.startswith(b"data:"))
    return [{"done": True} if item == b"[DONE]" else orjson.loads(item) for item in items if item]
