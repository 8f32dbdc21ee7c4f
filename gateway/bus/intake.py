"""Decides, in the transaction that stores it, what becomes of a message."""

import logging
from dataclasses import replace
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from automation.db import Listeners, Prepared, Row, Tx
from automation.origin import Origin
from channels.contract import Incoming
from gateway.access.directory import Directory
from gateway.access.pairing import Pairing
from gateway.bus.inbox import MESSAGE, PEOPLE, Inbox, inbox
from gateway.bus.outbox import Outbox
from gateway.commands.registry import Commands
from gateway.redact import storable
from gateway.sessions import conversations
from gateway.sessions.lifecycle import Sessions

log = logging.getLogger(__name__)

LONGEST_MESSAGE = 100_000
MOST_QUEUED = 100

_QUEUED = Prepared(
    sa.select(sa.func.count().label("messages")).where(
        inbox.c.conversation == sa.bindparam("lane"), inbox.c.status == "queued"
    )
)


class Skip(StrEnum):
    FROM_BOT = "from-bot"
    NOT_ADDRESSED = "not-addressed"
    NOT_ALLOWED = "not-allowed"
    TOO_LONG = "too-long"
    QUEUE_FULL = "queue-full"
    ERROR = "error"


EXPLANATIONS = {
    Skip.TOO_LONG: f"That is over the limit of {LONGEST_MESSAGE:,} characters. Send it as a file.",
    Skip.QUEUE_FULL: f"{MOST_QUEUED} messages are already waiting, so I did not take that one.",
    Skip.ERROR: "Something went wrong on my side with that message. Please send it again.",
}


class Intake:
    def __init__(
        self,
        directory: Directory,
        pairing: Pairing,
        commands: Commands,
        sessions: Sessions,
        inbox: Inbox,
        outbox: Outbox,
    ) -> None:
        self._directory, self._pairing, self._commands = directory, pairing, commands
        self._sessions, self._inbox, self._outbox = sessions, inbox, outbox
        self.menu = commands.menu
        self.received: Listeners[[Tx, Origin, Incoming]] = Listeners()  # from someone allowed
        self.transcribed: Listeners[[Tx, Origin, str]] = Listeners()  # a voice note's words
        self.preprocessed: Listeners[[Tx, Origin, str]] = Listeners()  # the text for the model

    def accept(self, tx: Tx, message: Incoming) -> None:
        message = replace(
            message, text=storable(message.text), sender_name=storable(message.sender_name)
        )
        origin, allowed = self._directory.identify(tx, message)
        try:
            with tx.savepoint():
                self._decide(tx, origin, allowed, message)
        except Exception as error:  # One bad message must not hold up all that follow it.
            if tx.failed_to_store(error):
                raise
            log.exception("cannot handle a message from %s", origin.sender)
            self._skip(tx, origin, message, Skip.ERROR)

    def _decide(self, tx: Tx, origin: Origin, allowed: bool, message: Incoming) -> None:
        command = self._commands.parse(message.text)
        is_ours = command is not None and command.name in self._commands
        if message.from_bot:  # Two bots would answer each other for ever.
            self._skip(tx, origin, message, Skip.FROM_BOT)
        elif message.is_group and not (message.addressed or is_ours):
            self._skip(tx, origin, message, Skip.NOT_ADDRESSED)
        elif self._pairing.claim_ownership(tx, origin, message):
            owner, _ = self._directory.identify(tx, message)
            self._record(tx, "command", owner, message, "done", {"name": "start"})
            self._sessions.person_wrote(tx, owner, conversations.ensure(tx, owner))
            self._outbox.post(tx, owner, "You are my owner now. Try /help.", unprompted=False)
        elif not allowed:
            if self._skip(tx, origin, message, Skip.NOT_ALLOWED) and not message.is_group:
                self._pairing.meet(tx, origin, message)
        elif len(message.text) > LONGEST_MESSAGE:
            self._skip(tx, origin, message, Skip.TOO_LONG)
        elif command:
            conversation = conversations.ensure(tx, origin)
            if work := self._record(tx, "command", origin, message, "done", {"name": command.name}):
                self._arrived(tx, origin, conversation, message)
                self._commands.run(tx, command, origin, message, work)
        else:
            self._queue(tx, origin, message)

    def _queue(self, tx: Tx, origin: Origin, message: Incoming) -> None:
        conversation = conversations.ensure(tx, origin)
        if _QUEUED.all(tx, lane=conversation.id)[0].messages >= MOST_QUEUED:
            self._skip(tx, origin, message, Skip.QUEUE_FULL)
        elif self._record(tx, MESSAGE, origin, message, "queued", payload_of(message)):
            self._arrived(tx, origin, conversation, message)
            tx.signal(PEOPLE, conversation.id)

    def _arrived(self, tx: Tx, origin: Origin, conversation: Row, message: Incoming) -> None:
        self._sessions.person_wrote(tx, origin, conversation)
        self.received(tx, origin, message)

    def _skip(self, tx: Tx, origin: Origin, message: Incoming, reason: Skip) -> bool:
        work = self._record(tx, MESSAGE, origin, message, reason, {})
        if work and reason in EXPLANATIONS:
            self._outbox.post(
                tx, origin, EXPLANATIONS[reason], ref=f"inbox:{work}", unprompted=False
            )
        return work is not None

    def _record(
        self,
        tx: Tx,
        kind: str,
        origin: Origin,
        message: Incoming,
        status: str,
        payload: dict[str, Any],
    ) -> int | None:
        key = f"{message.address.channel}:{message.id}"
        return self._inbox.record(tx, kind, origin, payload, key=key, status=status)


def payload_of(message: Incoming) -> dict[str, Any]:
    """A list, because the messages that wait behind one are merged into it."""
    return {"messages": [{"text": message.text, "name": message.sender_name}]}
