"""Events, commands, buttons and history. Nothing is acknowledged before it is stored."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from weakref import WeakValueDictionary

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from channels.backfill import Backfill
from channels.contract import Account, ChatGone, Host, Incoming, Rejected, RetryLater, SendError
from channels.malformed import MALFORMED
from channels.slack.api import Api, History, Pages
from channels.slack.events import Reader, is_direct, thread_of
from channels.slack.fields import child, seconds, string
from channels.slack.socket import Connection
from channels.slack.threads import Threads
from channels.transfer import CLOCK_SKEW, Json
from channels.words import ENGLISH, language_of, tr, translate

log = logging.getLogger(__name__)

ANYTHING = re.compile("")
CHECK_SECONDS = 1.5  # With the sender's profile, within the three that Slack waits.
NOT_HERE = tr("I am not in this conversation. Invite me to it, or write to me directly.")
UNCHECKED = tr("I did nothing, since I could not check that I am in this conversation. Try again.")


class Listener:
    def __init__(self, account: Account, api: Api, me: Json, host: Host) -> None:
        self._account, self._api, self._me, self._host = account, api, me, host
        self._threads = Threads(api)
        self._reader = Reader(account.name, api, me, host, self._threads)
        self._backfill = Backfill(host, self._history)
        self._reading: dict[str, History] = {}  # by place, until its last page has come
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def run(self, note: str) -> None:
        await self._backfill.load()
        await self._discover()
        receiving = partial(self._host.receiving, note)
        await Connection(self._app(), self._api).run(self._backfill.run, receiving)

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
        app.event(ANYTHING)(self._event)
        app.command(ANYTHING)(self._command)
        app.action(ANYTHING)(self._press)
        app.error(self._failed)
        return app

    async def _failed(self, error: Exception) -> None:
        raise error  # Bolt would only log it.

    async def _event(self, event: Json) -> None:
        if not (chat := string(event, "channel")):
            return
        if event.get("subtype") == "message_changed":
            message = child(event, "message")
            self._threads.edited(chat, message)  # An alert's card, say, has a new state.
            if self._reader.is_edited_command(message):
                async with self._in_order(chat, message):
                    await self._host.accept([await self._reader.edit(chat, message)])
        elif event["type"] in ("message", "app_mention") and self._reader.is_spoken(event):
            async with self._in_order(chat, event) as place:
                await self._backfill.accept(place, event["ts"], [await self._read(chat, event)])

    @asynccontextmanager
    async def _in_order(self, chat: str, message: Json) -> AsyncIterator[str]:
        """Yields its place, once what came before it and its thread's start have been read."""
        place = f"{chat}:{thread}" if (thread := thread_of(message)) else chat
        async with self._queues.setdefault(place, asyncio.Lock()):
            if thread and self._reader.needs_root(message):  # Only this thread waits for it.
                await self._threads.learn(chat, thread)
            async with self._backfill.in_order(place):
                yield place

    async def _read(self, chat: str, message: Json) -> Incoming:
        incoming = await self._reader.message(chat, message)
        if incoming.address.thread == message["ts"]:  # Its replies will need finding too.
            await self._backfill.accept(f"{chat}:{message['ts']}", message["ts"])
        return incoming

    async def _command(self, ack: AsyncAck, body: Json) -> None:
        command = await self._reader.command(body)
        if refusal := await self._refusal(command.address.chat):
            await ack({"text": translate(refusal, language_of(command.language) or ENGLISH)})
        else:
            await self._host.accept([command])
            await ack()

    async def _refusal(self, chat: str) -> str | None:
        """Slack offers the command everywhere, even in other people's direct chats.

        One that came from there would make that chat its sender's own, so doubt means no.
        """
        if is_direct(chat) and chat in self._backfill:  # Nobody leaves a direct chat.
            return None
        try:
            found = await self._api.get("conversations.info", CHECK_SECONDS, channel=chat)
        except ChatGone:
            return NOT_HERE
        except SendError as error:
            log.warning("%s: refused a command in %s: %s", self._account.name, chat, error)
            return UNCHECKED
        channel = child(found, "channel")
        return None if channel.get("is_member", channel.get("is_im")) else NOT_HERE

    async def _press(self, ack: AsyncAck, body: Json) -> None:
        await self._host.accept([await self._reader.press(body)])
        await ack()

    async def _discover(self) -> None:
        """Find the chats that may have had their first message while we were away."""
        if not (heard := self._backfill.last_heard):
            return
        kinds = "public_channel,private_channel,mpim,im"
        chats = Pages(self._api, "users.conversations", "channels", types=kinds)
        while not chats.done:
            try:
                await chats.turn()
            except RetryLater as error:
                if error.after is None:  # Listening starts again, as after an unclear error.
                    raise
                await asyncio.sleep(error.after)
            except Rejected as error:
                log.warning("%s: cannot list conversations: %s", self._account.name, error)
                break
        for chat in filter(None, (string(chat, "id") for chat in chats.found)):
            self._backfill.discover(chat, f"{heard:.6f}")

    async def _history(self, place: str, after: str) -> AsyncIterator[tuple[str, list[Incoming]]]:
        chat, _, thread = place.partition(":")
        history = self._reading.setdefault(place, History(self._api, chat, thread or None, after))
        messages = await history.read()
        del self._reading[place]
        # A known thread has its own cursor. In any other, we heard nothing while we listened.
        since = max(float(after), (self._backfill.last_heard or 0) - CLOCK_SKEW)
        for message in messages:
            ts, is_missed = message["ts"], float(message["ts"]) > float(after)
            has_news = (seconds(message, "latest_reply") or 0) > since
            if ts == thread:
                self._threads.note(chat, message)
            elif not thread and (has_news or (is_missed and message.get("reply_count"))):
                self._threads.note(chat, message)
                self._backfill.discover(f"{chat}:{ts}", ts if is_missed else f"{since:.6f}")
            if is_missed and ts != thread:
                yield ts, await self._missed(chat, message)

    async def _missed(self, chat: str, message: Json) -> list[Incoming]:
        try:
            return [await self._read(chat, message)] if self._reader.is_spoken(message) else []
        except MALFORMED as error:
            log.warning("%s: skipped an odd message: %r", self._account.name, error)
            return []
