"""Where homeservers differ from one Synapse on its own."""

import re

import pytest

from automation import state
from tests.fakes.matrix import ME
from tests.fakes.platforms import on
from tests.fakes.server import until
from tests.world import MEMBER, OTHER_MEMBER

ROOM = f"!{MEMBER}:fake.test"


@pytest.fixture
async def fake(stopped):
    async with on(stopped, "matrix") as fake:
        yield fake


@pytest.fixture
def ana(stopped, fake):
    return stopped.chat(MEMBER, channel="matrix")


def told(world):
    return str([request["messages"][1:] for request in world.model.requests])


async def test_a_gap_is_read_back_to_the_last_event_seen(stopped, fake, ana):
    fake.heeds_to = False
    fake.add(ROOM, MEMBER, {"msgtype": "m.text", "body": "before the invitation"})
    fake.invite(MEMBER, MEMBER)
    await ana.says("hi")
    for number in range(7):
        ana.types(f"m{number}.")
    await stopped.settle()
    assert all(f"m{number}." in told(stopped) for number in range(7))
    assert "before the invitation" not in told(stopped)


async def test_history_that_is_refused_loses_only_itself(stopped, fake, ana):
    await ana.says("hi")
    fake.fail(400, method="messages")
    for number in range(4):
        ana.types(f"m{number}.")
    await stopped.settle()
    assert "m3." in told(stopped)


async def test_without_its_invitation_a_room_is_read_from_the_joining(stopped, fake, ana):
    joining = fake.stall("join")
    fake.add(ROOM, MEMBER, {"msgtype": "m.text", "body": "before the invitation"})
    fake.hidden.add(fake.invite(MEMBER, MEMBER))
    await joining.reached.wait()
    syncing = fake.stall("sync")
    joining.release()
    await syncing.reached.wait()
    ana.types("hi")
    syncing.release()
    await stopped.settle()
    assert ana.new_replies() == ["echo: hi"]


@pytest.mark.parametrize("status", [403, 429, 502])
async def test_a_join_that_fails_is_tried_again(stopped, fake, ana, status):
    fake.fail(status, method="join", retry_after=3)
    assert await ana.says("hi") == []
    await stopped.advance(seconds=5)
    await stopped.restart()
    assert await until(ana.new_replies) == ["echo: hi"]


async def test_an_invitation_in_the_same_sync_as_a_leaving(stopped, fake):
    fake.also = lambda rooms: rooms.update(leave={room: {} for room in rooms["invite"]})
    assert await stopped.chat("-5", MEMBER, channel="matrix").says("not for the bot") == []
    assert not stopped.model.requests


async def test_a_third_person_whose_joining_was_not_shown(stopped, fake, ana):
    await ana.says("hi")
    fake.say(str(MEMBER), OTHER_MEMBER, "not for the bot")
    await stopped.settle()
    assert "not for the bot" not in told(stopped)
    assert "it is a group" in ana.new_replies()[0]


async def test_an_invitation_that_cannot_be_declined_holds_up_nothing(stopped, fake, ana):
    fake.fail(502, method="leave", times=99)
    fake.invite("-9", "stranger")
    assert await ana.says("hi") == ["echo: hi"]
    assert len(fake.called("leave")) == 1


async def test_null_stands_for_absent(fake, ana):
    fake.counts = fake.counts | {"device_unused_fallback_key_types": None}
    assert await ana.says("hi") == ["echo: hi"]


async def test_a_withheld_key_is_logged(fake, ana, caplog):
    notice = {"type": "m.room_key.withheld", "sender": "@a:b", "content": {"code": "m.unverified"}}
    fake.counts["to_device"] = {"events": [notice, notice | {"content": 1}]}
    assert await ana.says("hi") == ["echo: hi"]
    assert "'@a:b' withholds its key: 'm.unverified'" in caplog.text


async def test_a_server_that_restarts_and_forgets_its_transactions(stopped, fake, ana):
    await stopped.advance(seconds=1)
    fake.drop_response(times=2)  # aiohttp repeats a PUT once by itself.
    await ana.says("hi")
    fake.transactions.clear()
    await stopped.advance(seconds=10)
    assert [shown.text for shown in ana.shown] == ["echo: hi"]


async def test_an_upgraded_direct_chat_is_not_written_to(stopped, fake, ana):
    await ana.says("!remind 10m tea")
    fake.add(ROOM, MEMBER, {"replacement_room": "!new"}, "m.room.tombstone", state_key="")
    await stopped.advance(minutes=10)
    assert len(ana.shown) == 1
    new = stopped.chat("new", MEMBER, channel="matrix")
    assert "tea" in new.new_replies()[-1]
    assert await new.says("hi") == ["echo: hi"]  # A sync saw the room while it was being made.


async def pass_time(world, seconds):
    """A sync waits by the real clock, so another chat ends it."""
    await world.advance(seconds=seconds)
    (other := world.chat(OTHER_MEMBER, channel="matrix")).new_replies()
    assert await other.says("ping") == ["echo: ping"]


@pytest.mark.parametrize("method", ["state", "messages"])
async def test_a_room_that_keeps_failing_holds_up_no_other(stopped, fake, ana, method):
    if method == "messages":
        await ana.says("hi")
    fake.broken.add((ROOM, method))
    for numbers in (range(5), range(5, 6), range(6, 11)):
        for number in numbers:
            ana.types(f"m{number}.")
        await pass_time(stopped, 30)
    await stopped.restart()
    fake.broken.clear()
    await pass_time(stopped, 60)
    assert re.findall(r"m(\d+)\.", " ".join(ana.new_replies())) == [str(n) for n in range(11)]


async def test_history_that_never_comes_is_given_up(stopped, fake, ana):
    await ana.says("hi")
    fake.broken.add((ROOM, "messages"))
    for number in range(5):
        ana.types(f"m{number}.")
    await pass_time(stopped, 500)
    assert not ana.new_replies()
    await pass_time(stopped, 100)
    assert "m4." in " ".join(ana.new_replies())


async def test_a_quote_that_never_comes_is_given_up(stopped, fake, ana):
    await ana.says("hi")
    fake.broken.add((ROOM, "event"))
    ana.types("and this?", **{"m.relates_to": {"m.in_reply_to": {"event_id": "$1"}}})
    await pass_time(stopped, 5)
    assert not ana.new_replies()
    await pass_time(stopped, 5)
    assert "and this?" in ana.new_replies()[0]


async def test_a_room_that_fails_at_the_first_start_is_read_from_then_on(stopped, fake, ana):
    await stopped.stop()
    fake.invite(MEMBER, MEMBER)
    fake.add(ROOM, ME, {"membership": "join"}, "m.room.member", state_key=ME)
    ana.types("too old")
    fake.broken.add((ROOM, "state"))
    with stopped.offline() as core:
        await core.store.run(state.put, f"channel:matrix:since {ME}", None)
    await stopped.start()
    await stopped.settle()
    assert await ana.says("hi") == []
    fake.broken.clear()
    await pass_time(stopped, 5)
    assert ana.new_replies() == ["echo: hi"]


@pytest.mark.parametrize("successor", ["!-6:fake.test", "!another:fake.test"])
async def test_a_group_moves_only_to_the_room_that_it_names(stopped, fake, successor):
    await stopped.chat("-5", MEMBER, channel="matrix").says("!remind 10m tea")
    old, new = "!-5:fake.test", stopped.chat("-6", MEMBER, channel="matrix")
    fake.add(old, MEMBER, {"replacement_room": successor}, "m.room.tombstone", state_key="")
    created = {"predecessor": {"room_id": old}}
    fake.add("!-6:fake.test", MEMBER, created, "m.room.create", state_key="")
    fake.invite("-6", MEMBER)
    await stopped.settle()
    assert ("tea" in (await new.says("!reminders"))[0]) == (successor == "!-6:fake.test")
