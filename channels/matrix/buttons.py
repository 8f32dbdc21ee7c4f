"""Reactions stand in for buttons: the bot puts each label under its message, to be tapped.

A reaction cannot be encrypted. So in an encrypted room it is a number, which the message explains.
"""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2s

from channels.contract import LASTING, Button, Outgoing, Rejected
from channels.matrix.api import checked
from channels.matrix.login import Login
from channels.matrix.rooms import Room
from channels.transfer import Json
from channels.words import tr

KEPT_FOR = 365 * 86_400
HOW_TO_ANSWER = tr("Tap a reaction below:")
_PREFIX = f"{LASTING}buttons "
_KEYCAP = "\ufe0f\u20e3"


def keys_of(room: Room, buttons: Sequence[Button], earlier: Json | None = None) -> Json:
    """Each label's reaction. A number keeps its meaning when other buttons go."""
    keys = dict(earlier or {})
    for label, _ in buttons:
        number = "".join(digit + _KEYCAP for digit in str(len(keys) + 1))
        keys.setdefault(label, label if room.encryption is None else number)
    return keys


def legend(keys: Json) -> str:
    """It stays when the buttons go: that saves an edit, and explains the person's own reaction."""
    lines = [f"{key} {label}" for label, key in keys.items() if key != label]
    return "\n".join([HOW_TO_ANSWER, *lines]) if lines else ""


async def show(login: Login, room: Room, event: str, message: Outgoing) -> Json:
    """Returns the keys of all that it has had. After a failure it goes on where that stopped."""
    saved = await login.get(name := _name(room.id, event)) or {}
    if not (saved or message.buttons):
        return {}
    keys = keys_of(room, message.buttons, saved.get("keys"))
    wanted = {keys[label]: command for label, command in message.buttons}
    shown: Json = saved.get("shown", {})  # the id of our reaction, by key

    async def store(*, ready: bool = saved.get("ready", False)) -> None:
        record = {"keys": keys, "commands": wanted, "shown": shown, "ready": ready}
        await login.put({name: record | {"chat": message.to.chat, "at": login.host.now()}})

    await store()
    for key in [key for key in wanted if key not in shown]:
        body = {"m.relates_to": {"rel_type": "m.annotation", "event_id": event, "key": key}}
        with suppress(Rejected):  # The room forbids reactions, and the text has arrived.
            path = "send", "m.reaction", _transaction(event, key)
            shown[key] = await login.emit(room.id, *path, body=body)
            await store()
    await store(ready=True)
    return keys


async def retire(login: Login, room: str, event: str, kept: Sequence[Button]) -> None:
    if saved := await login.get(name := _name(room, event)):
        keys = {saved["keys"].get(label) for label, _ in kept}
        commands = {key: command for key, command in saved["commands"].items() if key in keys}
        if commands != saved["commands"]:
            await login.put({name: saved | {"commands": commands}})


async def remove_retired(login: Login, room: str, event: str) -> None:
    """Each only while the rate is to spare. The gateway calls again for the rest."""
    if not (saved := await login.get(name := _name(room, event))):
        return
    for key in [key for key in saved["shown"] if key not in saved["commands"]]:
        login.allowance.give_way(login.host.now())
        with suppress(Rejected):
            await redact(login, room, saved["shown"][key])
        del saved["shown"][key]
        await login.put({name: saved})
    if not saved["commands"]:
        await login.put({name: None})


async def is_being_sent(login: Login, room: str, event: Json) -> bool:
    """For a tap that comes while the other labels wait out a rate limit: the gateway knows a
    message only once its send has ended."""
    if event["type"] != "m.reaction":
        return False
    saved = await login.get(_name(room, event["content"]["m.relates_to"]["event_id"]))
    return bool(saved and not saved["ready"])


async def command_of(login: Login, room: str, reaction: Json) -> tuple[str, str] | None:
    """With the chat to which its message was sent."""
    saved = await login.get(_name(room, reaction["event_id"]))
    command = saved and saved["commands"].get(reaction["key"])
    return (command, saved.get("chat", room)) if command else None


async def forget_old(login: Login) -> None:
    saved, oldest = await login.host.recall(_PREFIX), login.host.now() - KEPT_FOR
    await login.host.accept([], {key: None for key in saved if saved[key]["at"] < oldest})


async def redact(login: Login, room: str, event: str) -> None:
    await login.emit(room, "redact", event, _transaction(event), body={})


def _name(room: str, event: str) -> str:
    return f"{_PREFIX}{room} {checked(event)}"


def _transaction(*parts: str) -> str:
    return blake2s(" ".join(parts).encode(), digest_size=12).hexdigest()
