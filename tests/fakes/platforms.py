"""Any of the three platforms in a test's world, in one line."""

from contextlib import asynccontextmanager

from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack
from tests.world import OWNER

NAMES = ("telegram", "discord", "slack")
FAKES = {"discord": FakeDiscord, "slack": FakeSlack}


@asynccontextmanager
async def on(world, name, **changes):
    """(Re)start the gateway with this platform too, where OWNER is an owner, and yield its fake.

    Then `world.chat(OWNER, channel=name)` is a direct chat, and
    `world.chat("-5", MEMBER, thread="42", channel=name)` is a thread in a group.
    """
    if name == "telegram":
        await world.restart(**changes)
        yield world.telegram
        return
    async with FAKES[name](world.clock.now) as fake:
        world.connect(name, fake)
        world.configure(owners=[*world.config["owners"], f"{name}:{OWNER}"])
        await world.restart(**changes)
        try:
            yield fake
        finally:
            await world.stop()
    assert fake.violations == []
