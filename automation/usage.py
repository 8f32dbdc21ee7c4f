"""Tokens used by each turn, their daily sums, and the budgets that they count against."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from automation import state
from automation.db import Prepared, Row, Time, Tx, metadata, serial, upsert
from automation.hours import next_time_of_day
from automation.origin import Origin
from automation.ports import Outcome, Work
from automation.tasks.ledger import tasks
from automation.units import local

CHAT = "chat"
WAITED_FOR = (CHAT, "compaction", "cli")  # Every other origin is background.
_ORIGINS = {"message": CHAT, "compact": "compaction"}
PRUNED_AT_ONCE = 2000

turns = sa.Table(
    "usage_turns",
    metadata,
    serial(),
    sa.Column("at", Time, nullable=False),
    sa.Column("space", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("work", sa.BigInteger, nullable=False),  # its row of the inbox
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("input_tokens", sa.BigInteger, nullable=False),
    sa.Column("output_tokens", sa.BigInteger, nullable=False),
    sa.Index("usage_turns_by_space", "space", "id"),
)

# Each turn is added to its day's row too, so budgets and charts cost the same however many.
usage = sa.Table(
    "usage",
    metadata,
    sa.Column("day", sa.Text, primary_key=True),  # in the configured zone
    sa.Column("background", sa.Boolean, primary_key=True),
    sa.Column("member", sa.Text, primary_key=True),  # the sender; empty for the owner
    sa.Column("space", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),  # the origin: chat, heartbeat, cron...
    sa.Column("turns", sa.BigInteger, nullable=False),
    sa.Column("input_tokens", sa.BigInteger, nullable=False),
    sa.Column("output_tokens", sa.BigInteger, nullable=False),
    sa.Index("usage_by_space", "space", "day"),
    sqlite_with_rowid=False,
)

_COUNTS = ("turns", "input_tokens", "output_tokens")
_RECORD = Prepared(turns.insert())
_insert = upsert(usage)
_ADD = Prepared(
    _insert.on_conflict_do_update(
        list(usage.primary_key), set_={c: usage.c[c] + _insert.excluded[c] for c in _COUNTS}
    )
)
_TOKENS = sa.func.coalesce(sa.func.sum(usage.c.input_tokens + usage.c.output_tokens), 0)
_on_day = sa.select(_TOKENS.label("tokens")).where(usage.c.day == sa.bindparam("today"))
_ALL = Prepared(_on_day)
_BACKGROUND = Prepared(_on_day.where(usage.c.background == sa.true()))
_BY_KIND = Prepared(
    _on_day.add_columns(usage.c.kind, *(sa.func.sum(usage.c[c]).label(c) for c in _COUNTS))
    .group_by(usage.c.kind)
    .order_by(usage.c.kind)
)
_MEMBER = Prepared(
    _on_day.where(usage.c.background.in_([False, True]), usage.c.member == sa.bindparam("sender"))
)


@dataclass(frozen=True)
class Usage:
    zone: str | None
    background_limit: int
    member_limit: int | None
    tell_owner: Callable[[Tx, str, str], None] = lambda *_: None  # with the agent and Markdown
    _closed_days: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def record(self, tx: Tx, work: Work, outcome: Outcome) -> None:
        if not outcome.input_tokens and not outcome.output_tokens:
            return
        origin, kind = work.origin, _origin_of(tx, work)
        used = {"input_tokens": outcome.input_tokens, "output_tokens": outcome.output_tokens}
        whose = {"space": origin.space, "kind": kind}
        _RECORD.run(tx, at=tx.now, work=work.id, model=outcome.model, **whose, **used)
        background, member = kind not in WAITED_FOR, "" if origin.is_owner else origin.sender
        day = self._day(tx)
        _ADD.run(tx, day=day, background=background, member=member, turns=1, **whose, **used)
        if background:
            self.background_spent(tx, origin.agent)

    def refusal(self, tx: Tx, work: Work) -> str | None:
        """Why this work may not call a model."""
        if _origin_of(tx, work) not in WAITED_FOR and self.background_spent(tx, work.origin.agent):
            return "today's budget for background turns is spent"
        limit = None if work.origin.is_owner else self.member_limit
        if limit is not None and self.member_today(tx, work.origin) >= limit:
            return f"your {limit:,} tokens for today are used up until 00:00 {self.zone or 'UTC'}"
        return None

    def background_spent(self, tx: Tx, agent: str) -> bool:
        """The first time in a day that it is, the owner is told."""
        if self.background_today(tx) < self.background_limit:
            return False
        # A budget of nothing is a choice, and not news each day.
        key = f"budget-spent:{self._day(tx) if self.background_limit else 'always'}"
        first = upsert(state.state).values(key=key, value=True).on_conflict_do_nothing()
        if tx.first(first.returning(state.state.c.key)):
            self.tell_owner(
                tx,
                agent,
                f"Today's background budget of {self.background_limit:,} tokens is spent. "
                "Heartbeats, check-ins and other background turns stop until tomorrow; chat and "
                "plain reminders carry on. See /usage, or raise "
                "`budget.background_tokens_per_day`.",
            )
        return True

    def renews_at(self, tx: Tx) -> float:
        return next_time_of_day(0, tx.now, self.zone)

    def today(self, tx: Tx) -> int:
        return int(_ALL.all(tx, today=self._day(tx))[0].tokens)

    def background_today(self, tx: Tx) -> int:
        return int(_BACKGROUND.all(tx, today=self._day(tx))[0].tokens)

    def member_today(self, tx: Tx, origin: Origin) -> int:
        return int(_MEMBER.all(tx, today=self._day(tx), sender=origin.sender)[0].tokens)

    def by_day(self, tx: Tx, days: int = 14) -> list[dict[str, Any]]:
        """One row for each day and origin, oldest first. A day that is over is summed only once."""
        rows = []
        for back in reversed(range(days)):
            day = self._day(tx, back)
            sums = self._closed_days.get(day) or _sums_of(tx, day)
            if back > 1:  # Yesterday may still gain a turn, from a node whose clock is behind.
                self._closed_days[day] = sums
            rows += sums
        return rows

    def by_origin(self, tx: Tx, space: str, days: int) -> Counter[str]:
        recent = usage.c.space == space, usage.c.day >= self._day(tx, days - 1)
        query = sa.select(usage.c.kind, _TOKENS).where(*recent).group_by(usage.c.kind)
        return Counter({kind: int(tokens) for kind, tokens in tx.all(query)})

    def top_spaces(self, tx: Tx, limit: int = 5) -> list[dict[str, Any]]:
        """Today's largest."""
        query = sa.select(usage.c.space, _TOKENS).where(usage.c.day == self._day(tx))
        rows = tx.all(query.group_by(usage.c.space).order_by(_TOKENS.desc()).limit(limit))
        return [{"space": space, "tokens": int(tokens)} for space, tokens in rows]

    def latest(self, tx: Tx, space: str, limit: int) -> list[Row]:
        """A space's turns, the latest first."""
        query = sa.select(turns).where(turns.c.space == space)
        return tx.all(query.order_by(turns.c.id.desc()).limit(limit))

    def prune(self, tx: Tx, before: float) -> bool:
        """Delete a batch of old turns; their days' sums stay. True if more are left."""
        oldest = sa.select(turns.c.id).order_by(turns.c.id).limit(PRUNED_AT_ONCE)
        spent = turns.delete().where(turns.c.id.in_(oldest), turns.c.at < before)
        return tx.execute(spent).rowcount == PRUNED_AT_ONCE

    def _day(self, tx: Tx, back: int = 0) -> str:
        return (local(tx.now, self.zone).date() - timedelta(back)).isoformat()


def _sums_of(tx: Tx, day: str) -> list[dict[str, Any]]:
    return [
        {"day": day, "origin": row.kind} | {c: int(getattr(row, c)) for c in (*_COUNTS, "tokens")}
        for row in _BY_KIND.all(tx, today=day)
    ]


def _origin_of(tx: Tx, work: Work) -> str:
    if work.origin.task is None:
        return _ORIGINS.get(work.kind, work.kind)
    return tx.scalar(sa.select(tasks.c.kind).where(tasks.c.id == work.origin.task)) or work.kind
