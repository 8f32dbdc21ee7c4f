import pytest


@pytest.fixture
def stopped(stopped):
    """These tests pass weeks, and the clock would stop every half hour for an idle heartbeat."""
    stopped.configure(heartbeat={"every": "off"})
    return stopped
