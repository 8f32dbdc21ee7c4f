"""Chats whose id has changed, so that a config that names the old id still applies."""

from automation import state
from automation.db import Tx
from channels.contract import Address

_TO, _FROM = "moved-to:", "moved-from:"


def record(tx: Tx, old: Address, new: Address) -> None:
    state.put(tx, f"{_TO}{old}", new.chat)
    state.put(tx, f"{_FROM}{new}", old.chat)


def current(tx: Tx, address: Address) -> Address:
    chat = state.get(tx, f"{_TO}{address.channel}:{address.chat}")
    return address._replace(chat=chat) if chat else address


def former_chat(tx: Tx, channel: str, chat: str) -> str | None:
    former: str | None = state.get(tx, f"{_FROM}{channel}:{chat}")
    return former


def every_old_address(tx: Tx) -> list[Address]:
    return [Address.parse(key.removeprefix(_TO)) for key in state.under(tx, _TO)]
