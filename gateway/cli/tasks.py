"""`gateway tasks`."""

from collections import Counter
from typing import Literal

import typer

from gateway.cli import flows
from gateway.cli.common import AsJson, Limit, Number, group, open_core, read_stored
from gateway.cli.output import at_most, print_list, print_one

app = group("tasks", "See and stop background work.")
app.add_typer(flows.app)

Kind = Literal["cron", "subagent", "acp", "webhook", "cli", "flow"]


@app.command("list")
def list_(
    status: flows.InState = None,
    kind: Kind | None = None,
    limit: Limit = 200,
    as_json: AsJson = False,
) -> None:
    """List tasks, latest first."""
    from automation.tasks import views

    rows = at_most(limit, read_stored(views.listed, limit + 1, None, status, kind))
    columns = ["id", "kind", "status", "delivery", "created_at", "title"]
    print_list([views.task_view(row) for row in rows], columns, as_json, "No tasks.")


@app.command()
def show(task: Number, as_json: AsJson = False) -> None:
    """Show one task, with its instructions and result."""
    from gateway.features.tasks.details import details

    print_one(read_stored(details, task), as_json)


@app.command()
def cancel(task: Number, as_json: AsJson = False) -> None:
    """Stop a task and all that it started."""
    from automation.tasks import views

    core = open_core()
    core.store.run_blocking(lambda tx: core.ledger.cancel_or_refuse(tx, views.find(tx, task)))
    show(task, as_json=True) if as_json else print(f"Cancelled task {task}.")


@app.command()
def notify(
    task: Number, policy: Literal["done_only", "state_changes", "silent"], as_json: AsJson = False
) -> None:
    """Choose what a task's chat is told."""
    from automation.tasks import views
    from automation.tasks.ledger import Notify

    core = open_core()
    core.store.read_blocking(views.find, task)
    core.store.run_blocking(core.ledger.set_notify, task, Notify(policy))
    show(task, as_json=True) if as_json else print(f"Task {task} is now {policy}.")


@app.command()
def audit(as_json: AsJson = False) -> None:
    """Find tasks that are stuck, lost or undelivered. Exits 1 if any finding is an error."""
    from gateway.features.tasks.audit import audit

    findings = read_stored(audit)
    print_list(findings, ["id", "severity", "code", "detail", "title"], as_json, "No findings.")
    if any(finding["severity"] == "error" for finding in findings):
        raise typer.Exit(1)


@app.command()
def maintenance(as_json: AsJson = False) -> None:
    """Sweep now: count the tasks marked lost, and the old rows deleted."""
    core, totals = open_core(), Counter[str]()
    place: tuple[int, int] | None = (0, 0)
    while place:
        counts, place = core.store.run_blocking(core.sweeper.sweep, place)
        totals.update(counts)
    print_one(totals, as_json)
