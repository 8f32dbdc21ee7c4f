"""OpenAI and the servers that copy it. It has two APIs, and a model may work on only one."""

import logging
import re

from channels.lazy import deferring
from gateway.agent.models.chat import Chat
from gateway.agent.models.client import Client
from gateway.agent.models.local import LocalWindow
from gateway.agent.models.provider import Completion, ModelError, OnText, Prompt, Window
from gateway.agent.models.responses import Responses
from gateway.agent.models.server import Server
from gateway.config.models import ModelConfig

with deferring("openai", "openai.lib", then_whole="openai"):
    from openai import AsyncOpenAI

log = logging.getLogger(__name__)

_NO_RESPONSES = re.compile(
    r"not supported (by|with|in) (the )?responses|operation is unsupported|model not supported"
)


class OpenAi:
    def __init__(self, config: ModelConfig, name: str) -> None:
        self.name, self._config = name, config
        self._client = Client(AsyncOpenAI, config)
        self._local = None if self._client.is_openais else LocalWindow(self._client, name)
        self._chat = Chat(config, name, self._client)
        self._responses = Responses(config, name, self._client)
        self._api: Server = self._chat if self._client.address.api == "chat" else self._responses

    async def complete(self, prompt: Prompt, on_text: OnText) -> Completion:
        api = self._api
        try:
            return await api.complete(prompt, on_text)
        except ModelError as error:
            if (other := self._instead_of(api, error)) is None:
                raise
            first = error
        try:
            completion = await other.complete(prompt, on_text)
        except ModelError as error:
            raise (first if error.status in (404, 405) else error) from None
        log.info("model %s is moved to %s", self.name, other.PATH)
        self._api = other
        return completion

    def _instead_of(self, api: Server, error: ModelError) -> Server | None:
        if error.temporary and error.status != 501:
            return None
        if api is self._chat:
            return self._responses if "v1/responses" in error.complaint else None
        is_missing = error.status in (404, 405, 501) or _NO_RESPONSES.search(error.complaint)
        return self._chat if is_missing and not self._config.api else None

    async def window(self) -> Window | None:
        return await self._local.ask() if self._local else None

    async def names(self) -> list[str]:
        return await self._client.names("/models")

    async def close(self) -> None:
        await self._client.close()
