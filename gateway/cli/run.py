"""`gateway run` and `gateway chat`."""

import gc
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from automation.refusal import Refusal
from gateway.cli.common import open_home, running_url
from gateway.cli.output import print_aside
from gateway.cli.parsing import Commands

if TYPE_CHECKING:
    from gateway.app import App

app = Commands()

RELOAD_SECONDS = 10  # for which a chat waits for the gateway to come back


@app.command()
def run(
    chat: Annotated[
        bool | None, typer.Option(help="Open a chat here. Default: if this is a terminal.")
    ] = None,
    json_logs: Annotated[bool, typer.Option("--json-logs", help="Log JSON lines.")] = False,
) -> None:
    """Run the gateway."""
    import uvloop

    if chat is None:
        chat = sys.stdin.isatty() and sys.stdout.isatty()
    uvloop.run(_run(chat, json_logs))


async def _run(with_chat: bool, json_logs: bool) -> None:
    import asyncio
    import signal

    from gateway.clock import SystemClock
    from gateway.home import Home
    from gateway.logs import start_logging
    from gateway.reloading import Reloader

    home, loop = Home.find(), asyncio.get_running_loop()
    gateway = Reloader(home, SystemClock())
    terminals = [stream for stream in (sys.stdout, sys.stderr) if stream.isatty()]

    def hung_up() -> None:
        """Closing a terminal sends SIGHUP too, and must leave no gateway behind."""
        if all(stream.isatty() for stream in terminals):
            gateway.ask()
        else:
            gateway.stop()

    def refused(problem: str) -> None:
        print_aside(f"{problem} The old config stays in force.")

    loop.add_signal_handler(signal.SIGHUP, hung_up)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, gateway.stop)
    home.create()
    start_logging(as_json=json_logs, file=home.root / "gateway.log" if with_chat else None)

    def started(core: "App") -> None:
        if gc.isenabled():  # After a reload, the gateway before this one is garbage.
            gc.unfreeze()
            gc.collect()
        gc.freeze()
        gc.set_threshold(100_000, 20, 20)  # Turns leave no cycles to collect.
        gc.enable()
        core.supervisor.keep(_greet(core, gateway.stop if with_chat else None))

    await gateway.run(started, refused if with_chat else None)  # A chat hides the log.


async def _greet(core: "App", stop: Callable[[], None] | None) -> None:
    """Given `stop`, chat here, and call it when the person leaves."""
    import logging

    from gateway.web.auth import http_token, sign_in_link

    url = str(core.node.url)
    logging.getLogger(__name__).info(
        "running on %s (`gateway status --link` signs you in to the dashboard there)", url
    )
    if code := await core.store.run(core.pairing.owner_code):
        print(f"To become the owner, send the bot this code in a direct chat: {code}", flush=True)
    if stop:
        from gateway.cli.terminal import converse

        token = await core.store.run(http_token, core.config)
        if sys.stdout.isatty():  # Never into a log: the link holds the token.
            print(f"Dashboard: {sign_in_link(url, token)}")
        try:
            if await converse(url, token):  # Otherwise the gateway is stopping or reloading.
                stop()
        except Exception:
            stop()
            raise


@app.command()
def chat() -> None:
    """Chat with a running gateway, as its owner."""
    import asyncio

    from gateway.cli.terminal import converse
    from gateway.config.load import load_config
    from gateway.web.auth import http_token

    home, config, store = open_home(looking=True)
    gc.enable()

    def talk() -> bool:
        url = running_url(home, store)
        return asyncio.run(converse(url, store.run_blocking(http_token, config)))

    def talk_again() -> bool:
        nonlocal config
        print_aside("Waiting for it to come back, as it does after a reload.")
        deadline = time.monotonic() + RELOAD_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.3)
            with suppress(Refusal):
                config = load_config(home.config)  # Its token may have changed.
            with suppress(Refusal):
                return talk()
        return talk()

    has_left = talk()
    while not has_left:
        if not sys.stdin.isatty():  # A script cannot tell which of its lines arrived.
            raise typer.Exit(1)
        has_left = talk_again()
