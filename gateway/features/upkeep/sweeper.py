"""Runs every feature's pruning in short units, and prunes the bus."""

from typing import Any

import sqlalchemy as sa

from automation import state
from automation.db import Tx
from automation.flows.tables import LIVE_REFS
from automation.times import DAY, HOUR
from channels.backfill import THREADS_KEPT_FOR
from gateway.bus.outbox import STALE_BUTTONS
from gateway.features.pruning import BATCH, Step, Swept, batch_of, walk
from gateway.intake import flood
from gateway.store.tables import PENDING, approvals, inbox, outbox, trail

SWEEP = "sweep"  # the chore, and its place in the state table
EVERY = 6 * HOUR
KEEP = 7 * DAY
KEEP_KEYS = THREADS_KEPT_FOR + DAY  # A platform's history can show a message again that late.
KEEP_FAILED = 30 * DAY  # for someone to retry
KEEP_BUTTONS = 365 * DAY  # A press counts only while its message is stored.


class Sweeper:
    def __init__(self, steps: list[tuple[str, Step]]) -> None:
        """A step with a name has its count reported."""
        self._steps = steps

    def tick(self, tx: Tx) -> float:
        """The chore. Its place is stored, so a restart neither repeats nor postpones a sweep."""
        place = state.setdefault(tx, SWEEP, {"at": tx.now + EVERY})
        if tx.now < place["at"] <= tx.now + EVERY:  # Any later, and the clock was set back.
            return float(place["at"])
        _, left = self.sweep(tx, place.get("left", (0, 0)))
        due = tx.now if left else tx.now + EVERY
        state.put(tx, SWEEP, {"at": due, "left": left} if left else {"at": due})
        return due

    def sweep(
        self, tx: Tx, place: tuple[int, int]
    ) -> tuple[dict[str, int], tuple[int, int] | None]:
        """One bounded part of a sweep, from (0, 0). Returns counts, and where to go on from."""
        counts, (first, after) = {}, place
        for number, (name, step) in enumerate(self._steps[first:], first):
            count, more = step(tx, tx.now - KEEP, after)
            if name:
                counts[name] = count
            if more is not None:
                return counts, (number, more)
            after = 0
        return counts, None


def _outside_live_flows(ref: sa.Column[Any]) -> sa.ColumnElement[bool]:
    return ref.is_(None) | ref.not_in(LIVE_REFS)


def prune_inbox(tx: Tx, before: float, after: int) -> Swept:
    forgettable = inbox.c.key.is_(None) | (inbox.c.created_at < tx.now - KEEP_KEYS)
    spent = (inbox.c.ended_at < before, forgettable, _outside_live_flows(inbox.c.ref))
    return walk(tx, inbox.c.created_at, before, after, *spent)


def prune_outbox(tx: Tx, before: float, after: int) -> Swept:
    failed = outbox.c.status == "failed"
    has_buttons = (outbox.c.status == "sent") & (sa.type_coerce(outbox.c.buttons, sa.Text) != "[]")
    # A task's buttons, such as Snooze, end when the task is pruned.
    has_buttons &= outbox.c.ref.is_(None) | ~outbox.c.ref.startswith("task:")
    cutoff = sa.case(
        (failed, tx.now - KEEP_FAILED), (has_buttons, tx.now - KEEP_BUTTONS), else_=before
    )
    asking = sa.select(sa.literal("approval:") + sa.cast(approvals.c.id, sa.Text))
    asking = asking.where(approvals.c.status == PENDING)
    answered = outbox.c.ref.is_(None) | outbox.c.ref.not_in(asking)
    ended = (outbox.c.status != "pending", outbox.c.ended_at < cutoff)
    spent = (*ended, answered, _outside_live_flows(outbox.c.ref))
    return walk(tx, outbox.c.created_at, before, after, *spent)


def prune_redraws(tx: Tx, before: float, after: int) -> Swept:
    """Those of a channel that cannot edit are never done."""
    for key, message in state.under(tx, STALE_BUTTONS).items():
        if not tx.first(sa.select(outbox.c.id).filter_by(id=message)):
            state.put(tx, key, None)
    return 0, None


def prune_trail(tx: Tx, before: float, after: int) -> Swept:
    return walk(tx, trail.c.at, before, after, _outside_live_flows(trail.c.ref))


def prune_counters(tx: Tx, before: float, after: int) -> Swept:
    """Each sender's count of messages matters for one minute only."""
    key = state.state.c.key
    some = sa.select(key).where(key.startswith(flood.PREFIX)).limit(BATCH)
    return batch_of(tx.execute(state.state.delete().where(key.in_(some))).rowcount)
