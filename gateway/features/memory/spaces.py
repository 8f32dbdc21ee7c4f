"""The spaces that hold something, and which of them a name stands for."""

from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import sqlalchemy as sa

from automation.cron.tables import LIVE, jobs
from automation.db import Tx
from automation.origin import OWNER, Origin, Space
from automation.refusal import Refusal
from automation.spelling import did_you_mean
from automation.times import iso
from gateway.store.tables import conversations, people, turns

if TYPE_CHECKING:  # `gateway people list` does without it.
    from gateway.core import Core


def _stored(tx: Tx) -> set[Space]:
    query = sa.union(*(sa.select(table.c.space) for table in (conversations, turns, jobs)))
    return {Space(space) for (space,) in tx.all(query)}


def listed(tx: Tx) -> list[dict[str, Any]]:
    said = sa.select(turns.c.space, sa.func.count(), sa.func.max(turns.c.created_at))
    history = {row[0]: row[1:] for row in tx.all(said.group_by(turns.c.space))}
    live = sa.select(jobs.c.space, sa.func.count()).where(jobs.c.status.in_(LIVE))
    scheduled = dict(tx.all(live.group_by(jobs.c.space)))
    names = dict(tx.all(sa.select(people.c.id, people.c.name)))
    return [
        {
            "id": _name(space),
            "space": space,
            "agent": space.agent,
            "kind": OWNER if space.is_owners else "member" if space.person else "group",
            "name": names.get(space.person),
            "turns": history.get(space, [0])[0],
            "jobs": scheduled.get(space, 0),
            "last_turn_at": iso(history[space][1]) if space in history else None,
        }
        for space in sorted(_stored(tx))
    ]


def _name(space: Space) -> str:
    return space.holder.partition(":")[2] or OWNER


def _chat(space: Space) -> str | None:
    """A group's private threads are spaces of their own, and go with it."""
    return str(space.group._replace(thread=None)) if space.group else None


def named(tx: Tx, core: "Core", who: str) -> list[Space]:
    """Under every agent. `who` is a member, a group's address or `owner`. Reads the disk."""
    who, folders = who.strip(), (core.home.root / "spaces").glob("[!.]*/*+*")
    known = _stored(tx) | {Space.of(agent) for agent in core.config.all_agents}
    known |= {Space.of(f.parent.name, unquote(f.name.replace("+", ":"))) for f in folders}
    if found := [space for space in known if who in (_name(space), _chat(space))]:
        return sorted(found)
    if who in core.directory.owners(tx):
        raise Refusal(f"{who} is the owner, whose accounts share their data. Write `{OWNER}`.")
    hint = did_you_mean(who, [*map(_name, known)]) or " `gateway people list` shows who has data."
    raise Refusal(f"Nothing is kept about '{who[:80]}'.{hint}")


def own(core: "Core", origin: Origin) -> list[Space]:
    """What a chat's /export and /forget all cover: for a member, their space with every agent."""
    if not origin.space.person:
        return [origin.space]
    return [Space.of(agent, origin.space.holder) for agent in core.config.all_agents]
