"""The words with which a model chooses to say nothing. They never reach a chat."""

import re

TOKENS = ("HEARTBEAT_OK", "NO_REPLY")
MOST_HELD_BACK = 300  # characters beside a token; more than that is a message

_WORD = r"(?:HEARTBEAT\\?_OK|NO\\?_REPLY)"
# Not as part of an identifier or of a mail address.
_BARE = rf"(?<![A-Za-z0-9])(?<![A-Za-z0-9]_){_WORD}(?![A-Za-z0-9@]|_[A-Za-z0-9])"
_TOKEN = re.compile(
    rf"(?:```\w{{0,9}}\s{_BARE}\s```|<(\w{{1,8}})>{_BARE}</\1>|\[{_BARE}\]|\({_BARE}\)"
    rf"|([*_`~\"']{{1,4}}){_BARE}[.!]?[*_`~\"']{{1,4}}|{_BARE})[.!]? ?"
)
_ALONE = re.compile(r"[\W_]{0,9}(?:heartbeat[ _]ok|no_reply)[\W_]{0,9}", re.IGNORECASE)
_LAST_WORD = re.compile(r"(?<![A-Za-z0-9])[A-Z][A-Z_\\]*$")


def strip_tokens(text: str) -> str:
    if "_OK" not in text and "_REPLY" not in text:
        return text
    return _TOKEN.sub("", text).strip()


def preview(so_far: str) -> str:
    """Text that is still arriving, without what may turn out to be a token."""
    last = _LAST_WORD.search(so_far, max(0, len(so_far) - 14))
    if last and any(token.startswith(last[0].replace("\\", "")) for token in TOKENS):
        so_far = so_far[: last.start()].rstrip("*_`~[ ")
    return strip_tokens(so_far)


def spoken(text: str) -> str | None:
    """What a background turn's reply says to the chat. None is silence."""
    text = text.strip()
    rest = strip_tokens(text)
    if not rest or _ALONE.fullmatch(text) or (rest != text and len(rest) <= MOST_HELD_BACK):
        return None
    return rest
