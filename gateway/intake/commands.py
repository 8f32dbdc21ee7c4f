"""Commands run in the transaction that stores them, so they never wait for a turn."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from automation.db import Tx
from automation.origin import Origin
from automation.ref import Ref
from automation.refusal import Refusal
from automation.spelling import did_you_mean
from channels import words
from channels.contract import Button, Incoming
from channels.markdown import escape
from channels.words import join, tr
from gateway.bus.outbox import Outbox
from gateway.events import Events
from gateway.intake import buttons

_COMMAND = re.compile(r"([/!])([A-Za-z]\w{0,31})(?:\s+|$)")


class Typed(NamedTuple):
    name: str
    arguments: str


@dataclass(frozen=True)
class Request:
    name: str
    arguments: str
    origin: Origin
    message: Incoming
    work: int  # its inbox row
    written_at: float  # what its times count from

    @property
    def action(self) -> tuple[str, str]:
        """The first word of the arguments, in lower case, and the rest."""
        word, rest = [*self.arguments.split(maxsplit=1), "", ""][:2]
        return word.lower(), rest


class Reply(NamedTuple):
    markdown: str
    buttons: Sequence[Button] = ()


def bullets(lines: Iterable[str]) -> str:
    """A Markdown list of plain texts."""
    return join("\n", ("- " + escape(line) for line in lines))


Handler = Callable[[Tx, Request], Reply | str | None]


class Command(NamedTuple):
    handler: Handler
    summary: str | None  # None keeps it out of menus, as for a button's command
    owner_only: bool


class Commands:
    def __init__(self, outbox: Outbox, events: Events) -> None:
        self._outbox, self._events = outbox, events
        self._known: dict[str, Command] = {}
        outbox.commands = self._known
        self.hear_edits: set[str] = set()  # these run again when their message is edited
        self._aliases: dict[str, str] = {}

    def add(
        self, name: str, summary: str | None, handler: Handler, *, owner_only: bool = False
    ) -> None:
        """A handler returns Markdown, or raises Refusal, which undoes what it wrote."""
        self._known[name] = Command(handler, summary, owner_only)

    def alias(self, other_name: str, name: str) -> None:
        """It gives way to a plugin's command of that name."""
        self._aliases[other_name] = name

    def __contains__(self, name: str) -> bool:
        return name in self._known

    def is_ours(self, typed: Typed) -> bool:
        """Of one that does not mention us. `/reset @other_bot` names whom it is for."""
        return typed.name in self._known and not re.fullmatch(r"@\S+", typed.arguments)

    def menu(self, *, for_owner: bool = True) -> dict[str, str]:
        return {
            name: command.summary
            for name, command in self._known.items()
            if command.summary and (for_owner or not command.owner_only)
        }

    def parse(self, text: str) -> Typed | None:
        match = _COMMAND.match(text)
        if match is None:
            return None
        if (name := match[2].lower()) not in self._known:
            name = self._aliases.get(name, name)
        if match[1] == "!" and name not in self._known:
            return None
        return Typed(name, text[match.end() :].strip())

    def run(self, tx: Tx, typed: Typed, origin: Origin, message: Incoming, work: int) -> None:
        try:
            with tx.savepoint():
                request = Request(*typed, origin, message, work, message.written_at or tx.now)
                reply = self._reply(tx, request)
        except Refusal as refusal:
            reply = escape(str(refusal))
        if reply:
            text, offered = Reply(reply) if isinstance(reply, str) else reply
            self._outbox.post(
                tx, origin, text, buttons=offered, ref=Ref.to("inbox", work), unprompted=False
            )

    def _reply(self, tx: Tx, request: Request) -> Reply | str | None:
        pressed = request.message.pressed and buttons.message_under(tx, request.message)
        command = self._known.get(request.name)
        if command is None:
            hint = did_you_mean(request.name, self.menu(), words.command("")) or " " + tr(
                "See /help."
            )
            raise Refusal(tr("There is no /{name} command.", name=request.name) + hint)
        if command.owner_only and not request.origin.is_owner:
            raise Refusal(tr("Only the owner can use /{name}.", name=request.name))
        reply = command.handler(tx, request)
        if pressed:
            buttons.remove_used(tx, pressed.id, request.message)
        facts = {"command": request.name, "arguments": request.arguments}
        self._events.tell_hooks(tx, request.origin, f"command:{request.name}", **facts)
        return reply
