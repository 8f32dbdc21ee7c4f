"""Waits for a task from the command line."""

import asyncio
import gc
from contextlib import AsyncExitStack

import sqlalchemy as sa

from automation.db import Tx
from automation.tasks.ledger import OPEN, ref_of
from gateway.app import running
from gateway.bus.outbox import outbox
from gateway.core import Core
from gateway.logs import start_logging
from gateway.status import running_nodes

LOOK_EVERY = 0.05
SEND_PATIENCE = 10


def wait_for(core: Core, task: int) -> None:
    """Until it has ended and its output has been tried. With no gateway up, run one meanwhile."""
    gc.enable()
    asyncio.run(_wait(core, task))


async def _wait(core: Core, task: int) -> None:
    async with AsyncExitStack() as stack:
        while (row := await core.store.read(core.ledger.get, task)) and row.status in OPEN:
            if not core.home.in_use() and not await core.store.read(running_nodes, core):
                start_logging(as_json=False, file=core.home.root / "gateway.log")
                await stack.enter_async_context(running(core.home, core.config, core.clock))
            await asyncio.sleep(LOOK_EVERY)
        await first_attempt(core, outbox.c.ref == ref_of(task))


async def first_attempt(core: Core, which: sa.ColumnElement[bool]) -> None:
    """Wait, for a while, until the gateway has tried to send these outbox rows."""

    def untried(tx: Tx) -> bool:
        waiting = (outbox.c.status == "pending", outbox.c.error.is_(None))
        unattended = outbox.c.channel == "local"  # sent only while a terminal is attached
        return bool(tx.first(sa.select(outbox.c.id).where(which, *waiting, ~unattended)))

    for _ in range(round(SEND_PATIENCE / LOOK_EVERY)):
        if not await core.store.read(untried):
            return
        await asyncio.sleep(LOOK_EVERY)
