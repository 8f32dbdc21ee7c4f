"""Answers people's messages."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import takewhile

from automation.db import Row, Tx
from automation.ports import Claim, Ending, Outcome, Turn, Work
from channels.contract import Address, CanType, OutcomeUnknown, Rejected, RetryLater
from gateway.bus.inbox import MESSAGE, UPDATE
from gateway.core import Core

TYPING_AFTER = 0.4  # A quick answer is a single send.
TYPING_EVERY = 4.5

APOLOGIES = {
    Ending.KEPT_CRASHING: "I was restarted several times while answering that, so I set it aside.",
    Ending.ERROR: "Something went wrong on my side while answering that. Please try again.",
}


def install(core: Core) -> None:
    core.inbox.workers[MESSAGE] = Chat(core)
    core.lanes.mergers[MESSAGE] = _collect


def _collect(tx: Tx, conversation: Row, ready: list[Row]) -> None:
    """Merge one sender's waiting messages. Another's would borrow the first one's authority."""
    first = ready[0]
    same = list(
        takewhile(lambda r: (r.kind, r.sender, r.progress) == (MESSAGE, first.sender, None), ready)
    )
    for row in same[1:]:
        UPDATE.run(tx, work=row.id, status="merged", ref=f"inbox:{first.id}", ended_at=tx.now)
    if len(same) > 1:
        messages = [message for row in same for message in row.payload["messages"]]
        UPDATE.run(tx, work=first.id, payload={"messages": messages})


class Chat:
    def __init__(self, core: Core) -> None:
        self._core = core

    async def run(self, claim: Claim) -> None:
        work = claim.work
        lines = (
            f"{m['name']}: {m['text']}" if work.origin.in_group else m["text"]
            for m in work.payload["messages"]
        )
        typing = asyncio.create_task(self._type(work.origin.address))
        try:
            turn = Turn("\n".join(lines), may_be_empty=False)
            await self._core.agent.think(claim, turn, partial(self._answer, work))
        finally:
            typing.cancel()

    async def _type(self, address: Address) -> None:
        channel = self._core.switchboard.channels.get(address.channel)
        await asyncio.sleep(TYPING_AFTER)
        while isinstance(channel, CanType):
            with suppress(RetryLater, OutcomeUnknown, Rejected):
                await channel.typing(address)
            await asyncio.sleep(TYPING_EVERY)

    def _answer(self, work: Work, tx: Tx, outcome: Outcome) -> None:
        self._say(
            tx, work, f"I could not answer: {outcome.error}." if outcome.error else outcome.text
        )

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> None:
        self._core.agent.salvage(tx, work, ending)
        if ending in APOLOGIES:
            self._say(tx, work, APOLOGIES[ending])

    def _say(self, tx: Tx, work: Work, text: str) -> None:
        self._core.outbox.post(tx, work.origin, text, ref=f"inbox:{work.id}", unprompted=False)
