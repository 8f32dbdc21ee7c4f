"""One account's REST calls, each tried once, and the client that its socket needs."""

import asyncio
import json
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import aiohttp
import discord
from discord.gateway import DiscordClientWebSocketResponse
from discord.http import HTTPClient, Route

from channels import network
from channels.contract import (
    Account,
    ChatGone,
    OutcomeUnknown,
    Rejected,
    RetryLater,
    SendError,
    TokenRefused,
)
from channels.discord.limits import Limits
from channels.transfer import Json, intercepted, reaching
from channels.words import tr

UNKNOWN_MESSAGE, MISSING_PERMISSIONS = 10008, 50013
CONTENT_INTENT_FLAGS = 1 << 18 | 1 << 19  # approved, or switched on by a small bot
PAGE = 100

discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # We use no voice.
# orjson refuses a whole event for half an emoji.
discord.utils._from_json = json.loads  # type: ignore[assignment]


class Login(NamedTuple):
    client: discord.Client
    me: Json


class _Http(HTTPClient):
    """Opens the library's socket on our session, which knows of proxies."""

    def __init__(self, token: str) -> None:
        super().__init__(asyncio.get_running_loop())
        self.token = token
        self.session = network.session(
            headers={"User-Agent": self.user_agent},
            ws_response_class=DiscordClientWebSocketResponse,
        )

    async def ws_connect(self, url: str, *, compress: int = 0) -> aiohttp.ClientWebSocketResponse:
        return await self.session.ws_connect(url, max_msg_size=0, autoclose=False)


class Api:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._base = (account.api_url or Route.BASE).rstrip("/")
        self.limits = Limits()
        self._login: Login | None = None
        self._logging_in = asyncio.Lock()

    @cached_property
    def _http(self) -> _Http:
        return _Http(self._account.token)

    async def login(self) -> Login:
        async with self._logging_in:
            self._login = self._login or await self._log_in()
            return self._login

    async def _log_in(self) -> Login:
        try:
            me = await self.call(Route("GET", "/users/@me"))
        except (Rejected, OutcomeUnknown) as error:  # It says nothing of any chat or message.
            raise RetryLater(tr("cannot log in to Discord: {cause}", cause=error)) from error
        # The listener notices a mute socket itself, long before the library would.
        client = discord.Client(intents=discord.Intents(guilds=True), heartbeat_timeout=3600)
        client.loop, client.http = asyncio.get_running_loop(), self._http
        return Login(client, me)

    async def call(self, route: Route, timeout: float = 30, **options: Any) -> Any:
        """Try once, with aiohttp's options. Raises the send errors."""
        self.limits.check(route)
        url = self._base + route.url.removeprefix(Route.BASE)
        options["headers"] = {"Authorization": f"Bot {self._account.token}"}
        async with (
            reaching("Discord", timeout, url),
            self._http.session.request(route.method, url, **options) as response,
        ):
            body, text = None, await response.text("utf-8", "replace")
        self.limits.learn(route, response.headers)
        with suppress(ValueError):
            body = json.loads(text)
        if response.status == 204 or (response.ok and body is not None):
            return body
        said = body if isinstance(body, dict) else {}
        if response.status == 429:  # Without a body it is Cloudflare's, and bars every route.
            wait = float(said.get("retry_after") or response.headers.get("Retry-After", 60))
            raise self.limits.refused(route, wait, everything=said.get("global", not said))
        raise _send_error(response.status, said, route, is_upload="data" in options)

    async def history(self, channel: str, after: str) -> list[Json]:
        """The first hundred messages after an id, oldest first."""
        page = await self.call(messages(channel, "GET"), 10, params={"after": after, "limit": PAGE})
        with_ids = (m for m in page if isinstance(m, dict) and str(m.get("id")).isdecimal())
        return sorted(with_ids, key=lambda message: int(message["id"]))

    async def user(self, user: str, server: str | None) -> Json:
        """As a message's `mentions` would hold them."""
        if server is None:
            return dict(await self.call(Route("GET", "/users/{user}", user=user)))
        path = "/guilds/{guild_id}/members/{user}"
        member = await self.call(Route("GET", path, guild_id=server, user=user))
        return dict(member["user"], member=member)

    async def application(self) -> Json:
        found: Json = await self.call(Route("GET", "/oauth2/applications/@me"))
        return found

    async def close(self) -> None:
        self._login = None
        if http := vars(self).pop("_http", None):
            await http.session.close()


def messages(channel: str, method: str, message: str | None = None) -> Route:
    path = "/channels/{channel_id}/messages" + ("/{message}" if message else "")
    return Route(method, path, channel_id=channel, message=message)


def snowflake(moment: float) -> str:
    """The lowest id that a message sent at this time can have."""
    return str(max(0, int(moment * 1000) - discord.utils.DISCORD_EPOCH) << 22)


def may_read_content(application: Json) -> bool:
    return bool(application.get("flags", CONTENT_INTENT_FLAGS) & CONTENT_INTENT_FLAGS)


def token_refused() -> TokenRefused:
    return TokenRefused(tr("Discord refused the token; reset it in the Developer Portal"), 300)


def _send_error(status: int, said: Json, route: Route, is_upload: bool) -> SendError:
    if not 400 <= status < 500:
        return OutcomeUnknown(
            tr("{platform} answered HTTP {status}", platform="Discord", status=status)
        )
    if "message" not in said and status != 413:
        return intercepted("Discord", status)
    code = said.get("code")
    words = f"{str(said.get('message', 'too large'))[:200]} ({code or status})"
    reason = tr("{platform} said: {words}", platform="Discord", words=words)
    if status == 401 and not route.webhook_token:
        return token_refused()
    if is_upload and code == MISSING_PERMISSIONS:  # The chat may still take text.
        return Rejected(tr("the bot lacks the Attach Files permission here"))
    if status in (403, 404) and code != UNKNOWN_MESSAGE:
        return ChatGone(reason)
    return Rejected(reason)
