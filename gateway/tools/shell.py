"""The `shell` tool."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from automation import marks, process
from automation.db import Tx
from automation.ports import Call, Question, Tool
from automation.refusal import Refusal
from channels.words import tr
from gateway.access.wording import exactly
from gateway.agent.toolbox import parameters
from gateway.core import Core
from gateway.redact import redact_cut

LONGEST_COMMAND = 10_000
KEPT_BYTES = 30_000
_OUTSIDE = re.compile(rf"https?://|\b(curl|wget|{marks.RECEIVED})\b")


def tool(core: Core) -> Tool:
    return Tool(
        "shell",
        "Run a shell command in your folder.",
        parameters("command", command=""),
        run=partial(_run, core),
        question=partial(_question, core),
        owner_only=True,
    )


def _question(core: Core, _: Tx, call: Call) -> Question | None:
    command, origin = call.arguments["command"], call.origin
    if not 0 < len(command) <= LONGEST_COMMAND or "\0" in command:
        raise Refusal(f"a command has 1 to {LONGEST_COMMAND} characters, and no NUL")
    # A command can do all that the other rules forbid, so only the owner's own words go unasked.
    trusted = origin.is_owner and origin.in_owner_space and not origin.untrusted
    if trusted and not core.config.tools.shell_asks:
        return None
    asking = tr("May I run this command?")
    return Question(asking + f"\n{exactly(command)}", subject=f"shell: {command}")


def _reads_outside_text(command: str, folder: Path) -> bool:
    """As far as its words tell: a command can read anything without naming it."""
    names = (re.escape(Path(name).name) for name in marks.listed(folder))
    named = any(re.search(rf"(?<![\w.-]){name}(?![\w.-])", command) for name in names)
    return named or bool(_OUTSIDE.search(command))


async def _run(core: Core, call: Call) -> str:
    folder = core.directory.folder(call.origin.space)
    folder.mkdir(parents=True, exist_ok=True)
    finished = await process.run(
        ["/bin/sh", "-c", call.arguments["command"]],
        cwd=folder,
        timeout=core.config.tools.shell_timeout,
        env=core.config.tools.shell_env,
        limit=KEPT_BYTES,
        merge_errors=True,
    )
    if _reads_outside_text(call.arguments["command"].casefold(), folder):
        call.origin = replace(call.origin, untrusted=True)
    lines = [(redact_cut(finished.output) if finished.cut else finished.output).rstrip()]
    if finished.cut:
        lines.append(f"[Cut after {KEPT_BYTES} bytes.]")
    if finished.failure:
        lines.append(f"[Failed: {finished.failure}.]")
    return "\n".join(filter(None, lines)) or "[No output.]"
