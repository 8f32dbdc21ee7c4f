"""One account's calls to its homeserver, each tried once."""

import json
import re
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from channels import network
from channels.contract import (
    ChatGone,
    OutcomeUnknown,
    Rejected,
    RetryLater,
    SendError,
    TokenRefused,
)
from channels.transfer import FILE_SECONDS, Json, fetch, intercepted, reaching
from channels.words import tr

_MEDIA = re.compile(r"mxc://(\w[\w.:-]*|\[[\w:]+\](?::\d+)?)/([\w-]+)", re.ASCII)
_API_PATH = re.compile(r"(?<!/)/_matrix(/.*)?$")  # People copy it along with the address.
_ID = re.compile(r"[!-~]{1,255}")


def checked(identifier: str) -> str:
    """One from an event's content. A URL or a database that refused it would stop the sync."""
    if not _ID.fullmatch(identifier):
        raise ValueError("not an id")
    return identifier


class NotFound(Rejected):
    """The room has no such event or state."""


class ProofNeeded(Rejected):
    """The server wants more than the token for this, and goes on under `session`."""

    session: str | None = None


class TokenExpired(TokenRefused):
    """Unlike after signing out, the server still has the device."""


class Api:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = _API_PATH.sub("", str(URL(url)).rstrip("/")), token

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return network.session()

    async def get(self, *path: str, timeout: float = 30, **params: str | int) -> Any:
        return await self.request("GET", _client(path), timeout, params=params)

    async def put(self, *path: str, body: Json) -> Any:
        return await self.request("PUT", _client(path), 30, json=body)

    async def post(self, *path: str, body: Json) -> Any:
        return await self.request("POST", _client(path), 30, json=body)

    async def request(self, method: str, path: str, seconds: float, **options: Any) -> Any:
        """With aiohttp's options. Raises the send errors."""
        url = URL(f"{self.url}/_matrix/{path}", encoded=True)
        headers = options.pop("headers", {}) | self._authorization
        async with (
            reaching("Matrix", seconds, url),
            self._session.request(
                method, url, headers=headers, allow_redirects=False, **options
            ) as response,
        ):
            body, text = None, await response.text("utf-8", "replace")
        with suppress(ValueError):
            body = json.loads(text)
        if response.status == 200 and body is not None:
            return body
        raise _send_error(response, body if isinstance(body, dict) else {})

    @property
    def _authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    async def upload(self, content: bytes, media_type: str) -> str:
        options = {"data": content, "headers": {"Content-Type": media_type}}
        try:
            stored = await self.request("POST", "media/v3/upload", FILE_SECONDS, **options)
        except ChatGone as refusal:  # Here M_FORBIDDEN means a quota or a barred type of file.
            raise Rejected(*refusal.args) from None
        return str(stored["content_uri"])

    async def download(self, address: str, limit: int) -> bytes:
        """Through our own homeserver, which alone gets the token."""
        if not (found := _MEDIA.fullmatch(address)):
            raise Rejected(tr("the file is not stored on Matrix"))
        url = f"{self.url}/_matrix/client/v1/media/download/{found[1]}/{found[2]}"
        home = URL(self.url).origin()
        return await fetch(
            "Matrix", url, limit, lambda hop: self._authorization if hop.origin() == home else {}
        )

    async def close(self) -> None:
        if session := vars(self).pop("_session", None):
            await session.close()


def _client(path: tuple[str, ...]) -> str:
    return "/".join(["client/v3", *(quote(part, safe="") for part in path)])


def _send_error(response: aiohttp.ClientResponse, said: Json) -> SendError:
    status, code = response.status, said.get("errcode")
    if status == 429:
        header = response.headers.get("Retry-After", "")
        wait = said.get("retry_after_ms", 0) / 1000 or (int(header) if header.isdecimal() else 5)
        return RetryLater(tr("{platform} asked us to wait", platform="Matrix"), wait)
    if status == 200 or status >= 500:
        return OutcomeUnknown(
            tr("{platform} answered HTTP {status}", platform="Matrix", status=status)
        )
    if status == 401 and "flows" in said:
        needed = ProofNeeded("the homeserver asks for proof of who this is")
        needed.session = said.get("session")
        return needed
    if code == "M_UNRECOGNIZED" and response.url.path.endswith(("/login", "/whoami")):
        return intercepted("Matrix", status)  # Every homeserver has these.
    if not code and status != 413:
        return intercepted("Matrix", status)
    if status == 401:
        refusal = TokenExpired if said.get("soft_logout") else TokenRefused
        return refusal(tr("Matrix refused the token; set a new one, or `user` and `password`"))
    words = f"{str(said.get('error', 'too large'))[:200]} ({code or status})"
    reason = tr("{platform} said: {words}", platform="Matrix", words=words)
    return {"M_FORBIDDEN": ChatGone, "M_NOT_FOUND": NotFound}.get(str(code), Rejected)(reason)
