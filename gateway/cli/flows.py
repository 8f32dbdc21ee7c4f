"""`gateway tasks flow`."""

from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.common import AsJson, open_core, print_json, print_list, printable

if TYPE_CHECKING:
    from automation.flows.service import Flows
    from gateway.core import Core

group = typer.Typer(no_args_is_help=True, help="Run and inspect multi-step flows.")

LARGEST = 10**15
Number = Annotated[int, typer.Argument(metavar="ID", min=1, max=LARGEST)]
Revision = Annotated[
    int | None, typer.Option(min=1, max=10**9, help="Change nothing unless it is at this revision.")
]


def _open() -> tuple["Core", "Flows"]:
    from automation.flows.service import Flows

    core = open_core()
    return core, core[Flows]


@group.command()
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
    from automation.db import Tx
    from automation.flows.inputs import read_input
    from channels.contract import Address
    from gateway.config.schema import DEFAULT_AGENT

    try:
        address = Address.parse(to) if to else None
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--to") from None
    core, flows = _open()
    definition, given = flows.library.load(name), read_input(input or ())

    def start(tx: Tx) -> int:
        chat = address or core.directory.owner_chat(tx, agent or DEFAULT_AGENT).address
        return flows.start(tx, definition, core.directory.origin_for(tx, chat, agent), given)

    number = core.store.run_blocking(start)
    if as_json:
        print_json(core.store.read_blocking(flows.show, number))
    else:
        print(f"Started flow {number} ({definition.name}).")


@group.command("list")
def list_(
    status: Annotated[str | None, typer.Option(help="Only flows in this state.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=LARGEST)] = 50,
    as_json: AsJson = False,
) -> None:
    """List flows, the latest first."""
    from automation.tasks.ledger import Status

    if status and status.lower() not in list(Status):
        raise typer.BadParameter(f"choose from {', '.join(Status)}", param_hint="--status")
    core, flows = _open()
    rows = core.store.read_blocking(flows.list, None, limit, status and status.lower())
    columns = ["id", "name", "mode", "status", "revision", "to", "created_at"]
    print_list(rows, columns, as_json, "No flow has run.")


@group.command()
def show(number: Number, as_json: AsJson = False) -> None:
    """Draw a flow's steps, with their state and timing, and list its revisions."""
    from automation.flows.views import draw, headline

    core, flows = _open()
    flow = core.store.read_blocking(flows.show, number)
    if as_json:
        print_json(flow)
        return
    failures = [
        f"{step['title']}: {step['error']}\n{step['output'] or ''}".rstrip()
        for step in flow["steps"]
        if step["error"]
    ]
    history = (f"{row['revision']:>3}  {row['at']}  {row['event']}" for row in flow["revisions"])
    print(printable("\n\n".join([headline(flow), draw(flow), *failures, "\n".join(history)])))


@group.command()
def cancel(number: Number, revision: Revision = None) -> None:
    """Stop a flow's active steps, and start no more."""
    core, flows = _open()
    core.store.run_blocking(flows.cancel, number, None, revision)
    print(f"Cancelled flow {number}.")


@group.command()
def retry(number: Number, revision: Revision = None) -> None:
    """Take a failed flow on from the step that failed."""
    core, flows = _open()
    core.store.run_blocking(flows.retry, number, None, revision)
    print(f"Retrying flow {number}.")


@group.command()
def check(as_json: AsJson = False) -> None:
    """Check every flow file. Exits with 1 if any is bad."""
    files = _open()[1].library.survey()
    print_list(files, ["id", "status", "steps", "description"], as_json, "There are no flow files.")
    if errors := [file["error"] for file in files if file["error"]]:
        typer.echo(printable("\n".join(errors)), err=True)
        raise typer.Exit(1)
