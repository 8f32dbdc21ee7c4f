"""`gateway status`."""

from datetime import datetime
from typing import Annotated, Any

import typer

from gateway.cli.common import AsJson, open_home, running_url
from gateway.cli.output import print_json, print_list, print_text
from gateway.cli.parsing import Commands

app = Commands()


@app.command()
def status(
    link: Annotated[
        bool, typer.Option("--link", help="Print only a link that signs in to the dashboard.")
    ] = False,
    token: Annotated[bool, typer.Option("--token", help="Print only the HTTP token.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show channels, queues, the next jobs, tasks and today's tokens."""
    from gateway.status import summary
    from gateway.web.auth import http_token, sign_in_link

    if link + token + as_json > 1:
        raise typer.BadParameter("give only one of --link, --token and --json")
    # The token must be the one that the first start will use.
    home, config, store = open_home(looking=not token)
    if link:
        print(sign_in_link(running_url(home, store), store.run_blocking(http_token, config)))
    elif token:
        print(store.run_blocking(http_token, config))
    else:
        (print_json if as_json else _show)(store.read_blocking(summary, home, config))


def _show(report: dict[str, Any]) -> None:
    now, nodes = report["now"], report["nodes"]
    if nodes:
        where = f" on {len(nodes)} nodes" if len(nodes) > 1 else ""
        started = _relative(min(node["started_at"] for node in nodes), now)
        print(f"The gateway is running{where}; it started {started}.")
        if url := report["dashboard"]:
            print(f"Dashboard: {url}  (sign in with `gateway status --link`)")
        print()
    else:
        print("The gateway is stopped. Start it with `gateway run`.\n")

    channels = [
        {"channel": channel["id"], "status": channel["status"]}
        | {key: _relative(channel[key], now) for key in ("last_received", "last_sent")}
        for channel in report["channels"]
    ]
    columns = ["channel", "status", "last_received", "last_sent"]
    print_list(channels, columns, False, "No channels are configured. Add one with `gateway init`.")
    for channel in report["channels"]:
        if channel["detail"]:  # In full: it names the fix.
            print_text(f"{channel['id']}: {channel['detail']}")

    for name, template in _LINES.items():
        print(template.format_map(report[name]))
    jobs = [
        job | {"job": job["id"], "due": _relative(job["next_run"], now)}
        for job in report["next_jobs"]
    ]
    print_list(jobs, ["job", "next_run", "due", "to", "title"], False, "No job is scheduled.")


_LINES = {
    "inbox": "\nInbox     {queued:,} queued, {running:,} running, {waiting:,} waiting",
    "outbox": "Outbox    {pending:,} pending, {failed:,} failed",
    "tasks": "Tasks     {queued:,} queued, {running:,} running, {failed_last_day:,} failed in 24h",
    "requests": "Requests  {approvals:,} for approval, {pairing:,} for pairing",
    "tokens": "Tokens    {today:,} today; background {background:,} of {background_limit:,}\n",
}


def _relative(moment: str | None, now: str) -> str:
    from automation.times import DAY, HOUR, MINUTE, show_duration

    if moment is None:
        return "never"
    ahead = (datetime.fromisoformat(moment) - datetime.fromisoformat(now)).total_seconds()
    size = abs(ahead)
    span = show_duration(size - size % (HOUR if size > DAY else MINUTE if size > MINUTE else 1))
    return f"in {span}" if ahead > 0 else f"{span} ago"
