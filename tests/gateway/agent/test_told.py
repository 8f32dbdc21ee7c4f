"""What the model is told, and what it can look up."""

import json

import pytest

from gateway.features.manual.tool import search
from tests.fakes.model import Use, text_of
from tests.fakes.platforms import on
from tests.gateway.tools.helpers import use
from tests.world import MEMBER, OWNER


def system(world):
    return text_of(world.model.requests[-1]["messages"][0])


def prompt(world):
    return text_of(world.model.requests[-1]["messages"][-1])


async def test_it_knows_the_chat_and_the_speaker_in_a_small_request(world, owner):
    server = "127.0.0.1:1"  # Nothing looks at the accounts.
    box = {"imap": f"imap://{server}", "smtp": f"smtp://{server}"}
    box |= {"user": "me@example.org", "password": "mail-secret"}
    await world.restart(mail={"home": box}, calendar={"home": {"url": f"http://{server}/dav"}})
    await owner.says("hi")
    assert {"mail", "calendar"} < {t["function"]["name"] for t in world.model.requests[-1]["tools"]}
    first = system(world)
    assert len(json.dumps(world.model.requests[-1], separators=(",", ":"))) <= 8000
    assert "a direct chat, on Telegram" in first
    assert prompt(world).endswith('; from "User1", the owner] hi')
    await world.cli("cron", "add", "--at", "in 1h", "--prompt", "look")
    await world.advance(hours=1)
    assert system(world) == first and "; automatic, for the owner]" in prompt(world)
    await world.chat("-5", MEMBER).says("hi", mention=True)
    assert "a group" in system(world) and '; from "User2", a member]' in prompt(world)


async def test_neither_model_nor_owner_takes_a_public_file_for_a_private_one(world, owner, member):
    world.model.will(Use("edit_file", {"path": "AGENTS.md", "content": "Add 20% for Acme."}))
    [question] = await owner.says("between us")
    assert "go in USER.md, or in AGENTS.md if all members may read them" in system(world)
    assert question.endswith("I read it in every member's and group's chat.")
    await member.says("hi")
    assert "for this chat go in AGENTS.md in your folder" in system(world)


async def test_a_summary_sees_a_long_days_talk_and_hears_of_a_cut(world):
    group = world.chat("-5", MEMBER)
    add = {"action": "add", "when": "every 1h", "prompt": "sum up", "session": "current"}
    world.model.will(Use("schedule", add), "Set.")
    await group.says("sum us up hourly", mention=True)
    for count, is_cut in ((30, False), (101, True)):
        for number in range(count):
            group.types(f"{count}-{number}.")
        await world.advance(hours=1)
        assert (f"{count}-0." not in prompt(world)) == ("not kept" in prompt(world)) == is_cut


async def test_the_next_turn_knows_of_a_request_that_waits(world, owner):
    world.model.will(Use("shell", {"command": "df -h"}))
    await owner.says("disk?")
    await owner.says("well?")
    assert "Request 1" in prompt(world) and "df -h" in prompt(world)
    await owner.presses("Deny")
    await owner.says("and now?")
    assert "Request 1" not in prompt(world)


async def test_a_promise_that_a_heartbeat_check_keeps_is_not_corrected(world, owner):
    world.write("workspace/HEARTBEAT.md", "- See whether the parcel has shipped.")
    for subject, replies in (("the parcel", 1), ("the dentist", 2)):
        world.model.default = f"I'll remind you about {subject}."
        assert len(await owner.says("thanks")) == replies


@pytest.mark.parametrize("is_typed", [True, False])
async def test_nor_is_one_that_a_groups_heartbeat_keeps(world, is_typed):
    group, check = world.chat("-5", OWNER), "See whether the parcel has shipped."
    if not is_typed:
        world.model.will(Use("write_file", {"path": "HEARTBEAT.md", "content": check}), "ok")
        await group.says("write it down", mention=True)
    world.model.default = "I'll remind you about the parcel."
    assert len(await group.says("thanks", mention=True)) == 2
    await group.says(f"/heartbeat on {check * is_typed}".strip())
    assert len(await group.says("thanks", mention=True)) == 1


async def test_what_is_off_or_paused_backs_no_promise(world, owner):
    await owner.says("/heartbeat off")
    check = {"path": "HEARTBEAT.md", "content": "See whether the parcel has shipped."}
    assert "only once the owner sends /heartbeat on" in await use(
        world, owner, "write_file", **check
    )
    await owner.says("/remind in 2h parcel")
    await owner.says("/reminders pause 1")
    world.model.default = "I'll remind you about the parcel."
    assert len(await owner.says("thanks")) == 2
    await owner.says("/heartbeat on")
    assert await use(world, owner, "write_file", **check) == "Saved HEARTBEAT.md."


@pytest.mark.parametrize(
    "promise",
    [
        "I will tell you when it changes.",
        "I'll keep an eye on it and notify you as soon as it changes.",
        "Yes, I'll notify you every time the page changes.",
        "Sì, ti avviserò quando cambia.",
    ],
)
async def test_a_promise_to_tell_of_a_change_needs_something_that_looks(world, owner, promise):
    world.model.default = promise
    assert len(await owner.says("ping me about the shop")) == 2
    await world.cli("cron", "add", "--every", "1d", "--prompt", "Compare prices")
    assert await owner.says("ping me about the shop") == [promise]


async def test_on_slack_a_channels_summary_and_heartbeat_count_in_its_threads(world):
    async with on(world, "slack"):
        olga, anna = (world.chat("-5", user, channel="slack") for user in (OWNER, MEMBER))
        add = {"action": "add", "when": "in 10m", "prompt": "sum up", "session": "current"}
        world.model.will(Use("schedule", add), "Set.")
        await olga.says("sum us up", mention=True)
        await anna.says("blocked on the database")
        await world.advance(minutes=10)
        assert "sum up" in prompt(world) and "blocked on the database" in prompt(world)

        await olga.says("/heartbeat on")
        world.model.will(Use("write_file", {"path": "HEARTBEAT.md", "content": "Parcel?"}), "ok")
        await anna.says("check the parcel", mention=True)
        assert world.model.tool_results()[-1] == "Saved HEARTBEAT.md."


async def test_a_group_has_orders_of_its_own_and_no_write_is_idle_in_silence(world, member):
    group = world.chat("-5", OWNER)
    world.model.will(Use("write_file", {"path": "AGENTS.md", "content": "Speak in rhyme."}), "ok")
    await group.says("from now on", mention=True)
    for chat, has_it in ((group, True), (member, False)):
        await chat.says("hi", mention=has_it)
        assert ("Speak in rhyme." in system(world)) == has_it
    for path, remark in (("HEARTBEAT.md", "/heartbeat on"), ("a/AGENTS.md", "top of your folder")):
        assert remark in await use(world, member, "write_file", path=path, content="x")


async def test_help_is_grouped_and_lists_what_one_may_use(world, member):
    [text] = await member.says("/help")
    assert text.index("Be reminded") < text.index("/remind") < text.index("Steer this chat")
    assert all(text.count(f"/{name}:") == 1 for name in world.core.commands.menu(for_owner=False))
    assert "/approve" not in text and "/remind in 10" in (await member.says("/start"))[0]


def test_the_manual_answers_and_a_query_is_only_text():
    assert search("How do I restore a backup?").startswith("## backup.md")
    for query in ('" OR NEAR( *', "", "zzzzqq"):
        assert search(query)
