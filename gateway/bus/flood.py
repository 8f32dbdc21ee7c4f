"""The limit on how fast one member may write."""

from automation import state
from automation.db import Tx
from automation.units import MINUTE

MOST_A_MINUTE = 60
PREFIX = "flood:"


def excess(tx: Tx, sender: str) -> int:
    """Count a message, and return how far over the limit it puts its sender."""
    key = PREFIX + sender
    since, count = state.get(tx, key) or (0, 0)
    if not 0 <= tx.now - since < MINUTE:
        since, count = tx.now, 0
    state.put(tx, key, [since, count + 1])
    return max(0, int(count) + 1 - MOST_A_MINUTE)
