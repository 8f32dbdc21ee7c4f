"""Messages and files in encrypted rooms.

nio's Megolm sessions are used directly. Its machine escapes all but ASCII, so that a long message
outgrows an event, and forgets at a restart which messages it has seen.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import nio

from channels.contract import Rejected, RetryLater
from channels.matrix.device import BROKEN, Device
from channels.matrix.login import Login
from channels.matrix.rooms import MEGOLM
from channels.matrix.store import pickled, room_key, room_key_of
from channels.transfer import Json
from channels.words import tr

# Unless the room sets its own.
MESSAGES_PER_KEY, MILLISECONDS_PER_KEY = 100, 7 * 86_400_000


class _Key(nio.crypto.OutboundGroupSession):  # type: ignore[misc]
    """Never stored, so that no restart or restore can use one of its steps twice."""

    expired = False  # nio knows neither a room's rules nor who has left.

    def __init__(self, made_at: float) -> None:
        super().__init__()
        self.made_at, self.offered = made_at, set[tuple[str, ...]]()  # They may have it.


class Encryption:
    def __init__(self, login: Login, device: Device) -> None:
        self._login, self._device = login, device
        self._keys: dict[str, _Key] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def seal(self, room: str, rules: Json, readers: Collection[str], content: Json) -> Json:
        async with self._locks[room]:
            key = await self._shared_key(room, rules, await self._device.peers(readers))
            others = set(readers) - {self._login.user}
            if others and others.isdisjoint(user for user, _ in key.users_shared_with):
                # It would count as delivered, and stay unread.
                raise RetryLater(tr("the other homeserver did not hand over its keys"))
            event = {"type": "m.room.message", "room_id": room, "content": content}
            return {
                "algorithm": MEGOLM,
                "ciphertext": key.encrypt(nio.Api.to_canonical_json(event)),
                "session_id": key.id,
                "sender_key": self._device.curve,
                "device_id": self._login.device,
            } | {name: content[name] for name in ("m.relates_to",) if name in content}

    async def _shared_key(self, room: str, rules: Json, peers: list[Any]) -> _Key:
        key, now = self._keys.get(room), self._login.host.now()
        present = {(peer.user_id, peer.id, peer.curve25519, peer.ed25519) for peer in peers}
        if (
            key is None
            or key.offered - present  # Whoever has left must not read on.
            or key.message_count >= _rule(rules, "msgs", MESSAGES_PER_KEY)
            or (now - key.made_at) * 1000 >= _rule(rules, "ms", MILLISECONDS_PER_KEY)
        ):
            key = _Key(now)
            ours = nio.crypto.InboundGroupSession(key.session_key, "", "", room)  # to read quotes
            await self._login.put({room_key(room, self._login.user, key.id): pickled(ours)})
            self._keys[room] = key
        key.offered |= present
        if lacking := [p for p in peers if (p.user_id, p.id) not in key.users_shared_with]:
            await self._device.share(room, key, lacking)
        key.mark_as_shared()
        return key

    async def open(self, room: str, event: Json) -> Json | None:
        """The event as it was written, or None if we cannot read it."""
        if event["type"] != "m.room.encrypted":
            return event
        sealed = event["content"]
        with suppress(*BROKEN):
            name = room_key(room, event["sender"], sealed["session_id"])
            if not (saved := await self._device.room_key(name, event["sender"])):
                return None
            text, index = room_key_of(saved).decrypt(sealed["ciphertext"])
            if (inner := json.loads(text))["room_id"] == room:
                relation = {name: sealed[name] for name in ("m.relates_to",) if name in sealed}
                once = f"{sealed['session_id']}:{index}"  # In another event, it is a repeat.
                content = inner["content"] | relation
                return event | {"type": inner["type"], "content": content, "once": once}
        return None


def _rule(rules: Json, unit: str, usual: int) -> int:
    return period if isinstance(period := rules.get(f"rotation_period_{unit}"), int) else usual


def open_file(sealed: bytes, file: Json) -> bytes:
    with suppress(*BROKEN):
        keys = file["key"]["k"], file["hashes"]["sha256"], file["iv"]
        return bytes(nio.crypto.decrypt_attachment(sealed, *keys))
    raise Rejected(tr("the file cannot be decrypted"))
