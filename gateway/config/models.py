"""Models, sessions and hooks."""

import re
from datetime import time
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, PlainValidator, PositiveInt

from gateway.config.values import Folder, Secret, Section, Span


def _url(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", text.strip()):
        raise ValueError("write a whole address, as in http://localhost:11434/v1")
    return text.strip()


def _key(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("it has a character that no key has; copy it again")
    return text


def _time_of_day(value: object) -> time:
    match = re.fullmatch(r"([01]?\d|2[0-3])(?:[:.]([0-5]\d)(?::00)?)?", str(value).strip())
    if match is None:
        raise ValueError('write a time on the 24-hour clock, as in "04:00"')
    return time(int(match[1]), int(match[2] or 0))


_lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_may_be_off = BeforeValidator(
    lambda value: None if str(value).lower() in ("off", "false", "never", "") else value
)


class ModelConfig(Section):
    provider: Annotated[Literal["openai", "anthropic"], _lower] = "openai"
    name: str | None = None
    base_url: Annotated[str, AfterValidator(_url)] | None = None
    api_key: Annotated[Secret, AfterValidator(_key)] = ""
    context_window: PositiveInt = 128_000
    max_tokens: PositiveInt | None = None
    vision: bool = True
    for_members: bool = False  # they may choose it with /model
    fallbacks: tuple[str, ...] = ()
    timeout: Span = 120
    deadline: Span = 600
    options: dict[str, JsonValue] = Field(default_factory=dict)


class SessionConfig(Section):
    queue: Literal["collect", "followup", "steer", "interrupt"] = "collect"
    idle_reset: Annotated[Span | None, _may_be_off] = None
    daily_reset: Annotated[Annotated[time, PlainValidator(_time_of_day)] | None, _may_be_off] = None


class HooksConfig(Section):
    enabled: tuple[str, ...] = ()
    extra_dirs: tuple[Folder, ...] = ()
    timeout: Span = 30
    settings: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
