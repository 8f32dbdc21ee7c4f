"""From Slack's JSON to the facts that the gateway decides on."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from channels.contract import Address, Attachment, Host, Incoming, SendError
from channels.slack.api import Api
from channels.transfer import Json, kind_of

SPOKEN = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
LOOKUP_SECONDS = 1.0  # Slack wants its acknowledgement within three.
PROFILES_KEPT_FOR = 3600
MOST_CACHED = 5000

_REFERENCE = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def is_direct(chat: str) -> bool:
    return chat.startswith("D")


def thread_of(message: Json) -> str | None:
    """None for a top-level message, even one that has replies."""
    thread = message.get("thread_ts")
    return None if thread == message["ts"] else thread


class Reader:
    def __init__(self, name: str, api: Api, me: Json, host: Host) -> None:
        self._name, self._api, self._host = name, api, host
        self._me, self._bot, self._team = me["user_id"], me.get("bot_id"), me.get("team_id")
        self._mention = re.compile(rf"<@{re.escape(self._me)}(?:\|[^<>]*)?>")
        self._profiles: dict[str, tuple[float, Json]] = {}
        self._roots: dict[tuple[str, str], Json] = {}  # the first message of each thread

    def is_spoken(self, message: Json) -> bool:
        """Not an edit, a notice or one of our own."""
        return message.get("subtype") in SPOKEN and not self._is_ours(message)

    async def message(self, chat: str, message: Json) -> Incoming:
        raw, thread = message.get("text", ""), thread_of(message)
        text, mentioned = self._readable(raw), bool(self._mention.search(raw))
        if mentioned and text.lower() in self._host.commands:  # Threads have no slash commands.
            text = f"/{text.lower()}"
        from_bot = "bot_id" in message or message.get("user") == "USLACKBOT"
        shared = [item for item in message.get("attachments", ()) if item.get("is_share")]
        if opens_thread := mentioned and not thread and not is_direct(chat):
            self.note_root(chat, message)
        incoming = await self._incoming(
            f"{chat}:{message['ts']}",  # the same for a mention's two events
            Address(self._name, chat, thread or (message["ts"] if opens_thread else None)),
            message.get("user") or message.get("bot_id", ""),
            text,
            addressed=mentioned,
            from_bot=from_bot,
            quoted="\n".join(self._readable(item.get("text", "")) for item in shared),
            quotes_others=bool(shared),
            attachments=tuple(map(_attachment, message.get("files", ()))),
        )
        if thread and not from_bot:
            return await self._in_thread(incoming, thread, raw)
        return incoming

    async def command(self, body: Json) -> Incoming:
        words = self._readable(body.get("text", "")).lstrip("/!") or "help"
        key, address = body["trigger_id"], Address(self._name, body["channel_id"])
        return await self._incoming(key, address, body["user_id"], f"/{words}", addressed=True)

    async def press(self, body: Json) -> Incoming:
        action, message, user = body["actions"][0], body["message"], body["user"]["id"]
        address = Address(self._name, body["channel"]["id"], thread_of(message))
        key, text = f"{user}:{action['action_ts']}", action.get("value", "")
        return await self._incoming(key, address, user, text, addressed=True, pressed=message["ts"])

    def note_root(self, chat: str, message: Json) -> None:
        _make_room(self._roots)
        kept: Json = {key: message[key] for key in ("text", "user", "bot_id") if key in message}
        self._roots.setdefault((chat, message["ts"]), kept)

    async def _in_thread(self, incoming: Incoming, thread: str, raw: str) -> Incoming:
        """A thread that began with us is a conversation with us. Its start is quoted once."""
        chat = incoming.address.chat
        if (chat, thread) not in self._roots:
            with suppress(SendError):
                async with self._api.calling(LOOKUP_SECONDS) as slack:
                    found = await slack.conversations_replies(channel=chat, ts=thread, limit=1)
                for message in found["messages"][:1]:
                    self.note_root(chat, message)
        root = self._roots.get((chat, thread), {})
        asked_us = bool(self._mention.search(root.get("text", ""))) and not is_direct(chat)
        to_someone_else = raw.startswith("<@")
        if (asked_us or self._is_ours(root)) and not to_someone_else:
            incoming = replace(incoming, addressed=True)
        heard = (incoming.addressed or is_direct(chat)) and not incoming.text.startswith(("/", "!"))
        if root and heard and not (asked_us or incoming.quoted or root.get("quoted")):
            root["quoted"] = True
            others = root.get("user") != incoming.sender and not self._is_ours(root)
            quoted = self._readable(root.get("text", ""))
            return replace(incoming, quoted=quoted, quotes_others=others)
        return incoming

    async def _incoming(
        self, key: str, address: Address, sender: str, text: str, **facts: Any
    ) -> Incoming:
        user = {} if facts.get("from_bot") else await self._profile(sender)
        facts |= {"sender_name": _name(user) or sender, "zone": user.get("tz")}
        is_group = not is_direct(address.chat)
        return Incoming(key, address, sender, text, is_group=is_group, server=self._team, **facts)

    async def _profile(self, user: str) -> Json:
        expires, profile = self._profiles.get(user, (0.0, {}))
        if expires <= (now := self._host.now()):
            kept_for = 60  # after a failure
            with suppress(SendError):
                async with self._api.calling(LOOKUP_SECONDS) as slack:
                    profile = (await slack.users_info(user=user)).get("user", profile)
                kept_for = PROFILES_KEPT_FOR
            _make_room(self._profiles)
            self._profiles[user] = now + kept_for, profile
        return profile

    def _is_ours(self, message: Json) -> bool:
        return bool(message.get("user") == self._me or message.get("bot_id", "") == self._bot)

    def _readable(self, text: str) -> str:
        text = _REFERENCE.sub(self._reference, self._mention.sub("", text))
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()

    def _reference(self, match: re.Match[str]) -> str:
        target, label = match.groups()
        sign, name = target[0], target[1:]
        if sign == "@":
            return f"@{label or _name(self._profiles.get(name, (0, {}))[1]) or name}"
        if sign == "#":
            return f"#{label or name}"
        if sign == "!":
            return label or f"@{name}"
        return f"{label} ({target})" if label and not target.endswith(label) else label or target


def _name(user: Json) -> str:
    return user.get("profile", {}).get("display_name") or user.get("real_name") or ""


def _attachment(file: Json) -> Attachment:
    url, media_type = file.get("url_private", ""), file.get("mimetype", "")
    kind = "voice" if file.get("subtype") == "slack_audio" else kind_of(media_type)
    if file.get("is_external") or not url:
        kind = "linked file"
    return Attachment(kind, url, file.get("name", ""), media_type, file.get("size"))


def _make_room(cache: dict[Any, Any]) -> None:
    if len(cache) >= MOST_CACHED:
        del cache[next(iter(cache))]
