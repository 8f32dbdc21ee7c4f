"""What becomes of jobs when access, the config, the chat or the clock changes under them."""

import asyncio
import time
from datetime import timedelta

import pytest

from gateway import clock
from gateway.agent.progress import REPEATED
from tests.automation.cron.test_jobs import add
from tests.automation.cron.test_reminders import schedule
from tests.fakes.model import Fail, Held
from tests.fakes.platforms import on
from tests.gateway.tools.test_subagents import script, spawn
from tests.world import MEMBER, OTHER_MEMBER, OWNER

pytestmark = pytest.mark.databases

BLOCKED = (403, "Forbidden: bot was blocked by the user")
THEIR_CHAT = f"telegram:{MEMBER}"
YEAR = timedelta(days=365)


async def statuses(world):
    listed = (await world.cli("cron", "list", "--all", "--json")).json
    return [job["status"] for job in sorted(listed, key=lambda job: job["id"])]


def said(replies, *pieces):
    return any(all(piece in reply for piece in pieces) for reply in replies)


async def test_a_shared_briefing_stops_for_a_member_who_leaves_the_config(world, owner, member):
    for to in (THEIR_CHAT, "telegram:99"):  # The second never had access, and was chosen anyway.
        await add(world, "--every", "1h", "--prompt", "plans", "--to", to, "--space", "local:me")
    await world.restart(channels={"telegram": {"allow_from": [OTHER_MEMBER]}})
    await world.advance(hours=1)
    assert member.new_replies() == [] and said(owner.new_replies(), "no longer has access")
    assert said(world.chat("99").new_replies(), "plans")
    await world.restart(channels={"telegram": {"allow_from": [MEMBER]}})
    await world.advance(hours=1)
    assert said(member.new_replies(), "echo", "plans")


@pytest.mark.parametrize("name", ["discord", "slack"])
@pytest.mark.parametrize("fate", ["arrived", "failed", "reworded"])
async def test_a_reminder_cut_off_by_a_revocation_arrives_once(stopped, name, fate):
    async with on(stopped, name) as fake:
        ana, sender = stopped.chat(MEMBER, channel=name), f"{name}:{MEMBER}"
        await ana.says("!remind in 10s tea until done")
        fake.drop_response() if fate == "arrived" else fake.fail(502)
        await stopped.advance(seconds=10)
        await stopped.cli("pairing", "revoke", sender)
        await stopped.advance(minutes=10)
        if fate == "reworded":
            await stopped.cli("cron", "edit", "1", "--text", "coffee")
        await stopped.cli("pairing", "approve", sender)
        await stopped.advance(minutes=16)
        text = "coffee" if fate == "reworded" else "tea"
        came = [reply.partition("\n")[0] for reply in ana.new_replies()]
        assert came == [f"Reminder: {text}", f"Still to do: {text}"]
        assert (await stopped.cli("cron", "runs", "--json")).json[0]["status"] == "delivered"


async def test_a_briefing_stops_for_a_demoted_owner_who_controls_it_unread(stopped, owner, member):
    world = await stopped.start(owners=[THEIR_CHAT, f"telegram:{OWNER}"])
    await add(world, "--every", "1h", "--prompt", "merger plans", "--to", THEIR_CHAT)
    await world.restart(owners=[f"telegram:{OWNER}"])
    await world.cli("pairing", "revoke", THEIR_CHAT)
    await world.advance(hours=3)
    assert member.new_replies() == [] and said(owner.new_replies(), "no longer has access")
    await world.cli("pairing", "approve", THEIR_CHAT)
    assert world.model.requests == []
    assert said(member.new_replies(), "Job 1 is paused", "no longer one of the owner's")
    assert said(owner.new_replies(), "merger plans", "gateway cron edit 1 --space local:me")
    assert "cannot run" in (await world.cli("cron", "run", "1")).err

    await world.cli("cron", "edit", "1", "--space", "local:me")
    assert said(member.new_replies(), "Job 1 is on again", "missed it 3 times")
    world.model.will("The news.", schedule("list"), schedule("edit", id=1, prompt="mine"), "ok")
    await world.advance(hours=1)
    for command in ("/reminders", "/tasks", "/why", "/why 1", "/why task:1"):
        assert said(await member.says(command), "private"), command
    await member.says("what is scheduled?")
    assert "Only the owner" in world.model.tool_results()[1]
    await member.says("/reminders pause 1")
    assert "next due" in (await member.says("/reminders resume 1"))[0]
    await world.cli("cron", "pause", "1")
    assert said(await member.says("/reminders resume 1"), "Only the owner")
    await member.says("/reminders cancel 1")
    assert said(owner.new_replies(), "Job 1 (merger plans) was cancelled by the person")
    assert "merger" not in world.model.seen() + str([shown.text for shown in member.shown])


async def test_jobs_wait_for_someone_who_is_revoked_and_let_in_again(world, owner, member):
    await member.says("/remind every day at 11 pills")
    await member.says("/remind in 2h dentist")
    await add(world, "--at", "3h", "--prompt", "brief", "--to", THEIR_CHAT)
    await world.cli("pairing", "revoke", THEIR_CHAT)
    await world.advance(days=2)
    assert member.new_replies() == world.model.requests == []
    told = owner.new_replies()
    assert said(told, "let in again: 1, 2") and said(told, "Job 3 (brief) is paused")
    world.model.will("Briefed.")
    await owner.says(f"/pair {THEIR_CHAT}")
    back = member.new_replies()
    assert said(back, "pills", "missed it 2 times") and said(back, "dentist\n(late")
    assert back[2:] == ["Briefed."]


async def test_jobs_outlive_their_agent_model_and_binding(stopped, owner, member):
    def bound(agent):
        return [{"channel": "telegram", "agent": agent}]

    local = stopped.config["model"]
    world = await stopped.start(agents={"old": {}}, bindings=bound("old"), models={"local": local})
    await member.says("/remind in 1h tea")
    world.model.will(schedule(when="in 1h", prompt="weather"), "ok")
    await member.says("weather in an hour")
    await add(world, "--at", "1h", "--prompt", "diary", "--agent", "main", "--model", "local")
    await world.restart(agents={"old": None, "new": {}}, bindings=bound("new"), models=None)
    assert said(await member.says("/reminders"), "tea", "weather")
    await world.advance(hours=1)
    replies, told = member.new_replies(), owner.new_replies()
    assert "Reminder: tea" in replies and said(replies, "(weather) is paused", "its agent")
    assert said(told, "Job 2 is paused", "--agent NAME") and not said(told, "weather")
    assert said(told, "model 'local' is no longer in the config")
    assert said(await member.says("/why"), "weather", "its agent is no longer in the config")
    assert said(await member.says("/snooze"), "snoozed until", "tea")
    await member.says("what was that?")
    assert "Reminder: tea" in world.model.seen()

    world.model.will("Sunny.")
    job = (await world.cli("cron", "edit", "2", "--agent", "new", "--json")).json
    assert (job["creator"], job["space"]) == (THEIR_CHAT, f"new/person:{THEIR_CHAT}")
    assert member.new_replies()[-1] == "Sunny."

    await world.restart(owners=[THEIR_CHAT])
    assert await member.says("/reminders cancel 4") == ["Reminder 4 cancelled: tea"]


async def test_jobs_wait_for_a_channel_that_comes_back(world, owner, member):
    await member.says("/remind in 1h tea")
    await member.says("/remind every 1h water")
    channels, owners = world.config["channels"], world.config["owners"]
    platforms, world.platforms = world.platforms, {}
    await world.restart(channels=None, owners=None)
    await world.advance(hours=2)
    assert await statuses(world) == ["paused", "paused"]
    assert (await world.cli("why")).out.count("Delivery") == 1  # for the owner's terminal
    world.platforms = platforms
    await world.restart(channels=channels, owners=owners)
    back = member.new_replies()
    assert said(back, "tea\n(late") and said(back, "water", "missed it 2 times")


async def test_after_a_403_jobs_go_on_when_the_person_writes(world, member):
    await member.says("/remind every day at 11 pills")
    await member.says("/remind in 2h dentist")
    world.model.will(schedule(when="in 3h", prompt="weather"), "ok", "Sunny.")
    await member.says("weather later")
    for _ in range(3):
        world.telegram.fail(*BLOCKED)
        await world.advance(hours=1)
    await world.restart(down_for=timedelta(days=2))
    asked = len(world.model.requests)
    back = await member.says("/help")
    assert said(back, "pills", "missed it 3 times, starting on Mon 4 Jan 2027, 11:00")
    assert said(back, "dentist\n(late") and "Sunny." in back
    assert len(world.model.requests) == asked
    assert (await world.cli("why")).out.count("Delivery") == 0
    await world.advance(days=1)
    assert member.new_replies() == ["Reminder: pills"]
    assert await statuses(world) == ["active", "finished", "finished"]


@pytest.mark.parametrize("restarted", [True, False])
async def test_a_clock_that_was_a_year_ahead_loses_nothing(world, owner, restarted):
    await owner.says("/remind every day at 11 pills")
    await owner.says("/remind in 3h dentist")
    await world.restart(down_for=YEAR)
    await owner.says("/remind every 20h water")
    await owner.says("/remind in 1h tea")
    world.clock.time -= YEAR.total_seconds()
    if restarted:
        await world.restart()
    else:  # as the real clock does
        for name in list(world.clock.alarms):
            world.clock.alarms.pop(name)[1]()
        await world.settle()
    early, misdated = owner.new_replies()
    assert "(dentist) ran early" in early and "(tea) was set while my clock was wrong" in misdated
    await world.advance(hours=23)
    assert sorted(owner.new_replies()) == [f"Reminder: {x}" for x in ("dentist", "pills", "water")]


async def test_a_clock_that_is_behind_repeats_nothing(world, owner):
    await owner.says("/remind every day at 11 pills")
    await owner.says("/remind in 2h dentist")
    await world.advance(hours=4)
    owner.new_replies()
    for span in (YEAR, timedelta(hours=3.5)):
        await world.restart(down_for=-span)
        await world.restart(down_for=span)
    assert owner.new_replies() == []


async def test_the_real_clock_rings_its_alarms_when_it_is_set_back(monkeypatch):
    monkeypatch.setattr(clock, "RECHECK_SECONDS", 0.01)
    system, rung = clock.SystemClock(), asyncio.Event()
    system.now = lambda: time.time() + YEAR.total_seconds()
    system.alarm("next", system.now() + 3600, rung.set)
    await asyncio.sleep(0.03)
    assert not rung.is_set()
    del system.now
    await asyncio.wait_for(rung.wait(), 10)
    system._scheduler.shutdown()


async def test_chat_and_model_hear_what_someone_else_does_to_their_work(world, member):
    await member.says("/remind every 1h water")
    for command, word in [("pause", "paused"), ("resume", "started again")]:
        await world.cli("cron", command, "1")
        assert member.new_replies() == [f"Reminder 1 (water) was {word} by the owner."]
    await world.cli("cron", "edit", "1", "--to", f"telegram:{OTHER_MEMBER}")
    assert said(member.new_replies(), "redirected by the owner")

    for chat in (member, world.chat("-5", MEMBER)):
        held = Held()
        script(world, go=[spawn("count"), "On it."], count=[held], now=["Nothing."])
        chat.types("go", mention=chat is not member)
        await held.reached.wait()
        await chat.next_replies()
        if chat is member:
            await world.cli("tasks", "cancel", "1")
            notice = "Task 1 (count) was cancelled by the owner."
        else:
            await world.chat("-5", OWNER).says("/tasks cancel 2")
            notice = "Cancelled task 2."
        assert chat.new_replies() == [notice]
        await chat.says("and now", mention=chat is not member)
        assert notice in world.model.seen()


async def test_a_cancelled_job_takes_back_its_message_and_buttons(world, owner):
    await owner.says("/remind every 1h water")
    await owner.says("/reminders")
    await world.advance(hours=1)
    assert sum(bool(shown.buttons) for shown in owner.shown) == 2
    owner.new_replies()
    world.telegram.fail(502, "Bad Gateway")
    await world.advance(hours=1)
    await world.cli("cron", "remove", "1")
    await world.advance(hours=1)
    assert owner.new_replies() == []
    assert not any(shown.buttons for shown in owner.shown)


async def test_a_turn_that_repeats_itself_sets_one_reminder(world, owner):
    tea = schedule(when="in 20m", text="tea")
    world.model.will([tea] * 24, schedule(when="at 10:20", text="tea"), "Set.")
    assert len(await owner.says("tea in 20 minutes")) == 2
    *repeats, reworded = world.model.tool_results()[1:]
    assert repeats == [REPEATED] * 23 and "Already set" in reworded
    world.model.will(tea, "Set.")
    await owner.says("and once more, to be safe")
    assert "Reminder 1 is the same" in world.model.tool_results()[-1]

    await add(world, "--at", "1m", "--prompt", "go", "--may-schedule")
    world.model.will(tea)
    world.model.default = Fail(503)
    await world.advance(minutes=1, seconds=10)
    world.model.will(tea, "NO_REPLY")
    await world.advance(minutes=1)
    assert "Already set" in world.model.tool_results()[-1]
    assert len(await statuses(world)) == 4


async def test_times_count_from_when_the_message_was_written(stopped, owner, member):
    world = await stopped.start(timezone=None)
    ago = {"written_at": world.clock.time - 3 * 3600}  # 07:00 in Rome

    def late(text, at):
        return f"Reminder: {text}\n(late: due today at {at} (4 Jan, Europe/Rome))"

    await owner.says("/remind at 9am call", **ago)
    assert late("call", "09:00") in await owner.says("/tz Rome")
    assert (await owner.says("/remind in 1 hour tea", **ago))[1:] == [late("tea", "08:00")]
    world.model.will(schedule(when="in 2h", text="oven"), "Set.")
    assert late("oven", "09:00") in await owner.says("the oven in two hours", **ago)
    written = {"written_at": world.clock.time}
    await owner.says("/remind in 30m later")
    await world.advance(hours=1)
    assert late("oven", "10:10") in await owner.says("/snooze 10m", **written)


async def test_a_reminder_in_flight_at_a_revocation_arrives_once(world, member):
    await member.says("/tz Europe/Rome")
    await member.says("/remind in 1 hour stretch")
    stall = world.telegram.stall("sendMessage")
    passing = asyncio.create_task(world.advance(hours=1))
    await stall.reached.wait()
    await world.core.store.run(world.core.pairing.revoke, f"telegram:{member.user}")
    stall.release()
    await passing
    await world.run(world.core.pairing.approve, f"telegram:{member.user}")
    await world.advance(minutes=1)
    assert sum(s.text.startswith("Reminder: stretch") for s in world.telegram.shown) == 1
