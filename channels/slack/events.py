"""From Slack's JSON to the facts that the gateway decides on."""

import asyncio
import re
from dataclasses import replace
from typing import Any

from channels.contract import (
    COMMAND_MARKS,
    Address,
    Attachment,
    Host,
    Incoming,
    Quote,
    Relation,
    is_remind,
)
from channels.slack import blocks, files
from channels.slack.api import Api
from channels.slack.fields import child, children, seconds, stamp, string
from channels.slack.people import People
from channels.slack.threads import Threads
from channels.transfer import Json

SPOKEN = ("", "file_share", "thread_broadcast", "me_message", "bot_message")
SLACK_ITSELF = ("USLACKBOT", "USLACK")
UNREADABLE = "[a message that could not be read]"


def is_direct(chat: str) -> bool:
    return chat.startswith("D")


def thread_of(message: Json) -> str | None:
    """None for a top-level message, even one that has replies."""
    thread = stamp(message, "thread_ts")
    return None if thread in ("", message.get("ts")) else thread


# A reply is a thread.
_ANSWERS_REMINDER = re.compile(r"[/!](?:done|snooze|fatto|rimanda)\b", re.IGNORECASE)


class Reader:
    def __init__(self, name: str, api: Api, me: Json, host: Host, threads: Threads) -> None:
        self._name, self._api, self._host, self._threads = name, api, host, threads
        self._me, self._bot, self._team = me["user_id"], me.get("bot_id"), me.get("team_id")
        self._mention = re.compile(rf"<@{re.escape(self._me)}(?:\|[^<>]*)?>")
        self._people = People(api, host)

    def is_spoken(self, message: Json) -> bool:
        """Not an edit, a notice or one of our own."""
        is_whole = bool(stamp(message) and _sender(message))
        return is_whole and string(message, "subtype") in SPOKEN and not self._is_ours(message)

    def needs_root(self, message: Json) -> bool:
        """Whether its thread's first message bears on it."""
        words = self._words(blocks.body(message))
        is_command = words.startswith(COMMAND_MARKS)
        uses_it = not is_command or is_remind(words) or _ANSWERS_REMINDER.match(words)
        return not _is_bot(message) and bool(uses_it)

    def is_edited_command(self, message: Json) -> bool:
        is_edited = bool(stamp(child(message, "edited")))
        return is_edited and self.is_spoken(message) and self._is_command(message)

    def _is_command(self, message: Json) -> bool:
        return self._words(blocks.body(message)).startswith(COMMAND_MARKS)

    async def edit(self, chat: str, message: Json) -> Incoming:
        read, edit = await self.message(chat, message), message["edited"]
        return replace(read, id=f"{read.id}:{edit['ts']}", edited=True, written_at=seconds(edit))

    async def message(self, chat: str, message: Json) -> Incoming:
        raw, thread, sender = blocks.body(message), thread_of(message), _sender(message)
        addressed, at = bool(self._mention.search(raw)), float(message["ts"])
        if opens_thread := addressed and not thread and not is_direct(chat):
            self._threads.note(chat, message)
        start: Json | None = None
        if thread and self.needs_root(message):
            root = self._threads.root(chat, thread)
            asked_us = bool(self._mention.search(blocks.body(root))) and not is_direct(chat)
            if asked_us or self._is_ours(root) or message.get("parent_user_id") == self._me:
                addressed = addressed or not raw.startswith("<@")  # That is for someone else.
            if not asked_us or _sender(root) != sender:  # Its asker may have been refused.
                start = root
        refers = "<@" in raw or start is not None
        if heard := addressed or is_direct(chat) or (refers and self._is_command(message)):
            named = [m for m in (message, start) if m]
            people = [string(m, "user") for m in named if not _is_bot(m)]
            await self._people.learn(people, " ".join(map(_markup, named)))
        quotes, attachments = self._beside(message, sender)
        if heard and start is not None:
            quotes = [*self._root_quotes(start, sender), *quotes]
        incoming = await self._incoming(
            f"{chat}:{message['ts']}",  # the same for a mention's two events
            Address(self._name, chat, thread or (message["ts"] if opens_thread else None)),
            sender,
            self._words(raw),
            addressed=addressed,
            from_bot=_is_bot(message),
            written_at=at,
            mentions=self._people.mentioned(self._mention.sub("", raw)),
            message_id=message["ts"],
            quotes=tuple(quotes),
            attachments=tuple(attachments),
        )
        return await self._with_files(incoming) if heard else incoming

    async def command(self, body: Json) -> Incoming:
        key, address = _needed(body, "trigger_id"), Address(self._name, _needed(body, "channel_id"))
        user, raw = _needed(body, "user_id"), string(body, "text")
        await self._people.learn([user], raw)
        words = self._words(raw).lstrip("/!") or "help"
        named = self._people.mentioned(self._mention.sub("", raw))
        return await self._incoming(key, address, user, f"/{words}", addressed=True, mentions=named)

    async def press(self, body: Json) -> Incoming:
        action, message, user = body["actions"][0], body["message"], _needed(body["user"], "id")
        address = Address(self._name, _needed(body["channel"], "id"), thread_of(message))
        key, text = f"{user}:{_needed(action, 'action_ts')}", _needed(action, "value")
        facts = {"pressed": _needed(message, "ts"), "written_at": seconds(action, "action_ts")}
        return await self._incoming(key, address, user, text, addressed=True, **facts)

    def _words(self, raw: str) -> str:
        text = self._people.readable(self._mention.sub("", raw))
        if self._mention.search(raw) and text.lower() in self._host.commands:
            return f"/{text.lower()}"  # Threads have no slash commands.
        return text

    def _beside(self, message: Json, sender: str) -> tuple[list[Quote], list[Attachment]]:
        """What a message shows beside its text."""
        quotes, attachments = [], _files(message)
        for item in children(message, "attachments"):
            text = self._people.readable(blocks.card(item))
            kinds = [block.get("type") for block in children(item, "blocks")]
            is_shared = item.get("is_share") or item.get("is_msg_unfurl")
            if kinds == ["table"] and set(item) <= {"id", "fallback", "blocks"}:  # a pasted one
                attachments.append(Attachment("table", "", text=text))
                continue
            author, inner = string(item, "author_id"), _files(item)
            if is_shared:  # It has cards of its own.
                cards = map(self._people.readable, map(blocks.card, children(item, "attachments")))
                text = "\n".join(filter(None, [text, *cards]))
            quote = Quote(
                Relation.FORWARD if is_shared else Relation.CARD,
                text or ("" if inner else UNREADABLE),
                string(item, "author_name", "author_subname", "service_name") or author,
                seconds(item),
                by_others=not is_shared or author not in (sender, self._me) or _has_cards(item),
                attachments=tuple(inner),
            )
            quotes.append(quote)
        return quotes, attachments

    def _root_quotes(self, root: Json, sender: str) -> list[Quote]:
        """A thread's first message, then what it shares, each under its own author."""
        author = _sender(root)
        name = string(root, "username") or string(child(root, "bot_profile"), "name")
        quotes, attachments = self._beside(root, sender)
        name, text = name or self._people.name(author), self._people.readable(blocks.body(root))
        cards = [quote for quote in quotes if quote.relation is Relation.CARD]
        lines = [text, *("\n".join(filter(None, [card.author, card.text])) for card in cards)]
        attachments += [file for card in cards for file in card.attachments]
        text = "\n".join(filter(None, lines)) or ("" if quotes or attachments else UNREADABLE)
        others = bool(cards) or (author != sender and not self._is_ours(root))
        key = string(root, "ts")
        first = Quote(Relation.THREAD, text, name, seconds(root), others, tuple(attachments), key)
        shared = (quote for quote in quotes if quote.relation is Relation.FORWARD)
        return [first, *(replace(quote, relation=Relation.THREAD) for quote in shared)]

    async def _with_files(self, incoming: Incoming) -> Incoming:
        async def described(found: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
            return tuple(await asyncio.gather(*(files.described(self._api, f) for f in found)))

        quotes = [replace(q, attachments=await described(q.attachments)) for q in incoming.quotes]
        attachments = await described(incoming.attachments)
        return replace(incoming, quotes=tuple(quotes), attachments=attachments)

    async def _incoming(
        self, key: str, address: Address, sender: str, text: str, **facts: Any
    ) -> Incoming:
        user = {} if facts.get("from_bot") else await self._people.profile(sender)
        facts |= {"sender_name": self._people.name(sender), "zone": string(user, "tz") or None}
        facts["language"] = string(user, "locale") or None
        is_group = not is_direct(address.chat)
        return Incoming(key, address, sender, text, is_group=is_group, server=self._team, **facts)

    def _is_ours(self, message: Json) -> bool:
        return bool(message.get("user") == self._me or message.get("bot_id", "") == self._bot)


def _sender(message: Json) -> str:
    return string(message, "user", "bot_id")


def _is_bot(message: Json) -> bool:
    return bool(message.get("bot_id")) or message.get("user") in SLACK_ITSELF


def _markup(message: Json) -> str:
    return " ".join([blocks.body(message), *map(blocks.card, children(message, "attachments"))])


def _has_cards(message: Json) -> bool:
    return bool(children(message, "attachments"))


def _files(message: Json) -> list[Attachment]:
    return [files.attachment_of(file) for file in children(message, "files")]


def _needed(node: Json, key: str) -> str:
    if value := string(node, key):
        return value
    raise KeyError(key)
