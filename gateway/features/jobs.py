"""Reminders, cron jobs and the task ledger."""

from gateway.core import Core


def install(core: Core) -> None:
    pass
