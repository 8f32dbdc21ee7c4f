"""The `gateway` command. A command's module is imported only when it is needed."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper
from typing import TYPE_CHECKING

from automation.refusal import Refusal
from gateway.redact import one_line

if TYPE_CHECKING:
    import typer

# The module in this package that defines each command or group, on a Typer named `app`.
MODULES = {
    "run": "run",
    "chat": "run",
    "reload": "reload",
    "init": "init",
    "connect": "connect",
    "doctor": "doctor",
    "status": "status",
    "why": "why",
    "agent": "agent",
    "send": "agent",
    "cron": "cron",
    "tasks": "tasks",
    "commitments": "commitments",
    "heartbeat": "heartbeat",
    "orders": "orders",
    "hooks": "hooks",
    "approvals": "approvals",
    "mcp": "mcp",
    "sessions": "sessions",
    "pairing": "pairing",
    "people": "people",
    "backup": "backup",
    "restore": "backup",
    "service": "service",
    "import": "importing",
    "db": "db",
    "completion": "completion",
}


def command_line(arguments: Sequence[str]) -> "typer.Typer":
    import typer

    from gateway.cli.common import opened
    from gateway.cli.parsing import Commands

    wanted = MODULES.get(arguments[0]) if arguments else None
    app = Commands(
        help="A chat-bot gateway that keeps its word.",
        no_args_is_help=True,
        add_completion=not wanted,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )

    @app.callback()
    def close_afterwards(context: typer.Context) -> None:
        context.call_on_close(opened.close)

    for module in [wanted] if wanted else dict.fromkeys(MODULES.values()):
        app.add_typer(import_module(f"gateway.cli.{module}").app)
    return app


def main() -> None:
    gc.disable()  # Imports make only long-lived objects. A long command turns it on again.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # It would search every package.
    is_done = False

    @atexit.register  # First, so it runs after every other exit handler.
    def leave_at_once() -> None:
        """After a short command that went well. Freeing every module would add a tenth to it."""
        if is_done:
            print(end="", flush=True)
            os._exit(0)

    if isinstance(sys.stdout, TextIOWrapper):
        # By line, so that a closed pipe or a full disk fails the command and not Python's exit.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    try:
        command_line(sys.argv[1:])(prog_name="gateway")
    except SystemExit as end:
        is_done = not end.code and not gc.isenabled()
        raise
    except KeyboardInterrupt:  # During the imports; later, Typer does the same.
        sys.exit(130)
    except (Refusal, OSError) as error:
        print(error, file=sys.stderr)
        with suppress(OSError):  # Else Python tries what could not be printed again, and exits 120.
            if sys.stdout:
                sys.stdout.close()
        sys.exit(1)
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        from automation.db import driver_error

        cause = driver_error(error)
        sys.exit(f"{type(cause).__name__}: {one_line(cause)}. PYTHONDEVMODE=1 shows where.")
    finally:
        gc.freeze()  # Python's last collection would take a tenth of a short command's time.
