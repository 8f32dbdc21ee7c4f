"""The turn loop: ask the model, run its calls, and commit the answer with its transcript."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from automation.db import Tx
from automation.ports import Outcome, Tool, Turn
from channels.markdown import escape
from channels.words import tr, translate
from gateway.agent import answers, narration, prompt, refusals
from gateway.agent.choice import BY_MEMBER, Choice
from gateway.agent.compaction import BYTES_PER_TOKEN
from gateway.agent.models.provider import Completion, ContentRefused, Cut, ModelError
from gateway.agent.parts import Parts
from gateway.agent.progress import Progress
from gateway.agent.window import Window
from gateway.bus.claim import Claim, LeaseLost
from gateway.redact import redact, storable
from gateway.sessions import conversations, transcript
from gateway.sessions.history import History
from gateway.sessions.transcript import Message

MOST_STEPS, MOST_CALLS = 25, 200
MOST_UNUSABLE = 3  # answers in a row
TRY_AGAIN = "[That was not usable. Answer briefly in plain text, or make a well-formed tool call.]"
HISTORY_LEFT_OUT = tr(
    "(The model's server refused part of this chat's history, so I now leave it out.)"
)
RESULT_LEFT_OUT = tr("(The model's server refused a tool's result, so I went on without it.)")
_VERDICT = re.compile(r"\W*(?:yes|no|true|false)\W*", re.IGNORECASE)


class Thinking:
    """One attempt at a turn."""

    _progress: Progress
    _window: Window

    def __init__(
        self, agent: Parts, claim: Claim, turn: Turn, plan: prompt.Plan, choice: Choice
    ) -> None:
        self._agent, self._claim, self._turn, self._plan = agent, claim, turn, plan
        self._origin, self._choice = claim.work.origin, choice
        self._notes: list[str] = []  # for a person who waits, after the answer
        self._was_refused = False  # for something in this turn, which must then not be kept
        self._model = agent.models.choose(self._origin.agent, plan.model)
        self._resumed = Progress.of(claim.work)
        self._reply = None if self._resumed else plan.reply
        # A turn stays in the session that it began in, even if the chat has moved on.
        self._session = claim.conversation
        if self._resumed:
            self._session = self._session._replace(session=self._resumed.session)
        # A session of another space is never shown or written, whatever queued the work.
        self._is_ours = self._session.space == self._origin.space

    async def run(self, then: Callable[[Tx, Outcome], None]) -> None:
        begun = await self._claim.read_or_commit(self._begin)
        history, self._progress, refusal, self._language = begun
        parts = (self._agent, self._claim, self._session, history, self._model)
        self._window = Window(*parts, may_compact=self._turn.keep)
        try:
            if outcome := await self._outcome(refusal):
                await self._claim.finish(self._end, outcome, then)
        except (asyncio.CancelledError, LeaseLost):
            self._count_unrecorded()
            raise

    def _begin(self, tx: Tx) -> tuple[History, Progress, str | None, str]:
        agent, work, turn = self._agent, self._claim.work, self._turn
        sees_history = turn.history and self._is_ours
        history = (
            agent.histories.read(tx, self._session, keep=turn.keep) if sees_history else History()
        )
        if turn.history_tokens is not None:
            history = history.within(turn.history_tokens * BYTES_PER_TOKEN)
        problem = self._plan.failure or self._choice.problem
        refusal = None if self._reply else problem or agent.usage.refusal(tx, work)
        untrusted = history.untrusted or self._origin.untrusted or self._plan.untrusted
        language = agent.directory.language(tx, self._origin.address)
        if resumed := self._resumed:
            resumed = replace(resumed, untrusted=untrusted or resumed.untrusted)
            return history, resumed, refusal, language
        context = turn.context(tx) if turn.context and not (refusal or self._reply) else None
        is_present = turn.speaker is not None
        name = turn.speaker if is_present else agent.directory.name_of(tx, self._origin.sender)
        person = prompt.person(self._origin, name, is_present=is_present)
        stamp = prompt.stamp(
            person, tx.now, agent.directory.zone(tx, self._origin), turn.written_at, language
        )
        content = "\n\n".join(
            filter(None, [*self._plan.context, context, f"{stamp} {turn.prompt}"])
        )
        message: Message = {"role": "user", "content": storable(content)}
        if turn.images:
            message["images"] = [str(path) for path in turn.images]
        untrusted |= isinstance(context, prompt.Untrusted)
        progress = Progress(
            [message], self._session.session, untrusted=untrusted, model=self._model or ""
        )
        if context:
            self._claim.save(tx, turn=vars(progress))
        return history, progress, refusal, language

    async def _outcome(self, refusal: str | None) -> Outcome | None:
        """None means that the turn awaits approval."""
        if self._reply:
            self._progress = self._progress.add({"role": "assistant", "content": self._reply})
            return self._progress.outcome(text=self._reply)
        if self._plan.failure:
            return self._progress.outcome(error=self._plan.failure, temporary=True)
        if refusal:
            return self._progress.outcome(error=refusal, over_budget=not self._choice.problem)
        try:
            async with asyncio.timeout(self._turn.timeout):
                return await self._loop()
        except ModelError as error:
            failure = {"error": str(error), "temporary": error.temporary}
            return self._progress.outcome(text=self._written_so_far(), **failure)
        except TimeoutError:
            spent = self._progress.input_tokens + self._window.tokens_under_way
            saved = Progress.of(self._claim.work) or self._progress
            self._progress = replace(
                saved, input_tokens=spent, output_tokens=self._progress.output_tokens
            )
            failure = {"error": tr("it ran out of time"), "timed_out": True}
            return self._progress.outcome(text=self._written_so_far(), **failure)

    async def _loop(self) -> Outcome | None:
        agent, turn = self._agent, self._turn
        tools = agent.toolbox.offered(self._origin, turn.extra_tools)
        if not turn.private_context:
            tools = {name: tool for name, tool in tools.items() if not tool.private}
        sections = (section(self._origin, turn) for section in agent.sections)
        situation = prompt.situation(
            self._origin, agent.directory.platform_name(self._origin.address)
        )
        parts = [prompt.BASE, *filter(None, sections), situation, *self._plan.system]
        system = redact("\n\n".join(parts))
        while await self._run_calls(tools):
            if self._progress.final:
                return self._progress.outcome()
            if turn.steer and self._progress.messages[-1]["role"] == "tool":
                self._progress = await self._claim.commit(self._steer, turn.steer)
            if len(self._progress.steps) >= MOST_STEPS:
                raise ModelError(tr("it took more than {limit} steps", limit=MOST_STEPS))
            if self._progress.is_stuck:
                raise ModelError(answers.BROKEN_CALL)
            completion = await self._ask(system, list(tools.values()))
            if len(self._progress.calls) + len(completion.calls) > MOST_CALLS:
                raise ModelError(tr("it took more than {limit} tool calls", limit=MOST_CALLS))
            if completion.text or completion.calls:
                in_tool_turn = bool(completion.calls or self._progress.steps)
                self._progress = self._progress.add(answers.message_of(completion, in_tool_turn))
            if completion.calls:
                continue
            outcome = self._progress.outcome(text=self._whole_answer(completion.text))
            if self._progress.reviewed:
                return outcome
            if not (objection := await agent.promises.objection(self._claim.work, outcome)):
                return outcome
            self._progress = self._progress.told(objection, reviewed=True)
        return None

    async def _run_calls(self, tools: dict[str, Tool]) -> bool:
        """False means that one of them awaits approval."""
        while calls := self._progress.unanswered():
            if self._turn.follower:
                self._turn.follower.tool(calls[0]["function"]["name"])
            progress = await self._agent.calls.advance(self._claim, self._progress, tools)
            if progress is None:
                return False
            self._progress = progress
        return True

    async def _ask(self, system: str, tools: Sequence[Tool]) -> Completion:
        """A usable completion. The unusable ones leave no trace but their tokens."""
        for left in range(MOST_UNUSABLE - 1, -1, -1):
            completion = await self._complete(system, tools, hint=None if left else TRY_AGAIN)
            self._progress = replace(
                self._progress,
                model=completion.model,
                input_tokens=self._progress.input_tokens + completion.input_tokens,
                output_tokens=self._progress.output_tokens + completion.output_tokens,
            )
            problem = answers.tidy(completion, tools, self._language)
            # Another try would cost as much, and end the same.
            if problem and completion.cut in (Cut.LIMIT, Cut.FILTER):
                self._was_refused = completion.cut is Cut.FILTER
                break
            has_words = completion.text or self._turn.may_be_empty or self._said_already()
            if not problem and (completion.calls or has_words):
                return completion
        raise ModelError(problem or tr("the model gave an empty answer"))

    async def _complete(self, system: str, tools: Sequence[Tool], hint: str | None) -> Completion:
        """After a refusal, ask again without the results or earlier turns that caused it."""
        on_text = partial(self._show, self._written_so_far()) if self._turn.follower else None
        may_search = True
        while True:
            asked = self._progress.told(hint) if hint else self._progress
            try:
                return await self._window.complete(system, tools, asked.messages, on_text)
            except ModelError as error:
                is_certain = isinstance(error, ContentRefused)
                withheld = self._progress.with_latest_results(refusals.WITHHELD)
                if is_certain and withheld != self._progress:
                    self._progress = withheld
                    self._notes.append(RESULT_LEFT_OUT)
                elif may_search and await self._blames_history(error, system, tools):
                    may_search = False
                    self._notes.append(HISTORY_LEFT_OUT)
                else:
                    self._was_refused = is_certain
                    raise

    async def _blames_history(self, error: ModelError, system: str, tools: Sequence[Tool]) -> bool:
        with suppress(ModelError):  # The first error is the one to report.
            return refusals.may_be_about_content(error) and await self._window.leave_out_refused(
                system, tools
            )
        return False

    def _show(self, earlier: str, so_far: str) -> None:
        if self._turn.follower and (text := answers.preview(so_far)):
            self._turn.follower.text(f"{earlier}\n\n{text}" if earlier else text)

    def _written_so_far(self, last: str = "") -> str:
        return narration.joined((step["content"] or "" for step in self._progress.steps), last)

    def _whole_answer(self, last: str) -> str:
        if not self._progress.steps:
            return last
        # A flow's condition reads this, and the words before it were the model's working.
        if not self._turn.follower and _VERDICT.fullmatch(last):
            return last
        return self._written_so_far(last) or self._said_already()

    def _said_already(self) -> str:
        """A model that has answered beside its tool calls often has nothing to add after them."""
        steps = () if self._turn.may_be_empty or self._progress.reviewed else self._progress.steps
        return "\n\n".join(step["content"] for step in steps if step["content"])

    def _steer(self, tx: Tx, steer: Callable[[Tx], str]) -> Progress:
        if not (words := steer(tx)):
            return self._progress
        progress = self._progress.told(storable(words))
        self._claim.save(tx, turn=vars(progress))
        return progress

    def _end(self, tx: Tx, outcome: Outcome, then: Callable[[Tx, Outcome], None]) -> None:
        claim, progress = self._claim, self._progress
        then(tx, self._with_notes(tx, outcome) if self._turn.follower else outcome)
        self._agent.usage.record(tx, claim.work, outcome)
        self._agent.events.turn_ended(tx, claim.work, outcome)
        if claim.postponed:  # Its tokens have now been counted.
            if outcome.error:
                claim.save(tx, turn=vars(replace(progress, input_tokens=0, output_tokens=0)))
            else:
                claim.save(tx, turn=None)
        elif self._turn.keep and self._is_ours:
            closing = f"[No answer: {outcome.error}.]" if outcome.error else "[Nothing more.]"
            if self._was_refused:
                progress = replace(progress, messages=[refusals.stand_in(progress.succeeded)])
            transcript.append(tx, self._session, progress.closed(closing), progress.untrusted)
            if progress.reviewed or outcome.error:
                self._agent.promises.correct(tx, claim.work, outcome)

    def _with_notes(self, tx: Tx, outcome: Outcome) -> Outcome:
        notes = [*dict.fromkeys(self._notes)]
        if self._choice.closed:
            conversations.change_settings(tx, self._origin, model=None, **{BY_MEMBER: None})
            lost, usual = escape(str(self._choice.wanted)), escape(str(self._model))
            notes.append(
                tr(
                    "(The model {lost} is no longer open to members, so I now use {usual}.)",
                    lost=lost,
                    usual=usual,
                )
            )
        said = (translate(note, self._language) for note in notes)
        return replace(outcome, text="\n\n".join([outcome.text, *said]).strip())

    def _count_unrecorded(self) -> None:
        used = self._progress.outcome(error="interrupted")
        used.input_tokens += self._window.tokens_under_way
        if saved := Progress.of(self._claim.work):
            used.input_tokens -= saved.input_tokens
            used.output_tokens -= saved.output_tokens
        if used.input_tokens + used.output_tokens > 0:
            self._agent.count_later(self._claim.work, used)
