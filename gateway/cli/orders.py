"""`gateway orders`."""

from gateway.cli.common import AsJson, group, open_home
from gateway.cli.output import print_aside, print_list

app = group("orders", "Review the standing orders.")


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List each `## Program: NAME` with the jobs that enforce it."""
    from automation.cron.enforcement import overview
    from automation.orders import Orders, programs
    from gateway.access.directory import Directory

    home, config, store = open_home(looking=True)
    directory = Directory(config, home)
    orders, found = Orders(directory.folder, _warn), {}
    for agent in config.all_agents:
        orders.render(agent, orders.public(agent))
        found[agent] = programs(directory.workspace(agent))
    rows = store.read_blocking(overview, found)
    columns = ["name", "agent", "status", "jobs", "tools", "ask", "problem"]
    print_list(rows, columns, as_json, "No program. Add '## Program: NAME' to AGENTS.md.")


def _warn(agent: str, path: object, version: str, problem: str) -> None:
    print_aside(f"{path} {problem}.")
