"""Who can reach whom: the owner and each named or paired member, and people within one group."""

from typing import NamedTuple

import sqlalchemy as sa

from automation import state
from automation.db import Tx
from automation.origin import OWNER, Origin, Space
from automation.refusal import Refusal
from channels.words import join, tr
from gateway.access.people import Standing
from gateway.core import Core
from gateway.features.tell import names
from gateway.features.tell.names import Named
from gateway.store.tables import people

MOST_NAMED = 20  # in a refusal


class Recipient(NamedTuple):
    sender: str  # or OWNER
    name: str
    chat: Origin | None  # their direct chat; None is the group in which it was asked


class Reach:
    def __init__(self, core: Core) -> None:
        self._directory, self._channels = core.directory, core.config.channels

    def find(self, tx: Tx, origin: Origin, name: str) -> Recipient:
        if origin.in_group and (here := names.matching(name, names.in_group(tx, origin.space))):
            person = _only(name, here, show=True)
            return Recipient(person.sender, person.name, None)
        person = self.contact(tx, origin, name)
        theirs = Origin(
            origin.agent, origin.space, person.sender, origin.address, person.sender == OWNER
        )
        chat = self._directory.direct_chat(tx, theirs)
        if chat is None or self._directory.send_obstacle(tx, chat.space, chat.address):
            raise Refusal(tr("{name} has to write to me in a direct chat first.", name=person.name))
        if state.get(tx, mute_key(person.sender, speaker(origin))):
            raise Refusal(tr("{name} has muted your messages.", name=person.name))
        return Recipient(person.sender, person.name, self._directory.origin_for(tx, chat.address))

    def may_find(self, tx: Tx, origin: Origin, word: str) -> bool:
        """Whether a name within reach may start so. It spares most words the cost of `find`."""
        among: sa.ColumnElement[bool] = people.c.id.in_(self._directory.owners(tx))
        if speaker(origin) == OWNER:
            among = _let_in(self._named())
        return names.may_open_one(tx, word, origin.space, among)

    def contact(self, tx: Tx, origin: Origin, name: str) -> Named:
        """One of those with whom the asker can exchange direct messages."""
        contacts = self._contacts(tx, speaker(origin))
        if found := names.matching(name, contacts):
            return _only(name, found, show=not origin.in_group)
        unknown = tr("I cannot reach anyone called {name}.", name=name[:64]) + " "
        if origin.in_group:  # The owner's contacts are not for a group to read.
            raise Refusal(unknown + tr("In a group, I know those whom I have seen write there."))
        hints = [tr("I can reach: {people}", people=_listed(contacts))] if contacts else []
        if speaker(origin) != OWNER:
            hints.insert(0, tr("You can reach other members in a group that you share."))
        hint = join(" ", hints) or tr("They have to write to me, and you to approve them.")
        raise Refusal(unknown + hint)

    def signature(self, tx: Tx, origin: Origin) -> str:
        """The name that the asker's messages bear."""
        if (who := speaker(origin)) == OWNER:
            return names.name_of(tx, origin.sender, origin.space) or self._owner(tx).name
        return names.name_of(tx, who, origin.space) or who

    def name_in(self, tx: Tx, space: Space) -> str:
        """Of the person whose direct chats it holds."""
        if space.person is None:
            return self._owner(tx).name
        return names.name_of(tx, space.person) or space.person

    def _contacts(self, tx: Tx, who: str) -> list[Named]:
        if who == OWNER:
            return self._members(tx)
        members = self._members(tx, people.c.id == who)
        return [self._owner(tx)] if any(who == member.sender for member in members) else []

    def _owner(self, tx: Tx) -> Named:
        known = (names.name_of(tx, sender) for sender in self._directory.owners(tx))
        return Named(OWNER, next(filter(None, known), OWNER), f"the {OWNER}")

    def _named(self) -> set[str]:
        on = self._directory.configured_on
        return {f"{channel}:{user}" for channel in self._channels for user in on(channel)}

    def _members(self, tx: Tx, *which: sa.ColumnElement[bool]) -> list[Named]:
        """Not those whom only `*` or a group lets in. Only `which` people's rows are read."""
        named = self._named()
        rows = tx.all(sa.select(people).where(_let_in(named), *which))
        known = {row.id: row.name for row in rows}
        others = {row.id for row in rows if row.status == Standing.REVOKED}
        members = (named | known.keys()) - others - set(self._directory.owners(tx))
        return [Named(sender, known.get(sender) or sender) for sender in sorted(members)]


def _let_in(named: set[str]) -> sa.ColumnElement[bool]:
    return people.c.id.in_(named) | (people.c.status == Standing.MEMBER)


def speaker(origin: Origin) -> str:
    """Work that the owner set up in a member's chat speaks as that member."""
    return origin.space.person or (OWNER if origin.is_owner else origin.sender)


def mute_key(listener: str, muted: str) -> str:
    return f"muted:{muted} by {listener}"


def _only(name: str, found: list[Named], show: bool) -> Named:
    if len(found) > 1:
        several = tr("Several people are called {name}. Which one?", name=name[:64])
        raise Refusal(several + " " + _listed(found) if show else several)
    return found[0]


def _listed(known: list[Named]) -> str:
    shown = (p.name if p.name == p.sender else f"{p.name} ({p.handle or p.sender})" for p in known)
    return ", ".join(list(shown)[:MOST_NAMED])
