"""`gateway db`."""

from typing import Annotated

import typer

from automation.refusal import Refusal
from gateway.cli.common import open_core, opened

app, group = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(group, name="db", help="Move the database.")


@group.command()
def copy(url: Annotated[str, typer.Argument(help="An empty postgresql:// database.")]) -> None:
    """Copy this home's SQLite database to PostgreSQL, and verify it. Stop the gateway first."""
    from gateway.config.load import parse_config
    from gateway.store.copying import load
    from gateway.store.opening import open_store

    core = open_core()
    if core.store.shared:
        raise Refusal("This home already uses PostgreSQL.")
    opened.enter_context(core.home.lock())
    target = open_store(core.home, parse_config({"database": url}, {}).database, core.clock)
    opened.callback(target.engine.dispose)
    counts = load(core.home.database, target)
    print(f"Copied and verified {sum(counts.values())} rows in {len(counts)} tables.")
    print(f"Now set `database` to that URL at the top of {core.home.config}.")
