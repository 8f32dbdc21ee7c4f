"""Catches an answer that promises something for later when nothing was set up."""

from collections.abc import Iterator

import sqlalchemy as sa

from automation.cron import promises
from automation.db import Tx
from automation.heartbeat import checklist
from automation.heartbeat.tables import heartbeats
from automation.origin import Origin
from automation.ports import Bus, Directory, Outcome, Store, Work
from automation.ref import Ref
from automation.tasks import views as tasks
from automation.tasks.ledger import OPEN
from gateway.bus.inbox import MESSAGE


class PromiseCheck:
    def __init__(self, store: Store, bus: Bus, directory: Directory) -> None:
        self._store, self._bus, self._directory = store, bus, directory

    async def objection(self, work: Work, outcome: Outcome) -> str | None:
        """It earns the model one more pass. Hardly any answer promises, so few pay for a unit."""
        subjects = _promised(work, outcome)
        if subjects is None or await self._store.run(self._is_backed, work, subjects):
            return None
        return promises.OBJECTION

    def correct(self, tx: Tx, work: Work, outcome: Outcome) -> None:
        """For an answer that got past the objection, and is now in the transcript."""
        subjects = _promised(work, outcome)
        if subjects is not None and not self._is_backed(tx, work, subjects):
            self._bus.post(tx, work.origin, promises.CORRECTION, ref=Ref.to("inbox", work.id))

    def _is_backed(self, tx: Tx, work: Work, subjects: list[str]) -> bool:
        """By a job or watch, a task under way, or a check of a heartbeat."""
        space = work.origin.space
        others = [task.title for status in OPEN for task in tasks.listed(tx, 50, space, status)]
        for checks in self._checklists(tx, work.origin):
            others += [*checks.prose.splitlines(), *(task.prompt for task in checks.tasks)]
        return promises.is_backed(tx, work.origin, subjects, filter(None, others))

    def _checklists(self, tx: Tx, origin: Origin) -> Iterator[checklist.Checklist]:
        """The chat's own, and in the owner's space the main one."""
        own = sa.select(heartbeats.c.checklist).filter_by(conversation=origin.conversation)
        typed = [row.checklist for row in tx.all(own)]
        yield from map(checklist.parse, filter(None, typed))
        if origin.space.is_owners or None in typed:
            yield checklist.read(self._directory.folder(origin.space) / checklist.FILE)


def _promised(work: Work, outcome: Outcome) -> list[str] | None:
    if work.kind != MESSAGE or work.progress.get(promises.SCHEDULED):
        return None
    if "spawn" in outcome.tools:  # Its result arrives by itself.
        return None
    asked = "\n".join(message["text"] for message in work.payload["messages"])
    return promises.subjects_of(outcome.text, asked)
