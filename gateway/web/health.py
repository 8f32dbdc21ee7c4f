"""`/healthz`, `/readyz` and `/metrics`."""

import asyncio
from collections import Counter

from aiohttp import web

from automation.db import Row, Tx
from automation.tasks.ledger import OPEN
from gateway import status
from gateway.core import Core
from gateway.web.guard import refused

STORE_PATIENCE = 2  # seconds


def add_routes(app: web.Application, core: Core) -> None:
    monitor = _Monitor(core)
    app.router.add_get("/healthz", monitor.alive)
    app.router.add_get("/readyz", monitor.ready)
    app.router.add_get("/metrics", monitor.metrics)


class _Monitor:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._events: Counter[tuple[str, ...]] = Counter()  # by name and labels
        core.intake.received.add(lambda tx, by, _: self._count(tx, "received", by.address.channel))
        core.outbox.sent.add(lambda tx, row: self._count(tx, "sent", row.channel))
        core.ledger.changed.add(self._count_task)

    def _count(self, tx: Tx, *event: str) -> None:
        tx.after(lambda: self._events.update([event]))

    def _count_task(self, tx: Tx, task: Row) -> None:
        if task.status not in OPEN:
            self._count(tx, "ended", task.kind, task.status)

    async def alive(self, request: web.Request) -> web.Response:
        return web.json_response({"ok": True})

    async def ready(self, request: web.Request) -> web.Response:
        core = self._core
        # SQLite still reads while it cannot write. A PostgreSQL write could not be called off.
        ask = core.store.read if core.store.shared else core.store.run
        try:
            async with asyncio.timeout(STORE_PATIENCE):
                receiving = await ask(status.is_receiving, core.home, core.config, core.node.id)
        except TimeoutError:
            return refused(503, "The database does not answer.")
        if not receiving:
            return refused(503, "A channel is not receiving. See `gateway status`.")
        return web.json_response({"ok": True})

    async def metrics(self, request: web.Request) -> web.Response:
        from gateway.web import metrics

        try:
            async with asyncio.timeout(STORE_PATIENCE):
                reading = await self._core.store.read(metrics.Reading, self._core)
        except TimeoutError:
            return refused(503, "The database does not answer.")
        body = metrics.exposition(reading, self._events)
        return web.Response(body=body, headers={"Content-Type": metrics.CONTENT_TYPE})
