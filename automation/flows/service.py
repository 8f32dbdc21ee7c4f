"""What the chat, the tool, the command line, jobs, webhooks and the dashboard do with flows."""

from typing import Any

import orjson
import sqlalchemy as sa

from automation import state
from automation.db import Row, Tx
from automation.flows import engine, views, waits
from automation.flows.definition import Definition
from automation.flows.engine import Engine
from automation.flows.library import Library
from automation.flows.tables import (
    BROKEN,
    MANAGED,
    MIRRORED,
    PENDING,
    flows,
    inputs,
    revisions,
    steps,
)
from automation.labels import show_code
from automation.origin import Origin
from automation.ports import Bus
from automation.refusal import Refusal
from automation.tasks.ledger import OPEN, Ledger, Status, ref_of
from automation.times import DAY
from channels.words import tr

LARGEST_INPUT = 2 << 20
MOST_PROPOSED = 20  # under way in one space
PRUNED_AT_ONCE = 200


class Flows:
    """Where a method takes `asker`, None is the operator, who sees every space."""

    def __init__(self, library: Library, engine: Engine, bus: Bus, ledger: Ledger) -> None:
        self.library = library
        self._engine, self._bus, self._ledger = engine, bus, ledger

    def check(self, name: str, origin: Origin) -> Definition:
        """The file's definition, if it is sound and the origin may start it."""
        if not origin.is_owner:  # A file may run programs and write to any chat.
            raise Refusal(tr("Only the owner can start a flow file."))
        return self.library.load(name)

    def start(self, tx: Tx, flow: str | Definition, origin: Origin, input: Any = None) -> int:
        """Give what `check` returned, if you can, to keep the file's reading out of the unit."""
        definition = self.check(flow, origin) if isinstance(flow, str) else flow
        _check_input(input)
        if any(task.kind == "flow" for task in self._ledger.lineage(tx, origin.task)):
            raise Refusal(tr("A flow's step cannot start another flow."))  # It might never end.
        if definition.proposed:
            live = (flows.c.space == origin.space, flows.c.proposed, flows.c.status.in_(OPEN))
            if tx.scalar(sa.select(sa.func.count()).where(*live)) >= MOST_PROPOSED:
                raise Refusal(
                    tr(
                        "{limit} proposed flows are under way; cancel one first.",
                        limit=MOST_PROPOSED,
                    )
                )
        row = engine.create(tx, definition.name, MANAGED, origin, proposed=definition.proposed)
        tx.execute(inputs.insert(), {"flow": row.id, "input": {} if input is None else input})
        rows = [
            {"flow": row.id, "position": position, "status": PENDING, "definition": vars(step)}
            | {"id": step.id, "kind": step.kind, "needs": step.needs, "webhook": step.webhook}
            | {"seen": waits.latest_call(tx) if step.webhook else None}
            for position, step in enumerate(definition.steps)
        ]
        tx.execute(steps.insert(), rows)
        self._engine.advance(tx, row)
        return int(row.id)

    def mirror(self, tx: Tx, name: str, origin: Origin, task: int) -> bool:
        """Show a task as a step. False if its round was cancelled, and so now is the task."""
        followed = self._ledger.known(tx, task)
        step = followed.source or ref_of(task)
        flow = self._round(tx, name, origin, step)
        values = {"flow": flow.id, "id": step, "position": flow.revision, "kind": followed.kind}
        values |= {"needs": [], "status": Status.QUEUED, "task": task}
        tx.execute(steps.insert(), values | {"definition": {"title": followed.title}})
        cancelled = flow.status == Status.CANCELLED
        reopened = {} if cancelled else {"status": Status.RUNNING, "error": None, "ended_at": None}
        engine.change(tx, flow, tr("step {step} joined", step=step), None, **reopened)
        self._engine.follow(tx, followed)
        if cancelled:
            self._engine.drop(tx, task, tr("flow {id} was cancelled", id=flow.id))
        return not cancelled

    def _round(self, tx: Tx, name: str, origin: Origin, step: str) -> Row:
        """The mirrored flow's latest round, unless it is a day old or has this step already."""
        state.put(tx, f"mirror:{name}", step)  # Locks out a second node with the same news.
        same = (flows.c.name == name, flows.c.space == origin.space, flows.c.mode == MIRRORED)
        latest = sa.select(flows).where(*same).order_by(flows.c.id.desc()).limit(1)
        flow = tx.first(latest.with_for_update())
        fresh = flow and tx.now - flow.created_at < DAY
        if flow and fresh and all(known.id != step for known in engine.outline(tx, flow.id)):
            return flow
        return engine.create(tx, name, MIRRORED, origin)

    def signal(self, tx: Tx, webhook: str, payload: Any) -> bool:
        """Pass on a webhook's call. False if no flow waits for it, now or at a later step."""
        _check_input(payload)
        return waits.offer(tx, self._bus, webhook, payload)

    def cancel(
        self, tx: Tx, flow: int, asker: Origin | None = None, revision: int | None = None
    ) -> None:
        row = _for_change(tx, flow, asker)
        if row.status in (Status.SUCCEEDED, Status.CANCELLED):
            raise Refusal(
                tr(
                    "Flow {flow} has already ended: {status}.",
                    flow=flow,
                    status=show_code(row.status),
                )
            )
        row = self._engine.cancel(tx, row, None, revision)
        chat = Origin.load(row.origin)
        if asker is None or asker.address != chat.address:  # Else the asker's reply says it.
            self._engine.tell(tx, row, chat)

    def retry(
        self, tx: Tx, flow: int, asker: Origin | None = None, revision: int | None = None
    ) -> None:
        """Go on from the steps that did not finish."""
        row = _for_change(tx, flow, asker)
        if row.mode == MIRRORED:
            raise Refusal(
                tr("Flow {flow} only follows other tasks; run their jobs again instead.", flow=flow)
            )
        if row.status not in BROKEN:
            raise Refusal(
                tr(
                    "Only a failed flow can be retried; flow {flow} is {status}.",
                    flow=flow,
                    status=show_code(row.status),
                )
            )
        self._engine.retry(tx, row, revision)

    def revise(self, tx: Tx, flow: int, asker: Origin, draft: str, step: str | None) -> None:
        """Replace the model's text that a waiting approval shows. It is then asked anew."""
        row, drafts = _for_change(tx, flow, asker), views.drafts(tx, flow)
        if not drafts or not draft.strip():
            raise Refusal("Give `draft`, for a flow that is asking to approve a prompt's text.")
        chosen = [written for name, written in drafts.items() if name == (step or name)]
        if len(chosen) != 1:
            raise Refusal(f"Give `step`, one of: {', '.join(drafts)}. show gives their texts.")
        [written] = chosen
        marked = written.untrusted or asker.untrusted
        engine.SET_STEP.run(tx, of=flow, step=written.id, output=draft, untrusted=marked)
        engine.change(tx, row, f"step {written.id} revised")
        for asking in views.asking(tx, flow):
            if written.id in asking.definition["reads"]:
                self._bus.resume(tx, ref_of(asking.task))

    def prune(self, tx: Tx, before: float) -> bool:
        """Delete a batch of flows that ended before a time. True if more are left."""
        busy = sa.exists().where(steps.c.flow == flows.c.id, steps.c.status.in_(OPEN))
        old = sa.select(flows.c.id).where(flows.c.ended_at < before, ~busy)
        ids = [row.id for row in tx.all(old.limit(PRUNED_AT_ONCE).with_for_update(of=flows))]
        for key in (steps.c.flow, revisions.c.flow, inputs.c.flow, flows.c.id):
            tx.execute(key.table.delete().where(key.in_(ids)))
        waits.forget_calls(tx)
        return len(ids) == PRUNED_AT_ONCE


def _check_input(value: Any) -> None:
    try:
        size = len(orjson.dumps(value))
    except orjson.JSONEncodeError as error:
        raise Refusal(tr("A flow cannot take that input: {error}.", error=error)) from None
    if size > LARGEST_INPUT:
        raise Refusal(tr("A flow's input is limited to {limit} MB.", limit=LARGEST_INPUT >> 20))


def _for_change(tx: Tx, flow: int, asker: Origin | None) -> Row:
    row = views.for_asker(engine.lock(tx, flow), flow, asker)
    if asker and not asker.is_owner and row.origin["sender"] != asker.sender:
        raise Refusal(
            tr("Only the owner, or whoever started flow {flow}, can change it.", flow=flow)
        )
    return row
