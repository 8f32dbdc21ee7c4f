"""`gateway cron`."""

from typing import Annotated

import typer

from gateway.cli.common import (
    AsJson,
    Limit,
    Number,
    configured_zone,
    group,
    look_at_store,
    open_core,
    option,
    read_stored,
    terminal_zone,
)
from gateway.cli.output import at_most, print_aside, print_json, print_list, print_one

app = group("cron", "Schedule reminders and agent turns.")

Zone = Annotated[str | None, option("The zone of clock times.", "ZONE")]


def _add_or_edit(
    context: typer.Context,
    at: Annotated[str | None, option("Once: ISO 8601, 20m, or 'friday 9am'.", "WHEN")] = None,
    every: Annotated[str | None, option("At an interval, such as 2h.", "DURATION")] = None,
    cron: Annotated[str | None, option("By a crontab line.", "LINE")] = None,
    tz: Zone = None,
    until: Annotated[str | None, option("A repeat's last day or time.", "WHEN")] = None,
    count: Annotated[int | None, option("End a repeat after this many runs.", "N")] = None,
    insist: Annotated[
        str | None, option("Repeat a text at this gap until Done.", "DURATION")
    ] = None,
    text: Annotated[str | None, option("Send this, with no model.")] = None,
    prompt: Annotated[str | None, option("Run an agent turn.")] = None,
    order: Annotated[str | None, option("Carry out a standing order.", "NAME")] = None,
    flow: Annotated[str | None, option("Start a flow.", "NAME")] = None,
    system_event: Annotated[str | None, option("Leave a note for the main session.")] = None,
    wake: Annotated[str | None, option("For a system event.", "now|next-heartbeat")] = None,
    to: Annotated[str | None, option("Default: your main chat.", "ADDRESS")] = None,
    webhook: Annotated[str | None, option("Post the output here, signed.", "URL")] = None,
    deliver: Annotated[
        bool | None, typer.Option(help="Send the output, or only record it.")
    ] = None,
    name: Annotated[str | None, option("A label for lists and notices.")] = None,
    agent: Annotated[str | None, option("Default: the chat's agent.", "NAME")] = None,
    space: Annotated[
        str | None, option("Use this chat's data, not the target's.", "ADDRESS")
    ] = None,
    session: Annotated[str | None, option("isolated, main, current or a name.", "NAME")] = None,
    model: Annotated[str | None, option("A configured model.", "NAME")] = None,
    tools: Annotated[str | None, option("Only these tools; or none, or all.", "A,B")] = None,
    timeout: Annotated[str | None, option("For the turn. Default: 10m.", "DURATION")] = None,
    light_context: Annotated[bool | None, typer.Option(help="No memory, no skills.")] = None,
    may_schedule: Annotated[bool | None, typer.Option(help="Its turn may make jobs.")] = None,
    if_changed: Annotated[str | None, option("Only when this prints anew.", "COMMAND")] = None,
    watch: Annotated[
        str | None, option("An address, mail, calendar or command:LINE.", "SOURCE")
    ] = None,
    match: Annotated[str | None, option("Only items with this text; a|b for either.")] = None,
    before: Annotated[str | None, option("For a calendar. Default: 10m.", "DURATION")] = None,
    mirror: Annotated[str | None, option("Show its runs as part of a flow.", "NAME")] = None,
    paused: Annotated[bool, typer.Option("--paused", help="Do not start it yet.")] = False,
    as_json: AsJson = False,
) -> None:
    from automation.cron import views
    from gateway.features.jobs.form import JobForm, Misuse

    job = _edited(context.args) if context.info_name == "edit" else None
    fields = {key: value for key, value in context.params.items() if key != "as_json"}
    form, core = JobForm(**fields), open_core()
    try:
        row = core.store.run_blocking(form.save, core, core.jobs, core.flows, job)
    except Misuse as misuse:
        raise typer.BadParameter(str(misuse)) from None
    receipt = views.receipt(row, core.clock.now(), "set" if job is None else "edited")
    print_one(views.job_view(row), as_json, receipt)
    if webhook and not core.config.cron.webhook_secret:
        from gateway.features.tasks.webhook_channel import signing_secret

        secret = core.store.run_blocking(signing_secret, core)
        print_aside(f"Its posts are signed with this secret: {secret}")


def _edited(arguments: list[str]) -> int:
    if len(arguments) != 1 or not arguments[0].isdecimal():
        raise typer.BadParameter("edit takes one job's ID")
    return int(arguments[0])


app.command("add", help="Add a job: one schedule, and one thing to do.")(_add_or_edit)
app.command(
    "edit",
    help="Change a job. An empty value clears an option.",
    options_metavar="ID [OPTIONS]",
    context_settings={"allow_extra_args": True},
)(_add_or_edit)


@app.command("list")
def list_(
    ended: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    limit: Limit = 1000,
    as_json: AsJson = False,
) -> None:
    """List jobs, soonest first."""
    from automation.cron import lookup, views

    rows = at_most(limit, read_stored(lambda tx: lookup.listed(tx, limit + 1, ended=ended)))
    columns = ["id", "status", "next_run", "schedule", "to", "kind", "title"]
    print_list([views.job_view(job) for job in rows], columns, as_json, "No jobs.")


@app.command()
def show(job: Number, as_json: AsJson = False) -> None:
    """Show one job."""
    from automation.cron import lookup, views

    print_one(read_stored(lambda tx: views.job_details(tx, lookup.find(tx, job))), as_json)


def _change(context: typer.Context, job: Number, as_json: AsJson = False) -> None:
    from automation.cron import views
    from automation.cron.lookup import find

    core = open_core()
    change = getattr(core.jobs, str(context.info_name))
    row = core.store.run_blocking(lambda tx: change(tx, find(tx, job, lock=True)))
    print_one(views.job_view(row), as_json, views.summary(row, core.clock.now()))


app.command("pause", help="Stop a job from running.")(_change)
app.command("resume", help="Start a paused job again.")(_change)
app.command("remove", help="Remove a job, and stop its run.")(_change)


@app.command()
def run(
    job: Number,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for its outcome.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a job now. Its schedule stays as it is."""
    from automation.cron import lookup, views
    from gateway.cli.waiting import wait_for

    core = open_core()
    task = core.store.run_blocking(
        lambda tx: core.scheduler.run_now(tx, lookup.find(tx, job, lock=True))
    )
    if wait:
        wait_for(core, task)
    view = views.run_view(core.store.read_blocking(views.run_of, task))
    print_one(view, as_json)
    if view["status"] == "failed":
        raise typer.Exit(1)


@app.command()
def runs(
    job: Annotated[int | None, typer.Argument(metavar="[ID]")] = None,
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """List the outcome of each occurrence, latest first."""
    from automation.cron import lookup, views

    read = look_at_store().read_blocking
    if job is not None:
        read(lookup.find, job)
    rows = [views.run_view(row) for row in at_most(limit, read(views.runs, limit + 1, job))]
    print_list(rows, ["job", "due", "status", "task", "reason"], as_json, "No runs.")


@app.command("next")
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

    from automation.times import iso, parse_zone
    from automation.when import reading
    from gateway.clock import SystemClock

    zone = parse_zone(tz) if tz else read_stored(terminal_zone, configured_zone())
    now = SystemClock().now()
    after = reading.read_moment(start, now, zone) if start else now
    due = islice(reading.read_schedule(schedule, after, zone).occurrences(after), count)
    times = [str(iso(moment, zone)) for moment in due]
    if as_json:
        print_json(times)
    else:
        print("\n".join(times))
