"""Runs the command line in the test's own process."""

import os
from unittest.mock import patch

from typer.testing import CliRunner

from automation.refusal import Refusal
from gateway.cli.main import command_line


def invoke(home, clock, arguments, stdin):
    with (
        patch.dict(os.environ, GATEWAY_HOME=str(home.root)),
        patch("gateway.clock.SystemClock", lambda: clock),
    ):
        result = CliRunner().invoke(command_line(arguments), arguments, input=stdin)
    if isinstance(result.exception, Refusal):
        return 1, result.stdout, f"{result.stderr}{result.exception}\n"
    if result.exception and not isinstance(result.exception, SystemExit):
        raise result.exception
    return result.exit_code, result.stdout, result.stderr
