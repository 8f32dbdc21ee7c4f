"""Sends that their transaction id makes safe to repeat. A message's id is `ROOM EVENT`."""

import asyncio
import json
import mimetypes
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nio.crypto import encrypt_attachment

from channels.contract import (
    Account,
    Address,
    Attachment,
    ChannelDown,
    ChatGone,
    Host,
    Outgoing,
    Part,
    Person,
    Rate,
    Rejected,
    RetryLater,
    SendError,
    TokenRefused,
)
from channels.matrix import buttons, dialect
from channels.matrix.allowance import RATE, Allowance
from channels.matrix.api import Api, NotFound
from channels.matrix.device import Device
from channels.matrix.encryption import Encryption, open_file
from channels.matrix.listener import Listener
from channels.matrix.login import Login, borrow_token, by_password, log_in, uses_password
from channels.matrix.rooms import Room, Rooms, room_of
from channels.transfer import PHOTO_TYPES, Json, down_on_failure, read_file
from channels.words import tr

KEY = "chat.gateway.key"  # in each message, to find it if its transaction id is forgotten
LEFT_TO_DELETE = 6  # of the rate's burst: a request with four buttons can still follow at once


class Session(NamedTuple):
    login: Login
    device: Device
    encryption: Encryption
    rooms: Rooms


class Matrix:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._api = Api(account.api_url or "", account.token)
        self._host: Host
        self._session: Session | None = None
        self._opening = asyncio.Lock()
        self._me = ""
        self._allowance = Allowance()
        self._typing_in: set[str] = set()

    def attach(self, host: Host) -> None:
        self._host, self._session = host, None
        self._allowance.applies = host.rate_limited

    async def _open(self) -> Session:
        """Only the node that holds the channel gets here, so only one uses the keys."""
        async with self._opening:
            if self._session is None:
                try:
                    login = await log_in(self._api, self._account, self._host)
                    login = replace(login, allowance=self._allowance)
                    await (device := Device(login)).open()
                except Rejected as error:  # It says nothing of any chat or message.
                    raise RetryLater(tr("cannot log in to Matrix: {cause}", cause=error)) from error
                self._session = Session(login, device, Encryption(login, device), Rooms(login))
            return self._session

    async def listen(self, host: Host) -> None:
        with down_on_failure():
            login, device, encryption, _ = await self._open()
            try:
                await Listener(self._account.name, login, device, encryption).run()
            except TokenRefused:
                if not uses_password(self._account):
                    raise
                self._session = None  # Listening starts again, with a new login.

    async def check(self) -> tuple[str, list[str]]:
        with down_on_failure():
            if not uses_password(self._account):
                return (await self._api.get("account", "whoami"))["user_id"], []
            try:
                me = await by_password(self._api, self._account, {})
            except RetryLater as error:
                if error.after is None:
                    raise
                raise ChannelDown(
                    "the homeserver limits logins, so the password was not tried; "
                    f"try again in {error.after:.0f} seconds"
                ) from error
            await self._api.post("logout", body={})
        return me["user_id"], []

    def render(self, text: str) -> list[Part]:
        return dialect.render(text)

    def render_for(self, person: Person, text: str) -> list[Part]:
        return dialect.render_for(person, text)

    def rates(self, to: Address) -> Sequence[Rate]:
        return [RATE]

    async def send(self, message: Outgoing) -> str:
        session = await self._open()
        if message.silent:
            self._allowance.give_way(self._host.now())
        room = await session.rooms.for_sending(message.to.chat)
        if not (event := await self._find(session.login, room.id, message)):
            legend = buttons.legend(buttons.keys_of(room, message.buttons))
            if message.file:
                content = await self._upload(room, message.file, legend)
            else:
                content = dialect.content_of(message.part, legend, silent=message.silent)
            content |= await self._in_thread(room.id, message.to)
            try:
                event = await self._post(session, room, content, message.key)
            except ChatGone:
                if await session.rooms.is_upgraded(room.id):
                    why = tr("the room has been upgraded, so invite me to the new one")
                    raise ChatGone(why) from None
                raise
        if room.id in self._typing_in and not message.silent:
            self._typing_in.discard(room.id)
            with suppress(SendError):
                await self._type(room.id, {"typing": False})
        if message.buttons:
            await buttons.show(session.login, room, event, message)
            if message.maybe_sent_since and room.encryption is not None and not message.file:
                with suppress(Rejected):  # An earlier attempt may have explained other buttons.
                    await self._rewrite(session, room, event, message)
        return f"{room.id} {event}"

    async def _in_thread(self, room: str, to: Address) -> Json:
        if not to.thread:
            return {}
        if to.chat != room:
            try:
                await self._api.get("rooms", room, "event", to.thread)
            except NotFound:  # The direct chat has moved to another room.
                return {}
        fallback = {"is_falling_back": True, "m.in_reply_to": {"event_id": to.thread}}
        return {"m.relates_to": {"rel_type": "m.thread", "event_id": to.thread} | fallback}

    async def _post(self, session: Session, room: Room, content: Json, key: str) -> str:
        kind = "m.room.message"
        if room.encryption is not None:
            kind = "m.room.encrypted"
            content = await session.encryption.seal(room.id, room.encryption, room.readers, content)
        return await session.login.emit(room.id, "send", kind, key, body=content | {KEY: key})

    async def _find(self, login: Login, room: str, message: Outgoing) -> str | None:
        """An earlier attempt that arrived. Later ones wait behind it, so it is among our last."""
        # A transaction id does not outlive its device, nor on Dendrite the server's process.
        if message.maybe_sent_since is None:
            return None
        ours = json.dumps({"senders": [login.user]})
        page = await self._api.get("rooms", room, "messages", dir="b", limit=100, filter=ours)
        same = (event for event in page["chunk"] if event["content"].get(KEY) == message.key)
        return next((str(event["event_id"]) for event in same), None)

    async def _upload(self, room: Room, path: Path, caption: str) -> Json:
        data = await read_file(path)
        media_type = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
        content = {
            "msgtype": "m.image" if media_type in PHOTO_TYPES else "m.file",
            "body": caption or path.name,
            "filename": path.name,
            "info": {"mimetype": media_type, "size": len(data)},
            "m.mentions": {},
        }
        if room.encryption is None:
            return content | {"url": await self._api.upload(data, media_type)}
        sealed, file = await asyncio.to_thread(encrypt_attachment, data)
        url = await self._api.upload(sealed, "application/octet-stream")
        return content | {"file": file | {"url": url}}

    async def edit(self, message_id: str, message: Outgoing) -> None:
        session, (place, _, event) = await self._open(), message_id.partition(" ")
        if not message.silent:  # First, so that a used button does nothing while it is still shown.
            await buttons.retire(session.login, place, event, message.buttons)
        self._allowance.give_way(self._host.now())
        room = await session.rooms.for_editing(message.to.chat, place)
        await self._rewrite(session, room, event, message)
        await buttons.remove_retired(session.login, place, event)

    async def _rewrite(self, session: Session, room: Room, event: str, message: Outgoing) -> None:
        found = await self._api.get("rooms", room.id, "event", event)
        if not (original := await session.encryption.open(room.id, found) or found)["content"]:
            raise Rejected(tr("the message has been deleted"))
        legend = buttons.legend(await buttons.show(session.login, room, event, message))
        new = dialect.content_of(message.part, legend, silent=message.silent)
        is_same = all(original["content"].get(key) == value for key, value in new.items())
        if is_same and "m.replace" not in found.get("unsigned", {}).get("m.relations", {}):
            return
        content = {
            "msgtype": new["msgtype"],
            "body": f"* {new['body'][:200]}",  # for apps that know no edits
            "m.mentions": {},
            "m.new_content": new,
            "m.relates_to": {"rel_type": "m.replace", "event_id": event},
        }
        await self._post(session, room, content, secrets.token_hex(12))

    async def delete(self, to: Address, message_id: str) -> None:
        self._allowance.give_way(self._host.now(), LEFT_TO_DELETE)
        await buttons.redact((await self._open()).login, *message_id.split(" ", 1))

    async def typing(self, to: Address) -> None:
        await borrow_token(self._api, self._account, self._host)
        self._me = self._me or (await self._api.get("account", "whoami"))["user_id"]
        room = to.chat
        if room.startswith("@"):
            room = await Login(self._api, self._host, self._me, "").get(room_of(room))
        if room:
            self._typing_in.add(room)
            await self._type(room, {"typing": True, "timeout": 6000})

    async def _type(self, room: str, state: Json) -> None:
        await self._api.put("rooms", room, "typing", self._me, body=state)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        await borrow_token(self._api, self._account, self._host)
        file = json.loads(attachment.handle)
        data = await self._api.download(str(file.get("url")), limit)
        return await asyncio.to_thread(open_file, data, file) if "key" in file else data

    async def close(self) -> None:
        await self._api.close()
