"""Sends that a nonce makes safe to repeat. A thread's address is `discord:PARENT:THREAD`."""

import re
import unicodedata
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import aiohttp
import discord
import orjson
from discord.http import Route

from channels.contract import (
    PING,
    Account,
    Address,
    Attachment,
    Host,
    OutcomeUnknown,
    Outgoing,
    Part,
    Person,
    Rate,
    Rejected,
    SendError,
)
from channels.discord import dialect
from channels.discord.api import PAGE, Api, may_read_content, messages, snowflake
from channels.discord.deferrals import Deferrals
from channels.discord.listener import WITHOUT_CONTENT, Listener
from channels.discord.socket import IntentRefused
from channels.malformed import read_or
from channels.transfer import CLOCK_SKEW, FILE_SECONDS, Json, down_on_failure, fetch, read_file
from channels.words import tr

NONCE_TRUSTED_FOR = 60  # Discord says only "a few minutes".
SUPPRESS_EMBEDS, SUPPRESS_NOTIFICATIONS = 1 << 2, 1 << 12
BUTTONS_IN_A_ROW, LONGEST_COMMAND = 5, 100


class Discord:
    def __init__(self, account: Account) -> None:
        if not account.token:
            raise ValueError("set `token` to the bot's token from the Discord Developer Portal")
        self._account = account
        self._api = Api(account)
        self._deferrals = Deferrals(self._api)
        self._intent_refused = False
        self._searched: dict[str, tuple[str, str]] = {}  # by channel: for which key, and how far

    async def listen(self, host: Host) -> None:
        self._api.limits.now = host.now
        with down_on_failure():
            login, application = await self._api.login(), await self._api.application()
            url = self._account.gateway_url
            url = url or (await self._api.call(Route("GET", "/gateway")))["url"]
            read_content = may_read_content(application) and not self._intent_refused
            listener = Listener(self._account.name, self._api, login, self._deferrals, host)
            try:
                await listener.run(url, application["id"], read_content)
            except IntentRefused:
                self._intent_refused = True
                raise

    async def check(self) -> tuple[str, list[str]]:
        with down_on_failure():
            (_, me), application = await self._api.login(), await self._api.application()
        warnings = [] if may_read_content(application) else [WITHOUT_CONTENT]
        if application.get("interactions_endpoint_url"):
            warnings.append(
                "slash commands and buttons go to an Interactions Endpoint URL; clear it in the"
                " Developer Portal, under General Information"
            )
        return me["username"], warnings

    def render(self, text: str) -> list[Part]:
        return dialect.render(text)

    def render_for(self, person: Person, text: str) -> list[Part]:
        return dialect.render_for(person, text)

    def rates(self, to: Address) -> Sequence[Rate]:
        return Rate(_channel(to), 1, burst=4), Rate("", 1 / 40)

    async def send(self, message: Outgoing) -> str:
        # A command's answer is an edit, which pings nobody.
        may_answer = not (message.file or message.part.spans)
        if may_answer and (sent := await self._deferrals.answer(message, _body(message))):
            return sent
        return await self._find(message) or await self._post(message)

    async def _post(self, message: Outgoing) -> str:
        body = _body(message) | {"nonce": message.key, "enforce_nonce": True}
        if message.silent:  # An edit may not carry this flag.
            body["flags"] = SUPPRESS_EMBEDS | SUPPRESS_NOTIFICATIONS
        options: dict[str, Any] = {"json": body}
        if message.file:
            name = re.sub(r'[\x00-\x1f\x7f"\\]', "_", message.file.name)
            body |= {"content": "", "attachments": [{"id": "0", "filename": name}]}
            form = aiohttp.FormData(quote_fields=False)  # Discord takes no escaped brackets.
            form.add_field("payload_json", orjson.dumps(body).decode())
            form.add_field("files[0]", BytesIO(await read_file(message.file)), filename=name)
            options = {"data": form, "timeout": FILE_SECONDS}
        sent = await self._api.call(messages(_channel(message.to), "POST"), **options)
        if not isinstance(sent, dict):
            raise OutcomeUnknown(tr("Discord's answer was not a message"))
        return str(sent["id"])

    async def _find(self, message: Outgoing) -> str | None:
        """An earlier attempt that arrived, once Discord may have forgotten its nonce."""
        since, channel = message.maybe_sent_since, _channel(message.to)
        if since is None or self._api.limits.now() - since < NONCE_TRUSTED_FOR:
            return None
        # Starting after the last known send keeps an earlier message of the same text out of it.
        after = max([snowflake(since - CLOCK_SKEW), *message.follows], key=int)
        key, reached = self._searched.pop(channel, ("", after))
        after = reached if key == message.key else after
        _, me = await self._api.login()
        try:
            while True:
                page = await self._api.history(channel, after)
                for found in page:
                    if read_or(False, _is_same, found, message, me["id"]):
                        return str(found["id"])
                if len(page) < PAGE:
                    return None
                after = page[-1]["id"]
        except Rejected:  # Without history, a rare double is better than a loss.
            return None
        except SendError:  # A long search outlasts a rate limit, so it must not start again.
            self._searched[channel] = message.key, after
            raise

    async def edit(self, message_id: str, message: Outgoing) -> None:
        route = messages(_channel(message.to), "PATCH", message_id)
        await self._api.call(route, json=_body(message))

    async def delete(self, to: Address, message_id: str) -> None:
        await self._api.call(messages(_channel(to), "DELETE", message_id))

    async def typing(self, to: Address) -> None:
        route = Route("POST", "/channels/{channel_id}/typing", channel_id=_channel(to))
        await self._api.call(route)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        channel, message, file_id, url = attachment.handle.split(" ", 3)
        try:
            return await fetch("Discord", url, limit)
        except Rejected:  # The address expires, and the message then has a fresh one.
            found = await self._api.call(messages(channel, "GET", message))
            parts = [found, *(s["message"] for s in found.get("message_snapshots") or ())]
            for file in (file for part in parts for file in part.get("attachments", ())):
                if file["id"] == file_id and file["url"] != url:
                    return await fetch("Discord", file["url"], limit)
            raise

    async def close(self) -> None:
        await self._api.close()


def _channel(address: Address) -> str:
    channel = address.thread or address.chat
    if not channel.isdecimal():
        raise Rejected(
            tr("'{id}' is not a Discord channel id; /status shows a chat's address", id=channel)
        )
    return channel


def _body(message: Outgoing) -> Json:
    buttons = [
        {"type": 2, "style": 2, "label": label[:80], "custom_id": command}
        for label, command in message.buttons
        if len(command) <= LONGEST_COMMAND  # or the whole message would be refused
    ]
    rows = discord.utils.as_chunks(buttons, BUTTONS_IN_A_ROW)
    pinged = [span.detail for span in message.part.spans if span.style == PING]
    return {
        "content": message.part.text,
        "components": [{"type": 1, "components": row} for row in rows],
        "allowed_mentions": {"parse": []} | ({"users": pinged} if pinged else {}),
        "flags": SUPPRESS_EMBEDS,
    }


def _is_same(found: Json, message: Outgoing, me: str) -> bool:
    if found["author"]["id"] != me:
        return False
    if found.get("nonce"):
        return bool(found["nonce"] == message.key)
    if message.file:
        return [_gist(f["filename"]) for f in found["attachments"]] == [_gist(message.file.name)]
    return bool(found["content"] == message.part.text.strip())


def _gist(filename: str) -> str:
    """What is sure to be left of it: Discord renames `résumé (1).txt` to `resume_1.txt`."""
    return re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", filename))
