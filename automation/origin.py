"""Who asked, from where, and with what authority. It travels with every unit of work."""

from dataclasses import dataclass
from typing import Any, Self

from channels.contract import Address

OWNER = "owner"


def space_of(agent: str, holder: str) -> str:
    """`holder` is OWNER, `person:CHANNEL:USER` or `group:CHANNEL:CHAT`."""
    return f"{agent}/{holder}"


def conversation_of(agent: str, place: Address | str) -> str:
    """`place` is a chat's address or, for a session of its own, a name such as `cron:7`."""
    return f"{agent}/{place}"


@dataclass(frozen=True)
class Origin:
    agent: str
    space: str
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
    def in_owner_space(self) -> bool:
        return self.space == space_of(self.agent, OWNER)

    @property
    def in_group(self) -> bool:
        return self.space.startswith(space_of(self.agent, "group:"))

    def dump(self) -> dict[str, Any]:
        return vars(self) | {"address": str(self.address)}

    @classmethod
    def load(cls, data: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "address": Address.parse(data["address"]),
            "tools": None if data["tools"] is None else tuple(data["tools"]),
            "ask": tuple(data["ask"]),
        }
        return cls(**data | typed)
