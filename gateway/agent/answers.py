"""Turns what a model wrote into what a person may see and any server accepts back."""

import re
from collections.abc import Sequence
from typing import Any

import orjson

from automation.ports import Tool
from gateway.agent.models.provider import Completion
from gateway.redact import storable
from gateway.sessions.transcript import Message

BROKEN_CALL = "the model kept writing broken tool calls"
CUT_SHORT = "the model reached its output limit before it had an answer"
CUT_NOTE = "\n\n(Cut off: the model reached its output limit.)"

_THOUGHT = "think|thinking|thought"
_TOKEN = re.compile(
    r"(?P<fence>```)|(?P<tick>`)"
    rf"|(?P<opens><(?:{_THOUGHT})>)|(?P<closes></(?:{_THOUGHT})>)"
    r"|(?P<markup><(?:\w{1,12}:)?(?:tool_calls?|function_calls?)>(?=\s*(?:[{\[<]|$)|\w+\s|\n)"
    r"|<function=|<invoke name=|\[TOOL_CALLS\]|<[|｜](?:tool|DSML|python_tag))",
    re.IGNORECASE,
)
_CLOSES = re.compile(rf"</(?:{_THOUGHT})>", re.IGNORECASE)
_HALF_A_TAG = re.compile(r"[<\[][/|｜]?[\w:]{0,20}\Z")


def visible(text: str) -> tuple[str, bool]:
    """The text without inline reasoning or tool markup, and whether there was such markup.

    Tags in code are being talked about, and stay.
    """
    kept: list[str] = []
    start = at = 0
    last_close = max((tag.start() for tag in _CLOSES.finditer(text)), default=-1)
    while token := _TOKEN.search(text, at):
        at = token.end()
        match token.lastgroup:
            case "fence":
                end = text.find("```", at)
                at = len(text) if end < 0 else end + 3
            case "tick":
                end = text.find("`", at, at + 200)
                at = at if end < 0 or "\n" in text[at:end] else end + 1
            case "opens" if at <= last_close or _starts_a_line(text, token.start()):
                kept.append(text[start : token.start()])
                closing = _CLOSES.search(text, at)
                start = at = closing.end() if closing else len(text)
            case "closes":  # With none kept, the server's template opened the thought.
                kept += [text[start : token.start()] if kept else ""]
                start = at
            case "markup":
                return "".join([*kept, text[start : token.start()]]).strip(), True
    return "".join([*kept, text[start:]]).strip(), False


def _starts_a_line(text: str, at: int) -> bool:
    return text[max(0, at - 20) : at].rstrip(" \t")[-1:] in ("", "\n")


def preview(so_far: str) -> str:
    text = visible(so_far)[0]
    half = _HALF_A_TAG.search(text, max(0, len(text) - 24))
    return text[: half.start()] if half else text


def tidy(completion: Completion, tools: Sequence[Tool]) -> str | None:
    """Clean a completion in place. Returns why it cannot be used, if it cannot."""
    completion.text, markup = visible(storable(completion.text))
    if completion.cut:
        if completion.calls or markup or not completion.text:
            return CUT_SHORT
        completion.text += "\n```" * (completion.text.count("```") % 2) + CUT_NOTE
    for call in completion.calls:
        function = call["function"]
        function["name"] = re.sub(r"[^\w-]", "_", function["name"], flags=re.ASCII)[:64] or "none"
        if not _is_object(function["arguments"]):
            # Without arguments, most tools tell the model what is missing. The others would run.
            would_run = (t.name for t in tools if not t.parameters.get("required"))
            if function["arguments"].strip() not in ("", "null") and function["name"] in would_run:
                return BROKEN_CALL
            function["arguments"] = "{}"
    return BROKEN_CALL if markup and not completion.calls else None


def message_of(completion: Completion, with_reasoning: bool) -> Message:
    message: dict[str, Any] = {"role": "assistant", "content": completion.text or None}
    if completion.calls:
        message["tool_calls"] = completion.calls
    if completion.reasoning and with_reasoning:
        message["reasoning"] = completion.reasoning
    return message


def _is_object(arguments: str) -> bool:
    try:
        return isinstance(orjson.loads(arguments), dict)
    except orjson.JSONDecodeError:
        return False
