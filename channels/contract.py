"""What an adapter and the gateway promise each other."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable
from urllib.parse import quote, unquote

COMMAND_MARKS = ("/", "!")
LASTING = "lasting:"  # starts a remembered key that a restore keeps, unlike a place in a history

# An id that ends in its server's name, as in `!room:example.org`, keeps its colons.
_SERVER = r"(?:(?:[\w-]+\.)+[A-Za-z][\w-]*|localhost|\d+(?:\.\d+){3})(?::\d{1,5})?"
_ADDRESS = re.compile(rf"([^:]+):(:?)([!@][^:]+:{_SERVER}|[^:]+)(?::(.+))?", re.DOTALL)
_REMIND = re.compile(r"[/!](?:remind|ricordami)\s", re.IGNORECASE)


def is_remind(text: str) -> bool:
    """It uses its thread's first message, which most commands need not wait for."""
    return bool(_REMIND.match(text))


class Address(NamedTuple):
    """Written `channel:chat:thread`. Ids that would be misread are percent-encoded, after `::`."""

    channel: str
    chat: str
    thread: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _ADDRESS.fullmatch(text.strip())):
            raise ValueError(f"'{text}' is not an address; write channel:chat, as in telegram:111")
        channel, encoded, chat, thread = found.groups()
        if encoded:
            chat, thread = unquote(chat), thread and unquote(thread)
        return cls(channel, chat, thread)

    @property
    def name(self) -> str:
        """What its space and conversation are called. It is never encoded."""
        return f"{self.channel}:{self.chat}" + (f":{self.thread}" if self.thread else "")

    def __str__(self) -> str:
        found = _ADDRESS.fullmatch((name := self.name).strip())
        if found and found.groups() == (self.channel, "", self.chat, self.thread or None):
            return name
        ids = (quote(each, safe="") for each in (self.chat, self.thread) if each)
        return f"{self.channel}::{':'.join(ids)}"


class Person(NamedTuple):
    id: str  # as in `Incoming.sender`, or `@handle` where the platform tells no more
    name: str


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: str  # photo, document or voice; else what a person would call it, such as location
    handle: str  # whatever the adapter needs to download it, even after a restart
    name: str = ""
    media_type: str = ""
    size: int | None = None
    text: str = ""  # what it shows, if it is no file: a place, a poll, a table, a sticker's emoji


class Relation(StrEnum):
    REPLY = "reply"  # the message answers it
    FORWARD = "forward"
    THREAD = "thread"  # the message is written under it
    CARD = "card"  # the platform added it to the message, as with a link's preview


@dataclass(frozen=True, slots=True)
class Quote:
    """Something that a message shows or points to, beside its sender's own words."""

    relation: Relation
    text: str  # with that of its cards and tables
    author: str = ""
    written_at: float | None = None
    by_others: bool = True  # written by neither the sender nor us
    attachments: tuple[Attachment, ...] = ()
    message_id: str = ""  # of a reply's or a thread's message, as `send` would have returned it


@dataclass(frozen=True, slots=True)
class Incoming:
    id: str  # unique within the channel, and the same when the platform repeats itself
    address: Address
    sender: str
    text: str  # without our own mention; for a button press, the button's command
    sender_name: str = ""
    is_group: bool = False
    addressed: bool = False  # mentions us, replies to us, or is our own command or button
    from_bot: bool = False
    pressed: str | None = None  # the id of the message whose button was pressed
    quoted: str = ""  # short for a Quote of which only the text is known
    quotes_others: bool = False  # that Quote's `by_others`
    attachments: tuple[Attachment, ...] = ()
    album: str | None = None
    server: str | None = None  # the Discord server or Slack workspace
    zone: str | None = None  # where the platform knows the sender's time zone
    # The chat has a new id. Its own id means a new, empty place: open requests are shown again.
    moved_to: str | None = None
    written_at: float | None = None  # by the platform's clock; None means just now
    quotes: tuple[Quote, ...] = ()
    may_continue: bool = False  # so long that the sender's app may have split it
    private_thread: bool = False  # not everyone in the chat can read its thread
    language: str | None = None  # of the sender's app, as a tag such as `it` or `pt-BR`
    sender_handle: str = ""  # the `@handle` by which others may mention the sender
    mentions: tuple[Person, ...] = ()  # in the text's order, without us
    message_id: str = ""  # the platform's, unique within the chat
    edited: bool = False  # the new text of the command message with that `message_id`
    unreadable: str = ""  # what to tell the sender, if nothing of it can be read


class Button(NamedTuple):
    label: str
    command: str  # arrives as the text of an Incoming; at most 64 bytes


PING = "ping"  # the style of a span that notifies a person


class Span(NamedTuple):
    """Formatting for a platform that takes it beside the text. Offsets are UTF-16 units."""

    style: str
    offset: int
    length: int
    detail: str | None = None  # a link's target, a code block's language, or whom to ping


class Part(NamedTuple):
    """As much rendered text as fits one message."""

    text: str
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True, slots=True)
class Outgoing:
    to: Address
    part: Part
    key: str  # the same on every attempt at this part; at most 25 characters
    buttons: tuple[Button, ...] = ()
    file: Path | None = None  # sent in place of text
    maybe_sent_since: float | None = None  # an attempt after this time may have arrived
    maybe_sent_ago: float = 0  # if so: it ended at least this many seconds ago
    follows: tuple[str, ...] = ()  # if so: ids of the chat's latest messages from us
    silent: bool = False  # a placeholder, for which no phone should ring


class Rate(NamedTuple):
    """Sends that share a `bucket` go `interval` seconds apart, after the first `burst`.

    Give a chat's bucket a burst of two or more, so that a preview leaves room for the answer.
    """

    bucket: str
    interval: float
    burst: int = 1


class _Failure(Exception):
    def __init__(self, reason: str, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after  # the least time to wait before trying again


class SendError(_Failure):
    """A call to the platform failed, in one of the following ways."""


class RetryLater(SendError):
    """Certainly not sent."""


class TokenRefused(RetryLater):
    """Sends are retried as usual. Listening waits longer, since only a person can cure it."""


class OutcomeUnknown(SendError):
    """The platform may or may not have it."""


class Rejected(SendError):
    """Trying again will not help."""


class ChatGone(Rejected):
    """The chat or thread no longer exists, or is closed to us."""


class ChatMoved(SendError):
    def __init__(self, chat: str) -> None:
        super().__init__(f"the chat is now {chat}")
        self.chat = chat


class ChannelDown(_Failure):
    """Listening failed. The message names the cause and, where there is one, the fix."""


class Host(Protocol):
    """The gateway, as a listening adapter sees it."""

    @property
    def commands(self) -> Mapping[str, str]:
        """Names and summaries for the platform's command menu."""

    @property
    def people(self) -> Sequence[str]:
        """The users whom the config names, for a platform that cannot list its direct chats."""

    @property
    def rate_limited(self) -> bool:
        """False with `rate_limit = false`, as for an account that the platform has exempted."""

    def now(self) -> float: ...

    async def accept(
        self, messages: Sequence[Incoming], remember: Mapping[str, Any] | None = None
    ) -> None:
        """Store the messages, and anything to remember, in one commit. Repeats are harmless."""

    async def receiving(self, note: str = "") -> None:
        """Report that the platform answers, with anything that the operator should know."""

    async def recall(self, prefix: str) -> dict[str, Any]:
        """What `remember` stored for this channel under keys that start with `prefix`."""

    async def look_up(self, key: str) -> Any:
        """What `remember` stored under one key, or None."""

    async def allows(self, message: Incoming) -> bool:
        """Whether its sender may use the bot in its chat, as when deciding on an invitation."""

    async def remember(self, key: str, value: Any) -> None:
        """Store JSON across restarts. None forgets the key."""


@dataclass(frozen=True, slots=True)
class Account:
    """What an adapter is built from."""

    name: str
    token: str
    app_token: str = ""
    api_url: str | None = None
    gateway_url: str | None = None
    command: str = "/agent"
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)  # the platform's own keys


class Channel(Protocol):
    async def listen(self, host: Host) -> None:
        """Run until cancelled. Raise ChannelDown to be reported and started again."""

    def render(self, markdown: str) -> list[Part]:
        """The same text always gives the same parts, since progress is stored by position."""

    def rates(self, to: Address) -> Sequence[Rate]: ...

    async def send(self, message: Outgoing) -> str:
        """Try once and return the platform's id, or raise one of the send errors above."""

    async def close(self) -> None: ...


@runtime_checkable
class NeedsHost(Protocol):
    def attach(self, host: Host) -> None:
        """Called before all but `check`, and again whenever this node takes the channel over.

        Only the node that holds the channel can store through it.
        """


@runtime_checkable
class CanType(Protocol):
    async def typing(self, to: Address) -> None:
        """Show activity for about five seconds. Raises the send errors."""


@runtime_checkable
class CanEdit(Protocol):
    async def edit(self, message_id: str, message: Outgoing) -> None:
        """Replace our earlier text and buttons. Unchanged text counts as success."""

    async def delete(self, to: Address, message_id: str) -> None:
        """Remove our own message. Both raise the send errors."""


@runtime_checkable
class CanPing(Protocol):
    def render_for(self, person: Person, markdown: str) -> list[Part]:
        """As `render`, after a mention that notifies this person and nobody else."""


@runtime_checkable
class CanDownload(Protocol):
    async def download(self, attachment: Attachment, limit: int) -> bytes:
        """Raises the send errors; Rejected if it is over `limit` bytes."""


@runtime_checkable
class CanCheck(Protocol):
    async def check(self) -> tuple[str, list[str]]:
        """The bot's name and any warnings, each with its fix. ChannelDown if it cannot work."""
