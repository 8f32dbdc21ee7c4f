import asyncio
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from automation import documents
from automation.ports import Call, Tool
from gateway.agent.toolbox import parameters

PAGES = Path(__file__).with_name("pages")
FOR_DEVELOPERS = {"architecture", "adding-a-channel", "performance", "formatting"}
SECTIONS, LONGEST_SECTION = 4, 2500
_HEADING = re.compile(rf"{documents.FENCE}|^#+ (?P<title>.*)", re.MULTILINE)
_PIECE = re.compile(rf"(?s).{{1,{LONGEST_SECTION}}}(?:\n|\Z)")  # It ends with a whole line.
_FILLER = {"how", "do", "does", "i", "my", "me", "the", "a", "an", "to", "can", "what", "is", "you"}


def tool() -> Tool:
    description = "Search your manual before you say how to set up or use anything here."
    return Tool("manual", description, parameters("query", query="English keywords"), run=_run)


async def _run(call: Call) -> str:
    return await asyncio.to_thread(search, call.arguments["query"])


def search(query: str) -> str:
    """The manual is small, so it is indexed for each query and takes no memory in between."""
    words = [word for word in re.findall(r"[^\W_]+", query.lower()[:500]) if word not in _FILLER]
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE manual USING fts5(title, text, tokenize=porter)")
        index.executemany("INSERT INTO manual VALUES (?, ?)", _sections())
        found = index.execute(
            "SELECT title, text FROM manual(?) ORDER BY bm25(manual, 8, 1) LIMIT ?",
            (" OR ".join(f'"{word}"' for word in words or [""]), SECTIONS),
        ).fetchall()
    parts = (f"## {title}\n{text}" for title, text in found)
    return "\n\n".join(parts) or "The manual has nothing on that. Try other words."


def _sections() -> Iterator[tuple[str, str]]:
    for page in sorted(PAGES.glob("*.md")):
        if page.stem not in FOR_DEVELOPERS:
            text = page.read_text("utf-8")
            headings = [heading for heading in _HEADING.finditer(text) if heading["title"]]
            ends = [*(heading.start() for heading in headings[1:]), len(text)]
            for heading, end in zip(headings, ends, strict=True):
                for piece in _PIECE.findall(text[heading.end() : end].strip()):
                    yield f"{page.name}: {heading['title']}", piece.strip()
