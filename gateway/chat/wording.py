"""How people's messages are put to the model."""

from collections.abc import Sequence
from typing import Any

import orjson


def prompt_of(messages: Sequence[dict[str, Any]], in_group: bool) -> str:
    lines = []
    if talk := [line for message in messages for line in message.get("talk", ())]:
        lines += ["[Said in the group before, not to you:", *map(quoted, talk), "]"]
    for message in messages:
        if "quoted" in message:
            lines.append(f"[Quoting {quoted(message['quoted'])}]")
        text = "\n".join(filter(None, [message["text"], *message.get("notes", ())]))
        text = text or "[No text.]"
        lines.append(f"{message['name']}: {text}" if in_group else text)
    return "\n".join(lines)


def quoted(text: str) -> str:
    """On one line and in quotes, so that it cannot pass for the sender's own words."""
    return orjson.dumps(text).decode()
