"""Slack's Web API and Socket Mode: envelopes, retries, threads, history, files and faults."""

import json
import math
import time
from collections import defaultdict
from contextlib import aclosing

from aiohttp import web

from channels.slack import SCOPES
from tests.fakes.platform import DROP, Refused, Shown, Socket, SocketPlatform, spec, units

TOKEN, APP_TOKEN = "xoxb-slack-secret", "xapp-slack-secret"
ME = {"user": "the_bot", "user_id": "UBOT", "bot_id": "BBOT", "team_id": "T1"}
PAGE = 15
ANCIENT = ".000000"  # ends the timestamp of a thread that a test names by a plain number


class FakeSlack(SocketPlatform):
    """A top-level mention is answered in the thread that `say` returns."""

    SEND = "chat.postMessage"
    # Calls a minute for the whole workspace, each method apart: Slack's tier 3.
    LIMITS = dict.fromkeys(("conversations.history", "conversations.replies", "chat.update"), 50)

    def __init__(self, now=time.time, token=TOKEN):
        super().__init__(now)
        self.config = {"bot_token": token, "app_token": APP_TOKEN}
        self.scopes = set(SCOPES)
        self.zones = {}  # by user
        self.not_joined = set()  # chats
        self.unacknowledged = {}  # sent again on the next connection, unless a test clears it
        self.replies = []  # what acknowledgements carried
        self.envelopes = []
        self.grid = False  # Enterprise Grid sends each download on to a second address.
        self.files_origin = ""  # that address's server, if it is not this one
        self.limited = []  # the method of each call that went over its limit
        self._recent = defaultdict(list)  # by method: when it was called
        self._described = {}  # files, by id
        self._token = token
        self._last_microsecond = 0

    async def __aenter__(self):
        await super().__aenter__()
        self.config["api_url"] = f"{self.url}/api/"
        self.socket_url = self.url.replace("http", "ws") + "/socket"
        return self

    @property
    def quiet(self):
        return not self.unacknowledged and super().quiet

    def address(self, chat, thread=None):
        """What follows the channel's name in the gateway's address."""
        return _channel(chat) + (f":{_ts(thread)}" if thread else "")

    def say(self, chat, user, text, *, thread=None, mention=False, reply_to=None, **fields):
        """`reply_to` is the text of a stranger's message, which Slack shows as shared."""
        text = text.replace("&", "&amp;")
        text = f"<@{ME['user_id']}> {text}" if mention else text
        if reply_to:
            fields["attachments"] = [{"is_share": True, "is_msg_unfurl": True, "text": reply_to}]
        message = self._post(chat, thread, user=user, text=text, **fields)
        if mention and chat.startswith("-"):
            self.event(message | {"type": "app_mention", "channel": _channel(chat)})
        return message["ts"]

    def upload(self, kind, data, name=None, media_type=None, connect=False):
        """The fields of a message that carries this file. Over Slack Connect, only its id."""
        self._files[file := f"F{next(self._ids)}"] = data
        usual = {"photo": "image/jpeg", "voice": "audio/mp4", "video": "video/mp4"}
        described = self._describe(file, name or kind, media_type or usual.get(kind, ""))
        bare = {"id": file, "mode": "file_access", "file_access": "check_file_info"}
        return {"subtype": "file_share", "files": [bare if connect else described]}

    def _describe(self, file, name, media_type=""):
        self._described[file] = {
            "id": file,
            "name": name,
            "title": name,
            "mimetype": media_type,
            "size": len(self._files[file]),
            "url_private": f"{self.url}/files-pri/{file}",
            "url_private_download": f"{self.url}/files-pri/{file}/download",
        }
        return self._described[file]

    def command(self, chat, user, text):
        """Type `/agent remind ...`, given `/remind ...`."""
        payload = {"command": "/agent", "text": text.removeprefix("/"), "user_id": user}
        payload |= {"channel_id": _channel(chat), "trigger_id": f"trigger{next(self._ids)}"}
        self.offer("slash_commands", payload | {"team_id": ME["team_id"]})

    def press(self, shown, user, command):
        action = {"type": "button", "action_id": "button0", "value": command}
        payload = {"type": "block_actions", "actions": [action | {"action_ts": self._stamp()}]}
        payload |= {"user": {"id": user}, "team": {"id": ME["team_id"]}}
        payload |= {
            "channel": {"id": _channel(shown.chat)},
            "message": self._messages[shown.id][-1],
        }
        self.offer("interactive", payload)

    def edit(self, chat, user, key, text):
        changed = {"text": text, "edited": {"user": user, "ts": self._stamp()}}
        event = {"type": "message", "subtype": "message_changed", "channel": _channel(chat)}
        self.event(event | {"ts": self._stamp(), "message": self._messages[key][-1] | changed})

    def event(self, event):
        payload = {"type": "event_callback", "team_id": ME["team_id"], "event": event}
        self.offer("events_api", payload | {"event_id": f"Ev{next(self._ids)}"})

    def offer(self, kind, payload):
        envelope = {"type": kind, "payload": payload, "envelope_id": f"e{next(self._ids)}"}
        self.envelopes.append(envelope)
        self.unacknowledged[envelope["envelope_id"]] = envelope
        if self._socket:
            self._socket.send(envelope)

    def refresh(self):
        """Ask for a new connection, as Slack does every few hours."""
        self._socket.send({"type": "disconnect", "reason": "refresh_requested"})

    def _stamp(self):
        self._last_microsecond = max(self._last_microsecond, int(self.now() * 1e6)) + 1
        return "{}.{:06}".format(*divmod(self._last_microsecond, 10**6))

    def _post(self, chat, thread, **fields):
        message = {"type": "message", "ts": self._stamp()} | fields
        if thread:
            message["thread_ts"] = _ts(thread)
            if thread in self._messages:
                root = self._messages[thread][-1]
                root |= {"thread_ts": thread, "reply_count": root.get("reply_count", 0) + 1}
                root["latest_reply"] = message["ts"]
                message["parent_user_id"] = root.get("user")
        self.event(message | {"channel": _channel(chat)})
        return self._keep(message["ts"], chat, thread, message)

    async def _serve_socket(self, request):
        self.connections += 1
        self._socket = socket = Socket()
        for frame in ({"type": "hello"}, *self.unacknowledged.values()):
            socket.send(frame)
        try:
            async with aclosing(socket.frames(request)) as frames:
                async for frame in frames:
                    self.unacknowledged.pop(frame["envelope_id"], None)
                    self.replies += [frame["payload"]["text"]] if frame.get("payload") else []
        finally:
            if self._socket is socket:
                self._socket = None
        return socket.wire

    async def handle(self, request):
        _, area, *rest = request.path.split("/")
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if area == "socket":
            return await self._serve_socket(request)
        if area == "upload":
            self._files[rest[0]] = await request.read()
            return web.Response(text="OK")
        if area.startswith("files-"):
            return self._download(request, token, area, *rest)
        if not area:
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        return await self._call(request, rest[0], token)

    def _download(self, request, token, area, file, download=None):
        if token != self._token or "files:read" not in self.scopes:
            raise web.HTTPFound(f"/?redir={request.path}")
        if not download and self._described[file]["mimetype"] == "application/pdf":
            raise web.HTTPFound("/")  # a page, in place of the file
        if self.grid and area == "files-pri":
            raise web.HTTPFound(f"{self.files_origin}/files-origin/{file}/download")
        return web.Response(body=self._files[file])

    def _count(self, method):
        if most := self.LIMITS.get(method):
            recent = self._recent[method] = [t for t in self._recent[method] if t > self.now() - 60]
            if len(recent) >= most:
                self.limited.append(method)
                raise Refused(
                    429, "ratelimited", retry_after=math.ceil(recent[0] + 60 - self.now())
                )
            recent.append(self.now())

    async def _call(self, request, method, token):
        is_json = request.content_type == "application/json" and request.can_read_body
        params = dict(request.query) | dict(await (request.json() if is_json else request.post()))
        self.calls.append((method, params))
        self.violations += _violations(method, params)
        try:
            if token != (APP_TOKEN if method == "apps.connections.open" else self._token):
                raise Refused(200, "invalid_auth")
            self._count(method)
            fault = await self._meet_fault(method)
            result = self._answer(method, params)
            if fault is DROP and request.transport:  # The caller may have been killed.
                request.transport.abort()
            headers = {"x-oauth-scopes": ",".join(sorted(self.scopes))}
            return web.json_response({"ok": True} | result, headers=headers)
        except Refused as refusal:
            if refusal.status >= 500:
                return web.Response(text="<html>", content_type="text/html", status=refusal.status)
            headers = {"Retry-After": str(refusal.parameters.get("retry_after", 1))}
            body = {"ok": False, "error": refusal.description}
            return web.json_response(body, status=refusal.status, headers=headers)

    def _answer(self, method, params):
        chat = _chat(params.get("channel") or params.get("channel_id") or "")
        thread = params.get("thread_ts", "").removesuffix(ANCIENT) or None
        if chat in self.not_joined:
            raise Refused(200, "channel_not_found")
        match method:
            case "auth.test":
                return ME
            case "apps.connections.open":
                return {"url": self.socket_url}
            case "users.info":
                user = params["user"]
                return {"user": {"real_name": f"User{user}", "tz": self.zones.get(user)}}
            case "users.conversations":
                chats = {_channel(chat) for _, chat, *_ in self._messages.values()}
                return _page("channels", [{"id": chat} for chat in sorted(chats)], params)
            case "conversations.open":
                return {"channel": {"id": _channel(params["users"].removeprefix("U"))}}
            case "conversations.info":
                return {"channel": {"is_member" if chat.startswith("-") else "is_im": True}}
            case "files.info":
                if params["file"] not in self._described:
                    raise Refused(200, "file_not_found")
                return {"file": self._described[params["file"]]}
            case "conversations.history" | "conversations.replies":
                return self._read(chat, params)
            case "chat.postMessage":
                return {"ts": self._show(chat, thread, *_content(params, 40_000), params).id}
            case "chat.update":
                text, buttons = _content(params, 4000)
                if params.get("parse") != "none":  # An edit is otherwise taken as typed text.
                    text = text.replace("<", "&lt;").replace(">", "&gt;")
                self._replace(self._find(params), text, buttons)
            case "chat.delete":
                self._remove(self._find(params))
            case "files.getUploadURLExternal":
                file = f"F{next(self._ids)}"
                return {"file_id": file, "upload_url": f"{self.url}/upload/{file}"}
            case "files.completeUploadExternal":
                (file,) = json.loads(params["files"])
                files = [self._describe(file["id"], file["title"])]
                shown = self._show(chat, thread, "", {}, {}, files=files)
                shown.file = file["title"], self._files[file["id"]]
                return {"files": [file]}
            case _ if method != "assistant.threads.setStatus":
                raise Refused(404, "unknown_method")
        return {}

    def _show(self, chat, thread, text, buttons, params, **fields):
        fields |= {"user": ME["user_id"], "bot_id": ME["bot_id"]}
        message = self._post(chat, thread, text=text, metadata=params.get("metadata"), **fields)
        self.shown.append(Shown(message["ts"], chat, thread, text, buttons))
        return self.shown[-1]

    def _find(self, params):
        if shown := self._ours(params["ts"]):
            return shown
        raise Refused(200, "message_not_found")

    def _read(self, chat, params):
        thread = params.get("ts", "").removesuffix(ANCIENT) or None
        oldest = float(params.get("oldest", 0))
        found = [m for m in self._history(chat, thread) if float(m["ts"]) > oldest]
        if latest := float(params.get("latest", 0)):
            found = [m for m in found if float(m["ts"]) <= latest]
            found = [m for m in found if params.get("inclusive") or float(m["ts"]) < latest]
        if thread:  # Its first message leads, however old.
            root = {"ts": params["ts"], "user": "77", "text": ""}
            found.insert(0, self._messages.get(thread, [root])[-1])
        else:
            found.reverse()
            if params.get("cursor"):  # It names a message, so newer ones shift nothing.
                found = [m for m in found if m["ts"] <= params["cursor"]]
        if not params.get("include_all_metadata"):
            found = [message | {"metadata": None} for message in found]
        if thread:
            return _page("messages", found, params)
        page = _page("messages", found, params | {"cursor": 0})
        rest = found[len(page["messages"]) :]
        return page | {"response_metadata": {"next_cursor": rest[0]["ts"] if rest else ""}}


def _channel(chat):
    return f"C{chat[1:]}" if chat.startswith("-") else f"D{chat}"


def _chat(channel):
    return f"-{channel[1:]}" if channel.startswith("C") else channel[1:]


def _ts(thread):
    return thread if "." in thread else thread + ANCIENT


def _page(field, items, params):
    start = int(params.get("cursor", 0))
    end = start + min(PAGE, int(params.get("limit", PAGE)))
    cursor = str(end) if end < len(items) else ""
    return {field: items[start:end], "response_metadata": {"next_cursor": cursor}}


def _content(params, limit):
    text, blocks = params.get("text", ""), params.get("blocks", ())
    if not text.strip():
        raise Refused(200, "no_text")
    if units(text) > limit:
        raise Refused(200, "msg_too_long")
    buttons = [button for block in blocks for button in block.get("elements", ())]
    too_long = any(units(block["text"]["text"]) > 3000 for block in blocks if "text" in block)
    fit = {
        button["action_id"]
        for button in buttons
        if 0 < len(button["text"]["text"]) <= 75 and 0 < len(button["value"]) <= 2000
    }
    if too_long or len(fit) < len(buttons) or len(buttons) > 25:
        raise Refused(200, "invalid_blocks")
    return text, {button["text"]["text"]: button["value"] for button in buttons}


def _violations(method, params):
    """Names only: the specification types arguments as a form would carry them."""
    if described := spec(f"slack-methods/{method}.json"):
        arguments, given = described["args"], {"token", *params}
        missing, unknown = set(arguments["required"]) - given, given - set(arguments["properties"])
        return [f"{method}: {name} is missing or unknown" for name in missing | unknown]
    return []
