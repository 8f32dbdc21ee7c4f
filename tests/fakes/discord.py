"""Discord's REST API and gateway: sessions, nonces, history, interactions, files and faults."""

import json
import math
import re
import time
from contextlib import aclosing
from datetime import UTC, datetime
from functools import cache, lru_cache

from aiohttp import web

from tests.fakes.platform import DROP, Refused, Shown, Socket, SocketPlatform, spec, units

TOKEN = "discord-secret"
ME = {"id": "4242", "username": "the_bot", "discriminator": "0", "avatar": None, "bot": True}
APPLICATION, SERVER, ROLE = "4243", "500", "501"
DIRECT, GROUP, THREAD = "7", "8", "9"  # the first digit of each kind of channel's id
EPOCH = 1420070400
NONCE_SECONDS = 180
SUPPRESS_NOTIFICATIONS = 1 << 12
CONTENT_INTENT, CONTENT_GRANTED = 1 << 15, 1 << 19

MESSAGES = "/channels/{channel_id}/messages"
ORIGINAL = "/webhooks/{webhook_id}/{webhook_token}/messages/@original"
ROUTES = {
    "me": ("GET", "/users/@me"),
    "application": ("GET", "/oauth2/applications/@me"),
    "gateway": ("GET", "/gateway"),
    "commands": ("PUT", "/applications/{application_id}/commands"),
    "channel": ("GET", "/channels/{channel_id}"),
    "member": ("GET", "/guilds/{guild_id}/members/{user_id}"),
    "user": ("GET", "/users/{user_id}"),
    "open": ("POST", "/users/@me/channels"),
    "typing": ("POST", "/channels/{channel_id}/typing"),
    "send": ("POST", MESSAGES),
    "history": ("GET", MESSAGES),
    "message": ("GET", MESSAGES + "/{message_id}"),
    "edit": ("PATCH", MESSAGES + "/{message_id}"),
    "delete": ("DELETE", MESSAGES + "/{message_id}"),
    "callback": ("POST", "/interactions/{interaction_id}/{interaction_token}/callback"),
    "answer": ("PATCH", ORIGINAL),
    "withdraw": ("DELETE", ORIGINAL),
}


class FakeDiscord(SocketPlatform):
    """Faults name a key of ROUTES. Threads have numbers that are unique across chats."""

    SEND = "send"

    def __init__(self, now=time.time, token=TOKEN):
        super().__init__(now)
        self.config = {"token": token}
        self.flags = CONTENT_GRANTED  # what the application says of itself
        self.content_granted = True  # what the gateway enforces
        self.identified = []  # the intents of each IDENTIFY
        self.commands = []
        self.thinking = {}  # interaction token: where its deferral shows
        self.deleted = set()  # channel ids
        self.private = set()  # threads, as tests name them
        self.forums = set()  # chats
        self.nicknames = {}  # by user, in the server
        self.titles = {}  # thread: (its name, who made it)
        # Calls to a route and channel in a window. Discord's 5 would stop a test that keeps still.
        self.limit, self.window = 50, 5
        self.over_limit = 0
        self._windows = {}
        self._starters = {}  # (channel id, thread's id): message
        self._token = token
        self._channels = {}  # id: (chat, thread)
        self._nonces = {}
        self._interactions = {}
        self._session = None  # its events, for a client that resumes
        self._signature = 0

    async def __aenter__(self):
        await super().__aenter__()
        self._gateway = self.url.replace("http", "ws") + "/socket"
        self.config |= {"api_url": f"{self.url}/api/v10", "gateway_url": self._gateway}
        return self

    def address(self, chat, thread=None):
        """What follows the channel's name in the gateway's address."""
        return self._channel_id(chat) + (f":{self._channel_id(chat, thread)}" if thread else "")

    def say(self, chat, user, text, *, thread=None, mention=False, reply_to=None, **fields):
        """`reply_to` is a Shown of ours, or the text of a stranger's message.

        `written_at` dates it. Other fields are Discord's own.
        """
        text = f"<@{ME['id']}> {text}" if mention else text
        if reply_to:
            ours = isinstance(reply_to, Shown)
            author, content = (ME, reply_to.text) if ours else (_user("77"), reply_to)
            replied = self._message(chat, thread, author=author, content=content)
            replied |= {"id": reply_to.id} if ours else {}
            fields |= {"type": 19, "referenced_message": replied}
        fields = {"author": _user(user), "mentions": [ME] if mention else []} | fields
        return self._post(chat, thread, content=text, **fields)["id"]

    def earlier(self, chat, user, text, **fields):
        """A message that the bot did not hear arrive."""
        message = self._message(chat, None, **{"author": _user(user), "content": text} | fields)
        return self._keep(message["id"], chat, "earlier", message)

    def start_thread(self, chat, thread, message):
        """Its first message has the thread's id, and lies in the parent unless that is a forum."""
        key = self._channel_id(chat, thread)
        holder = key if chat in self.forums else self._channel_id(chat)
        self._starters[holder, key] = message | {"id": key, "channel_id": holder}

    def upload(self, kind, data, name=None, media_type=None):
        """The fields of a message that carries this file."""
        self._files[file := str(next(self._ids))] = data
        usual = {"photo": "image/jpeg", "voice": "audio/ogg", "video": "video/mp4"}
        described = {"filename": name or kind, "content_type": media_type or usual.get(kind, "")}
        url = f"{self.url}/attachments/{file}?signature={self._signature}"
        return {"attachments": [{"id": file, "size": len(data), "url": url, **described}]}

    def command(self, chat, user, text, *, thread=None):
        """Pick a slash command from the menu."""
        name, _, words = text.removeprefix("/").partition(" ")
        assert name in [command["name"] for command in self.commands]
        options = [{"name": "text", "type": 3, "value": words}] if words else []
        self._interact(chat, thread, user, type=2, data={"name": name, "options": options})

    def press(self, shown, user, command):
        data = {"custom_id": command, "component_type": 2}
        self._interact(shown.chat, shown.thread, user, type=3, data=data, message={"id": shown.id})

    def edit(self, chat, user, key, text):
        at = datetime.fromtimestamp(self.now(), UTC).isoformat()
        changed = {"content": text, "edited_timestamp": at}
        self._dispatch("MESSAGE_UPDATE", self._messages[key][-1] | changed)

    def expire_nonces(self):
        self._nonces.clear()

    def expire_links(self):
        self._signature += 1

    def expire_session(self):
        self._session = None

    def _channel_id(self, chat, thread=None):
        kind = THREAD if thread else GROUP if chat.startswith("-") else DIRECT
        self._channels[channel := kind + (thread or chat).lstrip("-").zfill(6)] = chat, thread
        return channel

    def _place(self, channel_id):
        if channel_id in self.deleted or channel_id[0] not in (DIRECT, GROUP, THREAD):
            raise Refused(404, "Unknown Channel", code=10003)
        chat = "-" * (channel_id[0] == GROUP) + channel_id[1:].lstrip("0")
        return self._channels.get(channel_id, (chat, None))

    def _described(self, chat, thread):
        ids = [key for key, (_, *place, _) in self._messages.items() if place == [chat, thread]]
        kind = 15 if chat in self.forums else 0 if chat.startswith("-") else 1
        return dict(zip(("name", "owner_id"), self.titles.get(thread, ()), strict=False)) | {
            "id": self._channel_id(chat, thread),
            "type": 12 if thread in self.private else 11 if thread else kind,
            "parent_id": self._channel_id(chat) if thread else "600",  # a category
            "last_message_id": ids[-1] if ids else None,
        }

    def _snowflake(self, at=None):
        return str((int(((at or self.now()) - EPOCH) * 1000) << 22) + next(self._ids))

    def _message(self, chat, thread, written_at=None, **fields):
        message = {"id": self._snowflake(written_at), "channel_id": self._channel_id(chat, thread)}
        stamp = datetime.fromtimestamp(written_at or self.now(), UTC).isoformat()
        return message | {"type": 0, "attachments": [], "embeds": [], "timestamp": stamp} | fields

    def _post(self, chat, thread, **fields):
        message = self._message(chat, thread, **fields)
        self._keep(message["id"], chat, thread, message)
        self._dispatch("MESSAGE_CREATE", self._visible(message) | _server_of(chat))
        return message

    def _visible(self, message):
        allowed = self.identified and self.identified[-1] & CONTENT_INTENT
        for_us = ME in (message["author"], *message.get("mentions", ()))
        is_direct = message["channel_id"][0] == DIRECT
        return message if allowed or for_us or is_direct else message | {"content": ""}

    def _interact(self, chat, thread, user, **fields):
        key = self._snowflake()
        self._interactions[token := f"token{key}"] = {"place": (chat, thread)}
        who = {"member": {"user": _user(user)}} if _server_of(chat) else {"user": _user(user)}
        fields |= {"id": key, "token": token, "application_id": APPLICATION, **who}
        channel = self._described(chat, thread)
        self._dispatch("INTERACTION_CREATE", fields | {"channel": channel} | _server_of(chat))

    def _dispatch(self, name, data):
        if self._session is not None:
            self._session.append({"op": 0, "t": name, "s": len(self._session) + 1, "d": data})
            if self._socket:
                self._socket.send(self._session[-1])

    async def _serve_socket(self, request):
        self.connections += 1
        socket = Socket()
        socket.send({"op": 10, "d": {"heartbeat_interval": 41250}})
        try:
            async with aclosing(socket.frames(request)) as frames:
                async for frame in frames:
                    self._hear(socket, frame["op"], frame["d"])
        finally:
            if self._socket is socket:
                self._socket = None
        return socket.wire

    def _hear(self, socket, op, data):
        if op == 1:
            socket.send({"op": 11})
        elif data["token"] != self._token:
            socket.send(4004)
        elif op == 2:
            self._identify(socket, data["intents"])
        elif self._session is None:
            socket.send({"op": 9, "d": False})
        else:
            self._socket = socket
            for event in self._session[data["seq"] :]:
                socket.send(event)
            self._dispatch("RESUMED", {})

    def _identify(self, socket, intents):
        self.identified.append(intents)
        if intents & CONTENT_INTENT and not self.content_granted:
            socket.send(4014)
            return
        self._socket, self._session = socket, []
        ready = {"user": ME, "guilds": [{"id": SERVER, "unavailable": True}], "session_id": "s"}
        self._dispatch("READY", ready | {"resume_gateway_url": self._gateway})
        places = [place for place in self._channels.values() if _server_of(place[0])]
        server = {
            "id": SERVER,
            "roles": [{"id": ROLE, "tags": {"bot_id": ME["id"]}}],
            "channels": [self._described(*place) for place in places if not place[1]],
            "threads": [self._described(*place) for place in places if place[1]],
        }
        self._dispatch("GUILD_CREATE", server)

    async def handle(self, request):
        if request.path == "/socket":
            return await self._serve_socket(request)
        if request.path.startswith("/attachments/"):
            fresh = request.query["signature"] == str(self._signature)
            content = self._files[request.path.rpartition("/")[2]]
            return web.Response(body=content) if fresh else web.Response(status=404)
        headers = {}
        try:
            name, ids = _route(request)
            body = await _body(request)
            self.calls.append((name, body))
            self.violations += _violations(name, json.dumps(body, default=repr))
            if request.headers.get("Authorization") != f"Bot {self._token}":
                raise Refused(401, "401: Unauthorized")
            fault = await self._meet_fault(name)
            self._count(name, ids, headers)
            place = self._place(ids.pop("channel_id")) if "channel_id" in ids else ()
            result = getattr(self, f"_on_{name}")(body, *place, *ids.values())
            if fault is DROP and request.transport:  # The caller may have been killed.
                request.transport.abort()
            response = web.Response(status=204) if result is None else _json(result)
        except Refused as refusal:
            response = _json({"message": refusal.description} | refusal.parameters, refusal.status)
        response.headers.update(headers)
        return response

    def _count(self, name, ids, headers):
        """Each route has a window for each channel or interaction, told of on every reply."""
        key, now = (name, ids.get("channel_id"), ids.get("webhook_token")), self.now()
        ends, used = self._windows.get(key, (0, 0))
        if not ends - self.window <= now < ends:
            ends, used = now + self.window, 0
        self._windows[key] = ends, used + 1
        if name == "callback":
            return
        left = math.ceil((ends - now) * 1000) / 1000
        told = {"Limit": self.limit, "Remaining": max(0, self.limit - used - 1), "Bucket": name}
        told |= {"Reset": f"{ends:.3f}", "Reset-After": f"{left:.3f}"}
        headers |= {f"X-RateLimit-{field}": str(value) for field, value in told.items()}
        if used >= self.limit:
            self.over_limit += 1
            headers |= {"Retry-After": str(math.ceil(left)), "X-RateLimit-Scope": "user"}
            raise Refused(429, "You are being rate limited.", retry_after=left)

    def _on_me(self, _):
        return ME

    def _on_application(self, _):
        return {"id": APPLICATION, "name": "Bot", "flags": self.flags}

    def _on_gateway(self, _):
        return {"url": self._gateway}

    def _on_member(self, _, server, user):
        return {"user": _user(user), "nick": self.nicknames.get(user)}

    def _on_user(self, _, user):
        return _user(user)

    def _on_commands(self, body, _):
        names = [command["name"] for command in body]
        if len(names) > 100 or not all(re.fullmatch(r"[\w-]{1,32}", n) for n in names):
            raise Refused(400, "Invalid Form Body", code=50035)
        self.commands = body
        return body

    def _on_channel(self, _, chat, thread):
        return self._described(chat, thread)

    def _on_open(self, body):
        return self._described(body["recipient_id"], None)

    def _on_typing(self, *_):
        return None

    def _on_send(self, body, chat, thread):
        sent_at, earlier = self._nonces.get(body.get("nonce"), (0, None))
        if body.get("enforce_nonce") and self.now() - sent_at < NONCE_SECONDS:
            return earlier
        file, (text, buttons) = body.get("file"), _content(body)
        if file and len(file[1]) > 10 << 20:
            raise Refused(413, "Request entity too large", code=40005)
        files = [{"filename": re.sub(r"[^\w.-]", "", file[0].replace(" ", "_"))}] if file else []
        message = self._post(chat, thread, author=ME, content=text.strip(), attachments=files)
        self._nonces[body.get("nonce")] = self.now(), message  # History does not show it.
        silent = bool(body.get("flags", 0) & SUPPRESS_NOTIFICATIONS)
        shown = Shown(message["id"], chat, thread, text, buttons, file=file, silent=silent)
        self.shown.append(shown)
        return message

    def _on_history(self, query, chat, thread):
        later = [m for m in self._history(chat, thread) if int(m["id"]) > int(query["after"])]
        return [self._visible(m) for m in reversed(later[: min(100, int(query["limit"]))])]

    def _on_message(self, _, chat, thread, key):
        found = self._starters.get((self._channel_id(chat, thread), key))
        if not found and key not in self._messages:
            raise Refused(404, "Unknown Message", code=10008)
        text = json.dumps(found or self._messages[key][-1])
        return json.loads(re.sub(r"signature=\d+", f"signature={self._signature}", text))

    def _on_edit(self, body, chat, thread, key):
        if body.get("flags", 0) & SUPPRESS_NOTIFICATIONS:
            self.violations.append("edit: only a new message can be silent")
        self._replace(self._find(key), *_content(body))
        self._messages[key][-1]["content"] = body["content"]
        return self._messages[key][-1]

    def _on_delete(self, _, chat, thread, key):
        self._remove(self._find(key))

    def _find(self, key):
        if shown := self._ours(key):
            return shown
        raise Refused(404, "Unknown Message", code=10008)

    def _on_callback(self, body, _, token):
        self._interactions[token]["acknowledged"] = True
        if body["type"] == 5:
            self.thinking[token] = self._interactions[token]["place"]

    def _on_answer(self, body, _, token):
        interaction = self._interactions[token]
        if "acknowledged" not in interaction:
            raise Refused(404, "Unknown Webhook", code=10015)
        if self.thinking.pop(token, None):
            interaction["answer"] = self._on_send(body, *interaction["place"])
        return interaction["answer"]

    def _on_withdraw(self, _, application, token):
        del self.thinking[token]


def _user(user):
    return {"id": user, "username": f"user{user}", "global_name": f"User{user}"}


def _server_of(chat):
    return {"guild_id": SERVER} if chat.startswith("-") else {}


def _json(body, status=200):
    """discord.py takes no charset, and trusts a 429 only with Via."""
    headers = {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def _route(request):
    for name, (verb, path) in ROUTES.items():
        pattern = "/api/v10" + re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", path)
        if verb == request.method and (match := re.fullmatch(pattern, request.path)):
            return name, match.groupdict()
    raise Refused(404, "404: Not Found")


async def _body(request):
    if request.content_type != "multipart/form-data":
        return await request.json() if request.can_read_body else dict(request.query)
    form = await request.post()
    with (file := form["files[0]"]).file:
        return json.loads(form["payload_json"]) | {"file": (file.filename, file.file.read())}


def _content(body):
    text, rows = body.get("content", ""), [row["components"] for row in body.get("components", ())]
    if not text.strip() and "file" not in body:
        raise Refused(400, "Cannot send an empty message", code=50006)
    too_many = len(rows) > 5 or any(len(row) > 5 for row in rows)
    buttons = [(button["label"], button["custom_id"]) for row in rows for button in row]
    fit = {data for label, data in buttons if 0 < len(label) <= 80 and 0 < len(data) <= 100}
    too_long = units(text) > 2000 or len(body.get("nonce", "")) > 25
    if too_long or too_many or len(fit) < len(buttons):  # Two buttons may not share an id.
        raise Refused(400, "Invalid Form Body", code=50035)
    return text, dict(buttons)


@lru_cache(maxsize=256)  # Every start sends the same command menu, which is slow to check.
def _violations(name, body):
    validator = _validator(name)
    errors = validator.iter_errors(json.loads(body)) if validator else ()
    return [f"{name}: {error.message}" for error in errors]


@cache
def _validator(name):
    if api := spec("discord-openapi.json"):
        from jsonschema import Draft202012Validator

        verb, path = ROUTES[name]
        if request := api["paths"][path][verb.lower()].get("requestBody"):
            schema = request["content"]["application/json"]["schema"]
            return Draft202012Validator(schema | {"components": api["components"]})
    return None
