"""What a sync left out of a room's timeline. Each function returns the oldest event first."""

import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing

from channels.contract import OutcomeUnknown, Rejected
from channels.matrix.backlog import Unread
from channels.matrix.login import Login
from channels.matrix.rooms import MEMBER
from channels.transfer import Json

log = logging.getLogger(__name__)

MOST_BEFORE_JOINING = 1000  # events that are searched for the invitation


async def since_sync(login: Login, room: str, unread: Unread, last: str) -> list[Json]:
    """`last` is the last event seen. Conduit and its forks read on past a sync token."""
    if not unread.timeline.get("limited"):
        return list(unread.timeline.get("events", ()))
    found = []
    async with aclosing(_backwards(login, room, unread, {"to": unread.since})) as events:
        async for event in events:
            if event.get("event_id") == last:
                break
            found.append(event)
    return found[::-1]


async def since_invitation(login: Login, room: str, unread: Unread) -> list[Json]:
    """Or since our joining, if there was no invitation or the server does not show it."""
    found, joined_at = list[Json](), None
    async with aclosing(_backwards(login, room, unread, {})) as events:
        async for event in events:
            if (event.get("type"), event.get("state_key")) == (MEMBER, login.user):
                now = event["content"].get("membership")
                before = event.get("unsigned", {}).get("prev_content", {}).get("membership")
                if now == "invite" or (now == "join" and before not in ("invite", "join")):
                    return found[::-1]
                if now != "join":  # An earlier stay ended here.
                    break
                joined_at = len(found)
            if joined_at is not None and len(found) - joined_at >= MOST_BEFORE_JOINING:
                break
            found.append(event)
    return found[:joined_at][::-1]


async def _backwards(
    login: Login, room: str, unread: Unread, bound: Json
) -> AsyncGenerator[Json, None]:
    for event in reversed(unread.timeline.get("events", ())):
        yield event
    start = unread.timeline.get("prev_batch")
    while start:
        where: Json = {"from": start, "dir": "b"} | bound
        try:
            page = await login.api.get("rooms", room, "messages", limit=200, **where)
        except (Rejected, OutcomeUnknown) as error:
            if isinstance(error, OutcomeUnknown) and not unread.is_overdue(login.host.now()):
                raise
            log.warning("cannot read what was missed in %s: %s", room, error)
            return
        for event in page["chunk"]:
            yield event
        start = page.get("end") if page.get("end") != start else None
