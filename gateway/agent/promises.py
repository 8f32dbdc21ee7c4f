"""Catches an answer that promises something for later when nothing was set up."""

from automation.cron import promises
from automation.cron.promises import Promise
from automation.db import Tx
from automation.heartbeat import checklist
from automation.heartbeat.tables import checklists_for
from automation.ports import Bus, Directory, Outcome, Store, Work
from automation.ref import Ref
from automation.tasks import views as tasks
from automation.tasks.ledger import OPEN
from gateway.bus.inbox import MESSAGE
from gateway.config.schema import Config


class PromiseCheck:
    def __init__(self, config: Config, store: Store, bus: Bus, directory: Directory) -> None:
        self._config, self._store, self._bus, self._directory = config, store, bus, directory

    async def objection(self, work: Work, outcome: Outcome) -> str | None:
        """It earns the model one more pass. Hardly any answer promises, so few pay for a unit."""
        promise = _promised(work, outcome)
        if promise is None or await self._store.run(self._is_backed, work, promise):
            return None
        return promises.OBJECTION

    def correct(self, tx: Tx, work: Work, outcome: Outcome) -> None:
        """For an answer that got past the objection, and is now in the transcript."""
        promise = _promised(work, outcome)
        if promise is not None and not self._is_backed(tx, work, promise):
            self._bus.post(tx, work.origin, promises.CORRECTION, ref=Ref.to("inbox", work.id))

    def _is_backed(self, tx: Tx, work: Work, promise: Promise) -> bool:
        """By a job or watch, a task under way, or a check of a heartbeat that is on."""
        origin, space = work.origin, work.origin.space
        others = [task.title for status in OPEN for task in tasks.listed(tx, 50, space, status)]
        if self._config.all_heartbeats[origin.agent].every:
            file = self._directory.folder(space) / checklist.FILE
            for typed in checklists_for(tx, origin):
                checks = checklist.read(file) if typed is None else checklist.parse(typed)
                if not checks.empty:
                    others += [*checks.prose.splitlines(), *(t.prompt for t in checks.tasks)]
        return promises.is_backed(tx, origin, promise, [*filter(None, others)])


def _promised(work: Work, outcome: Outcome) -> Promise | None:
    if work.kind != MESSAGE or work.progress.get(promises.SCHEDULED):
        return None
    if "spawn" in outcome.tools:  # Its result arrives by itself.
        return None
    asked = "\n".join(message["text"] for message in work.payload["messages"])
    return promises.promise_of(outcome.text, asked)
