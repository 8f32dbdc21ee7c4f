"""`gateway pairing`."""

from typing import Annotated

import typer

from gateway.cli.common import AsJson, open_core, print_list

app, group = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(group, name="pairing", help="Decide who may talk to the agent.")

Who = Annotated[str, typer.Argument(help="A pairing code, or a sender such as telegram:111.")]


@group.command("list")
def list_(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list.")] = 200,
    as_json: AsJson = False,
) -> None:
    """List requests, and people who were approved or revoked."""
    from gateway.access.people import view

    core = open_core()
    rows = [view(person) for person in core.store.read_blocking(core.pairing.everyone, limit)]
    print_list(rows, ["id", "status", "name", "code", "expires_at"], as_json, "No one has asked.")


@group.command()
def approve(
    who: Who,
    owner: Annotated[bool, typer.Option("--owner", help="This account is yours.")] = False,
) -> None:
    """Let someone in."""
    core = open_core()
    sender = core.store.run_blocking(lambda tx: core.pairing.approve(tx, who, as_owner=owner))
    print(f"Approved {sender}.")


@group.command()
def revoke(who: Who) -> None:
    """Shut someone out, and pause their jobs and check-ins."""
    core = open_core()
    print(f"Revoked {core.store.run_blocking(core.pairing.revoke, who)}.")
