"""Questions to the owner. The work that asks gives up its lane until there is an answer."""

from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from automation.db import Row, Time, Tx, metadata, serial
from automation.origin import Origin
from automation.ports import Answer, Claim, Delivery, Ending, Question, Work
from automation.refusal import Refusal
from automation.tasks.ledger import id_in
from automation.units import iso, show_duration
from channels.contract import Address, Button
from channels.markdown import escape
from gateway.access import permits
from gateway.bus.inbox import MESSAGE, Inbox, inbox
from gateway.bus.outbox import Outbox
from gateway.bus.trail import trace
from gateway.redact import storable

if TYPE_CHECKING:  # Listing requests need not load the config's schema.
    from gateway.access.directory import Directory

PENDING = "pending"
ANSWERED = "approval.answered"  # the signal, for work that has to wait in its lane
CALL = "call:"  # starts the key of a tool's question, as opposed to a flow's
MOST_PENDING = 5  # tool questions from one member or group

approvals = sa.Table(
    "approvals",
    metadata,
    serial(),
    sa.Column("work", sa.BigInteger, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("space", sa.Text, nullable=False),
    sa.Column("sender", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),  # where the work came from
    sa.Column("asked_at", sa.Text, nullable=False),  # the address that the question went to
    sa.Column("shown", sa.Boolean, nullable=False, server_default=sa.false()),  # it arrived there
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("subject", sa.Text),
    sa.Column("status", sa.Text, nullable=False),  # PENDING or an Answer
    sa.Column("created_at", Time, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
    sa.Index("approvals_by_work", "work", "key"),
    sa.Index("approvals_by_status", "status", "expires_at"),
    sqlite_autoincrement=True,
)
_for_a_tool = approvals.c.key.startswith(CALL)


def pending(tx: Tx, limit: int = 100, *which: sa.ColumnElement[bool]) -> list[Row]:
    waiting = (approvals.c.status == PENDING, approvals.c.expires_at > tx.now, *which)
    return tx.all(sa.select(approvals).where(*waiting).order_by(approvals.c.id).limit(limit))


class Approvals:
    def __init__(self, directory: "Directory", inbox: Inbox, outbox: Outbox) -> None:
        self._directory, self._inbox, self._outbox = directory, inbox, outbox
        inbox.abandoned.add(self.withdraw)
        outbox.on_delivery("approval", _record_delivery)

    def decide(self, tx: Tx, claim: Claim, key: str, question: Question) -> Answer | None:
        verdict = self.consult(tx, claim.work, key, question)
        if isinstance(verdict, Answer):
            return verdict
        claim.postpone(tx, verdict, waiting=True)
        return None

    def consult(self, tx: Tx, work: Work, key: str, question: Question) -> Answer | float:
        """The answer, or the time until which to wait for it. Asks if need be."""
        asked = sa.select(approvals).where(approvals.c.work == work.id, approvals.c.key == key)
        row = tx.first(asked.order_by(approvals.c.id.desc()).limit(1).with_for_update())
        if row and row.status in (PENDING, Answer.ALLOWED) and not _shows(row, question):
            # A yes is for what was shown, and that is no longer what would happen.
            self._settle(tx, Answer.EXPIRED, approvals.c.id == row.id)
            row = None
        if row is None:
            if question.subject and permits.covers(tx, work.origin.space, question.subject):
                return Answer.ALLOWED
            row = self._ask(tx, work, key, question)
        if row.status != PENDING:
            return Answer(row.status)
        if tx.now < row.expires_at:
            return float(row.expires_at)
        self._settle(tx, Answer.EXPIRED, approvals.c.id == row.id)
        return Answer.EXPIRED

    def _ask(self, tx: Tx, work: Work, key: str, question: Question) -> Row:
        origin, chat = work.origin, self._chat_for(tx, work, question)
        if key.startswith(CALL) and not origin.is_owner:
            theirs = pending(tx, MOST_PENDING, approvals.c.space == origin.space, _for_a_tool)
            if len(theirs) == MOST_PENDING:
                raise Refusal(
                    f"{MOST_PENDING} requests from here are already waiting for the owner"
                )
        values = {
            "work": work.id,
            "key": key,
            "space": origin.space,
            "sender": origin.sender,
            "address": str(origin.address),
            "asked_at": str(chat.address),
            "question": storable(question.markdown),
            "subject": question.subject,
            "status": PENDING,
            "created_at": tx.now,
            "expires_at": tx.now + question.timeout,
        }
        row = tx.execute(approvals.insert().returning(approvals), values).one()
        text = f"{escape(_heading(row, work, question))}\n\n{question.markdown}"
        ref = f"approval:{row.id}"
        self._outbox.post(tx, chat, text, buttons=_buttons(row), ref=ref, unprompted=False)
        trace(tx, f"inbox:{work.id}", "approval-asked", f"request {row.id}, at {chat.address}")
        if chat.address != origin.address and (work.kind == MESSAGE or origin.depth):
            notice = "I have shown this to the owner for approval, and am waiting for the answer."
            self._outbox.post(tx, origin, notice, unprompted=False)
        return row

    def _chat_for(self, tx: Tx, work: Work, question: Question) -> Origin:
        if question.to:
            return self._directory.origin_for(tx, question.to)
        if work.kind == MESSAGE and work.origin.in_owner_space:  # one of the owner's direct chats
            return work.origin
        return self._directory.owner_chat(tx, work.origin.agent)

    pending = staticmethod(pending)

    def shown_at(self, tx: Tx, address: Address) -> list[Row]:
        """The pending requests that someone in this chat has seen."""
        return pending(tx, 20, approvals.c.asked_at == str(address), approvals.c.shown)

    def answer(self, tx: Tx, approval: int, answer: Answer, *, always: bool = False) -> Row:
        """For the owner only. The first answer is the one that counts."""
        this = approvals.c.id == approval
        found = pending(tx, 1, this) if 0 < approval <= permits.LARGEST_ID else []
        if always and found and not found[0].subject:
            raise Refusal(f"Request {approval} can only be allowed once.")
        if not found or not self._settle(tx, answer, this):
            raise Refusal(f"Request {approval} is not waiting for an answer.")
        row = found[0]
        if always and answer == Answer.ALLOWED:
            permits.grant(tx, row.space, row.subject)
        self._wake(tx, row)
        return row

    def deny_from(self, tx: Tx, origin: Origin) -> int:
        """For /stop: deny what this chat's background turns ask. A flow's questions stay."""
        which = [approvals.c.address == str(origin.address), _for_a_tool]
        if not origin.is_owner:
            which.append(approvals.c.sender == origin.sender)
        denied = self._settle(tx, Answer.DENIED, *which)
        for row in denied:
            self._wake(tx, row)
        return len(denied)

    def _wake(self, tx: Tx, row: Row) -> None:
        self._inbox.resume_where(tx, inbox.c.id == row.work)
        tx.signal(ANSWERED, str(row.work))

    def withdraw(self, tx: Tx, work: Work, _: Ending | None = None) -> None:
        """The work is over, so nothing that it asked can be allowed any more."""
        self._settle(tx, Answer.DENIED, approvals.c.work == work.id)

    def _settle(self, tx: Tx, answer: Answer, *which: sa.ColumnElement[bool]) -> list[Row]:
        change = approvals.update().where(approvals.c.status == PENDING, *which)
        rows = tx.all(change.values(status=answer).returning(approvals))
        for row in rows:
            trace(tx, f"inbox:{row.work}", f"approval-{answer}", f"request {row.id}")
        return rows


def view(row: Row) -> dict[str, Any]:
    return {
        "id": row.id,
        "status": row.status,
        "question": row.question,
        "subject": row.subject,
        "space": row.space,
        "sender": row.sender,
        "from": row.address,
        "to": row.asked_at,
        "created_at": iso(row.created_at),
        "expires_at": iso(row.expires_at),
    }


def _shows(row: Row, question: Question) -> bool:
    return bool(row.question == storable(question.markdown) and row.subject == question.subject)


def _heading(row: Row, work: Work, question: Question) -> str:
    origin = work.origin
    who = "you" if origin.is_owner else origin.sender
    where = "this chat" if row.asked_at == row.address else row.address
    task = "" if work.kind == MESSAGE else f", {(work.ref or work.kind).replace(':', ' ')}"
    return (
        f"Request {row.id} from agent {origin.agent}, for {who} in {where}{task}. "
        f"Open for {show_duration(question.timeout)}."
    )


def _buttons(row: Row) -> list[Button]:
    return [
        Button("Allow once" if row.key.startswith(CALL) else "Approve", f"/approve {row.id}"),
        *([Button("Always", f"/approve {row.id} always")] if row.subject else []),
        Button("Deny", f"/deny {row.id}"),
    ]


def _record_delivery(tx: Tx, delivery: Delivery) -> None:
    this = approvals.c.id == id_in(delivery.ref)
    tx.execute(approvals.update().where(this).values(shown=delivery.error is None))
