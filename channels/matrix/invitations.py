"""Which rooms the bot joins."""

import logging
from contextlib import suppress

from channels.contract import Address, Incoming, OutcomeUnknown, Rejected, RetryLater
from channels.malformed import skipping
from channels.matrix.login import Login
from channels.matrix.rooms import MEMBER, record_of
from channels.transfer import Json

log = logging.getLogger(__name__)

MOST_STRANGERS = 20  # direct chats that wait for pairing
# Seconds between tries. Another server sends its invitation before it will let us in.
JOIN_PAUSES = (2, 10, 60, 600)


class Invitations:
    def __init__(self, channel: str, login: Login, joining: Json) -> None:
        self._channel, self._login, self._api, self._host = channel, login, login.api, login.host
        self._joining = joining  # by room: when to try next, and how often that has failed

    @classmethod
    async def open(cls, channel: str, login: Login) -> "Invitations":
        return cls(channel, login, await login.get("joining") or {})

    @property
    def due_in(self) -> float:
        return min((at - self._host.now() for at, _ in self._joining.values()), default=86_400)

    async def answer(self, rooms: Json) -> None:
        """`rooms` is a sync's. A sync shows an invitation once, so the unjoined are stored."""
        settled = {*rooms.get("join", ()), *rooms.get("leave", ())}
        joining = {room: due for room, due in self._joining.items() if room not in settled}
        for room, invitation in rooms.get("invite", {}).items():
            with skipping(f"an invitation on {self._channel}"):
                if await self._accepts(room, invitation["invite_state"]["events"]):
                    joining[room] = 0, 0
        for room in [room for room, (at, _) in joining.items() if at <= self._host.now()]:
            _, failures = joining.pop(room)
            try:
                await self._api.post("rooms", room, "join", body={})
            except RetryLater as error:
                if error.after is None:
                    raise
                joining[room] = self._host.now() + error.after, failures
            except (Rejected, OutcomeUnknown) as error:
                if failures < len(JOIN_PAUSES):
                    joining[room] = self._host.now() + JOIN_PAUSES[failures], failures + 1
                else:
                    advice = "invite the bot again"
                    log.warning("%s: cannot join %s; %s: %s", self._channel, room, advice, error)
        if joining != self._joining:
            self._joining = joining
            await self._login.put({"joining": joining or None})

    async def _accepts(self, room: str, state: list[Json]) -> bool:
        ours = [e for e in state if (e["type"], e["state_key"]) == (MEMBER, self._login.user)][-1]
        sender, is_direct = ours["sender"], bool(ours["content"].get("is_direct"))
        if not ((allowed := await self._allows(sender, room)) or is_direct):
            log.info("%s: %s may not invite the bot to %s", self._channel, sender, room)
            await self.leave(room)
            return False
        invited = {"direct": is_direct, "allowed": allowed}
        await self._login.put({record_of(room): {"invited": invited}})
        if not allowed:
            await self._make_room_for(sender, room)
        return True

    async def _allows(self, sender: str, room: str) -> bool:
        asking = Incoming("", Address(self._channel, room), sender, "", is_group=True)
        return await self._host.allows(asking)

    async def _make_room_for(self, stranger: str, room: str) -> None:
        """Strangers may ask to be paired, but cannot keep the bot in any number of rooms."""
        guests = (await self._login.get("strangers") or {}) | {room: stranger}
        if len(guests) > MOST_STRANGERS:
            oldest = next(iter(guests))
            if not await self._allows(guests.pop(oldest), oldest):
                await self.leave(oldest)
        await self._login.put({"strangers": guests})

    async def leave(self, room: str) -> None:
        with suppress(Rejected, OutcomeUnknown):  # A server that is down must not stop the sync.
            await self._api.post("rooms", room, "leave", body={})
