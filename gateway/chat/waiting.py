"""What awaits approval is not in the transcript, so the chat's next turn is told of it."""

import sqlalchemy as sa

from automation.db import Prepared, Row, Tx
from automation.origin import Origin
from gateway.access.approvals import OPEN
from gateway.agent.prompt import Untrusted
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


def requests(tx: Tx, origin: Origin) -> str | None:
    if not (rows := _WAITING.all(tx, chat=str(origin.address), whose=origin.space)):
        return None
    lines = "".join(f"\n- Request {row.id}{_of_flow(row)}: {_excerpt(row)}" for row in rows)
    text = f"[{AWAITING}{lines}]"
    turns = ((row.progress or {}).get("turn") or row.origin for row in rows)
    return Untrusted(text) if any(turn["untrusted"] for turn in turns) else text


def _excerpt(row: Row) -> str:
    if len(row.question) <= EXCERPT:
        return quoted(row.question)
    rest = "; flow's show gives a draft whole" if "flow" in row.payload else ""
    return f"{quoted(row.question[:EXCERPT])} (Cut here{rest}.)"


def _of_flow(row: Row) -> str:
    return f", of flow {row.payload['flow']}" if "flow" in row.payload else ""
