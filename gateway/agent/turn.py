"""The turn loop: ask the model, run its calls, and commit the answer with its transcript."""

import asyncio
import re
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import orjson

from automation import ports
from automation.db import Listeners, Tx
from automation.origin import Origin
from automation.ports import Directory, Ending, Outcome, Turn, Work
from gateway.agent import prompt
from gateway.agent.calls import Calls
from gateway.agent.models.catalog import Models
from gateway.agent.models.provider import Completion, ModelError, Prompt
from gateway.agent.progress import Progress
from gateway.agent.tools.toolbox import Toolbox
from gateway.bus.claim import Claim
from gateway.redact import storable
from gateway.sessions import conversations, transcript
from gateway.sessions.transcript import Message

MOST_STEPS = 25


class Agent:
    def __init__(
        self, models: Models, toolbox: Toolbox, calls: Calls, directory: Directory
    ) -> None:
        self.models, self.toolbox, self.calls, self.directory = models, toolbox, calls, directory
        # Parts of the system prompt. They may read files, and must not change without cause.
        self.sections: list[Callable[[Origin, Turn], str]] = []
        # A reason not to call the model at all, such as a spent budget.
        self.gates: list[Callable[[Tx, Work], str | None]] = []
        # Text to put before the user's message. It is stored with the turn, so it may be consumed.
        self.context: list[Callable[[Tx, Work, Turn], str | None]] = []
        # An objection to a final answer, which earns the model one more pass.
        self.reviews: list[Callable[[Tx, Work, Outcome], str | None]] = []
        self.ended: Listeners[[Tx, Work, Outcome]] = Listeners()

    async def think(
        self, claim: ports.Claim, turn: Turn, then: Callable[[Tx, Outcome], None]
    ) -> None:
        assert isinstance(claim, Claim)
        await _Thinking(self, claim, turn).run(then)

    def salvage(self, tx: Tx, work: Work, ending: Ending) -> None:
        """Keep what an abandoned turn's tools did, so that the next turn knows of it."""
        progress = Progress.of(work)
        conversation = conversations.lock(tx, work.conversation) if progress else None
        if progress and conversation and conversation.session == progress.session:
            messages = progress.closed(f"[This turn ended early: {ending}.]")
            transcript.append(tx, conversation, messages, progress.untrusted)


class _Thinking:
    """One attempt at a turn."""

    _progress: Progress

    def __init__(self, agent: Agent, claim: Claim, turn: Turn) -> None:
        self._agent, self._claim, self._turn = agent, claim, turn
        self._origin = claim.work.origin
        self._model = agent.models.choose(
            self._origin.agent, turn.model or claim.conversation.settings.get("model")
        )

    async def run(self, then: Callable[[Tx, Outcome], None]) -> None:
        history, self._progress, refusal = await self._claim.commit(self._begin)
        try:
            if refusal:
                outcome: Outcome | None = self._outcome(error=refusal, over_budget=True)
            else:
                async with asyncio.timeout(self._turn.timeout):
                    outcome = await self._loop(history)
        except ModelError as error:
            outcome = self._outcome(error=str(error), temporary=error.temporary)
        except TimeoutError:
            self._progress = Progress.of(self._claim.work) or self._progress
            outcome = self._outcome(error="it ran out of time", timed_out=True)
        if outcome:
            await self._claim.finish(self._end, outcome, then)

    def _begin(self, tx: Tx) -> tuple[list[Message], Progress, str | None]:
        work, conversation, turn = self._claim.work, self._claim.conversation, self._turn
        # A session of another space is never shown, whatever queued the work.
        visible = turn.history and conversation.space == self._origin.space
        history, untrusted = transcript.history(tx, conversation) if visible else ([], False)
        refusal = next(filter(None, (gate(tx, work) for gate in self._agent.gates)), None)
        if progress := Progress.of(work):
            return history, progress, refusal
        context = (
            [] if refusal else [t for add in self._agent.context if (t := add(tx, work, turn))]
        )
        stamp = prompt.stamp(tx.now, self._agent.directory.zone(tx, self._origin))
        message = {"role": "user", "content": "\n\n".join([*context, f"{stamp} {turn.prompt}"])}
        progress = Progress(
            [message], conversation.session, untrusted=untrusted or self._origin.untrusted
        )
        if context:
            self._claim.save(tx, turn=vars(progress))
        return history, progress, refusal

    async def _loop(self, history: list[Message]) -> Outcome | None:
        agent, turn, watcher = self._agent, self._turn, self._turn.watcher
        tools = agent.toolbox.offered(self._origin, turn.extra_tools)
        sections = (section(self._origin, turn) for section in agent.sections)
        system = "\n\n".join([prompt.BASE, *filter(None, sections)])
        reviewed, on_text = False, watcher.text if watcher else None
        while True:
            while calls := self._progress.unanswered():
                if watcher:
                    watcher.tool(calls[0]["function"]["name"])
                if (
                    progress := await agent.calls.advance(self._claim, self._progress, tools)
                ) is None:
                    return None
                self._progress = progress
            if self._progress.final:
                return self._outcome()
            if turn.steer and self._progress.messages[-1]["role"] == "tool":
                self._progress = await self._claim.commit(self._steer, turn.steer)
            if sum(m["role"] == "assistant" for m in self._progress.messages) >= MOST_STEPS:
                raise ModelError(f"it took more than {MOST_STEPS} steps")
            request = Prompt(system, list(tools.values()), history + self._progress.messages)
            completion = await agent.models.complete(self._model, request, on_text)
            self._record(completion)
            if completion.calls:
                continue
            outcome = self._outcome(text=completion.text)
            if not completion.text and not turn.may_be_empty:
                raise ModelError("the model gave an empty answer")
            if (
                reviewed
                or not agent.reviews
                or not (objection := await self._claim.commit(self._review, outcome))
            ):
                return outcome
            reviewed, self._progress = (
                True,
                self._progress.add({"role": "user", "content": objection}),
            )

    def _steer(self, tx: Tx, steer: Callable[[Tx], str]) -> Progress:
        if not (words := steer(tx)):
            return self._progress
        progress = self._progress.add({"role": "user", "content": words})
        self._claim.save(tx, turn=vars(progress))
        return progress

    def _review(self, tx: Tx, outcome: Outcome) -> str | None:
        objections = (review(tx, self._claim.work, outcome) for review in self._agent.reviews)
        return next(filter(None, objections), None)

    def _record(self, completion: Completion) -> None:
        completion.text = storable(completion.text).strip()
        message: Message = {"role": "assistant", "content": completion.text or None}
        if completion.calls:
            message["tool_calls"] = [_well_formed(call) for call in completion.calls]
        self._progress = self._progress.add(
            *([message] if completion.text or completion.calls else []),
            input_tokens=self._progress.input_tokens + completion.input_tokens,
            output_tokens=self._progress.output_tokens + completion.output_tokens,
        )

    def _outcome(self, **facts: Any) -> Outcome:
        progress = self._progress
        return Outcome(
            untrusted=progress.untrusted,
            tools=progress.succeeded,
            model=self._model or "",
            input_tokens=progress.input_tokens,
            output_tokens=progress.output_tokens,
            **facts,
        )

    def _end(self, tx: Tx, outcome: Outcome, then: Callable[[Tx, Outcome], None]) -> None:
        claim, progress = self._claim, self._progress
        then(tx, outcome)
        self._agent.ended(tx, claim.work, outcome)
        if claim.postponed:  # Its tokens have now been counted.
            if outcome.error:
                claim.save(tx, turn=vars(replace(progress, input_tokens=0, output_tokens=0)))
            else:
                claim.save(tx, turn=None)
        elif self._turn.keep and claim.conversation.space == self._origin.space:
            last_words = f"[No answer: {outcome.error}.]" if outcome.error else "[No answer.]"
            transcript.append(
                tx, claim.conversation, progress.closed(last_words), progress.untrusted
            )


def _well_formed(call: dict[str, Any]) -> dict[str, Any]:
    """A call that any server accepts back: a unique id, a plain name, an object of arguments."""
    function = call["function"]
    try:
        is_object = isinstance(orjson.loads(function["arguments"]), dict)
    except orjson.JSONDecodeError:
        is_object = False
    name = re.sub(r"[^\w-]", "_", function["name"], flags=re.ASCII)[:64] or "unnamed"
    function = {"name": name, "arguments": function["arguments"] if is_object else "{}"}
    return {"id": f"call_{secrets.token_hex(6)}", "type": "function", "function": function}
