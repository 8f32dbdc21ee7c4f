"""A new time keeps what its phrase leaves out."""

from datetime import timedelta

import pytest

from automation.cron.wishes import bounded
from automation.times import show_time
from automation.when.answers import Ambiguous, Unread
from automation.when.moving import read_move
from automation.when.reading import read_schedule
from tests.automation.cron.test_when import NOW, ROME, rows
from tests.fakes.model import Use

MOVES = """
20 jan at 3pm | to 4pm | Wed 20 Jan, 16:00
20 jan at 3pm | alle 18 | Wed 20 Jan, 18:00
20 jan at 3pm | today at 4pm | Wed 6 Jan, 16:00
20 jan at 3pm | to friday | Fri 22 Jan, 15:00 / Fri 8 Jan, 15:00
20 mar at 3pm | al 22 | Mon 22 Mar, 15:00 / Fri 22 Jan, 15:00
friday at 3pm | from friday to saturday | Sat 9 Jan, 15:00
friday at 3pm | dalle 15 alle 17 | Fri 8 Jan, 17:00
friday at 3pm | to every week | every Friday at 15:00
20 jan at 3pm | to 8 | Wed 20 Jan, 20:00 / Wed 20 Jan, 08:00
20 jan at 3pm | 1 hour later | Wed 20 Jan, 16:00
20 jan at 3pm | un'ora prima | Wed 20 Jan, 14:00
20 jan at 3pm | by 2 days | Fri 22 Jan, 15:00
20 mar at 3pm | by 2 weeks | Sat 3 Apr, 15:00
20 jan at 3pm | 2 days | Fri 8 Jan, 10:00 / Fri 22 Jan, 15:00
20 jan at 3pm | in 2h | Wed 6 Jan, 12:00
20 jan at 3pm | every monday | every Monday at 15:00
every monday at 7pm | every tuesday | every Tuesday at 19:00
every monday at 7pm | to 9pm | every Monday at 21:00 / Wed 6 Jan, 21:00
every monday at 7pm | to friday | every Friday at 19:00 / Fri 8 Jan, 19:00
every monday at 7pm | from monday to wednesday | model
on the 1st of every month at 10am | to the 7th | the 7th of every month at 10:00 / Thu 7 Jan, 10:00
on the 9th of every month at 10am | every year | every year on the 9th of January at 10:00
every 2 days at 11am starting friday | every 2 days at 7pm | every 2 days at 19:00
daily at 8 from 20 jan | daily at 9 | every day at 09:00, from Wed 20 Jan / every day at 09:00
daily at 8 except sundays | daily at 9 | every day at 09:00, except on Sunday / every day at 09:00
every monday at 7pm | 1 hour later | model
every monday at 7pm | 0 9 * * 2 | every Tuesday at 09:00
tomorrow at 8, 14 and 20 | to saturday | Sat 9 Jan at 08:00, 14:00 and 20:00
today at 9, 14 and 20 | to tomorrow | Thu 7 Jan at 14:00 and 20:00
every 12 hours | to 8 and 20 | every day at 08:00 and 20:00
every 2 days at 8 | to 11am | every 2 days at 11:00 / Wed 6 Jan, 11:00
every day at 8 and 20 | weekdays | every weekday at 08:00 and 20:00
every day at 8 and 20 except sundays | to 9 and 21 | every day at 09:00 and 21:00, except on Sunday
every 2 hours | every day | every day at 10:00
every 2 hours from 9 to 17 | to from 10 to 6 | model
every hour from 9 to 17 | every 30 minutes | every 30 minutes from 09:00 to 17:00 / every 30 minutes
"""


def moved(old, phrase):
    try:
        new = read_move(phrase, read_schedule(old, NOW, ROME), NOW, ROME, "en")
    except Ambiguous as choice:
        return " / ".join(choice.labels).replace(" 2027", "")
    except Unread:
        return "model"
    return new.describe(zone=False).replace(" 2027", "")


def test_what_a_move_leaves_out_stays():
    assert [(row, moved(*row[:2])) for row in rows(MOVES) if moved(*row[:2]) != row[2]] == []


@pytest.mark.parametrize(
    ("old", "phrase", "first"),
    rows("""
every day at 9am starting 18 january for 5 days | every 12 hours | Mon 18 Jan 2027, 09:00
every day at 9am starting 18 january | every 2 days | Mon 18 Jan 2027, 09:00
every 12 hours starting 18 jan at 9 | every 8 hours | Mon 18 Jan 2027, 09:00
every other friday at 6pm starting 15 january | every other friday at 5pm | Fri 15 Jan 2027, 17:00
every other friday at 6pm starting 15 january | every other thursday | Thu 14 Jan 2027, 18:00
every day at 8am starting monday | 0 10 * * * | Mon 11 Jan 2027, 10:00
every 3 months on the 15th at 10am | every 3 months on the 1st | Thu 1 Apr 2027, 10:00
every 3 months on the 1st at 10am | every 3 months on the 31st | Sun 28 Feb 2027, 10:00
every 3 months on the 15th at 10am | every 6 months | Fri 15 Jan 2027, 10:00
every 3 months | every 6 months | Tue 6 Apr 2027, 09:00
every last friday of the month at 9 | every month at 10am | Fri 29 Jan 2027, 10:00
every other friday at 6pm starting 15 jan | every 2 weeks starting 8 jan | Fri 8 Jan 2027, 18:00
"""),
)
def test_a_repeat_keeps_its_later_start_and_its_weeks(old, phrase, first):
    new = read_move(phrase, read_schedule(old, NOW, ROME), NOW, ROME)
    assert show_time(new.next_after(NOW), ROME) == f"{first} ({ROME})"


@pytest.mark.parametrize("phrase", ["every 3 hours", "every hour from 10 to 16"])
def test_a_window_keeps_its_days(phrase):
    old = read_schedule("every 2 hours from 9 to 17 on weekdays", NOW, ROME)
    assert read_move(phrase, old, NOW, ROME).line.endswith(" * * 1,2,3,4,5")


async def test_a_course_keeps_its_last_day_through_two_moves(world, owner):
    await owner.says("/remind every day at 8 and 20 pills for 7 days")
    await owner.says("/reminders move 1 to 9 and 21")
    assert "until Mon 11 Jan" in (await owner.says("/reminders move 1 to 8, 14 and 20"))[0]


async def test_a_course_that_is_over_is_moved_only_with_a_new_end(world, owner):
    await owner.says("/remind every day at 20:00 pills for 2 days")
    await owner.says("/reminders pause 1")
    await world.advance(days=3)
    assert "new end" in (await owner.says("/reminders move 1 to every day at 21:00"))[0]
    await owner.says("/reminders move 1 to every day at 21:00 for 3 days")
    await owner.says("/reminders resume 1")
    await world.advance(days=6)
    assert owner.new_replies() == ["Reminder: pills"] * 3


@pytest.mark.parametrize(
    ("waited", "due"), [(1, "today at 19:00"), (10.5, "tomorrow at 07:00")], ids=["noon", "night"]
)
async def test_a_second_move_neither_repeats_nor_loses_a_dose(world, owner, waited, due):
    await owner.says("/remind every day at 10:30 and 20:00 pills")
    await world.advance(hours=waited)
    await owner.says("/reminders move 1 to 12:00 and 22:00")
    await owner.says("/reminders move 1 to 13:00 and 23:00")
    assert f"next due {due}" in (await owner.says("/reminders move 1 to 07:00 and 19:00"))[0]


@pytest.mark.parametrize("hours", ["9 and 21", "7 and 19", "6:00 and 23:00"])
def test_a_course_keeps_its_doses_when_their_hours_move(hours):
    old = read_schedule("every day at 8 and 20 for 3 days", NOW, ROME)
    new = bounded(read_move(f"to {hours}", old, NOW, ROME), NOW, None, None, old)
    assert len(list(new.occurrences(NOW))) == 6


@pytest.mark.parametrize(
    ("hours", "doses"), [("9pm", 3), ("11, 15 and 21", 9), ("10pm and 11pm", 6)]
)
def test_a_course_keeps_its_days_when_its_doses_a_day_change(hours, doses):
    old = read_schedule("every day at 11 and 20 for 3 days", NOW, ROME)
    new = bounded(read_move(f"every day at {hours}", old, NOW, ROME), NOW, None, None, old)
    assert len(list(new.occurrences(NOW))) == doses


@pytest.mark.parametrize(
    ("old", "moves", "due"),
    rows("""
every day at 10:30 and 20:00 for 3 days | every day at 12:00 and 20:00 for 3 days | today at 20:00
every day at 10:30 | every day at 12:00 and 20:00 | today at 20:00
every day at 10:30 | every day at 12:00 3 times | tomorrow at 12:00
every monday at 10:30 | every tuesday; every monday at 6pm | Mon 11 Jan at 18:00
daily at 10:30, 16:30 and 22:30 | daily at 12:00, 18:00 and midnight | today at 18:00
daily at 10:30 and 20:00 | daily at 12:00 | tomorrow at 12:00
daily at 10:30 and 20:00 | daily at 21:00 | today at 21:00
daily at 10:30, 16:30 and 22:30 | daily at 12:00 and 23:00 | today at 23:00
every 12 hours starting today at 10:30 | daily at 11:00 and 23:00 | today at 23:00
every 10 minutes from 10 to 17 | every hour from 12 to 17 | today at 12:00
"""),
)
async def test_no_move_brings_back_a_run_that_came_today(world, owner, old, moves, due):
    await owner.says(f"/remind {old} pills")
    await world.advance(minutes=35)
    for when in moves.split("; "):
        world.model.will(Use("schedule", {"action": "edit", "id": 1, "when": when}), "Moved.")
        receipt = (await owner.says("move it"))[-2]
    assert f"next due {due}" in receipt


def test_a_window_is_dropped_only_after_a_tap():
    old = read_schedule("every 2 hours from 9 to 17", NOW, ROME)
    with pytest.raises(Ambiguous, match="every 3 hours"):
        read_move("every 3 hours", old, NOW, ROME, "en")


@pytest.mark.parametrize("hours", ["to 9 and 21", "every day at 9 and 21"])
async def test_a_dose_that_has_come_does_not_come_again_at_its_new_hour(world, owner, hours):
    await owner.says("/remind every day at 8 and 20 pills for 3 days")
    await world.advance(hours=10, minutes=5)
    assert owner.new_replies() == ["Reminder: pills"]
    [receipt] = await owner.says(f"/reminders move 1 {hours}")
    assert "until Thu 7 Jan 2027, 09:00, next due tomorrow at 09:00" in receipt


@pytest.fixture
def edit(world, owner):
    async def edit(command, text):
        world.telegram.offer(
            edited_message=command | {"text": text, "edit_date": int(world.clock.now())}
        )
        await world.settle()
        return owner.new_replies()[-1]

    return edit


@pytest.mark.parametrize("days", [0, 1])
async def test_an_edit_of_a_courses_hour_keeps_its_doses(world, owner, edit, days):
    owner.types("/remind every day at 11am pill for 3 days")
    command = world.telegram.updates[-1]["message"]
    await world.advance(days=days, hours=2)
    assert "next due tomorrow" in await edit(command, "/remind every day at 3pm pill for 3 days")
    await world.advance(days=4)
    assert owner.new_replies() == ["Reminder: pill"] * (2 - days)


@pytest.mark.parametrize("waited", [2, 26, 70.5])
@pytest.mark.parametrize(
    ("old", "new", "doses"),
    rows("""
9am for 4 days | 1pm for 4 days | 4
11am for 4 days | 7am for 4 days | 4
9am 4 times | 11am 4 times | 4
8:00 and 20:00 for 3 days | 11:00 and 23:00 for 3 days | 6
9am for 3 days | 1pm for 5 days | 5
"""),
)
async def test_an_edit_across_the_hour_of_asking_keeps_the_doses(
    world, owner, edit, old, new, doses, waited
):
    owner.types(f"/remind every day at {old} pill")
    command = world.telegram.updates[-1]["message"]
    await world.advance(hours=waited)
    await edit(command, f"/remind every day at {new} pill")
    await world.advance(days=7, hours=-waited)
    assert [shown.text for shown in owner.shown].count("Reminder: pill") == int(doses)


async def test_an_edit_of_one_days_doses_on_that_day_keeps_the_day(world, owner, edit):
    owner.types("/remind tomorrow at 8, 14 and 20 pill")
    command = world.telegram.updates[-1]["message"]
    await world.advance(hours=23)
    assert "next due today at 15:00" in await edit(command, "/remind tomorrow at 8, 15 and 20 pill")
    await world.advance(days=2)
    assert owner.new_replies() == ["Reminder: pill"] * 2


async def test_an_edit_of_the_words_leaves_a_moved_nag_a_course(world, owner, edit):
    owner.types("/remind every 3 hours for 3 days drops until done")
    command = world.telegram.updates[-1]["message"]
    await owner.says("/reminders move 1 to every day at 8, 14 and 20")
    await edit(command, "/remind every 3 hours for 3 days eye drops until done")
    await world.advance(hours=4)
    await owner.presses("Done")
    await world.advance(hours=6)
    assert owner.new_replies() == ["Reminder: eye drops"]


async def test_one_days_doses_keep_their_hours_after_that_day(world, owner):
    await owner.says("/remind tomorrow at 8, 14 and 20 pill")
    await owner.says("/reminders pause 1")
    await world.advance(days=2)
    assert (
        "Fri 8 Jan 2027 at 08:00, 14:00 and 20:00"
        in (await owner.says("/reminders move 1 friday"))[0]
    )


async def test_a_choice_shows_the_end_that_it_keeps(world, owner):
    await owner.says("/remind every day at 8 pill for 5 days")
    [question] = await owner.says("/reminders move 1 to 9am")
    assert "every day at 09:00, until Sat 9 Jan" in question


async def test_an_edit_of_a_fortnights_hour_keeps_its_weeks(world, owner, edit):
    owner.types("/remind every other monday at 9am bins")
    command = world.telegram.updates[-1]["message"]
    await world.advance(days=8)
    for hour in ("7pm", "8am"):
        receipt = await edit(command, f"/remind every other monday at {hour} bins")
        assert "next due Mon 25 Jan" in receipt


async def test_an_edit_of_the_words_leaves_the_time_as_it_is(world, owner, edit):
    commands = []
    for text in ("every day at 11am pill for 3 days", "friday at 9am dentist"):
        owner.types(f"/remind {text}")
        commands.append(world.telegram.updates[-1]["message"])
        await world.settle()
    await owner.says("/reminders move 2 to 4pm")
    await world.advance(days=1, hours=2)
    assert "until Wed 6 Jan" in await edit(commands[0], "/remind every day at 11am B12 for 3 days")
    assert "Friday at 16:00" in await edit(commands[1], "/remind friday at 9am dentist, upstairs")


async def test_one_that_has_come_keeps_its_hour_and_drops_its_snoozed_copy(world, owner):
    await owner.says("/remind at 11am call")
    await world.advance(hours=1)
    await owner.presses("Snooze")
    assert "tomorrow at 11:00" in (await owner.says("/reminders move 1 to tomorrow"))[0]
    await world.advance(hours=1)
    assert owner.new_replies() == []


def test_a_course_with_more_doses_a_day_keeps_its_end():
    old = read_schedule("every day at 8 and 20 for 3 days", NOW, ROME)
    new = bounded(read_move("to 8, 14 and 20", old, NOW, ROME), NOW, None, None, old)
    assert new.end == old.end


async def test_the_command_and_the_tool_both_keep_the_day(world, owner):
    await owner.says("/remind 20 jan at 3pm dentist")
    assert "is now Wed 20 Jan at 16:00" in (await owner.says("/reminders move 1 to 4pm"))[0]
    world.model.will(Use("schedule", {"action": "edit", "id": 1, "when": "5pm"}), "Moved.")
    assert "is now Wed 20 Jan at 17:00" in (await owner.says("make it five"))[0]


async def test_after_a_change_of_zone_a_new_hour_asks_whose_clock(world, owner, edit):
    owner.types("/remind every day at 8am pills")
    command = world.telegram.updates[-1]["message"]
    await world.settle()
    await owner.says("/tz America/New_York")
    assert "Europe/Rome): B12" in await edit(command, "/remind every day at 8am B12")
    assert "America/New_York" in await edit(command, "/remind every day at 9am B12")
    assert "Europe/Rome" in (await owner.says("/reminders move 1 to weekdays"))[0]
    [question] = await owner.says("/reminders move 1 to every weekday at 8am")
    assert "(America/New_York)" in question and "(Europe/Rome)" in question
    [receipt] = await owner.presses(next(iter(owner.shown[-1].buttons)))
    assert "next due today at 08:00 (4 Jan, America/New_York)" in receipt


@pytest.mark.parametrize("by_edit", [True, False])
async def test_a_new_interval_counts_from_the_last_dose(world, owner, edit, by_edit):
    owner.types("/remind every 8 hours for 2 days pill")
    command = world.telegram.updates[-1]["message"]
    await world.advance(hours=17)  # The last came at 02:00.
    if by_edit:
        receipt = await edit(command, "/remind every 12 hours for 2 days pill")
    else:
        receipt = (await owner.says("/reminders move 1 to every 12 hours"))[-1]
    assert "next due today at 14:00" in receipt
    assert "until Wed 6 Jan 2027, 14:00" in receipt


async def test_a_course_of_days_tells_of_a_dose_missed_while_down(world, owner):
    await owner.says("/remind every day at 8 and 20 for 7 days pill")
    await world.restart(down_for=timedelta(hours=23))
    assert "missed once while I was offline" in " ".join(owner.new_replies())


@pytest.mark.parametrize("when", ["every 12 hours", "every day at 11, 13 and 15"])
async def test_a_nag_that_is_moved_to_doses_outlives_its_first_done(world, owner, when):
    await owner.says("/remind every 2 hours for 7 days cipro until done")
    await owner.says(f"/reminders move 1 to {when}")
    await world.advance(hours=12)
    assert (await owner.says("/done"))[-1] == "Done: cipro"
    await world.advance(hours=13)
    assert "Reminder: cipro" in owner.new_replies()


async def test_a_nag_that_is_moved_to_another_short_gap_still_ends_with_done(world, owner):
    await owner.says("/remind every 10 min stretch until done")
    assert "stops as soon as" in (await owner.says("/reminders move 1 to every 2 hours"))[0]


@pytest.mark.databases
async def test_an_edit_of_the_text_keeps_the_tapped_time_and_a_later_move(world, owner, edit):
    owner.types("/remind tomorrow at 5 dentist")
    command = world.telegram.updates[-1]["message"]
    await world.settle()
    await owner.presses(next(label for label in owner.shown[-1].buttons if "17:00" in label))
    await owner.says("/reminders move 1 to 20 march")
    for text in ("dentist Rosi", "dentist Rossi"):
        receipt = await edit(command, f"/remind tomorrow at 5 {text}")
        assert text in receipt
        assert "20 Mar" in receipt
    assert "Which do you mean?" in await edit(command, "/remind tomorrow at 6 dentist Rossi")


@pytest.mark.parametrize("length", ["for 1 day", "for 24 hours", "per un giorno"])
async def test_a_course_of_one_day_ends(world, owner, length):
    await owner.says(f"/remind every day at 8, 14 and 20 pills {length}")
    await world.advance(days=3)
    assert owner.new_replies() == ["Reminder: pills"] * 3
