"""The configured models, with bounded retries and fallbacks."""

import asyncio
import logging
from pkgutil import resolve_name

from automation.ports import Clock
from automation.units import show_duration
from gateway.agent.models.provider import (
    Completion,
    ModelError,
    OnText,
    Overflow,
    Prompt,
    Provider,
    TimedOut,
)
from gateway.config.models import ModelConfig
from gateway.config.schema import Config

log = logging.getLogger(__name__)

PROVIDERS = {
    "openai": "gateway.agent.models.openai:OpenAi",
    "anthropic": "gateway.agent.models.anthropic:Anthropic",
}
DEFAULT_NAMES = {"openai": "gpt-6.2-sol", "anthropic": "claude-sonnet-5-6"}

RETRY_PAUSES = (0.5, 2)
LONGEST_PAUSE = 60
COOLDOWN, LONGEST_COOLDOWN = 30, 3600  # how long a failing model's fallbacks go first

NO_MODEL = (
    "no model is set up. Run `gateway init`, or set OPENAI_API_KEY or ANTHROPIC_API_KEY and "
    "restart. /remind works without one"
)


def name_of(model: ModelConfig) -> str:
    return model.name or DEFAULT_NAMES[model.provider]


def connect(model: ModelConfig) -> Provider:
    """Build a client, which imports its SDK. The caller closes it."""
    provider: Provider = resolve_name(PROVIDERS[model.provider])(model, name_of(model))
    return provider


class Models:
    def __init__(self, config: Config, clock: Clock) -> None:
        self._config, self._clock = config, clock
        self.configured = config.all_models
        self._providers: dict[str, Provider] = {}
        self._cooling: dict[str, float] = {}  # until when

    def connect(self) -> None:
        self._providers = {name: connect(model) for name, model in self.configured.items()}

    def choose(self, agent: str, wanted: str | None) -> str | None:
        """The configured name of the model to use."""
        for name in (wanted, self._config.all_agents[agent].model):
            if name in self.configured:
                return name
        return next(iter(self.configured), None)

    def describe(self, agent: str, wanted: str | None) -> str:
        name = self.choose(agent, wanted)
        return f"{name} ({name_of(self.configured[name])})" if name else "none"

    async def complete(
        self, name: str | None, prompt: Prompt, on_text: OnText = None
    ) -> Completion:
        if name is None:
            raise ModelError(NO_MODEL)
        try:
            async with asyncio.timeout(self.configured[name].deadline):
                return await self._persist(name, prompt, on_text)
        except TimeoutError:
            raise TimedOut from None

    async def _persist(self, first: str, prompt: Prompt, on_text: OnText) -> Completion:
        """Try each model in turn, then pause and go round again with those worth it."""
        now, pauses = self._clock.now(), iter(RETRY_PAUSES)
        chain = dict.fromkeys([first, *self.configured[first].fallbacks])
        names = sorted(chain, key=lambda name: self._cooling.get(name, 0) > now)
        errors: dict[str, ModelError] = {}
        while True:
            for name in names:
                try:
                    return await self._try(name, prompt, on_text)
                except ModelError as error:
                    if isinstance(error, Overflow) or (name == first and not error.temporary):
                        raise
                    errors[name] = error
            names = [name for name in names if _worth_retrying(errors[name])]
            if not names or (pause := next(pauses, None)) is None:
                raise _with_wait(errors[first])
            await self._clock.sleep(max(errors[name].after or pause for name in names))

    async def _try(self, name: str, prompt: Prompt, on_text: OnText) -> Completion:
        try:
            completion = await self._providers[name].complete(prompt, on_text)
        except ModelError as error:
            # The server's words are left out, because they may quote the request.
            log.warning("model %s failed (%s)", name, error.status or type(error).__name__)
            if error.temporary:  # A refused request says nothing about the model's health.
                rest = min(error.after or COOLDOWN, LONGEST_COOLDOWN)
                self._cooling[name] = self._clock.now() + rest
            raise
        self._cooling.pop(name, None)
        completion.model = name
        return completion

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.close()


def _worth_retrying(error: ModelError) -> bool:
    soon = (error.after or 0) <= LONGEST_PAUSE
    return error.temporary and soon and not isinstance(error, TimedOut)


def _with_wait(error: ModelError) -> ModelError:
    if not error.after:
        return error
    reason = f"{error}. It asks to wait {show_duration(error.after)}"
    return ModelError(reason, temporary=True, after=error.after, status=error.status)
