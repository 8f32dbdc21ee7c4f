"""`gateway tasks`."""

from collections import Counter
from typing import Annotated, Literal

import typer

from gateway.cli import flows
from gateway.cli.common import AsJson, open_core, print_list, print_one, read_stored
from gateway.cli.cron import Limit

app, group = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(group, name="tasks", help="See and stop background work.")
group.add_typer(flows.group, name="flow")

TaskId = Annotated[int, typer.Argument(metavar="ID")]
Kind = Literal["cron", "subagent", "acp", "webhook", "cli", "flow"]
State = Literal["queued", "running", "succeeded", "failed", "timed_out", "cancelled", "lost"]


@group.command("list")
def list_(
    status: State | None = None,
    kind: Kind | None = None,
    limit: Limit = 200,
    as_json: AsJson = False,
) -> None:
    """List tasks, latest first."""
    from automation.tasks import views

    rows = read_stored(views.listed, limit + 1, None, status, kind)
    columns = ["id", "kind", "status", "delivery", "created_at", "title"]
    print_list([views.task_view(row) for row in rows[:limit]], columns, as_json, "No tasks.")
    if len(rows) > limit:
        typer.echo(f"There are more than {limit}; raise --limit to see them.", err=True)


@group.command()
def show(task: TaskId, as_json: AsJson = False) -> None:
    """Show one task, with its result."""
    from automation.tasks import views

    print_one(views.task_view(read_stored(views.find, task)), as_json)


@group.command()
def cancel(task: TaskId, as_json: AsJson = False) -> None:
    """Stop a task and all that it started."""
    from automation.tasks import views

    core = open_core()
    core.store.run_blocking(lambda tx: core.ledger.cancel_or_refuse(tx, views.find(tx, task)))
    show(task, as_json=True) if as_json else print(f"Cancelled task {task}.")


@group.command()
def notify(
    task: TaskId, policy: Literal["done_only", "state_changes", "silent"], as_json: AsJson = False
) -> None:
    """Choose what a task's chat is told."""
    from automation.tasks import views
    from automation.tasks.ledger import Notify

    core = open_core()
    core.store.read_blocking(views.find, task)
    core.store.run_blocking(core.ledger.set_notify, task, Notify(policy))
    show(task, as_json=True) if as_json else print(f"Task {task} is now {policy}.")


@group.command()
def audit(as_json: AsJson = False) -> None:
    """Find tasks that are stuck, lost or undelivered. Exits 1 if any finding is an error."""
    from gateway.upkeep.audit import audit

    findings = read_stored(audit)
    print_list(findings, ["id", "severity", "code", "detail", "title"], as_json, "No findings.")
    if any(finding["severity"] == "error" for finding in findings):
        raise typer.Exit(1)


@group.command()
def maintenance(as_json: AsJson = False) -> None:
    """Sweep now: count the tasks marked lost, and the old rows deleted."""
    from gateway.upkeep.sweeper import Sweeper

    core, totals = open_core(), Counter[str]()
    place: tuple[int, int] | None = (0, 0)
    while place:
        counts, place = core.store.run_blocking(core[Sweeper].sweep, place)
        totals.update(counts)
    print_one(totals, as_json)
