"""The Bot API through aiogram's session, and what its errors mean to the gateway."""

import re
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any

import aiohttp
import orjson

from channels import network
from channels.contract import (
    ChatGone,
    ChatMoved,
    OutcomeUnknown,
    Rejected,
    RetryLater,
    TokenRefused,
)
from channels.lazy import deferring
from channels.transfer import fetch, intercepted, reaching
from channels.words import tr

with deferring(
    "aiogram", "aiogram.types", "aiogram.methods", "aiogram.enums", then_whole="aiogram.types"
):
    import aiogram.exceptions as errors
    from aiogram.client.session.aiohttp import AiohttpSession
    from aiogram.client.session.base import BaseSession
    from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
    from aiogram.methods.base import TelegramMethod
    from aiogram.types.input_file import FSInputFile as FSInputFile

ONE_POLLER = "a second instance is polling with this token, or a webhook is set"

_CLOSED = re.compile(
    r"(chat|thread) not found|TOPIC_(CLOSED|DELETED)|CHAT_(WRITE_FORBIDDEN|RESTRICTED)"
    r"|no write access|rights to send (text|a message)|need administrator rights|was deactivated",
    re.IGNORECASE,
)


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


@cache
def _bare(method: str) -> Call:
    call = Call.model_construct()
    call._name = method
    return call


class _Codec(AiohttpSession):
    """aiogram's forms and errors, without its connections, which know of no HTTP proxy.

    Its default JSON reader stays: orjson refuses a whole batch for half an emoji.
    """

    def __init__(self) -> None:
        BaseSession.__init__(self)


class Api:
    def __init__(self, token: str, url: str | None) -> None:
        if not re.fullmatch(r"\d+:[\w-]+", token, re.ASCII):
            problem = "is malformed" if token else "is missing"
            raise ValueError(f"the token {problem}; @BotFather gives one like 123456:ABC-def")
        self._server = TelegramAPIServer.from_base(url) if url else PRODUCTION
        self._codec = _Codec()
        # All that the codec reads of a Bot, whose import would load every method's model.
        self._bot: Any = SimpleNamespace(token=token)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return network.session()

    async def call(self, method: str, timeout: Any = 30, /, **params: Any) -> Any:
        """Try once. Raises the send errors."""
        params = {name: value for name, value in params.items() if value is not None}
        url, call = self._server.api_url(self._bot.token, method), _bare(method)
        if "document" in params:
            body: Any = self._codec.build_form_data(self._bot, call.model_copy(update=params))
        else:  # A form is slower to write.
            body = aiohttp.BytesPayload(orjson.dumps(params), content_type="application/json")
        async with reaching("Telegram", timeout, url), self._session.post(url, data=body) as reply:
            text = await reply.text("utf-8", "replace")
        try:
            return self._codec.check_response(self._bot, call, reply.status, text).result
        except errors.AiogramError as error:
            raise _send_error(error, reply.status) from None

    async def download(self, path: str, limit: int) -> bytes:
        return await fetch("Telegram", self._server.file_url(self._bot.token, path), limit)

    async def close(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()


def _send_error(error: errors.AiogramError, status: int) -> Exception:
    match error:
        case errors.TelegramRetryAfter():
            return RetryLater(
                tr("{platform} asked us to wait", platform="Telegram"), error.retry_after
            )
        case errors.TelegramMigrateToChat():
            return ChatMoved(str(error.migrate_to_chat_id))
        case errors.TelegramUnauthorizedError() | errors.TelegramNotFound():
            return TokenRefused(tr("Telegram refused the token; check it with @BotFather"))
        case errors.TelegramConflictError():
            return RetryLater(f"{ONE_POLLER} ({error.message})", 5)
        case errors.TelegramForbiddenError():
            return ChatGone(error.message)
        case errors.TelegramBadRequest() if _CLOSED.search(error.message):
            return ChatGone(error.message)
        case errors.TelegramBadRequest() | errors.TelegramEntityTooLarge():
            return Rejected(error.message)
        case errors.ClientDecodeError() if status == 413:
            return Rejected(tr("the server or proxy in front of Telegram takes nothing so large"))
        case errors.ClientDecodeError() if 400 <= status < 500:  # Its text quotes the response.
            return intercepted("Telegram", status)
        case errors.ClientDecodeError():
            return OutcomeUnknown(
                tr("Telegram's answer was not readable (HTTP {status})", status=status)
            )
    return OutcomeUnknown(str(error))
