"""`gateway hooks`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.common import AsJson, group, open_core, open_home
from gateway.cli.output import print_json, print_list, print_one, print_text

if TYPE_CHECKING:
    from gateway.hooks.inventory import Inventory
    from gateway.store.base import Store

app = group("hooks", "Run your own code on events.")

Name = Annotated[str, typer.Argument(help="As in `gateway hooks list`.")]


def _open(*, looking: bool = True) -> tuple["Inventory", "Store"]:
    from gateway.hooks.inventory import Inventory

    home, config, store = open_home(looking=looking)
    return Inventory(home, config), store


def _for_people(row: dict[str, Any]) -> dict[str, Any]:
    """Without empty lists: a plugin's events are unknown until it is loaded."""
    return {name: value for name, value in row.items() if value != []}


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List hooks and plugins."""
    inventory, store = _open()
    rows = store.read_blocking(inventory.views, inventory.everything())
    columns = ["id", "kind", "status", "events", "description"]
    print_list(rows if as_json else list(map(_for_people, rows)), columns, as_json, "No hooks.")


@app.command()
def info(name: Name, as_json: AsJson = False) -> None:
    """Show one hook or plugin, with its latest error."""
    inventory, store = _open()
    [row] = store.read_blocking(inventory.views, [inventory.named(name)])
    print_one(row if as_json else _for_people(row), as_json)


@app.command()
def check(
    name: Annotated[str | None, typer.Argument(help="Default: all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Explain what cannot run. Fails if that is enabled, or is the one named."""
    import asyncio

    from gateway.hooks.inventory import Inventory

    core = open_core(looking=True)
    inventory = Inventory(core.home, core.config)
    wanted = [inventory.named(name)] if name else inventory.everything()
    asyncio.run(inventory.check(core, wanted))
    rows = core.store.read_blocking(inventory.views, wanted)
    if as_json:
        print_json(rows)
    for row in () if as_json else rows:
        lines = [f"{row['id']}: {row['status']}, {'cannot run' if row['problems'] else 'ready'}"]
        lines += row["problems"]
        if row["last_error"] and not row["problems"]:
            lines.append(f"last failed at {row['last_error_at']}: {row['last_error']}")
        print_text("\n  ".join(lines))
    if any(row["problems"] and (row["enabled"] or name) for row in rows):
        raise typer.Exit(1)


@app.command()
def enable(name: Name) -> None:
    """Add a hook to the config."""
    _switch(name, "enabled")


@app.command()
def disable(name: Name) -> None:
    """Remove a hook from the config."""
    _switch(name, "disabled")


def _switch(name: str, state: str) -> None:
    inventory, _ = _open(looking=False)
    if inventory.switch(name, on=state == "enabled"):
        print(f"{name} is {state} from the next start or `gateway reload`.")
    else:
        print(f"{name} is {state} already.")
