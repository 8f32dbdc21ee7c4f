"""`gateway tasks flow`."""

from typing import Annotated, Literal

import typer

from gateway.cli.common import AsJson, Limit, group, open_core, read_stored
from gateway.cli.output import at_most, print_aside, print_list, print_one

app = group("flow", "Run and inspect multi-step flows.")

Number = Annotated[int, typer.Argument(metavar="ID", min=1, max=10**15)]
State = Literal["queued", "running", "succeeded", "failed", "timed_out", "cancelled", "lost"]
InState = Annotated[State | None, typer.Option(case_sensitive=False)]
Revision = Annotated[
    int | None, typer.Option(min=1, max=10**9, help="Change nothing unless it is at this revision.")
]


@app.command()
def run(
    name: Annotated[str, typer.Argument(help="A file in the home's flows/, without .toml.")],
    to: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Its chat. Default: the main session.")
    ] = None,
    input: Annotated[
        list[str] | None, typer.Option(help="key=value or a JSON object. May be repeated.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="The agent that answers its prompts.")] = None,
    as_json: AsJson = False,
) -> None:
    """Start a flow. If the gateway is stopped, it begins at the next start."""
    from automation.arguments import read_input
    from automation.flows.views import show
    from gateway.features.jobs.form import destination

    core = open_core()
    definition, given = core.flows.library.load(name), read_input(input or ())
    number = core.store.run_blocking(
        lambda tx: core.flows.start(tx, definition, destination(tx, core, to, agent), given)
    )
    flow = core.store.read_blocking(show, number)
    print_one(flow, as_json, f"Started flow {number} ({definition.name}).")


@app.command("list")
def list_(
    status: InState = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List flows, the latest first."""
    from automation.flows import views

    rows = at_most(limit, read_stored(views.listed, None, limit + 1, status))
    columns = ["id", "name", "mode", "status", "revision", "to", "created_at"]
    print_list(rows, columns, as_json, "No flow has run.")


@app.command()
def show(number: Number, as_json: AsJson = False) -> None:
    """Draw a flow's steps, with their state and timing, and list its revisions."""
    from automation.flows import views

    flow = read_stored(views.show, number)
    failures = [
        f"{step['title']}: {step['error']}\n{step['output'] or ''}".rstrip()
        for step in flow["steps"]
        if step["error"]
    ]
    history = (f"{row['revision']:>3}  {row['at']}  {row['event']}" for row in flow["revisions"])
    parts = [views.headline(flow), views.draw(flow), *failures, "\n".join(history)]
    print_one(flow, as_json, "\n\n".join(parts))


@app.command()
def cancel(number: Number, revision: Revision = None) -> None:
    """Stop a flow's active steps, and start no more."""
    core = open_core()
    core.store.run_blocking(core.flows.cancel, number, None, revision)
    print(f"Cancelled flow {number}.")


@app.command()
def retry(number: Number, revision: Revision = None) -> None:
    """Take a failed flow on from the step that failed."""
    core = open_core()
    core.store.run_blocking(core.flows.retry, number, None, revision)
    print(f"Retrying flow {number}.")


@app.command()
def check(as_json: AsJson = False) -> None:
    """Check every flow file. Exits with 1 if any is bad."""
    files = open_core(looking=True).flows.library.survey()
    print_list(files, ["id", "status", "steps", "description"], as_json, "There are no flow files.")
    if errors := [file["error"] for file in files if file["error"]]:
        print_aside("\n".join(errors))
        raise typer.Exit(1)
