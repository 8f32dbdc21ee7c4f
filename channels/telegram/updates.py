"""From Telegram's JSON to the facts that the gateway decides on."""

import logging
import re

from channels.contract import Address, Attachment, Incoming
from channels.transfer import Json

log = logging.getLogger(__name__)

# By field. An animation also has `document`, and a venue `location`, so the order matters.
KINDS = {
    "animation": "animation",
    "photo": "photo",
    "document": "document",
    "audio": "document",
    "voice": "voice",
    "video": "video",
    "video_note": "video",
    "sticker": "sticker",
    "location": "location",
    "contact": "contact",
    "poll": "poll",
    "dice": "dice roll",
    "game": "game",
    "story": "story",
    "checklist": "checklist",
    "paid_media": "paid post",
    "invoice": "invoice",
    "giveaway": "giveaway",
    "rich_message": "rich message",
}

_COMMAND_FOR = re.compile(r"(/\w+)@(\w+)")


def read_updates(channel: str, me: Json, updates: list[Json]) -> list[Incoming]:
    messages = []
    for update in updates:
        try:
            if message := _read(channel, me, update):
                messages.append(message)
        except (KeyError, TypeError, AttributeError):  # It must not hold up those behind it.
            log.warning("%s: skipped update %s, which is malformed", channel, update["update_id"])
    return messages


def _read(channel: str, me: Json, update: Json) -> Incoming | None:
    press = update.get("callback_query")
    if not (message := (press or update).get("message")):
        return None
    key, chat = f"{me['id']}:{update['update_id']}", str(message["chat"]["id"])
    # Both chats announce a move, in either order.
    old, new = message.get("migrate_from_chat_id", chat), message.get("migrate_to_chat_id", chat)
    if old != new:
        return Incoming(key, Address(channel, str(old)), chat, "", is_group=True, moved_to=str(new))
    if press:
        sender, content = press["from"], {"text": press["data"], "addressed": True}
    else:  # An anonymous admin speaks as the group, through a stand-in bot.
        sender, content = message.get("sender_chat") or message["from"], _content(me, message)
    if not content:
        return None
    # Ordinary reply threads carry a thread id too.
    topic = str(message["message_thread_id"]) if message.get("is_topic_message") else None
    return Incoming(
        id=key,
        address=Address(channel, chat, topic),
        sender=str(sender["id"]),
        sender_name=sender.get("first_name") or sender.get("title", ""),
        is_group=message["chat"]["type"] != "private",
        from_bot=sender.get("is_bot") or message.get("is_automatic_forward", False),
        pressed=str(message["message_id"]) if press else None,
        **content,
    )


def _content(me: Json, message: Json) -> Json:
    """Empty for a service message, such as someone joining."""
    text, attachments = _text(message), _attachments(message)
    if not text and not attachments:
        return {}
    content = {"attachments": attachments, "album": message.get("media_group_id")}
    if "forward_origin" in message:  # Someone else's words: never a command or a mention.
        return content | {"text": "", "quoted": text, "quotes_others": True}
    replied = message.get("reply_to_message", {})
    if "forum_topic_created" in replied:  # Every message of a topic replies to its root.
        replied = {}
    author = replied.get("from", {}).get("id")
    text, addressed = _without_mention(text, me["username"], author == me["id"])
    content |= {"text": text, "addressed": addressed}
    if replied or "quote" in message:
        content["quoted"] = message.get("quote", {}).get("text") or _text(replied)
        is_own = author == message.get("from", {}).get("id") and "forward_origin" not in replied
        content["quotes_others"] = author != me["id"] and not is_own
        if not attachments and author != me["id"]:  # "What is this?", in reply to a photo
            content["attachments"] = tuple(a for a in _attachments(replied) if a.handle)
    return content


def _without_mention(text: str, username: str, replies_to_us: bool) -> tuple[str, bool]:
    if "@" not in text:
        return text, replies_to_us
    if command := _COMMAND_FOR.match(text):
        is_ours = command[2].lower() == username.lower()
        return command[1] + text[command.end() :] if is_ours else text, is_ours
    mention = rf"(?<![A-Za-z0-9_/])@{re.escape(username)}(?![A-Za-z0-9_])[,:]? ?"
    text, mentions = re.subn(mention, "", text, flags=re.IGNORECASE)
    return text.strip(), replies_to_us or mentions > 0


def _text(message: Json) -> str:
    """With the targets of its links, which the text alone does not show."""
    entities = message.get("entities") or message.get("caption_entities") or ()
    links = (entity["url"] for entity in entities if entity["type"] == "text_link")
    return "\n".join([message.get("text") or message.get("caption", ""), *links]).strip()


def _attachments(message: Json) -> tuple[Attachment, ...]:
    field = None if "text" in message else next((name for name in KINDS if name in message), None)
    if field is None:
        return ()
    kind, file = KINDS[field], message[field]
    if kind == "photo":
        file = max(file, key=lambda size: size.get("width", 0)) | {"mime_type": "image/jpeg"}
    elif kind not in ("document", "voice"):
        return (Attachment(kind, ""),)
    name, media_type = file.get("file_name", ""), file.get("mime_type", "")
    return (Attachment(kind, file["file_id"], name, media_type, file.get("file_size")),)
