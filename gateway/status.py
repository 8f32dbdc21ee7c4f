"""The state of the whole gateway, read from the store."""

from typing import Any

import sqlalchemy as sa

from automation.db import Row, Tx
from gateway.bus.inbox import OPEN, inbox
from gateway.bus.leases import DATABASE_NOW, nodes, receivers
from gateway.bus.outbox import outbox
from gateway.core import Core


def running_nodes(tx: Tx, core: Core) -> list[Row]:
    if core.store.shared:
        return tx.all(sa.select(nodes).where(nodes.c.expires_at > DATABASE_NOW))
    return tx.all(sa.select(nodes)) if core.home.in_use() else []


def summary(tx: Tx, core: Core) -> dict[str, Any]:
    running = bool(running_nodes(tx, core))
    known = {row.channel: row for row in tx.all(sa.select(receivers))} if running else {}
    count = sa.select(sa.func.count())
    return {
        "status": "running" if running else "stopped",
        "channels": [
            {
                "id": name,
                "status": known[name].status if name in known else "stopped",
                "detail": known[name].detail if name in known else "",
            }
            for name in core.config.channels
        ],
        "inbox": tx.scalar(count.where(inbox.c.status.in_(OPEN))),
        "outbox": tx.scalar(count.where(outbox.c.status == "pending")),
    }
