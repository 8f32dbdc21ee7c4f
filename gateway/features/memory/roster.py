"""The People page: the owner, then people, then groups. It reads only those whom it shows.

Ids are in the database's own order, since that is what its indexes hold.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

import sqlalchemy as sa

from automation.db import Tx
from automation.origin import OWNER, Space
from automation.refusal import Refusal
from gateway.access import naming
from gateway.access.people import Standing
from gateway.core import Core
from gateway.features.memory import erasing, spaces
from gateway.features.pages import Page, Query, limit_in
from gateway.store.tables import people

PERSON, GROUP = "person", "group"
KINDS = (OWNER, PERSON, GROUP)  # A ban changes no kind, and so moves no row.
ACCESS = {Standing.MEMBER: "member", Standing.REVOKED: "banned"}


def page(core: Core, tx: Tx, query: Query) -> Page:
    """`from` and `next` are holders, such as `person:telegram:111`."""
    kind, _, start = query.get("from", OWNER).partition(":")
    if kind not in KINDS or "\0" in start:
        raise Refusal("The list starts at `person:ID` or `group:ADDRESS`.")
    roster, limit = _Roster(core, tx), limit_in(query)
    holders: list[str] = []
    for each in KINDS[KINDS.index(kind) :]:
        if count := limit + 1 - len(holders):
            holders += roster.holders(each, start if each == kind else "", count)
    return {
        "rows": roster.rows(holders[:limit]),
        "more": len(holders) > limit,
        "next": holders[limit] if holders[limit:] else None,
        "open": roster.open_on,
        "out_of_reach": erasing.out_of_reach(Space.of_person("", "")),
    }


class _Roster:
    def __init__(self, core: Core, tx: Tx) -> None:
        channels, directory = core.config.channels, core.directory
        self.open_on = [name for name, channel in channels.items() if "*" in channel.allow_from]
        self._tx, self._owners = tx, directory.owners(tx)
        self._agents = {*core.config.all_agents, *_stored_agents(tx)}
        configured = {f"{c}:{user}" for c in channels for user in directory.configured_on(c)}
        self._access = dict.fromkeys(configured.difference(self._owners), "member")
        self._spaces: dict[str, set[Space]] = defaultdict(set)  # by holder

    def holders(self, kind: str, start: str, count: int) -> list[str]:
        """The first of a kind, from an id on."""
        if kind == OWNER:
            self._spaces[OWNER] = spaces.stored_among(self._tx, [*map(Space.of, self._agents)])
            return [OWNER]
        ids = set()
        for agent in self._agents:
            for space in _first_stored(self._tx, f"{agent}/{kind}", start, count):
                self._spaces[space.holder].add(space)
                ids.add(spaces.name_of(space))
        if kind == PERSON:
            first = _in_order(self._tx, {*ids, *self._access}, start)
            self._access |= self._decided(start, first[count - 1 : count], count)
            ids.update(self._access)
        return [f"{kind}:{who}" for who in _in_order(self._tx, ids, start)[:count]]

    def _decided(self, start: str, last: list[str], count: int) -> dict[str, str]:
        """`last` ends the walk, since on an open channel hardly anyone has a status."""
        # The concatenation keeps SQLite on the index of ids.
        status = people.c.status if self._tx.is_postgres else people.c.status + ""
        query = sa.select(people.c.id, people.c.status).order_by(people.c.id).limit(count)
        query = query.where(status.in_(ACCESS), people.c.id.not_in(self._owners))
        query = query.where(people.c.id >= start, *(people.c.id <= who for who in last))
        return {who: ACCESS[status] for who, status in self._tx.all(query)}

    def rows(self, holders: list[str]) -> list[Page]:
        rows = {holder: self._row(holder) for holder in holders}
        for kept in spaces.listed(self._tx, [s for holder in rows for s in self._spaces[holder]]):
            row = rows[kept["space"].holder]
            row |= {count: row.get(count, 0) + kept[count] for count in ("turns", "jobs")}
            if (kept["last_turn_at"] or "") >= (row.get("last_turn_at") or ""):
                row |= {"last_turn_at": kept["last_turn_at"], "space": kept["space"]}
        return list(rows.values())

    def _row(self, holder: str) -> Page:
        kind, _, who = holder.partition(":")
        if kind == OWNER:
            return {"id": OWNER, "name": "You", "access": OWNER, "accounts": self._owners}
        if kind == GROUP:
            return {"id": who, "name": who, "access": GROUP}
        unlisted = "member" if who.partition(":")[0] in self.open_on else "no access"
        name = naming.own_name(self._tx, who) or who
        return {"id": who, "name": name, "access": self._access.get(who, unlisted)}


def _stored_agents(tx: Tx) -> Iterator[str]:
    """Those that have left the config too. It skips from one kind of space to the next."""
    for column in spaces.COLUMNS:
        lowest = sa.select(sa.func.min(column))
        space = tx.scalar(lowest)
        while space:
            yield space.agent
            stem = space.partition(":")[0]
            space = tx.scalar(lowest.where(column > _after(stem), column > space))


def _first_stored(tx: Tx, stem: str, start: str, count: int) -> Iterator[Space]:
    """Each table's first spaces that start with a stem such as `main/person`."""
    for column in spaces.COLUMNS:
        within = (column >= f"{stem}:{start}", column < _after(stem))
        query = sa.select(column).distinct().order_by(column).limit(count)
        its_own = column.startswith(f"{stem}:", autoescape=True)
        yield from tx.execute(query.where(*within, its_own)).scalars()


def _after(stem: str) -> str:
    """With the next letter at its end, as PostgreSQL's order may pass over punctuation."""
    return stem[:-1] + chr(ord(stem[-1]) + 1)


def _in_order(tx: Tx, ids: Collection[str], start: str) -> list[str]:
    if not tx.is_postgres:
        return sorted(who for who in ids if who >= start)
    query = sa.text("SELECT id FROM unnest(CAST(:ids AS text[])) id WHERE id >= :start ORDER BY id")
    return list(tx.execute(query, {"ids": list(ids), "start": start}).scalars())
