"""Compaction, model choice, resets, hooks and plugins."""

from functools import partial

from gateway.commands import session
from gateway.core import Core
from gateway.hooks.workers import BOOT, PLUGIN_COMMAND, BootTurns, PluginCommands
from gateway.sessions import resets


def install(core: Core) -> None:
    session.install(core)
    core.inbox.abandoned.add(core.agent.count_abandoned)
    core.agent.unrecorded.add(
        lambda work, used: core.supervisor.spawn(core.store.run(core.agent.spent, work, used))
    )
    settings = core.config.session
    if settings.idle_reset or settings.daily_reset is not None:
        timer = resets.Resets(settings, core.sessions, core.directory)
        core.intake.received.add(timer.person_wrote)
        core.chores[resets.DUE] = timer.run_due
    core.inbox.workers[BOOT] = BootTurns(core)
    core.inbox.workers[PLUGIN_COMMAND] = core.provide(PluginCommands(core))
    core.on_start.append(partial(_start_hooks, core))


async def _start_hooks(core: Core) -> None:
    from gateway.hooks.inventory import Inventory

    inventory = Inventory(core.home, core.config)
    if enabled := inventory.enabled():
        from gateway.hooks.startup import start

        await start(core, inventory, enabled)
