"""Questions to the owner. The work that asks gives up its lane until there is an answer."""

from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from automation.db import Row, Tx
from automation.flows.views import step_behind
from automation.origin import Origin
from automation.ports import Answer, Claim, Delivery, Ending, Question, Work
from automation.ref import Ref
from automation.refusal import Refusal
from automation.times import HOUR, MINUTE, iso, show_duration
from channels.contract import Address, Button
from channels.words import escape, join, tr, trn
from gateway.access import people, permits
from gateway.access.wording import spell_out
from gateway.bus.inbox import MESSAGE, Inbox, work_of
from gateway.bus.outbox import Outbox
from gateway.bus.trail import add_to_trail
from gateway.config.source import DEFAULT_AGENT
from gateway.redact import storable
from gateway.store.tables import OFFERED, PENDING, approvals, inbox

if TYPE_CHECKING:  # Listing requests need not load the config's schema.
    from gateway.access.directory import Directory

OPEN = (OFFERED, PENDING)
ANSWERED = "approval.answered"  # the signal, for work that has to wait in its lane
CALL = "call:"  # starts the key of a tool's question, as opposed to a flow's
MOST_PENDING = 5  # tool questions from one member or group

OFFER = tr("This needs the owner's approval. They will see it only if you agree, and it will read:")
SHOWN = tr("I have shown this to the owner for approval, and am waiting for the answer.")

_for_a_tool = approvals.c.key.startswith(CALL)


def pending(tx: Tx, limit: int = 100, *which: sa.ColumnElement[bool]) -> list[Row]:
    waiting = (approvals.c.status == PENDING, approvals.c.expires_at > tx.now, *which)
    return tx.all(sa.select(approvals).where(*waiting).order_by(approvals.c.id).limit(limit))


class Approvals:
    def __init__(self, directory: "Directory", inbox: Inbox, outbox: Outbox) -> None:
        self._directory, self._inbox, self._outbox = directory, inbox, outbox
        outbox.on_delivery("approval", self._delivered)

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
        if row and row.status in (*OPEN, Answer.ALLOWED) and not _shows(row, question):
            # A yes is for what was shown, and that is no longer what would happen.
            self._settle(tx, Answer.EXPIRED, approvals.c.id == row.id)
            row = None
        if row is None:
            if question.subject and permits.covers(tx, work.origin.space, question.subject):
                return Answer.ALLOWED
            row = self._ask(tx, work, key, question)
        if row.status not in OPEN:
            return Answer(row.status)
        if tx.now < row.expires_at:
            return float(row.expires_at)
        answer = Answer.WITHDRAWN if row.status == OFFERED else Answer.EXPIRED
        self._settle(tx, answer, approvals.c.id == row.id)
        return answer

    def _ask(self, tx: Tx, work: Work, key: str, question: Question) -> Row:
        origin, is_members = work.origin, key.startswith(CALL) and not work.origin.is_owner
        if is_members:
            theirs = (approvals.c.status.in_(OPEN), approvals.c.space == origin.space, _for_a_tool)
            if len(tx.all(sa.select(approvals.c.id).where(*theirs))) >= MOST_PENDING:
                raise Refusal(
                    trn(
                        "{count} request from here is already waiting for an answer",
                        "{count} requests from here are already waiting for an answer",
                        MOST_PENDING,
                    )
                )
        values = {
            "work": work.id,
            "key": key,
            "space": origin.space,
            "sender": origin.sender,
            "address": str(origin.address),
            "asked_at": str(origin.address),
            "question": storable(question.markdown),
            "subject": question.subject,
            "status": OFFERED,
            "created_at": tx.now,
            "expires_at": tx.now + question.timeout,
        }
        row = tx.execute(approvals.insert().returning(approvals), values).one()
        if is_members and not origin.in_group:
            text, ref = OFFER + "\n\n" + row.question, Ref.to("offer", row.id)
            self._outbox.post(tx, origin, text, buttons=_offer(row), ref=ref, unprompted=False)
            add_to_trail(tx, Ref.to("inbox", work.id), "approval-offered", f"request {row.id}")
            return row
        chat = self._chat_for(tx, work, question.to)
        if chat.address != origin.address and (work.kind == MESSAGE or origin.depth):
            self._outbox.post(tx, origin, SHOWN, unprompted=False)
        return self._show(tx, row, work, chat, question.timeout)

    def _show(self, tx: Tx, row: Row, work: Work, chat: Origin, timeout: float) -> Row:
        values = {"status": PENDING, "asked_at": str(chat.address), "expires_at": tx.now + timeout}
        row = tx.execute(approvals.update().filter_by(id=row.id).returning(approvals), values).one()
        text = in_full(tx, row)
        ref = Ref.to("approval", row.id)
        self._outbox.post(tx, chat, text, buttons=_buttons(row), ref=ref, unprompted=False)
        add_to_trail(
            tx, Ref.to("inbox", work.id), "approval-asked", f"request {row.id}, at {chat.address}"
        )
        return row

    def _chat_for(self, tx: Tx, work: Work, to: Address | None = None) -> Origin:
        if to:
            return self._directory.origin_for(tx, to)
        if work.kind == MESSAGE and work.origin.in_owner_space:  # one of the owner's direct chats
            return work.origin
        return self._directory.owner_chat(tx, work.origin.agent)

    def answer_offer(self, tx: Tx, approval: int, asker: Origin, *, send: bool) -> None:
        """A member lets the owner see their request, or takes it back, which they can later too."""
        this = (approvals.c.id == approval, approvals.c.sender == asker.sender, _for_a_tool)
        is_open = approvals.c.status.in_([OFFERED] if send else OPEN)
        waiting = sa.select(approvals).where(*this, is_open, approvals.c.expires_at > tx.now)
        if (row := tx.first(waiting.with_for_update())) is None:
            raise Refusal(tr("Request {number} is not waiting for you.", number=approval))
        if send:
            work = work_behind(tx, row)
            self._show(tx, row, work, self._chat_for(tx, work), row.expires_at - row.created_at)
            self._outbox.remove_buttons(tx, Ref.to("offer", row.id))
        else:
            self._settle(tx, Answer.WITHDRAWN, *this)
            self._wake(tx, row)

    def _delivered(self, tx: Tx, delivery: Delivery) -> None:
        """A request whose chat has closed, or is no longer the owner's, goes to their main one."""
        this = approvals.update().filter_by(id=delivery.ref.id, status=PENDING)
        row = tx.first(this.values(shown=delivery.error is None).returning(approvals))
        if row and delivery.error and row.expires_at > tx.now:
            work = work_behind(tx, row)
            chat = self._directory.owner_chat(tx, work.origin.agent)
            if chat.address != delivery.address:
                self._show(tx, row, work, chat, row.expires_at - tx.now)

    def shown_at(self, tx: Tx, address: Address) -> list[Row]:
        """The pending requests that someone in this chat has seen."""
        return pending(tx, 20, approvals.c.asked_at == str(address), approvals.c.shown)

    def answer(
        self, tx: Tx, approval: int, answer: Answer, *, always: bool = False, widen: bool = False
    ) -> Row:
        """For the owner only. The first answer is the one that counts.

        `always` makes a permit, and `widen` makes one for any arguments.
        """
        this = approvals.c.id == approval
        found = pending(tx, 1, this) if 0 < approval <= permits.LARGEST_ID else []
        if always and found and not found[0].subject:
            raise Refusal(tr("Request {number} can only be allowed once.", number=approval))
        if widen and found and not permits.widened(found[0].subject):
            raise Refusal(
                tr("Request {number} cannot be allowed with any arguments.", number=approval)
            )
        if not found or not self._settle(tx, answer, this):
            raise Refusal(tr("Request {number} is not waiting for an answer.", number=approval))
        row = found[0]
        if (always or widen) and answer == Answer.ALLOWED:
            permits.grant(tx, row.space, (widen and permits.widened(row.subject)) or row.subject)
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
        change = approvals.update().where(approvals.c.status.in_(OPEN), *which)
        rows = tx.all(change.values(status=answer).returning(approvals))
        for row in rows:
            add_to_trail(tx, Ref.to("inbox", row.work), f"approval-{answer}", f"request {row.id}")
            for ref in (Ref.to("offer", row.id), Ref.to("approval", row.id)):
                self._outbox.withdraw(tx, ref, tr("the request is no longer open"))
                self._outbox.remove_buttons(tx, ref)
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


def work_behind(tx: Tx, row: Row) -> Work:
    return work_of(tx.one(sa.select(inbox).filter_by(id=row.work)))


def in_full(tx: Tx, row: Row) -> str:
    """A pending request, as the owner reads it."""
    heading = _heading(tx, row, work_behind(tx, row), round(row.expires_at - tx.now))
    return escape(heading) + "\n\n" + str(row.question)


def _heading(tx: Tx, row: Row, work: Work, timeout: float) -> str:
    origin, facts = work.origin, {"number": row.id, "name": _name_of(tx, work.origin)}
    facts["channel"] = origin.address.channel.title()
    if origin.is_owner and (row.asked_at == row.address or not origin.in_group):
        asker = tr("Request {number}, for you.", number=row.id)
    elif origin.is_owner:
        asker = tr(
            "Request {number}, for you in a group on {channel}.",
            number=row.id,
            channel=facts["channel"],
        )
    elif origin.in_group:
        asker = tr("Request {number}, for {name} in a group on {channel}.", **facts)
    else:
        asker = tr("Request {number}, for {name} on {channel}.", **facts)
    parts = [asker]
    if origin.agent != DEFAULT_AGENT:
        parts.append(tr("The agent {agent} asks.", agent=origin.agent))
    if origin.task and (step := step_behind(tx, origin.task)):
        where = {"step": step["id"], "flow": step["flow"], "name": step["name"]}
        parts.append(tr("It is step {step} of flow {flow} ({name}).", **where))
    elif origin.task:
        parts.append(tr("It is part of task {task}.", task=origin.task))
    elif work.kind != MESSAGE:
        parts.append(tr("It comes from work in the background."))
    open_for = show_duration(round(timeout / MINUTE) * MINUTE if timeout > HOUR else timeout)
    return join(" ", [*parts, tr("Open for {duration}.", duration=open_for)])


def _name_of(tx: Tx, origin: Origin) -> str:
    """In quotes, since people choose their own, and one could be "you"."""
    theirs = {"conversation": origin.conversation, "sender": origin.sender, "kind": MESSAGE}
    latest = sa.select(inbox.c.payload).filter_by(**theirs).order_by(inbox.c.id.desc()).limit(1)
    names = [m.get("name") for row in tx.all(latest) for m in row.payload.get("messages", ())[:1]]
    if person := people.get(tx, origin.sender):
        names.append(person.name)
    name = next(filter(None, names), None)
    return f"“{spell_out(name.replace('”', chr(34)))}”" if name else origin.sender


def _buttons(row: Row) -> list[Button]:
    return [
        Button(
            tr("Allow once") if row.key.startswith(CALL) else tr("Approve"), f"/approve {row.id}"
        ),
        *([Button(tr("Always"), f"/approve {row.id} always")] if row.subject else []),
        *(
            [Button(tr("Always, any arguments"), f"/approve {row.id} any")]
            if permits.widened(row.subject)
            else []
        ),
        Button(tr("Deny"), f"/deny {row.id}"),
    ]


def _offer(row: Row) -> list[Button]:
    return [
        Button(tr("Ask the owner"), f"/request {row.id} send"),
        Button(tr("Withdraw"), f"/request {row.id} withdraw"),
    ]
