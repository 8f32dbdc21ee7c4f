"""From Matrix's events to the facts that the gateway decides on."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from html import unescape
from typing import Any
from urllib.parse import unquote

from channels.contract import (
    COMMAND_MARKS,
    Address,
    Attachment,
    Incoming,
    OutcomeUnknown,
    Person,
    Quote,
    Rejected,
    Relation,
    SendError,
)
from channels.malformed import joined, moment, read_or, string
from channels.matrix import buttons
from channels.matrix.api import checked
from channels.matrix.encryption import Encryption
from channels.matrix.login import Login
from channels.matrix.settings import USER
from channels.transfer import Json, kind_of

SPOKEN = ("m.room.message", "m.sticker", "m.poll.start", "org.matrix.msc3381.poll.start")
FILES = ("m.image", "m.file", "m.audio", "m.video")
MISSING = "[The message was deleted, or cannot be read.]"
DAMAGED: tuple[str, tuple[Attachment, ...]] = "", (Attachment("damaged message", ""),)
MOST_NAMES = 5000

_PILL = re.compile(
    r"""<a [^<>]*?href=["']https://matrix\.to/#/((?:@|%40)[^"'?]+)[^<>]*>([^<]*)</a>"""
)
_WRITTEN_PILL = re.compile(r"\[([^\[\]]*)\]\(https://matrix\.to/#/(?:@|%40)[^()\s]*\)")
_FALLBACK = re.compile(r"\A(?:>.*\n)+\n")  # Older apps repeat what a reply answers.


class Reader:
    def __init__(self, channel: str, login: Login, encryption: Encryption) -> None:
        self._channel, self._login, self._encryption = channel, login, encryption
        self._names: dict[str, str] = {}
        self.is_patient = True  # If not, an event that the server fails to find counts as missing.

    async def read(self, room: str, person: str | None, event: Json) -> Incoming | None:
        """`person` is whose direct chat the room was at that moment."""
        content, relation = event["content"], _relation(event)
        if event["type"] == "m.reaction":
            return await self._press(room, person, event)
        if event["type"] not in SPOKEN or not content:  # A deleted one has none.
            return None
        if relation.get("rel_type") == "m.replace":
            return await self._edit(room, person, event)
        text, shown = _shown(event)
        mentions = read_or(list[Person](), _mentions, content, text)
        for us in (mention for mention in mentions if mention.id == self._login.user):
            text = re.sub(rf"@?(?<!\w){re.escape(us.name)}(?!\w)[,:]? ?", "", text, count=1).strip()
        names_us = read_or(False, _names, content, self._login.user)
        quotes, answers_us = await self._quotes(room, event)
        others = [mention for mention in mentions if mention.id != self._login.user]
        return await self.incoming(
            room,
            person,
            event,
            text,
            addressed=answers_us or len(others) < len(mentions) or names_us,
            from_bot=content.get("msgtype") == "m.notice",
            attachments=shown,
            quotes=quotes,
            mentions=tuple(others),
            message_id=event["event_id"],
        )

    async def incoming(
        self, room: str, person: str | None, event: Json, text: str, **facts: Any
    ) -> Incoming:
        return Incoming(
            event.get("once") or event["event_id"],
            Address(self._channel, person or room, _thread(event)),
            event["sender"],
            text,
            await self._name(event["sender"]),
            is_group=person is None,
            written_at=_time(event),
            **facts,
        )

    async def _press(self, room: str, person: str | None, event: Json) -> Incoming | None:
        reaction = _relation(event)
        if not reaction or not (meant := await buttons.command_of(self._login, room, reaction)):
            return None
        command, chat = meant
        if chat.startswith("@"):  # It stays theirs alone, even if the room is a group by now.
            if event["sender"] != chat:
                return None
            person = chat
        pressed = f"{room} {reaction['event_id']}"
        press = await self.incoming(room, person, event, command, addressed=True, pressed=pressed)
        under = await self._fetch(room, reaction["event_id"])
        thread = _thread(under) if under else None
        return replace(press, address=press.address._replace(thread=thread))

    async def _edit(self, room: str, person: str | None, event: Json) -> Incoming | None:
        original = await self._fetch(room, _relation(event)["event_id"])
        if not original or original["sender"] != event["sender"]:
            return None
        if _relation(original).get("rel_type") == "m.replace":
            return None
        content = event["content"]["m.new_content"] | {"m.relates_to": _relation(original)}
        read = await self.read(room, person, event | {"content": content})
        if read and read.text.startswith(COMMAND_MARKS):
            return replace(read, edited=True, message_id=original["event_id"])
        return None

    async def _quotes(self, room: str, event: Json) -> tuple[tuple[Quote, ...], bool]:
        """And whether we wrote one of them."""
        relation, quotes, is_ours = _relation(event), [], False
        replied = None if relation.get("is_falling_back") else relation.get("m.in_reply_to")
        targets = {Relation.THREAD: _thread(event), Relation.REPLY: replied and replied["event_id"]}
        for kind, target in targets.items():
            if not target:
                continue
            found = await self._fetch(room, target)
            if (
                not (found := found and await self._encryption.open(room, found))
                or not found["content"]
            ):
                quotes.append(Quote(kind, MISSING, by_others=False))
                continue
            author, (text, shown) = found["sender"], _shown(found)
            is_ours |= author == self._login.user
            by_others = author not in (self._login.user, event["sender"])
            name, key = await self._name(author), f"{room} {target}"
            quotes.append(Quote(kind, text, name, _time(found), by_others, shown, key))
        return tuple(quotes), is_ours

    async def _fetch(self, room: str, event: str) -> Json | None:
        with suppress(Rejected, ValueError, *(() if self.is_patient else (OutcomeUnknown,))):
            found: Json = await self._login.api.get("rooms", room, "event", checked(event))
            return found
        return None

    async def _name(self, user: str) -> str:
        if user not in self._names:
            if len(self._names) >= MOST_NAMES:
                self._names.clear()
            self._names[user] = user[1:].partition(":")[0]
            with suppress(SendError):
                profile = await self._login.api.get("profile", user, timeout=2)
                self._names[user] = joined("", profile.get("displayname")) or self._names[user]
        return self._names[user]


def _relation(event: Json) -> Json:
    relation = event["content"].get("m.relates_to")
    return relation if isinstance(relation, dict) else {}


def _thread(event: Json) -> str | None:
    relation = _relation(event)
    return checked(relation["event_id"]) if relation.get("rel_type") == "m.thread" else None


def _time(event: Json) -> float | None:
    return moment(event.get("origin_server_ts", 0) / 1000)


def _shown(event: Json) -> tuple[str, tuple[Attachment, ...]]:
    return read_or(DAMAGED, _content, event)


def _content(event: Json) -> tuple[str, tuple[Attachment, ...]]:
    content = event["content"]
    kind, body = content.get("msgtype"), string(content.get("body"))
    if "m.in_reply_to" in _relation(event) and body.startswith(("> <@", "> * <@")):
        body = _FALLBACK.sub("", body)
    if event["type"] == "m.sticker":
        return "", (Attachment("sticker", "", text=body),)
    if event["type"] != "m.room.message":
        return "", (Attachment("poll", ""),)
    if kind == "m.location":
        return "", (Attachment("location", "", text=joined(" ", body, content.get("geo_uri"))),)
    if kind not in FILES:
        return _WRITTEN_PILL.sub(r"\1", body).strip(), ()
    info, name = content.get("info") or {}, string(content.get("filename")) or body
    media_type = string(info.get("mimetype")).partition(";")[0]
    handle = json.dumps(content.get("file") or {"url": content["url"]})
    size = size if isinstance(size := info.get("size"), int) else None
    sort = "voice" if kind == "m.audio" else kind_of(media_type)
    return "" if body == name else body, (Attachment(sort, handle, name, media_type, size),)


def _names(content: Json, user: str) -> bool:
    return user in content.get("m.mentions", {}).get("user_ids", ())


def _mentions(content: Json, text: str) -> list[Person]:
    """Pills, and ids that are typed out."""
    html = string(content.get("formatted_body")).rpartition("</mx-reply>")[2]
    found = {user.rstrip(".:"): user.rstrip(".:") for user in re.findall(USER, text)}
    found |= {unquote(user): unescape(name) or unquote(user) for user, name in _PILL.findall(html)}
    people = (Person(user, name.removeprefix("@")) for user, name in found.items())
    return sorted(people, key=lambda person: text.find(person.name))
