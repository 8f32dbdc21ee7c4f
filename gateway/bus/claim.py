"""The lease on one piece of work, checked by every commit made under it."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from automation.db import Prepared, Tx
from automation.ports import Args, T, Work
from gateway.bus.inbox import DUE, UPDATE
from gateway.store.base import Store
from gateway.store.rows import ConversationRow
from gateway.store.tables import inbox

_held = sa.and_(
    inbox.c.id == sa.bindparam("work"),
    inbox.c.attempts == sa.bindparam("epoch"),
    inbox.c.status == "running",
)
_IS_HELD = Prepared(sa.select(inbox.c.id).where(_held))
_HOLD = Prepared(sa.select(inbox.c.id).where(_held).with_for_update())
_FINISH = Prepared(inbox.update().where(_held).values(status="done", progress=sa.null()))


class LeaseLost(Exception):
    """The work was stopped, or another node took it over."""


class Claim:
    def __init__(
        self, store: Store, work: Work, conversation: ConversationRow, *, was_alone: bool = False
    ) -> None:
        self._store = store
        self.work = work
        self.conversation = conversation  # as it was when the work was claimed
        self.was_alone = was_alone  # Nothing else was ready in its lane then.
        self.finished = False
        self.task: asyncio.Task[None] | None = None
        self.released = False  # finished, postponed or lost
        # What the unit now running has asked for. It counts only once that unit has committed.
        self.postponed = False
        self._progress = work.progress

    async def commit(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        return await self._fenced(False, unit, args)

    async def finish(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        return await self._fenced(True, unit, args)

    async def read_or_commit(self, unit: Callable[[Tx], T]) -> T:
        """For a unit that seldom writes. Unless it does, the lease is checked but not locked."""
        return await self._fenced(False, unit, (), seldom_writes=True)

    async def _fenced(
        self,
        finish: bool,
        unit: Callable[..., T],
        args: tuple[Any, ...],
        seldom_writes: bool = False,
    ) -> T:
        def under_lease(tx: Tx) -> T:
            self.postponed, self._progress = False, self.work.progress
            lease = {"work": self.work.id, "epoch": self.work.attempts}
            check = _HOLD if tx.may_write else _IS_HELD
            if not (
                _FINISH.run(tx, ended_at=tx.now, **lease) if finish else check.all(tx, **lease)
            ):
                raise LeaseLost
            return unit(tx, *args)

        result = await (self._store.run_reading if seldom_writes else self._store.run)(under_lease)
        self.released = finish or self.postponed
        self.finished = finish and not self.postponed
        if self._progress is not self.work.progress:
            self.work = replace(self.work, progress=self._progress)
        return result

    def save(self, tx: Tx, **progress: Any) -> None:
        self._progress = self._progress | progress
        UPDATE.run(tx, work=self.work.id, progress=self._progress)

    def postpone(self, tx: Tx, until: float, *, waiting: bool = False) -> None:
        self.postponed = True
        UPDATE.run(
            tx,
            work=self.work.id,
            status="waiting" if waiting else "queued",
            not_before=until,
            progress=self._progress,
            holder=None,
            ended_at=None,
        )
        if until > tx.now:
            tx.wake(DUE, until)

    def lose(self) -> None:
        """Cancel the work, and with it its model request, tools and child processes."""
        self.released = True
        if self.task:
            self.task.cancel()
