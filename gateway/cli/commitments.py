"""`gateway commitments`."""

from typing import Annotated

import typer

from gateway.cli.common import AsJson, open_core, print_list

app, group = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(group, name="commitments", help="Review the follow-ups that the agent has inferred.")

Number = Annotated[int, typer.Argument(metavar="ID")]


@group.command("list")
def list_(
    everything: Annotated[bool, typer.Option("--all", help="Include those that ended.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000)] = 100,
    as_json: AsJson = False,
) -> None:
    """List pending and snoozed follow-ups, soonest first."""
    from automation.commitments.records import Commitments

    core = open_core()
    rows = core.store.read_blocking(core[Commitments].views, everything, limit)
    columns = ["id", "status", "kind", "due", "agent", "to", "summary", "reason"]
    print_list(rows, columns, as_json, "There are no follow-ups.")


@group.command()
def dismiss(number: Number) -> None:
    """Drop a follow-up."""
    from automation.commitments.records import Commitments

    core = open_core()
    core.store.run_blocking(core[Commitments].dismiss, number)
    print(f"Dismissed {number}.")


@group.command()
def snooze(number: Number, duration: Annotated[str, typer.Argument()] = "1d") -> None:
    """Put a follow-up off, as in `snooze 7 2h`."""
    from automation.commitments.records import Commitments
    from automation.units import parse_duration, show_time

    core = open_core()
    until = core.store.run_blocking(core[Commitments].snooze, number, parse_duration(duration))
    print(f"Snoozed {number} until {show_time(until, core.config.timezone)}.")
