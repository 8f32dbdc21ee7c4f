"""The little of CalDAV (RFC 4791) that finds calendars, lists a period and adds an event."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple
from uuid import uuid4
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from yarl import URL

from automation.refusal import Refusal
from automation.times import DAY, local
from channels.words import tr
from gateway.features.calendar.client import Client, check
from gateway.features.calendar.events import Period
from gateway.tools.download import Page

NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav", "s": "http://calendarserver.org/ns/"}
_DECLARED = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMES.items())
PLACES = "<d:resourcetype/><c:calendar-home-set/><d:current-user-principal/>"
FACTS = "<d:resourcetype/><d:displayname/><c:supported-calendar-component-set/>"
# Either tells of a change. Radicale reads every event for each, so they are asked for sparingly.
CTAG, SYNC_TOKEN = "<s:getctag/>", "<d:sync-token/>"
XML = {"Content-Type": "application/xml; charset=utf-8"}


class Collection(NamedTuple):
    url: URL
    name: str
    version: str | None  # changes with any of its events; None if not asked for, or not given


class Place(NamedTuple):
    url: URL
    is_calendar: bool  # else it holds the user's calendars


async def discover(client: Client, url: URL) -> Place | None:
    """From a calendar's, a user's or a server's address. None if it is not CalDAV."""
    reply = await _properties(client, url, PLACES, 0)
    if reply.status != 207 and url.path == "/":
        reply = await _properties(client, url.with_path("/.well-known/caldav"), PLACES, 0)
    if reply.status == 401:  # Fastmail's root is a 404, which would hide the cause.
        check(reply)
    if reply.status != 207:
        return None
    for _ in range(2):
        facts = _tree(reply)
        if facts.find(".//d:resourcetype/c:calendar", NAMES) is not None:
            return Place(URL(reply.url), True)
        if home := facts.findtext(".//c:calendar-home-set/d:href", None, NAMES):
            return Place(_link(reply, home), False)
        if not (user := facts.findtext(".//d:current-user-principal/d:href", None, NAMES)):
            break
        reply = await _properties(client, _link(reply, user), PLACES, 0)
    return None


async def collections(client: Client, place: Place, tags: str) -> list[Collection]:
    """One request, which names no event."""
    wanted, found = FACTS + tags, []
    reply = await _properties(client, place.url, wanted, 0 if place.is_calendar else 1)
    for url, facts in _responses(reply):
        kinds = [kind.get("name") for kind in facts.iterfind(".//c:comp", NAMES)]
        is_calendar = facts.find(".//d:resourcetype/c:calendar", NAMES) is not None
        if is_calendar and "VEVENT" in (kinds or ["VEVENT"]):
            name, tag, token = (
                facts.findtext(f".//{key}", "", NAMES).strip()
                for key in ("d:displayname", "s:getctag", "d:sync-token")
            )
            last = url.path.rstrip("/").rpartition("/")[2]
            found.append(Collection(url, name or last, tag or token or None))
    if not found:
        raise Refusal(tr("that account has no calendar for events"))
    return sorted(found, key=lambda each: (each.name, str(each.url)))


async def texts(client: Client, collection: Collection, period: Period) -> list[str]:
    """With a day to spare, since the server places all-day events in a zone of its own."""
    start, end = (
        f"{local(at, None):%Y%m%dT%H%M%SZ}" for at in (period.start - DAY, period.end + DAY)
    )
    query = (
        f"<c:calendar-query {_DECLARED}><d:prop><d:getetag/><c:calendar-data/></d:prop><c:filter>"
        '<c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">'
        f'<c:time-range start="{start}" end="{end}"/>'
        "</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"
    )
    reply = await client.request("REPORT", collection.url, XML | {"Depth": "1"}, query.encode())
    tree = await asyncio.to_thread(_tree, reply)
    return [data.text for data in tree.iterfind(".//c:calendar-data", NAMES) if data.text]


async def add(client: Client, collection: Collection, text: bytes) -> None:
    headers = {"Content-Type": "text/calendar; charset=utf-8", "If-None-Match": "*"}
    check(await client.request("PUT", collection.url / f"{uuid4()}.ics", headers, text))


async def _properties(client: Client, url: URL, wanted: str, depth: int) -> Page:
    body = f"<d:propfind {_DECLARED}><d:prop>{wanted}</d:prop></d:propfind>"
    return await client.request("PROPFIND", url, XML | {"Depth": str(depth)}, body.encode())


def _tree(reply: Page) -> Element:
    check(reply)
    try:
        if (tree := ElementTree.fromstring(reply.body)).tag == "{DAV:}multistatus":
            return tree
    except ElementTree.ParseError:
        pass
    raise Refusal(tr("the server's answer is not CalDAV"))


def _responses(reply: Page) -> Iterator[tuple[URL, Element]]:
    for response in _tree(reply).iterfind("d:response", NAMES):
        yield _link(reply, response.findtext("d:href", "", NAMES)), response


def _link(reply: Page, href: str) -> URL:
    return URL(reply.url).join(URL(href.strip()))
