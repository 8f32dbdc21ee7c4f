"""Who a sender is, what they may do, whose space a chat is, and which agent answers there."""

from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from automation.db import Tx
from automation.origin import OWNER, Origin, space_of
from automation.refusal import Refusal
from channels.contract import Address, Incoming
from channels.platforms import PLATFORMS
from gateway.access import moved, people
from gateway.access.people import Standing
from gateway.config.schema import BUILT_IN_CHANNELS, DEFAULT_AGENT, Config
from gateway.home import Home
from gateway.sessions.conversations import conversations
from gateway.spelling import did_you_mean

TERMINAL = Address("local", "me")
OPERATOR = str(TERMINAL)  # the sender of whatever comes from the terminal, CLI or dashboard


class Directory:
    def __init__(self, config: Config, home: Home) -> None:
        self._config, self._home = config, home

    def identify(self, tx: Tx, message: Incoming) -> tuple[Origin, bool]:
        """The message's origin, and whether its sender may use the agent there."""
        address = message.address
        sender = f"{address.channel}:{message.sender}"
        standing = self._standing(tx, sender)
        is_owner = standing == Standing.OWNER
        if message.is_group:  # never the owner's space, even when the owner speaks
            holder = f"group:{address.channel}:{address.chat}"
        else:
            holder = OWNER if is_owner else f"person:{sender}"
        former = moved.former_chat(tx, address.channel, address.chat) if message.is_group else None
        agent = self.agent_at(address, message.server or former)
        origin = Origin(agent, space_of(agent, holder), sender, address, is_owner)
        return origin, self._admits(tx, origin, standing)

    def allows(self, tx: Tx, origin: Origin) -> bool:
        standing = self._standing(tx, origin.sender)
        demoted = origin.is_owner and standing != Standing.OWNER
        return (
            origin.agent in self._config.all_agents
            and not demoted
            and self._admits(tx, origin, standing)
        )

    def _standing(self, tx: Tx, sender: str) -> str | None:
        if sender == OPERATOR or sender in self._config.owners:
            return Standing.OWNER
        person = people.get(tx, sender)
        return person.status if person else None

    def _admits(self, tx: Tx, origin: Origin, standing: str | None) -> bool:
        if standing in (Standing.OWNER, Standing.MEMBER, Standing.REVOKED):
            return standing != Standing.REVOKED
        name, _, user = origin.sender.partition(":")
        if (channel := self._config.channels.get(name)) is None:
            return False
        if _listed(channel.allow_from, name, user):
            return True
        if not origin.in_group:
            return False
        chat = origin.space.rpartition(":")[2]
        ids = (chat, moved.former_chat(tx, name, chat) or chat)
        return any(_listed(channel.allow_groups, name, group) for group in ids)

    def agent_at(self, address: Address, server: str | None = None) -> str:
        """The most specific binding wins: thread, chat, server, channel."""
        agent, best = DEFAULT_AGENT, 0
        for binding in self._config.bindings:
            if binding.channel != address.channel:
                continue
            ranks = {
                None: 1,
                server or "": 2,
                address.chat: 3,
                f"{address.chat}:{address.thread}": 4,
            }
            if (rank := ranks.get(binding.chat or binding.group, 0)) > best:
                agent, best = binding.agent, rank
        return agent

    def origin_for(self, tx: Tx, address: Address, agent: str | None = None) -> Origin:
        address = moved.current(tx, address)
        known = [*self._config.channels, *BUILT_IN_CHANNELS]
        if address.channel not in known:
            hint = did_you_mean(address.channel, known)
            raise Refusal(f"There is no channel '{address.channel}' in the config.{hint}")
        if address.channel == TERMINAL.channel and address != TERMINAL:
            raise Refusal(f"The terminal's address is {TERMINAL}.")
        if agent is not None and agent not in self._config.all_agents:
            hint = did_you_mean(agent, self._config.all_agents)
            raise Refusal(f"There is no agent '{agent}'.{hint}")
        chat = f"{address.channel}:{address.chat}"
        seen = tx.first(
            sa.select(conversations)
            .where(conversations.c.address.in_([str(address), chat]))
            .where(conversations.c.last_message_at.is_not(None))
            .order_by(conversations.c.last_message_at.desc())
        )
        if address == TERMINAL or self._is_person(chat):
            holder = OWNER if self._standing(tx, chat) == Standing.OWNER else f"person:{chat}"
        else:
            holder = seen.space.partition("/")[2] if seen else f"group:{chat}"
        agent = agent or (seen.agent if seen else self.agent_at(address))
        return Origin(agent, space_of(agent, holder), OPERATOR, address, is_owner=True)

    def _is_person(self, chat: str) -> bool:
        name, _, user = chat.partition(":")
        channel = self._config.channels.get(name)
        platform = channel and PLATFORMS.get(channel.type or name)
        return bool(platform and platform.is_person(user))

    def owners(self, tx: Tx) -> list[str]:
        paired = sa.select(people.people.c.id).where(people.people.c.status == Standing.OWNER)
        return [*self._config.owners, *(row.id for row in tx.all(paired))]

    def main_session(self, tx: Tx, agent: str) -> Origin | None:
        space = space_of(agent, OWNER)
        chats = self._chats_in(tx, space)
        on_platforms = [chat for chat in chats if chat != TERMINAL]
        never_used = (Address.parse(owner) for owner in self.owners(tx) if self._is_person(owner))
        unused = [chat for chat in never_used if self.agent_at(chat) == agent]
        for chat in (*on_platforms, *unused, *chats):
            if self.origin_for(tx, chat, agent).space == space:
                return Origin(agent, space, OPERATOR, chat, is_owner=True)
        return None

    def owner_chat(self, tx: Tx, agent: str) -> Origin:
        """Where to tell or ask the owner something: their main session, else any direct chat."""
        for name in dict.fromkeys([agent, *self._config.all_agents]):
            if origin := self.main_session(tx, name):
                return origin
        return self.origin_for(tx, TERMINAL)

    def direct_chat(self, tx: Tx, origin: Origin) -> Origin | None:
        if origin.is_owner:
            return self.owner_chat(tx, origin.agent)
        space = space_of(origin.agent, f"person:{origin.sender}")
        chats = self._chats_in(tx, space)
        if not chats and not self._is_person(origin.sender):
            return None
        address = chats[0] if chats else Address.parse(origin.sender)
        return Origin(origin.agent, space, origin.sender, address)

    def _chats_in(self, tx: Tx, space: str) -> list[Address]:
        """Where people have written in a space, latest first."""
        query = (
            sa.select(conversations.c.address)
            .where(conversations.c.space == space, conversations.c.last_message_at.is_not(None))
            .order_by(conversations.c.last_message_at.desc())
        )
        chats = (Address.parse(row.address) for row in tx.all(query.limit(20)))
        return [c for c in chats if c == TERMINAL or c.channel in self._config.channels]

    def zone(self, tx: Tx, origin: Origin) -> str | None:
        person = people.get(tx, _zone_holder(origin))
        if zone := (person and (person.zone or person.profile_zone)) or self._config.timezone:
            return str(zone)
        return _host_zone() if origin.address == TERMINAL else None

    def set_zone(self, tx: Tx, origin: Origin, zone: str) -> None:
        people.put(tx, _zone_holder(origin), zone=zone)

    def note_profile_zone(self, tx: Tx, origin: Origin, zone: str) -> bool:
        """Where the platform says they are, which counts until they set a zone. True if news."""
        person = people.get(tx, _zone_holder(origin))
        if is_news := not person or person.profile_zone != zone:
            people.put(tx, _zone_holder(origin), profile_zone=zone)
        return is_news

    def workspace(self, agent: str) -> Path:
        settings = self._config.all_agents.get(agent)
        default = "workspace" if agent == DEFAULT_AGENT else f"workspace-{agent}"
        return self._home.root / Path((settings and settings.workspace) or default).expanduser()

    def folder(self, space: str) -> Path:
        agent, _, holder = space.partition("/")
        if holder == OWNER:
            return self.workspace(agent)
        return self._home.root / "spaces" / agent / quote(holder, safe=":").replace(":", "+")


def _listed(entries: tuple[str, ...], channel: str, name: str) -> bool:
    return "*" in entries or name in entries or f"{channel}:{name}" in entries


def _zone_holder(origin: Origin) -> str:
    """Work that the operator sets up in a member's chat keeps that member's hours."""
    holder = origin.space.partition("/")[2]
    if holder.startswith("person:"):
        return holder.removeprefix("person:")
    return OWNER if origin.is_owner else origin.sender


def _host_zone() -> str:
    import tzlocal

    return tzlocal.get_localzone_name() or "UTC"
