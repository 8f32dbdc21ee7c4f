"""Heartbeats, commitments, standing orders and budgets."""

from automation.heartbeat import events  # noqa: F401
from automation.orders import Orders
from gateway.core import Core


def install(core: Core) -> None:
    orders = core.provide(Orders(core.directory.folder, lambda *_: None))
    core.agent.sections.append(orders.section)
