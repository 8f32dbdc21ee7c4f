"""Rooms that the server fails to tell us about. Each is tried again while the others go on."""

from typing import NamedTuple

from channels.transfer import Json

PATIENCE = 600  # seconds, after which a room is read without the history that keeps failing
SHORTEST_PAUSE, LONGEST_PAUSE = 2, 60
MOST_KEPT = 100  # events of a room; earlier ones are left to its history


class Unread(NamedTuple):
    timeline: Json
    since: str | None  # the sync token before it
    failing_from: float | None = None
    due: float = 0

    def followed_by(self, timeline: Json) -> "Unread":
        events = [*self.timeline.get("events", ()), *timeline.get("events", ())]
        if not self.timeline:
            return self._replace(timeline=timeline)
        if timeline.get("limited") or (len(events) > MOST_KEPT and timeline.get("prev_batch")):
            return self._replace(timeline=timeline | {"limited": True})
        return self._replace(timeline=self.timeline | {"events": events})

    def failed(self, now: float) -> "Unread":
        began = now if self.failing_from is None else self.failing_from
        pause = min(max(now - began, SHORTEST_PAUSE), LONGEST_PAUSE)
        return self._replace(failing_from=began, due=now + pause)

    def is_due(self, now: float) -> bool:
        return not now < self.due <= now + LONGEST_PAUSE  # The clock may have been set back.

    def is_overdue(self, now: float) -> bool:
        return self.failing_from is not None and now - self.failing_from >= PATIENCE
