"""Synapse on loopback, and people who use it through matrix-nio."""

import asyncio
import io
import json
import secrets
from contextlib import contextmanager

import nio

from tests.fakes.server import until
from tests.integration.programs import free_port, program, serving

SERVER, PASSWORD = "chat.test", "correct-horse"


@contextmanager
def synapse(folder):
    port, plenty = free_port(), {"per_second": 1000, "burst_count": 1000}
    listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"]}
    config = {
        "server_name": SERVER,
        "listeners": [listener | {"resources": [{"names": ["client"]}]}],
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "report_stats": False,
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "signing_key": f"ed25519 a_test {'A' * 43}",
        "macaroon_secret_key": "test",
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "presence": {"enabled": False},
        "caches": {"sync_response_cache_duration": 0},
        **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation"), plenty),
        "rc_login": dict.fromkeys(("address", "account"), plenty),
        "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), plenty),
        "rc_joins": {"local": plenty},
    }
    (folder / "synapse.yaml").write_text(json.dumps(config))
    with serving([program("synapse_homeserver", "synapse"), "-c", "synapse.yaml"], port, folder):
        yield f"http://127.0.0.1:{port}"


async def register(url, name, folder):
    client = nio.AsyncClient(url, store_path=str(folder))
    answer = await client.register(f"{name}{secrets.token_hex(3)}", PASSWORD)
    assert isinstance(answer, nio.RegisterResponse), answer
    return client


class Person:
    """Accepts every invitation, and keeps what the bot says."""

    def __init__(self, client, bot):
        self.client, self.id, self.bot = client, client.user_id, bot
        self.heard = []  # (room, event)
        client.add_event_callback(self._hear, nio.Event)
        client.add_event_callback(self._invited, nio.InviteMemberEvent)
        self._syncing = asyncio.create_task(
            client.sync_forever(10_000, {"room": {"timeline": {"limit": 200}}})
        )

    async def _hear(self, room, event):
        if event.sender == self.bot:
            self.heard.append((room.room_id, event))

    async def _invited(self, room, event):
        if event.state_key == self.id:
            await self.client.join(room.room_id)

    async def close(self):
        self._syncing.cancel()
        await asyncio.wait([self._syncing])
        await self.client.close()

    async def open(self, *, encrypted, direct=True, invite=None):
        state = [nio.EnableEncryptionBuilder().as_dict()] if encrypted else []
        invite = [self.bot] if invite is None else invite
        made = await self.client.room_create(is_direct=direct, invite=invite, initial_state=state)
        rooms, room = self.client.rooms, made.room_id
        await until(lambda: room in rooms and set(invite) <= set(rooms[room].users))
        await until(lambda: rooms[room].encrypted == encrypted)
        return room

    async def send(self, room, content, kind="m.room.message"):
        sent = await self.client.room_send(room, kind, content, ignore_unverified_devices=True)
        return sent.event_id

    async def asks(self, method, path, body=None):
        """What the server holds, which nio would decrypt."""
        headers = {"Authorization": f"Bearer {self.client.access_token}"}
        path, body = f"/_matrix/client/v3/{path}", body and json.dumps(body)
        answer = await self.client.send(method, path, body, headers)
        assert answer.status == 200
        return await answer.json()

    async def say(self, room, text, **more):
        return await self.send(room, {"msgtype": "m.text", "body": text} | more)

    async def upload(self, room, data):
        """The part of a message that says where its file is."""
        encrypt = self.client.rooms[room].encrypted
        at, keys = await self.client.upload(io.BytesIO(data), encrypt=encrypt, filesize=len(data))
        return {"file": keys | {"url": at.content_uri}} if keys else {"url": at.content_uri}

    async def react(self, room, event_id, key):
        relation = {"rel_type": "m.annotation", "event_id": event_id, "key": key}
        await self.send(room, {"m.relates_to": relation}, "m.reaction")

    def buttons(self, message):
        """The reactions that the bot still has under it."""
        gone = {event.redacts for event in self.events(nio.RedactionEvent)}
        shown = (event for event in self.events(nio.ReactionEvent) if event.event_id not in gone)
        return [event.key for event in shown if event.reacts_to == message.event_id]

    async def taps(self, message, key):
        await until(lambda: key in self.buttons(message))
        room = next(room for room, event in self.heard if event is message)
        await self.react(room, message.event_id, key)

    def events(self, kind, room=None):
        return [e for at, e in self.heard if isinstance(e, kind) and room in (at, None)]

    def texts(self, room=None):
        return [event.body for event in self.events(nio.RoomMessageText, room)]

    async def hears(self, words, room=None):
        texts = nio.RoomMessageText
        return (await until(lambda: [e for e in self.events(texts, room) if words in e.body]))[-1]

    def membership(self, room):
        changes = self.events(nio.RoomMemberEvent, room)
        return changes[-1].membership if changes else None
