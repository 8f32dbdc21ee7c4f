"""Tries a model or a channel for real. Each function refuses what cannot work."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from automation.ports import Tool
from automation.refusal import Refusal
from channels.contract import CanCheck, Channel, ChannelDown
from gateway.agent.models import probe
from gateway.agent.models.provider import ModelError
from gateway.bus.switchboard import adapter_for
from gateway.config.channels import ChannelConfig
from gateway.config.models import ModelConfig
from gateway.redact import one_line

PATIENCE = 20
PING = Tool("ping", "Confirm that tools work.", {"type": "object", "properties": {}})
NO_TOOLS = "it answers, but did not call a tool, so it may be unable to schedule or remember"


class Failed(Refusal):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}")
        self.problem, self.fix = problem, fix


async def model_names(model: ModelConfig) -> list[str]:
    with _explained():
        return sorted(await probe.list_models(model.model_copy(update={"timeout": PATIENCE})))


async def calls_tools(model: ModelConfig) -> bool:
    with _explained():
        completion = await probe.complete_once(model, "Call the ping tool now.", [PING])
    return any(call["function"]["name"] == PING.name for call in completion.calls)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        fix = {
            0: "Check that the server is running, and that `base_url` is its address.",
            400: "Check the model's `name`, and that it supports tools.",
            401: "Check `api_key`.",
            403: "Check `api_key`, and that it may use this model.",
            404: "Check the model's `name`, and `base_url`, which usually ends in /v1.",
        }.get(error.status, "Check your quota and the provider's status, then try again.")
        raise Failed(one_line(error), fix) from error


def adapter(name: str, settings: ChannelConfig) -> Channel:
    try:
        return adapter_for(name, settings)
    except Refusal as refusal:
        problem = str(refusal).removeprefix(f"channels.{name}: ").rstrip(".")
        raise Failed(problem, f"Correct the settings of {name}.") from refusal


async def bot_of(name: str, settings: ChannelConfig) -> tuple[str, list[str]]:
    """The bot's name, and warnings that each end in their fix."""
    channel = adapter(name, settings)
    try:
        async with asyncio.timeout(PATIENCE):
            return await channel.check() if isinstance(channel, CanCheck) else (name, [])
    except TimeoutError:
        raise Failed("the platform did not answer", "Check the network and `api_url`.") from None
    except ChannelDown as error:
        raise Failed(one_line(error), f"Check the token and settings of {name}.") from error
    finally:
        await channel.close()
