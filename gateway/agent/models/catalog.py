"""The configured models, with bounded retries."""

from collections.abc import Callable
from pkgutil import resolve_name

from automation.ports import Clock
from gateway.agent.models.provider import Completion, ModelError, Prompt, Provider
from gateway.config.schema import Config

PROVIDERS = {"openai": "gateway.agent.models.openai:OpenAi"}
RETRY_PAUSES = (0.5, 2)

NO_MODEL = (
    "no model is set up. Run `gateway init`, or set OPENAI_API_KEY or ANTHROPIC_API_KEY and "
    "restart. /remind works without one"
)


class Models:
    def __init__(self, config: Config, clock: Clock) -> None:
        self._config, self._clock = config, clock
        self._providers: dict[str, Provider] = {}

    def connect(self) -> None:
        """Build the clients, which imports their SDKs."""
        for name, model in self._config.all_models.items():
            self._providers[name] = resolve_name(PROVIDERS[model.provider])(model)

    def choose(self, agent: str, wanted: str | None) -> str | None:
        """The configured name of the model to use."""
        models = self._config.all_models
        for name in (wanted, self._config.all_agents[agent].model):
            if name in models:
                return name
        return next(iter(models), None)

    def describe(self, agent: str, wanted: str | None) -> str:
        name = self.choose(agent, wanted)
        model = self._config.all_models[name] if name else None
        return f"{name} ({model.name or model.provider})" if model else "none"

    async def complete(
        self, name: str | None, prompt: Prompt, on_text: Callable[[str], None] | None = None
    ) -> Completion:
        if name is None:
            raise ModelError(NO_MODEL)
        for pause in RETRY_PAUSES:
            try:
                return await self._providers[name].complete(prompt, on_text)
            except ModelError as error:
                if not error.temporary:
                    raise
                await self._clock.sleep(error.after or pause)
        return await self._providers[name].complete(prompt, on_text)

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.close()
