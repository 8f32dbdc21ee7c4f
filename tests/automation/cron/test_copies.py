"""A snoozed copy and the reminder behind it act as one."""

import pytest

from tests.fakes.model import Use
from tests.gateway.access.test_tell import introduced
from tests.world import MEMBER, OTHER_MEMBER, OWNER

LAUNDRY = "Reminder: laundry"


async def test_a_snoozed_nag_is_quiet_until_then_and_goes_on(world, owner):
    await owner.says("/remind every 10 min laundry until done")
    await world.advance(minutes=15)
    for _ in range(2):  # The second time, it is the copy that is snoozed.
        await owner.says("/snooze 32m")
        await world.advance(minutes=31)
        assert owner.new_replies() == []
        await world.advance(minutes=1)
        assert owner.new_replies() == [LAUNDRY]
    await world.advance(minutes=1)
    assert owner.new_replies() == [LAUNDRY]


async def test_snoozed_past_its_end_a_nag_insists_in_its_copy(world, owner):
    await owner.says("/remind every 10 min laundry until done")
    await world.advance(minutes=15)
    await owner.says("/snooze 20m")
    await owner.says("/snooze 5h")
    await world.advance(hours=5, minutes=10)
    assert owner.new_replies() == [LAUNDRY, "Still to do: laundry"]
    await owner.presses("Done")
    await world.advance(hours=3)
    assert owner.new_replies() == []


async def test_words_name_a_reminder_once_however_often_it_was_snoozed(world, owner):
    await owner.says("/remind every day at 11am pills")
    await world.advance(hours=1)
    for _ in range(2):
        assert "snoozed until" in (await owner.says("/snooze pills 10m"))[-1]
        await world.advance(minutes=10)
    assert (await owner.says("/done pills"))[-1] == "Done: pills"


async def test_the_number_that_pauses_a_copy_resumes_it(world, owner):
    await owner.says("/remind in 1h laundry")
    await world.advance(hours=1)
    for command in ("/snooze 1h", "/reminders pause 1", "/reminders resume 1"):
        await owner.says(command)
    await world.advance(hours=1)
    assert owner.new_replies() == [LAUNDRY]


async def test_its_sender_does_not_see_a_copy_and_its_reader_hears_once_of_its_end(world):
    olga, anna = await introduced(world, OWNER), await introduced(world, MEMBER)
    await anna.says("/remind @olga in 1h laundry")
    await world.advance(hours=1)
    await olga.says("/snooze 1h")
    assert await anna.says("/reminders pause 1") == ["Job 1 is finished."]
    await anna.says("/reminders cancel 1")
    assert olga.new_replies() == ["Reminder 2 (laundry) was cancelled by its maker."]


async def test_in_a_group_its_maker_can_close_the_copy_of_whom_it_is_for(world):
    anna, bob = [await introduced(world, user, "-5") for user in (MEMBER, OTHER_MEMBER)]
    await bob.says("/remind @Anna in 1h laundry until done")
    await world.advance(hours=1)
    await anna.says("/snooze 30m")
    await world.advance(minutes=30)
    assert (await bob.presses("Done"))[-1].startswith("Done: laundry")
    await world.advance(hours=1)
    assert bob.new_replies() == []


@pytest.mark.parametrize("when", ["every 10 minutes", "*/10 * * * *"])
async def test_the_models_insisting_interval_is_a_nag(world, owner, when):
    add = Use("schedule", {"action": "add", "when": when, "text": "laundry", "insist": "10m"})
    world.model.will(add, add, "ok")
    receipt, _ = await owner.says("nag me")
    assert "13 times" in receipt
    edit = {"action": "edit", "id": 1, "when": "every 30 minutes", "insist": "30m"}
    world.model.will(Use("schedule", edit), "ok")
    await owner.says("less often")
    await world.advance(hours=1)
    assert owner.new_replies() == [LAUNDRY] * 2
    await owner.presses("Done")
    await world.advance(hours=3)
    assert owner.new_replies() == []


async def test_any_run_of_a_nag_answers_for_all(world, owner):
    await owner.says("/remind every 10 min laundry until done")
    await world.advance(minutes=25)
    first = owner.shown[-2]
    await owner.says("/snooze 30m")
    assert "Reminder 2 snoozed" in (await owner.says("/snooze 5h", reply_to=first))[0]
    await owner.says("/done", reply_to=first)
    await world.advance(hours=6)
    assert owner.new_replies() == []


async def test_a_nag_and_its_copy_are_not_a_choice(world, owner):
    await owner.says("/remind every 10 min laundry until done")
    await world.advance(minutes=15)
    await owner.says("/snooze 12m")
    await world.advance(minutes=16)
    assert (await owner.says("/done laundry"))[-1] == "Done: laundry"
    await world.advance(hours=1)
    assert owner.new_replies() == []


async def test_moving_a_nags_copy_snoozes_it_anew(world, owner):
    await owner.says("/remind every 10 min laundry until done")
    await world.advance(minutes=15)
    await owner.presses("Snooze")
    await owner.says("/reminders move 2 to 3pm")
    await world.advance(hours=4, minutes=55)
    assert owner.new_replies() == [LAUNDRY, "Still to do: laundry"]


async def test_anyone_can_close_a_copy_of_what_is_for_all(world):
    anna, bob = [await introduced(world, user, "-5") for user in (MEMBER, OTHER_MEMBER)]
    await bob.says("/remind @all every 10 min laundry until done")
    await world.advance(minutes=25)
    await anna.says("/snooze 4h")
    await world.advance(hours=4)
    assert (await bob.presses("Done"))[-1].startswith("Done: laundry")
    await world.advance(hours=1)
    assert bob.new_replies() == []
