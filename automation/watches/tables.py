"""One row for each watch, however often it looks."""

from typing import Any, Protocol

import sqlalchemy as sa

from automation.db import Json, Prepared, Time, Tx, Words, metadata, upsert
from automation.ref import Ref
from automation.times import iso

LOOK = "watches.look"  # the chore

watches = sa.Table(
    "watches",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("job", sa.BigInteger),
    sa.Column("heartbeat", sa.Text, index=True),
    sa.Column("source", sa.Text),  # what the cursor belongs to
    sa.Column("version", sa.Integer, nullable=False, server_default="0"),  # fences a look
    sa.Column("look_at", Time, index=True),  # a job's next look, once one is wanted
    sa.Column("not_before", Time, nullable=False, server_default="0"),  # a lease, or a back-off
    sa.Column("looked_at", Time),
    sa.Column("found_at", Time),
    sa.Column("last_item", Words),
    sa.Column("failures", sa.Integer, nullable=False, server_default="0"),  # in a row
    sa.Column("error", Words),
    sa.Column("told", sa.Boolean, nullable=False, server_default=sa.false()),  # of the failure
    sa.Column("task", sa.BigInteger),  # the job's run that has the news
    sa.Column("news", Json),  # found, and not yet dealt with
    sa.Column("cursor", Json),
    sa.Column("seen", Json, nullable=False, server_default="[]"),  # digests of ids, oldest first
)


class WatchRow(Protocol):
    key: str
    job: int | None
    heartbeat: str | None
    source: str | None
    version: int
    look_at: float | None
    not_before: float
    looked_at: float | None
    found_at: float | None
    last_item: str | None
    failures: int
    error: str | None
    told: bool
    task: int | None
    news: dict[str, Any] | None
    cursor: Any
    seen: list[str]


_this = watches.c.key == sa.bindparam("watch")
_ENSURE = Prepared(upsert(watches).on_conflict_do_nothing())
_GET = Prepared(sa.select(watches).where(_this))
_LOCK = Prepared(sa.select(watches).where(_this).with_for_update())
_UPDATE = Prepared(watches.update().where(_this))
_WANT = Prepared(watches.update().where(_this, watches.c.not_before <= sa.bindparam("now")))


def key_of(job: int) -> Ref:
    return Ref.to("job", job)


def ensure(tx: Tx, key: str, **whose: Any) -> None:
    _ENSURE.run(tx, key=key, **whose)


def get(tx: Tx, key: str) -> WatchRow | None:
    return _GET.first(tx, watch=key)


def lock(tx: Tx, key: str) -> WatchRow | None:
    return _LOCK.first(tx, watch=key)


def update(tx: Tx, key: str, **values: Any) -> None:
    _UPDATE.run(tx, watch=key, **values)


def plan(tx: Tx, key: str, at: float) -> None:
    update(tx, key, look_at=at)
    tx.wake(LOOK, at)


def want(tx: Tx, job: int) -> None:
    """Have a job look now, unless it is looking already or backing off."""
    ensure(tx, key_of(job), job=job)
    if _WANT.run(tx, watch=key_of(job), now=tx.now, look_at=tx.now):
        tx.wake(LOOK, tx.now)


def of_heartbeat(tx: Tx, heartbeat: str) -> list[WatchRow]:
    return tx.all(sa.select(watches).filter_by(heartbeat=heartbeat).order_by(watches.c.key))


def view(watch: WatchRow, zone: str | None) -> dict[str, Any]:
    return {
        "source": watch.source,
        "last_look": iso(watch.looked_at, zone),
        "last_new": iso(watch.found_at, zone),
        "last_item": watch.last_item,
        "failed_looks": watch.failures,
        "look_error": watch.error,
    }
