"""One piece of work at a time in each conversation, and conversations side by side."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import attrgetter

import sqlalchemy as sa

from automation.db import Prepared, Tx
from automation.ports import Directory, Ending
from automation.ref import Ref
from gateway.bus import inbox as box
from gateway.bus.claim import Claim, LeaseLost
from gateway.bus.inbox import Inbox, lease_of, pool_of, work_of
from gateway.bus.leases import Node
from gateway.bus.trail import add_to_trail
from gateway.sessions import conversations
from gateway.store.base import Store
from gateway.store.rows import ConversationRow, InboxRow
from gateway.store.tables import inbox
from gateway.supervisor import Supervisor

log = logging.getLogger(__name__)

# Background work has its own slots, so it can never keep a person waiting. Suspects run one at a
# time, so that the next crash blames only one of them.
CAPACITY = {box.PEOPLE: 256, box.BACKGROUND: 16, box.SUSPECTS: 1}
HEAD_START = 1.0  # seconds that the preferred node has before the others try
LOCKED_PAUSE = 0.01

_READY = Prepared(
    sa.select(inbox).where(
        inbox.c.conversation == sa.bindparam("lane"),
        inbox.c.status.in_(box.OPEN),
        # The arithmetic keeps SQLite from choosing the index on (status, not_before).
        inbox.c.not_before + 0 <= sa.bindparam("now"),
    )
)
_CLAIM = Prepared(
    inbox.update()
    .where(inbox.c.id == sa.bindparam("work"), inbox.c.status.in_(box.PENDING))
    .values(status="running", not_before=0, attempts=inbox.c.attempts + 1)
    .returning(inbox)
)


class _Locked(Exception):
    """Another transaction has the conversation for now."""


class _Pool:
    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.waiting: dict[str, None] = {}  # conversations, oldest first
        self.active: set[str] = set()
        self.woken: set[str] = set()  # signalled while active
        self.claimed: dict[str, list[Claim]] = {}  # as they were queued, and not yet begun


class Lanes:
    def __init__(
        self,
        node: Node,
        store: Store,
        inbox: Inbox,
        directory: Directory,
        supervisor: Supervisor,
        merge: Callable[[Tx, ConversationRow, list[InboxRow]], None],
    ) -> None:
        """`merge` folds the messages that wait behind the first into it, before it is claimed."""
        self._node, self._store, self._inbox = node, store, inbox
        self._directory, self._supervisor = directory, supervisor
        self._claims: dict[str, Claim] = {}
        # Lanes not signalled since a taker looked. A signal can overtake its claim's callback.
        self._quiet: set[str] = set()
        self._pools = [_Pool(topic) for topic in box.POOLS]
        self._open = False
        self._merge = merge

    def start(self) -> None:
        self._open = True
        for pool in self._pools:
            self._store.subscribe(pool.topic, partial(self._hear, pool))
        self._store.subscribe(box.ENDED, self._interrupt)
        self._store.take(box.PEOPLE, partial(self._claim_at_once, self._pools[0]))

    def close(self) -> None:
        """Take no more work."""
        self._open = False

    def _hear(self, pool: _Pool, conversation: str | None) -> None:
        self._quiet.discard(conversation or "")
        if conversation and self._node.prefers(conversation):
            self._wake(pool, conversation)
        elif conversation:
            asyncio.get_running_loop().call_later(HEAD_START, self._wake, pool, conversation)

    def _claim_at_once(self, pool: _Pool, tx: Tx, lanes: list[str]) -> list[str]:
        """In the transaction that queues it, so that a person waits for one commit less."""
        room = CAPACITY[pool.topic] - len(pool.active) - len(pool.waiting) if self._open else 0
        idle = [lane for lane in lanes if lane not in pool.active and self._node.prefers(lane)]
        taken = []
        for lane in idle[: max(room, 0)]:
            self._quiet.add(lane)
            with suppress(_Locked):
                if claim := self._claim(tx, pool.topic, lane):
                    tx.after(partial(self._begin, pool, lane, claim))
                    taken.append(lane)
        return taken

    def _begin(self, pool: _Pool, conversation: str, claim: Claim) -> None:
        pool.claimed.setdefault(conversation, []).append(claim)
        self._wake(pool, conversation)

    def _wake(self, pool: _Pool, conversation: str) -> None:
        for each in self._pools:  # Work that finds its lane busy is left to the pool that has it.
            if conversation in each.active:
                each.woken.add(conversation)
        if conversation not in pool.active:
            pool.waiting[conversation] = None
            self._fill(pool)

    def _fill(self, pool: _Pool) -> None:
        while self._open and pool.waiting and len(pool.active) < CAPACITY[pool.topic]:
            conversation = next(iter(pool.waiting))
            del pool.waiting[conversation]
            pool.active.add(conversation)
            self._supervisor.spawn(self._drive(pool, conversation))

    async def _drive(self, pool: _Pool, conversation: str) -> None:
        try:
            if not (claims := pool.claimed.pop(conversation, None)):
                claim = await self._store.run(self._claim, pool.topic, conversation)
                claims = [claim] if claim else []
            elif conversation in self._quiet:
                self._quiet.remove(conversation)
            else:  # More may have been queued since they were claimed.
                pool.woken.add(conversation)
            for claim in claims:  # Of several, all but one have been stopped.
                await self._run(claim)
                if not (claim.was_alone and claim.finished):
                    pool.woken.add(conversation)
        except _Locked:
            await asyncio.sleep(LOCKED_PAUSE)
            pool.woken.add(conversation)
        finally:
            pool.active.remove(conversation)
            if conversation in pool.woken:  # To the back, so that a busy chat starves no other.
                pool.woken.remove(conversation)
                pool.waiting[conversation] = None
            self._fill(pool)

    def _claim(self, tx: Tx, pool: str, lane: str) -> Claim | None:
        conversation = conversations.try_lock(tx, lane)
        ready = sorted(_READY.all(tx, lane=lane, now=tx.now), key=attrgetter("background", "id"))
        is_alone = len(ready) == 1
        if pool == box.PEOPLE:
            read_only = self._inbox.read_only
            ready = [r for r in ready if r.status != "running" or r.kind not in read_only]
        if not ready or any(row.status == "running" for row in ready):
            return None
        if conversation is None:
            raise _Locked
        first = ready[0]
        if pool_of(first) != pool:
            tx.signal(pool_of(first), lane)
            return None
        if len(ready) > 1 and first.kind == box.MESSAGE:
            self._merge(tx, conversation, ready)
        if row := _CLAIM.first(tx, work=first.id, holder=self._node.id, claimed_at=tx.now):
            claim = Claim(self._store, work_of(row), conversation, was_alone=is_alone)
            if self._directory.allows(tx, claim.work.origin):
                tx.after(lambda: self._claims.setdefault(lease_of(row.id, row.attempts), claim))
                return claim
            self._inbox.end(tx, Ending.NO_ACCESS, inbox.c.id == first.id)
        tx.signal(pool, lane)
        return None

    async def _run(self, claim: Claim) -> None:
        try:
            if not claim.released:
                claim.task = self._supervisor.spawn(self._work(claim))
                await asyncio.wait([claim.task])
        finally:
            self._claims.pop(lease_of(claim.work.id, claim.work.attempts), None)

    async def _work(self, claim: Claim) -> None:
        try:
            await self._inbox.workers[claim.work.kind].run(claim)
            if not claim.released:
                await claim.finish(lambda _: None)
        except LeaseLost:
            pass
        except Exception as error:
            log.exception("%s %d failed", claim.work.kind, claim.work.id)
            await self._store.run(self._give_up, claim, f"{type(error).__name__}: {error}")

    def _give_up(self, tx: Tx, claim: Claim, error: str) -> None:
        ours = (inbox.c.id == claim.work.id, inbox.c.attempts == claim.work.attempts)
        add_to_trail(tx, Ref.to("inbox", claim.work.id), "error", error)
        self._inbox.end(tx, Ending.ERROR, *ours)

    def _interrupt(self, lease: str | None) -> None:
        if lease is None:
            if self._claims:
                self._supervisor.spawn(self._drop_lost_claims())
        elif claim := self._claims.pop(lease, None):
            claim.lose()

    async def _drop_lost_claims(self) -> None:
        claims = list(self._claims.values())
        rows = sa.select(inbox).where(inbox.c.id.in_([claim.work.id for claim in claims]))
        stored = {row.id: row for row in await self._store.run(lambda tx: tx.all(rows))}
        for claim in claims:
            row = stored.get(claim.work.id)
            ours = row and (row.attempts, row.holder) == (claim.work.attempts, self._node.id)
            if not ours and not claim.released:
                claim.lose()
