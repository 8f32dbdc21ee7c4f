"""One attempt's view of a session: it asks the model, and makes room when the window is full."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from automation.db import Row, Tx
from automation.ports import Outcome, Tool
from automation.ref import Ref
from channels.words import trn
from gateway.agent import compaction, refusals
from gateway.agent.compaction import BYTES_PER_TOKEN, LEAST_ROOM, room_in
from gateway.agent.models.offer import fitting
from gateway.agent.models.provider import Completion, ModelError, OnText, Overflow, Prompt
from gateway.agent.parts import Parts
from gateway.bus.claim import Claim
from gateway.bus.trail import add_to_trail
from gateway.sessions import transcript
from gateway.sessions.history import History, leave_out, messages_of, size_of
from gateway.sessions.transcript import Message
from gateway.store.rows import ConversationRow

MOST_OVERFLOWS = 3
KEPT = 0.25  # the share of the room that the latest turns keep, word for word


@dataclass(frozen=True)
class Compaction:
    messages: int  # how many the summary replaces
    summary: str = ""  # once there is one


class Window:
    def __init__(
        self,
        agent: Parts,
        claim: Claim,
        session: ConversationRow,
        history: History,
        model: str | None,
        *,
        may_compact: bool,
    ) -> None:
        self._agent, self._claim, self._session = agent, claim, session
        self.history, self._model, self._may_compact = history, model, may_compact
        self._capacity = room_in(agent.models.window(model))
        self._room = self._capacity  # for messages; an overflow lowers it
        self.asking: Prompt | None = None  # the request under way

    async def complete(
        self, system: str, tools: Sequence[Tool], messages: list[Message], on_text: OnText
    ) -> Completion:
        overflows, refused = 0, None
        while True:
            room = self._room_beside(system, tools)
            if overflows or self.history.size + size_of(messages) > room:
                await self._make_room(room, forced=overflows == 1)
            history, sent = self.history, messages
            if history.size + size_of(sent) > room:
                history, sent = compaction.squeeze(history, sent, room)
            if (history.turns, sent) == refused:
                raise Overflow
            try:
                return await self._ask(Prompt(system, tools, sent, history), on_text)
            except Overflow as overflow:
                if (overflows := overflows + 1) > MOST_OVERFLOWS:
                    raise
                refused, self._room = (history.turns, sent), (history.size + size_of(sent)) // 2
                if overflow.window:
                    self._capacity = min(self._capacity, room_in(overflow.window))

    def _room_beside(self, system: str, tools: Sequence[Tool]) -> int:
        sent = fitting(tools, self._agent.models.window(self._model))
        return max(min(self._room, self._capacity - _fixed_size(system, sent)), LEAST_ROOM)

    async def leave_out_refused(self, system: str, tools: Sequence[Tool]) -> bool:
        """After a refusal: whether earlier turns were to blame, and are now left out."""

        async def ask(turns: Sequence[Row]) -> None:
            await self._ask_and_count(
                Prompt(system, tools, [refusals.PROBE], History().plus(turns))
            )

        def record(tx: Tx) -> None:
            leave_out(tx, self._session.id, found)
            add_to_trail(
                tx,
                Ref.to("inbox", self._claim.work.id),
                "left out",
                trn("{count} refused turn", "{count} refused turns", len(found)),
            )

        room = self._room_beside(system, tools)
        if found := await refusals.refused_turns(self.history.within(room).turns, ask):
            await self._claim.commit(record)
            self.history = self.history.only([t for t in self.history.turns if t not in found])
        return bool(found)

    async def _ask(self, prompt: Prompt, on_text: OnText = None) -> Completion:
        self.asking = prompt  # It stays set if the turn is cancelled.
        try:
            completion = await self._agent.models.complete(self._model, prompt, on_text)
        except ModelError:
            self.asking = None
            raise
        if not completion.input_tokens:  # Some servers report no usage, and budgets still hold.
            said = size_of([completion.text, completion.calls, completion.reasoning])
            completion.input_tokens = self.tokens_under_way
            completion.output_tokens = int(said / BYTES_PER_TOKEN)
        self.asking = None
        return completion

    @property
    def tokens_under_way(self) -> int:
        """An estimate: a request that is cancelled is billed, but its usage never arrives."""
        if (prompt := self.asking) is None:
            return 0
        size = _fixed_size(prompt.system, prompt.tools) + size_of(prompt.messages)
        return int((size + prompt.history.size) / BYTES_PER_TOKEN)

    async def _make_room(self, room: int, forced: bool) -> None:
        older, _ = self.history.split(min(room, self.history.size) * KEPT)
        # A summary of next to nothing would cost a call and free no room.
        if self._may_compact and older and (forced or size_of(messages_of(older)) > room * KEPT):
            self._may_compact = False
            with suppress(ModelError):  # The request is squeezed instead.
                await self.compact(older)
                self._may_compact = True

    async def compact(self, turns: Sequence[Row], focus: str = "") -> Compaction:
        """Replace the summary so far and these turns, which follow it, with a new summary."""
        claim, replaced = self._claim, [*self.history.summary, *turns]
        count = len(messages_of(replaced))
        await claim.commit(self._tell_hooks, "before", Compaction(count))
        try:
            room = max(self._capacity, LEAST_ROOM)
            summary = await compaction.summarise(replaced, room, focus, self._ask_and_count)
        except ModelError as error:
            await claim.commit(
                add_to_trail, Ref.to("inbox", claim.work.id), "compaction failed", str(error)
            )
            raise
        done = Compaction(count, summary)
        self.history = await claim.commit(self._store, done, len(replaced))
        return done

    def _tell_hooks(self, tx: Tx, when: str, done: Compaction) -> None:
        work = self._claim.work
        in_chat = work.conversation == work.origin.conversation
        facts = {"count": done.messages, "in_chat": in_chat, "summary": done.summary}
        self._agent.events.tell_hooks(tx, work.origin, f"session:compact:{when}", **facts)

    async def _ask_and_count(self, prompt: Prompt) -> Completion:
        completion = await self._ask(prompt)
        used = Outcome(
            model=completion.model,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )
        await self._claim.commit(self._agent.usage.record, self._claim.work, used)
        return completion

    def _store(self, tx: Tx, done: Compaction, replaced: int) -> History:
        work, messages = self._claim.work, compaction.as_turn(done.summary)
        covers = self.history.turns[replaced - 1].id
        transcript.append(tx, self._session, messages, self.history.untrusted, covers)
        add_to_trail(
            tx,
            Ref.to("inbox", work.id),
            "compacted",
            trn("{count} message", "{count} messages", done.messages),
        )
        self._tell_hooks(tx, "after", done)
        # A note that arrived meanwhile waits for the next turn, which will know if it is trusted.
        fresh = self._agent.histories.read(tx, self._session)
        return History().plus([*fresh.summary, *self.history.turns[replaced:]])


def _fixed_size(system: str, tools: Sequence[Tool]) -> int:
    return size_of(system) + sum(tool.size for tool in tools)
