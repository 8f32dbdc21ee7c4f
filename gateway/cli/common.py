"""What the commands share: the stored state, and two ways to print it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import orjson
import typer

if TYPE_CHECKING:
    from gateway.core import Core

T = TypeVar("T")
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

WIDEST_CELL = 60

opened = ExitStack()  # closed when the command ends


def open_core() -> "Core":
    """Works whether or not the gateway runs. Use `store.run_blocking` and `read_blocking`."""
    from gateway.app import build
    from gateway.clock import SystemClock
    from gateway.config.load import load_config
    from gateway.home import Home

    home = Home.find()
    core = build(home, load_config(home.config), SystemClock())
    opened.callback(core.store.engine.dispose)
    return core


def read_stored(unit: Callable[..., T], *args: Any) -> T:
    """Run a query that needs no service, in half the time that building them all takes."""
    from gateway.clock import SystemClock
    from gateway.config import source
    from gateway.home import Home
    from gateway.store.opening import open_store

    home = Home.find()
    url = source.read(home.config, lambda data: source.database(data, os.environ))
    store = open_store(home, url, SystemClock())
    opened.callback(store.engine.dispose)
    return store.read_blocking(unit, *args)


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
