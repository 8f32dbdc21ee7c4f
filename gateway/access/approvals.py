"""Questions to the owner. The work that asks gives up its lane until there is an answer."""

import sqlalchemy as sa

from automation.db import Row, Time, Tx, metadata, serial
from automation.ports import Answer, Claim, Ending, Question, Work
from automation.refusal import Refusal
from channels.contract import Button
from gateway.access.directory import Directory
from gateway.bus.inbox import Inbox, inbox
from gateway.bus.outbox import Outbox

PENDING = "pending"

approvals = sa.Table(
    "approvals",
    metadata,
    serial(),
    sa.Column("work", sa.BigInteger, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("space", sa.Text, nullable=False),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("subject", sa.Text),
    sa.Column("status", sa.Text, nullable=False, index=True),  # PENDING or an Answer
    sa.Column("created_at", Time, nullable=False),
    sa.Column("expires_at", Time, nullable=False),
    sa.UniqueConstraint("work", "key"),
    sqlite_autoincrement=True,
)


class Approvals:
    def __init__(self, directory: Directory, inbox: Inbox, outbox: Outbox) -> None:
        self._directory, self._inbox, self._outbox = directory, inbox, outbox
        inbox.abandoned.add(self._deny_for)

    def decide(self, tx: Tx, claim: Claim, key: str, question: Question) -> Answer | None:
        asked = sa.select(approvals).where(
            approvals.c.work == claim.work.id, approvals.c.key == key
        )
        row = tx.first(asked.with_for_update()) or self._ask(tx, claim.work, key, question)
        if row.status != PENDING:
            return Answer(row.status)
        if tx.now >= row.expires_at:
            self._settle(tx, Answer.EXPIRED, approvals.c.id == row.id)
            return Answer.EXPIRED
        claim.postpone(tx, row.expires_at, waiting=True)
        return None

    def _ask(self, tx: Tx, work: Work, key: str, question: Question) -> Row:
        values = {
            "work": work.id,
            "key": key,
            "space": work.origin.space,
            "question": question.markdown,
            "subject": question.subject,
            "status": PENDING,
            "created_at": tx.now,
            "expires_at": tx.now + question.timeout,
        }
        row = tx.execute(approvals.insert().returning(approvals), values).one()
        if question.to:
            chat = self._directory.origin_for(tx, question.to)
        else:
            chat = self._directory.owner_chat(tx, work.origin.agent)
        buttons = [Button("Approve", f"/approve {row.id}"), Button("Deny", f"/deny {row.id}")]
        ref = f"approval:{row.id}"
        self._outbox.post(tx, chat, question.markdown, buttons=buttons, ref=ref, unprompted=False)
        return row

    def pending(self, tx: Tx) -> list[Row]:
        waiting = (approvals.c.status == PENDING, approvals.c.expires_at > tx.now)
        return tx.all(sa.select(approvals).where(*waiting).order_by(approvals.c.id))

    def answer(self, tx: Tx, approval: int, answer: Answer) -> None:
        """For the owner only. The first answer is the one that counts."""
        settled = self._settle(
            tx, answer, approvals.c.id == approval, approvals.c.expires_at > tx.now
        )
        if not settled:
            raise Refusal(f"Request {approval} is not waiting for an answer.")
        self._inbox.resume_where(tx, inbox.c.id == settled[0].work)

    def _deny_for(self, tx: Tx, work: Work, _: Ending) -> None:
        self._settle(tx, Answer.DENIED, approvals.c.work == work.id)

    def _settle(self, tx: Tx, answer: Answer, *which: sa.ColumnElement[bool]) -> list[Row]:
        change = approvals.update().where(approvals.c.status == PENDING, *which)
        return tx.all(change.values(status=answer).returning(approvals))
