import pytest

from automation.times import DAY


@pytest.fixture
def stopped(stopped, monkeypatch):
    """These tests pass weeks, and the clock would stop for idle chores several times an hour."""
    stopped.configure(heartbeat={"every": "off"})
    monkeypatch.setattr("gateway.features.upkeep.unsent.EVERY", DAY)
    return stopped
