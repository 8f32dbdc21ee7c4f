"""Erases a space: its rows, then its files, then the database's free pages.

What is left to do is stored, so any start finishes it. In a running gateway, commit `request`.
A process without one calls `erase`.
"""

import asyncio
import logging
import re
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from automation import marks, orders, state, usage
from automation.cron.tables import hold_of
from automation.db import Tx
from automation.heartbeat.tables import heartbeats
from automation.origin import Origin, Space
from automation.ports import Ending
from automation.ref import Ref
from automation.refusal import Refusal
from automation.times import DAY, MINUTE, local
from channels.contract import Address
from channels.words import escape, join, tr
from gateway.access import languages
from gateway.bus import snapshots
from gateway.core import Core
from gateway.features.memory import notes, rows
from gateway.store import fulltext
from gateway.store.base import Store
from gateway.store.schema import all_tables, take_time
from gateway.store.tables import conversations, group_people, inbox, outbox, people

log = logging.getLogger(__name__)

ERASING = "erasing"  # the chore, and in `state` each space that is being erased
SCRUB = "scrub"  # in `state`: how many erases were done, how many scrubbed, and when last tried
SCRUB_GAP = 10 * MINUTE  # A scrub holds up every write, so no member may cause one after another.
BUSY_FOR = 30  # seconds for which a scrub waits for other connections
ACCESS = ("id", "status", "address", "code", "expires_at", "told_at")  # of a row in `people`
LEASES = {"nodes", "receivers", "commits"}  # These tables must go on, and hold nobody's words.

_NOBODY = Origin("", Space("/erased"), "", Address("local", "erased"))
_UNSCRUBBED = {"erased": 0, "scrubbed": 0, "at": 0}


def out_of_reach(space: Space) -> str:
    said = [
        tr(
            "I cannot reach backups, the gateway's log, the platform's copy of the chat, what the "
            "model's provider keeps, or what was said in other chats."
        )
    ]
    if space.is_owners:
        said.append(
            tr("In the workspace, only MEMORY.md, USER.md, notes and received files are erased.")
        )
    return join(" ", said)


def request(tx: Tx, spaces: Collection[Space], tell: Origin | None = None) -> None:
    """Have a gateway erase these spaces, and then say so in the chat of `tell`."""
    pending = state.lock(tx, ERASING, {})
    for space in spaces:
        copies = pending.get(space, {}).get("copies", [])
        told = tell.dump() if tell and tell.space == space else None
        pending[str(space)] = {"has_rows": True, "copies": copies, "tell": told}
    state.put(tx, ERASING, pending or None)
    tx.wake(ERASING, 0)


def erase(core: Core, spaces: Collection[Space]) -> None:
    """Blocks until all is done. A gateway may be running in another process."""
    if not spaces:
        return
    core.store.run_blocking(request, spaces)
    pending = core.store.run_blocking(_erase_rows, core)
    left = _erase_files(core, pending)
    core.store.run_blocking(_finish, core, pending, left)
    if refused := _scrub(core.store):
        raise Refusal(refused)
    if left:
        raise Refusal(f"All else is erased, but this could not be deleted: {min(left.values())}")


class Eraser:
    def __init__(self, core: Core) -> None:
        self._core, self._busy = core, asyncio.Lock()

    def tick(self, tx: Tx) -> float | None:
        """The chore."""
        spawn = self._core.supervisor.spawn
        if _erase_rows(tx, self._core):
            tx.after(lambda: spawn(self._go_on()))
            return tx.now + SCRUB_GAP
        if not (known := state.get(tx, SCRUB)) or known["erased"] == known["scrubbed"]:
            return None
        known = state.lock(tx, SCRUB, _UNSCRUBBED)
        if known["at"] <= tx.now < known["at"] + SCRUB_GAP:
            return float(known["at"] + SCRUB_GAP)
        state.put(tx, SCRUB, known | {"at": tx.now})
        tx.after(lambda: spawn(self._rewrite()))
        return tx.now + SCRUB_GAP

    async def _rewrite(self) -> None:
        if refused := await asyncio.to_thread(_scrub, self._core.store):
            await self._core.store.run(self._core.outbox.tell_owner, escape(refused))

    async def _go_on(self) -> None:
        async with self._busy:
            pending = await self._core.store.run(_erase_rows, self._core)
            left = await asyncio.to_thread(_erase_files, self._core, pending)
            await self._core.store.run(_finish, self._core, pending, left)


def _erase_rows(tx: Tx, core: Core) -> dict[str, Any]:
    """Returns the spaces whose files are next."""
    if not state.get(tx, ERASING):
        return {}
    take_time(tx)
    pending: dict[str, Any] = state.lock(tx, ERASING, {})
    for name, left in pending.items():
        if left["has_rows"]:
            sent = sa.select(outbox.c.file).filter_by(space=name).where(outbox.c.file.is_not(None))
            left |= {"has_rows": False, "copies": [*left["copies"], *tx.execute(sent).scalars()]}
            _stop_work(tx, core, Space(name))
            _erase_state(tx, Space(name))
            _erase_tables(tx, Space(name))
    state.put(tx, ERASING, pending or None)
    return pending


def _stop_work(tx: Tx, core: Core, space: Space) -> None:
    """A turn under way loses its lease, on any node, and so can store nothing more."""
    lanes = sa.select(conversations.c.id).filter_by(space=space)
    tx.execute(lanes.order_by(conversations.c.id).with_for_update())
    core.outbox.withdraw_where(tx, "", rows.rows_of(outbox, space))
    theirs = rows.rows_of(inbox, space) | inbox.c.conversation.in_(lanes)
    core.inbox.end(tx, Ending.CANCELLED, theirs)


def _erase_state(tx: Tx, space: Space) -> None:
    """The keys that end with the space, or with the ref of one of its jobs or heartbeats."""
    jobs = [Ref(ref) for ref in tx.execute(rows.refs("job", space)).scalars()]
    heartbeats = tx.execute(rows.refs("heartbeat", space)).scalars()
    endings = tuple(f":{name}" for name in (space, *jobs, *heartbeats))
    spender = usage.JOBS if space.is_owners else space.person
    exact = {f"budget-skipped:{spender}", *(hold_of(job.id) for job in jobs)}
    for (key,) in tx.all(sa.select(state.state.c.key)):
        if key in exact or key.endswith(endings):
            state.put(tx, key, None)


def _erase_tables(tx: Tx, space: Space) -> None:
    for table in rows.in_order():
        theirs = rows.rows_of(table, space)
        if table is inbox:  # A platform may repeat a message, and its bare key keeps that out.
            blank: dict[str, Any] = {"kind": "erased", "conversation": "", "sender": ""}
            blank |= {"payload": {}, "progress": sa.null(), "ref": sa.null(), "status": "done"}
            keyed = inbox.update().where(theirs, inbox.c.key.is_not(None))
            tx.execute(keyed.values(**blank, origin=_NOBODY.dump(), ended_at=tx.now))
        elif table.name == "usage":  # Or erasing would renew the day's budget.
            theirs &= table.c.day < local(tx.now - DAY, None).date().isoformat()
        elif table is heartbeats:  # The main one keeps its schedule, and stays off if it is.
            emptied = heartbeats.update().values(alerts=[], held_back=None, detail=None)
            tx.execute(emptied.where(theirs))
            theirs &= heartbeats.c.origin.is_not(None)
        tx.execute(table.delete().where(theirs))
    if space.is_owners:
        tx.execute(all_tables().tables["system_events"].delete().filter_by(agent=space.agent))


def _erase_files(core: Core, pending: dict[str, Any]) -> dict[str, Path]:
    """Returns, by space, a path that is still there."""
    left = {}
    for name, facts in pending.items():
        folder = core.directory.folder(Space(name))
        paths = [folder]
        if Space(name).is_owners:  # A workspace may be any folder, and holds the agent's orders.
            paths = [folder / each for each in (*orders.PRIVATE, marks.RECEIVED)]
            if not (folder / notes.FOLDER).is_symlink():
                paths += folder.glob(f"{notes.FOLDER}/**/*.md")
        copies = (Path(copy).parent for copy in facts["copies"])
        paths += [core.home.root / copy for copy in copies if copy.parent == snapshots.FOLDER]
        for path in paths:
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.unlink()
            if path.exists():
                log.warning("cannot erase %s", path)
                left[name] = path
    return left


def _finish(tx: Tx, core: Core, done: dict[str, Any], left: Collection[str]) -> None:
    pending = state.lock(tx, ERASING, {})
    # Another process may have been first, and a space may have been asked for again.
    for space in [Space(name) for name in done if pending.get(name) == done[name]]:
        if tell := pending.pop(space)["tell"]:
            outcome = tr(
                "It is erased. Next I clear its last traces from the database's free space, "
                "which can take ten minutes."
            )
            if space in left:
                outcome = tr("It is erased, except for some files that the owner must delete.")
            text = join(" ", [outcome, out_of_reach(space)])
            core.outbox.post(tx, Origin.load(tell), text, unprompted=False)
        if space.person:  # Last, so that they are told in their own language.
            cleared = {c.name: None for c in people.c if c.nullable and c.name not in ACCESS}
            tx.execute(people.update().filter_by(id=space.person).values(cleared))
            tx.execute(group_people.delete().filter_by(sender=space.person))
        languages.forget(tx, space.holder)
        if not space.is_owners:  # Such keys span all agents.
            spans = state.state.c.key.regexp_match(f"^[a-z-]+:{re.escape(space.holder)}$")
            tx.execute(state.state.delete().where(spans))
        known = state.lock(tx, SCRUB, _UNSCRUBBED)
        state.put(tx, SCRUB, known | {"erased": known["erased"] + 1})
    state.put(tx, ERASING, pending or None)
    tx.wake(ERASING, 0)


def _scrub(store: Store) -> str | None:
    """Rewrites the database, since what was deleted at any time may lie in its free pages.

    Returns what to tell the owner, if it is not allowed to. Another try would meet the same.
    """

    def record(tx: Tx, erased: int) -> None:
        known = state.lock(tx, SCRUB, _UNSCRUBBED)
        state.put(tx, SCRUB, known | {"scrubbed": max(erased, known["scrubbed"])})

    erased = store.read_blocking(state.get, SCRUB)["erased"]
    is_whole = store.read_blocking(_rewrite_postgres if store.shared else _rewrite_sqlite)
    store.run_blocking(record, erased)
    if is_whole:
        return None
    return tr(
        "The erased rows are gone, but traces stay in PostgreSQL's files, because the gateway's "
        "role does not own its tables. Have their owner run VACUUM FULL."
    )


def _rewrite_sqlite(tx: Tx) -> bool:
    fulltext.drop_deleted(tx)
    tx.cursor.execute("VACUUM")
    deadline = time.monotonic() + BUSY_FOR
    # It does not wait for another checkpoint, which any commit after the VACUUM begins.
    while tx.cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        if time.monotonic() > deadline:
            raise Refusal("The database is busy. The gateway will clear its free pages later.")
        time.sleep(0.05)
    return True


def _rewrite_postgres(tx: Tx) -> bool:
    """VACUUM skips with a mere warning what the role may not rewrite. A rewrite has a new file."""
    is_whole = True
    for name in sorted(all_tables().tables.keys() - LEASES):  # One at a time cannot deadlock.
        file = sa.select(sa.func.pg_relation_filenode(sa.text(f"'{name}'")))
        before = tx.scalar(file)
        tx.cursor.execute(f'VACUUM (FULL, ANALYZE) "{name}"')
        is_whole &= tx.scalar(file) != before
    return is_whole
