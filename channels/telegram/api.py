"""The Bot API through aiogram's session, and what its errors mean to the gateway."""

import re
from types import SimpleNamespace
from typing import Any

import aiogram.exceptions as errors
import orjson
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
from aiogram.methods.base import TelegramMethod
from aiohttp import ClientConnectorError

from channels.contract import (
    ChatGone,
    ChatMoved,
    OutcomeUnknown,
    Rejected,
    RetryLater,
    TokenRefused,
)
from channels.transfer import fetch

ONE_POLLER = "a second instance is polling with this token, or a webhook is set"

_CLOSED = re.compile(r"(chat|thread) not found|TOPIC_(CLOSED|DELETED)|rights to send text")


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


class Api:
    def __init__(self, token: str, url: str | None) -> None:
        if not re.fullmatch(r"\d+:[\w-]+", token, re.ASCII):
            problem = "is malformed" if token else "is missing"
            raise ValueError(f"the token {problem}; @BotFather gives one like 123456:ABC-def")
        server = TelegramAPIServer.from_base(url) if url else PRODUCTION
        # Callers bound their own calls. A shared limit would let them starve the poll.
        self._session = AiohttpSession(api=server, limit=0, json_loads=orjson.loads)
        # All that the session reads of a Bot, whose import would load every method's model.
        self._bot: Any = SimpleNamespace(token=token)

    async def call(self, method: str, patience: Any = 30, /, **params: Any) -> Any:
        """Try once. Raises the send errors."""
        call = Call(**{name: value for name, value in params.items() if value is not None})
        call._name = method
        try:
            return await self._session.make_request(self._bot, call, patience)
        except errors.AiogramError as error:
            raise _send_error(error) from error

    async def download(self, path: str, limit: int) -> bytes:
        return await fetch("Telegram", self._session.api.file_url(self._bot.token, path), limit)

    async def close(self) -> None:
        await (await self._session.create_session()).close()  # Its own `close` sleeps.


def _send_error(error: errors.AiogramError) -> Exception:
    match error:
        case errors.TelegramRetryAfter():
            return RetryLater("Telegram asked us to wait", error.retry_after)
        case errors.TelegramMigrateToChat():
            return ChatMoved(str(error.migrate_to_chat_id))
        case errors.TelegramUnauthorizedError() | errors.TelegramNotFound():
            return TokenRefused("Telegram refused the token; check it with @BotFather")
        case errors.TelegramConflictError():
            return RetryLater(f"{ONE_POLLER} ({error.message})", 5)
        case errors.TelegramForbiddenError():
            return ChatGone(error.message)
        case errors.TelegramBadRequest() if _CLOSED.search(error.message):
            return ChatGone(error.message)
        case errors.TelegramBadRequest() | errors.TelegramEntityTooLarge():
            return Rejected(error.message)
        case errors.ClientDecodeError():  # Its text quotes the response, messages included.
            return OutcomeUnknown("Telegram's answer was not readable")
        case _ if isinstance(error.__cause__, ClientConnectorError):
            return RetryLater("cannot reach Telegram")
        case _ if isinstance(error.__cause__, TimeoutError):
            return OutcomeUnknown("the connection stalled: Telegram did not answer in time")
    return OutcomeUnknown(str(error))
