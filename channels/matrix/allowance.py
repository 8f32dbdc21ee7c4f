"""What is left of the account's rate. The gateway counts messages, and the server every event."""

from channels.contract import Rate, RetryLater
from channels.words import tr

RATE = Rate("", 5, burst=10)  # Synapse's default


class Allowance:
    def __init__(self) -> None:
        self.applies = False
        self._full_at = 0.0

    def spend(self, now: float) -> None:
        self._full_at = now + self._owed(now) + RATE.interval

    def exhaust(self, now: float) -> None:
        self._full_at = now + RATE.burst * RATE.interval

    def give_way(self, now: float, unless_left: int = RATE.burst) -> None:
        """Before an event that nobody waits for. An answer may need the rest at any moment."""
        wait = self._owed(now) - (RATE.burst - unless_left) * RATE.interval
        if self.applies and wait > 0.001:
            raise RetryLater(tr("{platform} asked us to wait", platform="Matrix"), wait)

    def _owed(self, now: float) -> float:
        """In seconds. A clock that is set back adds none beyond the burst."""
        self._full_at = min(self._full_at, now + RATE.burst * RATE.interval)
        return max(self._full_at - now, 0)
