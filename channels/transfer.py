"""What the adapters share about tasks, requests and files."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import aiohttp

from channels.contract import (
    ChannelDown,
    OutcomeUnknown,
    Rejected,
    RetryLater,
    SendError,
    TokenRefused,
)

Json = dict[str, Any]

FILE_SECONDS = 120
CLOCK_SKEW = 300  # how far our clock may be from a platform's
PHOTO_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")


@asynccontextmanager
async def reaching(platform: str, patience: float) -> AsyncIterator[None]:
    """Bounds a request, and turns network failures into the send errors."""
    try:
        async with asyncio.timeout(patience):
            yield
    except aiohttp.ClientConnectorError as error:
        raise RetryLater(f"cannot reach {platform}") from error
    except (aiohttp.ClientError, OSError) as error:  # Their text can hold a signed address.
        raise OutcomeUnknown(f"no answer from {platform} ({type(error).__name__})") from error


@contextmanager
def down_on_failure() -> Iterator[None]:
    """A call that fails while listening or checking means that the channel is down."""
    try:
        yield
    except SendError as error:
        wait = 300 if isinstance(error, TokenRefused) else error.after
        raise ChannelDown(str(error), wait) from error


@asynccontextmanager
async def together(tasks: asyncio.TaskGroup) -> AsyncIterator[None]:
    """No task outlives the block, and the first failure ends them all and is raised as itself."""
    try:
        async with tasks:
            yield
    except ExceptionGroup as group:
        raise group.exceptions[0] from None


def kind_of(media_type: str) -> str:
    if media_type in PHOTO_TYPES:
        return "photo"
    return {"audio": "voice", "video": "video"}.get(media_type.partition("/")[0], "document")


async def fetch(
    platform: str, url: str, limit: int, headers: Mapping[str, str] | None = None
) -> bytes:
    async with (
        reaching(platform, FILE_SECONDS),
        aiohttp.request("GET", url, headers=headers, allow_redirects=False) as response,
    ):
        if response.status != 200:
            failure = RetryLater if response.status == 429 or response.status >= 500 else Rejected
            raise failure(f"{platform} did not hand over the file (HTTP {response.status})")
        content = bytearray()
        async for chunk in response.content.iter_any():
            content += chunk
            if len(content) > limit:
                raise Rejected(f"the file is over the limit of {limit:,} bytes")
        return bytes(content)


async def read_file(path: Path) -> bytes:
    try:
        return await asyncio.to_thread(path.read_bytes)
    except OSError as error:
        raise Rejected(f"cannot read {path.name}: {error.strerror}") from error
