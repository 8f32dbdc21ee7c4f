"""One Socket Mode connection. It is not reopened here, since a break calls for a backfill."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.request import SocketModeRequest

from channels.contract import ChannelDown
from channels.transfer import reaching, together

PING_SECONDS = 10.0


class Connection:
    def __init__(self, app: AsyncApp, app_token: str, url: str) -> None:
        self._handler = AsyncSocketModeHandler(app, app_token, ping_interval=PING_SECONDS)
        self._tasks, self._ended = asyncio.TaskGroup(), asyncio.Event()
        self._socket = socket = self._handler.client
        socket.wss_uri = url
        socket.default_auto_reconnect_enabled = False
        socket.socket_mode_request_listeners[:] = [self._received]
        socket.on_close_listeners = socket.on_error_listeners = [self._closed]

    async def run(
        self,
        catch_up: Callable[[], Coroutine[Any, Any, None]],
        alive: Callable[[], Awaitable[None]],
    ) -> None:
        """Ends only by raising."""
        try:
            async with together(self._tasks):
                async with reaching("Slack", 3 * PING_SECONDS):
                    await self._socket.connect()  # type: ignore[no-untyped-call]
                self._tasks.create_task(catch_up(), name="receiving")
                while not self._ended.is_set() and await self._socket.is_connected():
                    await alive()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(PING_SECONDS):
                            await self._ended.wait()
                raise ChannelDown("the connection to Slack was lost")
        finally:
            await self._socket.close()  # type: ignore[no-untyped-call]

    async def _received(self, _: object, request: SocketModeRequest) -> None:
        """The library's own task for a request would outlive the connection."""
        handling = self._handle(request)
        try:
            self._tasks.create_task(handling)
        except RuntimeError:  # We are closing. Slack sends again what was not acknowledged.
            handling.close()

    async def _handle(self, request: SocketModeRequest) -> None:
        with suppress(ConnectionError):
            await self._handler.handle(self._socket, request)

    async def _closed(self, _: object) -> None:
        self._ended.set()
