"""The Bot API: long polling, what each chat shows, and faults."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from aiohttp import web

from tests.fakes.server import Server

TOKEN = "4242:telegram-secret"
ME = {"id": 4242, "is_bot": True, "first_name": "Bot", "username": "the_bot"}


@dataclass
class Shown:
    id: str
    chat: str
    thread: str | None
    text: str
    buttons: dict = field(default_factory=dict)  # label: command


class FakeTelegram(Server):
    """A negative chat id is a group."""

    def __init__(self):
        self.config = {"token": TOKEN}
        self.shown = []
        self.calls = []
        self.updates = []
        self.polls = 0
        self._faults = []
        self._ids = count(1)
        self._arrived = asyncio.Event()

    async def __aenter__(self):
        await super().__aenter__()
        self.config["api_url"] = self.url
        return self

    @property
    def quiet(self):
        """Everything said has been acknowledged."""
        return not self.updates

    def say(self, chat, user, text, *, thread=None, mention=False, **fields):
        text = f"@{ME['username']} {text}" if mention else text
        self._offer(message=self._message(chat, thread, user) | {"text": text} | fields)

    def press(self, shown, user, command):
        message = self._message(shown.chat, shown.thread, ME["id"]) | {"message_id": int(shown.id)}
        sender = self._message(shown.chat, None, user)["from"]
        press = {"id": str(next(self._ids)), "from": sender, "message": message, "data": command}
        self._offer(callback_query=press)

    def fail(
        self, status, description="Error", *, method="sendMessage", times=1, skip=0, **parameters
    ):
        self._faults += [(method, None)] * skip + [
            (method, (status, description, parameters))
        ] * times

    def heal(self):
        self._faults.clear()

    def _message(self, chat, thread, user):
        return {
            "message_id": next(self._ids),
            "date": 1,
            "chat": {"id": int(chat), "type": "supergroup" if int(chat) < 0 else "private"},
            "from": {"id": int(user), "is_bot": False, "first_name": f"User{user}"},
        } | ({"message_thread_id": int(thread), "is_topic_message": True} if thread else {})

    def _offer(self, **update):
        self.updates.append({"update_id": next(self._ids), **update})
        self._arrived.set()

    async def handle(self, request):
        _, token, method = request.path.split("/")
        params = dict(await request.post())
        self.calls.append((method, params))
        fault = next((fault for fault in self._faults if fault[0] == method), None)
        if token != f"bot{TOKEN}":
            return _error(401, "Unauthorized", {})
        if fault:
            self._faults.remove(fault)
            if fault[1]:
                return _error(*fault[1])
        if method == "sendMessage":
            return self._send(params)
        result = (
            await self._poll(params)
            if method == "getUpdates"
            else ME
            if method == "getMe"
            else True
        )
        return web.json_response({"ok": True, "result": result})

    async def _poll(self, params):
        self.updates = [u for u in self.updates if u["update_id"] >= int(params.get("offset", 0))]
        self.polls += 1
        if not self.updates:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), int(params.get("timeout", 0)))
        return self.updates[:100]

    def _send(self, params):
        text = params.get("text", "")
        if not text.strip() or len(text.encode("utf-16-le")) > 2 * 4096:
            return _error(400, "Bad Request: message is empty or too long", {})
        rows = json.loads(params.get("reply_markup", "{}")).get("inline_keyboard", ())
        buttons = {key["text"]: key["callback_data"] for row in rows for key in row}
        thread = params.get("message_thread_id")
        self.shown.append(Shown(str(next(self._ids)), params["chat_id"], thread, text, buttons))
        return web.json_response({"ok": True, "result": {"message_id": int(self.shown[-1].id)}})


def _error(status, description, parameters):
    body = {"ok": False, "error_code": status, "description": description, "parameters": parameters}
    return web.json_response(body, status=status)
