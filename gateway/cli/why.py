"""`gateway why`."""

from typing import Annotated

import typer

from gateway.cli.common import AsJson, open_core, print_json, printable

app = typer.Typer()

STORIES = 5  # of each kind


@app.command()
def why(
    wanted: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="A job's number, task:N, message:N or delivery:N."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Explain why something did or did not arrive."""
    from gateway.access.directory import TERMINAL
    from gateway.upkeep.why import explain, recent

    core = open_core()
    read, directory = core.store.read_blocking, core.directory
    stories = [read(explain, wanted)] if wanted else read(recent, STORIES)
    zone = read(directory.zone, read(directory.origin_for, TERMINAL))
    if as_json:
        views = [story.view(zone) for story in stories]
        print_json(views[0] if wanted else views)
    elif stories:
        told = ("\n  ".join([story.summary, *story.lines(zone)]) for story in stories)
        print(printable("\n\n".join([*told, f"Times are in {zone}."])))
    else:
        print("Nothing is scheduled, waiting, skipped or undelivered.")
