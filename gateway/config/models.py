"""Models, sessions and hooks."""

from typing import Literal

from pydantic import PositiveInt

from gateway.config.values import Duration, Secret, Section


class ModelConfig(Section):
    provider: Literal["openai", "anthropic"] = "openai"
    name: str | None = None
    base_url: str | None = None
    api_key: Secret = ""
    context_window: PositiveInt = 128_000
    fallbacks: tuple[str, ...] = ()
    timeout: Duration = 120


class SessionConfig(Section):
    queue: Literal["collect", "followup", "steer", "interrupt"] = "collect"


class HooksConfig(Section):
    enabled: tuple[str, ...] = ()
