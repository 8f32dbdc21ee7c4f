"""The little that automation needs from outside: the clock, the store, the bus, a model turn."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar, TypeVarTuple

import orjson

from automation.db import Tx
from automation.origin import Origin, Space
from automation.ref import Ref
from channels.contract import Address, Button, Person
from channels.words import tr

T = TypeVar("T")
Args = TypeVarTuple("Args")


class Clock(Protocol):
    def now(self) -> float: ...

    def alarm(self, name: str, at: float | None, ring: Callable[[], None]) -> None:
        """Call `ring` on the event loop at `at`. Replaces the named alarm; None clears it."""

    async def sleep(self, seconds: float) -> None:
        """A short pause. A wait that must survive a restart belongs in the store."""


class Store(Protocol):
    async def run(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        """Commit a short unit of work, waiting out a database that is unavailable."""

    async def read(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        """Run a query of any length, off the event loop."""


@dataclass(frozen=True, slots=True)
class Work:
    """A row of the inbox."""

    id: int
    kind: str
    conversation: str
    origin: Origin
    payload: dict[str, Any]
    ref: Ref | None  # what it is for, such as `task:12`
    progress: dict[str, Any]  # what earlier attempts saved; the key `turn` is the agent's
    attempts: int  # how many times it has been claimed
    created_at: float


class Ending(StrEnum):
    """Why work ended without finishing."""

    STOPPED = "stopped"
    CANCELLED = "cancelled"
    NO_ACCESS = "no-access"
    KEPT_CRASHING = "kept-crashing"
    ERROR = "error"


class Claim(Protocol):
    """The lease on a piece of work. Once it is lost, its commits change nothing and raise."""

    @property
    def work(self) -> Work: ...

    async def commit(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T: ...

    async def finish(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        """Commit `unit` and mark the work done, unless the unit postpones it."""

    def save(self, tx: Tx, **progress: Any) -> None:
        """Merge into `work.progress`, for the attempt that follows a crash or a postponement."""

    def postpone(self, tx: Tx, until: float, *, waiting: bool = False) -> None:
        """Free the lane and run again at `until`. `waiting` means on a person or an event."""


class Worker(Protocol):
    async def run(self, claim: Claim) -> None:
        """Called from the top on every attempt. Returning finishes the work."""

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> None:
        """The work will not run again: record that, and tell whoever waits for it."""


WITHDRAWN = "withdrawn"  # the error of a message that was taken back


@dataclass(frozen=True, slots=True)
class Delivery:
    """The end of an outbox row."""

    id: int
    ref: Ref
    address: Address
    error: str | None = None  # None once the platform has it
    chat_gone: bool = False


class Bus(Protocol):
    def enqueue(
        self,
        tx: Tx,
        kind: str,
        origin: Origin,
        payload: dict[str, Any],
        *,
        conversation: str | None = None,
        key: str | None = None,
        ref: Ref | None = None,
        not_before: float = 0,
    ) -> int | None:
        """Queue background work in a lane, by default the origin's. None if `key` was seen."""

    def resume(self, tx: Tx, ref: Ref, at: float = 0) -> int:
        """Move the time at which the postponed work with this ref runs. Returns how many."""

    def cancel(self, tx: Tx, ref: Ref) -> int:
        """End the open work with this ref, on whichever node. Returns how many."""

    def post(
        self,
        tx: Tx,
        origin: Origin,
        markdown: str,
        *,
        buttons: Sequence[Button] = (),
        ref: Ref | None = None,
        unprompted: bool = True,
        ping: Person | None = None,
    ) -> int:
        """Queue a message to the origin's address. An unprompted one joins the transcript."""

    def withdraw(self, tx: Tx, ref: Ref, cause: str = "") -> None:
        """Take back the unsent and failed messages with this ref. `cause` follows "because"."""

    def remove_buttons(self, tx: Tx, ref: Ref) -> None:
        """Take the buttons off every message with this ref, sent or not."""

    def remove_commands(self, tx: Tx, address: str, *commands: str) -> None:
        """Take the buttons for these commands off a chat's messages."""

    def tell_owner(self, tx: Tx, markdown: str, agent: str = ...) -> None:
        """Queue a notice to their direct chat. The model does not see it."""

    def hand_over(self, tx: Tx, ref: Ref, heir: Ref) -> bool:
        """Give the messages with one ref another. False if there are none."""

    def send_again(self, tx: Tx, ref: Ref) -> None:
        """Go on with the latest such message from where it stopped, under its old key."""

    def on_delivery(self, kind: str, listener: Callable[[Tx, Delivery], None]) -> None:
        """Hear the end of each message whose ref is `KIND:...`."""

    def add_to_trail(self, tx: Tx, ref: Ref, event: str, detail: str = "") -> None:
        """Record something for `why` to show."""


class Obstacle(StrEnum):
    """Why waiting work can no longer run, or its output can no longer go where it was meant to."""

    NO_ACCESS = "no-access"  # whoever asked has lost access, or is no longer the owner
    NO_CHANNEL = "no-channel"  # the destination's channel has left the config
    REVOKED = "revoked"  # the destination is the direct chat of someone who was shut out
    NOT_THE_OWNERS = "not-the-owners"  # the owner's space, and a chat that is no longer theirs
    NO_AGENT = "no-agent"  # it has left the config; all else is in order

    @property
    def clause(self) -> str:
        """To follow "because"."""
        return {
            Obstacle.NO_ACCESS: tr("the person who asked for it no longer has access"),
            Obstacle.NO_CHANNEL: tr("its channel is no longer in the config"),
            Obstacle.REVOKED: tr("the person in its chat no longer has access"),
            Obstacle.NOT_THE_OWNERS: tr("its chat is no longer one of the owner's"),
            Obstacle.NO_AGENT: tr("its agent is no longer in the config"),
        }[self]


class Directory(Protocol):
    def origin_for(self, tx: Tx, address: Address, agent: str | None = None) -> Origin:
        """The owner's request for work at an address, in that address's space. May refuse."""

    def main_session(self, tx: Tx, agent: str) -> Origin | None:
        """The owner's most recent direct conversation, on a platform if there is one."""

    def direct_chat(self, tx: Tx, origin: Origin) -> Origin | None:
        """Where the origin's sender can be told something in private."""

    def zone(self, tx: Tx, origin: Origin) -> str | None:
        """The sender's IANA zone, else the configured one. None means: ask."""

    def language(self, tx: Tx, address: Address) -> str:
        """The code of the language in which a chat is spoken to."""

    def name_of(self, tx: Tx, sender: str) -> str | None: ...

    def platform_name(self, address: Address) -> str: ...

    def obstacle(self, tx: Tx, origin: Origin) -> Obstacle | None:
        """Ask at the last moment, since access can change while work waits."""

    def send_obstacle(self, tx: Tx, space: Space, address: Address) -> Obstacle | None:
        """Why a space's output may not go to an address."""

    def owner_chat(self, tx: Tx, agent: str) -> Origin:
        """Where to tell or ask the owner something."""

    def allows(self, tx: Tx, origin: Origin) -> bool:
        """Whether there is no obstacle."""

    def folder(self, space: Space) -> Path:
        """The space's own folder, which may not exist yet."""


@dataclass(frozen=True, slots=True)
class Question:
    """A request for the owner's approval."""

    markdown: str
    subject: str | None = None  # what "Always" would cover; None offers no such button
    to: Address | None = None  # the owner's direct chat unless given
    timeout: float = 3600


class Answer(StrEnum):
    ALLOWED = "allowed"
    DENIED = "denied"
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"  # the member chose not to show it to the owner


class Approvals(Protocol):
    def decide(self, tx: Tx, claim: Claim, key: str, question: Question) -> Answer | None:
        """Ask once per `key`. None means that the work is postponed until there is an answer."""


@dataclass(slots=True)
class Call:
    """One call of a tool."""

    name: str
    arguments: dict[str, Any]
    origin: Origin
    claim: Claim
    images: list[Path] = field(default_factory=list, kw_only=True)  # to show with its result


@dataclass(frozen=True)
class Tool:
    """Give `commit` for an effect in the store, or `run` for one outside it. Both may refuse."""

    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema
    commit: Callable[[Tx, Call], str] | None = None  # commits together with its result
    run: Callable[[Call], Awaitable[str]] | None = None  # never repeated after a crash
    question: Callable[[Tx, Call], Question | None] | None = None
    untrusted: bool = False  # its result is other people's text
    owner_only: bool = False  # offered only in the owner's space unless the config grants it
    private: bool = False  # offered only to a turn that sees the space's memory
    final: bool = False  # the turn ends once it has succeeded
    checks_items: bool = False  # of its lists, so that a bad one does not fail the call
    restores: tuple[str, ...] = ()  # arguments in which it turns `[secret]` back into the secret

    @cached_property
    def size(self) -> int:
        """In bytes of a request."""
        return len(orjson.dumps([self.name, self.description, self.parameters]))


class Follower(Protocol):
    """Follows a turn for a person who is waiting. Nothing here may block."""

    def text(self, so_far: str) -> None: ...

    def tool(self, name: str) -> None: ...


@dataclass(frozen=True)
class Turn:
    prompt: str
    images: Sequence[Path] = ()
    history: bool = True  # sees the current session of its lane
    keep: bool = True  # joins that session when it ends
    private_context: bool = True  # sees the space's USER.md and MEMORY.md
    light: bool = False  # standing orders only: no memory, no skills
    extra_tools: Sequence[Tool] = ()  # offered whatever the origin allows
    model: str | None = None
    timeout: float | None = None
    may_be_empty: bool = True
    follower: Follower | None = None
    steer: Callable[[Tx], str] | None = None  # new words from the person, at each tool boundary
    context: Callable[[Tx], str | None] | None = None  # asked once, and put before the prompt
    speaker: str | None = None  # their name, if a person wrote the prompt
    written_at: float | None = None  # when the person wrote the prompt, if not just now
    history_tokens: int | None = None  # sees only this much: the summary and the newest turns


@dataclass
class Outcome:
    text: str = ""  # with an error, what the model had written before it
    error: str | None = None  # one readable line
    temporary: bool = False  # the error may pass
    timed_out: bool = False
    over_budget: bool = False
    untrusted: bool = False
    tools: list[str] = field(default_factory=list)  # the calls that succeeded, by name
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


class Agent(Protocol):
    async def think(self, claim: Claim, turn: Turn, then: Callable[[Tx, Outcome], None]) -> None:
        """Run or resume a turn, and finish the claim with `then` in the turn's last commit.

        If `then` postpones the claim, the next attempt goes on from the recorded tool calls.
        A turn that waits for approval returns without calling `then`, and is run again later.
        """
