"""`gateway heartbeat`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from automation.refusal import Refusal
from gateway.cli.common import AsJson, group, open_core, open_home
from gateway.cli.output import print_json, print_list, print_one, print_text, printable

if TYPE_CHECKING:
    from automation.db import Row
    from automation.heartbeat.service import Heartbeats
    from gateway.app import App

app = group("heartbeat", "Inspect and wake the periodic checks.")

Agent = Annotated[str | None, typer.Option(help="The agent, if not the main one.")]
Chat = Annotated[str | None, typer.Option(help="The address of a chat with its own checklist.")]


def _open(
    agent: str | None, chat: str | None, *, looking: bool = True
) -> tuple["App", "Heartbeats", "Row"]:
    from gateway.config.source import DEFAULT_AGENT

    core = open_core(looking=looking)
    heartbeats, commit = core.heartbeats, core.store.run_blocking
    if not chat:
        return core, heartbeats, commit(heartbeats.main, agent or DEFAULT_AGENT)
    from gateway.features.jobs.form import destination

    return core, heartbeats, commit(heartbeats.of_chat, commit(destination, core, chat, agent))


@app.command()
def last(agent: Agent = None, chat: Chat = None, as_json: AsJson = False) -> None:
    """Show what the latest heartbeat did, and any text that it held back."""
    from automation.heartbeat import views
    from gateway.config.source import DEFAULT_AGENT

    if chat:
        core, _heartbeats, heartbeat = _open(agent, chat)
        config, store = core.config, core.store
    else:
        _, config, store = open_home(looking=True)
        heartbeat = store.run_blocking(views.main, agent or DEFAULT_AGENT, config.all_agents)
    settings = config.all_heartbeats[heartbeat.agent]
    print_one(store.read_blocking(views.view, heartbeat, settings, config.timezone), as_json)


@app.command()
def run(
    agent: Agent = None,
    chat: Chat = None,
    force: Annotated[
        bool, typer.Option("--force", help="Ignore active hours and the tasks' intervals.")
    ] = False,
) -> None:
    """Wake the heartbeat now."""
    from gateway.status import running_nodes

    core, heartbeats, heartbeat = _open(agent, chat, looking=False)
    core.store.run_blocking(heartbeats.run, heartbeat, force)
    running = core.store.read_blocking(running_nodes, core.home)
    print("Woken." if running else "It will run when the gateway starts.", end=" ")
    print("See the outcome with `gateway heartbeat last`.")


@app.command()
def check(
    file: Annotated[Path | None, typer.Argument(help="A file to read instead.")] = None,
    agent: Agent = None,
    chat: Chat = None,
    as_json: AsJson = False,
) -> None:
    """Show how the checklist is read. Calls no model."""
    from automation.heartbeat import checklist

    if file and not file.exists():
        raise Refusal(f"There is no file {file}.")
    core, heartbeats, heartbeat = _open(agent, chat)
    found = checklist.read(file) if file else heartbeats.scheduler.checklist_of(heartbeat)
    path = file or heartbeats.scheduler.path_of(heartbeat)
    name = str(path) if file or heartbeat.checklist is None else "The chat's checklist"
    reading = heartbeats.reading(found, {} if file else heartbeat.task_runs, core.clock.now())
    if as_json:
        print_json(reading)
    elif found.has_entries:
        columns = ["name", "interval", "due", "last_run", "prompt"]
        print_list(reading["tasks"], columns, False, "No task can run.")
        print(f"{len(found.prose):,} characters of prose go with the tasks that are due.")
        for note in found.notes:
            print_text(f"Note: {note}.")
    elif found.prose:
        print_text(
            f"There is no `tasks:` block, so every heartbeat runs all of this:\n{found.prose}"
        )
    elif not found.problems:
        print(f"{name} is missing or has no checks, so the heartbeat calls no model.")
    if found.problems:
        raise Refusal("\n".join(printable(f"{name} {problem}.") for problem in found.problems))
