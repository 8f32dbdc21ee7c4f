"""The index of turns. A search brings it up to date, so no turn or start pays for it.

A term is stored with its space's tag at the end. So a search of one space costs the same however
large the others are, and a search of all spaces reads one run of the index.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import sqlalchemy as sa

from automation import state
from automation.db import Row, Tx, upsert
from automation.origin import Space
from automation.ports import Store
from gateway.features.memory import terms
from gateway.sessions.archive import STAMPED
from gateway.sessions.transcript import UNPROMPTED, Message
from gateway.store import counters, fulltext
from gateway.store.tables import turn_terms, turns

BATCH = 100  # turns for one commit
MOST_TERMS = 4000  # in one row
PREFIX = str(terms.VERSION)
INDEXED = "indexed"  # in `state`: for a prefix, the id up to which every turn is indexed
RECALL = "recall"

Commit = Callable[..., Awaitable[object]]  # runs a unit

# RETURNING makes a batch one statement, and FTS5 writes a segment for each statement.
_ADD = upsert(turn_terms).on_conflict_do_nothing(["turn", "part"]).returning(turn_terms.c.id)


@lru_cache(256)
def _tag(space: Space) -> str:
    return blake2b(space.encode(), digest_size=4).hexdigest()


def _stored(term: str, tag: str) -> str:
    """No term has the dot, and neither database splits at it."""
    return f"{PREFIX}{term}·{tag}"


def said(messages: Sequence[Message]) -> Iterator[tuple[str, str]]:
    """Who said what in a turn. What `recall` found is left out, or it would be found twice."""
    calls = {c["id"]: c["function"]["name"] for m in messages for c in m.get("tool_calls") or ()}
    for message in messages:
        if (text := message.get("content")) and message != UNPROMPTED:
            if message["role"] != "tool":
                yield message["role"], STAMPED.sub("", text)
            elif (tool := calls.get(message["tool_call_id"], "a tool")) != RECALL:
                yield f"result of {tool}", text


async def catch_up(store: Store, space: Space, commit: Commit) -> None:
    """Index what is new in a space."""
    await _index(store, await store.read(_missing, space), commit)


async def catch_up_everywhere(store: Store) -> None:
    done = (await store.read(state.get, INDEXED) or {}).get(PREFIX, 0)
    settled = await store.read(counters.settled_id, turns)  # first, so none up to it is missed
    await _index(store, await store.read(_missing, None, done), store.run)
    if settled > done:
        await store.run(state.put, INDEXED, {PREFIX: settled})


async def _index(store: Store, ids: Sequence[int], commit: Commit) -> None:
    for start in range(0, len(ids), BATCH):
        await commit(add, await store.read(prepare, ids[start : start + BATCH]))


def _missing(tx: Tx, space: Space | None, after: int = 0) -> list[int]:
    """Not just the newest: on PostgreSQL, ids commit out of order.

    Nor one join: until it has statistics for a new prefix, PostgreSQL plans that as a nested loop.
    """

    def ids(turn: sa.Column[int], **which: str) -> set[int]:
        among = turn.table.c.space == space if space else turn > after
        return set(tx.execute(sa.select(turn).filter_by(**which).where(among)).scalars())

    return sorted(ids(turns.c.id) - ids(turn_terms.c.turn, prefix=PREFIX))


def prepare(tx: Tx, ids: Sequence[int]) -> list[dict[str, Any]]:
    """The rows for these turns. This is the slow part, and only reads."""
    rows = []
    for turn in tx.all(sa.select(turns).where(turns.c.id.in_(ids))):
        is_summary = turn.covers is not None  # The turns that it covers are all still there.
        text = "" if is_summary else "\n".join(text for _, text in said(turn.messages))
        tag = _tag(turn.space)
        found = [_stored(term, tag) for term in terms.terms_of(text)]
        facts = {"turn": turn.id, "space": turn.space, "prefix": PREFIX, "at": turn.created_at}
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


def having(tx: Tx, space: Space | None, word: terms.Word) -> list[Row]:
    """The `space`, `turn`, `size` and `at` of each turn with this word. None is every space."""
    query = sa.select(turn_terms.c.space, turn_terms.c.turn, turn_terms.c.size, turn_terms.c.at)
    if space is None:
        starts = (_stored(term, "") for term in word)
        return tx.all(query.where(fulltext.has_any(tx, starts, as_starts=True)))
    has_it = fulltext.has_any(tx, (_stored(term, _tag(space)) for term in word))
    return tx.all(query.where(has_it, _is_in(turn_terms, space)))


def load(tx: Tx, space: Space, ids: Sequence[int]) -> list[Row]:
    return tx.all(sa.select(turns).where(turns.c.id.in_(ids), _is_in(turns, space)))


def _is_in(table: sa.Table, space: Space) -> sa.ColumnElement[bool]:
    """As an expression, which keeps the planner from walking the whole space."""
    return sa.type_coerce(table.c.space, sa.Text) + "" == space
