"""One way to read a calendar, whether it is an ICS address or a CalDAV account."""

import asyncio
import re
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from yarl import URL

from automation.refusal import Refusal
from channels.words import tr
from gateway.config.accounts import CalendarAccount, web_address
from gateway.features.calendar import dav
from gateway.features.calendar.client import LARGEST, TIMEOUT, Client, check
from gateway.features.calendar.events import Period
from gateway.tools import download
from gateway.tools.documents import Documents

# Outlook answers a published calendar's address with an error page unless a browser is named.
FOR_OUTLOOK = f"Mozilla/5.0 (X11) Chrome/139.0.0.0 {download.HEADERS['User-Agent']}"

Version = dict[str, str]


class Contents(NamedTuple):
    version: Version  # to ask with next time
    texts: list[str] | None  # None if nothing has changed


class Calendar:
    def __init__(
        self, url: str, allowed: Sequence[str], client: Client | None = None, stays: bool = False
    ) -> None:
        """With no client, `url` is an ICS address from a chat, and only `allowed` is private."""
        self._url, self._allowed, self._client = web_address(url), allowed, client
        self._stays, self._has_login = stays, False
        self.own: Sequence[str] = ()  # its owner's mail addresses
        self._place: dav.Place | None = None
        self._is_file, self._tags = client is None, dav.CTAG

    @classmethod
    def of(cls, account: CalendarAccount, allowed: Sequence[str]) -> "Calendar":
        url = URL(account.url)
        own = f"[{url.raw_host}]" if ":" in str(url.host) else url.raw_host
        calendar = cls(account.url, (*allowed, f"{own}:{url.port}"), Client(account))
        calendar._has_login = account.user is not None
        calendar._is_file = url.path.lower().endswith(".ics") or "export" in url.query
        return calendar

    async def collections(self, tags: str = "") -> list[dav.Collection]:
        """Empty for an ICS address."""
        if self._is_file or not self._client:
            return []
        try:
            self._place = self._place or await dav.discover(self._client, URL(self._url))
            return await dav.collections(self._client, self._place, tags) if self._place else []
        except Refusal:
            was_found, self._place = self._place, None  # It may have moved.
            if was_found or self._has_login:
                raise
            return []  # A public file's server may refuse DAV in any way.

    async def read(self, period: Period, part: str = "") -> list[str]:
        """`part` names one of an account's calendars."""
        if found := await self.collections():
            return await self._texts(_called(part, found), period)
        if part:
            raise Refusal(f"that is a single calendar, so leave out '/{part}'")
        return (await self._read_file({})).texts or []

    async def read_if_changed(self, period: Period, known: Version | None) -> Contents:
        found = await self.collections(self._tags)
        if self._tags == dav.CTAG and not all(each.version for each in found):
            self._tags += dav.SYNC_TOKEN
            found = await self.collections(self._tags)
        if not found:
            return await self._read_file(known or {})
        version = {"tags": _digest(str(found).encode())}
        if version == known and all(each.version for each in found):
            return Contents(version, None)
        return Contents(version, await self._texts(found, period))

    async def _texts(self, found: list[dav.Collection], period: Period) -> list[str]:
        assert self._client
        return [text for each in found for text in await dav.texts(self._client, each, period)]

    async def writable(self, part: str) -> dav.Collection:
        if not (found := _called(part, await self.collections())):
            raise Refusal("that is an ICS address, which is read-only; adding needs CalDAV")
        if len(found) > 1:
            names = ", ".join(each.name for each in found)
            raise Refusal(f"give the calendar as ACCOUNT/NAME, where NAME is one of: {names}")
        return found[0]

    async def add(self, collection: dav.Collection, text: bytes) -> None:
        assert self._client
        await dav.add(self._client, collection, text)

    async def _read_file(self, known: Version) -> Contents:
        headers = {"Accept": "text/calendar, */*;q=0.5"}
        headers |= {name: value for name, value in known.items() if name.startswith("If-")}
        if "/owa/calendar/" in self._url:
            headers["User-Agent"] = FOR_OUTLOOK
        if self._client and self._has_login:
            reply = await self._client.request("GET", URL(self._url), headers)
        else:
            reply = await download.get(
                self._url, self._allowed, TIMEOUT, headers, LARGEST, self._stays
            )
        if reply.status == 304 and known:
            return Contents(known, None)
        check(reply)
        body, digest = await asyncio.to_thread(_unfolded, reply.body)
        version = download.if_changed(reply.headers) | {"digest": digest}
        if digest == known.get("digest"):
            return Contents(version, None)
        text = await Documents().text(body, reply.charset)
        if not re.match(r"(?i)\W*BEGIN:VCALENDAR", text):
            raise Refusal(
                tr("that address gives no calendar; use the ICS (iCal) address, or a CalDAV one")
            )
        if "END:VCALENDAR" not in text[-1000:].upper():
            raise Refusal(tr("the calendar is cut short"))
        self._is_file = True
        return Contents(version, [text])


def _called(part: str, found: list[dav.Collection]) -> list[dav.Collection]:
    named = [each for each in found if part.casefold() in ("", each.name.casefold())]
    if found and not named:
        raise Refusal(f"it has no '{part}'; it has: {', '.join(each.name for each in found)}")
    return named


def _unfolded(body: bytes) -> tuple[bytes, str]:
    """As bytes, since a fold may split a character. Some servers stamp each event at each GET."""
    body = re.sub(rb"\r?\n[ \t]", b"", body)
    return body, _digest(re.sub(rb"\nDTSTAMP[^\n]*", b"", body))


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:24]
