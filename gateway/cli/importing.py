"""`gateway import`."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.common import AsJson, group
from gateway.cli.output import print_json, print_text
from gateway.home import Home

app = group("import", "Move in from another gateway.")


@app.command()
def openclaw(
    path: Annotated[Path, typer.Argument(help="Its home, or a JSON file of its jobs.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only report.")] = False,
    owner: Annotated[
        list[str] | None, typer.Option(metavar="CHANNEL:USER", help="You, if it names no owner.")
    ] = None,
    tz: Annotated[str | None, typer.Option(metavar="ZONE", help="The old host's zone.")] = None,
    whole: Annotated[bool, typer.Option("--all", help="Fold nothing away.")] = False,
    as_json: AsJson = False,
) -> None:
    """Bring over settings, allowlists, workspaces and jobs. What you have here stays."""
    from automation.times import parse_zone
    from gateway.clock import SystemClock
    from gateway.setup.openclaw.importer import bring
    from gateway.setup.openclaw.report import show

    zone = tz and parse_zone(tz)
    items = bring(path, Home.find(), SystemClock(), dry_run=dry_run, owners=owner or [], zone=zone)
    if as_json:
        return print_json(items)
    print_text(show(items, dry_run=dry_run, whole=whole))
    if dry_run:
        print("This was a dry run: nothing changed.")
    else:
        print("Stop OpenClaw, so that only one of them uses your bots. Then run `gateway doctor`")
        print("and `gateway run`, or `gateway reload` if it is running.")
