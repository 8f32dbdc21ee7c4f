"""/compact, /resume and /model."""

import re
from datetime import datetime
from functools import partial

from automation.db import Tx
from automation.origin import Origin
from automation.ports import Claim, Ending, Outcome, Work
from automation.ref import Ref
from automation.refusal import Refusal
from automation.spelling import did_you_mean
from automation.times import show_time
from channels.markdown import escape
from channels.words import command, detailed, join, tr, trc, trn
from gateway.agent.choice import BY_MEMBER, choice_of
from gateway.agent.models.catalog import NO_MODEL, name_of
from gateway.agent.models.provider import ModelError
from gateway.agent.window import Window
from gateway.bus import claim as claims
from gateway.chat.commands import stop_unanswered
from gateway.core import Core
from gateway.intake.commands import Request
from gateway.sessions import archive, conversations

COMPACT = "compact"
LISTED = 10
LONGEST_FOCUS = 500


def install(core: Core) -> None:
    add = core.commands.add
    add("compact", tr("Summarise this session to make room"), partial(_compact, core))
    add("resume", tr("Return to an earlier session"), partial(_resume, core))
    add("model", tr("Show or switch this chat's model"), partial(_model, core))
    core.inbox.workers[COMPACT] = Compact(core)


def _compact(core: Core, tx: Tx, request: Request) -> None:
    if len(request.arguments) > LONGEST_FOCUS:
        raise Refusal(tr("Say what to keep in at most {limit} characters.", limit=LONGEST_FOCUS))
    payload = {"focus": request.arguments}
    core.inbox.enqueue(tx, COMPACT, request.origin, payload, background=False)


def _resume(core: Core, tx: Tx, request: Request) -> str:
    origin, wanted = request.origin, request.arguments.removeprefix("#").lower()
    if wanted in ("", "list"):
        return _earlier(core, tx, request)
    if not re.fullmatch(r"[0-9]{1,9}", wanted):
        raise Refusal(tr("Give a session's number, as in /resume 2. /resume lists them."))
    stopped = stop_unanswered(core, tx, origin)
    core.sessions.resume(tx, origin, int(wanted))
    back = tr("Back in session {number}.", number=int(wanted))
    return tr("Stopped what was unanswered.") + " " + back if stopped else back


def _earlier(core: Core, tx: Tx, request: Request) -> str:
    origin, zone = request.origin, core.directory.zone(tx, request.origin)
    lines = [
        "- "
        + command("resume")
        + f" {session['number']}: {escape(session['title'])}, "
        + escape(show_time(datetime.fromisoformat(session["updated_at"]).timestamp(), zone))
        for session in archive.latest(tx, LISTED, origin.conversation, origin.space)
        if session["status"] != "current"
    ]
    return join("\n", lines) or tr("This chat has no earlier session.")


def _model(core: Core, tx: Tx, request: Request) -> str:
    origin, models = request.origin, core.models
    if not models.configured:
        return tr("There is nothing to choose from: {no_model}.", no_model=NO_MODEL)
    if request.arguments:
        name = _model_named(core, request.arguments, _choices(core, origin))
        core.sessions.change(tx, origin, model=name)
        conversations.change_settings(tx, origin, **{BY_MEMBER: not origin.is_owner or None})
        return escape(tr("This chat now uses {model}.", model=models.describe(origin.agent, name)))
    choice = choice_of(models, conversations.ensure(tx, origin))
    current = None if choice.problem else models.choose(origin.agent, choice.wanted)
    lines = (
        detailed(
            "- " + command("model") + f" {escape(models.describe(origin.agent, name))}",
            trc("model", "in use") if name == current else None,
        )
        for name in models.configured
        if name == current or name in _choices(core, origin)
    )
    return join("\n", lines)


def _choices(core: Core, origin: Origin) -> list[str]:
    """The owner pays, so a member has the agent's own model and those opened to them."""
    models = core.models
    usual = models.choose(origin.agent, None)
    return [
        name
        for name, model in models.configured.items()
        if origin.is_owner or model.for_members or name == usual
    ]


def _model_named(core: Core, wanted: str, choices: list[str]) -> str | None:
    """By its table's name, or the server's. None is the agent's own."""
    configured = core.models.configured
    known: dict[str, str | None] = {"default": None}
    known |= {name_of(model).lower(): name for name, model in reversed(configured.items())}
    known |= {name.lower(): name for name in configured}
    if (typed := wanted.lower()) not in known:
        hint = did_you_mean(wanted, choices) or " " + tr("/model lists them.")
        raise Refusal(tr("There is no model '{wanted}'.", wanted=wanted[:60]) + hint)
    if known[typed] in choices:
        return known[typed]
    if typed == "default":  # Where it names no model of theirs, it means the agent's own.
        return None
    raise Refusal(tr("Only the owner can switch to {known}.", known=known[typed]))


class Compact:
    """It waits in the chat's lane, so that it summarises whole turns."""

    def __init__(self, core: Core) -> None:
        self._core = core

    async def run(self, claim: Claim) -> None:
        assert isinstance(claim, claims.Claim)
        try:
            said = await self._compact(claim)
        except ModelError as error:
            said = tr("I could not compact: {error}. The session is unchanged.", error=error)
        await claim.finish(self._say, claim.work, said)

    async def _compact(self, claim: claims.Claim) -> str:
        agent, session, origin = self._core.agent, claim.conversation, claim.work.origin
        history = await claim.commit(agent.histories.read, session)
        turns = history.turns[len(history.summary) :]
        if not turns or session.space != origin.space:
            return tr("There is nothing to compact.")
        choice = choice_of(agent.models, session)
        if refusal := choice.problem or await claim.commit(agent.usage.refusal, claim.work):
            raise ModelError(refusal)
        model = agent.models.choose(origin.agent, choice.wanted)
        window = Window(agent, claim, session, history, model, may_compact=True)
        try:
            done = await window.compact(turns, claim.work.payload["focus"])
        finally:
            if tokens := window.tokens_under_way:
                agent.count_later(claim.work, Outcome(model=model or "", input_tokens=tokens))
        return trn(
            "Compacted {count} message into a summary.",
            "Compacted {count} messages into a summary.",
            done.messages,
        )

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> None:
        if ending in (Ending.ERROR, Ending.KEPT_CRASHING):
            self._say(tx, work, tr("Something went wrong on my side while compacting."))

    def _say(self, tx: Tx, work: Work, text: str) -> None:
        ref = Ref.to("inbox", work.id)
        self._core.outbox.post(tx, work.origin, escape(text), ref=ref, unprompted=False)
