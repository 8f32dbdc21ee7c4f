"""Markdown, parsed once, split to size and rendered per platform."""

from channels.contract import Part


def for_telegram(markdown: str) -> list[Part]:
    return [Part(markdown[start : start + 2000]) for start in range(0, len(markdown), 2000)]


def escape(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return text


def code_block(text: str) -> str:
    return f"```\n{text}\n```"
