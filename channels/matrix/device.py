"""Our device: carries requests between the homeserver and nio's encryption machine."""

import asyncio
import json
import logging
import secrets
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from typing import Any

import nio

from channels.contract import Rejected, SendError, TokenRefused
from channels.malformed import MALFORMED
from channels.matrix.api import checked
from channels.matrix.identity import cross_sign, signed
from channels.matrix.login import Login
from channels.matrix.store import Store, pickled, room_key, usable
from channels.transfer import Json
from channels.words import tr

log = logging.getLogger(__name__)
logging.getLogger("nio").setLevel(logging.CRITICAL)  # It quotes malformed payloads, keys and all.

ONE_TIME = "signed_curve25519"
ENOUGH_KEYS = 25  # nio fills up to 50.
REPAIR_EVERY = 3600
_OFFERED = " offered"  # after the name of a room key whose device has yet to be found
BROKEN = (*MALFORMED, AssertionError, StopIteration, nio.EncryptionError)  # nio, on odd input


class _Sender(nio.crypto.Olm):  # type: ignore[misc]
    """Puts our signed keys in each message, so that apps can trust it without asking."""

    def __init__(self, keys: Json, store: Store) -> None:
        # Given our device's id, nio would leave out anyone's device that has the same.
        super().__init__(keys["user_id"], "", store)
        self._about_us = {"sender_device": keys["device_id"], "sender_device_keys": keys}

    def _olm_encrypt(self, session: Any, *rest: Any) -> Any:
        fuller = copy(session)
        fuller.encrypt = lambda text: session.encrypt(json.dumps(json.loads(text) | self._about_us))
        return super()._olm_encrypt(fuller, *rest)


class Device:
    def __init__(self, login: Login) -> None:
        self._login, self._api = login, login.api
        self._lock = asyncio.Lock()  # over each reading, changing and storing of keys
        self._repaired: dict[str, float] = {}
        self._checker: Any  # a machine whose changes are never stored
        self._keys: Json = {}
        self.curve = ""

    async def _machine(self) -> Any:
        return nio.crypto.Olm(self._login.user, self._login.device, await Store.open(self._login))

    async def open(self) -> None:
        """Make our keys if there are none, and see that the server has them."""
        user, device = self._login.user, self._login.device
        self._checker = olm = await self._machine()
        await olm.store.commit()
        self.curve = olm.account.identity_keys["curve25519"]
        self._keys = olm.share_keys()["device_keys"]
        known = await self._api.post("keys", "query", body={"device_keys": {user: []}})
        published = known.get("device_keys", {}).get(user, {}).get(device)
        if not device or (published and published["keys"] != self._keys["keys"]):
            raise TokenRefused(
                tr("the token belongs to another app's session; set `user` and `password` instead")
            )
        if not await self._login.get(current := f"current {device}"):
            if published:
                await self._withdraw_one_time_keys()
            await self.replenish(0, has_fallback=False)
            await self._login.put({current: True})
        if not published:  # Last, since an app that finds no one-time key leaves the device out.
            await self._api.post("keys", "upload", body={"device_keys": self._keys})
        if not published or len(published["signatures"][user]) < 2:
            try:
                await cross_sign(self._login, self._keys, known.get("master_keys", {}).get(user))
            except (Rejected, TokenRefused) as error:  # The server wants a person for it.
                log.warning("the device of %s stays unverified: %s", user, error)

    async def _withdraw_one_time_keys(self) -> None:
        """After a restore, the server may hand out keys that were made since the backup."""
        counts = await self._api.post("keys", "upload", body={})
        ours = {self._login.user: {self._login.device: ONE_TIME}}
        for _ in range(counts["one_time_key_counts"].get(ONE_TIME, 0)):
            await self._api.post("keys", "claim", body={"one_time_keys": ours})

    async def replenish(self, left: int, *, has_fallback: bool) -> None:
        """Others need one of these keys to begin a session with us."""
        if left > ENOUGH_KEYS and has_fallback:
            return
        async with self._lock:
            account = (olm := await self._machine()).account
            made = left + len(account.one_time_keys["curve25519"])  # An upload may have failed.
            account.shared, olm.uploaded_key_count = True, min(made, account.max_one_time_keys - 1)
            body, inner = olm.share_keys(), account._account  # nio has no fallback keys.
            if not has_fallback and not inner.fallback_key:
                inner.generate_fallback_key()
            for name, key in inner.fallback_key.items():
                fallback = {"key": key.to_base64(), "fallback": True}
                fallback = signed(fallback, account, olm.user_id, olm.device_id)
                body["fallback_keys"] = {f"{ONE_TIME}:{name}": fallback}
            olm.save_account()
            await olm.store.commit()
            try:
                await self._api.post("keys", "upload", body=body)
            except Rejected:  # The database has been set back, so the server's have the same ids.
                await self._withdraw_one_time_keys()
                await self._api.post("keys", "upload", body=body)
            olm.mark_keys_as_published()
            await olm.store.commit()

    async def peers(self, users: Collection[str]) -> list[Any]:
        """Their devices that can decrypt, without ours."""
        found = await self._api.post("keys", "query", body={"device_keys": {u: [] for u in users}})
        said = found.get("device_keys", {})
        peers = [self._peer(user, *each) for user in users for each in said.get(user, {}).items()]
        return [peer for peer in peers if peer]

    def _peer(self, user: str, device: str, keys: Json) -> Any:
        """If it has signed its keys. One at a time, since nio stops at an odd one."""
        known = self._checker.device_store = nio.crypto.DeviceStore()
        with suppress(*BROKEN):
            self._checker.handle_response(nio.KeysQueryResponse({user: {device: keys}}, {}))
            checked(known[user][device].curve25519)
            return known[user][device]

    async def share(self, room: str, key: Any, peers: list[Any]) -> None:
        """The key notes whom it went to: a device may have run out of one-time keys."""
        async with self._lock:
            olm = await self._reach(peers)
            olm.outbound_group_sessions[room], key.shared = key, False
            batches = list(olm.share_group_session_parallel(room, list(olm.device_store.users)))
            await olm.store.commit()
        for given, body in batches:
            await self._send(body)
            key.users_shared_with |= given

    async def _reach(self, peers: list[Any], *, to_repair: bool = False) -> Any:
        """A machine with a session to each that can have one."""
        olm = _Sender(self._keys, await Store.open(self._login))
        olm.wedged_devices = list(peers) if to_repair else []
        for peer in peers:
            olm.device_store[peer.user_id][peer.id] = peer
            await olm.store.fetch(peer.curve25519, to_send=True)
        if missing := olm.get_missing_sessions(list(olm.device_store.users)):
            wanted = {user: dict.fromkeys(ids, ONE_TIME) for user, ids in missing.items()}
            claimed = await self._api.post("keys", "claim", body={"one_time_keys": wanted})
            for peer in peers:
                with suppress(*BROKEN):
                    one = {peer.user_id: {peer.id: claimed["one_time_keys"][peer.user_id][peer.id]}}
                    olm.handle_response(nio.KeysClaimResponse(one, {}))
                await asyncio.sleep(0)  # A large room must not hold up the other chats.
        return olm

    async def _send(self, body: Json) -> None:
        await self._api.put("sendToDevice", "m.room.encrypted", secrets.token_hex(12), body=body)

    async def receive(self, event: Json) -> None:
        """Store the room key that an Olm message carries, in one commit with its session."""
        sealed, name, changes = nio.OlmEvent.from_dict(event), "", {}
        async with self._lock:
            store = (olm := await self._machine()).store
            await store.fetch(sealed.sender_key, to_send=False)
            with suppress(*BROKEN):
                opened, key = olm.decrypt_event(sealed), store.room_key
                name = room_key(key.room_id, sealed.sender, key.id) if key else ""
                # The first copy reads furthest back.
                if name and not any([await self._login.get(n) for n in (name, name + _OFFERED)]):
                    about = opened.source.get("sender_device_keys")
                    changes[name + _OFFERED] = pickled(key), key.sender_key, key.ed25519, about
            if store.used:
                await store.commit(changes)
        if changes:
            await self.room_key(name, sealed.sender)
        elif not store.used:
            with suppress(SendError):
                await self._repair(sealed.sender, sealed.sender_key)

    async def room_key(self, name: str, sender: str) -> str | None:
        """nio takes a key from anyone. We use it once we find it is from a device of its sender.

        Their server may be down or behind when it arrives, so each use asks again until then.
        """
        if saved := await self._login.get(name):
            return str(saved)
        if not (offered := await self._login.get(name + _OFFERED)):
            return None
        key, curve, signing, about = offered
        peers = []
        with suppress(SendError, *BROKEN):
            if about:  # The device may have signed out since.
                peers = [self._peer(sender, about["device_id"], about)]
            else:
                peers = await self.peers([sender])
        if (curve, signing) not in [(peer.curve25519, peer.ed25519) for peer in peers if peer]:
            return None
        await self._login.put({name: key, name + _OFFERED: None})
        return str(key)

    async def _repair(self, user: str, curve: str) -> None:
        """Any message over a new session makes the other side use that one."""
        if self._repaired.get(curve, 0) < (now := self._login.host.now()) - REPAIR_EVERY:
            self._repaired[curve] = now
            await self._login.put({usable(self._login, curve): None})
            peers = [peer for peer in await self.peers([user]) if peer.curve25519 == curve]
            async with self._lock:
                olm = await self._reach(peers, to_repair=True)
                await olm.store.commit()
            for message in olm.outgoing_to_device_messages:
                await self._send(message.as_dict())
