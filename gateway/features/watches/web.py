"""A web address as a source: a feed if it answers with one, and otherwise a page."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import parsedate_to_datetime
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import orjson

from automation.refusal import Refusal
from automation.sources import feed, names, page
from automation.sources.contract import Busy, Look, Wanted
from channels.words import tr
from gateway.config.tools import ToolsConfig

if TYPE_CHECKING:
    from gateway.tools.download import Page

MOST_BYTES = 5_000_000
LONGEST_TEXT = 200_000  # of a page, which is stored to be compared
_META_CHARSET = re.compile(
    rb"""<meta[^>]{0,99}charset=["']?((?:utf-8|iso|windows|euc|gb|big5|shift|koi)[\w-]*)""", re.I
)
# A large feed takes seconds, and must not fill the threads that chats need.
_READERS = ThreadPoolExecutor(2, "watch")


class Web:
    """The cursor has the next request's `headers`, the body's `digest`, and a page's `lines`."""

    def __init__(self, settings: ToolsConfig, wanted: Wanted) -> None:
        self._settings, self._url = settings, wanted.name

    async def look(self, cursor: Any, now: float) -> Look:
        from gateway.tools.download import get

        allowed, timeout = self._settings.fetch_allow, self._settings.fetch_timeout
        got = await get(self._url, allowed, timeout, cursor and cursor["headers"], MOST_BYTES)
        if got.status == 304 and cursor:
            return Look([], cursor)
        if got.status != 200:
            cause = tr("the server answered {status}", status=got.status)
            raise Busy(cause, _seconds(got.headers.get("Retry-After", ""), now))
        return await asyncio.wrap_future(_READERS.submit(self._read, got, cursor, now))

    def _read(self, got: "Page", cursor: Any, now: float) -> Look:
        from gateway.tools.download import if_changed

        latest = {"headers": if_changed(got.headers), "digest": sha256(got.body).hexdigest()}
        if cursor and cursor["digest"] == latest["digest"]:
            return Look([], cursor | latest)
        was_page = cursor is not None and "lines" in cursor
        if (entries := _entries(got)) is not None:
            whole = entries[:-1] if got.cut else entries
            items = [feed.item(entry, got.url, _html_text) for entry in reversed(whole)]
            return Look([item for item in items if item.text], latest, baseline=was_page)
        if cursor and not was_page:
            raise Refusal(tr("it no longer answers with a feed"))
        lines = page.lines_of(_text(got))
        change = cursor and page.change(cursor["lines"], lines, names.shown(self._url), now)
        return Look([change] if change else [], latest | {"lines": lines})


def _entries(got: "Page") -> list[Any] | None:
    """Many feeds are served as HTML, so the body decides."""
    start = got.body[:1000].lower()
    if b"<html" in start and b"<rss" not in start and b"<feed" not in start:
        return None
    return feed.read(got.body, f"application/xml; charset={got.charset}".removesuffix("; charset="))


def _html_text(html: str) -> str:
    from automation.readable import readable

    return readable(html, "", LONGEST_TEXT, links=False) if "<" in html or "&" in html else html


def _text(got: "Page") -> str:
    if got.kind and not (got.kind.startswith("text/") or got.kind.endswith(("json", "xml"))):
        raise Refusal(tr("that is {kind}, not a page or a feed", kind=got.kind[:60]))
    text = _decoded(got)
    if "html" in got.kind:
        text = _html_text(text)
    elif got.kind.endswith("json"):  # A value to a line, so that a change is a short one.
        with suppress(ValueError, TypeError):
            layout = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS
            text = orjson.dumps(orjson.loads(text), option=layout).decode()
    if got.cut or len(text) > LONGEST_TEXT:
        raise Refusal(tr("the page is over 5 MB, or has over 200,000 characters of text"))
    if not text.strip():
        raise Refusal(tr("the page has no text; it may need JavaScript"))
    return text


def _decoded(got: "Page") -> str:
    """By the header, else by the page's own word, and only then by a guess."""
    from gateway.tools.extract import decoded

    declared = _META_CHARSET.search(got.body[:4096])
    if charset := got.charset or (declared and declared[1].decode()):
        with suppress(LookupError):
            return got.body.decode(charset, "replace")
    return decoded(got.body)[0]


def _seconds(retry_after: str, now: float) -> float:
    with suppress(ValueError, OverflowError):
        if retry_after.isdecimal():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - now
    return 0
