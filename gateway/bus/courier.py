"""Sends one channel's outbox: in order for each chat, with retries and within the rate limits."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from hashlib import blake2s
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from automation.db import Prepared, Tx
from automation.ports import WITHDRAWN, Clock
from automation.ref import Ref, kind_of
from automation.times import DAY
from channels.contract import (
    Address,
    Button,
    CanEdit,
    Channel,
    ChatGone,
    ChatMoved,
    Outgoing,
    Part,
    Rejected,
    RetryLater,
    SendError,
)
from channels.words import tr
from gateway.bus import stuck
from gateway.bus.claim import LeaseLost
from gateway.bus.drains import Drains
from gateway.bus.editor import Editor
from gateway.bus.outbox import (
    DUE,
    LOST,
    POSTED,
    STUCK,
    STUCK_AFTER,
    Held,
    Outbox,
    redraw_buttons,
    render,
)
from gateway.bus.pacing import Pacer
from gateway.bus.trail import add_to_trail
from gateway.redact import one_line, redact
from gateway.store.base import Store
from gateway.store.rows import OutboxRow
from gateway.store.tables import outbox
from gateway.supervisor import Supervisor

log = logging.getLogger(__name__)

# With typing and previews, under the libraries' 100 connections, so that receiving always has one.
SENDS_AT_ONCE = 80
RETRIES_AT_ONCE = 16  # of those, and of the account's rate, all that failing chats can take
CANCELLED = tr("a plugin cancelled it")
QUICK_RETRIES, SLOW_RETRY_SECONDS = 40, 120
# Three days of trying. It is a count, so that time spent asleep or switched off adds nothing.
MOST_ATTEMPTS = QUICK_RETRIES + 3 * DAY // SLOW_RETRY_SECONDS
ATTEMPTS_IN_TRAIL = 10
SLOW_TO_RENDER = 4000  # characters

_HEAD = Prepared(
    sa.select(outbox)
    .where(outbox.c.address == sa.bindparam("to"), outbox.c.status == "pending")
    .order_by(outbox.c.id)
    .limit(1)
)
_this = (outbox.c.id == sa.bindparam("message"), outbox.c.status == "pending")
_IS_PENDING = Prepared(sa.select(outbox.c.id).where(*_this))
# It returns what others may have changed during a send.
_UPDATE = Prepared(outbox.update().where(*_this).returning(outbox.c.ref, outbox.c.buttons))
_SENT_ANYWAY = Prepared(
    outbox.update()
    .where(outbox.c.id == sa.bindparam("message"), outbox.c.status == WITHDRAWN)
    .values(status="sent", error=sa.null())
    .returning(outbox)
)


def backoff(failures: int) -> float:
    return min(2.0 ** min(failures, 10), 8 if failures < QUICK_RETRIES else SLOW_RETRY_SECONDS)


class Courier:
    def __init__(
        self,
        name: str,
        channel: Channel,
        outbox: Outbox,
        store: Store,
        clock: Clock,
        supervisor: Supervisor,
        *,
        paced: bool,
        hold_lease: Callable[[Tx], None] | None,
        move_chat: Callable[[Tx, Address, str], None],
    ) -> None:
        self._channel, self._outbox, self._move_chat = channel, outbox, move_chat
        self._store, self._clock, self._supervisor = store, clock, supervisor
        self._pacer = Pacer() if paced else None
        self._hold_lease = hold_lease or (lambda _: None)
        # With no lease, each node may have a courier for this channel.
        self._is_only_one = hold_lease is not None or not store.shared
        self._slots = asyncio.Semaphore(SENDS_AT_ONCE)
        self._retry_slots = asyncio.Semaphore(RETRIES_AT_ONCE)
        self._drains = Drains(name, self._drain, supervisor)
        self._editor = None
        if isinstance(channel, CanEdit):
            self._editor = Editor(
                name, channel, outbox, self._pacer, store, clock, supervisor, self._hold_lease
            )
        self._unsubscribe: list[Callable[[], None]] = []
        # By message: when an attempt last ended unclearly. Another holder's ended before we began.
        self._doubted_at: dict[int, float] = {}
        self._began_at = clock.now()
        # By address: the transaction that is finding its next message, and then that message.
        self._finding: dict[str, Tx] = {}
        self._found: dict[str, OutboxRow] = {}

    def start(self) -> None:
        self._unsubscribe = [self._store.subscribe(POSTED, self._drains.wake)]
        if self._is_only_one:
            self._unsubscribe.append(self._store.take(POSTED, self._find_at_once))
        if self._editor:
            self._unsubscribe += self._editor.start()
        self._supervisor.spawn(self._store.run(lambda tx: tx.wake(DUE, 0)))

    def stop(self) -> None:
        while self._unsubscribe:
            self._unsubscribe.pop()()

    def _find_at_once(self, tx: Tx, addresses: list[str]) -> list[str]:
        """In the transaction that posts it, so that a message waits for one commit less."""
        taken = []
        with suppress(LeaseLost):
            for address in filter(self._drains.is_idle, addresses):
                self._finding[address] = tx
                if self._drains.is_idle(address):  # A drain that starts from here on finds `tx`.
                    tx.after(partial(self._begin, tx, address, self._next(tx, address)))
                    taken.append(address)
        return taken

    def _begin(self, tx: Tx, address: str, row: OutboxRow | None) -> None:
        """If a drain has run meanwhile, it may have sent that message."""
        if self._finding.pop(address, None) is tx and self._drains.is_idle(address) and row:
            self._found[address] = row
        self._drains.wake(address)

    async def _drain(self, address: str) -> None:
        self._finding.pop(address, None)
        row = self._found.pop(address, None) or await self._store.run(self._next, address)
        while row and self._unsubscribe:
            row = await self._deliver(row)

    def _next(self, tx: Tx, address: str) -> OutboxRow | None:
        self._hold_lease(tx)
        while True:
            head = _HEAD.first(tx, to=address)
            row = stuck.first_in_line(tx, head)
            if row is None or row.not_before > tx.now:
                return None
            if not self._is_allowed(tx, row):
                continue
            # `doubt_sends` finds only a chat's oldest message, and a lower id may yet commit.
            needs_mark = self._store.shared or row is not head
            # The mark fails if the message has been withdrawn since it was read.
            if not needs_mark or _UPDATE.all(tx, message=row.id, uncertain=True):
                return row

    def _is_allowed(self, tx: Tx, row: OutboxRow) -> bool:
        """If not, it is withdrawn, with all else that its space has for its chat."""
        if obstacle := self._outbox.obstacle(tx, row.space, row.address):
            alike = (outbox.c.address == row.address, outbox.c.space == row.space)
            self._outbox.bar(tx, obstacle.clause, *alike)
        return obstacle is None

    def _may_go_on(self, tx: Tx, row: OutboxRow) -> bool:
        """Asked again after any wait, in which the message may have been withdrawn or barred."""
        self._hold_lease(tx)
        return bool(_IS_PENDING.first(tx, message=row.id)) and self._is_allowed(tx, row)

    async def _deliver(self, row: OutboxRow) -> OutboxRow | None:
        """Send what is left of a message, and return the chat's next one."""
        sent: list[str] = list(row.sent_ids)
        doubted_at = self._doubted_at.pop(row.id, self._began_at)
        try:
            is_new = bool(self._outbox.filters) and not (row.filtered or sent)
            if (text := await self._filter(row) if is_new else row.text) is None:
                return await self._store.run(self._cancelled, row)
            if (file := self._outbox.file_of(row)) and not file.is_file():
                raise Rejected(tr("the file is no longer there"))
            if not (parts := [Part(text)] if file else await self._render(row, text)):
                raise Rejected(tr("there is nothing to show"))
            for index in range(len(sent), len(parts)):
                message = _outgoing(row, parts, index, file)
                if message.maybe_sent_since is not None:
                    earlier = await self._store.run(_latest_sent, row.address)
                    ago = self._clock.now() - doubted_at
                    message = replace(message, follows=(*earlier, *sent), maybe_sent_ago=ago)
                waited = is_new or row.attempts > 1 or len(text) >= SLOW_TO_RENDER
                async with self._retry_slots if row.attempts > 1 else nullcontext():
                    message_id = await self._send(row, message, waited=waited)
                if message_id is None:
                    return await self._store.run(self._next, row.address)
                sent.append(message_id)
                if self._editor and not index and row.replaces not in (None, message_id):
                    self._supervisor.spawn(self._editor.delete(message.to, row.replaces))
                if len(sent) < len(parts) and not await self._store.run(self._progress, row, sent):
                    return await self._store.run(self._next, row.address)
        except LeaseLost:
            raise
        except ChatMoved as move:
            await self._store.run(self._moved, row, move.chat)
            return None
        except Exception as error:
            if not isinstance(error, SendError):
                log.exception("sending message %d failed", row.id)
            if not isinstance(error, Rejected):
                is_clear = isinstance(error, RetryLater)
                self._doubted_at[row.id] = doubted_at if is_clear else self._clock.now()
            return await self._store.run(self._failed, row, sent, error)
        return await self._store.run(self._delivered, row, sent)

    async def _render(self, row: OutboxRow, text: str) -> list[Part]:
        if len(text) < SLOW_TO_RENDER:
            return render(self._channel, row, text)
        return await asyncio.to_thread(render, self._channel, row, text)  # Other chats carry on.

    async def _filter(self, row: OutboxRow) -> str | None:
        """The result is stored, so that a retry sends the same parts."""
        text = str(row.text)
        for rewrite in self._outbox.filters:
            try:
                rewritten = await rewrite(Address.parse(row.address), text)
            except Held:
                if stuck.is_notice(row):  # It quotes nobody, and is all that the chat will hear.
                    continue
                raise
            if rewritten is None:
                return None
            text = redact(rewritten)
        await self._store.run(lambda tx: self._update(tx, row, text=text, filtered=True))
        return text

    async def _send(self, row: OutboxRow, message: Outgoing, *, waited: bool) -> str | None:
        """None if it is no longer to be sent."""
        if self._pacer:
            waited |= await self._pacer.pace(self._channel.rates(message.to), self._clock)
        waited |= self._slots.locked()
        async with self._slots:
            if waited and not await self._store.run(self._may_go_on, row):
                return None
            return await self._channel.send(message)

    def _update(self, tx: Tx, row: OutboxRow, **values: Any) -> OutboxRow | None:
        """The row with its present ref and buttons, or None if it has been withdrawn."""
        self._hold_lease(tx)
        if present := _UPDATE.first(tx, message=row.id, **values):
            return row._replace(**present._asdict())
        if "sent_ids" in values:  # Should it be wanted again, these parts have arrived.
            tx.execute(outbox.update().filter_by(id=row.id).values(sent_ids=values["sent_ids"]))
        return None

    def _progress(self, tx: Tx, row: OutboxRow, sent: list[str]) -> bool:
        return bool(self._update(tx, row, sent_ids=sent)) and self._is_allowed(tx, row)

    def _delivered(self, tx: Tx, row: OutboxRow, sent: list[str]) -> OutboxRow | None:
        ended = self._update(tx, row, sent_ids=sent, status="sent", ended_at=tx.now, error=None)
        # Buttons may have changed during this send, or since an earlier one that may have arrived.
        if row.buttons is not None and (
            not ended or ended.buttons != row.buttons or not row.buttons
        ):
            redraw_buttons(tx, row)
        # If it was withdrawn during the send, it has arrived all the same and must not come again.
        if ended := ended or _SENT_ANYWAY.first(tx, message=row.id):
            self._outbox.ended(tx, ended)
        return self._next(tx, row.address)

    def _cancelled(self, tx: Tx, row: OutboxRow) -> OutboxRow | None:
        self._hold_lease(tx)
        self._outbox.bar(tx, CANCELLED, outbox.c.id == row.id)
        return self._next(tx, row.address)

    def _moved(self, tx: Tx, row: OutboxRow, chat: str) -> None:
        self._hold_lease(tx)
        self._move_chat(tx, Address.parse(row.address), chat)

    def _failed(
        self, tx: Tx, row: OutboxRow, sent: list[str], error: Exception
    ) -> OutboxRow | None:
        reason = one_line(error)
        # A notice waits for as long as its chat cannot be reached.
        is_notice = kind_of(row.ref) in (STUCK, LOST)
        hopeless = row.attempts >= MOST_ATTEMPTS and not is_notice
        if isinstance(error, Rejected) or hopeless:
            add_to_trail(
                tx, Ref.to("outbox", row.id), "given up" if hopeless else "refused", reason
            )
            if ended := self._update(tx, row, status="failed", error=reason, ended_at=tx.now):
                if not isinstance(error, ChatGone) and not is_notice:
                    self._outbox.report_loss(tx, ended, reason, given_up=hopeless)
                self._outbox.ended(tx, ended, reason, isinstance(error, ChatGone))
            return self._next(tx, row.address)
        told = error.after if isinstance(error, RetryLater) else None
        is_passed = stuck.is_announced(tx, row)
        pause = SLOW_RETRY_SECONDS if is_passed else backoff(row.attempts)
        retry_at = tx.now + (pause if told is None else told)
        was_uncertain = row.uncertain and len(sent) == len(row.sent_ids)
        is_pending = self._update(
            tx,
            row,
            attempts=row.attempts + (told is None),  # Being told to wait costs no attempt.
            uncertain=was_uncertain or not isinstance(error, RetryLater),
            not_before=retry_at,
            error=reason,
        )
        if row.attempts < ATTEMPTS_IN_TRAIL:
            add_to_trail(tx, Ref.to("outbox", row.id), "send failed", reason)
        tx.wake(DUE, retry_at)
        if is_passed:
            return self._next(tx, row.address)
        if is_pending and told is None and row.attempts + 1 >= STUCK_AFTER:
            return self._probe(tx, row, held=isinstance(error, Held))
        return None

    def _probe(self, tx: Tx, row: OutboxRow, *, held: bool) -> OutboxRow | None:
        if stuck.is_notice(row) or not self._is_allowed(tx, row):
            return None
        if notice := stuck.notice_to_try(tx, self._outbox, row, held=held):
            _UPDATE.all(tx, message=notice.id, uncertain=True)
        return notice


def _latest_sent(tx: Tx, address: str) -> list[str]:
    """Several, because messages do not always arrive in the order of their rows."""
    sent = sa.select(outbox.c.sent_ids).filter_by(address=address, status="sent")
    rows = tx.all(sent.order_by(outbox.c.id.desc()).limit(10))
    return [part for row in rows for part in row.sent_ids]


def _outgoing(row: OutboxRow, parts: Sequence[Part], index: int, file: Path | None) -> Outgoing:
    is_last = index == len(parts) - 1
    return Outgoing(
        Address.parse(row.address),
        parts[index],
        # The time keeps keys apart when two homes, or a restored one, share a bot.
        key=blake2s(f"{row.id}:{row.created_at}:{index}".encode(), digest_size=12).hexdigest(),
        buttons=tuple(Button(*button) for button in row.buttons or ()) if is_last else (),
        file=file,
        maybe_sent_since=row.created_at if row.uncertain and index == len(row.sent_ids) else None,
    )
