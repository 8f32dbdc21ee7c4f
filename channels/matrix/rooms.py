"""Which rooms are direct chats, and who can read a room.

A direct chat's address is its person's id, never its room's. So when a room gains a third person,
that person's space stays theirs, and moves on to another room.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from channels.contract import LASTING, ChatGone, Rejected
from channels.matrix.api import NotFound
from channels.matrix.login import Login
from channels.transfer import Json
from channels.words import tr

MEMBER, ENCRYPTION = "m.room.member", "m.room.encryption"
CREATE, TOMBSTONE = "m.room.create", "m.room.tombstone"
MEGOLM = "m.megolm.v1.aes-sha2"


class Room(NamedTuple):
    id: str
    encryption: Json | None  # its rules, if it is encrypted
    readers: list[str]  # known only if it is


def room_of(person: str) -> str:
    """The name under which their direct chat's room is stored."""
    return f"{LASTING}direct {person}"


def record_of(room: str) -> str:
    """It has `invited` until the room is first read, then its `last` event and whose chat it is."""
    return f"{LASTING}room {room}"


def ends_privacy(event: Json, pair: tuple[str, str]) -> bool:
    """Whether this event shows that the room is no longer where these two talk alone."""
    if event["sender"] not in pair:  # A sync may not have shown their joining.
        return True
    if "state_key" not in event:
        return False
    kind, content = event["type"], event["content"]
    return bool(
        (kind == MEMBER and event["state_key"] not in pair)
        or kind == "m.room.third_party_invite"
        or kind == TOMBSTONE  # Apps hide a room that has been upgraded.
        or (kind == "m.room.join_rules" and content.get("join_rule") not in ("invite", "private"))
        or (kind == "m.room.history_visibility" and "world_readable" in content.values())
    )


def only_other(state: list[Json], me: str) -> str | None:
    """The one person who shares a room with us, if nobody else can read it."""
    other = next(
        (e["state_key"] for e in state if e["type"] == MEMBER and e["state_key"] != me), ""
    )
    return other if other and not any(ends_privacy(event, (me, other)) for event in state) else None


def is_being_opened(state: list[Json], me: str) -> bool:
    """A sync shows a room that we create before our invitation is in it."""
    return all(e["sender"] == me == e["state_key"] for e in state if e["type"] == MEMBER)


class Rooms:
    """Asks the server before each send, since a sync may be behind."""

    def __init__(self, login: Login) -> None:
        self._login, self._api = login, login.api
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def for_sending(self, chat: str) -> Room:
        if not chat.startswith("@"):
            return await self._group(chat)
        async with self._locks[chat]:
            room = await self._login.get(room_of(chat))
            if found := room and await self._direct(room, chat):
                return found
            await self._login.put({room_of(chat): (room := await self._create(chat))})
            return Room(room, {}, [chat])

    async def for_editing(self, chat: str, room: str) -> Room:
        if found := await (self._direct(room, chat) if chat.startswith("@") else self._group(room)):
            return found
        raise Rejected(tr("the chat is no longer private"))

    async def is_upgraded(self, room: str) -> bool:
        with suppress(Rejected):
            return bool(await self._api.get("rooms", room, "state", TOMBSTONE, ""))
        return False

    async def _direct(self, room: str, person: str) -> Room | None:
        record = await self._login.get(record_of(room)) or {}
        if record.get("person", person) != person:  # It was opened once, and is a group for good.
            return None
        state = await self._api.get("rooms", room, "state")
        if only_other(state, self._login.user) != person:
            return None
        if person not in _readers(state):
            raise ChatGone(tr("they have left the chat"))
        rules = next((event["content"] for event in state if event["type"] == ENCRYPTION), None)
        return Room(room, rules, [person])

    async def _group(self, room: str) -> Room:
        if not room.startswith("!"):
            raise Rejected(
                tr("'{id}' is not a Matrix room's id; !status shows a chat's address", id=room)
            )
        try:
            rules = await self._api.get("rooms", room, "state", ENCRYPTION, "")
        except NotFound:
            return Room(room, None, [])
        members = await self._api.get("rooms", room, "members", not_membership="leave")
        return Room(room, rules, _readers(members["chunk"]))

    async def _create(self, person: str) -> str:
        encrypted = {"type": ENCRYPTION, "state_key": "", "content": {"algorithm": MEGOLM}}
        body = {"preset": "trusted_private_chat", "is_direct": True, "invite": [person]}
        self._login.allowance.spend(self._login.host.now())
        made = await self._api.post("createRoom", body=body | {"initial_state": [encrypted]})
        return str(made["room_id"])


def _readers(state: Iterable[Json]) -> list[str]:
    members = (event for event in state if event["type"] == MEMBER)
    return [e["state_key"] for e in members if e["content"]["membership"] in ("join", "invite")]
