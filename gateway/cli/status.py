"""`gateway status`."""

import typer

from gateway.cli.common import AsJson, open_core, print_json, print_list

app = typer.Typer()


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show channels and queues."""
    from gateway.status import summary

    core = open_core()
    report = core.store.read_blocking(summary, core)
    if as_json:
        print_json(report)
        return
    print(f"The gateway is {report['status']}. Inbox {report['inbox']}, outbox {report['outbox']}.")
    print_list(report["channels"], ["id", "status", "detail"], False, "No channels are configured.")
