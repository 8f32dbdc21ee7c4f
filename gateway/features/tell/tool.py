"""The `tell` tool. The model gives a name and a text; code finds the chat and signs the message."""

from dataclasses import replace

from automation.db import Tx
from automation.ports import Call, Question, Tool
from automation.refusal import Refusal
from channels.contract import Button, Person
from channels.words import escape, tr
from gateway.access.wording import exactly
from gateway.agent.toolbox import parameters
from gateway.core import Core
from gateway.features.tell.reach import Reach, speaker

LONGEST = 4000
MOST_IN_A_TURN = 10
TOLD = "told"  # in a turn's progress: [person, text] for each message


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
        asks = tr(
            "After reading outside content, I want to send this to {name}. May I?",
            name=escape(to.name),
        )
        return Question(asks + "\n" + exactly(_text(call)))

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
        name = self._reach.signature(tx, origin)
        signed = escape(tr("Message from {name}: {text}", name=name, text=text))
        if to.chat is None:
            ping = Person(to.sender.partition(":")[2], to.name)
            self._bus.post(tx, origin, signed, ping=ping, unprompted=False)
            return f"Posted in this group, with a ping for {to.name}."
        mute = Button(tr("Mute"), f"/mute {speaker(origin)}")
        self._bus.post(tx, replace(to.chat, untrusted=True), signed, buttons=[mute])
        receipt = tr("On its way to {name}: {text}", name=to.name, text=text)
        self._bus.post(tx, origin, escape(receipt), unprompted=False)
        return f"On its way to {to.name}. [The asker has been shown this.]"


def _text(call: Call) -> str:
    text: str = call.arguments["text"].strip()
    if not 0 < len(text) <= LONGEST:
        raise Refusal(f"`text` has 1 to {LONGEST} characters")
    return text
