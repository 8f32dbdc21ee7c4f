"""What heartbeats and commitments need from the gateway, beyond the common ports."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from automation import state
from automation.db import Tx
from automation.hours import Hours
from automation.origin import Origin
from automation.ports import Agent, Bus, Directory, Store
from automation.ref import Ref
from automation.times import MINUTE
from channels.contract import Address
from channels.markdown import escape

if TYPE_CHECKING:  # The config imports this file, and needs none of its tables.
    from automation.usage import Usage

USUAL_INTERVAL = 30 * MINUTE


class HeartbeatSettings(NamedTuple):
    every: float  # 0 is off
    to: Address | None
    active_hours: Hours | None
    skip_when_busy: bool
    model: str | None
    context_tokens: int | None  # None is the whole session

    @property
    def interval(self) -> float:
        """For what goes on when the heartbeat is off."""
        return self.every or USUAL_INTERVAL


class Exchange(NamedTuple):
    """One turn of a transcript."""

    id: int
    text: str
    from_person: bool
    untrusted: bool


class Chats(Protocol):
    def answering(self, tx: Tx, conversation: str) -> bool:
        """Whether a person's message is queued or being answered."""

    def has_work(self, tx: Tx, ref: Ref) -> bool: ...

    def last_message_at(self, tx: Tx, conversation: str) -> float: ...

    def setting(self, tx: Tx, conversation: str, name: str) -> Any: ...

    def last_turn(self, tx: Tx) -> int:
        """Every turn yet to come has a larger id."""

    def turns_after(self, tx: Tx, chat: Origin, turn: int, limit: int) -> list[Exchange]: ...

    def report_file(self, agent: str, path: Path, version: str, problem: str) -> None:
        """Tell the owner, unless they have been told. Call it on the event loop."""


@dataclass(frozen=True)
class Services:
    store: Store
    bus: Bus
    directory: Directory
    agent: Agent
    chats: Chats
    usage: "Usage"
    heartbeats: dict[str, HeartbeatSettings]  # by agent
    spawn: Callable[[Coroutine[Any, Any, None]], object]

    def report(self, tx: Tx, agent: str, matter: str, notice: str) -> None:
        """Tell the owner in plain text, unless it is what they last heard of this matter."""
        if state.lock(tx, f"told:{matter}", "") != notice:
            state.put(tx, f"told:{matter}", notice)
            self.bus.tell_owner(tx, escape(notice), agent)

    def mended(self, tx: Tx, matter: str) -> None:
        """The same trouble is news again."""
        state.put(tx, f"told:{matter}", None)
