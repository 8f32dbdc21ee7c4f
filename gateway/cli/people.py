"""`gateway people`."""

from pathlib import Path
from typing import Annotated

import typer

from automation.refusal import Refusal
from gateway.cli.common import AsJson, Limit, group, open_core, read_stored
from gateway.cli.output import at_most, print_list, print_text

app = group("people", "List, export or erase what is kept about each person and group.")

Who = Annotated[
    str,
    typer.Argument(metavar="SENDER", help="Such as telegram:111, a group's address, or `owner`."),
]


@app.command("list")
def list_(limit: Limit = 200, as_json: AsJson = False) -> None:
    """List whose data is kept."""
    from gateway.features.memory import spaces

    columns = ["id", "agent", "kind", "name", "turns", "jobs", "last_turn_at"]
    rows = read_stored(lambda tx: spaces.first(tx, limit + 1))
    print_list(at_most(limit, rows), columns, as_json, "Nothing is kept.")


@app.command()
def export(who: Who, file: Annotated[Path, typer.Argument(help="A new ZIP file.")]) -> None:
    """Save someone's history, memory, jobs and files."""
    from gateway.features.memory import export, spaces

    core = open_core(looking=True)
    theirs = core.store.read_blocking(spaces.named, core, who)
    if file.exists():
        raise Refusal(f"{file} exists already. Name a new file.")
    file.touch(0o600)
    try:
        left_out = export.export(core, theirs, file)
    except BaseException:
        file.unlink()
        raise
    print_text(f"Saved {file}.")
    if left_out:
        print(f"Files left out: {left_out}. See {export.LEFT_OUT} in it.")


@app.command()
def forget(
    who: Who, yes: Annotated[bool, typer.Option("--yes", help="It cannot be undone.")] = False
) -> None:
    """Erase someone's history, memory, jobs and files. They keep their access."""
    from gateway.features.memory import erasing, spaces

    core = open_core(looking=True)
    theirs = core.store.read_blocking(spaces.named, core, who)
    if not yes:
        raise Refusal(f"This would erase {', '.join(theirs)} for good. Add --yes to do it.")
    erasing.erase(core, theirs)
    print_text(f"Erased {', '.join(theirs)}. {erasing.out_of_reach(theirs[0])}")
