"""`gateway agent` and `gateway send`."""

import sys
from typing import Annotated

import typer

from automation.ref import Ref
from automation.refusal import Refusal
from gateway.cli.common import AsJson, open_core
from gateway.cli.output import print_json, print_one, print_text
from gateway.cli.parsing import Commands
from gateway.redact import storable

app = Commands()

LONGEST = 100_000


def _words(argument: str) -> str:
    text = storable(sys.stdin.read(LONGEST + 1) if argument == "-" else argument)
    if not text.strip() or len(text) > LONGEST:
        raise Refusal(f"Give a text of 1 to {LONGEST:,} characters.")
    return text


@app.command()
def agent(
    message: Annotated[str, typer.Argument(help="What to ask; - reads it from standard input.")],
    to: Annotated[str | None, typer.Option(help="Also send the answer to this chat.")] = None,
    agent: Annotated[str | None, typer.Option(help="Default: the chat's agent.")] = None,
    model: Annotated[str | None, typer.Option(help="A configured model.")] = None,
    timeout: Annotated[str, typer.Option(help="For the turn.")] = "10m",
    wait: Annotated[bool, typer.Option(help="Print the answer, or only the task's id.")] = True,
    as_json: AsJson = False,
) -> None:
    """Run one agent turn in a session of its own, as a task."""
    from automation.arguments import read_seconds
    from automation.db import Tx
    from automation.tasks import views
    from automation.tasks.ledger import OPEN, Status
    from automation.tasks.turns import Errand
    from gateway.cli.waiting import wait_for
    from gateway.features.jobs.form import destination, known_model

    prompt, core = _words(message), open_core()
    errand = Errand(
        prompt, known_model(core, model), read_seconds(timeout), deliver=bool(to), retry=not wait
    )

    def begin(tx: Tx) -> int:
        origin = core.ledger.open(tx, "cli", destination(tx, core, to, agent), prompt)
        core.turns.enqueue(tx, origin, errand)
        assert origin.task is not None
        return origin.task

    task = core.store.run_blocking(begin)
    try:
        if wait:
            wait_for(core, task)
    except (KeyboardInterrupt, Refusal):
        core.store.run_blocking(core.ledger.cancel, task)
        raise
    row = core.store.read_blocking(views.find, task)
    if as_json:
        print_json(views.task_view(row))
    elif row.status == Status.SUCCEEDED or not wait:
        print_text((row.result or "") if wait else str(task))
    if row.status not in (*OPEN, Status.SUCCEEDED):
        raise Refusal(
            f"Task {task} ended: {row.status}" + (f": {row.error}." if row.error else ".")
        )


@app.command()
def send(
    text: Annotated[str, typer.Argument(help="Markdown; - reads it from standard input.")],
    to: Annotated[str, typer.Option(help="An address such as telegram:111.")],
    as_json: AsJson = False,
) -> None:
    """Send a message, with no model. A stopped gateway sends it at its next start."""
    import asyncio

    from gateway.cli.waiting import first_attempt
    from gateway.features.jobs.form import destination
    from gateway.features.why.lookup import explain
    from gateway.status import running_nodes
    from gateway.store.tables import outbox

    words, core = _words(text), open_core()
    row = core.store.run_blocking(lambda tx: core.bus.post(tx, destination(tx, core, to), words))
    if core.store.read_blocking(running_nodes, core.home):
        asyncio.run(first_attempt(core, outbox.c.id == row))
    trail = core.store.read_blocking(explain, Ref.to("delivery", row))
    print_one(trail.view(), as_json, f"{trail.summary}.")
    if trail.status == "failed":
        raise typer.Exit(1)
