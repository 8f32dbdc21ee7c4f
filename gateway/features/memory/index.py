"""The index of a space's turns. A search brings it up to date, so no turn or start pays for it."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import sqlalchemy as sa

from automation.db import Row, Tx, upsert
from automation.origin import Space
from automation.ports import Store
from gateway.features.memory import terms
from gateway.sessions.archive import STAMPED
from gateway.sessions.transcript import UNPROMPTED, Message
from gateway.store import fulltext
from gateway.store.tables import turn_terms, turns

BATCH = 100  # turns for one commit
MOST_TERMS = 4000  # in one row
SPACES_AT_ONCE = 100  # in one query
RECALL = "recall"

Commit = Callable[..., Awaitable[object]]  # runs a unit

# RETURNING makes a batch one statement, and FTS5 writes a segment for each statement.
_ADD = upsert(turn_terms).on_conflict_do_nothing(["turn", "part"]).returning(turn_terms.c.id)


@lru_cache(256)
def _prefix(space: Space) -> str:
    """Each space has terms of its own, so a search costs the same however large the others are."""
    return blake2b(f"{terms.VERSION} {space}".encode(), digest_size=4).hexdigest()


def said(messages: Sequence[Message]) -> Iterator[tuple[str, str]]:
    """Who said what in a turn. What `recall` found is left out, or it would be found twice."""
    calls = {c["id"]: c["function"]["name"] for m in messages for c in m.get("tool_calls") or ()}
    for message in messages:
        if (text := message.get("content")) and message != UNPROMPTED:
            if message["role"] != "tool":
                yield message["role"], STAMPED.sub("", text)
            elif (tool := calls.get(message["tool_call_id"], "a tool")) != RECALL:
                yield f"result of {tool}", text


async def catch_up(store: Store, space: Space | None, commit: Commit) -> None:
    """Index what is new in a space or, with None, in all."""
    ids = await store.read(_missing, space)
    for start in range(0, len(ids), BATCH):
        await commit(add, await store.read(prepare, ids[start : start + BATCH]))


def _missing(tx: Tx, space: Space | None) -> list[int]:
    """Not just the newest: on PostgreSQL, ids commit out of order.

    Nor one join: until it has statistics for a new prefix, PostgreSQL plans that as a nested loop.
    """
    which = {"space": space} if space else {}
    stored = tx.execute(sa.select(turns.c.id).filter_by(**which)).scalars().all()
    indexed = sa.select(turn_terms.c.turn, turn_terms.c.space, turn_terms.c.prefix)
    rows = tx.all(indexed.filter_by(**which))
    return sorted({*stored} - {turn for turn, whose, prefix in rows if prefix == _prefix(whose)})


def prepare(tx: Tx, ids: Sequence[int]) -> list[dict[str, Any]]:
    """The rows for these turns. This is the slow part, and only reads."""
    rows = []
    for turn in tx.all(sa.select(turns).where(turns.c.id.in_(ids))):
        is_summary = turn.covers is not None  # The turns that it covers are all still there.
        text = "" if is_summary else "\n".join(text for _, text in said(turn.messages))
        prefix = _prefix(turn.space)
        found = [prefix + term for term in terms.terms_of(text)]
        facts = {"turn": turn.id, "space": turn.space, "prefix": prefix, "at": turn.created_at}
        for part, start in enumerate(range(0, len(found) or 1, MOST_TERMS)):
            some = " ".join(found[start : start + MOST_TERMS])
            rows.append(facts | {"part": part, "size": len(found), "terms": some})
    return rows


def add(tx: Tx, rows: Sequence[dict[str, Any]]) -> None:
    ids = {row["turn"] for row in rows}
    tx.execute(turn_terms.delete().where(turn_terms.c.turn.in_(ids)))  # under an earlier prefix
    unpruned = sa.select(turns.c.id).where(turns.c.id.in_(ids)).with_for_update(read=True)
    kept = set(tx.execute(unpruned).scalars())
    if wanted := [row for row in rows if row["turn"] in kept]:
        tx.execute(_ADD, wanted)


def having(tx: Tx, spaces: Sequence[Space], word: terms.Word) -> Iterator[Row]:
    """The `space`, `turn`, `size` and `at` of each turn of these spaces that has this word."""
    query = sa.select(turn_terms.c.space, turn_terms.c.turn, turn_terms.c.size, turn_terms.c.at)
    for start in range(0, len(spaces), SPACES_AT_ONCE):
        some = spaces[start : start + SPACES_AT_ONCE]
        has_it = fulltext.has_any(tx, (prefix + t for prefix in map(_prefix, some) for t in word))
        yield from tx.all(query.where(has_it, _among(turn_terms, some)))


def load(tx: Tx, space: Space, ids: Sequence[int]) -> list[Row]:
    return tx.all(sa.select(turns).where(turns.c.id.in_(ids), _among(turns, [space])))


def _among(table: sa.Table, spaces: Sequence[Space]) -> sa.ColumnElement[bool]:
    """As an expression, which keeps the planner from walking the whole space."""
    return (sa.type_coerce(table.c.space, sa.Text) + "").in_(spaces)
