"""The agent's tools and sub-agents."""

from gateway.core import Core


def install(core: Core) -> None:
    pass
