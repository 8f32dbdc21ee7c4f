"""`gateway approvals`."""

from typing import Annotated

import typer

from gateway.cli.common import AsJson, open_core, print_json, printable

app, group = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(group, name="approvals", help="Answer requests, and revoke what is always allowed.")

RequestId = Annotated[int, typer.Argument(help="The number of a pending request.")]


@group.command("list")
def list_(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="Of each kind.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List pending requests, then the permits that Always has made."""
    from gateway.access import approvals, permits
    from gateway.access.wording import visible

    core = open_core()
    pending = core.store.read_blocking(core.approvals.pending, limit)
    granted = core.store.read_blocking(permits.latest, limit)
    if as_json:
        print_json([*map(approvals.view, pending), *map(permits.view, granted)])
        return
    # No table, whose cells would cut a command short.
    entries = [f"Request {r.id}, for {r.sender} in {r.address}:\n{r.question}" for r in pending]
    entries += (
        f"Permit {r.id}, always allowed in {r.space}:\n{visible(r.subject)}" for r in granted
    )
    print(printable("\n\n".join(entries)) or "Nothing is waiting, and nothing is always allowed.")


@group.command()
def approve(
    request: RequestId,
    always: Annotated[bool, typer.Option("--always", help="From now on, too.")] = False,
) -> None:
    """Allow a pending request."""
    from automation.ports import Answer

    core = open_core()
    allow = core.approvals.answer
    core.store.run_blocking(lambda tx: allow(tx, request, Answer.ALLOWED, always=always))
    print(f"Approved request {request}.")


@group.command()
def deny(request: RequestId) -> None:
    """Refuse a pending request."""
    from automation.ports import Answer

    core = open_core()
    core.store.run_blocking(core.approvals.answer, request, Answer.DENIED)
    print(f"Denied request {request}.")


@group.command()
def revoke(permit: Annotated[int, typer.Argument(help="The number of a permit.")]) -> None:
    """Make something that was always allowed ask again."""
    from gateway.access import permits

    open_core().store.run_blocking(permits.revoke, permit)
    print(f"Revoked permit {permit}.")
