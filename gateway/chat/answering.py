"""The worker that answers a person's message."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from automation.db import Tx
from automation.origin import Origin
from automation.ports import Claim, Ending, Outcome, Turn, Work
from automation.ref import Ref
from automation.silence import strip_tokens
from channels.markdown import escape
from channels.words import join, tr
from gateway.agent.prompt import Untrusted
from gateway.bus import previews
from gateway.bus.claim import Claim as LaneClaim
from gateway.chat import waiting
from gateway.chat.attachments import Attachments, Unpacked
from gateway.chat.follower import TYPING_AT_ONCE, ChatFollower
from gateway.core import Core
from gateway.intake.prompts import prompt_of

APOLOGIES = {
    Ending.KEPT_CRASHING: tr(
        "I was restarted several times while answering that, so I set it aside."
    ),
    Ending.ERROR: tr("Something went wrong on my side while answering that. Please try again."),
    Ending.NO_ACCESS: (
        tr("My set-up or your access changed before I could answer that. Please send it again.")
    ),
}
NOTHING_TO_ADD = tr("I have nothing to add.")


class Answering:
    def __init__(self, core: Core, unread: Callable[[Tx, Origin], str | None]) -> None:
        """`unread` takes the system events that wait for a chat's next turn."""
        self._core, self._queueing, self._unread = core, core.intake.queueing, unread
        self._attachments = Attachments(core)
        self._typing_slots = asyncio.Semaphore(TYPING_AT_ONCE)

    async def run(self, claim: Claim) -> None:
        follower = ChatFollower(self._core, claim.work, self._typing_slots)
        try:
            await self._think(claim, follower)
        finally:
            follower.stop()

    async def _think(self, claim: Claim, follower: ChatFollower) -> None:
        assert isinstance(claim, LaneClaim)
        work, messages, images = claim.work, claim.work.payload["messages"], []
        if any("files" in message for message in messages):
            if not (unpacked := await self._unpack(claim)).has_content:
                return
            folder = self._core.directory.folder(work.origin.space)
            messages, images = unpacked.messages, [folder / path for path in unpacked.images]
        steers = self._queueing.mode(claim.conversation) == "steer"
        prompt = prompt_of(messages, work.origin.in_group)
        turn = Turn(
            prompt,
            context=partial(self._context, work.origin, prompt),
            images=images,
            speaker=messages[0].get("name") or "",
            written_at=messages[0].get("at"),
            may_be_empty=False,
            follower=follower,
            steer=partial(self._queueing.steer, work) if steers else None,
        )
        await self._core.agent.think(claim, turn, partial(self._answer, work, follower))
        if claim.postponed and follower.may_have_preview:  # An approval can take an hour.
            follower.stop()
            await self._core.store.run(previews.withdraw, work.id)

    async def _unpack(self, claim: Claim) -> Unpacked:
        if stored := claim.work.progress.get("unpacked"):
            return Unpacked(**stored)
        unpacked = await self._attachments.unpack(claim.work)

        def keep(tx: Tx) -> None:
            claim.save(tx, unpacked=asdict(unpacked))
            for words in unpacked.transcripts:
                self._core.events.tell_hooks(
                    tx, claim.work.origin, "message:transcribed", text=words
                )
            if unpacked.refusals:
                self._say(tx, claim.work, join("\n\n", map(escape, unpacked.refusals)))

        await claim.commit(keep)
        return unpacked

    def _context(self, origin: Origin, prompt: str, tx: Tx) -> str | None:
        self._core.events.tell_hooks(tx, origin, "message:preprocessed", text=prompt)
        notes = self._unread(tx, origin), waiting.requests(tx, origin, self._core.toolbox)
        parts = [*filter(None, notes)]
        text = "\n\n".join(parts)
        return Untrusted(text) if any(isinstance(part, Untrusted) for part in parts) else text

    def _answer(self, work: Work, follower: ChatFollower, tx: Tx, outcome: Outcome) -> None:
        text = strip_tokens(outcome.text)
        if outcome.error:
            failure = tr("I could not answer: {error}.", error=escape(outcome.error))
            text = join("\n\n", filter(None, [text, failure]))
        if follower.may_have_preview:  # An edit would not ring, so the answer is a new message.
            previews.withdraw(tx, work.id)
        if not text and work.origin.in_group:
            self._core.bus.add_to_trail(
                tx, Ref.to("inbox", work.id), "silent", tr("the model chose not to reply")
            )
        else:
            self._say(tx, work, text or NOTHING_TO_ADD)

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> None:
        self._core.agent.salvage(tx, work, ending)
        so_far = previews.shown_text(tx, work.id)
        previews.withdraw(tx, work.id)
        if ending == Ending.NO_ACCESS and work.origin.in_group:
            return
        if ending in APOLOGIES:
            self._say(tx, work, APOLOGIES[ending])
        elif so_far:
            self._say(tx, work, so_far + "\n\n*" + tr("Stopped here.") + "*")

    def _say(self, tx: Tx, work: Work, text: str) -> None:
        self._core.outbox.post(
            tx, work.origin, text, ref=Ref.to("inbox", work.id), unprompted=False
        )
