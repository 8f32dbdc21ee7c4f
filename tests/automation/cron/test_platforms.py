"""Pings, replies and edits of /remind, through the adapters of Discord and Slack."""

import pytest

from tests.channels.test_reminding import latest
from tests.fakes.platforms import on
from tests.world import MEMBER, OTHER_MEMBER, OWNER

pytestmark = pytest.mark.parametrize("name", ["discord", "slack"])


async def test_it_pings_whom_it_is_for_and_they_can_press_done(world, name):
    words = f"remind <@{OTHER_MEMBER}> in 5m bins, @everyone <!channel> until done"
    facts = {"mentions": [{"id": OTHER_MEMBER, "username": "User3"}]} if name == "discord" else {}
    async with on(world, name) as fake:
        fake.say(OTHER_MEMBER, OTHER_MEMBER, "!reminders")
        await world.settle()
        for send in (
            lambda: fake.command("-5", OWNER, f"/{words}"),
            lambda: fake.say("-5", OWNER, f"!{words}", **facts),
            lambda: fake.say("-5", OWNER, f"!{words}", mention=True, **facts),
        ):
            send()
            assert "it is for user3." in (await latest(world, fake)).text.lower()
            await world.advance(minutes=20)
            first, repeat = fake.shown[-2:]
            for shown in (first, repeat):
                assert shown.text.startswith(f"<@{OTHER_MEMBER}> ") and "@every" not in shown.text
            if name == "discord":
                allowed = fake.called(fake.SEND)[-1]["allowed_mentions"]
                assert allowed == {"parse": [], "users": [OTHER_MEMBER]}
            else:
                assert "<!channel>" not in repeat.text
            for user, answer in ((MEMBER, "someone else's"), (OTHER_MEMBER, "Done: bins")):
                fake.press(repeat, user, repeat.buttons["Done"])
                assert answer in (await latest(world, fake)).text
            await world.advance(minutes=20)
            assert "Done: bins" in fake.shown[-1].text


async def test_a_reply_is_carried_and_an_edit_moves_the_reminder(world, name):
    async with on(world, name) as fake:
        for chat in (OWNER, "-5"):
            key = fake.say(chat, OWNER, "!remind in 1h", reply_to="The invoice")
            assert (await latest(world, fake)).text.endswith(": The invoice")
            fake.edit(chat, OWNER, key, "!remind in 2h")
            moved = (await latest(world, fake)).text
            assert "is now today at 12:00" in moved and moved.endswith(": The invoice")
        for minutes, arrived in ((90, 0), (30, 2)):
            await world.advance(minutes=minutes)
            assert sum("Done" in shown.buttons for shown in fake.shown) == arrived


async def test_in_a_thread_it_is_about_the_first_message_unless_it_has_a_text(world, name):
    async with on(world, name) as fake:
        if name == "slack":
            thread = fake.say("-5", MEMBER, "The invoice")
        else:
            fake.start_thread("-5", thread := "42", fake.earlier("-5", MEMBER, "The invoice"))
        await world.restart()  # It has to ask the platform.
        for words, text in (("in 1h", "The invoice"), ("in 1h pay", "pay")):
            fake.say("-5", OWNER, f"!remind {words}", thread=thread)
            receipt = await latest(world, fake)
            assert receipt.thread == thread and receipt.text.endswith(f"): {text}")
