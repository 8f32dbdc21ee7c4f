"""Changes one channel's messages in place: previews, and buttons that have been used.

No answer ever waits for it. It has its own tasks and connections, a preview is drawn only
while the rate limits are idle, and buttons change only while they have room to spare.
"""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import sqlalchemy as sa

from automation import state
from automation.db import Prepared, Row, Tx
from automation.origin import Space
from automation.ports import Clock
from automation.times import DAY
from channels.contract import (
    Address,
    Button,
    CanEdit,
    Channel,
    OutcomeUnknown,
    Outgoing,
    Part,
    RetryLater,
    SendError,
)
from gateway.bus.drains import Drains
from gateway.bus.outbox import PRESSED, STALE_BUTTONS, Outbox, render
from gateway.bus.pacing import Pacer
from gateway.bus.previews import DELETE, DRAFTED, UPDATE, withdraw
from gateway.store.base import Store
from gateway.store.rows import OutboxRow
from gateway.store.tables import inbox, outbox, previews
from gateway.supervisor import Supervisor

EDITS_AT_ONCE = 8
RETRY_SECONDS = 30

_to: sa.BindParameter[str] = sa.bindparam("to")
_MAIL = Prepared(sa.select(outbox.c.id).filter_by(address=_to, status="pending").limit(1))
_WORK = Prepared(sa.select(inbox.c.origin).filter_by(id=sa.bindparam("turn")))
_PREVIEWS = Prepared(sa.select(previews).filter_by(address=_to).with_for_update())


class Editor:
    def __init__(
        self,
        name: str,
        channel: Channel,
        outbox: Outbox,
        pacer: Pacer | None,
        store: Store,
        clock: Clock,
        supervisor: Supervisor,
        hold_lease: Callable[[Tx], None],
    ) -> None:
        self._prefix, self._channel, self._edits = f"{name}:", channel, cast(CanEdit, channel)
        self._outbox, self._pacer, self._store, self._clock = outbox, pacer, store, clock
        self._supervisor, self._hold_lease = supervisor, hold_lease
        self._slots = asyncio.Semaphore(EDITS_AT_ONCE)
        self._drains = Drains(name, self._drain, supervisor)
        self._redraws = Drains(name, self._redraw, supervisor)

    def start(self) -> list[Callable[[], None]]:
        """Returns what stops it."""
        self._wake(None)
        self._pressed(None)
        subscribe = self._store.subscribe
        return [subscribe(DRAFTED, self._wake), subscribe(PRESSED, self._pressed)]

    def _wake(self, address: str | None) -> None:
        if address:
            self._drains.wake(address)
        else:
            self._supervisor.spawn(self._store.run(_announce_all))

    async def _drain(self, address: str) -> None:
        to = Address.parse(address)
        while True:
            async with self._slots:
                draw_at = self._idle_at(to)
                row, later = await self._store.run(self._take, address, draw_at)
                if row is None:
                    break
                await (self._remove if row.text is None else self._draw)(to, row)
        if later:
            self._clock.alarm(f"preview:{address}", later, partial(self._drains.wake, address))

    async def _pace(self, to: Address) -> None:
        if self._pacer:
            await self._pacer.pace(self._channel.rates(to), self._clock)

    def _give_way(self, to: Address) -> None:
        """Half of each burst is kept for mail, and no place is taken in the line ahead of it."""
        if self._pacer:
            halves = (rate._replace(burst=rate.burst // 2 + 1) for rate in self._channel.rates(to))
            now = self._clock.now()
            if wait := max((self._pacer.wait(half, now) for half in halves), default=0):
                raise RetryLater("mail goes first", wait)

    def _idle_at(self, to: Address) -> float:
        if self._pacer is None:
            return 0
        return max(map(self._pacer.idle_at, self._channel.rates(to)), default=0)

    def _take(self, tx: Tx, address: str, draw_at: float) -> tuple[Row | None, float | None]:
        """The next preview to draw or remove, or else when there will be one."""
        self._hold_lease(tx)
        mail, times = _MAIL.first(tx, to=address), []
        for row in _PREVIEWS.all(tx, to=address):
            if row.text is not None and (mail or row.unsettled or not row.changed):
                continue
            if row.text is not None and not self._may_show(tx, row):
                withdraw(tx, row.work)
                continue
            times.append(max(row.not_before, 0 if row.text is None else draw_at))
            if times[-1] <= tx.now:
                _update(tx, row, {"unsettled": True, "changed": False})
                return row, None
        return None, min(times, default=None)

    def _may_show(self, tx: Tx, preview: Row) -> bool:
        """A filter must see every word before the chat does, even of a draft from before it."""
        work = _WORK.first(tx, turn=preview.work)
        if work is None or self._outbox.filters:
            return False
        return not self._outbox.obstacle(tx, Space(work.origin["space"]), preview.address)

    async def _draw(self, to: Address, row: Row) -> None:
        """After a refusal or an unknown outcome it stays unsettled, and is drawn no more."""
        part = self._channel.render(f"{row.text}\n\n{row.activity}")[0]
        message = replace(_outgoing(to, part), silent=True)
        settled: dict[str, Any] = {"unsettled": False}
        await self._pace(to)
        try:
            if row.message_id:
                await self._edits.edit(row.message_id, message)
            else:
                settled["message_id"] = await self._channel.send(message)
        except RetryLater as error:
            settled |= {"changed": True} | self._after(error.after)
        except SendError:
            return
        await self._store.run(_update, row, settled)

    async def _remove(self, to: Address, row: Row) -> None:
        wait = await self.delete(to, row.message_id) if row.message_id else None
        if wait and self._clock.now() < row.created_at + DAY:
            await self._store.run(_update, row, self._after(wait))
        else:
            await self._store.run(lambda tx: DELETE.run(tx, turn=row.work))

    async def delete(self, to: Address, message_id: str) -> float | None:
        """Returns when to try again, if that could help."""
        try:
            await self._edits.delete(to, message_id)
        except SendError as error:
            if isinstance(error, RetryLater | OutcomeUnknown):
                return error.after or RETRY_SECONDS
        return None

    def _after(self, seconds: float | None) -> dict[str, Any]:
        return {"not_before": self._clock.now() + (seconds or RETRY_SECONDS)}

    def _pressed(self, key: str | None) -> None:
        if key:
            self._redraws.wake(key)
        else:
            self._supervisor.spawn(self._store.run(self._announce_stale))

    def _announce_stale(self, tx: Tx) -> None:
        for key in state.under(tx, STALE_BUTTONS + self._prefix):
            tx.signal(PRESSED, key.removeprefix(STALE_BUTTONS))

    async def _redraw(self, key: str) -> None:
        """Show the buttons that a sent message has now. `key` is `address id`."""
        row = await self._store.run(self._message, key)
        parts = render(self._channel, row, row.text) if row and not row.file else []
        if row and parts and len(row.sent_ids) >= len(parts):  # Buttons are on the last part.
            to = Address.parse(key.rpartition(" ")[0])
            last = _outgoing(to, parts[-1], *(Button(*button) for button in row.buttons or ()))
            try:
                self._give_way(to)
                await self._pace(to)
                async with self._slots:
                    await self._edits.edit(row.sent_ids[-1], last)
            except (RetryLater, OutcomeUnknown) as error:
                later = self._after(error.after)["not_before"]
                self._clock.alarm(STALE_BUTTONS + key, later, partial(self._redraws.wake, key))
                return
            except SendError:
                pass  # The message or its chat is gone.
        await self._store.run(self._redrawn, key, row)

    def _message(self, tx: Tx, key: str) -> OutboxRow | None:
        self._hold_lease(tx)
        this = sa.select(outbox).filter_by(id=int(key.rpartition(" ")[2]))
        return tx.first(this.with_for_update())

    def _redrawn(self, tx: Tx, key: str, shown: OutboxRow | None) -> None:
        if self._message(tx, key) == shown:
            state.put(tx, STALE_BUTTONS + key, None)
        else:
            tx.signal(PRESSED, key)


def _outgoing(to: Address, part: Part, *buttons: Button) -> Outgoing:
    return Outgoing(to, part, secrets.token_hex(12), buttons)


def _update(tx: Tx, row: Row, values: dict[str, Any]) -> None:
    UPDATE.all(tx, turn=row.work, **values)


def _announce_all(tx: Tx) -> None:
    for row in tx.all(sa.select(previews.c.address).distinct()):
        tx.signal(DRAFTED, row.address)
