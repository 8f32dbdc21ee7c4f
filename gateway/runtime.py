"""Starts and stops a gateway."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from automation import state
from automation.db import Tx
from automation.ports import Clock
from gateway.app import App, build
from gateway.bus import inbox, outbox
from gateway.config.schema import Config
from gateway.home import Home
from gateway.store.opening import open_to_run
from gateway.store.schema import RESTORED
from gateway.supervisor import Chore

DRAIN_SECONDS = 3


@asynccontextmanager
async def running(
    home: Home,
    config: Config,
    clock: Clock,
    drain: float = DRAIN_SECONDS,
    only: Callable[[App, Tx], float | None] | None = None,
) -> AsyncIterator[App]:
    """`only` is a chore that finds one task's work. Then nothing else is begun or listened to."""
    from gateway.web.server import serving

    async with AsyncExitStack() as stack:
        core = build(home, config, clock, open_to_run(home, config.database, clock, stack))
        stack.push_async_callback(core.store.close)
        stack.push_async_callback(core.models.close)
        stack.push_async_callback(core.switchboard.close)
        stops = await stack.enter_async_context(AsyncExitStack())
        stack.push_async_callback(_stop, core, drain)
        await core.prepare(stops)
        core.switchboard.connect()
        core.models.connect()
        if only:
            core.chores = {inbox.DUE: partial(only, core), outbox.DUE: outbox.announce_due}
        else:
            await _resume_if_restored(core)
            core.node.url = await stack.enter_async_context(serving(core))
        await _start(core, listen=not only)
        yield core


async def _resume_if_restored(core: App) -> None:
    if await core.store.run(state.get, RESTORED):
        from gateway.features.upkeep.resuming import resume

        await core.store.run(resume, core)


async def _start(core: App, *, listen: bool) -> None:
    await core.node.join()
    core.lanes.start()
    # Before the chores post anything: what waits when a channel is taken may have been sent.
    await core.switchboard.start(listen=listen)
    for name, unit in core.chores.items():
        chore = Chore(name, unit, core.store, core.clock, core.supervisor)
        core.store.subscribe(name, chore.wake)
        chore.wake()
    core.supervisor.keep(core.store.watch())
    core.supervisor.keep(core.node.stay())


async def _stop(core: App, drain: float) -> None:
    """Let what is under way finish for a moment. The rest is resumed by the next start."""
    core.switchboard.stop_listening()
    core.lanes.close()
    await core.supervisor.close(drain)
    with suppress(TimeoutError):
        async with asyncio.timeout(2):
            await core.store.run(core.node.leave)
