"""`gateway hooks`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.common import AsJson, group, open_core
from gateway.cli.output import print_json, print_list, print_one, print_text

if TYPE_CHECKING:
    from gateway.hooks.inventory import Inventory

app = group("hooks", "Run your own code on events.")

Name = Annotated[str, typer.Argument(help="As in `gateway hooks list`.")]


def _inventory(*, looking: bool = True) -> "Inventory":
    from gateway.hooks.inventory import Inventory

    return Inventory(open_core(looking=looking))


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    return {k: ", ".join(v) or None if isinstance(v, list) else v for k, v in row.items()}


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List hooks and plugins."""
    inventory = _inventory()
    rows = inventory.views(inventory.everything())
    columns = ["id", "kind", "status", "events", "description"]
    print_list(rows if as_json else list(map(_flat, rows)), columns, as_json, "No hooks.")


@app.command()
def info(name: Name, as_json: AsJson = False) -> None:
    """Show one hook or plugin, with its latest error."""
    inventory = _inventory()
    [row] = inventory.views([inventory.named(name)])
    print_one(row if as_json else _flat(row), as_json)


@app.command()
def check(
    name: Annotated[str | None, typer.Argument(help="Default: all.")] = None,
    as_json: AsJson = False,
) -> None:
    """Explain what cannot run. Fails if that is enabled, or is the one named."""
    import asyncio

    inventory = _inventory()
    wanted = [inventory.named(name)] if name else inventory.everything()
    asyncio.run(inventory.check(wanted))
    rows = inventory.views(wanted)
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
    if _inventory(looking=False).switch(name, on=state == "enabled"):
        print(f"{name} is {state} from the gateway's next start.")
    else:
        print(f"{name} is {state} already.")
