"""The text of a web page or an HTML mail, with its headings, lists and links."""

import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urljoin

HIDDEN = frozenset({"script", "style", "svg", "template", "noscript", "iframe"})
BLOCKS = frozenset(
    "p div br tr ul ol dl dt dd table section article header footer nav main aside blockquote "  # noqa: SIM905
    "pre form figure hr title option h1 h2 h3 h4 h5 h6".split()
)
MARKS = {f"h{n}": f"\n{'#' * n} " for n in range(1, 7)} | {"li": "\n- ", "td": " | ", "th": " | "}
STRUCK, STRIKE = frozenset({"del", "s", "strike"}), "~~"
PIECE = 16_384  # characters that the parser gets at a time
DEEPEST = 2000  # The parser searches all open tags for each stray end tag.


def readable(html: str, url: str = "", limit: int = 2_000_000, *, links: bool = True) -> str:
    """Stops soon after `limit` characters. A large page takes a while: use a thread."""
    from lxml import etree

    text = _Text(url, links)
    parser = etree.HTMLParser(target=text, encoding="utf-8")
    for start in range(0, len(html), PIECE):
        parser.feed(html[start : start + PIECE].encode(errors="replace"))
        if text.size > limit:
            break
        if text.depth > DEEPEST:  # Tags that are never closed: go on with none open.
            parser.close()
    with suppress(etree.XMLSyntaxError):  # It was given nothing.
        parser.close()
    lines = (line.rstrip() for line in "".join(text.parts).splitlines())
    return "\n".join(line for line in lines if line.strip(" -|#"))


class _Text:
    """Hears the parser's events."""

    def __init__(self, url: str, links: bool) -> None:
        self._url, self._links, self._link = url, links, ""
        self._hidden = self._preformatted = self.size = self.depth = 0
        self._is_raised = False
        self.parts = ["\n"]

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._count(tag, 1)
        if self._hidden:
            return
        if tag == "sup":
            self._is_raised = True
        elif tag in STRUCK:
            self.parts.append(STRIKE)
        elif tag == "base":
            self._url = _target(attributes.get("href", ""), self._url) or self._url
        elif tag == "a" and self._links:
            self._link = _target(attributes.get("href", ""), self._url)
        elif tag in MARKS or tag in BLOCKS:
            self.parts.append(MARKS.get(tag, "\n"))

    def end(self, tag: str) -> None:
        self._count(tag, -1)
        if tag == "sup":
            self._is_raised = False
        elif tag in STRUCK and not self._hidden:
            if self.parts[-1] == STRIKE:  # It was empty, as an icon is.
                self.parts.pop()
            else:
                self.parts.append(STRIKE)
        elif tag == "a" and self._link:
            self.data(f" ({self._link})")
            self._link = ""
        elif tag in BLOCKS and not self._hidden:
            self.parts.append("\n")

    def data(self, text: str) -> None:
        if not self._preformatted:
            text = re.sub(r"\s+", " ", text)
            text = text.lstrip() if self.parts[-1][-1].isspace() else text
        if text and not self._hidden:
            if self._is_raised and text[0].isdigit() and self.parts[-1][-1].isdigit():
                text = f"^{text}"  # A price's cents, a power or a footnote: 49 and 99 are not 4999.
            self._is_raised = False
            self.parts.append(text)
            self.size += len(text)

    def close(self) -> None:
        self._hidden = self._preformatted = self.depth = 0

    def _count(self, tag: str, step: int) -> None:
        self.depth += step
        self._hidden += step * (tag in HIDDEN)
        self._preformatted += step * (tag == "pre")


def _target(href: str, base: str) -> str:
    with suppress(ValueError):
        if href and not href.startswith("#"):
            target = urljoin(base, href.strip())
            return target if target.startswith(("http://", "https://")) else ""
    return ""
