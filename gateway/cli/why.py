"""`gateway why`."""

from typing import Annotated

import typer

from gateway.cli.common import AsJson, configured_zone, look_at_store, terminal_zone
from gateway.cli.output import print_json, print_text
from gateway.cli.parsing import Commands

app = Commands()

SHOWN = 5  # of each kind


@app.command()
def why(
    wanted: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]",
            help="A job's number, task:N, message:N, delivery:N, followup:N or heartbeat.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Explain why something did or did not arrive."""
    from gateway.features.why.lookup import explain, recent

    read = look_at_store().read_blocking
    zone = read(terminal_zone, configured_zone())
    trails = [read(explain, wanted)] if wanted else read(recent, SHOWN)
    if as_json:
        views = [found.view(zone) for found in trails]
        print_json(views[0] if wanted else views)
    elif trails:
        told = ("\n  ".join([found.summary, *found.lines(zone)]) for found in trails)
        print_text("\n\n".join([*told, f"Times are in {zone}."]))
    else:
        print("Nothing is scheduled, waiting, skipped or undelivered.")
