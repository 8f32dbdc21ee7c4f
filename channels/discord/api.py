"""One account's REST calls: discord.py's client, with its own address and without retries."""

import asyncio
from typing import Any, NamedTuple

import aiohttp
import discord
from discord.http import HTTPClient, Route

from channels.contract import Account, ChatGone, OutcomeUnknown, Rejected, RetryLater
from channels.transfer import Json, reaching

UNKNOWN_MESSAGE, MISSING_PERMISSIONS = 10008, 50013
CONTENT_INTENT_FLAGS = 1 << 18 | 1 << 19  # approved, or switched on by a small bot

discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # We use no voice.


class TokenRefused(RetryLater):
    def __init__(self) -> None:
        super().__init__("Discord refused the token; reset it in the Developer Portal", 300)


class Login(NamedTuple):
    client: discord.Client
    me: Json


class _Http(HTTPClient):
    """The library's own base address is one for the whole process."""

    def __init__(self, base: str) -> None:
        trace = aiohttp.TraceConfig()
        trace.on_request_end.append(_no_retry)
        super().__init__(asyncio.get_running_loop(), http_trace=trace)
        self._base = base.rstrip("/")
        self.max_ratelimit_timeout = 0.001  # Raise rather than sleep: the outbox does the waiting.

    async def request(self, route: Route, **options: Any) -> Any:
        route.url = self._base + route.url.removeprefix(Route.BASE)
        return await super().request(route, **options)


async def _no_retry(_: object, __: object, ended: aiohttp.TraceRequestEndParams) -> None:
    if ended.response.status >= 500:
        ended.response.close()
        raise OutcomeUnknown(f"Discord answered HTTP {ended.response.status}")


class Api:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._login: Login | None = None
        self._logging_in = asyncio.Lock()

    async def login(self) -> Login:
        async with self._logging_in:
            self._login = self._login or await self._log_in()
            return self._login

    async def _log_in(self) -> Login:
        # The listener notices a mute socket itself, long before the library would.
        client = discord.Client(intents=discord.Intents(guilds=True), heartbeat_timeout=3600)
        client.loop = asyncio.get_running_loop()
        client.http = _Http(self._account.api_url or Route.BASE)
        try:
            async with reaching("Discord", 30):
                return Login(client, dict(await client.http.static_login(self._account.token)))
        except BaseException as error:
            await client.http.close()
            if isinstance(error, discord.LoginFailure):
                raise TokenRefused from error
            if isinstance(error, discord.DiscordException | OutcomeUnknown):
                raise RetryLater(f"cannot log in to Discord: {error}") from error
            raise

    async def call(self, route: Route, patience: float = 30, **options: Any) -> Any:
        """Try once. Raises the send errors."""
        client, _ = await self.login()
        try:
            async with reaching("Discord", patience):
                return await client.http.request(route, **options)
        except discord.RateLimited as error:
            raise RetryLater("Discord asked us to wait", error.retry_after) from error
        except discord.HTTPException as error:
            raise _send_error(error, route, "files" in options) from error

    async def history(self, channel: str, after: str) -> list[Json]:
        """The first hundred messages after an id, oldest first."""
        page = await self.call(messages(channel, "GET"), 10, params={"after": after, "limit": 100})
        return sorted(page, key=lambda message: int(message["id"]))

    async def application(self) -> Json:
        found: Json = await self.call(Route("GET", "/oauth2/applications/@me"))
        return found

    async def close(self) -> None:
        if self._login:
            await self._login.client.http.close()
            self._login = None


def messages(channel: str, method: str, message: str | None = None) -> Route:
    path = "/channels/{channel_id}/messages" + ("/{message}" if message else "")
    return Route(method, path, channel_id=channel, message=message)


def snowflake(moment: float) -> str:
    """The lowest id that a message sent at this time can have."""
    return str(max(0, int(moment * 1000) - discord.utils.DISCORD_EPOCH) << 22)


def may_read_content(application: Json) -> bool:
    return bool(application.get("flags", CONTENT_INTENT_FLAGS) & CONTENT_INTENT_FLAGS)


def _send_error(error: discord.HTTPException, route: Route, is_upload: bool) -> Exception:
    reason = f"Discord said: {error.text[:200]} ({error.code or error.status})"
    if error.status == 401 and not route.webhook_token:
        return TokenRefused()
    if error.status == 429:
        wait = float(error.response.headers.get("Retry-After", 60))
        return RetryLater("Discord asked us to wait", wait)
    if is_upload and error.code == MISSING_PERMISSIONS:  # The chat may still take text.
        return Rejected("the bot lacks the Attach Files permission here")
    if error.status in (403, 404) and error.code != UNKNOWN_MESSAGE:
        return ChatGone(reason)
    return Rejected(reason)
