"""The spaces that hold something, and which of them a name stands for."""

from collections.abc import Collection
from heapq import nsmallest
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import sqlalchemy as sa

from automation.cron.tables import LIVE, jobs
from automation.db import Prepared, Tx
from automation.origin import OWNER, Origin, Space
from automation.refusal import Refusal
from automation.spelling import did_you_mean
from automation.times import iso
from gateway.store.tables import conversations, people, turns

if TYPE_CHECKING:  # `gateway people list` does without it.
    from gateway.core import Core

MOST_NAMED = 1000  # in a query; for more, it reads all

COLUMNS = (conversations.c.space, turns.c.space, jobs.c.space)
_SPACES = [Prepared(sa.select(column).distinct()) for column in COLUMNS]


def stored(tx: Tx) -> set[Space]:
    return {space for query in _SPACES for (space,) in query.all(tx)}


def stored_among(tx: Tx, spaces: Collection[Space]) -> set[Space]:
    def is_stored(space: Space) -> bool:
        return space in (tx.scalar(sa.select(sa.func.min(c)).where(c >= space)) for c in COLUMNS)

    return set(filter(is_stored, spaces))


def first(tx: Tx, count: int) -> list[dict[str, Any]]:
    return listed(tx, nsmallest(count, stored(tx)))


def listed(tx: Tx, spaces: Collection[Space]) -> list[dict[str, Any]]:
    said = sa.select(turns.c.space, sa.func.count(), sa.func.max(turns.c.id).label("last"))
    live = sa.select(jobs.c.space, sa.func.count()).where(jobs.c.status.in_(LIVE))
    known = sa.select(people.c.id, people.c.name)
    if len(spaces) <= MOST_NAMED:
        said, live = said.where(turns.c.space.in_(spaces)), live.where(jobs.c.space.in_(spaces))
        known = known.where(people.c.id.in_([space.person for space in spaces]))
    counted = said.group_by(turns.c.space).subquery()  # from the index alone
    # Not a join, for which PostgreSQL would read every turn.
    last_at = sa.select(turns.c.created_at).where(turns.c.id == counted.c.last).scalar_subquery()
    history = {space: (count, at) for space, count, _, at in tx.all(sa.select(counted, last_at))}
    scheduled, names = dict(tx.all(live.group_by(jobs.c.space))), dict(tx.all(known))
    return [
        {
            "id": name_of(space),
            "space": space,
            "agent": space.agent,
            "kind": OWNER if space.is_owners else "member" if space.person else "group",
            "name": names.get(space.person),
            "turns": history.get(space, [0])[0],
            "jobs": scheduled.get(space, 0),
            "last_turn_at": iso(history[space][1]) if space in history else None,
        }
        for space in sorted(spaces)
    ]


def name_of(space: Space) -> str:
    return space.holder.partition(":")[2] or OWNER


def _chat(space: Space) -> str | None:
    """A group's private threads are spaces of their own, and go with it."""
    return str(space.group._replace(thread=None)) if space.group else None


def with_folders(core: "Core") -> set[Space]:
    """Reads the disk."""
    folders = (core.home.root / "spaces").glob("[!.]*/*+*")
    found = {Space.of(f.parent.name, unquote(f.name.replace("+", ":"))) for f in folders}
    return found | {Space.of(agent) for agent in core.config.all_agents}


def named(tx: Tx, core: "Core", who: str) -> list[Space]:
    """Under every agent. `who` is a member, a group's address or `owner`. Reads the disk."""
    who, known = who.strip(), stored(tx) | with_folders(core)
    if found := [space for space in known if who in (name_of(space), _chat(space))]:
        return sorted(found)
    if who in core.directory.owners(tx):
        raise Refusal(f"{who} is the owner, whose accounts share their data. Write `{OWNER}`.")
    hint = did_you_mean(who, [*map(name_of, known)]) or " `gateway people list` shows who has data."
    raise Refusal(f"Nothing is kept about '{who[:80]}'.{hint}")


def own(core: "Core", origin: Origin) -> list[Space]:
    """What a chat's /export and /forget all cover: for a member, their space with every agent."""
    if not origin.space.person:
        return [origin.space]
    return [Space.of(agent, origin.space.holder) for agent in core.config.all_agents]
