"""One connection to an MCP server, over stdio or HTTP."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, TextIO

import httpx2
import mcp
import orjson
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from automation import process
from automation.refusal import Refusal
from gateway.config.tools import McpServer
from gateway.redact import one_line

MOST_PAGES = 20
LONGEST_DESCRIPTION = 2000

for _name in ("mcp", "client"):  # The SDK's loggers quote what a server sent, such as mail.
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class Connection:
    def __init__(self, client: mcp.Client, closed: asyncio.Event) -> None:
        self._client, self.closed = client, closed

    async def tools(self) -> list[dict[str, Any]]:
        tools, cursor = [], None
        for _ in range(MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return list(map(_facts, tools))

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        try:
            result = await self._client.call_tool(name, arguments)
        except (ConnectionClosedError, SessionNotFoundError):
            self.closed.set()
            raise Refusal(
                "the server went away; the call may or may not have taken effect"
            ) from None
        except MCPError as error:
            raise Refusal(one_line(error)) from None
        text = "\n".join(map(_text, result.content))
        if not text and result.structured_content is not None:
            text = orjson.dumps(result.structured_content).decode()
        if result.is_error:
            raise Refusal(text or "the tool failed")
        return text


def _facts(tool: mcp.Tool) -> dict[str, Any]:
    hints = tool.annotations
    # In the protocol, a tool that says that it writes is destructive unless it denies that.
    implied = hints and hints.read_only_hint is False and hints.destructive_hint is None
    return {
        "name": tool.name,
        "description": (tool.description or tool.name)[:LONGEST_DESCRIPTION],
        "parameters": {"type": "object", "properties": {}} | tool.input_schema,
        "destructive": bool(implied or (hints and hints.destructive_hint)),
    }


def _text(block: Any) -> str:
    block = getattr(block, "resource", block)
    if isinstance(text := getattr(block, "text", None), str):
        return text
    return f"[Not text: {getattr(block, 'uri', None) or block.type}]"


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
async def _transport(
    server: McpServer, home: Path, errors: TextIO, closed: asyncio.Event
) -> AsyncIterator[Any]:
    async with AsyncExitStack() as stack:
        if server.url:
            http = httpx2.AsyncClient(headers=server.headers, timeout=httpx2.Timeout(30, read=None))
            await stack.enter_async_context(http)
            transport = streamable_http_client(server.url, http_client=http)
        else:
            program = mcp.StdioServerParameters(
                command=server.command[0],
                args=[*server.command[1:], *server.args],
                env=process.environment(server.env),
                cwd=home / Path(server.cwd or ".").expanduser(),
            )
            transport = stdio_client(program, errors)
        incoming, outgoing = await stack.enter_async_context(transport)
        yield _Watched(incoming, closed), outgoing


@asynccontextmanager
async def connect(server: McpServer, home: Path, errors: TextIO) -> AsyncIterator[Connection]:
    closed = asyncio.Event()
    transport = _transport(server, home, errors, closed)
    client = mcp.Client(transport, read_timeout_seconds=server.timeout, validate_tool_results=False)
    async with client:
        yield Connection(client, closed)
