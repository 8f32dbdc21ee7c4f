"""Gets a page, checking where each hop really leads before connecting to it."""

import asyncio
import codecs
import socket
from collections.abc import Sequence

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from automation.refusal import Refusal
from automation.units import show_duration
from gateway.agent.calls import Blocked
from gateway.agent.tools.addresses import is_allowed
from gateway.agent.tools.readable import readable
from gateway.redact import one_line

MOST_BYTES = 2_000_000  # after decompression
LONGEST_TEXT = 30_000
MOST_REDIRECTS = 5
HEADERS = {"User-Agent": "chat-agent-gateway", "Accept": "text/html, text/*;q=0.9, */*;q=0.5"}


class _Checked(AbstractResolver):
    """Answers with the addresses that were checked, so a second look-up cannot differ."""

    def __init__(self, addresses: list[ResolveResult]) -> None:
        self._addresses = addresses

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        return self._addresses

    async def close(self) -> None:
        pass


async def download(address: str, allowed: Sequence[str], timeout: float) -> str:
    try:
        url = URL(address)
        async with asyncio.timeout(timeout):
            for _ in range(MOST_REDIRECTS + 1):
                connector = aiohttp.TCPConnector(resolver=await _resolve(url, allowed))
                async with (
                    aiohttp.ClientSession(connector=connector, headers=HEADERS) as session,
                    session.get(url, allow_redirects=False) as response,
                ):
                    if response.status // 100 != 3 or "Location" not in response.headers:
                        return await _text(response)
                    url = url.join(URL(response.headers["Location"]))
    except TimeoutError:
        raise Refusal(f"the page took more than {show_duration(timeout)}") from None
    except (aiohttp.ClientError, OSError, ValueError, LookupError) as error:
        raise Refusal(f"could not get the page: {one_line(error)}") from None
    raise Refusal(f"the page redirects more than {MOST_REDIRECTS} times")


async def _resolve(url: URL, allowed: Sequence[str]) -> _Checked:
    host, port = url.raw_host, url.port
    if url.scheme not in ("http", "https") or not host or not port:
        raise Refusal("only http and https addresses can be fetched")
    found = await aiohttp.ThreadedResolver().resolve(host, port, socket.AF_UNSPEC)
    if not found or not all(is_allowed(host, port, each["host"], allowed) for each in found):
        raise Blocked(f"{host} is a private address, and tools.fetch_allow does not list it")
    return _Checked(found)


async def _text(response: aiohttp.ClientResponse) -> str:
    if response.status >= 400:
        raise Refusal(f"the server answered {response.status}")
    kind = response.content_type if "Content-Type" in response.headers else "text/plain"
    if not kind.startswith("text/") and not kind.endswith(("json", "xml", "yaml", "javascript")):
        raise Refusal(f"that is {kind[:60]}, not text")
    body = bytearray()
    while chunk := await response.content.read(MOST_BYTES - len(body)):
        body += chunk
    charset = codecs.lookup(response.charset or "utf-8-sig").name
    if charset in ("punycode", "idna"):  # No page is written in these, and they decode in minutes.
        raise Refusal(f"{charset} is no encoding for a page")
    text = body.decode(charset, "replace")
    if "html" in kind:
        text = await asyncio.to_thread(readable, text, str(response.url), LONGEST_TEXT)
    if len(text) > LONGEST_TEXT or len(body) == MOST_BYTES:
        return f"{text[:LONGEST_TEXT]}\n[Cut: the page goes on.]"
    return text or "[The page has no text.]"
