"""Requests as an SDK writes them, read as raw JSON. Every failure leaves as a ModelError.

An SDK is slow to write a request and to build an object for each event. So it writes each path's
address and headers once, and aiohttp sends them each time.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cached_property
from typing import Any

import aiohttp
import httpx2
import orjson
from yarl import URL

from channels import network
from channels.words import tr
from gateway.agent.models.address import AZURE, address_of
from gateway.agent.models.failures import failure
from gateway.agent.models.provider import ModelError, TimedOut, Unreachable
from gateway.config.models import ModelConfig, is_openai

LONGEST_RESPONSE, LONGEST_COMPLAINT = 64_000_000, 1_000_000
READ_AT_ONCE = 16_384  # bytes
NOT_A_MODEL = tr("the server's reply is not a model's answer; check `base_url` and `provider`")
# These depend on the body or the connection, so aiohttp writes them.
TRANSPORT_HEADERS = {"host", "content-length", "accept-encoding", "connection"}
HUNG_UP = (aiohttp.ServerDisconnectedError, ConnectionResetError, BrokenPipeError)


class Client:
    def __init__(self, kind: type, config: ModelConfig) -> None:
        self.address, self._headers = address_of(config), config.headers
        nowhere = httpx2.MockTransport(lambda _: httpx2.Response(200))
        self._sdk = kind(
            api_key=config.api_key or "none",
            base_url=self.address.url,
            default_query=self.address.query,
            timeout=config.timeout,
            max_retries=0,
            http_client=httpx2.AsyncClient(transport=nowhere, trust_env=False),
        )
        self._timeout = aiohttp.ClientTimeout(
            connect=config.timeout, sock_connect=min(config.timeout, 10), sock_read=config.timeout
        )
        self._written: dict[tuple[str, str], tuple[URL, dict[str, str]]] = {}
        self.url: httpx2.URL = self._sdk.base_url
        self.is_openais = is_openai(str(self.url)) or bool(AZURE.fullmatch(self.url.host))

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return network.session(timeout=self._timeout)

    @asynccontextmanager
    async def stream(self, path: str, body: bytes) -> AsyncIterator[AsyncIterator[list[Any]]]:
        """Events, as many as have arrived at a time. Failing to read one is the server's fault."""
        with self._translating():
            async with await self._send("post", path, body) as response:
                if "html" in (kind := response.headers.get("content-type", "")):
                    raise ModelError(NOT_A_MODEL)
                chunks = response.content.iter_chunked(READ_AT_ONCE)
                yield _events(chunks, streamed="application/json" not in kind)

    async def get(self, path: str) -> Any:
        with self._translating():  # orjson refuses a whole list for half an emoji.
            return json.loads(await (await self._send("get", path)).read())

    async def post(self, path: str, body: object) -> None:
        with self._translating():
            await (await self._send("post", path, orjson.dumps(body))).read()

    async def names(self, path: str) -> list[str]:
        listed = await self.get(path)
        with self._translating():
            return [str(model["id"]) for model in listed["data"] or ()]

    async def close(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()

    async def _write(self, method: str, path: str) -> tuple[URL, dict[str, str]]:
        """The config's headers replace the SDK's, in any case."""
        call, options = getattr(self._sdk, method), {"headers": self._headers}
        request = (await call(path, cast_to=httpx2.Response, options=options)).request
        left_out = TRANSPORT_HEADERS - {name.lower() for name in self._headers}
        headers = {name: value for name, value in request.headers.items() if name not in left_out}
        url = URL(str(request.url), encoded=True).with_user(None)  # A login is a header by now.
        self._written[method, path] = url, headers
        return url, headers

    async def _send(
        self, method: str, path: str, body: bytes | None = None
    ) -> aiohttp.ClientResponse:
        """A server may close a kept connection as we reuse it. llama.cpp does, after a stream."""
        url, headers = self._written.get((method, path)) or await self._write(method, path)
        try:
            response = await self._session.request(method, url, headers=headers, data=body)
        except aiohttp.ClientError as error:
            if not isinstance(error, HUNG_UP) and not isinstance(error.__cause__, HUNG_UP):
                raise
            response = await self._session.request(method, url, headers=headers, data=body)
        if response.status < 300:
            return response
        async with response:
            secure = url.with_scheme("https")
            if url == secure or response.url.origin() != secure.origin():
                raise failure(response.status, await _complaint(response), response.headers)
        # A redirect to the same server's HTTPS keeps the key in the SDKs, but not in aiohttp.
        self._written[method, path] = secure, headers
        return await self._send(method, path, body)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except aiohttp.SocketTimeoutError as error:
            raise TimedOut from error
        except aiohttp.ClientError as error:
            trouble = network.explain(error, str(self.url))
            raise Unreachable(trouble.cause, trouble.fix) from error
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise ModelError(NOT_A_MODEL) from error


async def _complaint(response: aiohttp.ClientResponse) -> object:
    try:
        start = await response.content.readexactly(LONGEST_COMPLAINT)
    except asyncio.IncompleteReadError as shorter:
        start = shorter.partial
    text = start.decode("utf-8", "replace").strip()
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    return text


async def _events(chunks: AsyncIterator[bytes], streamed: bool) -> AsyncIterator[list[Any]]:
    rest, size = bytearray(), 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > LONGEST_RESPONSE:
            raise ModelError(tr("the model's answer did not end"))
        rest += chunk
        if streamed and b"\n" in chunk:
            *lines, rest = rest.split(b"\n")
            yield _data(lines)
        if len(chunk) > 8000:  # More is buffered, so reading it would not let other chats run.
            await asyncio.sleep(0)
    last = []
    if not streamed:
        last = [orjson.loads(rest)]
    else:
        with suppress(orjson.JSONDecodeError):  # It ended inside an event, so it is unfinished.
            last = _data([rest])
    yield last


def _data(lines: list[bytearray]) -> list[Any]:
    items = [line[5:].strip() for line in lines if line[:5] == b"data:"]
    return [{"done": True} if item == b"[DONE]" else orjson.loads(item) for item in items if item]
