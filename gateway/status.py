"""The state of the whole gateway, read from the store."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from automation.cron import lookup
from automation.cron.views import job_view
from automation.db import Row, Tx
from automation.tasks.ledger import Status, tasks
from automation.times import DAY, iso
from automation.usage import Usage
from gateway.access import people
from gateway.bus.inbox import OPEN
from gateway.config.schema import Config
from gateway.home import Home
from gateway.store.nodes import DATABASE_NOW
from gateway.store.tables import PENDING, approvals, inbox, nodes, outbox, receivers

NEXT_JOBS = 5
RECEIVING = "receiving"


def running_nodes(tx: Tx, home: Home) -> list[Row]:
    if tx.is_postgres:
        return tx.all(sa.select(nodes).where(nodes.c.expires_at > DATABASE_NOW))
    return tx.all(sa.select(nodes)) if home.in_use() else []


def first_url(living: list[Row]) -> str | None:
    """A node that `gateway agent` started for one turn serves no HTTP."""
    return next((node.url for node in living if node.url), None)


def is_receiving(tx: Tx, home: Home, config: Config, this_node: str) -> bool:
    """Whether this node has started, and every channel receives here or on another node."""
    living = {node.id for node in running_nodes(tx, home)}
    # A lone process does not trust what its crashed predecessor left behind.
    held = _held(tx, living if tx.is_postgres else {this_node})
    receiving = {name for name, row in held.items() if row.status == RECEIVING}
    return this_node in living and receiving >= config.channels.keys()


def summary(tx: Tx, home: Home, config: Config) -> dict[str, Any]:
    living, zone = running_nodes(tx, home), config.timezone
    usage = Usage(zone, config.budget.background_tokens_per_day, member_limit=None)
    held = _held(tx, {node.id for node in living})
    broken = tasks.c.status.in_((Status.FAILED, Status.TIMED_OUT, Status.LOST))
    asking = (approvals.c.status == PENDING, approvals.c.expires_at > tx.now)
    return {
        "status": "running" if living else "stopped",
        "now": iso(tx.now, zone),
        "dashboard": first_url(living),
        "nodes": [
            {"id": node.id, "url": node.url, "started_at": iso(node.started_at, zone)}
            for node in living
        ],
        "channels": [_channel(tx, name, held.get(name), zone) for name in config.channels],
        "inbox": _by_status(tx, inbox, OPEN),
        "outbox": _by_status(tx, outbox, ("pending", "failed")),
        "tasks": _by_status(tx, tasks, (Status.QUEUED.value, Status.RUNNING.value))
        | {"failed_last_day": _count(tx, broken, tasks.c.ended_at > tx.now - DAY)},
        "requests": {
            "approvals": _count(tx, *asking),
            "pairing": len(people.pending(tx)),
        },
        "next_jobs": [job_view(job) for job in lookup.listed(tx, NEXT_JOBS) if job.next_run],
        "tokens": {
            "today": usage.today(tx),
            "background": max(usage.background_today(tx).values(), default=0),  # the fullest
            "background_limit": usage.background_limit,
        },
    }


def _held(tx: Tx, holders: Collection[str]) -> dict[str, Row]:
    return {row.channel: row for row in tx.all(sa.select(receivers)) if row.holder in holders}


def _channel(tx: Tx, name: str, state: Row | None, zone: str | None) -> dict[str, Any]:
    received = _latest(tx, inbox.c.created_at, _of_channel(tx, inbox.c.key, name))
    to_it = _of_channel(tx, outbox.c.address, name)
    # The concatenation keeps the planner on the index of addresses, which holds all that is asked.
    sent = _latest(tx, outbox.c.ended_at, to_it, outbox.c.status + "" == "sent")
    return {
        "id": name,
        "status": state.status if state else "stopped",
        "detail": state.detail if state else "",
        "since": state and iso(state.changed_at, zone),
        "last_received": iso(received, zone),
        "last_sent": iso(sent, zone),
    }


def _of_channel(tx: Tx, column: sa.Column[str], name: str) -> sa.ColumnElement[bool]:
    """The values that start with `name:`, as a range in byte order."""
    plain = column.collate("C") if tx.is_postgres else column
    return (plain > f"{name}:") & (plain < f"{name};")


def _latest(tx: Tx, time: sa.Column[float], *which: sa.ColumnElement[bool]) -> Any:
    serial = time.table.c.id
    # Without the sum, a quiet channel would be sought by walking the whole table backwards.
    highest = sa.select(sa.func.max(serial + 0)).where(*which)
    # A busy channel has a long range, and one of the newest rows.
    newest = sa.select(serial).order_by(serial.desc()).limit(500).correlate(None)
    last = tx.scalar(highest.where(serial.in_(newest))) or tx.scalar(highest)
    return last and tx.scalar(sa.select(time).where(serial == last))


def _by_status(tx: Tx, table: sa.Table, states: Collection[str]) -> dict[str, int]:
    return {state: _count(tx, table.c.status == state) for state in states}


def _count(tx: Tx, *which: sa.ColumnElement[bool]) -> int:
    return int(tx.scalar(sa.select(sa.func.count()).where(*which)))
