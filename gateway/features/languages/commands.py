"""`/language`."""

from functools import partial

from automation.db import Tx
from automation.refusal import Refusal
from channels.contract import Button
from channels.words import language_of, languages, name_of, tr
from gateway.access.directory import Directory
from gateway.core import Core
from gateway.intake.commands import Reply, Request

DEFAULT = "default"


def install(core: Core) -> None:
    command = partial(_language, core.directory)
    core.commands.add("language", tr("Show or set this chat's language"), command)


def _language(directory: Directory, tx: Tx, request: Request) -> Reply | str:
    origin, wanted = request.origin, request.arguments
    if wanted:
        directory.set_language(tx, origin, None if wanted.lower() == DEFAULT else _code(wanted))
    current = directory.language(tx, origin.address)
    said = tr("Language: {name}.", name=name_of(current))
    others = [Button(name_of(code), f"/language {code}") for code in languages() if code != current]
    return said if wanted else Reply(said, others)


def _code(wanted: str) -> str:
    """From a code, a tag such as `pt-BR`, or the language's own name."""
    named = (code for code in languages() if name_of(code).casefold() == wanted.casefold())
    if code := language_of(wanted) or next(named, None):
        return code
    choices = ", ".join(f"{code} ({name_of(code)})" for code in languages())
    raise Refusal(
        tr("I do not speak '{wanted}'. Choose from {choices}.", wanted=wanted[:40], choices=choices)
    )
