"""Tries a model or a channel for real. Each function refuses what cannot work."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from automation.ports import Tool
from automation.refusal import Refusal
from channels.contract import CanCheck, Channel, ChannelDown
from gateway.agent import probe
from gateway.agent.models.provider import ModelError, NoCredit, Unreachable
from gateway.config.models import ModelConfig
from gateway.config.schema import Config
from gateway.intake.switchboard import adapter_for
from gateway.redact import one_line

TIMEOUT = 20
SMALL_WINDOW = 16_000  # tokens. Below it, instructions and tools leave little for the chat.
WORKSPACE = "anthropic-workspace-id"  # the header that a key for several workspaces needs
PING = Tool("ping", "Confirm that tools work.", {"type": "object", "properties": {}})
NO_TOOLS = "it answers, but did not call a tool, so it may be unable to schedule or remember"


class Failed(Refusal):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}")
        self.problem, self.fix = problem, fix


def with_its_fix(text: str, otherwise: str) -> tuple[str, str]:
    """The problem and the fix. Adapters and accounts put their advice after a semicolon."""
    problem, _, advice = text.partition("; ")
    return problem, _sentence(advice) if advice else otherwise


async def model_names(model: ModelConfig) -> list[str]:
    with _explained():
        return sorted(await probe.list_models(model.model_copy(update={"timeout": TIMEOUT})))


async def calls_tools(model: ModelConfig) -> bool:
    with _explained():
        completion = await probe.complete_once(model, "Call the ping tool now.", [PING])
    return any(call["function"]["name"] == PING.name for call in completion.calls)


async def small_window(model: ModelConfig) -> tuple[str, str] | None:
    """The problem and its fix, if the server's context window is too small."""
    with _explained():
        window = await probe.window_of(model)
    if window is None or window.tokens >= SMALL_WINDOW:
        return None
    problem = (
        f"its context window is only {window.tokens:,} tokens, "
        "so chats are summarised every few messages"
    )
    return problem, window.how_to_raise


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Unreachable as error:
        raise Failed(one_line(error), _sentence(error.fix)) from error
    except NoCredit as error:
        raise Failed(one_line(error), "Add credit to the account.") from error
    except ModelError as error:
        fix = {
            0: "Check that the server is running, and that `base_url` is its address.",
            400: "Check the model's `name`, and that it supports tools.",
            401: "Check `api_key`.",
            403: "Check `api_key`, and that it may use this model.",
            404: "Check the model's `name`, and `base_url`, which usually ends in /v1.",
        }.get(error.status, "Check your quota and the provider's status, then try again.")
        if WORKSPACE in error.complaint:
            fix = "Add that header: `headers` in the config, or --header for `gateway init`."
        raise Failed(one_line(error), fix) from error


def _sentence(advice: str) -> str:
    return f"{advice[:1].upper()}{advice[1:].rstrip('.')}."


def adapter(name: str, config: Config) -> Channel:
    try:
        return adapter_for(name, config)
    except Refusal as refusal:
        problem = str(refusal).removeprefix(f"channels.{name}: ").rstrip(".")
        raise Failed(*with_its_fix(problem, f"Correct the settings of {name}.")) from refusal


async def bot_of(name: str, config: Config) -> tuple[str, list[str]]:
    """The bot's name, and warnings that each end in their fix."""
    channel = adapter(name, config)
    try:
        async with asyncio.timeout(TIMEOUT):
            return await channel.check() if isinstance(channel, CanCheck) else (name, [])
    except TimeoutError:
        raise Failed("the platform did not answer", "Check the network and `api_url`.") from None
    except ChannelDown as error:
        fix = f"Check the settings of {name}."
        raise Failed(*with_its_fix(one_line(error, 600), fix)) from error
    finally:
        await channel.close()
