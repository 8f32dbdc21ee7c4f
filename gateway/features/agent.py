"""Compaction, model choice, hooks and plugins."""

from gateway.core import Core


def install(core: Core) -> None:
    pass
