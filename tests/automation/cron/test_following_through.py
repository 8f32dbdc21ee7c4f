"""Ends, insisting, pings, edits, choices, and what the tool can do with a job."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import orjson
import pytest

from automation.cron.action import MOST_REPEATS
from automation.cron.tables import has_option
from automation.cron.tables import jobs as table
from automation.times import DAY, say_time
from channels.words import translate
from tests.automation.cron.test_reminders import schedule
from tests.world import MEMBER, OTHER_MEMBER, OWNER

ROME = "Europe/Rome"


async def jobs(world):
    return (await world.cli("cron", "list", "--all", "--json")).json


@pytest.mark.databases
async def test_a_reminder_insists_across_restarts_until_done_and_within_its_bound(world, owner):
    [receipt] = await owner.says("/remind every day at 10:30 pills until done")
    assert "every 15m, up to 12 times, until Done" in receipt
    await world.advance(minutes=45)
    assert owner.new_replies() == ["Reminder: pills", "Still to do: pills"]
    await world.restart(down_for=timedelta(hours=2))
    assert owner.new_replies() == ["Still to do: pills"]
    assert "snoozed until" in (await owner.says("/snooze 1h"))[0]
    await world.advance(minutes=75)
    assert owner.new_replies() == ["Reminder: pills", "Still to do: pills"]
    assert await owner.presses("Done") == ["Done: pills"]
    await world.restart(down_for=timedelta(hours=20))
    assert owner.new_replies() == world.model.requests == []
    assert (
        "yesterday at 10:30 (4 Jan, Europe/Rome): marked done on Mon 14:00"
        in (await owner.says("/reminders 1"))[0]
    )

    await world.advance(hours=5)
    replies = owner.new_replies()
    assert len(replies) == 1 + MOST_REPEATS and "will not ask again" in replies[-1]
    await owner.says("/done")
    await owner.says("did I take them today?")
    assert "pressed Done under the reminder" in world.model.seen()

    await owner.says("/remind every 10 min oven until done")
    await world.advance(minutes=20)
    assert await owner.presses("Done") == ["Reminder: oven"] * 2 + [
        "Done: oven\nIt will not come again."
    ]
    assert {job["text"]: job["status"] for job in await jobs(world)}["oven"] == "finished"


async def test_a_course_ends_and_keeps_its_end_when_moved(world, owner):
    course = ("--cron", "0 11 * * *", "--count", "2", "--text", "pill")
    assert (await world.cli("cron", "add", *course)).code == 0
    await world.cli("cron", "add", "--every", "1d", "--until", "tuesday", "--text", "paused")
    for gap, stored in [("5m", 300), ("off", None)]:
        assert (await world.cli("cron", "edit", "2", "--insist", gap, "--json")).json[
            "insist"
        ] == stored
    assert "1 minute to 12 hours" in (await world.cli("cron", "edit", "2", "--insist", "1d")).err
    await owner.says("/reminders pause 2")
    await world.advance(hours=1)
    assert "is now" in (await owner.says("/reminders move 1 every day at 10:30"))[-1]
    await world.restart(down_for=timedelta(days=3))
    assert owner.new_replies() == ["Reminder: pill\n(late: due Tue 5 Jan at 10:30 (Europe/Rome))"]
    assert "has passed" in (await owner.says("/reminders resume 2"))[0]
    assert [job["status"] for job in await jobs(world)] == ["paused", "finished"]

    late = await owner.says("/remind every 2 hours drink", written_at=world.clock.time - 3 * 3600)
    assert "next due today at 12:00" in late[0] and late[1].startswith("Reminder: drink")


async def test_a_course_says_what_downtime_cost_it(world, owner):
    await owner.says("/remind every hour 5 times drink")
    await world.restart(down_for=timedelta(hours=3, minutes=30))
    late, notice = owner.new_replies()
    assert late == "Reminder: drink\n(late: due today at 13:00 (4 Jan, Europe/Rome))"
    assert "missed 2 times" in notice and notice.endswith("2 more are to come.")
    await world.advance(hours=1)
    assert "One more is to come." in (await owner.says("/reminders 1"))[-1]


@pytest.mark.parametrize(
    ("now", "moment", "language", "said"),
    [
        ("01-04 10:00", "01-04 23:59", "en", "today at 23:59 (4 Jan, Europe/Rome)"),
        ("01-04 23:59", "01-05 00:10", "en", "tomorrow at 00:10 (5 Jan, Europe/Rome)"),
        ("01-05 00:30", "01-06 09:00", "en", "Wednesday at 09:00 (6 Jan, Europe/Rome)"),
        ("01-05 00:30", "01-04 09:00", "en", "Mon 4 Jan at 09:00 (Europe/Rome)"),
        ("01-04 10:00", "01-11 09:00", "en", "Mon 11 Jan at 09:00 (Europe/Rome)"),
        ("03-27 23:30", "03-29 00:10", "en", "Monday at 00:10 (29 Mar, Europe/Rome)"),
        ("01-04 10:00", "01-05 09:00", "it", "domani alle 09:00 (5 gen, Europe/Rome)"),
        ("01-04 10:00", "01-08 09:00", "es", "el viernes a las 09:00 (8 ene, Europe/Rome)"),
        ("01-04 10:00", "01-04 15:00", "de", "heute um 15:00 (4. Jan, Europe/Rome)"),
        ("01-04 10:00", "02-01 09:00", "fr", "le lun. 1er févr. à 09:00 (Europe/Rome)"),
        ("01-04 10:00", "01-03 09:00", "pt", "ontem às 09:00 (3 de jan, Europe/Rome)"),
    ],
)
def test_a_time_is_said_as_a_person_would(now, moment, language, said):
    def at(text):
        return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=ZoneInfo(ROME)).timestamp()

    assert translate(say_time(at(moment), ROME, at(now)), language) == said


def test_a_day_is_named_only_in_a_known_zone_and_another_year_is_given():
    assert say_time(60, None, 0) == "Thu 1 Jan at 00:01 (UTC)"
    assert say_time(365 * DAY, "UTC", 0) == "Fri 1 Jan 1971 at 00:00 (UTC)"


@pytest.mark.databases
async def test_an_option_is_not_found_in_another_s_value(world):
    for match in ('"webhook":', '\\"webhook', 'x","webhook":"'):
        await world.cli("cron", "add", "--every", "1h", "--text", "x", "--if-changed", match)
    found = (
        await world.rows(table.select().where(has_option(n))) for n in ("webhook", "if_changed")
    )
    assert [len(rows) async for rows in found] == [0, 3]


async def test_in_a_group_it_pings_whom_it_is_for_and_they_can_press_done(world):
    ana, bob, boss = (world.chat("-5", user) for user in (MEMBER, OTHER_MEMBER, OWNER))
    mention = {"type": "text_mention", "offset": 8, "length": 7}
    mention["user"] = {"id": int(OTHER_MEMBER), "is_bot": False, "first_name": "Bob Ray"}
    [receipt] = await boss.says("/remind Bob Ray in 5m bins until done", entities=[mention])
    assert ": bins\nIt is for Bob Ray." in receipt
    await world.advance(minutes=20)
    assert [text.split()[:2] for text in boss.new_replies()] == [["Bob", "Ray"]] * 2
    assert "someone else's" in (await ana.presses("Done"))[-1]
    assert (await bob.presses("Done"))[-1] == "Done: bins"
    await world.advance(hours=1)
    assert bob.new_replies() == []
    assert "cannot reach anyone called @zed" in (await bob.says("/remind @zed in 5m x"))[0]


async def test_a_reply_is_carried_and_an_edit_moves_the_reminder(world, owner):
    [receipt] = await owner.says("/remind in 1h", reply_to="The invoice is due")
    assert receipt.endswith(": The invoice is due")
    await owner.says("/remind in 50 hours cal Bob", message_id=900)
    await world.advance(minutes=30)

    async def edit(text):
        world.telegram.edit(OWNER, OWNER, 900, text)
        await world.settle()
        return owner.new_replies()

    assert await edit("/remind in 5 hours call Bob") == [
        "Reminder 2 is now today at 15:00 (4 Jan, Europe/Rome): call Bob"
    ]
    [listing] = await owner.says("/remind list")
    assert "call Bob" in listing and "cal Bob" not in listing
    await owner.presses("Cancel 2")
    assert "changed nothing" in (await edit("/remind in 6 hours call Bob"))[0]


async def test_two_readings_take_one_tap_and_an_unread_phrase_goes_to_the_model(world, owner):
    ana, bob = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    assert (await ana.says("/remind on 5/2 at 17:00 rent"))[0].startswith("Which do you mean?")
    [may] = [label for label in ana.shown[-1].buttons if "May" in label]
    assert (await bob.presses(may))[-1] == "Only the person who asked can choose."
    assert "2 May at 17:00" in (await ana.presses(may))[-1]
    assert len(await jobs(world)) == 1 and world.model.requests == []

    world.model.will(schedule(when="20:00", text="appeler maman"), "D'accord.")
    assert await owner.says("/remind appeler maman à vingt heures") == [
        "Reminder 2 set for today at 20:00 (4 Jan, Europe/Rome): appeler maman",
        "D'accord.",
    ]
    assert "à vingt heures" in world.model.seen()

    await world.advance(hours=10)
    assert (await owner.says("/snooze 5/2 at 17:00"))[-1].startswith("Which do you mean?")
    assert "snoozed until Sun 2 May at 17:00" in (await owner.presses(may))[0]


async def test_readings_that_are_all_wrong_go_to_the_model(world, owner):
    assert (await owner.says("/remind 16:00 sprint retro"))[0].startswith("Do you mean this?")
    refusal = owner.shown[-1].buttons["Not this"]
    world.model.will(schedule(when="tomorrow at 16:00", text="retro"), "Set.")
    assert "Reminder 1 set for tomorrow" in (await owner.presses("Not this"))[0]
    assert "/remind 16:00 sprint retro" in world.model.seen() and "said no" in world.model.seen()
    assert await owner.says(refusal) == ["That question is no longer open."]

    await owner.says("/reminders move 1 5/2")
    world.model.will("When?")
    assert await owner.presses("None of these") == ["When?"]
    assert "Edit job 1" in world.model.seen()

    world.model.will(schedule(when="5/2", text="rent"), "Pick one.", "When?")
    await owner.says("remind me of the rent")
    assert await owner.presses("None of these") == ["When?"]
    assert 'for "rent". Ask' in world.model.seen().replace("\\", "")


async def test_a_repeat_is_not_moved_to_a_single_time_unawares(world, owner):
    await owner.says("/remind every day at 20:00 pills")
    assert "move 1 every day at 9" in (await owner.says("/reminders 1"))[0]
    assert "comes only once" in (await owner.says("/reminders move 1 at 22:00"))[0]
    assert (await jobs(world))[0]["schedule"].startswith("every day at 20:00")
    assert "is now today at 22:00" in (await owner.presses("Mon 4 Jan 2027, 22:00"))[0]
    assert "is now every day" in (await owner.says("/reminders move 1 every day at 21:00"))[0]
    world.model.will(schedule("edit", id=1, when="22:00"), "Moved.")
    assert "is now every day at 22:00" in (await owner.says("make it 22"))[0]
    world.model.will(schedule("edit", id=1, when="today at 23:00"), "Moved.")
    await owner.says("only tonight, at 23")
    assert "no longer repeats. It was every day at 22:00" in world.model.tool_results()[-1]


async def test_with_no_model_wrong_readings_end_in_an_example_that_works(world, owner):
    del world.config["model"]
    await world.restart()
    for command in ("/remind 5/2 rent", "/reminders move 1 6/2"):
        await owner.says(command)
        [hint] = await owner.presses("None of these")
        [receipt] = await owner.says(hint.partition("as in ")[2].rstrip("."))
        assert receipt.startswith("Reminder 1") and "5 Feb at 17:00" in receipt


@pytest.mark.databases
async def test_done_and_snooze_can_be_said_in_words(world, owner):
    await owner.says("/remind in 10m stretch until done")
    await owner.says("/remind every day at 10:20 pills until done")
    world.model.will(schedule("done", id=2), "Not yet.")
    await owner.says("took them")
    assert "has not come yet" in world.model.tool_results()[-1]
    await world.advance(minutes=20)
    assert "Reminder 1 is waiting for Done: stretch" in (await owner.says("/reminders"))[-1]
    assert {"Done 1", "Done 2"} < owner.shown[-1].buttons.keys()

    answers = schedule("done", id=2), schedule("snooze", id=1, when="1h")
    world.model.will(schedule("list"), *answers, "Ok.")
    done, snoozed, _ = await owner.says("took them, and I will stretch in an hour")
    assert "Reminder 1 is waiting for Done" in world.model.tool_results()[-3]
    assert done == "Done: pills" and "Reminder 3 snoozed until today at 11:20" in snoozed
    await world.advance(minutes=45)
    assert owner.new_replies() == []
    world.model.will(schedule("done", id=3), "Ok.")
    assert await owner.says("I have stretched after all") == ["Done: stretch", "Ok."]
    await world.advance(hours=23, minutes=15)
    assert owner.new_replies() == ["Reminder: pills"]


async def test_in_words_too_only_a_person_it_is_for_marks_it_done(world):
    ana, bob = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    await ana.says("/remind in 10m pills until done")
    await world.advance(minutes=10)
    for person, outcome in ((bob, "someone else's reminder"), (ana, "Done: pills")):
        world.model.will(schedule("done", id=1), "Ok.")
        await person.says("done", mention=True)
        assert outcome in world.model.tool_results()[-1]
    world.model.will(schedule(when="in 5m", prompt="Tidy up"), "Set.", schedule("done"), "Ok.")
    await world.chat(OWNER).says("tidy up later")
    await world.advance(minutes=5)
    assert "Only a person's own message" in world.model.tool_results()[-1]


async def test_the_tool_shows_pauses_resumes_and_runs_a_job_that_sees_its_group(world):
    group, prompt = world.chat("-5", OWNER), "Sum up the stand-up. " + "Be brief. " * 20 + "End."
    add = schedule(when="every day at 9am", prompt=prompt, session="current", count=3)
    steps = [schedule(verb, id=1) for verb in ("show", "pause", "resume")]
    world.model.will(add, add, *steps, "Set.")
    await group.says("sum us up each morning", mention=True)
    _, again, shown, paused, resumed = world.model.tool_results()
    assert "not added again" in again and prompt in shown and "sees this chat" in shown
    assert ", paused" in paused and "next due" in resumed
    world.model.will(schedule("run", id=1), "Started.", "Nothing yet.")
    assert await group.says("try it", mention=True) == ["Started.", "Nothing yet."]
    await world.chat("-5", MEMBER).says("I shipped the parser")
    await world.advance(hours=23)
    assert "I shipped the parser" in world.model.seen()
    tool = world.core.toolbox.tools["schedule"]
    assert len(tool.description) + len(orjson.dumps(tool.parameters)) <= 1500
