"""`gateway db`."""

from typing import Annotated

import typer

from automation.refusal import Refusal
from gateway.cli.common import group, open_home

app = group("db", "Move the database.")


@app.command()
def copy(url: Annotated[str, typer.Argument(help="An empty postgresql:// database.")]) -> None:
    """Copy this home's SQLite database to PostgreSQL, and verify it. Stop the gateway first."""
    from gateway.clock import SystemClock
    from gateway.config.source import database_url
    from gateway.store.copying import load
    from gateway.store.opening import open_store

    home, _, store = open_home()
    if store.shared:
        raise Refusal("This home already uses PostgreSQL.")
    with home.lock(), open_store(home, database_url(url), SystemClock()) as target:
        counts = load(home.database, target)
    print(f"Copied and verified {sum(counts.values())} rows in {len(counts)} tables.")
    print(f"Now set `database` to that URL at the top of {home.config}.")
