"""Long polling that stores before it acknowledges, and sends that are tried once."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from channels.telegram import deferred  # noqa: F401

# isort: split
import orjson
from aiogram import Bot
from aiogram import exceptions as errors
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
from aiogram.methods import TelegramMethod
from aiohttp import ClientConnectorError

from channels import markdown
from channels.contract import (
    Account,
    Address,
    ChannelDown,
    ChatGone,
    ChatMoved,
    Host,
    OutcomeUnknown,
    Outgoing,
    Part,
    Rate,
    Rejected,
    RetryLater,
)
from channels.telegram.updates import read_update

POLL_SECONDS = 25
STALLED_AFTER = 35


class Call(TelegramMethod[Any]):
    """Any Bot API method, with its result left as JSON.

    aiogram's typed results cost more than the rest of a turn, and one update that fails their
    validation would hide its whole batch.
    """

    __returning__ = Any
    _name: str

    @property
    def __api_method__(self) -> str:  # type: ignore[override]
        return self._name


class Telegram:
    def __init__(self, account: Account) -> None:
        self._name = account.name
        api = TelegramAPIServer.from_base(account.api_url) if account.api_url else PRODUCTION
        self._bot = Bot(account.token, AiohttpSession(api=api, json_loads=orjson.loads))

    async def _call(self, method: str, patience: int = 30, /, **params: Any) -> Any:
        call = Call(**params)
        call._name = method
        return await self._bot(call, request_timeout=patience)

    async def listen(self, host: Host) -> None:
        try:
            me = await self._call("getMe")
            menu = [{"command": name, "description": text} for name, text in host.commands.items()]
            with suppress(errors.TelegramRetryAfter, errors.TelegramBadRequest):
                await self._call("setMyCommands", commands=menu)
            await self._poll(host, me)
        except (errors.TelegramUnauthorizedError, errors.TelegramNotFound) as error:
            raise ChannelDown(
                "Telegram refused the token; check it with @BotFather", 300
            ) from error
        except errors.TelegramConflictError as error:
            reason = "a second instance is polling with this token, or a webhook is set"
            raise ChannelDown(f"{reason} ({error.message})", 5) from error
        except errors.TelegramRetryAfter as error:
            raise ChannelDown("Telegram asked us to wait", error.retry_after) from error
        except errors.AiogramError as error:
            raise ChannelDown(f"polling failed: {error}") from error

    async def _poll(self, host: Host, me: dict[str, Any]) -> None:
        offset, wait = None, 0  # The first poll returns at once, to prove that polling works.
        while True:
            updates = await self._call(
                "getUpdates",
                STALLED_AFTER,
                offset=offset,
                timeout=wait,
                allowed_updates=["message", "callback_query"],
            )
            await host.accept([m for u in updates if (m := read_update(self._name, me, u))])
            await host.receiving()
            for update in updates:
                if press := update.get("callback_query"):
                    with suppress(errors.AiogramError):
                        await self._call("answerCallbackQuery", 3, callback_query_id=press["id"])
            # Ids restart after an idle week, so an offset is used once, to acknowledge.
            offset, wait = updates[-1]["update_id"] + 1 if updates else None, POLL_SECONDS

    def render(self, text: str) -> list[Part]:
        return markdown.for_telegram(text)

    def rates(self, to: Address) -> Sequence[Rate]:
        return Rate(to.chat, 3 if to.chat.startswith("-") else 1, burst=3), Rate("", 1 / 30)

    async def send(self, message: Outgoing) -> str:
        keys = [{"text": label, "callback_data": data} for label, data in message.buttons]
        sent = await self._write(
            "sendMessage",
            message.to,
            text=message.part.text,
            link_preview_options={"is_disabled": True},
            reply_markup={"inline_keyboard": [keys]} if keys else None,
        )
        return str(sent["message_id"])

    async def typing(self, to: Address) -> None:
        await self._write("sendChatAction", to, action="typing")

    async def _write(self, method: str, to: Address, **params: Any) -> Any:
        try:
            return await self._call(method, chat_id=to.chat, message_thread_id=to.thread, **params)
        except errors.AiogramError as error:
            raise _send_error(error) from error

    async def close(self) -> None:
        await (await self._bot.session.create_session()).close()  # type: ignore[attr-defined]


def _send_error(error: errors.AiogramError) -> Exception:
    match error:
        case errors.TelegramRetryAfter():
            return RetryLater("Telegram asked us to wait", error.retry_after)
        case errors.TelegramMigrateToChat():
            return ChatMoved(str(error.migrate_to_chat_id))
        case errors.TelegramUnauthorizedError():
            return RetryLater("Telegram refused the token")
        case errors.TelegramForbiddenError():
            return ChatGone(error.message)
        case errors.TelegramBadRequest() if "not found" in error.message:
            return ChatGone(error.message)
        case errors.TelegramBadRequest() | errors.TelegramEntityTooLarge():
            return Rejected(error.message)
        case _ if isinstance(error.__cause__, ClientConnectorError):
            return RetryLater("cannot reach Telegram")
    return OutcomeUnknown(str(error))
