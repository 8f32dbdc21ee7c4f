"""Heartbeats, commitments and what they may spend."""

from pydantic import NonNegativeInt

from gateway.config.values import Duration, Section


class HeartbeatConfig(Section):
    every: Duration = 1800


class CommitmentsConfig(Section):
    enabled: bool = False


class BudgetConfig(Section):
    member_tokens_per_day: NonNegativeInt | None = None
