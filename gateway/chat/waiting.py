"""What awaits approval is not in the transcript, so the chat's next turn is told of it."""

import sqlalchemy as sa

from automation.db import Prepared, Row, Tx
from automation.origin import Origin
from gateway.access.approvals import OPEN
from gateway.agent.prompt import Untrusted
from gateway.agent.toolbox import Toolbox
from gateway.intake.prompts import quoted
from gateway.store.tables import approvals, inbox

EXCERPT = 2000  # A person may answer a draft with what to change in it.
AWAITING = (
    "Awaiting approval by its buttons. Ask again only to change it. That replaces a flow's "
    "request; any other stays open, even if they drop it, so tell them to press Deny under it:"
)

_WAITING = Prepared(
    sa.select(
        approvals.c.id, approvals.c.question, inbox.c.origin, inbox.c.progress, inbox.c.payload
    )
    .join_from(approvals, inbox, approvals.c.work == inbox.c.id)
    .where(approvals.c.address == sa.bindparam("chat"))
    .where(approvals.c.status.in_(OPEN), approvals.c.space == sa.bindparam("whose"))
    .order_by(approvals.c.id)
    .limit(5)
)


def requests(tx: Tx, origin: Origin, toolbox: Toolbox) -> str | None:
    if not (rows := _WAITING.all(tx, chat=str(origin.address), whose=origin.space)):
        return None
    has_tool = "flow" in toolbox.offered(origin)
    lines = "".join(f"\n- {_line(row, has_tool)}" for row in rows)
    text = f"[{AWAITING}{lines}]"
    turns = ((row.progress or {}).get("turn") or row.origin for row in rows)
    return Untrusted(text) if any(turn["untrusted"] for turn in turns) else text


def _line(row: Row, has_flow_tool: bool) -> str:
    text, is_cut = quoted(row.question[:EXCERPT]), len(row.question) > EXCERPT
    notes = ["Cut here."] * is_cut
    if (flow := row.payload.get("flow")) and not has_flow_tool:
        notes.append("You cannot change it in this chat. Say so; they can only approve or deny it.")
    elif flow and is_cut:
        notes.append("flow's show gives a draft whole.")
    return " ".join([f"Request {row.id}{f', of flow {flow}' if flow else ''}: {text}", *notes])
