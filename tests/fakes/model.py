"""A strict OpenAI-compatible server whose answers a test scripts."""

import asyncio
import json
from collections import deque
from dataclasses import dataclass

from aiohttp import web

from tests.fakes.server import Server


@dataclass
class Use:
    """An answer that calls a tool. A list of them calls several."""

    name: str
    arguments: dict | str


@dataclass
class Fail:
    status: int
    message: str = "no luck"


class Held:
    """An answer that waits for `release`."""

    def __init__(self, answer="late"):
        self.answer = answer
        self.reached, self.hung_up, self._released = (asyncio.Event() for _ in range(3))

    def release(self):
        self._released.set()

    async def wait(self):
        self.reached.set()
        try:
            await self._released.wait()
        except asyncio.CancelledError:
            self.hung_up.set()
            raise
        return self.answer


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def echo(request):
    return "echo: " + text_of(request["messages"][-1]).rpartition("] ")[2]


def fault_in(messages):
    """Why a strict server would refuse these messages, if it would."""
    roles, owed, seen = [m["role"] for m in messages], [], set()
    if roles[:2] != ["system", "user"] or "system" in roles[1:] or roles[-1] == "assistant":
        return f"bad start or end: {roles}"
    for before, message in zip(roles, messages[1:], strict=False):
        if message["role"] == "tool":
            if not owed or owed.pop(0) != message["tool_call_id"]:
                return "a tool result without its call"
        elif owed:
            return "a tool call without its result"
        elif before == message["role"]:
            return f"two {before} messages in a row"
        for call in message.get("tool_calls", ()):
            if call["id"] in seen or not isinstance(
                json.loads(call["function"]["arguments"]), dict
            ):
                return "a malformed tool call"
            seen.add(call["id"])
            owed.append(call["id"])
        if not message.get("content") and not message.get("tool_calls"):
            return "an empty message"
    return "a tool call without its result" if owed else None


class FakeModel(Server):
    """An answer is text, Use, Fail, Held, or a function of the request that returns one."""

    def __init__(self):
        self.default = echo
        self.requests = []
        self.faults = []
        self._script = deque()

    def will(self, *answers):
        self._script.extend(answers)

    def hold(self, answer="late"):
        self.will(held := Held(answer))
        return held

    def tool_results(self):
        """Those in the latest request."""
        return [m["content"] for m in self.requests[-1]["messages"] if m["role"] == "tool"]

    def tools(self):
        """The names offered in the latest request."""
        return [tool["function"]["name"] for tool in self.requests[-1].get("tools", ())]

    def seen(self):
        """All the text of the latest request."""
        return "\n".join(map(text_of, self.requests[-1]["messages"]))

    async def handle(self, request):
        if request.path == "/v1/models":
            return web.json_response(
                {"object": "list", "data": [{"id": "fake", "object": "model"}]}
            )
        body = await request.json()
        self.requests.append(body)
        if fault := fault_in(body["messages"]):
            self.faults.append(fault)
            answer = Fail(400, fault)
        else:
            answer = self._script.popleft() if self._script else self.default
        while callable(answer) or isinstance(answer, Held):
            answer = answer(body) if callable(answer) else await answer.wait()
        if isinstance(answer, Fail):
            return web.json_response({"error": {"message": answer.message}}, status=answer.status)
        events = [{"choices": [{"index": 0, "delta": delta}]} for delta in _deltas(answer)]
        events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
        events.append({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}})
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
        return web.Response(text=stream, content_type="text/event-stream")


def _deltas(answer):
    if isinstance(answer, str):
        half = len(answer) // 2
        yield from ({"content": answer[:half]}, {"content": answer[half:]})
        return
    for index, use in enumerate(answer if isinstance(answer, list) else [answer]):
        arguments = use.arguments if isinstance(use.arguments, str) else json.dumps(use.arguments)
        first = {"name": use.name, "arguments": arguments[:3]}
        yield {"tool_calls": [{"index": index, "id": f"call_{index}", "function": first}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": arguments[3:]}}]}
