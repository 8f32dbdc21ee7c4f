"""What /remind needs of each platform: names, a thread's start, edits and buttons."""

import pytest

from channels.contract import Address, Button
from tests.fakes.platforms import NAMES, on
from tests.world import MEMBER, OWNER

UNSEEN = "88"


async def latest(world, fake):
    await world.settle()
    return fake.shown[-1]


@pytest.mark.parametrize(
    ("name", "tag", "called"),
    [
        ("discord", f"<@{UNSEEN}>", "Zoë 李"),
        ("slack", f"<@{UNSEEN}>", "User88"),
        ("slack", f"<@{UNSEEN}|old.login>", "User88"),
    ],
)
async def test_a_slash_command_names_someone_who_has_never_written(world, name, tag, called):
    async with on(world, name) as fake:
        fake.nicknames = {UNSEEN: called}
        fake.command("-5", OWNER, f"/remind {tag} in 5m call {tag}")
        receipt = (await latest(world, fake)).text
        assert f"is for {called}." in receipt and f"call @{called}" in receipt
        await world.advance(minutes=5)
        assert fake.shown[-1].text.startswith(f"<@{UNSEEN}> ")


@pytest.mark.parametrize(("name", "tag"), [("discord", "<@2>"), ("slack", "<@2|old.login>")])
async def test_a_slash_command_in_a_direct_chat_reaches_whom_it_mentions(world, name, tag):
    async with on(world, name) as fake:
        ana = world.chat(MEMBER, channel=name)
        await ana.says("!reminders")
        fake.command(OWNER, OWNER, f"/remind {tag} in 5m bins")
        await world.advance(minutes=5)
        assert ["bins" in text for text in ana.new_replies()] == [True]


async def test_discord_pings_them_even_if_it_will_not_give_their_name(world):
    async with on(world, "discord") as fake:
        fake.fail(502, method="member")
        fake.command("-5", OWNER, f"/remind <@{UNSEEN}> in 5m bins")
        await world.advance(minutes=5)
        assert fake.shown[-1].text.startswith(f"<@{UNSEEN}> ")


async def test_a_mention_on_discord_is_the_name_that_the_server_shows(world):
    async with on(world, "discord") as fake:
        user = {"id": UNSEEN, "username": "zl", "member": {"nick": "Zoë"}}
        fake.say("-5", OWNER, f"!remind <@{UNSEEN}> in 5m bins", mentions=[user])
        assert "is for Zoë." in (await latest(world, fake)).text


@pytest.mark.parametrize("tag", ["<!here>", "<!here|here>", "<!channel|@channel>"])
async def test_slacks_words_for_everyone_make_a_reminder_that_pings_nobody(world, tag):
    async with on(world, "slack") as fake:
        fake.command("-5", OWNER, f"/remind {tag} in 5m bins")
        await world.advance(minutes=5)
        assert fake.shown[-1].text == "Reminder: bins"


async def test_a_discord_threads_start_is_carried_without_a_mention(world):
    async with on(world, "discord") as fake:
        fake.start_thread("-5", "42", fake.earlier("-5", MEMBER, "The invoice"))
        for send, words in ((fake.say, "!remind in 1h"), (fake.command, "/remind in 1h")):
            send("-5", OWNER, words, thread="42")
            assert (await latest(world, fake)).text.endswith("): The invoice")
        fake.say("-5", OWNER, "!reminders", thread="42")
        await world.settle()
        assert len(fake.called("message")) == 2


async def test_a_slow_look_up_does_not_make_discord_give_up_on_a_command(world, monkeypatch):
    monkeypatch.setattr("channels.discord.listener.LOOKUP_SECONDS", 0.01)
    async with on(world, "discord") as fake:
        stalls = fake.stall("member"), fake.stall("message")
        fake.command("-5", OWNER, f"/remind <@{UNSEEN}> in 1h bins", thread="42")
        assert "bins" in (await latest(world, fake)).text
        for stall in stalls:
            stall.release()


async def test_an_edit_in_a_slack_thread_keeps_its_start_after_a_restart(world):
    async with on(world, "slack") as fake:
        thread = fake.say("-5", MEMBER, "The invoice")
        key = fake.say("-5", OWNER, "!remind in 1h", thread=thread)
        await world.settle()
        fake.fail(200, "missing_scope", method="conversations.history")
        fake.fail(200, "missing_scope", method="conversations.replies")
        await world.restart()  # Catching up would have shown it the first message.
        fake.edit("-5", OWNER, key, "!remind in 2h")
        moved = (await latest(world, fake)).text
        assert "is now today at 12:00" in moved and moved.endswith(": The invoice")


async def test_an_edit_on_slack_does_not_overtake_its_command(world):
    async with on(world, "slack") as fake:
        slow = fake.stall("users.info")
        key = fake.say("-5", OWNER, "!remind in 1h bins")
        await slow.reached.wait()
        fake.edit("-5", OWNER, key, "!remind in 2h bins")
        await world.settle()  # The look-up times out.
        slow.release()
        await world.advance(hours=1)
        assert not any("Done" in shown.buttons for shown in fake.shown)
        await world.advance(hours=1)
        assert sum("Done" in shown.buttons for shown in fake.shown) == 1


@pytest.mark.parametrize("name", NAMES)
async def test_two_readings_of_a_long_foreign_text_fit_their_buttons(world, name):
    text = "支払い😀 счёт " * 100
    async with on(world, name):
        group = world.chat("-5", MEMBER, channel=name)
        await group.says(f"!remind on 5/2 at 17:00 {text}")
        (may,) = (label for label in group.shown[-1].buttons if "May" in label)
        assert "2 May at 17:00" in (await group.presses(may))[-1]
        assert not group.shown[0].buttons


@pytest.mark.parametrize("name", ["telegram", "discord"])
async def test_a_button_too_long_for_the_platform_does_not_cost_the_message(world, name):
    buttons = [Button("a", f"/mute matrix:@{'a' * 90}:example.org"), Button("b", "/jobs")]
    async with on(world, name) as fake:
        ana = world.chat(MEMBER, channel=name)
        await ana.says("!reminders")
        to = Address(name, MEMBER)

        def post(tx):
            origin = world.core.directory.origin_for(tx, to)
            world.core.outbox.post(tx, origin, "hello", buttons=buttons)

        await world.run(post)
        assert (fake.shown[-1].text, [*fake.shown[-1].buttons]) == ("hello", ["b"])


async def test_a_reaction_that_telegram_reports_as_an_edit_changes_nothing(world):
    owner = world.chat(OWNER)
    await owner.says("/remind in 10m tea", message_id=900)
    await world.advance(minutes=30)
    await world.restart()
    assert len(owner.new_replies()) == 1
    world.telegram.edit(OWNER, OWNER, 900, "/remind in 10m tea")
    await world.advance(minutes=30)
    assert owner.new_replies() == []
    for words in ("in 20m tea", "in 10m tea"):
        world.telegram.edit(OWNER, OWNER, 900, f"/remind {words}")
        await world.settle()
        assert len(owner.new_replies()) == 1
