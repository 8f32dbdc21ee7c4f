"""What the commands share: options, and the stored state.

`--help` and completion import every command, so each imports what it works with only when it runs.
"""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from automation.refusal import Refusal
from gateway.cli.output import print_aside
from gateway.cli.parsing import Commands
from gateway.home import Home

if TYPE_CHECKING:
    from automation.db import Tx
    from gateway.app import App
    from gateway.config.schema import Config
    from gateway.store.base import Store

T = TypeVar("T")
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="The most to show.")]
Number = Annotated[int, typer.Argument(metavar="ID")]

opened = ExitStack()  # closed when the command ends


def group(name: str, summary: str) -> typer.Typer:
    return Commands(name=name, help=summary, no_args_is_help=True)


def option(summary: str, metavar: str = "TEXT") -> Any:
    return typer.Option(help=summary, metavar=metavar)


def _home(looking: bool) -> Home:
    """One that is missing may be mistyped, so that is said, and looking does not make it."""
    home = Home.find()
    if home.root.exists():
        return home
    if not looking:
        print_aside(f"Making a new home in {home.root}.")
        return home
    from tempfile import TemporaryDirectory

    print_aside(f"There is no home in {home.root}. Check GATEWAY_HOME, or run `gateway init`.")
    return Home(Path(opened.enter_context(TemporaryDirectory())))


def _open(home: Home, database: str | None) -> "Store":
    from gateway.clock import SystemClock
    from gateway.store.opening import open_store

    return opened.enter_context(open_store(home, database, SystemClock()))


def look_at_store() -> "Store":
    """The quickest of the three ways in, for queries that need no config and no service."""
    from gateway.config.source import database_url, setting

    home = _home(looking=True)
    return _open(home, setting(home.config, "database", database_url))


def read_stored(unit: Callable[..., T], *args: Any) -> T:
    return look_at_store().read_blocking(unit, *args)


def open_home(*, looking: bool = False) -> tuple[Home, "Config", "Store"]:
    """For a command that needs the config, but no service."""
    from gateway.config.load import load_config

    home = _home(looking)
    config = load_config(home.config)
    return home, config, _open(home, config.database)


def open_core(*, looking: bool = False) -> "App":
    """Every service, whether or not the gateway runs. Use `store.run_blocking`."""
    from gateway.app import build
    from gateway.clock import SystemClock

    home, config, store = open_home(looking=looking)
    return build(home, config, SystemClock(), store)


def configured_zone() -> str | None:
    from automation.times import parse_zone
    from gateway.config.source import setting

    return setting(Home.find().config, "timezone", parse_zone)


def terminal_zone(tx: "Tx", configured: str | None) -> str:
    from automation.origin import OWNER
    from automation.times import host_zone
    from gateway.access import people

    return people.zone(tx, OWNER) or configured or host_zone()


def running_url(home: Home, store: "Store") -> str:
    from gateway.status import first_url, running_nodes

    if not (url := first_url(store.read_blocking(running_nodes, home))):
        raise Refusal("The gateway is not running. Start it with `gateway run`.")
    return url
