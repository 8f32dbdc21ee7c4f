"""`gateway commitments`."""

from typing import Annotated

import typer

from gateway.cli.common import AsJson, Limit, Number, configured_zone, group, open_core, read_stored
from gateway.cli.output import at_most, print_list

app = group("commitments", "Review the follow-ups that the agent has inferred.")


@app.command("list")
def list_(
    everything: Annotated[bool, typer.Option("--all", help="Include those that ended.")] = False,
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """List pending and snoozed follow-ups, soonest first."""
    from automation.commitments.records import views

    rows = at_most(limit, read_stored(views, configured_zone(), everything, limit + 1))
    columns = ["id", "status", "kind", "due", "agent", "to", "summary", "reason"]
    print_list(rows, columns, as_json, "There are no follow-ups.")


@app.command()
def dismiss(number: Number) -> None:
    """Drop a follow-up."""
    core = open_core()
    core.store.run_blocking(core.commitments.dismiss, number)
    print(f"Dismissed {number}.")


@app.command()
def snooze(number: Number, duration: Annotated[str, typer.Argument()] = "1d") -> None:
    """Put a follow-up off, as in `snooze 7 2h`."""
    from automation.times import parse_duration, show_time

    core = open_core()
    until = core.store.run_blocking(core.commitments.snooze, number, parse_duration(duration))
    print(f"Snoozed {number} until {show_time(until, core.config.timezone)}.")
