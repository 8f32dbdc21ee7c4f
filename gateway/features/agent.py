"""Compaction, model choice, hooks and plugins."""

from gateway.core import Core


def install(core: Core) -> None:
    core.inbox.abandoned.add(core.agent.count_abandoned)
    core.agent.unrecorded.add(
        lambda work, used: core.supervisor.spawn(core.store.run(core.agent.spent, work, used))
    )
