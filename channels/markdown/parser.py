"""CommonMark with tables and strikethrough, less the rules that make text disappear."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_inline import StateInline

DEEPEST = 12  # A quote takes one level and a list two.
MOST_MARKS = 10_000  # Each look at a bracket or a style is slow. Past these, they are text.

_LITERAL = re.compile(
    r"(?:(?<=http)|(?<=https))://[^\s<>\\\[\]`*]*[^\W_]"  # a bare address, such as /__init__.py
    r"|(?<=[A-Za-z0-9])\*(?=[A-Za-z0-9])|(?<=\d)\*\*(?=\d)"  # 2*3*4 is not 234
)
_REST = re.compile(r"[!\[*_~][^\\`&\n]*")


def _literal(state: StateInline, silent: bool) -> bool:
    state.env["marks"] = marks = state.env.get("marks", 0) + (state.src[state.pos] in "![*_~")
    match = (_REST if marks > MOST_MARKS else _LITERAL).match(state.src, state.pos, state.posMax)
    if match and not silent:
        state.pending += match[0]
    state.pos = match.end() if match else state.pos
    return bool(match)


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Past its own nesting limit the parser drops text, so stop nesting before that."""
    return state.level >= DEEPEST and paragraph(state, start, end, silent)


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser drops the cells that a row has beyond its header; add them to the last one."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    tokens, cells = state.tokens[first:], []
    for token in tokens:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close":
            line = getLine(state, (cells[-1].map or [start])[0]).strip().removeprefix("|")
            if extra := "|".join(escapedSplit(line)[len(cells) :]).rstrip("| "):
                cells[-1].content += f"|{extra}"
            cells = []
    return True


# Without HTML, `<x>` is text. Without references, a line such as `[1]: source` stays visible.
PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
PARSER.disable("reference")
PARSER.block.ruler.at("table", _whole_table, {"alt": ["paragraph"]})
PARSER.block.ruler.before("blockquote", "too_deep", _too_deep)
PARSER.inline.ruler.after("text", "literal", _literal)
PARSER.parse("*Its tables are built at first use,* which must not be in two threads at once.")
