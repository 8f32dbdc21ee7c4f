"""All that a person sees in one Discord message."""

import re
from collections.abc import Collection, Iterator

from channels.contract import Attachment
from channels.malformed import identifier, in_utc, joined, read_or, string
from channels.transfer import Json, kind_of

MENTION = re.compile(r"<@[!&]?(\d+)>")
UNREADABLE = "[a part that cannot be read]"

ROW, BUTTON, SECTION, TEXT, THUMBNAIL, GALLERY, FILE = 1, 2, 9, 10, 11, 12, 13
SEPARATOR, CONTAINER = 14, 17
MENUS = (3, 5, 6, 7, 8)
# Invitations to a game or a call, and the like.
NAMED = ("activity", "call", "shared_client_theme", "purchase_notification")

_TIME = re.compile(r"<t:(\d{1,10})(?::\w)?>")


def words(message: Json, us: Collection[str] = ()) -> str:
    """Mentions of `us` are left out."""
    return _readable(string(message.get("content")), message, us).strip()


def cards(message: Json) -> list[str]:
    """Its embeds, and its components as one."""
    embeds = [read_or(UNREADABLE, _embed, embed) for embed in message.get("embeds") or ()]
    shown = [*embeds, _components(message.get("components") or [])]
    return [_readable(card, message) for card in shown if card]


def attachments(message: Json, holder: Json) -> Iterator[Attachment]:
    """`holder` is the message to read again for a file's fresh address; a forward has no id."""
    for file in message.get("attachments") or ():
        yield read_or(Attachment("damaged file", ""), _file, file, holder)
    for sticker in message.get("sticker_items") or ():
        yield Attachment("sticker", "", text=joined("", sticker.get("name")))
    if message.get("poll"):
        yield Attachment("poll", "", text=read_or("", _poll, message["poll"]))
    yield from (Attachment(field.replace("_", " "), "") for field in NAMED if message.get(field))


def mentioned(message: Json) -> dict[str, str]:
    return {user["id"]: name_of(user, user.get("member")) for user in message.get("mentions") or ()}


def name_of(user: Json, member: Json | None = None) -> str:
    nick = member.get("nick") if isinstance(member, dict) else None
    return str(nick or user.get("global_name") or user.get("username", ""))


def _readable(text: str, message: Json, us: Collection[str] = ()) -> str:
    if "<" not in text:
        return text
    names: dict[str, str] = read_or({}, mentioned, message)

    def name(mention: re.Match[str]) -> str:
        if mention[1] in us:
            return ""
        return f"@{names[mention[1]]}" if mention[1] in names else mention[0]

    return _TIME.sub(lambda stamp: in_utc(int(stamp[1])) or stamp[0], MENTION.sub(name, text))


def _file(file: Json, holder: Json) -> Attachment:
    media_type = string(file.get("content_type")).partition(";")[0]
    ids = map(identifier, (holder["channel_id"], holder["id"], file["id"]))
    handle, name = " ".join([*ids, file["url"]]), string(file["filename"])
    return Attachment(kind_of(media_type), handle, name, media_type, int(file["size"]))


def _poll(poll: Json) -> str:
    votes = {n["id"]: n["count"] for n in (poll.get("results") or {}).get("answer_counts", ())}
    answers = (
        f"- {_label(answer['poll_media'])} (votes: {votes.get(answer['answer_id'], 0)})"
        for answer in poll["answers"]
    )
    return joined("\n", _label(poll["question"]), *answers)


def _label(part: Json) -> str:
    return joined(" ", (part.get("emoji") or {}).get("name"), part.get("text") or part.get("label"))


def _embed(embed: Json) -> str:
    def of(part: str, field: str) -> object:
        return (embed.get(part) or {}).get(field)

    heading = of("provider", "name"), of("author", "name"), embed.get("title"), embed.get("url")
    fields = (f"{field['name']}: {field['value']}" for field in embed.get("fields") or ())
    media = (
        f"[{kind}: {of(kind, 'url')}]"
        for kind in ("image", "thumbnail", "video")
        if embed.get(kind)
    )
    ending = (
        _components(embed.get("components") or []),
        of("footer", "text"),
        embed.get("timestamp"),
    )
    return joined("\n", *heading, embed.get("description"), *fields, *media, *ending) or UNREADABLE


def _components(parts: list[Json]) -> str:
    return joined("\n", *(read_or(UNREADABLE, _component, part) for part in parts))


def _component(part: Json) -> str:
    kind = part["type"]
    if kind in (ROW, SECTION, CONTAINER):
        return _components([*part["components"], *filter(None, [part.get("accessory")])])
    if kind == TEXT:
        return string(part["content"])
    if kind == BUTTON:
        return f"[button: {joined(' ', _label(part), part.get('url'))}]"
    if kind in MENUS:
        options = map(_label, part.get("options", ()))
        return f"[menu: {joined(' | ', part.get('placeholder'), *options)}]"
    if kind in (THUMBNAIL, GALLERY):
        items = part.get("items", [part])
        pictures = (joined(" ", item.get("description"), item["media"]["url"]) for item in items)
        return "\n".join(f"[image: {picture}]" for picture in pictures)
    if kind == FILE:
        return f"[file: {joined(' ', part.get('name'), part['file']['url'])}]"
    return "" if kind == SEPARATOR else f"[a part of type {kind} that cannot be read]"
