"""From Discord's JSON to the facts that the gateway decides on."""

import re
from collections.abc import Collection, Iterator

from channels.contract import Address, Attachment, Incoming
from channels.transfer import Json, kind_of

COMMAND, BUTTON = 2, 3  # kinds of interaction
SPOKEN = (0, 19)  # a message and a reply, as opposed to notices of pins and joins

_MENTION = re.compile(r"<@[!&]?(\d+)>")


def read_message(
    message: Json, address: Address, server: str | None, me: str, our_roles: Collection[str]
) -> Incoming | None:
    author = message["author"]
    if author["id"] == me or message.get("type", 0) not in SPOKEN:
        return None
    names = {user["id"]: _name(user) for user in message.get("mentions", ())}
    us = {me, *our_roles}  # Discord's picker offers the bot's own role under the same name.

    def readable(mention: re.Match[str]) -> str:
        if mention[1] in us:
            return ""
        return f"@{names[mention[1]]}" if mention[1] in names else mention[0]

    content = message.get("content", "")
    forwarded = [snapshot["message"] for snapshot in message.get("message_snapshots", ())]
    quote: Json = message.get("referenced_message") or next(iter(forwarded), {})
    quoted_author = quote.get("author", {}).get("id")
    return Incoming(
        id=message["id"],
        address=address,
        sender=author["id"],
        sender_name=_name(author, message.get("member")),
        text=_MENTION.sub(readable, content).strip(),
        is_group=server is not None,
        addressed=not us.isdisjoint([*_MENTION.findall(content), *names, quoted_author]),
        from_bot=author.get("bot", False) or "webhook_id" in message,
        quoted=quote.get("content", ""),
        quotes_others=bool(quote) and quoted_author not in (me, author["id"]),
        attachments=tuple(_attachments(message, forwarded)),
        server=server,
    )


def read_interaction(interaction: Json, address: Address) -> Incoming:
    member, data = interaction.get("member"), interaction["data"]
    user = (member or interaction)["user"]
    if interaction["type"] == BUTTON:
        text, pressed = data["custom_id"], interaction.get("message", {}).get("id")
    else:
        words = (str(option["value"]) for option in data.get("options", ()))
        text, pressed = " ".join([f"/{data['name']}", *words]), None
    return Incoming(
        id=interaction["id"],
        address=address,
        sender=user["id"],
        sender_name=_name(user, member),
        text=text,
        is_group="guild_id" in interaction,
        addressed=True,
        pressed=pressed,
        server=interaction.get("guild_id"),
    )


def _name(user: Json, member: Json | None = None) -> str:
    return str((member or {}).get("nick") or user.get("global_name") or user.get("username", ""))


def _attachments(message: Json, forwarded: list[Json]) -> Iterator[Attachment]:
    for file in (file for part in (message, *forwarded) for file in part.get("attachments", ())):
        media_type = file.get("content_type", "").partition(";")[0]
        handle = " ".join([message["channel_id"], message["id"], file["id"], file["url"]])
        yield Attachment(kind_of(media_type), handle, file["filename"], media_type, file["size"])
    if message.get("sticker_items"):
        yield Attachment("sticker", "")
    if message.get("poll"):
        yield Attachment("poll", "")
