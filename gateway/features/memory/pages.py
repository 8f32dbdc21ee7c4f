"""People, and their conversations."""

import asyncio
from collections.abc import Iterator
from functools import partial
from heapq import nsmallest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import sqlalchemy as sa

from automation.db import Row, Tx
from automation.origin import Space
from automation.refusal import Refusal
from automation.times import iso
from channels.markdown.tree import tree
from gateway.access import naming
from gateway.core import Core
from gateway.features.memory import erasing, export, index, recall, roster, spaces
from gateway.features.memory.notes import Note, Notes
from gateway.features.memory.terms import words_of
from gateway.features.pages import MOST_ROWS, Api, Done, Fields, Page, Query, number_in, paged
from gateway.sessions import archive
from gateway.store.tables import conversations, turns
from gateway.tools.disk import on_disk
from gateway.tools.folders import Folders

TURNS_SHOWN = 50
LONGEST_QUERY = 300


def add(api: Api, core: Core) -> None:
    api.pages |= {"conversations": _sessions, "session": _session}
    api.pages["people"] = partial(roster.page, core)
    api.form_actions["people/erase"] = partial(_erase, core)
    api.slow_actions |= {
        "people/export": lambda fields: asyncio.to_thread(_export, core, fields),
        "conversations/search": partial(_search, core),
    }


def _erase(core: Core, tx: Tx, fields: Fields) -> Done:
    theirs = spaces.named(tx, core, fields.get("who", ""))
    erasing.request(tx, theirs)
    return Done(f"Erasing all that is kept about {naming.of_space(tx, theirs[0])}.")


def _export(core: Core, fields: Fields) -> BinaryIO:
    theirs = core.store.read_blocking(spaces.named, core, fields.get("who", ""))
    with TemporaryDirectory() as folder:  # An open file outlives its name.
        export.export(core, theirs, file := Path(folder, "export.zip"))
        return file.open("rb")


def _sessions(tx: Tx, query: Query) -> Page:
    def named(session: Page) -> Page:
        return session | {"whose": naming.of_space(tx, session["space"])}

    space = Space(query.get("space", ""))
    page = paged(query, lambda n: archive.latest(tx, n, space=space), named)
    some = sa.select(conversations.c.space).distinct().order_by(conversations.c.space)
    choices = list(tx.execute(some.limit(MOST_ROWS)).scalars())
    choices += [space] if space and page["rows"] else []
    return page | {"spaces": {str(each): naming.of_space(tx, each) for each in choices}}


def _session(tx: Tx, query: Query) -> Page:
    conversation, _, number = query.get("session", "").rpartition("#")
    this = {"conversation": conversation, "session": number_in(number, "A session's number")}
    start = turns.c.id >= number_in(query.get("from", "0"), "A turn's number")
    said = sa.select(turns).filter_by(**this, covers=None).where(start).order_by(turns.c.id)
    if not (rows := tx.all(said.limit(TURNS_SHOWN + 1))):
        raise Refusal("There is no such session. It may have been erased.")
    return {
        "whose": naming.of_space(tx, rows[0].space),
        "rows": [_turn(row) for row in rows[:TURNS_SHOWN]],
        "next": rows[TURNS_SHOWN].id if rows[TURNS_SHOWN:] else None,
    }


def _turn(row: Row) -> Page:
    said = [
        {"who": who, "tree": tree(text)} if who == "assistant" else {"who": who, "text": text}
        for who, text in index.said(row.messages)
    ]
    return {"at": iso(row.created_at), "said": said}


async def _search(core: Core, fields: Fields) -> Page:
    """As `recall` does, in one space or in each."""
    store, text = core.store, fields.get("words", "")
    if len(text) > LONGEST_QUERY:
        raise Refusal(f"A search has at most {LONGEST_QUERY} characters.")
    only = Space(fields["space"]) if fields.get("space") else None
    await (index.catch_up(store, only, store.run) if only else index.catch_up_everywhere(store))
    notes, wanted = await on_disk(_notes, core, only), recall.Query(words_of(text))
    ranked = await store.read(recall.ranked, only, notes, wanted)
    return await store.read(_matches, ranked, wanted, fields)


def _notes(core: Core, only: Space | None) -> dict[Space, list[Note]]:
    folders = Folders(core.config, core.home, core.directory)
    return {
        space: list(Notes(folders, export.as_owner(space), 0).searchable(core.config.timezone))
        for space in spaces.with_folders(core)
        if only in (None, space)
    }


def _matches(
    tx: Tx, ranked: dict[Space, list[recall.Key]], wanted: recall.Query, fields: Fields
) -> Page:
    """Scores compare only within a space, so each space's best come first, newest turn first."""
    found = [
        ((place, -key if isinstance(key, int) else 0), space, key)
        for space, keys in ranked.items()
        for place, key in enumerate(keys[: MOST_ROWS + 1])
    ]

    def matches(space: Space, key: recall.Key) -> Iterator[Page]:
        whose = {"whose": naming.of_space(tx, space)}
        if isinstance(key, Note):
            lines = [recall.excerpt(key.text, wanted.words)]
            yield whose | {"file": key.file, "at": iso(key.at), "lines": lines}
            return
        for turn in index.load(tx, space, [key]):  # none, if it has just been erased
            yield whose | {
                "session": f"{turn.conversation}#{turn.session}",
                "turn": turn.id,
                "at": iso(turn.created_at),
                "lines": recall.excerpts(turn, wanted.words),
            }

    def best(count: int) -> list[Page]:
        first = nsmallest(count, found, key=lambda each: each[:2])
        return [match for _, space, key in first for match in matches(space, key)]

    return paged(fields, best)
