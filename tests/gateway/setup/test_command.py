"""The command as a shell and a service manager meet it."""

import asyncio
import os
import plistlib
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
from unittest.mock import Mock

import pytest
from sqlalchemy.exc import OperationalError
from typer.core import TyperCommand
from typer.main import get_command

from gateway.cli import main
from gateway.home import Home
from tests.cli import invoke
from tests.world import ROOT

SDKS = {"aiogram", "discord", "slack_bolt", "slack_sdk", "openai", "anthropic", "mcp", "acp"}
SDKS |= {"nio", "vodozemac"}
PLAIN_LISTS = (
    "cron list, cron runs, tasks list, tasks audit, tasks flow list, commitments list, why, "
    "pairing list, approvals list, people list, sessions list, cron list --json"
)
LOADED = """
import sys
from gateway.cli.main import command_line

for lines in sys.argv[1:]:
    for line in lines.split(","):
        assert not command_line(line.split())(line.split(), standalone_mode=False)
    print(*sys.modules, file=sys.stderr)
"""


async def test_help_and_lists_load_only_what_they_need(stopped):
    await stopped.cli("status")  # Making the tables imports more.
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            LOADED,
            PLAIN_LISTS,
            "status, orders list, hooks list, heartbeat last",
        ],
        env=os.environ | {"GATEWAY_HOME": str(stopped.home.root)},
        capture_output=True,
        text=True,
        check=True,
    )
    plain, configured = (set(line.split()) for line in done.stderr.splitlines())
    assert ("sqlalchemy" in plain, "pydantic" in plain) == (True, False)
    heavy = {"gateway.core", "sqlalchemy.dialects.postgresql", "alembic", "aiohttp", "rich", *SDKS}
    assert configured & heavy == set()

    helped = await stopped.shell("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    modules = set(re.findall(r"\| +([\w.]+)", helped.err))
    assert (helped.code, "typer" in modules) == (0, True)
    assert modules & {"sqlalchemy", "gateway.config.schema", *heavy} == set()


def test_a_bare_command_gets_the_values_that_typer_would_give():
    def check(command):
        for each in getattr(command, "commands", {}).values():
            check(each)
        if isinstance(command, TyperCommand) and not any(p.required for p in command.params):
            can_json = any(p.name == "as_json" for p in command.params)
            for arguments in ([], ["--json"])[: 1 + can_json]:
                usual = command.context_class(command)
                TyperCommand.parse_args(command, usual, list(arguments))
                assert command.make_context("", list(arguments)).params == usual.params

    check(get_command(main.command_line([])))


async def test_a_list_that_is_cut_short_says_so(world, owner, member):
    for chat in (owner, member):
        await chat.says("hello")
        await chat.says("/remind every 1h stretch")
    await world.advance(hours=1)
    for line in ("cron list", "cron runs", "tasks list", "sessions list"):
        short, whole = [await world.cli(*line.split(), "--json", "--limit", n) for n in "12"]
        assert (len(short.json), "raise --limit" in short.err) == (1, True)
        assert (len(whole.json), whole.err) == (2, "")
    for misuse in ("cron list --limit 0", "cron show", "cron edit --at 1h", "cron add 1 --at 1h"):
        assert (await world.cli(*misuse.split())).code == 2


async def test_a_piped_chat_fails_unless_every_line_was_sent(world):
    with pytest.raises(UnicodeDecodeError):  # `main` makes one line of it.
        await world.cli("chat", stdin=b"caf\xe9\n")
    held = world.model.hold()
    chat = asyncio.create_task(asyncio.to_thread(invoke, world.home, world.clock, ["chat"], "a\nb"))
    await held.reached.wait()
    await world.stop()
    code, _, said = await chat
    assert (code, "closed the chat" in said) == (1, True)


async def test_looking_makes_no_home_and_bad_values_are_named(stopped, tmp_path):
    stopped.home = Home(tmp_path / "mistyped")
    for command in (["cron", "list"], ["sessions", "list"]):
        result = await stopped.cli(*command, "--json")
        assert (result.json, "There is no home" in result.err) == ([], True)
    assert not stopped.home.root.exists()
    assert "Making a new home" in (await stopped.cli("send", "--to", "local:me", "hi")).err

    for config in (
        'agents.main.workspace = "~notes"',
        'hooks.extra_dirs = ["~notes"]',
        'http.token = "città"',
    ):
        stopped.write("config.toml", config)
        result = await stopped.cli("status")
        assert (result.code, config.split()[0] in result.err) == (1, True)
    assert "no user's home" in (await stopped.cli("import", "openclaw", "~notes")).err
    stopped.home = Home(stopped.home.config)
    assert "is a file" in (await stopped.cli("doctor")).err


async def test_a_bad_setting_is_named_with_its_file_by_whatever_reads_it(stopped, tmp_path):
    await stopped.cli("status")
    stopped.home.config.write_text("database = 5")
    for command in (["cron", "list"], ["status"], ["backup", str(tmp_path / "backup")]):
        assert (await stopped.cli(*command)).err.startswith(f"{stopped.home.config}: database: ")


def test_a_closed_output_is_no_error():
    line = ["sh", "-c", '"$0" -m gateway completion bash >&-', sys.executable]
    done = subprocess.run(line, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


async def test_a_database_that_cannot_be_opened_is_not_called_damaged(stopped):
    stopped.home.database.unlink(missing_ok=True)
    stopped.home.database.mkdir(parents=True)
    result = await stopped.cli("cron", "list")
    assert (result.code, "Cannot open" in result.err, "backup" in result.err) == (1, True, False)


def test_an_unforeseen_error_is_one_line(monkeypatch):
    def fail(arguments):
        raise OperationalError("SELECT private", {}, sqlite3.OperationalError("disk I/O error"))

    monkeypatch.setattr(main, "command_line", fail)
    monkeypatch.setattr(main, "gc", Mock())
    monkeypatch.setattr(sys, "stdout", Mock())
    with pytest.raises(SystemExit, match=r"^OperationalError: disk I/O error\. "):
        main.main()
    monkeypatch.setattr(main, "command_line", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(SystemExit, match="130"):
        main.main()


async def test_bash_completes_commands_and_options(tmp_path):
    command = tmp_path / "gateway"
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m gateway "$@"\n')
    command.chmod(0o755)
    script = """
        eval "$(gateway completion bash)"
        complete_line() {
            COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            $(complete -p gateway | grep -o '_gateway[a-z_]*') gateway; echo "${COMPREPLY[@]}"
        }
        complete_line gateway doc; complete_line gateway cron add --ev
    """
    environment = {"PATH": f"{tmp_path}:{os.defpath}", "PYTHONPATH": str(ROOT)}
    out = subprocess.check_output(["bash", "-c", script], env=environment, text=True)
    assert out.split() == ["doctor", "--every"]


async def test_service_files_survive_an_awkward_home(stopped, tmp_path):
    stopped.home = Home(tmp_path / 'my 100% "bot" & $HOME')
    stopped.write("config.toml", 'model = {api_key = "${ONE}${TWO}"} # or "${VARIABLE}"')
    stopped.write("service.env", "ONE=1\n")

    unit = await stopped.cli("service", "systemd")
    assert "Put TWO in" in unit.err
    settings = dict(line.split("=", 1) for line in unit.out.splitlines() if "=" in line)
    assert f'"GATEWAY_HOME={tmp_path}/my 100%% \\"bot\\" & $HOME"' in settings["Environment"]
    assert shlex.split(settings["ExecStart"])[0] == sys.executable
    if shutil.which("systemd-analyze"):
        (file := tmp_path / "gateway.service").write_text(unit.out)
        verdict = subprocess.run(["systemd-analyze", "verify", file], capture_output=True)
        assert b"gateway.service" not in verdict.stdout + verdict.stderr

    job = plistlib.loads((await stopped.cli("service", "launchd")).out.encode())
    wrapper = job["ProgramArguments"][: job["ProgramArguments"].index(sys.executable)]
    shown = subprocess.check_output(
        [*wrapper, "printenv", "ONE", "GATEWAY_HOME"], env=job["EnvironmentVariables"], text=True
    )
    assert shown.splitlines() == ["1", str(stopped.home.root)]
