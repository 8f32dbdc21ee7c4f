"""What happens to messages that arrive during a turn: /queue and its four modes."""

from itertools import pairwise, takewhile
from typing import Any

import sqlalchemy as sa

from automation.db import Tx
from automation.origin import Origin
from automation.ports import Ending, Work
from automation.ref import Ref
from automation.refusal import Refusal
from automation.spelling import did_you_mean
from channels.contract import Incoming
from channels.words import command, join, tr
from gateway.bus.inbox import MESSAGE, UPDATE, Inbox
from gateway.intake import pieces
from gateway.intake.commands import Request
from gateway.intake.payloads import LONGEST_MESSAGE, MOST_QUEUED, length_of
from gateway.intake.prompts import prompt_of
from gateway.sessions import conversations
from gateway.sessions.lifecycle import Sessions
from gateway.store.rows import ConversationRow, InboxRow
from gateway.store.tables import inbox

MODES = {
    "collect": tr("Messages sent during a turn are answered together afterwards."),
    "followup": tr("Messages sent during a turn are answered one by one afterwards."),
    "steer": tr("Messages sent during a turn join it after its next tool call."),
    "interrupt": tr("Messages sent during a turn stop it, and I start again with them."),
}


class Queueing:
    """Only one sender's messages ever share a turn. Another's would borrow their authority."""

    def __init__(self, usual_mode: str, sessions: Sessions, inbox: Inbox) -> None:
        self._usual_mode, self._sessions, self._inbox = usual_mode, sessions, inbox

    def mode(self, conversation: ConversationRow) -> str:
        return conversation.settings.get("queue") or self._usual_mode

    def command(self, tx: Tx, request: Request) -> str:
        if wanted := request.arguments.lower():
            if wanted not in MODES:
                hint = did_you_mean(wanted[:40], MODES) or " " + tr(
                    "Choose from {names}.", names=", ".join(MODES)
                )
                raise Refusal(tr("'{wanted}' is not a queue mode.", wanted=wanted[:40]) + hint)
            self._sessions.change(tx, request.origin, queue=wanted)
        mode = self.mode(conversations.ensure(tx, request.origin))
        said = tr("Queue mode: {mode}.", mode=mode) + " " + MODES[mode]
        others = join(
            ", ", ("`" + command("queue") + f" {other}`" for other in MODES if other != mode)
        )
        return said if wanted else said + "\n\n" + tr("Other modes: {others}.", others=others)

    def collect(self, tx: Tx, conversation: ConversationRow, ready: list[InboxRow]) -> None:
        first, one_by_one = ready[0], self.mode(conversation) == "followup"

        def belongs(pair: tuple[InboxRow, InboxRow]) -> bool:
            row = pair[1]
            fresh = (row.kind, row.sender, row.progress) == (MESSAGE, first.sender, None)
            return fresh and (not one_by_one or pieces.continues(*pair))

        later = [row for _, row in takewhile(belongs, pairwise(ready))]
        if first.progress is None and len(rows := _as_many_as_fit([first, *later])) > 1:
            _mark_merged(tx, rows[1:], first.id)
            _combine(tx, rows, first)

    def steer(self, work: Work, tx: Tx) -> str:
        """Files and other people's words wait for a turn of their own, which prepares them."""

        def is_plain(row: InboxRow) -> bool:
            has_files = any("files" in message for message in row.payload["messages"])
            trusted = work.origin.untrusted or not row.origin["untrusted"]
            return trusted and not has_files and row.progress is None

        waiting = sa.select(inbox).filter_by(
            conversation=work.conversation, status="queued", kind=MESSAGE, sender=work.origin.sender
        )
        rows = tx.all(waiting.order_by(inbox.c.id).with_for_update())
        rows = _as_many_as_fit(list(takewhile(is_plain, rows)))
        _mark_merged(tx, rows, work.id)
        return prompt_of(_messages(rows), work.origin.in_group)

    def interrupt(
        self, tx: Tx, origin: Origin, conversation: ConversationRow, work: int, message: Incoming
    ) -> None:
        """In any mode, a forward starts over the turn that its comment began a moment ago."""
        always = self.mode(conversation) == "interrupt"
        if not always and (message.text or not message.quotes):
            return
        theirs = sa.select(inbox).filter_by(
            conversation=conversation.id, status="running", kind=MESSAGE, sender=origin.sender
        )
        if (running := tx.first(theirs.with_for_update())) is None:
            return
        new: InboxRow = tx.one(sa.select(inbox).filter_by(id=work))
        # A turn that had recorded progress is in the transcript. Any other is asked again.
        again = not (running.progress or {}).get("turn") and _as_many_as_fit([running, new])[1:]
        if is_piece := again and pieces.continues(running, new):
            pieces.wait_for_more(tx, self._inbox, conversation.id)
        if always or is_piece:
            self._inbox.end(tx, Ending.STOPPED, inbox.c.id == running.id)
            if again:
                _combine(tx, [running, new], new)


def _messages(rows: list[InboxRow]) -> list[dict[str, Any]]:
    return [message for row in rows for message in row.payload["messages"]]


def _as_many_as_fit(rows: list[InboxRow]) -> list[InboxRow]:
    """A merged message has the same limits as any other."""
    length = count = 0
    for position, row in enumerate(rows):
        length += sum(map(length_of, row.payload["messages"]))
        count += len(row.payload["messages"])
        if position and (length > LONGEST_MESSAGE or count > MOST_QUEUED):
            return rows[:position]
    return rows


def _mark_merged(tx: Tx, rows: list[InboxRow], into: int) -> None:
    for row in rows:
        UPDATE.run(tx, work=row.id, status="merged", ref=Ref.to("inbox", into), ended_at=tx.now)


def _combine(tx: Tx, rows: list[InboxRow], into: InboxRow) -> None:
    origin = into.origin | {"untrusted": any(row.origin["untrusted"] for row in rows)}
    UPDATE.run(tx, work=into.id, payload={"messages": _messages(rows)}, origin=origin)
