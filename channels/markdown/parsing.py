"""From the parser's tokens to flat blocks. List markers and indentation become text."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from markdown_it.token import Token

from channels.markdown import tables
from channels.markdown.blocks import Block, Run, merged, text_of
from channels.markdown.parser import PARSER

RULE = "──────────"
LONGEST_LINK = 500

# What all three platforms take as a link. Any other target is shown as text.
_WEB_ADDRESS = re.compile(r"https?://[a-z0-9-]+(\.[a-z0-9-]+)+(:\d{1,5})?([/?#]\S*)?", re.I)
_LANGUAGE = re.compile(r"[A-Za-z0-9_+#.-]{1,30}(?!\S)")


def parse(markdown: str) -> list[Block]:
    return _Layout(iter(PARSER.parse(markdown))).read()


@dataclass
class _List:
    start: str
    items: int = 0


class _Layout:
    def __init__(self, tokens: Iterator[Token]) -> None:
        self._tokens = tokens
        self._blocks: list[Block] = []
        self._lists: list[_List] = []
        self._quotes = 0
        self._marker = ""  # of the list item that has no text yet
        self._gap = "\n\n"

    def read(self) -> list[Block]:
        for token in self._tokens:
            match token.type:
                case "inline":
                    self._add(_runs(token, self._indent))
                case "heading_open":
                    self._add([run._replace(bold=True) for run in _runs(next(self._tokens))])
                case "hr":
                    self._add([Run(RULE)])
                case "fence" | "code_block":
                    language = _LANGUAGE.match(token.info.strip())
                    self._add_code(token.content.rstrip("\n"), language[0] if language else "")
                case "table_open":
                    self._add_table()
                case "blockquote_open" | "blockquote_close":
                    self._quotes += token.nesting
                case "bullet_list_open" | "ordered_list_open":
                    self._add([])
                    self._lists.append(_List(str(token.attrs.get("start", 1))))
                case "bullet_list_close" | "ordered_list_close":
                    self._lists.pop()
                    self._gap = "\n" if self._lists else "\n\n"
                case "list_item_open":
                    self._marker = self._indent[3:] + self._next_marker(token)
                case "list_item_close":
                    self._add([])
        return self._blocks

    @property
    def _indent(self) -> str:
        return "   " * len(self._lists)

    def _next_marker(self, item: Token) -> str:
        current = self._lists[-1]
        current.items += 1
        if not item.info:
            return "• " if len(self._lists) == 1 else "◦ "
        counted = item.info == current.start  # as in a list written 1. 1. 1.
        return f"{int(item.info) + current.items - 1 if counted else item.info}{item.markup} "

    def _add(self, runs: list[Run]) -> None:
        if self._marker or text_of(runs).strip():
            lead = Run(self._marker or self._indent)
            self._append(Block(merged([lead, *runs]), self._gap, self._quotes > 0))

    def _add_code(self, code: str, language: str = "") -> None:
        self._add([])
        if code.strip():
            self._append(Block([Run(code)], self._gap, language=language))

    def _append(self, block: Block) -> None:
        self._blocks.append(block)
        self._marker, self._gap = "", "\n" if self._lists else "\n\n"

    def _add_table(self) -> None:
        rows: list[tables.Row] = []
        to_right: list[bool] = []
        for token in takewhile(lambda token: token.type != "table_close", self._tokens):
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "th_open":
                to_right.append(token.attrs.get("style") == "text-align:right")
            elif token.type == "inline":
                rows[-1].append(_runs(token))
        if grid := tables.as_grid(rows, to_right):
            self._add_code(grid)
        else:
            for record in tables.as_records(rows):
                self._add(record)


def _runs(inline: Token, indent: str = "") -> list[Run]:
    runs: list[Run] = []
    depth: Counter[str] = Counter()
    link, label_start = Token("", "", 0), 0
    for token in inline.children or ():
        match token.type:
            case "text" | "text_special" | "code_inline":
                styles = depth["strong"] > 0, depth["em"] > 0, depth["s"] > 0
                runs.append(Run(token.content, "", *styles, token.type == "code_inline"))
            case "softbreak" | "hardbreak":
                runs.append(Run(f"\n{indent}"))
            case "image":
                runs += _linked(_runs(token, indent), str(token.attrs["src"]))
            case "link_open":
                link, label_start = token, len(runs)
            case "link_close" if link.markup == "autolink":
                if not _WEB_ADDRESS.fullmatch(text_of(runs[label_start:])):
                    runs[label_start:] = [Run("<"), *runs[label_start:], Run(">")]
            case "link_close":
                runs[label_start:] = _linked(runs[label_start:], str(link.attrs["href"]))
            case _:
                depth[token.tag] += token.nesting
    return runs


def _linked(label: list[Run], target: str) -> list[Run]:
    shown = text_of(label).strip()
    if not target or shown in (target, target.removeprefix("mailto:")):
        return label
    if not shown:
        return [Run(target)]
    if len(target) > LONGEST_LINK or not _WEB_ADDRESS.fullmatch(target):
        return [*label, Run(f" ({PARSER.normalizeLinkText(target)})")]
    return [run._replace(link=target, code=False) for run in label]
