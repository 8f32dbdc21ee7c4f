"""`gateway service`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from gateway.cli.output import print_aside
from gateway.cli.parsing import Commands
from gateway.home import Home

app = Commands()


class Manager(StrEnum):
    SYSTEMD = "systemd"
    LAUNCHD = "launchd"


STEPS = {
    Manager.SYSTEMD: """\
  mkdir -p ~/.config/systemd/user
  gateway service systemd > ~/.config/systemd/user/gateway.service
  systemctl --user enable --now gateway
  loginctl enable-linger""",
    Manager.LAUNCHD: """\
  gateway service launchd > ~/Library/LaunchAgents/chat-agent-gateway.plist
  launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/chat-agent-gateway.plist""",
}


@app.command()
def service(
    manager: Annotated[Manager | None, typer.Argument(help="Default: this system's.")] = None,
) -> None:
    """Print a systemd unit or a launchd plist that keeps the gateway running."""
    from gateway.setup import service

    home = Home.find()
    manager = manager or (Manager.LAUNCHD if sys.platform == "darwin" else Manager.SYSTEMD)
    write = service.systemd_unit if manager == Manager.SYSTEMD else service.launchd_plist
    print(write(home), end="", flush=True)
    if sys.stdout.isatty():
        print_aside(f"\nTo install it:\n{STEPS[manager]}")
    if missing := service.missing_variables(home):
        print_aside(
            f"A service does not see this shell's variables. Put {', '.join(missing)} in "
            f"{home.root / service.VARIABLES_FILE}, as NAME=value lines, with mode 600."
        )
