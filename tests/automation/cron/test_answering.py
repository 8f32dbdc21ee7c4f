"""Which reminder a typed Done or Snooze means, and what becomes of a snoozed copy."""

import pytest

from tests.fakes.model import Use
from tests.fakes.platforms import on
from tests.world import MEMBER, OTHER_MEMBER, OWNER


@pytest.fixture
async def two_came(world, owner):
    await owner.says("/remind in 5m pills until done")
    await owner.says("/remind in 10m call mum")
    await world.advance(minutes=10)
    assert owner.new_replies() == ["Reminder: pills", "Reminder: call mum"]


async def test_a_typed_done_is_for_the_one_shown_last(world, owner, two_came):
    assert await owner.says("/done") == ["Done: call mum"]
    await world.advance(minutes=10)
    assert owner.new_replies() == ["Still to do: pills"]
    assert await owner.says("/done") == ["Done: pills"]


async def test_a_watchs_notice_is_no_reminder(world, owner, two_came):
    watch = ("--if-changed", f"cat {world.write('state', 'up')}", "--text", "status")
    await world.cli("cron", "add", "--every", "1m", *watch)
    await world.advance(minutes=1)
    world.write("state", "down")
    await world.advance(minutes=1)
    assert "status" in owner.new_replies()[-1]
    assert await owner.says("/done") == ["Done: call mum"]


async def test_a_second_done_is_for_one_that_still_insists(owner, two_came):
    assert [await owner.says("/done") for _ in range(2)] == [["Done: call mum"], ["Done: pills"]]


@pytest.mark.parametrize("words", ["until 3pm", "till 15", "fino alle 15", "for 290 min"])
async def test_a_snooze_may_say_until_when(owner, two_came, words):
    assert "snoozed until today at 15:00" in (await owner.says(f"/snooze {words}"))[0]


async def test_on_slack_a_reply_is_in_the_reminders_thread(stopped):
    async with on(stopped, "slack"):
        ana = stopped.chat(MEMBER, channel="slack")
        await ana.says("!remind in 5m pills until done")
        await stopped.advance(minutes=5)
        thread = stopped.chat(MEMBER, thread=ana.shown[-1].id, channel="slack")
        assert await thread.says("!done") == ["Done: pills"]


async def test_a_reply_is_for_the_reminder_that_it_quotes(owner, two_came):
    pills = owner.shown[-2]
    [receipt] = await owner.says("/snooze 1h", reply_to=pills)
    assert receipt.endswith(": pills")
    assert await owner.says("/done thanks 👍", reply_to=pills) == ["Done: pills"]


async def test_a_reply_may_be_to_a_repeat(world, owner, two_came):
    await world.advance(minutes=10)
    repeat = owner.shown[-1]
    await owner.says("/remind in 1m bins")
    await world.advance(minutes=1)
    assert (await owner.says("/done", reply_to=repeat))[-1] == "Done: pills"


@pytest.mark.parametrize("command", ["/done", "/snooze 2h"])
async def test_a_reply_to_a_receipt_answers_no_other_reminder(world, owner, two_came, command):
    await owner.says("/remind tomorrow at 10am pills")
    assert "Which do you mean?" in (await owner.says(command, reply_to=owner.shown[-1]))[0]
    [receipt] = await owner.presses(next(iter(owner.shown[-1].buttons)))
    assert receipt.endswith(": call mum") and ("12:10" in receipt) == ("snooze" in command)
    await world.advance(minutes=10)
    assert owner.new_replies() == ["Still to do: pills"]


@pytest.mark.parametrize("which", ["2", "#2", "il 2", "reminder 2", "Mum"])
async def test_a_typed_done_takes_the_reminders_number_or_words(world, owner, which):
    for text in ("in 9m pills", "in 5m call mum", "in 1h bins"):  # Run 2 is of reminder 1.
        await owner.says(f"/remind {text}")
    await world.advance(minutes=10)
    assert (await owner.says(f"/done {which}"))[-1] == "Done: call mum"
    assert "Reminder 3 has not come yet" in (await owner.says("/done 3"))[0]
    assert "Do you mean this?" in (await owner.says("/done took my pills"))[0]
    assert await owner.presses("Done 1") == ["Done: pills"]


@pytest.fixture
async def for_two(world):
    """In a group, Ana has set one for herself, and then one for Ben."""
    ana, ben = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    await ben.says("/reminders")
    await ana.says("/remind in 4m my call")
    await ana.says(f"/remind @User{OTHER_MEMBER} in 5m insulin until done")
    await world.advance(minutes=5)
    assert ana.new_replies()[-1].endswith("insulin")
    return ana


async def test_a_typed_done_is_for_ones_own_before_one_set_for_another(for_two):
    assert await for_two.says("/done") == ["Done: my call"]


async def test_its_makers_snooze_takes_no_reminder_from_whom_it_is_for(world, for_two):
    await for_two.says("/snooze 1h", reply_to=for_two.shown[-1])
    await world.advance(minutes=15)
    assert for_two.new_replies() == [f"User{OTHER_MEMBER} Still to do: insulin"]


async def test_pausing_a_snoozed_one_off_pauses_its_copy(world, owner, two_came):
    await owner.says("/snooze 5m")
    assert "paused: call mum" in (await owner.says("/promemoria sospendi il 2"))[0]
    await world.advance(minutes=6)
    assert owner.new_replies() == []


async def test_the_model_needs_no_id_while_only_one_is_open(world, owner):
    await owner.says("/remind in 5m pills until done")
    await world.advance(minutes=5)
    world.model.will(Use("schedule", {"action": "done"}), "Good.")
    assert (await owner.says("I took it"))[1:] == ["Done: pills", "Good."]


async def test_the_model_must_say_which_while_another_insists(world, owner, two_came):
    calls = [Use("schedule", {"action": "done"} | which) for which in ({}, {"id": 1})]
    world.model.will(*calls, "Good.")
    assert await owner.says("I took it") == ["Done: pills", "Good."]
    assert "Several have come" in world.model.seen()


@pytest.mark.databases
@pytest.mark.parametrize("verb", ["cancel", "pause"])
@pytest.mark.parametrize("snoozes", [1, 2])
@pytest.mark.parametrize("waited", [0, 10], ids=["waiting", "insisting"])
async def test_stopping_a_reminder_stops_its_snoozed_copy(world, owner, verb, snoozes, waited):
    await owner.says("/remind every day at 10:10 pills until done")
    for _ in range(snoozes):
        await world.advance(minutes=10)
        await owner.presses("Snooze")
    await world.advance(minutes=waited)
    await owner.says(f"/reminders {verb} 1")
    await world.advance(hours=1)
    assert owner.new_replies() == []


async def test_a_snoozed_copy_takes_the_new_text(world, owner):
    await owner.says("/remind every day at 10:10 half a pill")
    await world.advance(minutes=10)
    await owner.presses("Snooze")
    await owner.says("/reminders text 1 two pills")
    await world.advance(minutes=10)
    assert owner.new_replies() == ["Reminder: two pills"]


async def test_a_bystanders_copy_outlives_the_reminder(world):
    ana, ben = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    await ana.says("/remind every day at 10:10 bins")
    await world.advance(minutes=10)
    await ben.presses("Snooze")
    await ana.says("/reminders cancel 1")
    await world.advance(minutes=10)
    assert [reply.endswith("Reminder: bins") for reply in ana.new_replies()] == [True]


@pytest.mark.parametrize(
    ("words", "until"),
    [
        ("1 1h", "11:10"),
        ("#1", "10:20"),
        ("pills at 5pm", "17:00"),
        ("il 1 di mezz'ora", "10:40"),
        ("Pills", "10:20"),
    ],
)
async def test_a_snooze_takes_the_reminders_number_or_words(world, owner, words, until):
    for text in ("in 9m pills!", "in 5m call mum", "in 10m bins"):  # Run 1 is of reminder 2.
        await owner.says(f"/remind {text}")
    await world.advance(minutes=10)
    receipt = (await owner.says(f"/snooze {words}"))[-1]
    assert f"until today at {until}" in receipt and receipt.endswith(": pills!")


async def test_a_number_that_is_part_of_the_time_names_no_reminder(owner, two_came):
    for words, until in [("1", "10:11"), ("1 hour", "11:10"), ("1 pm", "13:00")]:
        [receipt] = await owner.says(f"/snooze {words}")
        assert f"until today at {until}" in receipt and receipt.endswith(": call mum")
    for words in ("1 tomorrow", "il 1 alle 15"):
        assert "Is 1 the reminder or part of the time?" in (await owner.says(f"/snooze {words}"))[0]


async def test_a_reply_that_names_another_reminder_asks(owner, two_came):
    assert "Which do you mean?" in (await owner.says("/done pills", reply_to=owner.shown[-1]))[0]


async def test_a_second_done_offers_another_and_one_says_when_the_next_is_nearer(world, owner):
    await owner.says("/remind every day at 10:05 pills")
    await owner.says("/remind in 6m bins")
    await world.advance(minutes=6)
    assert (await owner.says("/done"))[-1] == "Done: bins"
    assert "Do you mean this?" in (await owner.says("/done"))[0]
    assert await owner.presses("Done 1") == ["Done: pills"]
    await world.advance(hours=23)
    [receipt] = await owner.says("/done pills")
    assert "came yesterday at 10:05" in receipt and "still comes today at 10:05" in receipt


@pytest.mark.parametrize("command", ["/done", "/snooze 1h"])
async def test_ones_own_old_reminder_and_anothers_new_one_are_a_question(world, command):
    owner, ben = world.chat("-5", OWNER), world.chat("-5", MEMBER)
    await owner.says("/remind in 1m my call")
    await ben.says("/remind in 90m insulin until done")
    await world.advance(minutes=90)
    assert "Which do you mean?" in (await owner.says(command))[-1]
    assert await owner.says("/done 2") == [f"Done: insulin (for User{MEMBER})"]


async def test_the_same_words_twice_do_not_close_anothers(world):
    owner, ben = world.chat("-5", OWNER), world.chat("-5", MEMBER)
    await owner.says("/remind in 1m pills")
    await ben.says("/remind in 2m pills until done")
    await world.advance(minutes=2)
    assert [(await owner.says("/done pills"))[-1] for _ in range(2)] == ["Done: pills"] * 2
    await world.advance(minutes=15)
    assert ben.new_replies()[-1].endswith("Still to do: pills")


async def test_on_slack_a_thread_answers_for_its_chat_and_a_copy_comes_outside_it(stopped):
    async with on(stopped, "slack"):
        ana = stopped.chat(MEMBER, channel="slack")
        await ana.says("!remind in 5m pills")
        receipt = ana.shown[-1]
        await stopped.advance(minutes=5)
        await stopped.chat(MEMBER, thread=ana.shown[-1].id, channel="slack").says("!rimanda 5m")
        await stopped.advance(minutes=5)
        assert (ana.shown[-1].text, ana.shown[-1].thread) == ("Reminder: pills", None)
        under_receipt = stopped.chat(MEMBER, thread=receipt.id, channel="slack")
        assert "waiting for Done: pills" in (await under_receipt.says("!done"))[-1]


async def test_done_for_one_of_a_days_listed_doses_leaves_the_others(world, owner):
    await owner.says("/remind every day at 11, 13 and 15 for 2 days drops until done")
    await world.advance(hours=1)
    assert (await owner.presses("Done"))[-1] == "Done: drops"
    await world.advance(hours=2, minutes=15)
    assert owner.new_replies() == ["Reminder: drops", "Still to do: drops"]


@pytest.mark.databases
async def test_a_shared_chore_is_done_for_those_who_snoozed_it(world):
    ana, ben = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    await ana.says("/remind @all in 5m bins until done")
    await world.advance(minutes=5)
    await ben.says("/snooze 30m")
    await ana.says("/done")
    await world.advance(hours=1)
    assert ana.new_replies() == []


async def test_pausing_one_that_has_come_and_insists_points_to_snooze(owner, two_came):
    assert "/snooze #1 2h" in (await owner.says("/reminders pause 1"))[0]
    assert "until today at 12:10" in (await owner.says("/snooze #1 2h"))[0]


async def test_a_done_that_drops_someones_copy_sends_them_no_cancellation(world):
    ana, ben = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    direct = world.chat(OTHER_MEMBER, OTHER_MEMBER)
    await direct.says("/reminders")
    await world.chat("-5", OWNER).says("/remind @all in 5m bins until done")
    await world.advance(minutes=5)
    await ben.says("/snooze 30m")
    await ana.says("/done")
    assert direct.new_replies() == []


async def test_done_for_a_copy_of_anothers_reminder_does_not_claim_the_reminder(world):
    ana, ben = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    await ana.says("/remind in 5m insulin until done")
    await world.advance(minutes=5)
    await ben.says("/snooze 30m")
    assert "Your snoozed copy will not come" in (await ben.says("/done"))[-1]


async def test_a_typed_mention_finds_by_name_someone_who_has_no_handle(world):
    ana, ben = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    await ben.says("/reminders")
    name = f"@User{OTHER_MEMBER}"
    mention = {"type": "mention", "offset": len("/remind "), "length": len(name)}
    await ana.says(f"/remind {name} in 5m towels until done", entities=[mention])
    await world.advance(minutes=5)
    assert (await ben.says("/done"))[-1].startswith("Done: towels")


async def test_words_narrow_the_choice_and_may_have_an_article(world, owner, two_came):
    await owner.says("/remind in 1m call Bob")
    await world.advance(minutes=1)
    assert "pills" not in (await owner.says("/snooze call 1h"))[0]
    assert (await owner.says("/snooze the pills 1h"))[0].endswith("): pills")
