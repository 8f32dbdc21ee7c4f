"""The sync loop. A batch's messages are stored in one commit with the place after it."""

import json
import logging
from contextlib import suppress

from channels.contract import Address, Incoming, OutcomeUnknown, Rejected
from channels.malformed import skipping
from channels.matrix import buttons, history
from channels.matrix.backlog import Unread
from channels.matrix.changes import privacy_ended, upgraded_from
from channels.matrix.device import BROKEN, ONE_TIME, Device
from channels.matrix.encryption import Encryption
from channels.matrix.events import Reader
from channels.matrix.invitations import Invitations
from channels.matrix.login import Login
from channels.matrix.rooms import ends_privacy, is_being_opened, only_other, record_of, room_of
from channels.transfer import Json
from channels.words import tr

log = logging.getLogger(__name__)

POLL_SECONDS = 25
STALLED_AFTER = 60.0
KEY_WAIT = 10  # A message may arrive before its key.
SEND_WAIT = 60
QUOTE_WAIT = 10  # for a server that fails to find what a message answers
UNDECRYPTABLE = tr(
    "I could not decrypt your message. Please send it again. "
    "If that fails too, send /discardsession in Element first."
)

_NOTHING = {"not_types": ["*"]}
_ROOMS = {"ephemeral": _NOTHING, "account_data": _NOTHING, "state": {"lazy_load_members": True}}
FILTER = json.dumps({"presence": _NOTHING, "account_data": _NOTHING, "room": _ROOMS})


class Listener:
    def __init__(self, channel: str, login: Login, device: Device, encryption: Encryption) -> None:
        self._channel, self._login, self._device = channel, login, device
        self._encryption, self._reader = encryption, Reader(channel, login, encryption)
        self._api, self._host, self._me = login.api, login.host, login.user
        self._invitations: Invitations
        self._backlog: dict[str, Unread] = {}

    async def run(self) -> None:
        await buttons.forget_old(self._login)
        self._invitations = await Invitations.open(self._channel, self._login)
        since, wait = await self._login.get("since"), 0.0
        waiting: list[Json] = await self._login.get("waiting") or []
        stored: Json = await self._login.get("backlog") or {}
        self._backlog = {room: Unread(*unread) for room, unread in stored.items()}
        while True:
            params = {"filter": FILTER, "timeout": int(wait * 1000)}
            params |= {"since": since} if since else {}
            said = await self._api.request("GET", "client/v3/sync", STALLED_AFTER, params=params)
            batch = {key: value for key, value in said.items() if value is not None}
            await self._take_keys(batch)
            rooms, changes = batch.get("rooms", {}), dict[str, object]()
            found = waiting + await self._all_news(rooms, since, batch["next_batch"], changes)
            gone = set(rooms.get("leave", ())) - {*rooms.get("invite", ()), *rooms.get("join", ())}
            changes |= dict.fromkeys(map(record_of, gone))
            messages, still_waiting = await self._read(found, changes)
            if still_waiting != waiting:
                changes["waiting"] = (waiting := still_waiting) or None
            if rooms.get("invite") or self._invitations.due_in <= 0:
                # Joining can be slow, and must delay no answer. Only a move must not be repeated.
                await self._host.accept([message for message in messages if not message.moved_to])
            await self._invitations.answer(rooms)
            if batch["next_batch"] != since:
                changes["since"] = since = batch["next_batch"]
            await self._host.accept(messages, {self._login.key(k): v for k, v in changes.items()})
            await self._host.receiving()
            retries = (unread.due - self._host.now() for unread in self._backlog.values())
            wait = 1 if waiting else max(min(self._invitations.due_in, POLL_SECONDS, *retries), 1)

    async def _take_keys(self, batch: Json) -> None:
        for event in batch.get("to_device", {}).get("events", ()):
            if event.get("type") == "m.room.encrypted":
                # What it would have opened is reported.
                with suppress(Rejected, OutcomeUnknown, *BROKEN):
                    await self._device.receive(event)
            elif event.get("type") == "m.room_key.withheld":
                with suppress(*BROKEN):
                    why = self._channel, event["sender"], event["content"]["code"]
                    log.warning("%s: an app of %.255a withholds its key: %.40a", *why)
        left = batch.get("device_one_time_keys_count", {}).get(ONE_TIME, 0)
        has_fallback = ONE_TIME in batch.get("device_unused_fallback_key_types", [ONE_TIME])
        await self._device.replenish(left, has_fallback=has_fallback)

    async def _all_news(
        self, rooms: Json, since: str | None, until: str, changes: Json
    ) -> list[Json]:
        todo = {room: u for room, u in self._backlog.items() if room not in rooms.get("leave", ())}
        for room, news in rooms.get("join", {}).items():
            with skipping(f"a room on {self._channel}"):
                todo[room] = todo.get(room, Unread({}, since)).followed_by(news.get("timeline", {}))
        found, now = [], self._host.now()
        backlog = {room: unread for room, unread in todo.items() if not unread.is_due(now)}
        for room, unread in [(room, todo[room]) for room in todo if room not in backlog]:
            try:
                with suppress(Rejected), skipping(f"a room on {self._channel}"):  # We have left.
                    found += await self._news(room, unread, changes)
            except OutcomeUnknown as error:
                if unread.failing_from is None:
                    log.warning("%s: cannot read %s for now: %s", self._channel, room, error)
                if not unread.since:  # Its past is not read, but all that is written from here on.
                    record = await self._login.get(record_of(room)) or {}
                    changes[record_of(room)] = record | {"unchecked": True}
                    unread = Unread({}, until)
                backlog[room] = unread.failed(self._host.now())
        if backlog != self._backlog:
            self._backlog = backlog
            changes["backlog"] = {room: list(unread) for room, unread in backlog.items()} or None
        return found

    async def _news(self, room: str, unread: Unread, changes: Json) -> list[Json]:
        """Others' events, each with its room and whose direct chat that was at the time."""
        record, timeline = await self._login.get(record_of(room)) or {}, unread.timeline
        is_new, is_first = "person" not in record, not unread.since or "unchecked" in record
        person, invited = record.get("person"), record.get("invited")
        found: list[Json] = []
        if is_new or (person and is_first):
            state = await self._api.get("rooms", room, "state")
            if not invited and is_being_opened(state, self._me):
                return []
            unnamed = all(event["type"] != "m.room.name" for event in state)
            is_direct = invited["direct"] if invited else person or unnamed
            person = only_other(state, self._me) if is_direct else None
            if invited and not (person or invited["allowed"]):
                await self._invitations.leave(room)
                return []
            if invited and not person and (old := await upgraded_from(self._login, room, state)):
                found.append({"room": room, "upgraded_from": old})
        last = record.get("last", "")
        if not unread.since:
            events = []
        elif is_new and not is_first:
            events = await history.since_invitation(self._login, room, unread)
        else:
            events = await history.since_sync(self._login, room, unread, last)
        if person and is_new and (invited or not await self._login.get(room_of(person))):
            changes[room_of(person)] = room
        for event in events:
            with skipping(f"an event on {self._channel}"):
                if person and ends_privacy(event, (self._me, person)):
                    found.append({"room": room, "was_with": person, "event": event})
                    person = None
                if event["sender"] != self._me and "state_key" not in event and event["content"]:
                    found.append(
                        {"room": room, "person": person, "event": event, "at": self._host.now()}
                    )
        last = timeline["events"][-1].get("event_id", last) if timeline.get("events") else last
        if record != (latest := {"person": person, "last": last}):
            changes[record_of(room)] = latest
        return found

    async def _read(self, found: list[Json], changes: Json) -> tuple[list[Incoming], list[Json]]:
        """The messages, and what still waits for its key."""
        messages, waiting, held = [], [], set()
        for each in found:
            if "person" not in each:
                with skipping(f"an event on {self._channel}"):
                    messages += await self._change(each)
                continue
            room, person, event = each["room"], each["person"], each["event"]
            with skipping(f"an event on {self._channel}"):
                opened = await self._encryption.open(room, event)
                waited = abs(self._host.now() - each["at"])
                is_early = (opened is None and waited < KEY_WAIT) or (
                    waited < SEND_WAIT and await buttons.is_being_sent(self._login, room, event)
                )
                message, is_read = None, False
                if not is_early and (room, event["sender"]) not in held:  # Their order is kept.
                    self._reader.is_patient = waited < QUOTE_WAIT
                    with suppress(OutcomeUnknown):
                        message, is_read = await self._message(room, person, event, opened), True
                if not is_read:
                    waiting.append(each)
                    held.add((room, event["sender"]))
                elif message:
                    messages.append(message)
                    is_direct = person and (changes.get(record_of(room)) or each)["person"]
                    if is_direct and await self._login.get(room_of(person)) != room:
                        changes[room_of(person)] = room  # They are answered where they last wrote.
        return messages, waiting

    async def _change(self, change: Json) -> list[Incoming]:
        room = change["room"]
        if old := change.get("upgraded_from"):
            return [Incoming(room, Address(self._channel, old), "", "", moved_to=room)]
        person, event = change["was_with"], change["event"]
        return await privacy_ended(self._channel, self._login, room, person, event)

    async def _message(
        self, room: str, person: str | None, event: Json, opened: Json | None
    ) -> Incoming | None:
        if opened:
            return await self._reader.read(room, person, opened)
        log.warning("%s: cannot decrypt a message in %s", self._channel, room)
        # A group hears of it once for each key, since most of its talk is not for us.
        once = None if person else f"{event['sender']} {event['content'].get('session_id')!a:.99}"
        facts = {"addressed": True, "unreadable": UNDECRYPTABLE}
        return await self._reader.incoming(room, person, event | {"once": once}, "", **facts)
