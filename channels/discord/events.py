"""From Discord's JSON to the facts that the gateway decides on."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from discord.enums import MessageType, try_enum
from discord.utils import snowflake_time

from channels.contract import Address, Attachment, Incoming, Person, Quote, Relation
from channels.discord import content
from channels.malformed import identifier, joined, moment, read_or, string
from channels.transfer import Json

COMMAND, BUTTON = 2, 3  # kinds of interaction
REPLY = 19
SPOKEN = (0, REPLY, 20, 23)  # with bots' answers to commands
NOTICES = (*range(1, 47), 55, 63)  # the other types that we know: pins, joins and the like
MISSING = "[The message was deleted, or cannot be read.]"
UNREADABLE: tuple[Quote, ...] = (Quote(Relation.REPLY, MISSING, by_others=False),)


class Where(NamedTuple):
    address: Address
    server: str | None
    private_thread: bool = False


def read_message(
    message: Json, where: Where, me: str, our_roles: Collection[str]
) -> Incoming | None:
    author, kind = message["author"], message.get("type", 0)
    if author["id"] == me or (kind not in SPOKEN and kind in NOTICES):
        return None
    sender = identifier(author["id"])
    us = {me, *our_roles}  # Discord's picker offers the bot's own role under the same name.
    text, shown = read_or(None, content.words, message, us), _attachments(message, message)
    quotes = read_or(UNREADABLE, lambda: tuple(_quotes(message, (me, sender))))
    if text is None:
        shown += (Attachment("text", ""),)
    elif kind not in SPOKEN:  # Discord may have written it, so it is no command.
        text, shown = "", (*shown, Attachment(f"message of type {kind}", "", text=text))
    elif not (message.get("content") or shown or quotes or where.server):
        shown = (Attachment("message", ""),)  # In a server, we may only lack the intent.
    return Incoming(
        id=identifier(message["id"]),
        address=where.address,
        sender=sender,
        sender_name=content.name_of(author, message.get("member")),
        text=text or "",
        is_group=where.server is not None,
        addressed=read_or(False, _addresses, message, us),
        from_bot=bool(author.get("bot")) or "webhook_id" in message,
        attachments=shown,
        server=where.server,
        written_at=read_or(None, _time, message),
        quotes=quotes,
        mentions=read_or((), _mentions, message.get("content"), message, us),
        message_id=identifier(message["id"]),
        private_thread=where.private_thread,
    )


def as_edit(read: Incoming, message: Json) -> Incoming:
    at = datetime.fromisoformat(message["edited_timestamp"]).timestamp()
    return replace(read, id=f"{read.id}:{at}", edited=True, written_at=moment(at))


def _mentions(text: str | None, message: Json, us: Collection[str]) -> tuple[Person, ...]:
    """One whose name we lack stays in the text as `<@id>`."""
    names, users = content.mentioned(message), users_in(text or "")
    return tuple(Person(user, names.get(user, f"<@{user}>")) for user in users if user not in us)


def users_in(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"<@!?(\d+)>", text)))


def under(message: Incoming, thread: Json, starter: Json | None, me: str) -> Incoming:
    """With the thread's title, and the message or forum post that it began with."""
    trusted, title = (me, message.sender), joined("", thread.get("name"))
    quote = Quote(Relation.THREAD, "", by_others=False)
    if starter is not None and starter.get("id") != message.id:
        missing = replace(quote, text=MISSING)
        quote = read_or(missing, _quote, Relation.THREAD, starter, trusted) if starter else missing
    if not quote.text.startswith(title):  # Discord offers the first words as the title.
        by_others = quote.by_others or thread.get("owner_id") not in trusted
        quote = replace(quote, text=joined("\n", title, quote.text), by_others=by_others)
    if not (quote.text or quote.attachments):
        return message
    return replace(message, quotes=(quote, *message.quotes))


def command_of(interaction: Json) -> str:
    """As it would be typed."""
    data = interaction["data"]
    if interaction["type"] == BUTTON:
        return string(data["custom_id"])
    words = (str(option["value"]) for option in data.get("options", ()))
    return " ".join([f"/{data['name']}", *words])


def read_interaction(interaction: Json, where: Where, me: str, mentioned: list[Json]) -> Incoming:
    member, is_press = interaction.get("member"), interaction["type"] == BUTTON
    user, text = (member or interaction)["user"], command_of(interaction)
    typed = {"content": text, "mentions": mentioned}
    return Incoming(
        id=identifier(interaction["id"]),
        address=where.address,
        sender=identifier(user["id"]),
        sender_name=content.name_of(user, member),
        text=content.words(typed, [me]),
        is_group=where.server is not None,
        addressed=True,
        pressed=identifier(interaction["message"]["id"]) if is_press else None,
        language=joined("", interaction.get("locale")) or None,
        mentions=_mentions(text, typed, [me]),
        server=where.server,
        written_at=read_or(None, _time, interaction),
        private_thread=where.private_thread,
    )


def _addresses(message: Json, us: set[str]) -> bool:
    return (
        not us.isdisjoint(content.MENTION.findall(message.get("content") or ""))
        or not us.isdisjoint(content.mentioned(message))
        or (message.get("referenced_message") or {}).get("author", {}).get("id") in us
    )


def _quotes(message: Json, trusted: tuple[str, str]) -> Iterator[Quote]:
    if replied := message.get("referenced_message"):
        yield _quote(Relation.REPLY, replied, trusted)
    elif message.get("type") == REPLY:
        yield from UNREADABLE
    for forwarded in _forwarded(message):  # Discord does not say who wrote it.
        text = joined("\n", content.words(forwarded), *content.cards(forwarded))
        shown = _attachments(forwarded, message)
        yield Quote(Relation.FORWARD, text, "", read_or(None, _time, forwarded), True, shown)
    yield from (Quote(Relation.CARD, card) for card in content.cards(message))


def _quote(relation: Relation, message: Json, trusted: tuple[str, str]) -> Quote:
    """`trusted` is us and the sender."""
    author, parts = message.get("author", {}), [message, *_forwarded(message)]
    texts = [text for part in parts for text in (content.words(part), *content.cards(part))]
    if (kind := message.get("type", 0)) not in SPOKEN:  # Only the app has a notice's words.
        texts.insert(0, f"[notice: {try_enum(MessageType, kind).name.replace('_', ' ')}]")
    # A link's preview and a forward are others' words, whoever posted them.
    borrows = len(parts) > 1 or bool(message.get("embeds"))
    return Quote(
        relation,
        joined("\n", *texts),
        content.name_of(author, message.get("member")),
        read_or(None, _time, message),
        by_others=author.get("id") not in trusted or borrows,
        attachments=tuple(shown for part in parts for shown in _attachments(part, message)),
        message_id=read_or("", identifier, message.get("id")),
    )


def _forwarded(message: Json) -> list[Json]:
    return [snapshot["message"] for snapshot in message.get("message_snapshots") or ()]


def _attachments(message: Json, holder: Json) -> tuple[Attachment, ...]:
    damaged = (Attachment("damaged attachment", ""),)
    return read_or(damaged, lambda: tuple(content.attachments(message, holder)))


def _time(message: Json) -> float | None:
    if stamp := message.get("timestamp"):
        return moment(datetime.fromisoformat(stamp).timestamp())
    return moment(snowflake_time(int(message["id"])).timestamp()) if "id" in message else None
