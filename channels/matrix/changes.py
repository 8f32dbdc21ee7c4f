"""What the gateway is told when a room stops being the chat that it was."""

from contextlib import suppress

from channels.contract import Address, Incoming, Rejected
from channels.matrix.api import checked
from channels.matrix.login import Login
from channels.matrix.rooms import CREATE, TOMBSTONE
from channels.transfer import Json
from channels.words import tr

NOW_A_GROUP = tr(
    "Others can read this room now, so it is a group: I answer here only to a mention, a reply or "
    "a command. Our direct chat goes on in another room."
)
GOES_ON_HERE = tr(
    "Our direct chat goes on here, because I can no longer use the other room for it. "
    "Your reminders and memory are as they were."
)


async def privacy_ended(
    channel: str, login: Login, room: str, person: str, event: Json
) -> list[Incoming]:
    """The notice to the person is what opens their new direct chat."""
    key, direct = event["event_id"], Address(channel, person)
    there = Incoming(f"{key} direct", direct, person, "", unreadable=GOES_ON_HERE)
    if not await login.host.allows(there):
        return []
    told = [there, Incoming(key, direct, person, "", moved_to=person)]
    if event["type"] != TOMBSTONE:
        facts = f"{key} group", Address(channel, room), person, ""
        told.insert(0, Incoming(*facts, is_group=True, addressed=True, unreadable=NOW_A_GROUP))
    return told


async def upgraded_from(login: Login, room: str, state: list[Json]) -> str | None:
    """Both rooms must name each other, or anyone could claim a group's memory for their own."""
    created: Json = next((event["content"] for event in state if event["type"] == CREATE), {})
    with suppress(Rejected, LookupError, TypeError, ValueError):
        old = checked(created["predecessor"]["room_id"])
        if (await login.api.get("rooms", old, "state", TOMBSTONE, ""))["replacement_room"] == room:
            return old
    return None
