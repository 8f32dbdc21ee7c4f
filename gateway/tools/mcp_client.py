"""One connection to an MCP server, over stdio or HTTP."""

import asyncio
import logging
import math
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import httpx2
import mcp
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from automation import process
from automation.ports import Store
from automation.refusal import Refusal
from channels.words import tr
from gateway.config.tools import McpServer
from gateway.redact import one_line, storable
from gateway.tools import mcp_oauth
from gateway.tools.mcp_files import as_text
from gateway.tools.mcp_schemas import mended

MOST_PAGES = 20
LONGEST_DESCRIPTION = 2000
CONNECT_TIMEOUT = 30
MAY_BE_SSE = (400, 404, 405)  # the protocol's signs of a server from before Streamable HTTP
PLAYWRIGHT = re.compile(r"playwright[/-]mcp|mcp-server-playwright")

for _name in ("mcp", "client"):  # The SDK's loggers quote what a server sent, such as mail.
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Connection:
    def __init__(self, client: mcp.Client, closed: asyncio.Event, scratch: Path | None) -> None:
        self._client, self.closed, self._scratch = client, closed, scratch
        self.is_logged_out = False

    async def tools(self) -> list[dict[str, Any]]:
        tools, cursor = [], None
        for _ in range(MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return await asyncio.to_thread(lambda: list(map(_facts, tools)))

    async def call(self, name: str, arguments: dict[str, Any], folder: Path) -> str:
        """Files in the result are saved in `folder`."""
        try:
            result = await self._client.call_tool(name, arguments)
        except (ConnectionClosedError, SessionNotFoundError):
            self.closed.set()
            raise Refusal(
                "the server went away; the call may or may not have taken effect"
            ) from None
        except AuthorizationRequiredError:
            self.is_logged_out = True
            self.closed.set()
            raise Refusal(
                "not run: the owner has to log in again, with `gateway mcp login`"
            ) from None
        except MCPError as error:
            raise Refusal(one_line(error)) from None
        text = await asyncio.to_thread(as_text, result, folder, self._scratch)
        if result.is_error:
            raise Refusal(text or "the tool failed")
        return text


def logged_out(name: str) -> PermissionError:
    return PermissionError(f"its login has ended; run `gateway mcp login {name}`")


def _facts(tool: mcp.Tool) -> dict[str, Any]:
    hints = tool.annotations
    # In the protocol, a tool that says that it writes is destructive unless it denies that.
    implied = hints and hints.read_only_hint is False and hints.destructive_hint is None
    return {
        "name": storable(tool.name),
        "description": storable(tool.description or tool.name)[:LONGEST_DESCRIPTION],
        "parameters": mended(tool.input_schema),
        "destructive": bool(implied or (hints and hints.destructive_hint)),
    }


class _Watched:
    """A stream of the server's messages that tells when they end, which the SDK does not."""

    def __init__(self, stream: Any, closed: asyncio.Event) -> None:
        self._stream, self._closed = stream, closed

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __aiter__(self) -> Any:
        return aiter(self._stream)

    async def __aenter__(self) -> Any:
        return await self._stream.__aenter__()

    async def __aexit__(self, *error: object) -> Any:
        self._closed.set()
        return await self._stream.__aexit__(*error)


@asynccontextmanager
async def _watched(transport: Any, closed: asyncio.Event) -> AsyncIterator[Any]:
    async with transport as (incoming, outgoing):
        yield _Watched(incoming, closed), outgoing


@asynccontextmanager
async def _open(
    server: McpServer, transport: Any, scratch: Path | None = None
) -> AsyncIterator[Connection]:
    closed = asyncio.Event()
    async with mcp.Client(
        _watched(transport, closed),
        read_timeout_seconds=server.timeout,
        validate_tool_results=False,
    ) as client:
        yield Connection(client, closed, scratch)


@asynccontextmanager
async def connect(
    name: str, server: McpServer, home: Path, store: Store, errors: TextIO
) -> AsyncIterator[Connection]:
    async with AsyncExitStack() as stack:
        if server.url:
            auth = await mcp_oauth.stored(store, name, server.url)
            yield await _over_http(stack, name, server, server.url, auth)
        else:
            yield await _over_stdio(stack, server, home, errors)


async def _over_stdio(
    stack: AsyncExitStack, server: McpServer, home: Path, errors: TextIO
) -> Connection:
    command, scratch = [*server.command, *server.args], None
    # It writes its results in its working folder, and lets the model upload any file from there.
    if server.cwd is None and any(map(PLAYWRIGHT.search, command)):
        scratch = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
    program = mcp.StdioServerParameters(
        command=str(home / command[0]) if "/" in command[0] and scratch else command[0],
        args=command[1:],
        env=process.environment(server.env),
        cwd=scratch or home / Path(server.cwd or ".").expanduser(),
    )
    return await stack.enter_async_context(_open(server, stdio_client(program, errors), scratch))


async def _over_http(
    stack: AsyncExitStack, name: str, server: McpServer, url: str, auth: httpx2.Auth | None
) -> Connection:
    status = 0

    async def note(response: httpx2.Response) -> None:
        nonlocal status
        status = response.status_code

    http = httpx2.AsyncClient(
        headers=server.headers,
        auth=auth,
        timeout=httpx2.Timeout(CONNECT_TIMEOUT, read=None),
        event_hooks={"response": [note]},
    )
    await stack.enter_async_context(http)
    try:
        transport = streamable_http_client(url, http_client=http)
        return await stack.enter_async_context(_open(server, transport))
    except Exception as error:
        if ExceptionGroup("", [error]).subgroup(AuthorizationRequiredError):
            raise logged_out(name) from None
        if status < 400:
            raise
    if status in MAY_BE_SSE:
        older = sse_client(
            url, server.headers, CONNECT_TIMEOUT, sse_read_timeout=math.inf, auth=auth
        )
        with suppress(Exception):  # Its errors quote the URL, which may be a secret.
            async with asyncio.timeout(CONNECT_TIMEOUT):
                return await stack.enter_async_context(_open(server, older))
        raise ConnectionError(
            tr(
                "its url answered {status}, and serves neither Streamable HTTP nor SSE; "
                "such an address usually ends in /mcp or /sse",
                status=status,
            )
        )
    if status in (401, 403):
        raise ConnectionError(
            tr(
                "its url answered {status}; check the credentials in its headers, "
                "or run `gateway mcp login {name}`",
                status=status,
                name=name,
            )
        )
    raise ConnectionError(f"its url answered {status}")
