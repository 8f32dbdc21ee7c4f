"""`/reminders cancel all`, and the sub-commands in Italian."""

import pytest

from automation.cron.action import Action, Kind
from automation.cron.lookup import find
from automation.origin import Origin
from automation.when.schedule import Schedule
from tests.automation.cron.test_changes import statuses
from tests.world import MEMBER, OTHER_MEMBER, OWNER

pytestmark = pytest.mark.databases


async def test_it_cancels_what_it_counted_after_a_tap_and_nothing_made_since(world, owner, member):
    await member.says("/remind tomorrow at 9 theirs")
    await owner.says("/remind in 5m pills until done")
    await owner.says("/remind every day at 10:05 tea until done")
    await owner.says("/remind tomorrow at 8 bins")
    await owner.says("/reminders pause 4")
    await world.advance(minutes=5)
    owner.new_replies()
    [question] = await owner.says("/reminders cancel all")
    assert question.startswith("Cancel these 3? It cannot be undone.\n\n• Reminder 2 is waiting")
    assert await statuses(world) == ["active", "finished", "active", "paused"]
    asked = owner.shown[-1]
    command = asked.buttons["Cancel all 3"]

    await owner.says("/remind in 1h later")
    await world.restart()
    assert await owner.presses("Cancel all 3") == [
        "I cancelled 3.\n\n• Reminder 2 cancelled: pills\n• Reminder 3 cancelled: tea\n"
        "• Reminder 4 cancelled: bins"
    ]
    assert await statuses(world) == ["active", "removed", "removed", "removed", "active"]
    assert [shown.buttons for shown in owner.shown if shown.id == asked.id] == [{}]
    assert await owner.says(command) == ["That question is no longer open."]
    await world.advance(hours=1)
    assert owner.new_replies() == ["Reminder: later"]


async def test_past_its_limit_it_says_that_more_are_left(world, owner, monkeypatch):
    monkeypatch.setattr("gateway.features.jobs.stopping.MOST_AT_ONCE", 2)
    for hours in (1, 2, 3):
        await owner.says(f"/remind in {hours}h tea")
    [question] = await owner.says("/reminders cancel all")
    assert question.endswith("Send the command again for the rest.")
    await owner.presses("Cancel all 2")
    assert await statuses(world) == ["removed", "removed", "active"]


async def test_a_no_cancels_nothing_and_what_has_ended_is_not_counted(world, owner):
    assert (await owner.says("/reminders cancel all"))[0].startswith("No reminders.")
    await owner.says("/remind in 5m tea")
    await owner.says("/remind in 1h bins")
    await owner.says("/remind delete all my reminders")
    assert await owner.presses("No, keep everything") == ["I cancelled nothing."]
    await owner.says("/reminders cancel all")
    await world.advance(minutes=5)
    assert owner.new_replies() == ["Reminder: tea"]
    assert await owner.presses("Cancel all 2") == [
        "I cancelled one.\n\n• Reminder 2 cancelled: bins"
    ]

    [receipt] = await owner.says("/remind cancel all subscriptions in 1h")
    assert receipt.endswith(": cancel all subscriptions")
    await owner.says("/reminders cancel all")
    await owner.says("/reminders cancel 3")
    assert await owner.presses("Cancel it") == ["None of those was left to cancel."]


async def test_in_a_group_a_member_cancels_their_own_and_only_the_asker_taps(world, member):
    ana, bob, boss = (world.chat("-5", user) for user in (MEMBER, OTHER_MEMBER, OWNER))
    await member.says("/remind in 1h private")
    await boss.says("/remind in 1h standup")
    assert (await bob.says("/reminders cancel all"))[-1] == (
        "None of the reminders here is yours to cancel."
    )
    await bob.says("/remind in 2h bins")
    await ana.says("/remind in 3h tea")
    [question] = await ana.says("/reminders cancel all")
    assert "tea" in question and "bins" not in question
    assert question.endswith("2 more are other people's, and stay.")
    command = ana.shown[-1].buttons["Cancel it"]
    assert (await boss.presses("Cancel it"))[-1] == "Only the person who asked can choose."
    assert await member.says(command) == ["That question is no longer open."]
    await ana.presses("Cancel it")
    assert await statuses(world) == ["active", "active", "active", "removed"]

    await boss.says("/reminders cancel all")
    await boss.presses("Cancel all 2")
    assert await statuses(world) == ["active", "removed", "removed", "removed"]
    await bob.says("is mine still set?", mention=True)
    assert "Reminder 3 cancelled: bins" in world.model.seen()


async def test_it_reaches_past_the_end_of_the_list(world, owner):
    await owner.says("/remind in 1h tea")

    def add_more(tx):
        origin, later = Origin.load(find(tx, 1).origin), Schedule.at(tx.now + 7200, None)
        for _ in range(34):
            world.core.jobs.add(tx, origin, later, Action(Kind.TEXT, "more tea"))

    await world.run(add_more)
    assert (await owner.says("/reminders cancel all"))[0].endswith("• and more")
    await owner.presses("Cancel all 35")
    assert await statuses(world) == ["removed"] * 35


async def test_the_sub_commands_work_in_italian(world, member):
    await member.says("/language it")
    await member.says("/ricordami di non dimenticare l'ombrello domani alle 8")
    await member.says("/promemoria testo 1 chiavi")
    await member.says("/promemoria sposta 1 a venerdì alle 9")
    await member.says("/promemoria sospendi 1")
    line = "Promemoria 1, venerdì alle 09:00 (8 gen, Europe/Rome), in pausa"
    assert (await member.says("/promemoria elenco"))[0].startswith(f"• {line}: chiavi")
    assert (await member.says("/promemoria mostra 1"))[0].startswith(f"{line}\nchiavi")
    await member.says("/promemoria riprendi 1")
    await member.says("/ricordami tra 1 ora tè")
    assert await statuses(world) == ["active", "active"]
    assert await member.says("/promemoria Annulla 2") == ["Promemoria 2 annullato: tè"]
    await member.says("/promemoria cancella tutti")
    assert await member.presses("Annullalo") == [
        "Ne ho annullato uno.\n\n• Promemoria 1 annullato: chiavi"
    ]
