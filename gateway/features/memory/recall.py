"""Searches a space's turns and notes, and words the best of them for the model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from automation.db import Row, Tx
from automation.origin import Space
from automation.times import local
from gateway.features.memory import index
from gateway.features.memory.notes import Note
from gateway.features.memory.terms import Word, terms_of
from gateway.redact import redact
from gateway.store.tables import turns

MOST_SHOWN = 8
LONGEST_QUERY = 2000
PIECE = 200  # characters; an excerpt is three pieces, and a neighbouring message one
USUAL_SIZE = 60  # terms of a turn
_PIECES = re.compile(rf".{{1,{PIECE}}}(?: |$)|.{{{PIECE}}}")

Key = int | Note  # a turn's id, or a note
Hits = dict[Key, tuple[int, float]]  # of one word, each with its size and time


class Query(NamedTuple):
    words: Sequence[Word]
    start: float = -math.inf
    end: float = math.inf


class Found(NamedTuple):
    text: str
    untrusted: bool


def search(tx: Tx, space: Space, query: Query, notes: Sequence[Note], zone: str | None) -> Found:
    keys = ranked(tx, space, {space: notes}, query).get(space, [])
    best = keys[:MOST_SHOWN]
    rows = {row.id: row for row in index.load(tx, space, [k for k in best if isinstance(k, int)])}
    parts, shown = [], set(rows)
    for key in best:
        if isinstance(key, Note):
            heading = f"[{local(key.at, zone):%a %Y-%m-%d}, in {key.file}]"
            parts.append(Found(f"{heading}\n{excerpt(key.text, query.words)}", key.untrusted))
        elif key in rows:
            parts.append(_in_context(tx, rows[key], query.words, shown, zone))
    texts = [part.text for part in parts] or ["Nothing found. Try other words."]
    if more := len(keys) - len(best):
        texts.append(f"[{more} more match. Add words or dates to see them.]")
    return Found("\n\n".join(texts), any(part.untrusted for part in parts))


def ranked(
    tx: Tx, only: Space | None, notes: Mapping[Space, Sequence[Note]], query: Query
) -> dict[Space, list[Key]]:
    """The best first, for each space that has a match. With None, the turns of all are searched."""
    hits: dict[Space, list[Hits]] = defaultdict(lambda: [{} for _ in query.words])
    noted = [(space, note, terms_of(note.text)) for space in notes for note in notes[space]]
    for number, word in enumerate(query.words):
        for space, turn, size, at in index.having(tx, only, word):
            hits[space][number][turn] = size, at
        for space, note, has in noted:
            if word & has:
                hits[space][number][note] = len(has), note.at
    return {space: _in_order(found, query) for space, found in hits.items()}


def _in_order(hits: list[Hits], query: Query) -> list[Key]:
    """Rare words and short texts count most, and then the newest.

    The databases' own rankings differ, and SQLite's depends on what other spaces hold.
    """
    total = len(set().union(*hits))
    scores: Counter[tuple[float, Key]] = Counter()
    for having in filter(None, hits):
        rarity = math.log(2 + total / len(having))
        for key, (size, at) in having.items():
            if query.start <= at < query.end:
                weight = rarity / (1 + math.log(max(1, size / USUAL_SIZE)) / 8)
                scores[at, key] += round(weight * 100)
    return [key for _, key in sorted(scores, key=lambda k: (scores[k], k[0]), reverse=True)]


def _in_context(
    tx: Tx, turn: Row, words: Sequence[Word], shown: set[int], zone: str | None
) -> Found:
    """With the start of what was said just before and after, unless that is shown already."""
    lines, untrusted = [f"[{local(turn.created_at, zone):%a %Y-%m-%d %H:%M}]"], turn.untrusted
    before = _neighbour(tx, turn, turns.c.id < turn.id, turns.c.id.desc())
    after = _neighbour(tx, turn, turns.c.id > turn.id, turns.c.id.asc())
    for row in (before, turn, after):
        if row is turn:
            lines += excerpts(turn, words)
        elif row and row.id not in shown:
            shown.add(row.id)
            untrusted |= row.untrusted
            when = f"{local(row.created_at, zone):%Y-%m-%d %H:%M}"
            lines += [f"({when}) {who}: {excerpt(text)}" for who, text in _telling(row)]
    return Found("\n".join(lines), untrusted)


def excerpts(turn: Row, words: Sequence[Word]) -> list[str]:
    return [f"{who}: {excerpt(text, words)}" for who, text in _telling(turn, words)]


def _neighbour(
    tx: Tx, turn: Row, side: sa.ColumnElement[bool], order: sa.UnaryExpression[int]
) -> Row | None:
    session = sa.select(turns).filter_by(conversation=turn.conversation, session=turn.session)
    row = tx.first(session.where(side, turns.c.covers.is_(None)).order_by(order).limit(1))
    return row if row and row.space == turn.space else None


def _telling(turn: Row, words: Sequence[Word] = ()) -> list[tuple[str, str]]:
    """The question, the answer and, of all between them, the one that matches best."""
    said = list(index.said(turn.messages))
    best = max(said[1:-1], key=lambda line: _count(line[1], words), default=None)
    between = [best] if best and _count(best[1], words) else []
    return [*said[:1], *between, *said[1:][-1:]]


def _count(text: str, words: Sequence[Word]) -> int:
    has = terms_of(text) if words else set()
    return sum(bool(word & has) for word in words)


def excerpt(text: str, words: Sequence[Word] = ()) -> str:
    """On one line, so that it cannot pass for another excerpt. Without words, just the start."""
    pieces = _PIECES.findall(" ".join(redact(text).split()))  # A cut could halve a secret.
    start, end = 0, 1
    if words and pieces:
        best = max(range(len(pieces)), key=lambda at: _count(pieces[at], words))
        start = max(0, min(best - 1, len(pieces) - 3))
        end = start + 3
    return "…" * (start > 0) + "".join(pieces[start:end]).strip() + "…" * (end < len(pieces))
