"""Everything that we have promised to say, with the progress of each part."""

from collections.abc import Awaitable, Callable, Container, Sequence
from pathlib import Path

import sqlalchemy as sa

from automation import state
from automation.db import Prepared, Tx
from automation.origin import Origin, Space
from automation.ports import WITHDRAWN, Delivery, Directory, Obstacle
from automation.ref import Ref, kind_of
from automation.refusal import Refusal
from automation.tasks.output import WEBHOOK
from automation.times import DAY
from channels.contract import Address, Button, CanPing, Channel, Part, Person, RetryLater
from channels.markdown import escape
from channels.words import Phrase, tr, translate
from gateway.bus.trail import add_to_trail
from gateway.config.source import DEFAULT_AGENT
from gateway.events import Events
from gateway.home import Home
from gateway.redact import redact
from gateway.sessions import conversations, transcript
from gateway.store.rows import OutboxRow
from gateway.store.tables import outbox

POSTED = "outbox.posted"  # the signal that an address has mail
DUE = "outbox.due"  # the chore for retries
PRESSED = "outbox.pressed"  # the signal that a sent message's buttons changed: `address id`
STALE_BUTTONS = "stale-buttons:"  # with the same, a key in `state` until the chat shows the change
UNSENT = ("pending", "failed")
STUCK = "stuck"  # with a message's id, the ref of the notice that it keeps failing
LOST = "outbox"  # with a message's id, the ref of the notice that it will not arrive
STUCK_AFTER = 6  # failed attempts, which take 23 seconds


_POST = Prepared(outbox.insert().values(status="pending").returning(outbox.c.id))
_AFRESH = {"status": "pending", "attempts": 0, "not_before": 0, "ended_at": None}


class Held(RetryLater):
    """A filter could not do its job, so the message waits."""


class Outbox:
    def __init__(self, directory: Directory, home: Home, events: Events) -> None:
        self._directory, self._home, self._events = directory, home, events
        self._listeners: dict[str, list[Callable[[Tx, Delivery], None]]] = {}
        # Each sees a message's Markdown before it is first sent, and rewrites it. None cancels it.
        # One that cannot decide raises Held.
        self.filters: list[Callable[[Address, str], Awaitable[str | None]]] = []
        self.commands: Container[str] = ()
        self.marks: dict[str, str] = {}  # by channel: what starts a command there

    def post(
        self,
        tx: Tx,
        origin: Origin,
        markdown: str,
        *,
        buttons: Sequence[Button] = (),
        ref: Ref | None = None,
        unprompted: bool = True,
        file: Path | None = None,
        filtered: bool = False,
        ping: Person | None = None,
    ) -> int:
        """`file` comes from `snapshots.take`. A message that is `filtered` skips the filters."""
        text, *labels = self._translated(tx, origin.address, markdown, *(b.label for b in buttons))
        text = redact(text)
        row: OutboxRow = _POST.one(
            tx,
            channel=origin.address.channel,
            address=str(origin.address),
            space=origin.space,
            text=text,
            buttons=[[label, b.command] for label, b in zip(labels, buttons, strict=True)] or None,
            file=file and str(file),
            filtered=filtered,
            ping=ping and [ping.id, redact(ping.name)],
            ref=ref,
            created_at=tx.now,
        )
        if unprompted:
            transcript.note(tx, conversations.ensure(tx, origin), text, origin.untrusted)
        tx.signal(POSTED, str(origin.address))
        return int(row.id)

    def _translated(self, tx: Tx, to: Address, *texts: str) -> Sequence[str]:
        if not any(isinstance(text, Phrase) for text in texts):  # A model's answer costs no query.
            return texts
        language, mark = self._directory.language(tx, to), self.marks.get(to.channel, "/")
        return [translate(text, language, mark, self.commands) for text in texts]

    def tell_owner(self, tx: Tx, markdown: str, agent: str = DEFAULT_AGENT) -> None:
        self.post(tx, self._directory.owner_chat(tx, agent), markdown, unprompted=False)

    def tell_asker(self, tx: Tx, origin: Origin, markdown: str) -> None:
        """The owner in private, and a member in the chat where they expect the work."""
        if origin.is_owner:
            self.tell_owner(tx, markdown, origin.agent)
        else:
            self.post(tx, origin, markdown, unprompted=False)

    def file_of(self, row: OutboxRow) -> Path | None:
        return self._home.root / row.file if row.file else None

    def obstacle(self, tx: Tx, space: Space, address: str) -> Obstacle | None:
        return self._directory.send_obstacle(tx, space, Address.parse(address))

    def on_delivery(self, kind: str, listener: Callable[[Tx, Delivery], None]) -> None:
        self._listeners.setdefault(kind, []).append(listener)

    def ended(
        self, tx: Tx, row: OutboxRow, error: str | None = None, chat_gone: bool = False
    ) -> None:
        if error is None:
            self._events.message_sent(tx, row)
        if row.attempts >= STUCK_AFTER:
            self._forget_stuck(tx, row)
        if row.ref is None:
            return
        if row.ref.kind == STUCK:  # The platform answers, so try the message now.
            _change(tx, outbox.c.id == row.ref.id, not_before=0)
        for listener in self._listeners.get(row.ref.kind, ()):
            listener(tx, Delivery(row.id, row.ref, Address.parse(row.address), error, chat_gone))

    def _forget_stuck(self, tx: Tx, row: OutboxRow) -> None:
        """Should it be sent again, it has to be found stuck anew."""
        notice = Ref.to(STUCK, row.id)
        self.withdraw(tx, notice, tr("the message that it was about is no longer stuck"))
        tx.execute(outbox.update().filter_by(ref=notice).values(ref=None))

    def withdraw(self, tx: Tx, ref: Ref, cause: str = "") -> None:
        """Take back the unsent messages with this ref, failed ones too. `why` shows the cause."""
        self.withdraw_where(tx, cause, outbox.c.ref == ref)

    def withdraw_where(
        self, tx: Tx, cause: str, *which: sa.ColumnElement[bool], heard_as: str = WITHDRAWN
    ) -> int:
        """Returns how many. The sender of a failed one has heard of its end already."""
        unsent = sa.select(outbox).where(outbox.c.status.in_(UNSENT), *which)
        rows = tx.all(unsent.order_by(outbox.c.id).with_for_update())
        # A send may be under way, so the platform is to be asked before it is made again.
        ended = {"status": WITHDRAWN, "uncertain": True, "error": cause or None, "ended_at": tx.now}
        for row in rows:
            _change(tx, outbox.c.id == row.id, **ended)
            add_to_trail(tx, Ref.to("outbox", row.id), "withdrawn", cause)
        for row in rows:
            if row.status == "pending":
                self.ended(tx, row, heard_as)
        return len(rows)

    def bar(self, tx: Tx, cause: str, *which: sa.ColumnElement[bool]) -> int:
        """Withdraw messages that their senders still want sent. They hear the cause."""
        return self.withdraw_where(tx, cause, *which, heard_as=cause)

    def discard(self, tx: Tx, message: int) -> None:
        if not self.bar(tx, tr("the owner discarded it"), outbox.c.id == message):
            raise Refusal(tr("There is no unsent delivery {message}.", message=message))

    def remove_buttons(self, tx: Tx, ref: Ref) -> None:
        """Take the buttons off every message with this ref, whether or not it is sent yet."""
        for row in tx.all(sa.select(outbox).filter_by(ref=ref).with_for_update()):
            if row.buttons:
                set_buttons(tx, row, [])

    def remove_commands(self, tx: Tx, address: str, *commands: str) -> None:
        """Take the buttons for these commands off a chat's messages. Its other buttons stay."""
        stored = sa.type_coerce(outbox.c.buttons, sa.Text)
        has_one = sa.or_(*(stored.contains(f'"{each}"', autoescape=True) for each in commands))
        query = sa.select(outbox).where(outbox.c.address == address, has_one)
        for row in tx.all(query.order_by(outbox.c.id).with_for_update()):
            set_buttons(tx, row, [kept for kept in row.buttons if kept[1] not in commands])

    def send_again(self, tx: Tx, ref: Ref) -> None:
        """Go on with the latest message with this ref, from where it stopped."""
        latest = tx.scalar(sa.select(sa.func.max(outbox.c.id)).filter_by(ref=ref))
        for row in _change(tx, outbox.c.id == latest, outbox.c.status != "sent", **_AFRESH):
            self._forget_stuck(tx, row)

    def hand_over(self, tx: Tx, ref: Ref, heir: Ref) -> bool:
        """Give messages a new ref, under which `send_again` finds them. False if there are none."""
        return bool(tx.execute(outbox.update().filter_by(ref=ref).values(ref=heir)).rowcount)

    def report_loss(self, tx: Tx, row: OutboxRow, reason: str, *, given_up: bool) -> None:
        """Tell a chat what will not arrive. Of a refusal, other senders hear through `ended`."""
        if row.file:
            text = tr(
                "I could not deliver {name}: {reason}", name=Path(row.file).name, reason=reason
            )
        elif given_up:
            start = " ".join(row.text[:200].split()[:8])
            text = tr(
                "I tried for three days to deliver the message that began “{start}”: {reason}",
                start=start,
                reason=reason,
            )
        elif kind_of(row.ref) == "inbox":
            text = tr("I could not deliver my answer: {reason}", reason=reason)
        else:
            return
        self.tell(tx, row, escape(text), Ref.to(LOST, row.id))

    def tell(self, tx: Tx, about: OutboxRow, markdown: str, ref: Ref) -> None:
        """Queue a notice about a message in its own chat, from within that chat's courier."""
        if about.channel != WEBHOOK:  # A program expects only its JSON.
            where = {"channel": about.channel, "address": about.address, "space": about.space}
            [text] = self._translated(tx, Address.parse(about.address), markdown)
            _POST.first(tx, text=text, ref=ref, created_at=tx.now, **where)

    def retry(self, tx: Tx, message: int) -> None:
        """Send a failed message again, from the first part that did not arrive."""
        rows = _change(tx, outbox.c.id == message, outbox.c.status == "failed", **_AFRESH)
        if not rows:
            raise Refusal(tr("There is no failed delivery {message}.", message=message))
        if obstacle := self.obstacle(tx, rows[0].space, rows[0].address):
            raise Refusal(
                tr(
                    "Delivery {message} cannot be sent, because {reason}.",
                    message=message,
                    reason=obstacle.clause,
                )
            )
        add_to_trail(tx, Ref.to("outbox", message), "retry requested")


def render(channel: Channel, row: OutboxRow, text: str) -> list[Part]:
    if not row.ping:
        return channel.render(text)
    person = Person(*row.ping)
    if isinstance(channel, CanPing):
        return channel.render_for(person, text)
    return channel.render(f"{escape(person.name)}\n\n{text}")


def set_buttons(tx: Tx, row: OutboxRow, buttons: Sequence[Sequence[str]]) -> None:
    """For a locked row. If it is still being sent, its courier notices the change."""
    tx.execute(outbox.update().filter_by(id=row.id).values(buttons=list(map(list, buttons))))
    if row.sent_ids:
        redraw_buttons(tx, row)


def redraw_buttons(tx: Tx, row: OutboxRow) -> None:
    state.put(tx, f"{STALE_BUTTONS}{row.address} {row.id}", row.id)
    tx.signal(PRESSED, f"{row.address} {row.id}")


def _change(tx: Tx, *which: sa.ColumnElement[bool], **values: object) -> list[OutboxRow]:
    """Change messages and tell their courier."""
    rows = tx.all(outbox.update().where(*which).values(**values).returning(outbox))
    for row in rows:
        tx.signal(POSTED, row.address)
    return rows


def _is_next_in_its_chat(*which: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    firsts = sa.select(sa.func.min(outbox.c.id)).where(outbox.c.status == "pending", *which)
    return outbox.c.id.in_(firsts.group_by(outbox.c.address))


def doubt_sends(tx: Tx, channel: str) -> None:
    """A channel's last holder may have been in the middle of any chat's next message."""
    under_way = _is_next_in_its_chat(outbox.c.channel == channel)
    tx.execute(outbox.update().where(under_way).values(uncertain=True))
    # A restart may have mended what they were stuck on, and then they go in their order.
    stuck = outbox.update().filter_by(channel=channel, status="pending")
    tx.execute(stuck.where(outbox.c.attempts >= STUCK_AFTER).values(not_before=0))


def announce_due(tx: Tx) -> float | None:
    """The chore that finds mail whose retry has come, or that another process posted."""
    too_far = (outbox.c.status == "pending", outbox.c.not_before > tx.now + DAY)
    tx.execute(outbox.update().where(*too_far).values(not_before=0))  # The clock was set back.
    # Only a chat's next message counts, or all that waits behind a failing one would be due.
    # So does one that has passed a stuck message, and failed in its turn.
    tried = (outbox.c.status == "pending") & (outbox.c.not_before > 0)
    times = sa.select(outbox.c.address, outbox.c.not_before)
    rows = tx.all(times.where(_is_next_in_its_chat()).union(times.where(tried)))
    for row in rows:
        if row.not_before <= tx.now:
            tx.signal(POSTED, row.address)
    return min((row.not_before for row in rows if row.not_before > tx.now), default=None)
