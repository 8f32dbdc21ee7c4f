"""Heartbeats, commitments, standing orders and budgets."""

from gateway.core import Core


def install(core: Core) -> None:
    pass
