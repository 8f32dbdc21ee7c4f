"""Durable multi-step flows."""

from gateway.core import Core


def install(core: Core) -> None:
    pass
