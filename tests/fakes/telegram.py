"""The Bot API: long polling, what each chat shows, files, and faults."""

import asyncio
import json
import time
from contextlib import suppress

from aiohttp import web

from tests.fakes.platform import DROP, FakePlatform, Refused, Shown

TOKEN = "4242:telegram-secret"
ME = {"id": 4242, "is_bot": True, "first_name": "Bot", "username": "the_bot"}


class FakeTelegram(FakePlatform):
    """A negative chat id is a group."""

    def __init__(self, token=TOKEN, now=time.time):
        super().__init__(now)
        self.config = {"token": token}
        self.me = ME | {"id": int(token.partition(":")[0])}
        self.webhook = ""
        self.updates = []
        self.polls = self.open_polls = self.most_open_polls = 0
        self._token = token
        self._moved = {}
        self._arrived = asyncio.Event()

    async def __aenter__(self):
        await super().__aenter__()
        self.config["api_url"] = self.url
        return self

    @property
    def quiet(self):
        """Everything said has been acknowledged."""
        return not self.updates

    def say(self, chat, user, text, *, thread=None, mention=False, reply_to=None, **fields):
        """`reply_to` is a Shown of ours, or the text of a stranger's message.

        `written_at` dates it. `forwarded_from` names the author of a forward, and `forwarded_at`
        says when they wrote it. Other fields are Telegram's own.
        """
        fields["date"] = int(fields.pop("written_at", None) or self.now())
        if author := fields.pop("forwarded_from", None):
            date = int(fields.pop("forwarded_at", fields["date"]))
            origin = {"type": "hidden_user", "sender_user_name": author, "date": date}
            fields["forward_origin"] = origin
        text = f"@{ME['username']} {text}" if mention else text
        if reply_to:
            ours = isinstance(reply_to, Shown)
            replied = self._message(chat, thread, self.me["id"] if ours else 77)
            replied |= {"message_id": int(reply_to.id)} if ours else {}
            fields["reply_to_message"] = replied | {"text": reply_to.text if ours else reply_to}
        is_media = fields.keys() & {"photo", "document", "voice", "audio", "video"}
        words = {"caption" if is_media else "text": text} if text else {}
        self.offer(message=self._message(chat, thread, user) | words | fields)

    def upload(self, kind, data, name=None, media_type=None):
        """The fields of a message that carries this file."""
        file = {"file_id": f"file{next(self._ids)}", "file_size": len(data)}
        self._files[file["file_id"]] = data
        if kind == "photo":
            return {kind: [{"file_id": "thumbnail", "width": 90}, file | {"width": 1280}]}
        described = {"file_name": name, "mime_type": media_type}
        return {kind: file | {key: value for key, value in described.items() if value}}

    def press(self, shown, user, command):
        message = self._message(shown.chat, shown.thread, self.me["id"])
        sender = self._message(shown.chat, None, user)["from"]
        press = {"id": str(next(self._ids)), "from": sender, "data": command}
        self.offer(callback_query=press | {"message": message | {"message_id": int(shown.id)}})

    def edit(self, chat, user, key, text):
        changed = {"message_id": int(key), "text": text, "edit_date": int(self.now())}
        self.offer(edited_message=self._message(chat, None, user) | changed)

    def upgrade(self, old, new, *, announce=True):
        """A group becomes a supergroup."""
        self._moved[old] = int(new)
        if announce:
            self.say(new, "1", "", migrate_from_chat_id=int(old))
            self.say(old, "1", "", migrate_to_chat_id=int(new))

    def offer(self, **update):
        self.updates.append({"update_id": next(self._ids), **update})
        self._arrived.set()

    def mute(self):
        """The open poll, or else the next, never ends. Later ones work."""
        self._arrived.set()
        return self.stall("getUpdates")

    def _message(self, chat, thread, user):
        return {
            "message_id": next(self._ids),
            "date": int(self.now()),
            "chat": {"id": int(chat), "type": "supergroup" if int(chat) < 0 else "private"},
            "from": {"id": int(user), "is_bot": False, "first_name": f"User{user}"},
        } | ({"message_thread_id": int(thread), "is_topic_message": True} if thread else {})

    async def handle(self, request):
        if request.path.startswith(f"/file/bot{self._token}/"):
            return web.Response(body=self._files[request.path.rpartition("/")[2]])
        _, token, method = request.path.split("/")
        params = dict(await request.post())
        if request.content_type == "application/json":  # The real server, too, makes each a text.
            fields = (await request.json()).items()
            params = {k: v if isinstance(v, str) else json.dumps(v) for k, v in fields}
        self.calls.append((method, params))
        is_poll = method == "getUpdates"
        self.open_polls += is_poll
        self.most_open_polls = max(self.most_open_polls, self.open_polls)
        try:
            if token != f"bot{self._token}":
                raise Refused(401, "Unauthorized")
            fault = await self._meet_fault(method)
            result = await self._poll(params) if is_poll else self._answer(method, params)
            if fault is DROP and request.transport:  # The caller may have been killed.
                request.transport.abort()
            return web.json_response({"ok": True, "result": result})
        except Refused as refusal:
            body = {"ok": False, "error_code": refusal.status, "parameters": refusal.parameters}
            body["description"] = refusal.description
            return web.json_response(body, status=refusal.status)
        finally:
            self.open_polls -= is_poll

    async def _poll(self, params):
        self.updates = [u for u in self.updates if u["update_id"] >= int(params.get("offset", 0))]
        self.polls += 1
        if not self.updates:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), int(params.get("timeout", 0)))
            await self._meet_fault("getUpdates")
        return self.updates[:100]

    def _answer(self, method, params):
        if new := self._moved.get(params.get("chat_id")):
            upgraded = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Refused(400, upgraded, migrate_to_chat_id=new)
        match method:
            case "getMe":
                return self.me
            case "getWebhookInfo":
                return {"url": self.webhook}
            case "getFile":
                size = len(self._files[params["file_id"]])
                return {"file_size": size, "file_path": f"files/{params['file_id']}"}
            case "sendMessage":
                return self._show(params, **_content(params))
            case "sendDocument":
                file = params[params["document"].removeprefix("attach://")]
                with file.file:
                    return self._show(params, text="", file=(file.filename, file.file.read()))
            case "editMessageText":
                self._edit(self._find(params, "edit"), _content(params))
            case "deleteMessage":
                self.shown.remove(self._find(params, "delete"))
        return True

    def _show(self, params, **content):
        where = params["chat_id"], params.get("message_thread_id")
        silent = params.get("disable_notification") == "true"
        self.shown.append(Shown(str(next(self._ids)), *where, **content, silent=silent))
        return {"message_id": int(self.shown[-1].id)}

    def _find(self, params, verb):
        for shown in self.shown:
            if (shown.chat, shown.id) == (params["chat_id"], params["message_id"]):
                return shown
        raise Refused(400, f"Bad Request: message to {verb} not found")

    def _edit(self, shown, content):
        if vars(shown) | content == vars(shown):
            raise Refused(400, "Bad Request: message is not modified")
        shown.versions.append(shown.text)
        vars(shown).update(content)


def _content(params):
    text, entities = params.get("text", ""), json.loads(params.get("entities", "[]"))
    units = len(text.encode("utf-16-le")) // 2
    if not text.strip() or units > 4096:
        raise Refused(400, "Bad Request: message is empty or too long")
    if any(e["offset"] + e["length"] > units or e["length"] < 1 for e in entities):
        raise Refused(400, "Bad Request: can't parse entities: an entity is out of range")
    rows = json.loads(params.get("reply_markup", "{}")).get("inline_keyboard", ())
    buttons = {key["text"]: key["callback_data"] for row in rows for key in row}
    if not all(0 < len(key["callback_data"].encode()) <= 64 for row in rows for key in row):
        raise Refused(400, "Bad Request: BUTTON_DATA_INVALID")
    return {"text": text, "entities": entities, "buttons": buttons}
