"""Ids, timeouts and flow input, as people and models type them."""

import re
from collections.abc import Sequence
from typing import Any

import orjson

from automation.refusal import Refusal
from automation.times import parse_duration
from channels.words import tr


def read_id(text: str) -> int:
    if re.match(r"#?[0-9]+[ ,]", text.strip()):
        raise Refusal(tr("Give one number, with nothing after it."))
    if not (digits := re.fullmatch(r"#?([0-9]{1,15})", text.strip())):
        raise Refusal(tr("Give its number, as the list shows it."))
    return int(digits[1])


def read_seconds(text: str) -> float:
    """A duration, where a bare number means seconds."""
    return parse_duration(f"{text}s" if re.fullmatch(r"[\d.]+\s*", text) else text)


def read_input(words: Sequence[str]) -> dict[str, Any]:
    """Each word is `key=value` or a JSON object."""
    given: dict[str, Any] = {}
    for word in words:
        if word.lstrip().startswith("{"):
            try:
                given |= orjson.loads(word)
            except orjson.JSONDecodeError as error:
                raise Refusal(tr("The input is not valid JSON: {error}.", error=error)) from None
        elif pair := re.fullmatch(r'([\w-]+)=(?:"([^"]*)"|(.*))', word, re.DOTALL):
            given[pair[1]] = pair[2] or pair[3] or ""
        else:
            raise Refusal(
                tr("Write '{word}' as key=value, or key=\"several words\".", word=word[:40])
            )
    return given
