"""From Telegram's JSON to the facts that the gateway decides on."""

import re
from dataclasses import replace
from typing import Any

from channels.contract import COMMAND_MARKS, Address, Attachment, Incoming, Person, Quote, Relation
from channels.malformed import identifier, joined, moment, read_or, skipping, string
from channels.markdown.blocks import utf16_length
from channels.telegram import content
from channels.transfer import Json

# The apps split at 4,096 units or earlier: Telegram Desktop at the best break after the half.
MAY_BE_SPLIT_FROM = 2000
MOST_POSTS = 500
UNREADABLE: tuple[Quote, ...] = (Quote(Relation.REPLY, "[The message cannot be read.]"),)

_COMMAND_FOR = re.compile(r"(/\w+)@(\w+)")


class Reader:
    def __init__(self, channel: str, me: Json) -> None:
        self._channel, self._me = channel, me
        # A comment that answers another comment has only the id of the channel post above them.
        self._posts: dict[tuple[int, int], Quote] = {}

    def read(self, updates: list[Json]) -> list[Incoming]:
        messages = []
        for update in updates:
            with skipping(f"an update on {self._channel}"):
                if message := self._read(update):
                    messages.append(message)
        return messages

    def _read(self, update: Json) -> Incoming | None:
        press = update.get("callback_query")
        edited = update.get("edited_message")
        if not (message := edited or (press or update).get("message")):
            return None
        key = f"{self._me['id']}:{identifier(update['update_id'])}"
        chat = identifier(message["chat"]["id"])
        # Both chats announce a move, in either order.
        old, new = (
            identifier(message.get(f"migrate_{end}_chat_id", chat)) for end in ("from", "to")
        )
        if old != new:
            return Incoming(key, Address(self._channel, old), chat, "", is_group=True, moved_to=new)
        facts: Json
        if press:
            sender, facts = press["from"], {"text": string(press["data"]), "addressed": True}
        else:
            sender, facts = _sender(message), self._facts(message)
        if not facts or (edited and not facts["text"].startswith(COMMAND_MARKS)):
            return None
        # Ordinary reply threads carry a thread id too.
        topic = message.get("is_topic_message") and identifier(message["message_thread_id"])
        return Incoming(
            id=key,
            address=Address(self._channel, chat, topic or None),
            sender=identifier(sender["id"]),
            sender_name=str(sender.get("first_name") or sender.get("title", "")),
            is_group=message["chat"]["type"] != "private",
            from_bot=bool(sender.get("is_bot") or message.get("is_automatic_forward")),
            pressed=identifier(message["message_id"]) if press else None,
            language=joined("", sender.get("language_code")) or None,
            sender_handle=f"@{sender['username']}".lower() if sender.get("username") else "",
            message_id="" if press else joined("", message.get("message_id")),
            edited=bool(edited),
            **facts,
        )

    def _facts(self, message: Json) -> Json:
        """Empty for a service message, such as someone joining."""
        text, shown = content.read(message)
        if not text and not shown:
            return {}
        facts: Json = {
            "album": joined("", message.get("media_group_id")) or None,
            "written_at": moment(message.get("edit_date") or message.get("date")),
        }
        if "forward_origin" in message:  # Someone else's words: never a command or a mention.
            read_or(None, self._keep_if_post, message)
            forward = Quote(Relation.FORWARD, text, attachments=shown + _buttons(message))
            return facts | {"text": "", "quotes": (_credited(forward, message["forward_origin"]),)}
        facts["may_continue"] = utf16_length(text) >= MAY_BE_SPLIT_FROM
        to_us = read_or(False, lambda: _sender(_replied(message)).get("id") == self._me["id"])
        text, addressed = _without_mention(text, self._me["username"], to_us)
        quotes = read_or(UNREADABLE, self._quotes, message)
        if text and "via_bot" in message:  # The sender picked it, but an inline bot wrote it.
            card = Quote(Relation.CARD, text, read_or("", content.name_of, message["via_bot"]))
            text, quotes = "", (card, *quotes)
        facts |= {"attachments": shown + _buttons(message), "quotes": quotes}
        facts["mentions"] = tuple(read_or([], self._mentions, message))
        return facts | {"text": text, "addressed": addressed}

    def _mentions(self, message: Json) -> list[Person]:
        """Of someone with a handle, Telegram gives only that."""
        found, words = [], string(message.get("text") or message.get("caption"))
        for entity in message.get("entities") or message.get("caption_entities") or ():
            if entity["type"] in ("mention", "text_mention"):
                units = words.encode("utf-16-le", "surrogatepass")[2 * entity["offset"] :]
                shown = units[: 2 * entity["length"]].decode("utf-16-le", "replace")
                who = identifier(entity["user"]["id"]) if "user" in entity else shown.lower()
                if who not in (str(self._me["id"]), f"@{self._me['username']}".lower()):
                    found.append(Person(who, shown.removeprefix("@")))
        return found

    def _quotes(self, message: Json) -> tuple[Quote, ...]:
        replied, part = _replied(message), read_or("", content.selected, message)
        quote, post = None, self._keep_if_post(replied)
        # With these two, `reply_to_message` is only the start of the thread.
        if elsewhere := message.get("external_reply"):  # Its words come apart from its media.
            text, shown = content.read({"text": part} | elsewhere)
            quote = _credited(Quote(Relation.REPLY, text, attachments=shown), elsewhere["origin"])
        elif story := message.get("reply_to_story"):
            author = content.name_of(story["chat"])
            quote = Quote(Relation.REPLY, "", author, attachments=(Attachment("story", ""),))
        elif replied and not post:
            quote = self._reply(replied, _sender(message))
            if part and part != quote.text:
                selected = Attachment("selected part", "", text=part)
                quote = replace(quote, attachments=(*quote.attachments, selected))
        elif part:
            quote = Quote(Relation.REPLY, part)
        post = post or self._posts.get((message["chat"]["id"], message.get("message_thread_id", 0)))
        return tuple(filter(None, [post or self._topic(message), quote]))

    def _topic(self, message: Json) -> Quote | None:
        root = message.get("reply_to_message") or {}
        if not (topic := root.get("forum_topic_created")):
            return None
        quote = self._reply(root, _sender(message))
        return replace(quote, relation=Relation.THREAD, text=string(topic["name"]), attachments=())

    def _reply(self, replied: Json, sender: Json) -> Quote:
        replied = replied.get("pinned_message") or replied
        text, shown = content.read(replied)
        author = _sender(replied)
        if author.get("id") == self._me["id"]:  # We need not fetch our own files.
            shown = tuple(Attachment(file.kind, "", text=file.name or "yours") for file in shown)
        else:
            shown += _buttons(replied) + content.notice(replied)
        by_others = author.get("id") not in (self._me["id"], sender["id"]) or "via_bot" in replied
        name, date = content.name_of(author), moment(replied.get("date"))
        key = read_or("", identifier, replied.get("message_id"))
        quote = Quote(Relation.REPLY, text, name, date, by_others, shown, key)
        if "forward_origin" in replied:
            return _credited(quote, replied["forward_origin"])
        return quote

    def _keep_if_post(self, message: Json) -> Quote | None:
        if not message.get("is_automatic_forward"):
            return None
        post = replace(self._reply(message, self._me), relation=Relation.THREAD)
        self._posts[message["chat"]["id"], message["message_id"]] = post
        if len(self._posts) > MOST_POSTS:
            del self._posts[next(iter(self._posts))]
        return post


def _sender(message: Json) -> Json:
    """An anonymous admin speaks as the group, through a stand-in bot."""
    return message.get("sender_chat") or message.get("from") or {}


def _replied(message: Json) -> Json:
    replied = message.get("reply_to_message") or {}
    return {} if "forum_topic_created" in replied else replied  # All in a topic reply to its root.


def _buttons(message: Json) -> tuple[Attachment, ...]:
    return read_or((), content.labels, message)


def _credited(quote: Quote, origin: Any) -> Quote:
    """With the author and time of the original."""

    def credit() -> Quote:
        who = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
        name = origin.get("sender_user_name") or content.name_of(who)
        author = joined(", ", name, origin.get("author_signature"))
        return replace(quote, author=author, written_at=moment(origin.get("date")))

    return replace(read_or(quote, credit), by_others=True)


def _without_mention(text: str, username: str, replies_to_us: bool) -> tuple[str, bool]:
    if "@" not in text:
        return text, replies_to_us
    if command := _COMMAND_FOR.match(text):
        is_ours = command[2].lower() == username.lower()
        return command[1] + text[command.end() :] if is_ours else text, is_ours
    mention = rf"(?<![A-Za-z0-9_/])@{re.escape(username)}(?![A-Za-z0-9_])[,:]? ?"
    text, mentions = re.subn(mention, "", text, flags=re.IGNORECASE)
    return text.strip(), replies_to_us or mentions > 0
