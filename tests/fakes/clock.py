"""A clock that moves only when told to."""

import asyncio
from datetime import datetime

START = datetime.fromisoformat("2027-01-04T09:00:00+00:00").timestamp()  # a Monday


class FakeClock:
    def __init__(self, now=START):
        self.time = now
        self.alarms = {}
        self.slept = []

    def now(self):
        return self.time

    def alarm(self, name, at, ring):
        self.alarms.pop(name, None)
        if at is not None:
            self.alarms[name] = at, ring

    async def sleep(self, seconds):
        """Recorded, and over at once."""
        self.slept.append(seconds)
        await asyncio.sleep(0.01)

    def ring_next(self, limit):
        """Move to the earliest alarm and ring it. False if none is due by `limit`."""
        name = min(self.alarms, key=lambda name: self.alarms[name][0], default=None)
        if name is None or self.alarms[name][0] > limit:
            return False
        at, ring = self.alarms.pop(name)
        self.time = max(self.time, at)
        ring()
        return True
