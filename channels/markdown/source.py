"""Writing and recognising Markdown source, without the parser."""

import re

_INLINE_MARKUP = re.compile(r"[\\`*~\[\]|]|(?<![^\W_])_|_(?![^\W_])|<(?=\S)|&(?=#?\w+;)")
_BLOCK_MARKUP = re.compile(r"(?<![^\r\n])(?:[ \t]|[#>+=-]|:(?=-)|\d{1,9}[.)](?!\S))")
_MAYBE_MARKUP = re.compile(r"[\\`*_~\[<&|\r\0]")
_MAYBE_LAYOUT = re.compile(r"\n(?:[^\S\n]|[#>+=-]|\d+[.)]|\n\n|(?<=[^\S\n]\n))")


def escape(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return _BLOCK_MARKUP.sub(_escape_line_start, _INLINE_MARKUP.sub(r"\\\g<0>", text))


def _escape_line_start(match: re.Match[str]) -> str:
    start = match[0]
    return f"&#{ord(start)};" if start.isspace() else f"{start[:-1]}\\{start[-1]}"


def code_block(text: str, language: str = "") -> str:
    """A fenced block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def is_prose(text: str) -> bool:
    """True only if parsing would change nothing."""
    return not (_MAYBE_MARKUP.search(text) or _MAYBE_LAYOUT.search(f"\n{text}"))
