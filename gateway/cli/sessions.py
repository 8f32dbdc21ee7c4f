"""`gateway sessions`."""

from typing import Annotated

import typer

from gateway.cli.common import AsJson, print_list, print_one, printable, read_stored

app, group = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(group, name="sessions", help="Read what was said.")


@group.command("list")
def list_(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List sessions, the latest first."""
    from gateway.sessions import archive

    rows = read_stored(archive.latest, limit)
    print_list(rows, ["id", "status", "turns", "updated_at", "title"], as_json, "No sessions yet.")


@group.command()
def show(
    session: Annotated[str, typer.Argument(help="An id, or an address for its current session.")],
    as_json: AsJson = False,
) -> None:
    """Print a session's full history."""
    from gateway.sessions import archive

    view = read_stored(archive.show, session)
    print_one(view if as_json else view | {"messages": None}, as_json)
    for message in () if as_json else view["messages"]:
        functions = (call["function"] for call in message.get("tool_calls", ()))
        calls = (f"[{function['name']} {function['arguments']}]" for function in functions)
        images = (f"[{path}]" for path in message.get("images", ()))
        text = " ".join(filter(None, [message["content"], *calls, *images]))
        print(f"\n{message['role']}: {printable(text)}")
