"""One gateway session: live events, and history for whatever came before them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from typing import Any

import discord
from discord.http import Route

from channels.backfill import Backfill
from channels.contract import COMMAND_MARKS, Host, Incoming, Rejected, SendError, is_remind
from channels.discord import events
from channels.discord.api import PAGE, Api, Login, snowflake
from channels.discord.deferrals import Deferrals
from channels.discord.rooms import Rooms
from channels.discord.socket import Handlers, stay_connected
from channels.malformed import identifier, read_or, skipping
from channels.menus import translated
from channels.transfer import Json, together
from channels.words import language_of, tr

log = logging.getLogger(__name__)

LOCALES = [locale.value for locale in discord.Locale]
MOST_OPENED = 10  # at each start, since Discord bars a bot that opens many direct chats
LOOKUP_SECONDS = 1.0  # Discord wants a slash command acknowledged within three.
MOST_LOOKED_UP = 5  # people, for one command
WITHOUT_CONTENT = (
    "without the Message Content intent, in servers the bot reads only mentions and slash"
    " commands, so it has no group talk as context and misses !commands; switch the intent on"
    " in the Developer Portal, under Bot, and restart"
)


class Listener:
    def __init__(self, name: str, api: Api, login: Login, deferrals: Deferrals, host: Host) -> None:
        self._name, self._api, self._deferrals, self._host = name, api, deferrals, host
        self._client, self._me = login.client, login.me["id"]
        self._backfill = Backfill(host, self._history)
        self._reading_history = asyncio.Lock()
        self._rooms = Rooms(name, api)
        self._our_roles: set[str] = set()
        self._tasks = asyncio.TaskGroup()
        self._note = ""

    async def run(self, url: str, application: str, read_content: bool) -> None:
        self._note = "" if read_content else WITHOUT_CONTENT
        self._client._connection._intents = discord.Intents(
            guilds=True, messages=True, message_content=read_content
        )
        handlers: Handlers = {
            "READY": self._spawning(self._ready),
            "GUILD_CREATE": self._server_joined,
            "CHANNEL_CREATE": self._rooms.learn,
            "THREAD_CREATE": self._rooms.learn,
            "THREAD_UPDATE": self._rooms.learn,
            "MESSAGE_CREATE": self._spawning(self._message),
            "MESSAGE_UPDATE": self._spawning(self._edit),
            "INTERACTION_CREATE": self._spawning(self._interaction),
        }
        await self._backfill.load()
        await self._find_direct_chats()
        try:
            async with together(self._tasks):
                self._spawning(self._register_commands)(application)
                await stay_connected(self._client, url, self._host, handlers)
        finally:
            self._deferrals.forget_unanswered()

    async def _find_direct_chats(self) -> None:
        """A bot cannot list them, so a first message during downtime would never be read."""
        known = await self._host.recall("direct:")
        keys = {f"direct:{person}": person for person in self._host.people}
        route = Route("POST", "/users/@me/channels")  # The person sees nothing of it.
        try:
            for key in [key for key in keys if key not in known][:MOST_OPENED]:
                with suppress(Rejected), skipping(f"a direct chat on {self._name}"):
                    chat = await self._api.call(route, 5, json={"recipient_id": keys[key]})
                    known[key] = identifier(chat["id"])
                    await self._host.remember(key, known[key])
        except SendError as error:  # The next start goes on from here.
            log.warning("%s: cannot open the direct chats: %s", self._name, error)
        if heard := self._backfill.last_heard:
            for key in keys.keys() & known.keys():
                self._backfill.discover(_place(known[key], None), snowflake(heard))

    def _spawning(self, handle: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
        async def run(*event: Any) -> None:
            with skipping(f"an event on {self._name}"):
                await handle(*event)

        def spawn(*event: Any) -> None:
            self._tasks.create_task(run(*event), name="receiving")

        return spawn

    async def _register_commands(self, application: str) -> None:
        commands, hint = self._host.commands, tr("What follows the command")
        menus = await translated({**commands, "": hint})  # No command has that name.
        local = {
            tag: menus[language] for tag in LOCALES if (language := language_of(tag) or "") in menus
        }

        def described(key: str, english: str) -> Json:
            others = {tag: local[tag][key][:100] for tag in local}
            return {"description": english[:100], "description_localizations": others}

        text = {"type": 3, "name": "text", **described("", hint)}
        menu = [
            {"name": name, "options": [text], "contexts": [0, 1], **described(name, summary)}
            for name, summary in commands.items()
        ]
        route = Route("PUT", "/applications/{application}/commands", application=application)
        try:
            await self._api.call(route, json=menu)
        except SendError as error:
            log.warning("%s: cannot register the slash commands: %s", self._name, error)

    async def _ready(self, _: Json) -> None:
        await self._host.receiving(self._note)
        await self._catch_up()

    async def _catch_up(self) -> None:
        async with self._reading_history:
            await self._backfill.run()

    def _server_joined(self, server: Json) -> None:
        for role in server.get("roles") or ():
            with skipping(f"a role on {self._name}"):
                if (role.get("tags") or {}).get("bot_id") == self._me:
                    self._our_roles.add(role["id"])
        heard = self._backfill.last_heard
        for channel in (*server.get("channels", ()), *server.get("threads", ())):
            self._rooms.learn(channel)
            with skipping(f"a channel on {self._name}"):
                if heard and int(channel.get("last_message_id") or 0) > int(snowflake(heard)):
                    self._backfill.discover(_place(channel["id"], server["id"]), snowflake(heard))
        self._spawning(self._catch_up)()

    async def _read(self, page: list[Json], channel: str, server: str | None) -> list[Incoming]:
        where, me = await self._rooms.where(channel, server), self._me
        found = (read_or(None, events.read_message, m, where, me, self._our_roles) for m in page)
        read = [message for message in found if message]
        if where.address.thread and any(map(_needs_start, read)):
            thread, starter = await self._rooms.get(channel), await self._rooms.starter(channel)
            return [events.under(m, thread, starter, me) if _needs_start(m) else m for m in read]
        return read

    async def _message(self, message: Json) -> None:
        if message["author"]["id"] == self._me:
            return
        channel, server = identifier(message["channel_id"]), _server_of(message)
        place, position = _place(channel, server), identifier(message["id"])
        with suppress(Rejected):  # A thread that is already gone cannot be answered.
            async with self._backfill.in_order(place):
                read = await self._read([message], channel, server)
                await self._backfill.accept(place, position, read)
        await self._host.receiving(self._note)

    async def _edit(self, message: Json) -> None:
        if not message.get("edited_timestamp"):  # Discord has only added a link's preview.
            return
        channel, server = identifier(message["channel_id"]), _server_of(message)
        with suppress(Rejected):
            async with self._backfill.in_order(_place(channel, server)):
                for read in await self._read([message], channel, server):
                    if read.text.startswith(COMMAND_MARKS):
                        await self._host.accept([events.as_edit(read, message)])

    async def _history(self, place: str, after: str) -> AsyncIterator[tuple[str, list[Incoming]]]:
        channel, _, server = place.partition("/")  # History does not name the server.
        while page := await self._api.history(channel, after):
            after, read = identifier(page[-1]["id"]), []
            with skipping(f"a channel on {self._name}"):
                read = await self._read(page, channel, server or None)
            yield after, read
            if len(page) < PAGE:
                return

    async def _interaction(self, interaction: Json) -> None:
        if interaction["type"] not in (events.COMMAND, events.BUTTON):
            return
        self._rooms.learn(interaction["channel"])
        channel = identifier(interaction["channel"]["id"])
        with suppress(Rejected):
            where = await self._rooms.where(channel, _server_of(interaction))
            await self._accept(interaction, channel, await self._read_command(interaction, where))

    async def _read_command(self, interaction: Json, where: events.Where) -> Incoming:
        """It comes without names or its thread's start. What takes too long is done without."""
        text, thread = events.command_of(interaction), where.address.thread
        users: list[Json] = []
        start: list[tuple[Json, Json | None]] = []

        async def find_user(user: str) -> None:
            with suppress(SendError), skipping(f"a person on {self._name}"):
                users.append(await self._api.user(user, where.server))

        async def find_start(thread: str) -> None:
            with skipping(f"a thread on {self._name}"):
                start.append((await self._rooms.get(thread), await self._rooms.starter(thread)))

        lookups = [find_user(user) for user in events.users_in(text)[:MOST_LOOKED_UP]]
        lookups += [find_start(thread)] if thread and is_remind(text) else []
        with suppress(TimeoutError):
            async with asyncio.timeout(LOOKUP_SECONDS):
                await asyncio.gather(*lookups)
        message = events.read_interaction(interaction, where, self._me, users)
        return events.under(message, *start[0], self._me) if start else message

    async def _accept(self, interaction: Json, channel: str, message: Incoming) -> None:
        if interaction["type"] == events.BUTTON:
            await self._deferrals.accept_press(self._host, interaction, message)
        else:
            deferral = await self._deferrals.accept_command(self._host, interaction, message)
            self._tasks.create_task(self._deferrals.expire(deferral))
        # A bot cannot list its direct chats, so this may be the only news of one.
        if (place := _place(channel, message.server)) not in self._backfill:
            await self._backfill.accept(place, message.id)


def _needs_start(message: Incoming) -> bool:
    return message.addressed or is_remind(message.text)


def _server_of(event: Json) -> str | None:
    return identifier(event["guild_id"]) if "guild_id" in event else None


def _place(channel: str, server: str | None) -> str:
    return f"{channel}/{server or ''}"
