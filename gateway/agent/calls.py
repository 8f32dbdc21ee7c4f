"""Takes one tool call from proposed to finished, committing at each boundary."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import orjson

from automation.db import Tx
from automation.ports import Answer, Approvals, Call, Claim, Question, Tool
from automation.refusal import Refusal
from channels.markdown import code_block
from gateway.agent.progress import INTERRUPTED, Progress
from gateway.bus.claim import LeaseLost
from gateway.redact import one_line, redact

log = logging.getLogger(__name__)

LONGEST_RESULT = 50_000
JSON_TYPES: dict[str, Any] = {"string": str, "array": list, "object": dict, "boolean": bool}
NOT_APPROVED = {
    Answer.DENIED: "Not run: the owner denied it.",
    Answer.EXPIRED: "Not run: the owner did not answer in time.",
}


class Calls:
    def __init__(self, approvals: Approvals) -> None:
        self._approvals = approvals

    async def advance(
        self, claim: Claim, progress: Progress, tools: Mapping[str, Tool]
    ) -> Progress | None:
        """Finish the first unanswered call. None means that it awaits approval."""
        if progress.started:
            return await claim.commit(_save, claim, progress.answer(INTERRUPTED))
        try:
            tool, call = _read(claim, progress, tools)
            begun = await claim.commit(self._begin, progress, tool, call)
            if begun is None or not begun.started:
                return begun
            assert tool.run is not None
            done = _succeeded(progress, tool, await tool.run(call))
        except Refusal as refusal:
            done = progress.answer(f"Error: {redact(str(refusal))}")
        except LeaseLost:
            raise
        except Exception as error:
            log.exception("a tool failed")
            done = progress.answer(f"Error: {one_line(error)}")
        return await claim.commit(_save, claim, done)

    def _begin(self, tx: Tx, progress: Progress, tool: Tool, call: Call) -> Progress | None:
        claim = call.claim
        if question := _question(tx, tool, call):
            _save(tx, claim, progress)
            answer = self._approvals.decide(tx, claim, f"call:{len(progress.messages)}", question)
            if answer is None:
                return None
            if answer != Answer.ALLOWED:
                return _save(tx, claim, progress.answer(NOT_APPROVED[answer]))
        if tool.commit:
            return _save(tx, claim, _succeeded(progress, tool, tool.commit(tx, call)))
        return _save(tx, claim, replace(progress, started=True))


def _save(tx: Tx, claim: Claim, progress: Progress) -> Progress:
    claim.save(tx, turn=vars(progress))
    return progress


def _succeeded(progress: Progress, tool: Tool, result: str) -> Progress:
    text = redact(result)
    if len(text) > LONGEST_RESULT:
        text = f"{text[:LONGEST_RESULT]}\n[Cut: {len(text) - LONGEST_RESULT} more characters.]"
    return progress.answer(
        text or "Done.",
        untrusted=progress.untrusted or tool.untrusted,
        succeeded=[*progress.succeeded, tool.name],
        final=progress.final or tool.final,
    )


def _read(claim: Claim, progress: Progress, tools: Mapping[str, Tool]) -> tuple[Tool, Call]:
    function = progress.unanswered()[0]["function"]
    if (tool := tools.get(function["name"])) is None:
        raise Refusal(f"there is no tool '{function['name']}' here")
    arguments = {k: v for k, v in orjson.loads(function["arguments"]).items() if v is not None}
    if missing := [name for name in tool.parameters.get("required", ()) if name not in arguments]:
        raise Refusal(f"give {', '.join(missing)}, as a JSON object")
    for name, schema in tool.parameters.get("properties", {}).items():
        kind = schema.get("type") if isinstance(schema, dict) else None
        if name in arguments and not isinstance(arguments[name], JSON_TYPES.get(str(kind), object)):
            raise Refusal(f"{name} must be of type {kind}")
    origin = replace(claim.work.origin, untrusted=progress.untrusted)
    return tool, Call(tool.name, arguments, origin, claim)


def _question(tx: Tx, tool: Tool, call: Call) -> Question | None:
    question = tool.question(tx, call) if tool.question else None
    if question is None and tool.name in call.origin.ask:
        arguments = orjson.dumps(call.arguments, option=orjson.OPT_INDENT_2).decode()
        return Question(f"May I use `{tool.name}`?\n{code_block(arguments)}")
    return question
