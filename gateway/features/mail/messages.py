"""A received mail, as text."""

import codecs
import re
from contextlib import suppress
from datetime import UTC
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage
from email.parser import BytesHeaderParser
from email.utils import parseaddr, parsedate_to_datetime
from mimetypes import guess_extension
from typing import Any, cast

from automation.readable import readable
from gateway.redact import storable

LONGEST_HEADER = 2000
LONGEST_TEXT = 1_000_000
# Senders name the narrower set. No mail is in the last two, which take minutes to decode.
READ_AS = {"iso8859-1": "cp1252", "gb2312": "gb18030"} | dict.fromkeys(
    ("ascii", "punycode", "idna"), "utf-8"
)

# Read as plain text, since the parsers for addresses and ids raise on some real mail.
_HEADERS: Any = HeaderRegistry(use_default_map=False)


class Mail:
    def __init__(self, raw: bytes) -> None:
        self._raw, self._head = raw, BytesHeaderParser().parsebytes(raw)

    def header(self, name: str) -> str:
        values = (v for key, v in self._head.raw_items() if key.lower() == name.lower())
        unfolded = " ".join(", ".join(values)[:LONGEST_HEADER].split())
        return " ".join(storable(str(_HEADERS(name, unfolded))).split())

    @property
    def sender(self) -> str:
        name, address = parseaddr(line := self.header("From"))
        return name if name and "@" in address else line

    @property
    def sent_at(self) -> float | None:
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(self.header("Date"))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return None

    @property
    def thread(self) -> list[str]:
        """The ids that a reply refers to, ending with this mail's own. Empty if it has none."""
        earlier, own = (
            re.findall(r"<(?![^>]*=\?)[!-;=?-~]{1,250}>", self.header(name))
            for name in ("References", "Message-ID")
        )
        return [*earlier[-20:], own[0]] if own else []

    def contents(self) -> tuple[str, list[tuple[str, bytes]]]:
        """The text, and each other part with its file name."""
        try:
            text, files = _contents(message_from_bytes(self._raw, policy=policy.default))
        except Exception:  # The parser has many kinds, and one such mail must not stop a watch.
            return "[This mail is malformed.]", [("original.eml", self._raw)]
        return storable(text), files


def _contents(part: EmailMessage) -> tuple[str, list[tuple[str, bytes]]]:
    if _is_text(part):
        return _text(part), []
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        name = part.get_filename() or f"attachment{guess_extension(part.get_content_type()) or ''}"
        return "", [(storable(name), _bytes(part))]
    inner = [_contents(cast(EmailMessage, child)) for child in part.iter_parts()]
    texts, files = [text for text, _ in inner if text], [file for _, own in inner for file in own]
    if texts and part.get_content_subtype() == "alternative":
        # A mail program shows the last. The plain one is shorter, but may only point to that.
        shown = _words(texts[-1])
        return next(text for text in texts if 2 * len(shown & _words(text)) >= len(shown)), files
    return "\n\n".join(texts), files


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"https?://\S+", "", text).casefold()))


def _is_text(part: EmailMessage) -> bool:
    is_file = part.is_attachment() or part.get_filename()
    return part.get_content_type() in ("text/plain", "text/html") and not is_file


def _bytes(part: EmailMessage) -> bytes:
    if part.is_multipart():  # a mail within the mail
        return b"".join(inner.as_bytes(policy=policy.compat32) for inner in part.iter_parts())
    return cast(bytes, part.get_payload(decode=True) or b"")


def _text(part: EmailMessage) -> str:
    data, charset = _bytes(part)[: 4 * LONGEST_TEXT], part.get_content_charset("us-ascii")
    try:
        name = codecs.lookup(charset).name
        text = data.decode(READ_AS.get(name, name), "replace")
    except (LookupError, ValueError):
        text = data.decode(errors="replace")
    if part.get_content_subtype() == "html":
        text = readable(text, "", LONGEST_TEXT)
    return text.replace("\r\n", "\n").strip()
