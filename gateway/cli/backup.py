"""`gateway backup` and `gateway restore`."""

from pathlib import Path
from typing import Annotated

import typer

from automation.refusal import Refusal
from gateway.cli.output import print_text
from gateway.cli.parsing import Commands
from gateway.home import Home

app = Commands()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The .tar.gz to write.", dir_okay=False)],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Save the database, config and files in one archive, even while running."""
    from gateway.clock import SystemClock
    from gateway.setup.backup import back_up

    if file.exists() and not file.is_file():
        raise Refusal(f"{file} is not a plain file.")
    if file.exists() and not force:
        raise Refusal(f"{file} exists. Choose another name, or add --force.")
    count = back_up(Home.find(), file, SystemClock())
    size = file.stat().st_size / 1e6
    print(f"Saved {count} files in {file} ({size:.1f} MB). It holds your tokens: keep it private.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="Made by `gateway backup`.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace a used home or database, keeping a copy.")
    ] = False,
    database: Annotated[
        str | None, typer.Option(metavar="URL|sqlite", help="Default: as in the backup's config.")
    ] = None,
) -> None:
    """Verify a backup and bring it back. Stop the gateway first."""
    from gateway.clock import SystemClock
    from gateway.setup import backup

    if not file.is_file():
        raise Refusal(f"There is no file {file}.")
    notes = backup.restore(Home.find(), file, SystemClock(), force=force, database=database)
    print_text("\n".join(notes))
