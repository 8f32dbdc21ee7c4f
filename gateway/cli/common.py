"""What the commands share: the stored state, and two ways to print it."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import orjson
import typer
from typer.main import get_current_context  # type: ignore[attr-defined]

from automation.refusal import Refusal
from gateway.home import Home

if TYPE_CHECKING:
    from gateway.core import Core

T = TypeVar("T")
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

WIDEST_CELL = 60
ONLY_LOOK = {
    "audit",
    "chat",
    "check",
    "info",
    "last",
    "list",
    "next",
    "runs",
    "show",
    "status",
    "why",
}

opened = ExitStack()  # closed when the command ends


def _home() -> Home:
    """One that is missing may be mistyped, so that is said, and looking does not make it."""
    home = Home.find()
    if home.root.exists():
        return home
    context = get_current_context(silent=True)
    if not context or context.info_name not in ONLY_LOOK:
        print(f"Making a new home in {home.root}.", file=sys.stderr)
        return home
    from tempfile import TemporaryDirectory

    print(
        f"There is no home in {home.root}. Check GATEWAY_HOME, or run `gateway init`.",
        file=sys.stderr,
    )
    return Home(Path(opened.enter_context(TemporaryDirectory())))


def open_core() -> "Core":
    """Works whether or not the gateway runs. Use `store.run_blocking` and `read_blocking`."""
    from gateway.app import build
    from gateway.clock import SystemClock
    from gateway.config.load import load_config

    home = _home()
    core = build(home, load_config(home.config), SystemClock())
    opened.callback(core.store.engine.dispose)
    return core


def read_stored(unit: Callable[..., T], *args: Any) -> T:
    """Run a query that needs no service, in half the time that building them all takes."""
    from gateway.clock import SystemClock
    from gateway.config import source
    from gateway.store.opening import open_store

    home = _home()
    url = source.read(home.config, lambda data: source.database(data, os.environ))
    store = open_store(home, url, SystemClock())
    opened.callback(store.engine.dispose)
    return store.read_blocking(unit, *args)


def running_url(core: "Core") -> str:
    from gateway.status import first_url, running_nodes

    if not (url := first_url(core.store.read_blocking(running_nodes, core))):
        raise Refusal("The gateway is not running. Start it with `gateway run`.")
    return url


def printable(value: object) -> str:
    """Text that cannot steer the terminal."""
    text = "" if value is None else str(value)
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    )


def print_json(value: object) -> None:
    print(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode())


def print_list(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], as_json: bool, empty: str
) -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        print(empty)
    else:
        table = [[name.upper().replace("_", " ") for name in columns]]
        table += [[_cell(row.get(name)) for name in columns] for row in rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        print("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table))


def print_one(row: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(row)
    else:
        print(
            "\n".join(
                f"{name}: {printable(value)}" for name, value in row.items() if value is not None
            )
        )


def _cell(value: object) -> str:
    text = printable(value).replace("\n", " ")
    return text if len(text) <= WIDEST_CELL else text[: WIDEST_CELL - 1] + "…"
