"""A flow's input and number, as people type them."""

import re
from collections.abc import Sequence
from typing import Any

import orjson

from automation.refusal import Refusal


def read_input(words: Sequence[str]) -> dict[str, Any]:
    """Each word is `key=value` or a JSON object."""
    given: dict[str, Any] = {}
    for word in words:
        if word.lstrip().startswith("{"):
            try:
                given |= orjson.loads(word)
            except orjson.JSONDecodeError as error:
                raise Refusal(f"The input is not valid JSON: {error}.") from None
        elif pair := re.fullmatch(r'([\w-]+)=(?:"([^"]*)"|(.*))', word, re.DOTALL):
            given[pair[1]] = pair[2] or pair[3] or ""
        else:
            raise Refusal(f"Write '{word[:40]}' as key=value, or key=\"several words\".")
    return given


def read_number(text: str) -> int:
    if not (number := re.fullmatch(r"#?(\d{1,15})", text.strip())):
        raise Refusal(f"'{text[:40]}' is not a flow's number.")
    return int(number[1])
