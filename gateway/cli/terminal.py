"""The terminal's end of the `local` channel."""

import asyncio
import sys
from contextlib import suppress

import aiohttp
from prompt_toolkit import PromptSession
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console
from rich.markdown import Markdown

from automation.refusal import Refusal
from gateway.cli.output import print_aside, printable
from gateway.redact import storable

LAST_REPLY_SECONDS = 120
FOLLOW_UP_SECONDS = 0.3


async def converse(url: str, token: str) -> bool:
    """True if the person left, and False if the gateway did."""
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as session:
        try:
            socket = await session.ws_connect(f"{url}/api/chat")
        except aiohttp.ClientError as error:
            raise Refusal(f"Cannot reach the gateway at {url}: {error}") from error
        replied = asyncio.Event()
        typing = _type(socket) if sys.stdin.isatty() else _pipe(socket, replied)
        ends = [asyncio.create_task(typing), asyncio.create_task(_show(socket, replied))]
        try:
            done, _ = await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            return ends[0] in done
        finally:
            for task in ends:
                task.cancel()
            await asyncio.wait(ends)
            await socket.close()


async def _type(socket: aiohttp.ClientWebSocketResponse) -> None:
    print("Say something, or try /remind in 10s stretch. /help lists the commands; Ctrl-D leaves.")
    prompt: PromptSession[str] = PromptSession("> ")
    with patch_stdout(raw=True), suppress(EOFError, KeyboardInterrupt):
        while True:
            await socket.send_str(await prompt.prompt_async(handle_sigint=False))


async def _pipe(socket: aiohttp.ClientWebSocketResponse, replied: asyncio.Event) -> None:
    """Send each line of a script, and wait for its answer."""
    while line := await asyncio.to_thread(sys.stdin.readline):
        if line.strip():
            replied.clear()
            await socket.send_str(storable(line))
            with suppress(TimeoutError):
                await asyncio.wait_for(replied.wait(), LAST_REPLY_SECONDS)
                while True:  # An answer may be several messages.
                    replied.clear()
                    await asyncio.wait_for(replied.wait(), FOLLOW_UP_SECONDS)


async def _show(socket: aiohttp.ClientWebSocketResponse, replied: asyncio.Event) -> None:
    async for frame in socket:
        message, console = frame.json(), Console()
        console.print(Markdown(printable(message["text"]), hyperlinks=False))
        extras = [f"{b['label']}: {b['command']}" for b in message["buttons"]]
        if line := "   ".join(filter(None, [*extras, message["file"]])):
            console.print(printable(line), style="dim", markup=False, highlight=False)
        if "key" in message:
            await socket.send_bytes(message["key"].encode())  # the receipt: only now is it sent
        replied.set()
    print_aside("The gateway has closed the chat.")
