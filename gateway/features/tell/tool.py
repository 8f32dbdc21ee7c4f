"""The `tell` tool. The model gives a name and a text; code finds the chat and signs the message."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from automation import state
from automation.db import Tx
from automation.origin import OWNER, Origin
from automation.ports import Call, Delivery, Question, Tool
from automation.ref import Ref
from automation.refusal import Refusal
from automation.times import DAY
from channels.contract import Button, Person
from channels.words import escape, tr
from gateway.access.wording import exactly
from gateway.agent.toolbox import parameters
from gateway.bus.inbox import MESSAGE
from gateway.core import Core
from gateway.features.tell.reach import Reach, Recipient, speaker
from gateway.intake.commands import Request
from gateway.store.tables import inbox, outbox

LONGEST = 4000
MOST_IN_A_TURN = 10
TOLD = "told"  # in a turn's progress: [person, text] for each message
SENT_IN = "told-in"  # with the id of the asker's work, a message's ref
AWAITS_TAP = "Not sent yet: they have been shown it with a Send button. Their tap sends it."


class TellTool:
    def __init__(self, core: Core, reach: Reach) -> None:
        self._bus, self._reach = core.bus, reach
        self.tool = Tool(
            "tell",
            "Send a person `text` now, signed with the asker's name; word it for them. Members "
            "reach other members only in a group. For later, use schedule.",
            parameters("to", "text", to="A name, or owner", text=""),
            commit=self._commit,
            question=self._question,
        )

    def _question(self, tx: Tx, call: Call) -> Question | None:
        """In a group too: unlike an answer, it pings someone and bears the asker's name."""
        if not call.origin.untrusted:
            return None
        to = self._reach.find(tx, call.origin, call.arguments["to"])
        return None if _needs_tap(call, to) else Question(_asking(to, _text(call)))

    def _commit(self, tx: Tx, call: Call) -> str:
        origin, text = call.origin, _text(call)
        to, told = (
            self._reach.find(tx, origin, call.arguments["to"]),
            call.claim.work.progress.get(TOLD, []),
        )
        if [to.sender, text] in told:
            return "Already sent in this turn, so not sent again."
        if len(told) >= MOST_IN_A_TURN:
            raise Refusal(f"not sent: one turn sends at most {MOST_IN_A_TURN} messages")
        call.claim.save(tx, **{TOLD: [*told, [to.sender, text]]})
        if _needs_tap(call, to):
            return self._offer(tx, origin, to, text, f"{call.claim.work.id}-{len(told)}")
        if receipt := self._send(tx, origin, call.claim.work.id, to, text):
            self._bus.post(tx, origin, receipt, unprompted=False)
            return f"On its way to {to.name}. [The asker has been shown this.]"
        return f"Posted in this group, with a ping for {to.name}."

    def _offer(self, tx: Tx, origin: Origin, to: Recipient, text: str, number: str) -> str:
        kept = [*_drafts(tx, origin), [number, text, tx.now]][-MOST_IN_A_TURN:]
        state.put(tx, _drafts_key(origin), kept)
        button = Button(tr("Send"), f"/send {number}")
        self._bus.post(tx, origin, _asking(to, text), buttons=[button], unprompted=False)
        return AWAITS_TAP

    def confirm(self, tx: Tx, request: Request) -> None:
        """The Send button. Its receipt enters the history, where the model read "Not sent yet"."""
        origin, drafts = request.origin, _drafts(tx, request.origin)
        if not (this := next((one for one in drafts if one[0] == request.arguments), None)):
            raise Refusal(tr("That question is no longer open."))
        to, ref = self._reach.find(tx, origin, OWNER), Ref.to("inbox", request.work)
        if receipt := self._send(tx, origin, request.work, to, this[1]):
            self._bus.post(tx, replace(origin, untrusted=True), receipt, ref=ref)
        state.put(tx, _drafts_key(origin), [one for one in drafts if one is not this] or None)

    def delivered(self, tx: Tx, delivery: Delivery) -> None:
        """The asker hears of a loss. Its cause, such as a block, is the other's business."""
        asker = sa.select(inbox.c.origin).filter_by(id=delivery.ref.id)
        if delivery.error and (origin := tx.scalar(asker)):
            space = tx.scalar(sa.select(outbox.c.space).filter_by(id=delivery.id))
            lost = tr("Your message to {name} did not arrive.", name=self._reach.name_in(tx, space))
            self._bus.post(tx, Origin.load(origin), escape(lost))

    def _send(self, tx: Tx, origin: Origin, work: int, to: Recipient, text: str) -> str | None:
        """Returns a receipt, unless the asker sees the message itself."""
        name = self._reach.signature(tx, origin)
        signed = escape(tr("Message from {name}: {text}", name=name, text=text))
        if to.chat is None:
            ping = Person(to.sender.partition(":")[2], to.name)
            self._bus.post(tx, origin, signed, ping=ping, unprompted=False)
            return None
        mute = Button(tr("Mute"), f"/mute {speaker(origin)}")
        theirs = replace(to.chat, untrusted=True)
        self._bus.post(tx, theirs, signed, buttons=[mute], ref=Ref.to(SENT_IN, work))
        return escape(tr("On its way to {name}: {text}", name=to.name, text=text))


def _needs_tap(call: Call, to: Recipient) -> bool:
    """To ask the owner would be to send it already, so the member's own yes decides."""
    origin = call.origin
    is_members = call.claim.work.kind == MESSAGE and not origin.in_group
    return origin.untrusted and is_members and to.sender == OWNER


def _asking(to: Recipient, text: str) -> str:
    asks = tr(
        "After reading outside content, I want to send this to {name}. May I?", name=escape(to.name)
    )
    return asks + "\n" + exactly(text)


def _drafts(tx: Tx, origin: Origin) -> list[list[Any]]:
    """[number, text, time] for each message to the owner that waits for a tap."""
    return [one for one in state.get(tx, _drafts_key(origin)) or [] if one[2] > tx.now - DAY]


def _drafts_key(origin: Origin) -> str:
    return f"drafts:{origin.space}"


def _text(call: Call) -> str:
    text: str = call.arguments["text"].strip()
    if not 0 < len(text) <= LONGEST:
        raise Refusal(f"`text` has 1 to {LONGEST} characters")
    return text
