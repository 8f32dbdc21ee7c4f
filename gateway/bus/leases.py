"""Who is alive, and who holds each channel.

A node keeps one row fresh, on the database's clock. Its work and channels are its own for as long
as that row lasts. A lone SQLite process holds the home's lock instead, and takes all at start.
"""

import asyncio
import logging
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from zlib import crc32

import sqlalchemy as sa

from automation.db import Prepared, Tx, upsert
from gateway.bus.claim import LeaseLost
from gateway.bus.inbox import DUE, Inbox
from gateway.bus.outbox import doubt_sends
from gateway.store.base import Store
from gateway.store.nodes import DATABASE_NOW, DATABASE_UPTIME, LEASE_SECONDS
from gateway.store.tables import inbox, nodes, receivers

log = logging.getLogger(__name__)

RENEW_SECONDS = 1.5
LONGEST_GAP = 5  # between renewals, for a node that may still judge others
FREED = "channels.freed"  # the signal that a channel may have lost its holder


_HOLD = Prepared(
    sa.select(receivers.c.epoch)
    .where(receivers.c.channel == sa.bindparam("name"), receivers.c.holder == sa.bindparam("node"))
    .with_for_update(read=True, key_share=True)
)


async def _repeat(step: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(RENEW_SECONDS)
        try:
            await step()
        except Exception:  # Were this to end, the node would run on and never hold anything.
            log.exception("cannot keep the leases; trying again")


class Node:
    def __init__(self, store: Store, inbox: Inbox) -> None:
        self.id = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        self.url: str | None = None
        self._store, self._inbox = store, inbox
        self._peers: list[str] = []
        self._renewed_at = self._wary_until = 0.0

    def prefers(self, conversation: str) -> bool:
        """Whether this node should be the first to try. It spreads turns, and decides nothing."""
        peers = self._peers
        return len(peers) < 2 or peers[crc32(conversation.encode()) % len(peers)] == self.id

    async def join(self) -> None:
        """Renew this node's lease, and free what dead nodes held."""
        await self._stay_alive()
        await self._find_peers()

    async def _stay_alive(self) -> None:
        await self._store.run_ahead(self._renew)
        now = time.monotonic()
        # What kept this node from the database may have kept the others too. They get time.
        if self._renewed_at and now - self._renewed_at > LONGEST_GAP:
            self._wary_until = now + 2 * RENEW_SECONDS
        self._renewed_at = now

    async def _find_peers(self) -> None:
        self._peers = await self._store.run(self._reap)

    async def stay(self) -> None:
        """Two loops, so that the lease is renewed while the other waits for a lock."""
        if self._store.shared:
            await asyncio.gather(_repeat(self._stay_alive), _repeat(self._find_peers))

    def leave(self, tx: Tx) -> None:
        tx.execute(nodes.delete().where(nodes.c.id == self.id))
        self._free(tx, crashed=False)
        tx.wake(DUE, 0)

    def _renew(self, tx: Tx) -> None:
        expiry = DATABASE_NOW + LEASE_SECONDS if self._store.shared else None
        fresh = {"expires_at": expiry, "url": self.url}
        if not tx.execute(nodes.update().where(nodes.c.id == self.id).values(fresh)).rowcount:
            tx.execute(nodes.insert().values(id=self.id, started_at=tx.now, **fresh))
            tx.signal(FREED)

    def _is_steady(self) -> bool:
        return self._wary_until <= time.monotonic() < self._renewed_at + LONGEST_GAP

    def _reap(self, tx: Tx) -> list[str]:
        dead = sa.select(nodes.c.id).where(nodes.c.id != self.id)
        if self._store.shared:  # After a database restart, everyone gets time to come back.
            expiry = sa.func.coalesce(nodes.c.expires_at, 0)  # A row copied from SQLite has none.
            dead = dead.where(expiry < DATABASE_NOW, DATABASE_UPTIME > LEASE_SECONDS)
        removal = nodes.delete().where(nodes.c.id.in_(dead.with_for_update(skip_locked=True)))
        if (not self._store.shared or self._is_steady()) and tx.execute(removal).rowcount:
            tx.wake(DUE, 0)
        self._free(tx, crashed=True)
        return [row.id for row in tx.all(sa.select(nodes.c.id).order_by(nodes.c.id))]

    def _free(self, tx: Tx, *, crashed: bool) -> None:
        living = sa.select(nodes.c.id)
        self._inbox.release(tx, inbox.c.holder.not_in(living), crashed=crashed)
        holder = receivers.c.holder
        orphans = sa.select(receivers.c.channel).where(holder.is_not(None), holder.not_in(living))
        # This lock waits for the old holder's commit, after which it can make no more.
        change = receivers.update().where(receivers.c.channel.in_(orphans.with_for_update()))
        if tx.execute(change.values(holder=None, status="stopped", changed_at=tx.now)).rowcount:
            tx.signal(FREED)

    def take_channel(self, tx: Tx, name: str) -> int | None:
        """The epoch under which this node holds the channel, if no other does."""
        starting = {"status": "starting", "detail": "", "changed_at": tx.now}
        tx.execute(upsert(receivers).values(channel=name, **starting).on_conflict_do_nothing())
        this = receivers.c.channel == name
        free = receivers.update().where(this, receivers.c.holder.is_(None))
        taken = free.values(holder=self.id, epoch=receivers.c.epoch + 1, **starting)
        if tx.execute(taken).rowcount:
            doubt_sends(tx, name)
        held = _HOLD.first(tx, name=name, node=self.id)
        return held.epoch if held else None

    def hold_channel(self, name: str, epoch: int, tx: Tx) -> None:
        if not self._store.shared:
            return
        if (key := ("receivers", name)) not in tx.known:
            tx.known[key] = _HOLD.first(tx, name=name, node=self.id)
        if tx.known[key] != (epoch,):
            raise LeaseLost
