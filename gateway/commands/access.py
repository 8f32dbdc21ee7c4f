"""The owner's answers to pairing and approval requests."""

from functools import partial

from automation.db import Tx
from automation.ports import Answer
from automation.refusal import Refusal
from channels.markdown import escape
from gateway.commands.registry import Request
from gateway.core import Core


def install(core: Core) -> None:
    add = partial(core.commands.add, owner_only=True)
    add("pair", None, partial(_pair, core))
    add("approve", "Allow a pending request", partial(_answer, core, Answer.ALLOWED))
    add("deny", "Refuse a pending request", partial(_answer, core, Answer.DENIED))


def _pair(core: Core, tx: Tx, request: Request) -> str:
    code, _, verdict = request.arguments.partition(" ")
    if verdict == "deny":
        return escape(f"Denied {core.pairing.revoke(tx, code)}.")
    return escape(f"Approved {core.pairing.approve(tx, code)}.")


def _answer(core: Core, answer: Answer, tx: Tx, request: Request) -> str:
    waiting = [str(row.id) for row in core.approvals.pending(tx)]
    chosen = request.arguments or (waiting[0] if len(waiting) == 1 else "")
    if not waiting or (chosen and chosen not in waiting):
        raise Refusal("That is not waiting for an answer.")
    if not chosen:
        raise Refusal(f"Say which: {', '.join(waiting)}.")
    core.approvals.answer(tx, int(chosen), answer)
    return "Approved." if answer == Answer.ALLOWED else "Denied."
