"""`gateway doctor`."""

from collections import Counter
from typing import Annotated

import typer

from gateway.cli.common import AsJson
from gateway.cli.output import print_json, printable
from gateway.cli.parsing import Commands
from gateway.home import Home

app = Commands()

COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@app.command()
def doctor(
    offline: Annotated[bool, typer.Option("--offline", help="Call no model or platform.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the setup, and say how to fix what is wrong."""
    from gateway.clock import SystemClock
    from gateway.setup.doctor import examine

    findings = examine(Home.find(), SystemClock(), online=not offline)
    counts = Counter(finding.status for finding in findings)
    if as_json:
        print_json(findings)
    else:
        for finding in findings:
            status = typer.style(f"{finding.status:<8}", fg=COLOURS[finding.status])
            typer.echo(status + printable(f"{finding.id}: {finding.message}"))
            if finding.fix:
                typer.echo(printable(f"{'':<8}Fix: {finding.fix}"))
        print(f"\nErrors: {counts['error']}. Warnings: {counts['warning']}.")
    if counts["error"]:
        raise typer.Exit(1)
