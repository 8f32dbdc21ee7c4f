"""One account's Web API calls, each tried once."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from channels.contract import Account, ChatGone, OutcomeUnknown, Rejected, RetryLater, TokenRefused
from channels.transfer import Json, reaching

BAD_TOKEN = {
    *("invalid_auth", "not_authed", "account_inactive"),
    *("token_revoked", "token_expired", "not_allowed_token_type"),
}
GONE = {
    *("channel_not_found", "not_in_channel", "is_archived", "user_not_found", "user_disabled"),
    *("thread_not_found", "cannot_reply_to_message", "restricted_action_thread_locked"),
}
UNSURE = {None, "internal_error", "fatal_error", "request_timeout", "service_unavailable"}


class Api:
    def __init__(self, account: Account) -> None:
        self._account = account
        self.url = (account.api_url or AsyncWebClient.BASE_URL).rstrip("/") + "/"

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession()

    def client(self, token: str | None) -> AsyncWebClient:
        # By default the library posts again after a dropped connection, which doubles messages.
        return AsyncWebClient(token, self.url, session=self._session, retry_handlers=[])

    @cached_property
    def _bot(self) -> AsyncWebClient:
        return self.client(self._account.token)

    @asynccontextmanager
    async def calling(
        self, patience: float = 30, token_key: str = "bot_token"
    ) -> AsyncIterator[AsyncWebClient]:
        """The client, with its failures turned into the send errors."""
        try:
            async with reaching("Slack", patience):
                yield self._bot
        except SlackApiError as error:
            raise _send_error(error.response, token_key) from error
        except SlackRequestError as error:
            raise RetryLater("the upload to Slack failed") from error

    async def socket_url(self) -> str:
        async with self.calling(token_key="app_token") as slack:
            opened = await slack.apps_connections_open(app_token=self._account.app_token)
        return str(opened["url"])

    async def pages(self, method: str, field: str, **params: Any) -> list[Json]:
        found: list[Json] = []
        params["limit"] = 200
        while True:
            async with self.calling(10) as slack:
                page = await slack.api_call(method, http_verb="GET", params=dict(params))
            found += page[field] or ()
            params["cursor"] = (page["response_metadata"] or {}).get("next_cursor")
            if not params["cursor"]:
                return found

    async def history(self, chat: str, thread: str | None, after: str) -> list[Json]:
        """Messages after a timestamp, oldest first. A thread's first message may come too."""
        method = "conversations.replies" if thread else "conversations.history"
        where = {"channel": chat} | ({"ts": thread} if thread else {})
        found = await self.pages(method, "messages", oldest=after, include_all_metadata=1, **where)
        return sorted(found, key=lambda message: float(message["ts"]))

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()


def _send_error(response: object, token_key: str) -> Exception:
    if not isinstance(response, AsyncSlackResponse):
        return OutcomeUnknown("Slack's answer could not be read")
    data = response.data if isinstance(response.data, dict) else {}
    code = data.get("error")
    if response.status_code == 429 or code in ("ratelimited", "rate_limited"):
        return RetryLater("Slack asked us to wait", float(response.headers.get("Retry-After", 30)))
    if response.status_code >= 500 or code in UNSURE:
        return OutcomeUnknown(f"Slack answered {code or f'HTTP {response.status_code}'}")
    if code in BAD_TOKEN:
        advice = "copy it from api.slack.com/apps"
        return TokenRefused(f"Slack refused `{token_key}` ({code}); {advice}")
    if code == "missing_scope":
        return Rejected(f"the Slack app lacks the scope {data.get('needed')}; add it and reinstall")
    return (ChatGone if code in GONE else Rejected)(f"Slack said: {code}")
