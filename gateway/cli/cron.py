"""`gateway cron`."""

from typing import Annotated, Any

import typer

from gateway.cli.common import (
    AsJson,
    open_core,
    print_json,
    print_list,
    print_one,
    printable,
    read_stored,
)

app, group = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(group, name="cron", help="Schedule reminders and agent turns.")

JobId = Annotated[int, typer.Argument(metavar="ID")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="The most to show.")]


def _option(text: str, metavar: str = "TEXT") -> Any:
    return typer.Option(help=text, metavar=metavar)


Zone = Annotated[str | None, _option("The zone of clock times.", "ZONE")]


def _add_or_edit(
    context: typer.Context,
    job: Annotated[int | None, typer.Argument(hidden=True)] = None,
    at: Annotated[str | None, _option("Once: ISO 8601, 20m, or 'friday 9am'.", "WHEN")] = None,
    every: Annotated[str | None, _option("At an interval, such as 2h.", "DURATION")] = None,
    cron: Annotated[str | None, _option("By a crontab line.", "LINE")] = None,
    tz: Zone = None,
    text: Annotated[str | None, _option("Send this, with no model.")] = None,
    prompt: Annotated[str | None, _option("Run an agent turn.")] = None,
    order: Annotated[str | None, _option("Carry out a standing order.", "NAME")] = None,
    flow: Annotated[str | None, _option("Start a flow.", "NAME")] = None,
    system_event: Annotated[str | None, _option("Leave a note for the main session.")] = None,
    wake: Annotated[str | None, _option("For a system event.", "now|next-heartbeat")] = None,
    to: Annotated[str | None, _option("Default: your main chat.", "ADDRESS")] = None,
    webhook: Annotated[str | None, _option("Post the output here, signed.", "URL")] = None,
    deliver: Annotated[
        bool | None, typer.Option(help="Send the output, or only record it.")
    ] = None,
    name: Annotated[str | None, _option("A label for lists and notices.")] = None,
    agent: Annotated[str | None, _option("Default: the chat's agent.", "NAME")] = None,
    space: Annotated[
        str | None, _option("Use this chat's data, not the target's.", "ADDRESS")
    ] = None,
    session: Annotated[str | None, _option("isolated, main, current or a name.", "NAME")] = None,
    model: Annotated[str | None, _option("A configured model.", "NAME")] = None,
    tools: Annotated[str | None, _option("Only these tools; or none, or all.", "A,B")] = None,
    timeout: Annotated[str | None, _option("For the turn. Default: 10m.", "DURATION")] = None,
    light_context: Annotated[bool | None, typer.Option(help="No memory, no skills.")] = None,
    may_schedule: Annotated[bool | None, typer.Option(help="Its turn may make jobs.")] = None,
    if_changed: Annotated[str | None, _option("Only when this prints anew.", "COMMAND")] = None,
    mirror: Annotated[str | None, _option("Show its runs as part of a flow.", "NAME")] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Do not start it yet.")] = False,
    as_json: AsJson = False,
) -> None:
    from automation.cron import views
    from gateway.job_form import JobForm, Misuse

    if (job is None) != (context.info_name == "add"):
        raise typer.BadParameter("edit takes a job's ID, and add takes none")
    fields = {key: value for key, value in context.params.items() if key not in ("job", "as_json")}
    form, core = JobForm(**fields), open_core()
    try:
        row = core.store.run_blocking(form.save, core, job)
    except Misuse as misuse:
        raise typer.BadParameter(str(misuse)) from None
    if as_json:
        print_json(views.job_view(row))
    else:
        print(printable(views.receipt(row, "set for" if job is None else "is now")))
    if webhook and not core.config.cron.webhook_secret:
        from gateway.web.outbound import signing_secret

        secret = core.store.run_blocking(signing_secret, core)
        typer.echo(f"Its posts are signed with this secret: {secret}", err=True)


group.command("add", help="Add a job: one schedule, and one thing to do.")(_add_or_edit)
group.command("edit", help="Change a job: edit ID OPTIONS. An empty value clears one.")(
    _add_or_edit
)


@group.command("list")
def list_(
    ended: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    limit: Limit = 1000,
    as_json: AsJson = False,
) -> None:
    """List jobs, soonest first."""
    from automation.cron import jobs, views

    rows = read_stored(lambda tx: jobs.listed(tx, limit + 1, ended=ended))
    shown = [views.job_view(job) | {"title": views.title(job)} for job in rows[:limit]]
    columns = ["id", "status", "next_run", "schedule", "to", "kind", "title"]
    print_list(shown, columns, as_json, "No jobs.")
    if len(rows) > limit:
        typer.echo(f"There are more than {limit}; raise --limit to see them.", err=True)


@group.command()
def show(job: JobId, as_json: AsJson = False) -> None:
    """Show one job."""
    from automation.cron import jobs, views

    print_one(views.job_view(read_stored(jobs.find, job)), as_json)


def _change(context: typer.Context, job: JobId, as_json: AsJson = False) -> None:
    from automation.cron import views
    from automation.cron.jobs import Jobs, find

    core = open_core()
    change = getattr(core[Jobs], str(context.info_name))
    row = core.store.run_blocking(lambda tx: change(tx, find(tx, job, lock=True)))
    if as_json:
        print_json(views.job_view(row))
    else:
        print(printable(views.summary(row)))


group.command("pause", help="Stop a job from running.")(_change)
group.command("resume", help="Start a paused job again.")(_change)
group.command("remove", help="Remove a job, and stop its run.")(_change)


@group.command()
def run(
    job: JobId,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for its outcome.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a job now. Its schedule stays as it is."""
    from automation.cron import jobs, views
    from automation.cron.scheduler import Scheduler
    from gateway.cli.waiting import wait_for

    core = open_core()
    task = core.store.run_blocking(
        lambda tx: core[Scheduler].run_now(tx, jobs.find(tx, job, lock=True))
    )
    if wait:
        wait_for(core, task)
    view = views.run_view(core.store.read_blocking(views.run_of, task))
    print_one(view, as_json)
    if view["status"] == "failed":
        raise typer.Exit(1)


@group.command()
def runs(
    job: Annotated[int | None, typer.Argument(metavar="[ID]")] = None,
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """List the outcome of each occurrence, latest first."""
    from automation.cron import jobs, views

    store = open_core().store
    if job is not None:
        store.read_blocking(jobs.find, job)
    rows = [views.run_view(row) for row in store.read_blocking(views.runs, limit, job)]
    print_list(rows, ["job", "due", "status", "task", "reason"], as_json, "No runs.")


@group.command("next")
def next_(
    schedule: Annotated[str, typer.Argument(help="A crontab line, or a phrase as in /remind.")],
    tz: Zone = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Default: now.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, max=10_000)] = 5,
    as_json: AsJson = False,
) -> None:
    """Preview a schedule."""
    from itertools import islice

    from automation.cron import when
    from automation.units import iso, parse_zone
    from gateway.access.directory import TERMINAL
    from gateway.clock import SystemClock

    if tz:
        zone: str | None = parse_zone(tz)
    else:
        core = open_core()
        zone = core.store.read_blocking(
            lambda tx: core.directory.zone(tx, core.directory.origin_for(tx, TERMINAL))
        )
    now = SystemClock().now()
    after = when.read_moment(start, now, zone) if start else now
    due = islice(when.read_schedule(schedule, after, zone).occurrences(after), count)
    times = [str(iso(moment, zone)) for moment in due]
    if as_json:
        print_json(times)
    else:
        print("\n".join(times))
