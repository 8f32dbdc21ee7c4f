"""What people are called, as their own messages show it."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from automation.db import Prepared, Tx, upsert
from automation.origin import OWNER, Origin, Space
from channels.contract import Incoming
from gateway.access import people
from gateway.store import tables
from gateway.store.tables import group_people

_IN_GROUP = sa.select(group_people).where(group_people.c.space == sa.bindparam("group"))
_ALL = Prepared(_IN_GROUP)
_ONE = Prepared(_IN_GROUP.where(group_people.c.sender == sa.bindparam("person")))


class Named(NamedTuple):
    sender: str
    name: str
    handle: str | None = None


def learn(tx: Tx, origin: Origin, message: Incoming) -> None:
    """A direct chat keeps its first name, so that nobody gets another's messages by renaming."""
    if not message.sender_name or message.pressed:
        return
    if origin.in_group:
        facts = {"name": message.sender_name, "handle": message.sender_handle or None}
        known = _ONE.first(tx, group=origin.space, person=origin.sender)
        if not known or (known.name, known.handle) != tuple(facts.values()):
            row = upsert(group_people).values(space=origin.space, sender=origin.sender, **facts)
            tx.execute(row.on_conflict_do_update(["space", "sender"], set_=facts))
    elif not ((person := people.get(tx, origin.sender)) and person.name):
        people.put(tx, origin.sender, name=message.sender_name)


def in_group(tx: Tx, group: Space) -> list[Named]:
    return [Named(row.sender, row.name, row.handle) for row in _ALL.all(tx, group=group)]


def name_of(tx: Tx, sender: str, space: Space | None = None) -> str | None:
    """In a group's space, the name that they go by there."""
    row = (space and _ONE.first(tx, group=space, person=sender)) or people.get(tx, sender)
    return row.name if row else None


def may_open_one(tx: Tx, word: str, space: Space, among: sa.ColumnElement[bool]) -> bool:
    """Whether the name of anyone in this space, or `among` the people, starts so."""
    # SQLite ignores the case of ASCII alone.
    cases = {word} if word.isascii() else {word, word.lower(), word.capitalize(), word.upper()}

    def fitting(name: sa.Column[str]) -> sa.Exists:
        return sa.exists().where(
            sa.or_(*(name.istartswith(each, autoescape=True) for each in cases))
        )

    here = fitting(group_people.c.name).where(group_people.c.space == space)
    elsewhere = fitting(tables.people.c.name).where(among)
    return word.lower() == OWNER or bool(tx.scalar(sa.select(here | elsewhere)))


def is_everyone(name: str) -> bool:
    return name.strip().lower().lstrip("@") in ("all", "everyone", "everybody", "here", "channel")


def matching(name: str, among: Iterable[Named]) -> list[Named]:
    """By id or @handle if that fits anyone. Else all whose names hold each word of it."""
    wanted, among = name.strip().casefold(), list(among)
    exact = [p for p in among if wanted in (p.sender.casefold(), (p.handle or "").casefold())]
    if not (words := set(wanted.lstrip("@").split())):
        return []
    return exact or [p for p in among if words <= set(p.name.casefold().split())]
