"""What a device accepts and sends, with keys and payloads that no real client would make."""

import json
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
import vodozemac as olm
from aiohttp import web
from nio import Api
from nio.crypto import encrypt_attachment
from unpaddedbase64 import decode_base64, encode_base64

from channels.contract import (
    LASTING,
    Account,
    Address,
    Button,
    Outgoing,
    Part,
    Rejected,
    RetryLater,
)
from channels.matrix import buttons
from channels.matrix.api import Api as Requests
from channels.matrix.device import ONE_TIME, Device
from channels.matrix.encryption import Encryption, open_file
from channels.matrix.login import log_in
from channels.matrix.rooms import MEGOLM, Room
from channels.matrix.store import room_key
from tests.fakes.server import Server

ANA, BOT, ROOM = "@ana:a.test", "@bot:a.test", "!room:a.test"
OLM, SEALED = "m.olm.v1.curve25519-aes-sha2", "m.room.encrypted"


def canonical(value):
    return Api.to_canonical_json(value).encode()


class Ana:
    """Her device, and the bot's login to a server that knows it."""

    user, device, proof = BOT, "BOT", None

    def __init__(self, name="A"):
        self.api, self.stored, self.uploaded, self.account = self, {}, {}, olm.Account()
        self.name, self.time, self.host = name, 1e9, SimpleNamespace(now=lambda: self.time)
        self.curve = self.account.curve25519_key.to_base64()
        self.signing = self.account.ed25519_key.to_base64()
        keys = {f"curve25519:{name}": self.curve, f"ed25519:{name}": self.signing}
        self.keys = self.signed({"user_id": ANA, "device_id": name, "keys": keys})
        self.devices, self.one_time, self.sent, self.refuses = {name: self.keys}, {}, [], ""

    def signed(self, value):
        signature = self.account.sign(canonical(value)).to_base64()
        return value | {"signatures": {ANA: {f"ed25519:{self.name}": signature}}}

    def publish(self):
        self.account.generate_one_time_keys(1)
        (key,) = self.account.one_time_keys.values()
        self.account.mark_keys_as_published()
        self.one_time = {"k": self.signed({"key": key.to_base64()})}

    async def get(self, name):
        return self.stored.get(name)

    async def put(self, *values, body=None):
        if body is None and self.refuses == "commit":
            raise ConnectionError
        self.stored |= values[0] if body is None else {}
        self.sent += [body["messages"][ANA][self.name]] if values[0] == "sendToDevice" else []
        return {"event_id": "$reaction"}

    async def post(self, *path, body):
        self.uploaded |= body if path == ("keys", "upload") else {}
        if self.refuses == path[1]:
            raise RetryLater("wait")
        claimed = {ANA: {self.name: self.one_time}}
        return {"device_keys": {ANA: self.devices}, "one_time_keys": claimed}

    def room_key(self, on="fallback_keys", over=None, **changes):
        """Over a new session. Returns where it would be stored, too."""
        curve, signing = self.uploaded["device_keys"]["keys"].values()
        first, *_ = self.uploaded[on].values()
        keys = map(olm.Curve25519PublicKey.from_base64, (curve, first["key"]))
        self.group = group = olm.GroupSession()
        payload = {"type": "m.room_key", "sender": ANA, "keys": {"ed25519": self.signing}}
        payload |= {"recipient": BOT, "recipient_keys": {"ed25519": signing}}
        key = {"session_id": group.session_id, "session_key": group.session_key.to_base64()}
        payload["content"] = {"algorithm": MEGOLM, "room_id": ROOM} | key
        self.session = session = over or self.account.create_outbound_session(*keys)
        kind, sealed = session.encrypt(canonical(payload | changes)).to_parts()
        content = {"algorithm": OLM, "sender_key": self.curve}
        content["ciphertext"] = {curve: {"type": kind, "body": encode_base64(bytes(sealed))}}
        event = {"type": SEALED, "sender": ANA, "content": content}
        return event, room_key(ROOM, ANA, group.session_id)

    def writes(self, room=ROOM):
        """Without `sender_key` and `device_id`, which apps may leave out."""
        event = {"type": "m.room.message", "room_id": room, "content": {"body": "hi"}}
        content = {"ciphertext": self.group.encrypt(canonical(event)).to_base64()}
        content["session_id"] = self.group.session_id
        return {"type": SEALED, "sender": ANA, "content": content}

    def reads(self):
        """The last that the bot sent to her device, over a new session."""
        sealed, curve = self.sent[-1]["ciphertext"][self.curve], self.sent[-1]["sender_key"]
        message = olm.AnyOlmMessage.from_parts(sealed["type"], decode_base64(sealed["body"]))
        theirs = olm.Curve25519PublicKey.from_base64(curve)
        return json.loads(self.account.create_inbound_session(theirs, message.to_pre_key())[1])


@pytest.fixture
async def pair():
    await (device := Device(ana := Ana())).open()
    return ana, device


async def test_a_room_key_must_come_from_its_senders_device_and_be_for_us(pair):
    ana, device = pair

    async def is_taken(**changes):
        event, name = ana.room_key(**changes)
        await device.receive(event)
        return name in ana.stored

    other = {"ed25519": olm.Account().ed25519_key.to_base64()}
    assert await is_taken()
    assert not await is_taken(sender=BOT) and not await is_taken(recipient=ANA)
    assert not await is_taken(keys=other) and not await is_taken(recipient_keys=other)
    ana.devices = {}  # She has signed out.
    assert not await is_taken()
    assert not await is_taken(sender_device_keys=ana.keys | {"changed": True})
    assert await is_taken(sender_device_keys=ana.keys)

    # A sync that is read again does not set the session back.
    event, name = ana.room_key(sender_device_keys=ana.keys)
    await device.receive(event)
    del ana.stored[name]
    await device.receive(event)
    assert name not in ana.stored


async def test_a_message_waits_until_someone_can_be_given_its_key(pair):
    ana, device = pair
    encryption = Encryption(ana, device)
    ana.publish()
    key = ana.one_time["k"]
    for claimed in ({}, {"k": key | {"key": ana.curve}}):  # none, and a wrongly signed one
        ana.one_time = claimed
        with pytest.raises(RetryLater):
            await encryption.seal(ROOM, {}, [ANA], {"body": "hi"})
    ana.one_time = {"k": key}
    assert "ciphertext" in await encryption.seal(ROOM, {}, [ANA], {"body": "hi"})


async def test_odd_devices_do_not_keep_a_key_from_the_others():
    await (device := Device(ana := Ana(name=Ana.device))).open()  # Its id is the bot's, too.
    no_key = {"curve25519:C": "?", "ed25519:C": "?"}
    unreadable = {"user_id": ANA, "device_id": "C", "keys": no_key}
    unreadable["signatures"] = {ANA: {"ed25519:C": "?"}}
    ana.devices = {"B": {}, "C": unreadable, "D": 1} | ana.devices
    ana.publish()
    sealed = await Encryption(ana, device).seal(ROOM, {}, [ANA], {"body": "hi"})
    payload = ana.reads()
    assert payload["content"]["session_id"] == sealed["session_id"]
    assert payload["sender_device_keys"] == ana.uploaded["device_keys"]
    assert payload["sender_device"] == ana.device


async def test_a_key_is_replaced_by_the_rooms_rules(pair):
    ana, device = pair
    encryption = Encryption(ana, device)
    ana.publish()

    async def keys(count, **rules):
        sealed = [await encryption.seal(ROOM, rules, [ANA], {}) for _ in range(count)]
        return {each["session_id"] for each in sealed}

    (first,) = await keys(100)
    assert await keys(1, rotation_period_msgs=101) == {first}
    (second,) = await keys(1)
    ana.time += 7 * 86_400
    assert await keys(1, rotation_period_ms=10**10) == {second}
    assert len(await keys(1) | {first, second}) == len(ana.sent) == 3
    assert len(await keys(2, rotation_period_ms=None, rotation_period_msgs="1")) == 1


async def test_nothing_leaves_or_changes_without_its_commit(pair):
    ana, device = pair
    encryption, (event, name) = Encryption(ana, device), ana.room_key(on="one_time_keys")
    with pytest.raises(RetryLater):
        await encryption.seal(ROOM, {}, [ANA], {})
    ana.publish()
    ana.refuses = "commit"
    for step in (encryption.seal(ROOM, {}, [ANA], {}), device.receive(event)):
        with pytest.raises(ConnectionError):
            await step
    assert not ana.sent
    ana.refuses = ""
    await device.receive(event)
    assert name in ana.stored

    # That one-time key is now used up, and the session that wanted it is replaced, once an hour.
    for _ in "12":
        event, name = ana.room_key(on="one_time_keys")
        await device.receive(event)
        assert name not in ana.stored and len(ana.sent) == 1
    assert ana.reads()["type"] == "m.dummy"


async def test_keys_whose_upload_failed_are_offered_again(pair):
    ana, device = pair
    ana.refuses = "upload"
    with pytest.raises(RetryLater):
        await device.replenish(10, has_fallback=False)
    first, ana.refuses = dict(ana.uploaded), ""
    await device.replenish(10, has_fallback=False)
    assert ana.uploaded["fallback_keys"] == first["fallback_keys"]
    assert first["one_time_keys"].items() <= ana.uploaded["one_time_keys"].items()
    assert len(first["one_time_keys"]) == 40 and len(ana.uploaded["one_time_keys"]) <= 41


async def test_keys_that_clash_with_the_servers_replace_them(pair):
    """As after a database was set back by other means than `restore`."""
    ana, device = pair
    held, post = [3], ana.post

    async def server(*path, body):
        held[0] -= path[1] == "claim"
        if held[0] and path[1] == "upload" and body:
            raise Rejected("already exists")
        return await post(*path, body=body) | {"one_time_key_counts": {ONE_TIME: held[0]}}

    ana.post, ana.uploaded = server, {}
    await device.replenish(3, has_fallback=True)
    assert held == [0] and ana.uploaded["one_time_keys"]


async def test_a_key_is_kept_until_its_device_can_be_looked_up(pair):
    ana, device = pair
    encryption, devices = Encryption(ana, device), ana.devices
    for ana.devices, ana.refuses in (({}, ""), (devices, "query")):
        with suppress(RetryLater):
            await device.receive(ana.room_key()[0])
        assert await encryption.open(ROOM, message := ana.writes()) is None
        ana.devices, ana.refuses = devices, ""
        assert (await encryption.open(ROOM, message))["content"] == {"body": "hi"}


async def test_a_message_waits_for_a_reader_who_has_no_device(pair):
    ana, device = pair
    ana.devices = {}
    with pytest.raises(RetryLater):
        await Encryption(ana, device).seal(ROOM, {}, [ANA, BOT], {})
    assert "ciphertext" in await Encryption(ana, device).seal(ROOM, {}, [BOT], {})


async def test_a_restored_session_never_sends_though_it_is_heard_from(pair):
    ana, device = pair

    async def sends():
        await Encryption(ana, device).seal(ROOM, {}, [ANA], {})
        sealed = ana.sent[-1]["ciphertext"][ana.curve]
        return olm.AnyOlmMessage.from_parts(sealed["type"], decode_base64(sealed["body"]))

    await device.receive(ana.room_key()[0])
    await sends()
    ana.stored = {name: each for name, each in ana.stored.items() if name.startswith(LASTING)}
    ana.publish()
    new = (await sends()).to_pre_key().session_id()
    event, name = ana.room_key(over=ana.session)
    await device.receive(event)
    assert name in ana.stored
    message = (await sends()).to_pre_key()
    assert message and message.session_id() == new


@pytest.mark.parametrize("password", ["open-sesame", ""])
async def test_a_server_that_wants_the_password_for_an_identity(password):
    stored, seen = {}, []

    class Homeserver(Server):
        async def handle(self, request):
            seen.append((request.path.split("/")[-2], auth := (await request.json()).get("auth")))
            if "device_signing" in request.path and not auth:
                asked = {"flows": [{"stages": ["m.login.password"]}], "session": "s", "params": {}}
                return web.json_response(asked, status=401)
            return web.json_response({"device_keys": {}, "user_id": BOT, "access_token": "t"})

    async def accept(_, values):
        stored.update(values)

    async def look_up(name):
        return stored.get(name)

    async def whoami(*_):
        return {"user_id": BOT, "device_id": "BOT"}

    host = SimpleNamespace(accept=accept, look_up=look_up, remember=lambda *p: accept([], [p]))
    account = Account("matrix", "t", settings={"user": BOT, "password": password})
    async with Homeserver() as server:
        (api := Requests(server.url, "t")).get = whoami
        try:
            await Device(await log_in(api, account, host)).open()
        finally:
            await api.close()
    given = [(auth["session"], auth["password"]) for _, auth in seen if auth]
    assert given == [("s", password)] * bool(password)
    assert (("signatures", None) in seen) == bool(password)


async def test_a_key_opens_only_its_senders_messages_in_its_room(pair):
    ana, device = pair
    encryption = Encryption(ana, device)
    await device.receive(ana.room_key()[0])
    assert (await encryption.open(ROOM, ana.writes()))["content"] == {"body": "hi"}
    assert await encryption.open(ROOM, ana.writes() | {"sender": "@bo:a.test"}) is None
    assert await encryption.open(ROOM, ana.writes("!other:a.test")) is None


async def test_odd_olm_messages_stop_nothing_and_are_not_logged(pair, caplog):
    ana, device = pair
    caplog.set_level(logging.DEBUG)
    await device.receive(ana.room_key(content={"session_key": "sesame"})[0])
    for kind, body in ((0, ""), (1, ""), (1, "AAAA"), (2, "AAAA")):
        event, _ = ana.room_key()
        event["content"]["ciphertext"][device.curve] = {"type": kind, "body": body}
        await device.receive(event)
    assert "sesame" not in caplog.text and not any("room-key" in name for name in ana.stored)


async def test_stored_keys_keep_opening():
    """The file has the rows of an installed gateway, and what Ana's device sent it next."""
    saved = json.loads(Path(__file__).with_suffix(".json").read_text())
    (ana := Ana()).stored = saved["stored"]
    await (device := Device(ana)).open()
    assert ana.uploaded["device_keys"] == saved["device_keys"]
    await device.receive(saved["next_key"])
    opened = [await Encryption(ana, device).open(ROOM, event) for event in saved["messages"]]
    assert [event["content"]["body"] for event in opened] == ["old key", "new key"]


def test_a_changed_file_is_refused():
    sealed, file = encrypt_attachment(b"contents")
    assert open_file(sealed, file) == b"contents"
    for odd in ((sealed + b".", file), (sealed, file | {"iv": 1}), (sealed, file | {"key": {}})):
        with pytest.raises(Rejected):
            open_file(*odd)


async def test_a_number_keeps_its_meaning_when_other_buttons_go():
    login, room = Ana(), Room(ROOM, {}, [ANA])
    offered = [Button("Cancel 7", "/cancel 7"), Button("Cancel 8", "/cancel 8")]
    login.emit = AsyncMock(return_value="$reaction")
    message = Outgoing(Address("matrix", ANA), Part("jobs"), "key", tuple(offered))
    one, two = (await buttons.show(login, room, "$e", message)).values()
    keys = await buttons.show(login, room, "$e", replace(message, buttons=(offered[1],)))
    assert buttons.legend(keys).endswith(f"{two} Cancel 8")
    taps = [await buttons.command_of(login, ROOM, {"event_id": "$e", "key": k}) for k in (one, two)]
    assert taps == [None, ("/cancel 8", ANA)]
