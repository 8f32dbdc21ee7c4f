"""Events, commands, buttons and history. Nothing is acknowledged before it is stored."""

import logging
import re
from collections.abc import AsyncIterator
from functools import partial

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from channels.backfill import Backfill
from channels.contract import Account, ChatGone, Host, Incoming, Rejected, SendError
from channels.slack.api import Api
from channels.slack.events import LOOKUP_SECONDS, Reader, thread_of
from channels.slack.socket import Connection
from channels.transfer import Json

log = logging.getLogger(__name__)

ANYTHING = re.compile("")
NOT_HERE = "I am not in this conversation. Invite me to it, or write to me directly."


class Listener:
    def __init__(self, account: Account, api: Api, me: Json, host: Host) -> None:
        self._account, self._api, self._me, self._host = account, api, me, host
        self._reader = Reader(account.name, api, me, host)
        self._backfill = Backfill(host, self._history)

    async def run(self, note: str) -> None:
        await self._backfill.load()
        await self._discover()
        url = await self._api.socket_url()  # The library would retry a bad token for ever.
        receiving = partial(self._host.receiving, note)
        connection = Connection(self._app(), self._account.app_token, url)
        await connection.run(self._backfill.run, receiving)

    def _app(self) -> AsyncApp:
        # Bolt's own check of the token would acknowledge, and so lose, an event when it fails.
        async def authorize() -> AuthorizeResult:
            return AuthorizeResult(enterprise_id=None, team_id=self._me.get("team_id"))

        app = AsyncApp(
            name=self._account.name,
            client=self._api.client(None),
            authorize=authorize,
            process_before_response=True,
            ignoring_self_events_enabled=False,
        )
        app.event(ANYTHING)(self._event)  # An event without a listener is never acknowledged.
        app.command(ANYTHING)(self._command)
        app.action(ANYTHING)(self._press)
        app.error(self._failed)
        return app

    async def _failed(self, error: Exception) -> None:
        raise error  # Bolt would only log it.

    async def _event(self, event: Json) -> None:
        if event["type"] in ("message", "app_mention") and self._reader.is_spoken(event):
            chat, thread = event["channel"], thread_of(event)
            place = f"{chat}:{thread}" if thread else chat
            async with self._backfill.in_order(place):
                await self._backfill.accept(place, event["ts"], [await self._read(chat, event)])

    async def _read(self, chat: str, message: Json) -> Incoming:
        incoming = await self._reader.message(chat, message)
        if incoming.address.thread == message["ts"]:  # Its replies will need finding too.
            await self._backfill.accept(f"{chat}:{message['ts']}", message["ts"])
        return incoming

    async def _command(self, ack: AsyncAck, body: Json) -> None:
        if await self._can_answer_in(body["channel_id"]):
            await self._host.accept([await self._reader.command(body)])
            await ack()
        else:
            await ack(NOT_HERE)

    async def _can_answer_in(self, chat: str) -> bool:
        """Slack offers the command everywhere, even in other people's direct chats."""
        try:
            async with self._api.calling(LOOKUP_SECONDS) as slack:
                found = await slack.conversations_info(channel=chat)
        except SendError as error:
            return not isinstance(error, ChatGone)
        channel: Json = found.get("channel", {})
        return bool(channel.get("is_member", True))

    async def _press(self, ack: AsyncAck, body: Json) -> None:
        await self._host.accept([await self._reader.press(body)])
        await ack()

    async def _discover(self) -> None:
        """Find the chats that may have had their first message while we were away."""
        if heard := self._backfill.last_heard:
            kinds = "public_channel,private_channel,mpim,im"
            try:
                for chat in await self._api.pages("users.conversations", "channels", types=kinds):
                    self._backfill.discover(chat["id"], f"{heard:.6f}")
            except Rejected as error:  # After any other error, listening starts again.
                log.warning("%s: cannot list conversations: %s", self._account.name, error)

    async def _history(self, place: str, after: str) -> AsyncIterator[tuple[str, list[Incoming]]]:
        chat, _, thread = place.partition(":")
        for message in await self._api.history(chat, thread or None, after):
            if message.get("reply_count") or message["ts"] == thread:
                self._reader.note_root(chat, message)
                self._backfill.discover(f"{chat}:{message['ts']}", message["ts"])
            if message["ts"] != thread:
                spoken = self._reader.is_spoken(message)
                yield message["ts"], [await self._read(chat, message)] if spoken else []
