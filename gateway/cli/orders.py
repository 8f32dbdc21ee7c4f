"""`gateway orders`."""

import sys
from typing import Any

import typer

from gateway.cli.common import AsJson, open_core, print_list

app, group = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(group, name="orders", help="Review the standing orders.")


@group.command("list")
def list_(as_json: AsJson = False) -> None:
    """List each `## Program: NAME` with the jobs that enforce it."""
    from automation.cron.enforcement import overview
    from automation.orders import Orders, programs

    core = open_core()
    orders, found = Orders(core.directory.folder, _warn), {}
    for agent in core.config.all_agents:
        orders.render(agent, orders.public(agent))
        found[agent] = programs(core.directory.workspace(agent))
    rows = core.store.read_blocking(overview, found)
    shown = rows if as_json else [{key: _cell(value) for key, value in r.items()} for r in rows]
    columns = ["name", "agent", "status", "jobs", "tools", "ask", "problem"]
    print_list(shown, columns, as_json, "No program. Add '## Program: NAME' to AGENTS.md.")


def _warn(agent: str, path: object, version: str, problem: str) -> None:
    print(f"{path} {problem}.", file=sys.stderr)


def _cell(value: Any) -> Any:
    return (", ".join(map(str, value)) or "none") if isinstance(value, list) else value
