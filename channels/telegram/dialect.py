"""Markdown as Telegram takes it."""

import re

from channels import markdown
from channels.contract import PING, Part, Person, Span
from channels.markdown.blocks import Block, Run, merged, text_of, utf16_length
from channels.markdown.dialects import STYLES

LONGEST = 4096

_USERNAME = re.compile(r"(?<![\w/])@[A-Za-z]\w{2,31}", re.ASCII)


def write(block: Block) -> Part:
    text = text_of(block.runs)
    if block.language is not None:
        return Part(text, (Span("pre", 0, utf16_length(text), block.language or None),))
    spans = [Span("blockquote", 0, utf16_length(text))] if block.quoted else []
    offset = 0
    for run in _usernames_as_code(block.runs) if "@" in text else block.runs:
        length = utf16_length(run.text)
        if run.code:  # Telegram lets no other style overlap it.
            spans.append(Span("code", offset, length))
        elif any(run[1:]):
            spans += [Span("text_link", offset, length, run.link)] if run.link else []
            spans += (Span(style, offset, length) for style in STYLES[1:] if getattr(run, style))
        offset += length
    return Part(text, tuple(spans))


def _usernames_as_code(runs: list[Run]) -> list[Run]:
    """Telegram notifies any @name that it finds outside code and links."""
    found = {match.start() for match in _USERNAME.finditer(text_of(runs))}
    result, position = [], 0
    for run in runs:
        for text in filter(None, [run.text] if run.link else re.split(r"(@\w*)", run.text)):
            result.append(run._replace(text=text, code=run.code or position in found))
            position += len(text)
    return merged(result)


def render(text: str) -> list[Part]:
    return markdown.render(text, write, LONGEST)


def render_for(person: Person, text: str) -> list[Part]:
    if person.id.isdecimal():
        name = person.name or person.id
        mention = Part(name, (Span(PING, 0, utf16_length(name), person.id),))
    else:  # Telegram finds a handle by itself.
        mention = (
            Part(person.id) if _USERNAME.fullmatch(person.id) else write(Block([Run(person.name)]))
        )
    return markdown.after(mention, render(text), LONGEST)


def without_mentions(part: Part) -> str:
    """Its text for sending plain, where code no longer keeps a name from notifying."""
    is_ping = all(span.offset for span in part.spans)  # Only a ping's handle opens it bare.
    return _USERNAME.sub(
        lambda name: name[0] if is_ping and not name.start() else f"＠{name[0][1:]}", part.text
    )
