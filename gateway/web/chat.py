"""The `local` channel: the owner, over a WebSocket, from a terminal or the dashboard.

Its mail waits in the outbox until someone is attached.
"""

import asyncio
import secrets
from collections.abc import Sequence

from aiohttp import WSMsgType, web

from channels.contract import Address, Host, Incoming, Outgoing, Part, Rate, RetryLater
from gateway.access.directory import TERMINAL
from gateway.core import Core
from gateway.web.auth import is_bearer


def add_routes(app: web.Application, core: Core, token: str) -> None:
    channel = LocalChannel(core, token)
    app.router.add_get("/api/chat", channel.attach)
    app.on_shutdown.append(lambda _: channel.close())


class LocalChannel:
    def __init__(self, core: Core, token: str) -> None:
        self._core, self._token = core, token
        self._sockets: set[web.WebSocketResponse] = set()
        self._courier = core.switchboard.courier(TERMINAL.channel, self)

    async def attach(self, request: web.Request) -> web.StreamResponse:
        if not is_bearer(request.headers.get("Authorization"), self._token):
            raise web.HTTPUnauthorized
        socket = web.WebSocketResponse(heartbeat=30)
        await socket.prepare(request)
        if not self._sockets:
            self._courier.start()
        self._sockets.add(socket)
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT and (text := frame.data.strip()):
                    message = Incoming(secrets.token_hex(8), TERMINAL, TERMINAL.chat, text)
                    await self._core.store.run(self._core.intake.accept, message)
        finally:
            self._sockets.discard(socket)
            if not self._sockets:
                self._courier.stop()
        return socket

    async def listen(self, host: Host) -> None:
        """Messages come through `attach`, on whichever node the owner reaches."""

    def render(self, markdown: str) -> list[Part]:
        return [Part(markdown)]

    def rates(self, to: Address) -> Sequence[Rate]:
        return ()

    async def send(self, message: Outgoing) -> str:
        frame = {
            "key": message.key,
            "text": message.part.text,
            "buttons": [button._asdict() for button in message.buttons],
            "file": message.file and str(message.file),
        }
        sends = (socket.send_json(frame) for socket in self._sockets)
        if all(await asyncio.gather(*sends, return_exceptions=True)):
            raise RetryLater("no terminal is attached")
        return message.key

    async def close(self) -> None:
        await asyncio.gather(*(socket.close() for socket in self._sockets))
