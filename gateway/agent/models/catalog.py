"""The configured models, with bounded retries and fallbacks."""

import asyncio
import logging
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name

from automation.ports import Clock
from automation.times import show_duration
from channels.words import tr, trc
from gateway.agent.models import offer
from gateway.agent.models.address import address_of
from gateway.agent.models.notices import Notices
from gateway.agent.models.provider import (
    Completion,
    ModelError,
    NoCredit,
    OnText,
    Overflow,
    Prompt,
    Provider,
    TimedOut,
)
from gateway.config.models import ModelConfig
from gateway.config.schema import Config
from gateway.sessions.history import size_of

log = logging.getLogger(__name__)

PROVIDERS = {
    "openai": "gateway.agent.models.openai:OpenAi",
    "anthropic": "gateway.agent.models.anthropic:Anthropic",
}
DEFAULT_NAMES = {"openai": "gpt-6.2-sol", "anthropic": "claude-sonnet-5-6"}

RETRY_PAUSES = (0.5, 2)
LONGEST_PAUSE = 60
COOLDOWN, LONGEST_COOLDOWN = 30, 3600  # how long a failing model's fallbacks go first
NO_CREDIT_COOLDOWN = 600
BYTES_PER_TOKEN = 3.5  # as compaction reckons
MOST_NAMED = 20

NO_MODEL = tr(
    "no model is set up. Run `gateway init`, or set OPENAI_API_KEY or "
    "ANTHROPIC_API_KEY and restart. /remind works without one"
)


def name_of(model: ModelConfig) -> str:
    return address_of(model).deployment or model.name or DEFAULT_NAMES[model.provider]


def connect(model: ModelConfig) -> Provider:
    """Build a client, which imports its SDK. The caller closes it."""
    provider: Provider = resolve_name(PROVIDERS[model.provider])(model, name_of(model))
    return provider


class Models:
    def __init__(self, config: Config, clock: Clock, notices: Notices) -> None:
        self._config, self._clock, self._notices = config, clock, notices
        self.configured = config.all_models
        self._providers: dict[str, Provider] = {}
        self._cooling: dict[str, float] = {}  # until when
        self._windows: dict[str, int] = {}  # as their servers last gave them
        self._density: dict[str, float] = {}  # tokens counted for each one that we reckoned
        self._told: set[str] = set()  # spares the store a question at every turn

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
        return f"{name} ({name_of(self.configured[name])})" if name else trc("model", "none")

    def window(self, name: str | None) -> int:
        """In tokens as compaction reckons them: the configured one, or the server's if smaller."""
        if name not in self.configured:
            return 1 << 40
        configured = self.configured[name].context_window
        return min(configured, self._windows.get(name, configured))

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
                    may_pass_on = error.temporary or isinstance(error, NoCredit)
                    if isinstance(error, Overflow) or (name == first and not may_pass_on):
                        raise
                    errors[name] = error
            names = [name for name in names if _worth_retrying(errors[name])]
            if not names or (pause := next(pauses, None)) is None:
                # The owner has heard of missing credit. What stopped its stand-in is the news.
                news = (errors[name] for name in chain if not isinstance(errors[name], NoCredit))
                raise _with_wait(next(news, errors[first]))
            await self._clock.sleep(max(errors[name].after or pause for name in names))

    async def _try(self, name: str, prompt: Prompt, on_text: OnText) -> Completion:
        try:
            completion = await self._ask(name, prompt, on_text)
        except ModelError as error:
            # The server's words are left out, because they may quote the request.
            log.warning("model %s failed (%s)", name, error.status or type(error).__name__)
            if error.temporary:  # A refused request says nothing about the model's health.
                rest = min(error.after or COOLDOWN, LONGEST_COOLDOWN)
                self._cooling[name] = self._clock.now() + rest
            elif isinstance(error, NoCredit):
                self._cooling[name] = self._clock.now() + NO_CREDIT_COOLDOWN
                await self._tell_of_no_credit(name, error)
            raise
        self._cooling.pop(name, None)
        if (matter := f"credit:{name}") in self._told:
            self._told.remove(matter)
            await self._notices.settled(matter)
        completion.model = name
        return completion

    async def _ask(self, name: str, prompt: Prompt, on_text: OnText) -> Completion:
        """Sends no more than the model's window holds."""
        provider, reckoned = self._providers[name], 0.0
        if window := await provider.window():
            self._windows[name] = int(window.tokens / self._density.get(name, 1))
        tools = offer.fitting(prompt.tools, self.window(name))
        sent = prompt if tools is prompt.tools else replace(prompt, tools=tools)
        if window and window.truncates:
            reckoned = _size(sent) / BYTES_PER_TOKEN
            if reckoned > self._windows[name] * 0.9:
                raise Overflow(self._windows[name])
        completion = await provider.complete(sent, on_text)
        if window and reckoned > window.tokens / 4:  # Figures and some scripts take more tokens.
            self._density[name] = min(max(completion.input_tokens / reckoned, 1), 2)
        if len(tools) < len(prompt.tools):
            unsent = {tool.name for tool in prompt.tools} - {tool.name for tool in tools}
            await self._tell_of_tools(name, [*unsent], no_room=True)
        if completion.left_out:
            await self._tell_of_tools(name, completion.left_out, no_room=False)
        return completion

    async def _tell_of_no_credit(self, name: str, error: NoCredit) -> None:
        has_fallbacks = set(self.configured[name].fallbacks) - {name}
        then = (
            tr("Its fallbacks answer until you add some.")
            if has_fallbacks
            else tr("It cannot answer until you add some.")
        )
        text = (
            tr("The model {name} is out of credit ({error}).", name=name, error=error) + " " + then
        )
        self._told.add(matter := f"credit:{name}")
        await self._notices.tell(matter, text)

    async def _tell_of_tools(self, name: str, tools: Sequence[str], *, no_room: bool) -> None:
        why = "has no room in its context window for" if no_room else "does not accept"
        named = ", ".join(sorted(tools)[:MOST_NAMED]) + (", …" if len(tools) > MOST_NAMED else "")
        if (once := f"tools:{name}:{why}") not in self._told:
            self._told.add(once)
            log.warning("model %s %s these tools: %s", name, why, ", ".join(tools))
            if no_room:
                text = tr(
                    "The model {name} has no room in its context window for {count} of the MCP "
                    "tools, so it works without them: {named}.",
                    name=name,
                    count=len(tools),
                    named=named,
                )
            else:
                text = tr(
                    "The model {name} does not accept {count} of the MCP tools, so it works "
                    "without them: {named}.",
                    name=name,
                    count=len(tools),
                    named=named,
                )
            text += " " + tr("Choose the ones you need with `tools` in each [mcp] table.")
            await self._notices.tell(f"tools:{name}:{zlib.crc32(text.encode())}", text)

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.close()


def _size(prompt: Prompt) -> int:
    tools = sum(tool.size for tool in prompt.tools)
    return size_of([prompt.system, prompt.messages]) + tools + prompt.history.size


def _worth_retrying(error: ModelError) -> bool:
    soon = (error.after or 0) <= LONGEST_PAUSE
    return error.temporary and soon and not isinstance(error, TimedOut)


def _with_wait(error: ModelError) -> ModelError:
    if not error.after or not error.temporary:
        return error
    reason = tr(
        "{error}. It asks to wait {duration}", error=error, duration=show_duration(error.after)
    )
    return ModelError(reason, temporary=True, after=error.after, status=error.status)
