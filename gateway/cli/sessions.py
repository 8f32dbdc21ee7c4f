"""`gateway sessions`."""

from typing import Annotated

import typer

from gateway.cli.common import AsJson, Limit, group, read_stored
from gateway.cli.output import at_most, print_json, print_list, print_one, print_text
from gateway.redact import storable

app = group("sessions", "Read what was said.")


@app.command("list")
def list_(limit: Limit = 50, as_json: AsJson = False) -> None:
    """List sessions, the latest first."""
    from gateway.sessions import archive

    rows = at_most(limit, read_stored(archive.latest, limit + 1))
    print_list(rows, ["id", "status", "turns", "updated_at", "title"], as_json, "No sessions yet.")


@app.command()
def show(
    session: Annotated[str, typer.Argument(help="An id, or an address for its current session.")],
    as_json: AsJson = False,
) -> None:
    """Print a session's full history."""
    from gateway.sessions import archive

    view = read_stored(archive.show, storable(session))
    if as_json:
        return print_json(view)
    print_one(view | {"messages": None}, as_json=False)
    for message in view["messages"]:
        functions = (call["function"] for call in message.get("tool_calls", ()))
        calls = (f"[{function['name']} {function['arguments']}]" for function in functions)
        images = (f"[{path}]" for path in message.get("images", ()))
        text = " ".join(filter(None, [message["content"], *calls, *images]))
        print_text(f"\n{message['role']}: {text}")
