"""Who the bot is on its homeserver, and what it stores as that account."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from channels.contract import LASTING, Account, Host, Rejected, RetryLater, TokenRefused
from channels.matrix.allowance import Allowance
from channels.matrix.api import Api, TokenExpired
from channels.transfer import Json
from channels.words import tr


@dataclass(frozen=True)
class Login:
    api: Api
    host: Host
    user: str
    device: str
    proof: Json | None = field(default=None, repr=False)  # the password, as a request gives it
    allowance: Allowance = field(default_factory=Allowance)

    async def emit(self, room: str, *path: str, body: Json) -> str:
        """Put an event in a room, and return its id."""
        self.allowance.spend(self.host.now())
        try:
            return str((await self.api.put("rooms", room, *path, body=body))["event_id"])
        except RetryLater as error:
            if error.after is not None:
                self.allowance.exhaust(self.host.now())
            raise

    def key(self, name: str) -> str:
        """Another account under the same channel name starts afresh."""
        return f"{name} {self.user}"

    async def get(self, name: str) -> Any:
        return await self.host.look_up(self.key(name))

    async def put(self, values: Json) -> None:
        await self.host.accept([], {self.key(name): value for name, value in values.items()})


async def log_in(api: Api, account: Account, host: Host) -> Login:
    """With a password, the bot keeps one device until that is signed out."""
    if not uses_password(account):
        me = await api.get("account", "whoami")
        return Login(api, host, me["user_id"], me.get("device_id", ""))
    key = _key(api, account)
    saved = await host.look_up(key) or {}
    if token := saved.get("token"):
        api.token = token
        try:
            me = await api.get("account", "whoami")
            return Login(api, host, me["user_id"], saved["device"], _proof(account))
        except TokenExpired:
            pass
        except TokenRefused:  # Apps may never again send keys to a device that they saw deleted.
            saved = {}
    if not saved:
        await host.remember(key, saved := {"device": secrets.token_hex(5).upper()})
    me = await by_password(api, account, {"device_id": saved["device"]})
    await host.remember(key, saved | {"token": api.token})
    return Login(api, host, me["user_id"], saved["device"], _proof(account))


async def borrow_token(api: Api, account: Account, host: Host) -> None:
    """For a node that does not hold the channel, and so must not log in."""
    if uses_password(account):
        api.token = (await host.look_up(_key(api, account)) or {}).get("token", "")


async def by_password(api: Api, account: Account, device: Json) -> Json:
    api.token = ""
    body = _proof(account) | {"initial_device_display_name": "Gateway"}
    try:
        me: Json = await api.post("login", body=body | device)
    except Rejected as error:
        advice = tr("{cause}; check `user` and `password`, or set a `token`", cause=error)
        raise TokenRefused(advice) from None
    api.token = me["access_token"]
    return me


def _proof(account: Account) -> Json:
    return {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": account.settings["user"]},
        "password": account.settings["password"],
    }


def uses_password(account: Account) -> bool:
    return bool(account.settings.get("user") and account.settings.get("password"))


def _key(api: Api, account: Account) -> str:
    return f"{LASTING}login {api.url} {account.settings['user']}"
