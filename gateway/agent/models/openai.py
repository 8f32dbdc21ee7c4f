"""Any server that speaks OpenAI's chat completions."""

from collections.abc import Callable
from typing import Any

import httpx2
import openai
import orjson

from gateway.agent.models.provider import Completion, ModelError, Prompt, events
from gateway.config.models import ModelConfig
from gateway.redact import one_line

DEFAULT_NAME = "gpt-5-mini"


class OpenAi:
    def __init__(self, config: ModelConfig) -> None:
        self._name = config.name or DEFAULT_NAME
        self._client = openai.AsyncOpenAI(
            api_key=config.api_key or "none",
            base_url=config.base_url,
            timeout=config.timeout,
            max_retries=0,
            http_client=openai.DefaultAioHttpClient(),
        )

    async def complete(self, prompt: Prompt, on_text: Callable[[str], None] | None) -> Completion:
        try:
            response: Any = await self._client.post(
                "/chat/completions",
                cast_to=httpx2.Response,
                content=self._body(prompt),
                stream=True,
            )
            try:
                return await _read(response, on_text)
            finally:
                await response.aclose()
        except openai.APIStatusError as error:
            status = error.status_code
            detail = error.body.get("message") if isinstance(error.body, dict) else None
            reason = f"the model server answered {status}: {one_line(detail or error.message, 200)}"
            raise ModelError(
                reason, temporary=status in (408, 409, 429) or status >= 500
            ) from error
        except (openai.APITimeoutError, httpx2.TimeoutException) as error:
            raise ModelError("the model did not answer in time", temporary=True) from error
        except (openai.APIError, httpx2.HTTPError, orjson.JSONDecodeError) as error:
            raise ModelError("the connection to the model failed", temporary=True) from error

    def _body(self, prompt: Prompt) -> bytes:
        body = {
            "model": self._name,
            "stream": True,
            "stream_options": {"include_usage": True},
            "messages": [{"role": "system", "content": prompt.system}, *prompt.messages],
        }
        if prompt.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": t.name,
                        "description": t.description,
                        "parameters": t.parameters,
                    },
                }
                for t in prompt.tools
            ]
        return orjson.dumps(body)

    async def close(self) -> None:
        await self._client.close()


async def _read(response: httpx2.Response, on_text: Callable[[str], None] | None) -> Completion:
    completion, finished = Completion(), False
    calls: dict[int, dict[str, Any]] = {}
    async for batch in events(response.aiter_bytes()):
        for event in batch:
            if error := event.get("error"):
                raise ModelError(f"the model failed: {one_line(error, 200)}", temporary=True)
            if usage := event.get("usage"):
                completion.input_tokens = usage.get("prompt_tokens") or 0
                completion.output_tokens = usage.get("completion_tokens") or 0
            for choice in event.get("choices") or ():
                delta = choice.get("delta") or {}
                finished = finished or bool(choice.get("finish_reason"))
                completion.text += delta.get("content") or ""
                for piece in delta.get("tool_calls") or ():
                    _extend(calls, piece)
        if on_text and completion.text:
            on_text(completion.text)
    if not finished:
        raise ModelError("the model's answer was cut off", temporary=True)
    completion.calls = list(calls.values())
    return completion


def _extend(calls: dict[int, dict[str, Any]], piece: dict[str, Any]) -> None:
    empty = {"id": "", "type": "function", "function": {"name": "", "arguments": ""}}
    call = calls.setdefault(piece.get("index", len(calls)), empty)
    function = piece.get("function") or {}
    call["id"] = piece.get("id") or call["id"]
    call["function"]["name"] = function.get("name") or call["function"]["name"]
    call["function"]["arguments"] += function.get("arguments") or ""
