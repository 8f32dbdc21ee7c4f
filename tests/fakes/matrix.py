"""A homeserver's plain rooms, for the contract suite. tests/integration has a real one."""

import asyncio
import time
from contextlib import suppress

from aiohttp import web

from tests.fakes.platform import DROP, FakePlatform, Refused, Shown
from tests.fakes.server import until

TOKEN, ME = "matrix-secret", "@the_bot:fake.test"
CODES = {401: "M_UNKNOWN_TOKEN", 403: "M_FORBIDDEN", 404: "M_NOT_FOUND", 429: "M_LIMIT_EXCEEDED"}
MEMBER = "m.room.member"
IN_A_SYNC = 3  # events of a room; the rest is left to /messages
TRANSACTIONS_KEPT = 1800
BURST, INTERVAL = 10, 5  # Synapse's default limit on events


def user_id(user):
    return f"@{user}:fake.test"


class FakeMatrix(FakePlatform):
    """A negative chat is a group. The bot is invited to a room when someone first writes there."""

    SEND = "m.room.message"

    def __init__(self, now=time.time):
        super().__init__(now)
        self.violations = []
        self._events = []  # of all rooms; a token is a position here
        self.transactions, self._reactions, self._roots = {}, {}, {}
        self._waiting_at, self._arrived = None, asyncio.Event()
        # How servers differ. Conduit and its forks read on past a sync token given as `to`.
        self.heeds_to, self.hidden, self.also = True, set(), lambda rooms: None
        self.is_limited, self._full_at = False, 0
        self.broken = set()  # of (room, method), which answer 500
        self.counts = {"device_one_time_keys_count": {"signed_curve25519": 50}}

    async def __aenter__(self):
        await super().__aenter__()
        self.config = {"api_url": self.url, "token": TOKEN}
        return self

    @property
    def quiet(self):
        return self._waiting_at == len(self._events)

    def address(self, chat):
        if not chat.startswith("-"):
            return user_id(chat)
        return self._room(chat, "1")

    def say(self, chat, user, text, *, thread=None, mention=False, reply_to=None, **fields):
        room, content, relation = self._room(chat, user), {"msgtype": "m.text", "body": text}, {}
        if mention:
            pill = f'<a href="https://matrix.to/#/{ME}">The Bot</a>'
            content |= {"body": f"The Bot: {text}", "formatted_body": f"{pill}: {text}"}
        if thread:
            if (room, thread) not in self._roots:
                self._roots[room, thread] = self.add(room, "1", {"msgtype": "m.text", "body": "."})
            relation = {"rel_type": "m.thread", "event_id": self._roots[room, thread]}
        if isinstance(reply_to, Shown):
            relation["m.in_reply_to"] = {"event_id": reply_to.id}
        elif reply_to:  # It is from before, so no sync shows it.
            quoted = self.add(room, ME, {"msgtype": "m.text", "body": reply_to})
            relation["m.in_reply_to"] = {"event_id": quoted}
        self.add(room, user, content | fields | ({"m.relates_to": relation} if relation else {}))

    def edit(self, chat, user, key, text):
        new = {"m.new_content": {"msgtype": "m.text", "body": text}}
        relation = {"m.relates_to": {"rel_type": "m.replace", "event_id": key}}
        self.add(self._room(chat, user), user, {"body": f"* {text}"} | new | relation)

    def upload(self, kind, data, name=None, media_type=None):
        self._files[key := str(next(self._ids))] = data
        usual = {"photo": ("m.image", "image/jpeg"), "video": ("m.video", "video/mp4")}
        sort, media_type = usual.get(kind, ("m.file", media_type))
        info = {"mimetype": media_type, "size": len(data)}
        url = f"mxc://fake.test/{key}"
        return {"msgtype": sort, "filename": name or kind, "url": url, "info": info}

    def press(self, shown, user, label):
        relation = {"rel_type": "m.annotation", "event_id": shown.id, "key": label}
        self.add(self._room(shown.chat, user), user, {"m.relates_to": relation}, "m.reaction")

    def mute(self):
        self._arrived.set()
        return self.stall("sync")

    def invite(self, chat, user):
        room = f"!{chat}:fake.test"
        self.add(room, user, {"membership": "join"}, MEMBER, state_key=user_id(user))
        invitation = {"membership": "invite", "is_direct": not str(chat).startswith("-")}
        return self.add(room, user, invitation, MEMBER, state_key=ME)

    def _room(self, chat, user):
        if not self._of(room := f"!{chat}:fake.test"):
            self.invite(chat, user)
        return room

    def add(self, room, user, content, kind="m.room.message", **more):
        event = {"type": kind, "content": content, "room_id": room, **more}
        event |= {"sender": user if user == ME else user_id(user)}
        event |= {"event_id": f"${len(self._events)}", "origin_server_ts": int(self.now() * 1000)}
        self._events.append(event)
        self._arrived.set()
        return event["event_id"]

    def _of(self, room, start=0, end=None):
        return [event for event in self._events[start:end] if event["room_id"] == room]

    def _visible(self, room, start, end=None):
        return [e for e in self._of(room, start, end) if e["event_id"] not in self.hidden]

    async def handle(self, request):
        path = request.path.split("/")[4:]
        method = path[3] if path[2:3] == ["send"] else path[2] if path[0] == "rooms" else path[0]
        is_json = request.content_type == "application/json"
        body = await request.json() if is_json else await request.read()
        self.calls.append((method, body))
        try:
            if request.headers.get("Authorization") != f"Bearer {TOKEN}":
                raise Refused(401, "Invalid access token passed.")
            if method == "media":
                return web.Response(body=self._files[path[-1]])
            fault = await self._meet_fault(method)
            if method == "sync":
                return web.json_response(await self._sync(request.query))
            if (*path[1:2], method) in self.broken:
                raise Refused(500, "Internal server error")
            if self.is_limited and path[2:3] in (["send"], ["redact"]):
                self._count_event()
            if method == "createRoom":
                return web.json_response({"room_id": await self._create(*body["invite"])})
            result = self._answer(path, body, request.query)
            if fault is DROP:
                request.transport.abort()
            return web.json_response(result)
        except Refused as refusal:
            said = {"errcode": CODES.get(refusal.status, "M_UNKNOWN"), "error": refusal.description}
            said["retry_after_ms"] = refusal.parameters.get("retry_after", 0) * 1000
            return web.json_response(said, status=refusal.status)

    def _count_event(self):
        owed = max(self._full_at - self.now(), 0)
        if (wait := owed - (BURST - 1) * INTERVAL) > 0:
            raise Refused(429, "Too Many Requests", retry_after=wait)
        self._full_at = self.now() + owed + INTERVAL

    async def _create(self, person):
        """As on Synapse, a sync sees the room before the invitation. Its chat is `new`."""
        self.add(room := "!new:fake.test", ME, {"membership": "join"}, MEMBER, state_key=ME)
        await until(lambda: self.quiet)
        self.add(room, ME, {"membership": "invite"}, MEMBER, state_key=person)
        return room

    def _state(self, room):
        return {(e["type"], e["state_key"]): e for e in self._of(room) if "state_key" in e}

    async def _sync(self, query):
        since = int(query.get("since", 0))
        if since == len(self._events) and int(query["timeout"]):
            self._arrived.clear()
            self._waiting_at = since
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._arrived.wait(), int(query["timeout"]) / 1000)
            finally:
                self._waiting_at = None
            await self._meet_fault("sync")
        rooms = {"join": {}, "invite": {}}
        for room in {event["room_id"] for event in self._events[since:]}:
            ours = [event for event in self._of(room) if event.get("state_key") == ME]
            if ours[-1]["content"]["membership"] == "invite":
                rooms["invite"][room] = {"invite_state": {"events": ours}}
                continue
            news = self._visible(room, since)
            last = news[-IN_A_SYNC:]
            timeline = {"events": last, "limited": last != news}
            rooms["join"][room] = {"timeline": timeline | {"prev_batch": last[0]["event_id"][1:]}}
        self.also(rooms)
        return {"next_batch": str(len(self._events)), "rooms": rooms} | self.counts

    def _answer(self, path, body, query):
        match path:
            case "account", "whoami":
                return {"user_id": ME, "device_id": "DEVICE"}
            case "keys", *_:
                return {"device_keys": {}}
            case "profile", user:
                return {"displayname": f"User{user[1:].partition(':')[0]}"}
            case ["upload"]:
                self._files[key := str(next(self._ids))] = body
                return {"content_uri": f"mxc://fake.test/{key}"}
            case "rooms", room, "join":
                before = {"unsigned": {"prev_content": {"membership": "invite"}}}
                self.add(room, ME, {"membership": "join"}, MEMBER, state_key=ME, **before)
            case "rooms", room, "state":
                return list(self._state(room).values())
            case "rooms", room, "state", kind, key if (kind, key) in self._state(room):
                return self._state(room)[kind, key]["content"]
            case "rooms", _, "event", key:
                return self._events[int(key[1:])]
            case "rooms", room, "messages":
                end = int(query.get("from", len(self._events)))
                start = int(query.get("to", 0)) if self.heeds_to else 0
                page = self._visible(room, start, end)[::-1][:IN_A_SYNC]
                return {"chunk": page} | ({"end": page[-1]["event_id"][1:]} if page else {})
            case "rooms", room, "send", kind, transaction:
                at, key = self.transactions.get((room, transaction), (0, None))
                if at < self.now() - TRANSACTIONS_KEPT:
                    self._show(key := self.add(room, ME, body, kind), room, body)
                    self.transactions[room, transaction] = self.now(), key
                return {"event_id": key}
            case "rooms", _, "redact", key, _:
                self._events[int(key[1:])]["content"] = {}
                self.shown[:] = [shown for shown in self.shown if shown.id != key]
                if reaction := self._reactions.pop(key, None):
                    del reaction[0].buttons[reaction[1]]
                return {"event_id": f"$redacts{key[1:]}"}
            case "rooms", _, "typing" | "leave", *_:
                pass
            case _:
                raise Refused(404, "Not found")
        return {}

    def _show(self, key, room, content):
        relation = content.get("m.relates_to", {})
        target = next((s for s in self.shown if s.id == relation.get("event_id")), None)
        if relation.get("rel_type") == "m.annotation":
            target.buttons[relation["key"]] = relation["key"]  # Only the bot knows its command.
            self._reactions[key] = target, relation["key"]
        elif relation.get("rel_type") == "m.replace":
            target.text = content["m.new_content"]["body"]
        else:
            threads = {root: name for (_, name), root in self._roots.items()}
            where = room[1:].partition(":")[0], threads.get(relation.get("event_id"))
            shown = Shown(key, *where, content["body"], silent=content["msgtype"] == "m.notice")
            if "url" in content:
                shown.file = content["body"], self._files[content["url"].rpartition("/")[2]]
            self.shown.append(shown)
