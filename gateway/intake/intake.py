"""Decides, in the transaction that stores it, what becomes of a message."""

import logging
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from automation.db import Prepared, Tx
from automation.origin import Origin
from automation.ref import Ref
from channels.contract import Incoming, Relation
from channels.words import tr, translate
from gateway.access import chats
from gateway.access.directory import Directory
from gateway.access.pairing import Pairing
from gateway.bus.inbox import MESSAGE, PEOPLE, UPDATE, Inbox, announce
from gateway.bus.outbox import Outbox
from gateway.config.schema import Config
from gateway.events import Events
from gateway.intake import flood, pieces, talk
from gateway.intake.commands import Commands, Typed
from gateway.intake.moves import Moves
from gateway.intake.payloads import LONGEST_MESSAGE, MOST_QUEUED, cleaned, payload_of
from gateway.intake.queueing import Queueing
from gateway.sessions import conversations
from gateway.sessions.lifecycle import Sessions
from gateway.store.rows import ConversationRow, Skip
from gateway.store.tables import inbox

log = logging.getLogger(__name__)


_QUEUED = Prepared(
    sa.select(sa.func.count().label("messages"), sa.func.max(inbox.c.not_before).label("held"))
    .where(inbox.c.conversation == sa.bindparam("lane"))
    .where(inbox.c.status == "queued", inbox.c.kind == MESSAGE)
)


EXPLANATIONS = {
    Skip.TOO_FAST: tr(
        "That is over {limit} messages a minute, so I am skipping yours from this "
        "one on. Send them again in a minute.",
        limit=flood.MOST_A_MINUTE,
    ),
    Skip.TOO_LONG: tr(
        "That is over the limit of {limit:,} characters. Send it as a file.", limit=LONGEST_MESSAGE
    ),
    Skip.QUEUE_FULL: tr(
        "{limit} messages are already waiting, so I did not take that one.", limit=MOST_QUEUED
    ),
    Skip.ERROR: tr("Something went wrong on my side with that message. Please send it again."),
}


class Intake:
    def __init__(
        self,
        config: Config,
        directory: Directory,
        pairing: Pairing,
        commands: Commands,
        sessions: Sessions,
        inbox: Inbox,
        outbox: Outbox,
        events: Events,
    ) -> None:
        self._directory, self._pairing, self._commands = directory, pairing, commands
        self._sessions, self._inbox, self._outbox = sessions, inbox, outbox
        self.people_on, self._language = directory.configured_on, config.language
        self.moves = Moves(config.all_agents, directory, inbox)
        self.queueing = Queueing(config.session.queue, sessions, inbox)
        self.rate_limited = {name for name, each in config.channels.items() if each.rate_limit}
        self._events = events
        events.session_ended.add(talk.forget_with_session)

    def menu(self) -> dict[str, str]:
        """Adapters translate it for each person's app, unless the config names a language."""
        menu, language = self._commands.menu(), self._language
        return (
            {name: translate(text, language) for name, text in menu.items()} if language else menu
        )

    def allows(self, tx: Tx, message: Incoming) -> bool:
        return self._directory.identify(tx, message)[1]

    def accept(self, tx: Tx, *messages: Incoming) -> None:
        """One odd message must not hold up all that follow it, even if it cannot be stored."""
        if len(messages) > 1:
            try:
                with tx.savepoint():  # One for all is cheaper, and nearly always enough.
                    for message in messages:
                        self._accept(tx, message)
                return
            except Exception as error:
                if tx.failed_to_store(error):
                    raise
        for message in messages:
            self._accept_alone(tx, message)

    def _accept_alone(self, tx: Tx, message: Incoming) -> None:
        for step in (self._accept, self._apologise):
            try:
                with tx.savepoint():
                    return step(tx, message)
            except Exception as error:
                if tx.failed_to_store(error):
                    raise
                log.exception("cannot handle a message on %s", message.address.channel)

    def _accept(self, tx: Tx, message: Incoming) -> None:
        if message.moved_to:
            self.moves.announced(tx, message.address, message.moved_to)
            return
        if message.edited:
            typed = self._commands.parse(message.text)
            if typed is None or typed.name not in self._commands.hear_edits:
                return
        message = cleaned(message, tx.now)
        is_first = chats.learn(tx, message)
        origin, allowed = self._directory.identify(tx, message)
        if is_first:
            self.moves.adopt(tx, origin)
        self._decide(tx, origin, allowed, message)

    def _apologise(self, tx: Tx, message: Incoming) -> None:
        origin, allowed = self._directory.identify(tx, message)
        if allowed and not message.from_bot and (message.addressed or not message.is_group):
            self._skip(tx, origin, message, Skip.ERROR)
        else:
            self._record(tx, MESSAGE, origin, message, Skip.ERROR, {})

    def _decide(self, tx: Tx, origin: Origin, allowed: bool, message: Incoming) -> None:
        command = self._commands.parse(message.text)
        is_ours = message.addressed or (command is not None and self._commands.is_ours(command))
        if message.from_bot:  # Two bots would answer each other for ever.
            self._skip(tx, origin, message, Skip.FROM_BOT)
        elif message.is_group and self._pairing.withdraw_if_shown(tx, origin, message):
            self._skip(tx, origin, message, Skip.NOT_ALLOWED)
        elif message.is_group and not (is_ours or pieces.is_addressed(tx, origin, message)):
            heard = {} if talk.is_command(message) else payload_of(talk.shortened(message))
            origin, album = _marked(origin, message), pieces.album_of(message)
            self._record(tx, MESSAGE, origin, message, Skip.NOT_ADDRESSED, heard, ref=album)
            talk.trim(tx, origin.conversation)
            if allowed:
                self._events.message_overheard(tx, origin, message)
        elif self._pairing.claim_ownership(tx, origin, message):
            owner, _ = self._directory.identify(tx, message)
            self._directory.note_platform_language(tx, owner, message)
            self._record(tx, "command", owner, message, "done", {"name": "start"})
            self._sessions.person_wrote(tx, owner, conversations.ensure(tx, owner))
            self._outbox.post(tx, owner, tr("You are my owner now. Try /help."), unprompted=False)
        elif not allowed:
            if self._skip(tx, origin, message, Skip.NOT_ALLOWED) and not message.is_group:
                self._pairing.meet(tx, origin, message)
        elif origin.is_owner or origin.address.channel not in self.rate_limited:
            self._take(tx, origin, message, command)
        else:
            self._take_within_rate(tx, origin, message, command)

    def _take_within_rate(
        self, tx: Tx, origin: Origin, message: Incoming, command: Typed | None
    ) -> None:
        is_stop = command is not None and command.name == "stop"  # counted apart, so that it works
        counter = f"{origin.sender} stop" if is_stop else origin.sender
        tally = flood.Tally(tx, counter, message.written_at or tx.now)
        if tally.count > flood.MOST_A_MINUTE:  # They have been told, so only the reason is kept.
            self._record(tx, MESSAGE, origin, message, Skip.TOO_FAST, {})
            return
        if tally.count == flood.MOST_A_MINUTE:
            work = self._skip(tx, origin, message, Skip.TOO_FAST)
        else:
            work = self._take(tx, origin, message, command)
        if work:  # What the platform repeats does not count against its sender.
            tally.add()

    def _take(self, tx: Tx, origin: Origin, message: Incoming, command: Typed | None) -> int | None:
        self._directory.note_platform_language(tx, origin, message)
        if message.unreadable:
            return self._skip(tx, origin, message, Skip.ERROR)
        if len(message.text) > LONGEST_MESSAGE:
            return self._skip(tx, origin, message, Skip.TOO_LONG)
        conversation = conversations.ensure(tx, origin)
        if command is None:
            return self._queue(tx, origin, conversation, message)
        if work := self._record(tx, "command", origin, message, "done", {"name": command.name}):
            self._arrived(tx, origin, conversation, message)
            self._commands.run(tx, command, origin, message, work)
        return work

    def _queue(
        self, tx: Tx, origin: Origin, conversation: ConversationRow, message: Incoming
    ) -> int | None:
        waiting, held = _QUEUED.all(tx, lane=conversation.id)[0]
        if waiting >= MOST_QUEUED:
            return self._skip(tx, origin, message, Skip.QUEUE_FULL)
        message = _with_thread_start_once(tx, origin, conversation, message)
        origin, album = _marked(origin, message), pieces.album_of(message)
        payload = self._payload(tx, origin, message)
        # Behind pieces that are still arriving, it waits too, to keep its place.
        columns = {"ref": album, "not_before": held or 0}
        if work := self._record(tx, MESSAGE, origin, message, "queued", payload, **columns):
            if album:
                pieces.gather(tx, album)
            if album or message.may_continue:
                pieces.wait_for_more(tx, self._inbox, conversation.id)
            if message.is_group and (heard := talk.take(tx, origin, conversation)):
                zone = self._directory.zone(tx, origin)
                payload["messages"][0]["talk"] = [talk.line(entry, zone) for entry in heard]
                untrusted = replace(origin, untrusted=True).dump()
                UPDATE.run(tx, work=work, payload=payload, origin=untrusted)
            self._arrived(tx, origin, conversation, message)
            self.queueing.interrupt(tx, origin, conversation, work, message)
            announce(tx, conversation.id, PEOPLE, held or 0)
        return work

    def ask(self, tx: Tx, origin: Origin, message: Incoming) -> None:
        """Queue the words that came with a command as a message of their own."""
        payload = self._payload(tx, origin, message)
        self._inbox.enqueue(tx, MESSAGE, _marked(origin, message), payload, background=False)

    def _payload(self, tx: Tx, origin: Origin, message: Incoming) -> dict[str, Any]:
        return payload_of(message, self._directory.zone(tx, origin) if message.quotes else None)

    def _arrived(
        self, tx: Tx, origin: Origin, conversation: ConversationRow, message: Incoming
    ) -> None:
        self._sessions.person_wrote(tx, origin, conversation)
        self._events.message_received(tx, origin, message)

    def _skip(self, tx: Tx, origin: Origin, message: Incoming, reason: Skip) -> int | None:
        work = self._record(tx, MESSAGE, origin, message, reason, {})
        if work and (text := EXPLANATIONS.get(reason)):
            text = message.unreadable if reason == Skip.ERROR and message.unreadable else text
            self._outbox.post(tx, origin, text, ref=Ref.to("inbox", work), unprompted=False)
        return work

    def _record(
        self,
        tx: Tx,
        kind: str,
        origin: Origin,
        message: Incoming,
        status: str,
        payload: dict[str, Any],
        **columns: Any,
    ) -> int | None:
        """Returns its inbox row, or None if the platform has only repeated itself."""
        key = f"{message.address.channel}:{message.id}"
        return self._inbox.record(tx, kind, origin, payload, key=key, status=status, **columns)


def _with_thread_start_once(
    tx: Tx, origin: Origin, conversation: ConversationRow, message: Incoming
) -> Incoming:
    """Adapters quote it with every message, since they cannot know what a session has seen."""
    rest = tuple(quote for quote in message.quotes if quote.relation != Relation.THREAD)
    if len(rest) == len(message.quotes):
        return message
    if conversation.settings.get("thread_start_in") != conversation.session:
        conversations.change_settings(tx, origin, thread_start_in=conversation.session)
        return message
    return replace(message, quotes=rest, quotes_others=any(quote.by_others for quote in rest))


def _marked(origin: Origin, message: Incoming) -> Origin:
    return replace(origin, untrusted=True) if message.quotes_others else origin
