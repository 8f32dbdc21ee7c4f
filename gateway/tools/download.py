"""Gets a page, checking where each hop really leads before connecting to it."""

import asyncio
import codecs
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from automation.refusal import Refusal
from automation.times import show_duration
from channels import network
from channels.words import tr
from gateway.access.sites import site_of
from gateway.agent.calls import Blocked
from gateway.redact import one_line
from gateway.tools import addresses

MOST_BYTES = 2_000_000  # after decompression
MOST_REDIRECTS = 5
HEADERS = {"User-Agent": "chat-agent-gateway", "Accept": "text/html, text/*;q=0.9, */*;q=0.5"}


class Page(NamedTuple):
    status: int
    headers: Mapping[str, str]  # whatever the case of a name
    url: str  # after redirects
    body: bytes
    kind: str  # the media type, if given
    charset: str  # if given, and known
    cut: bool  # the body goes on


class _Checked(AbstractResolver):
    """Answers with the addresses that were checked, so a second look-up cannot differ."""

    def __init__(self, found: list[ResolveResult]) -> None:
        self._found = found

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        return self._found

    async def close(self) -> None:
        pass


async def get(
    address: str,
    allowed: Sequence[str],
    timeout: float,
    headers: Mapping[str, str] | None = None,
    most: int = MOST_BYTES,
    stays: bool = False,  # on the site of `address`
) -> Page:
    """Whatever its status. `headers` follow redirects, so they must hold no secret."""
    try:
        url = URL(address)
        async with asyncio.timeout(timeout):
            for _ in range(MOST_REDIRECTS + 1):
                async with _get(url, allowed, {**HEADERS, **(headers or {})}) as response:
                    if response.status // 100 != 3 or "Location" not in response.headers:
                        return await page_of(response, url, most)
                    url = url.join(URL(response.headers["Location"]))
                if stays and site_of(str(url)) != site_of(address):
                    raise Refusal(f"it redirects to another site; to go on, fetch {url}")
    except TimeoutError:
        raise Refusal(f"the page took more than {show_duration(timeout)}") from None
    except (aiohttp.ClientConnectorError, network.BadProxy) as error:
        raise Refusal(f"could not get the page: {network.explain(error, url)}") from None
    except (aiohttp.ClientError, OSError, ValueError, LookupError) as error:
        raise Refusal(f"could not get the page: {one_line(error)}") from None
    raise Refusal(f"the page redirects more than {MOST_REDIRECTS} times")


@asynccontextmanager
async def _get(
    url: URL, allowed: Sequence[str], headers: dict[str, str]
) -> AsyncIterator[aiohttp.ClientResponse]:
    """A proxy that looked a name up again could be led to a private address, so it is given the
    address that was checked. That takes a tunnel: without one, a proxy rewrites `Host`.
    """
    host, port = url.raw_host, url.port
    if url.scheme not in ("http", "https") or not host or not port:
        raise Refusal("only http and https addresses can be fetched")
    named = addresses.is_named(host, port, allowed)
    found = await _resolve(url, host, port, named)
    ips = [each["host"] for each in found]
    if not all(addresses.is_allowed(host, port, ip, allowed) for ip in ips):
        raise Blocked(
            tr("{host} is a private address, and tools.fetch_allow does not list it", host=host)
        )
    proxied = all(map(addresses.is_public, ips)) and network.proxy_for(url)
    options: dict[str, Any] = {"headers": headers, "allow_redirects": False}
    if proxied and named:
        session = network.session()
    elif proxied and url.scheme == "https":
        session, options["server_hostname"] = network.session(), host.rstrip(".")
        options["headers"] = headers | {"Host": url.host_port_subcomponent}
        url = url.with_host(min(ips, key=lambda ip: ":" in ip))  # Not every proxy has IPv6.
    else:
        connector = aiohttp.TCPConnector(resolver=_Checked(found), ssl=network.tls())
        session = aiohttp.ClientSession(connector=connector)
    try:
        async with session, session.get(url, **options) as response:
            yield response
    except aiohttp.ClientHttpProxyError as error:
        if named or error.status != 403:
            raise Refusal(f"could not get the page: {network.explain(error, url)}") from None
        raise Refusal(
            f"the proxy refused the address of {host}; if it goes by names, "
            "list that one in tools.fetch_allow"
        ) from None


async def _resolve(url: URL, host: str, port: int, named: bool) -> list[ResolveResult]:
    """Empty only for a listed name that is left for the proxy to find."""
    try:
        if found := await aiohttp.ThreadedResolver().resolve(host, port, socket.AF_UNSPEC):
            return found
    except socket.gaierror:
        pass
    if not network.proxy_for(url):
        raise Refusal(f"could not get the page: DNS did not find {host}")
    if not named:
        raise Refusal(
            f"DNS did not find {host}, so its address cannot be checked; "
            "the proxy looks up only the names in tools.fetch_allow"
        )
    return []


async def page_of(response: aiohttp.ClientResponse, url: URL, most: int) -> Page:
    body = bytearray()
    while response.status < 300 and (chunk := await response.content.read(most + 1 - len(body))):
        body += chunk
    kind = response.content_type if "Content-Type" in response.headers else ""
    charset = ""
    with suppress(LookupError):
        charset = codecs.lookup(response.charset or "").name
    if charset in ("punycode", "idna"):  # No page is written in these, and they decode in minutes.
        raise Refusal(f"{charset} is no encoding for a page")
    if charset in ("iso8859-1", "ascii"):  # as browsers read them
        charset = "cp1252"
    kept, cut = bytes(body[:most]), len(body) > most
    return Page(response.status, response.headers, str(url), kept, kind, charset, cut)


def if_changed(answered: Mapping[str, str]) -> dict[str, str]:
    """The headers with which to ask again, so that the server sends only a newer version."""
    given = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
    values = {ask: answered.get(name, "") for ask, name in given.items()}
    return {ask: value for ask, value in values.items() if value and value.isascii()}
