"""Who asked, from where, and with what authority. It travels with every piece of work."""

from dataclasses import dataclass, replace
from typing import Any, Self

from channels.contract import Address

OWNER = "owner"


class Space(str):
    """Whose data it is, for one agent. It is stored as `AGENT/HOLDER`."""

    __slots__ = ()

    @classmethod
    def of(cls, agent: str, holder: str = OWNER) -> Self:
        return cls(f"{agent}/{holder}")

    @classmethod
    def of_person(cls, agent: str, sender: str) -> Self:
        return cls.of(agent, f"person:{sender}")

    @classmethod
    def of_group(cls, agent: str, address: Address) -> Self:
        return cls.of(agent, f"group:{address.name}")

    @property
    def agent(self) -> str:
        return self.partition("/")[0]

    @property
    def holder(self) -> str:
        """The same under every agent: OWNER, `person:SENDER` or `group:ADDRESS`."""
        return self.partition("/")[2]

    @property
    def is_owners(self) -> bool:
        return self.holder == OWNER

    @property
    def person(self) -> str | None:
        """The sender, if it is a member's."""
        kind, _, sender = self.holder.partition(":")
        return sender if kind == "person" else None

    @property
    def group(self) -> Address | None:
        kind, _, address = self.holder.partition(":")
        return Address.parse(address) if kind == "group" else None


def conversation_of(agent: str, place: Address | str) -> str:
    """`place` is a chat's address or, for a session of its own, a name such as `cron:7`."""
    return f"{agent}/{place.name if isinstance(place, Address) else place}"


@dataclass(frozen=True)
class Origin:
    agent: str
    space: Space
    sender: str  # channel:user
    address: Address
    is_owner: bool = False
    tools: tuple[str, ...] | None = None  # narrows what the space allows; None leaves all of it
    ask: tuple[str, ...] = ()  # tools that need approval even if they usually do not
    untrusted: bool = False  # has read content that neither the person nor the owner wrote
    task: int | None = None  # the task that this work is part of
    depth: int = 0  # how many sub-agents deep

    @property
    def conversation(self) -> str:
        return conversation_of(self.agent, self.address)

    @property
    def above(self) -> Self:
        """In the chat around its thread. On Slack, a reply or a mention opens one."""
        return replace(self, address=self.address._replace(thread=None))

    @property
    def in_owner_space(self) -> bool:
        return self.space == Space.of(self.agent)

    @property
    def in_group(self) -> bool:
        return self.space.group is not None

    def dump(self) -> dict[str, Any]:
        return vars(self) | {"address": str(self.address)}

    @classmethod
    def load(cls, data: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "space": Space(data["space"]),
            "address": Address.parse(data["address"]),
            "tools": None if data["tools"] is None else tuple(data["tools"]),
            "ask": tuple(data["ask"]),
        }
        return cls(**data | typed)
