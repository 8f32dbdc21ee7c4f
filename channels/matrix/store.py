"""Keeps nio's keys in the gateway's database.

nio cannot wait for a database. So each step gets a store of its own, with the keys that it needs,
and commits before anything that depends on them leaves. A step that fails has changed nothing.
"""

from typing import Any

import vodozemac
from nio import crypto

from channels.contract import LASTING
from channels.matrix.api import checked
from channels.matrix.login import Login
from channels.transfer import Json

PICKLE_KEY = bytes(32)  # A secret one would lie beside the database that it protects.
SESSIONS_KEPT = 5  # for each device


class Store:
    def __init__(self, login: Login, account: str | None) -> None:
        self._login, self._has_new_keys = login, False
        self._account = account_of(account) if account else None
        self._sessions, self._kept = crypto.SessionStore(), dict[str, list[Any]]()
        self.used: dict[str, Any] = {}  # Olm sessions, by the other device's curve key
        self.room_key: Any = None  # one that arrived, and has yet to be checked

    @classmethod
    async def open(cls, login: Login) -> "Store":
        return cls(login, await login.get(_device(login)))

    async def fetch(self, curve: str, *, to_send: bool) -> None:
        """The sessions with one device. They are stored with the last used first."""
        saved = await self._login.get(f"{_device(self._login)} {checked(curve)}") or ()
        kept = [crypto.Session(vodozemac.Session.from_pickle(each, PICKLE_KEY)) for each in saved]
        self._kept[curve] = kept
        if to_send:
            ids = await self._login.get(usable(self._login, curve)) or ()
            kept = [each for each in kept if each.id in ids][:1]
        self._sessions[curve].extend(kept)

    async def commit(self, more: Json | None = None) -> None:
        changes = dict(more or {})
        if self._has_new_keys:
            changes[_device(self._login)] = pickled(self._account)
        for curve, session in self.used.items():
            others = [each for each in self._kept[curve] if each.id != session.id]
            if others == self._kept[curve]:
                ids = await self._login.get(name := usable(self._login, curve)) or ()
                changes[name] = [session.id, *(each.id for each in others if each.id in ids)]
            kept = [session, *others][:SESSIONS_KEPT]
            changes[f"{_device(self._login)} {curve}"] = list(map(pickled, kept))
        await self._login.put(changes)

    # What nio calls. Devices are asked for at each send, and keys are never requested.

    load_inbound_group_sessions, load_device_keys = crypto.GroupSessionStore, crypto.DeviceStore
    load_outgoing_key_requests = dict

    def load_account(self) -> Any:
        return self._account

    def load_sessions(self) -> Any:
        return self._sessions

    def save_account(self, account: Any) -> None:
        """Read at the commit, since nio calls this before it uses up a one-time key."""
        self._account, self._has_new_keys = account, True

    def save_session(self, curve: str, session: Any) -> None:
        self.used[curve] = session

    def save_inbound_group_session(self, session: Any) -> None:
        self.room_key = session

    def save_device_keys(self, _: Any) -> None:
        pass

    def is_device_blacklisted(self, _: Any) -> bool:
        return False

    def is_device_verified(self, _: Any) -> bool:
        return True  # nio shares keys with no others.


def _device(login: Login) -> str:
    return f"{LASTING}device {login.device}"


def usable(login: Login, curve: str) -> str:
    """The ids of those that may send. A restore drops them, since it sets their keys back."""
    return f"may-send {login.device} {curve}"


def room_key(room: str, sender: str, session: str) -> str:
    """Where it is stored. It opens only what its own sender wrote."""
    return f"{LASTING}room-key {checked(room)} {sender} {checked(session)}"


def account_of(saved: str) -> Any:
    return crypto.OlmAccount(vodozemac.Account.from_pickle(saved, PICKLE_KEY))


def room_key_of(saved: str) -> Any:
    session = vodozemac.InboundGroupSession.from_pickle(saved, PICKLE_KEY)
    return crypto.InboundGroupSession("", "", "", "", session=session)


def pickled(keys: Any) -> str:
    """nio's own `pickle` takes only a passphrase, not a key."""
    inner = keys._account if isinstance(keys, crypto.OlmAccount) else keys._session
    return str(inner.pickle(PICKLE_KEY))
