from datetime import timedelta

import pytest

from automation.ports import Question, Tool
from gateway.agent.toolbox import parameters
from tests.fakes.model import Fail, Use
from tests.fakes.server import until
from tests.world import MEMBER, OTHER_MEMBER

pytestmark = pytest.mark.databases


async def test_each_request_starts_with_the_one_before(world, owner):
    assert await owner.says("one") == ["echo: one"]
    await world.advance(hours=1)
    assert await owner.says("two") == ["echo: two"]
    first, second = (request["messages"] for request in world.model.requests)
    assert second[: len(first)] == first
    assert (
        second[-1]["content"] == '[Mon 2027-01-04 11:00 Europe/Rome; from "User1", the owner] two'
    )


async def test_messages_during_a_turn_are_merged_into_the_next(world, owner):
    held = world.model.hold("first")
    owner.types("a")
    await held.reached.wait()
    owner.types("b")
    owner.types("c")
    await until(lambda: world.telegram.quiet)
    held.release()
    await world.settle()
    assert owner.new_replies() == ["first", "echo: b\nc"]


async def test_a_restart_answers_the_running_and_the_waiting_message(world, owner):
    held = world.model.hold()
    owner.types("a")
    await held.reached.wait()
    owner.types("b")
    await until(lambda: world.telegram.quiet)
    await world.restart()
    assert owner.new_replies() == ["echo: a\nb"]


async def test_messages_sent_during_downtime_arrive_in_order(stopped, owner):
    for number in range(6):
        owner.types(f"m{number}")
    await stopped.start()
    await stopped.settle()
    assert owner.new_replies() == ["echo: m0\nm1\nm2\nm3\nm4\nm5"]


async def test_stop_closes_the_model_connection_and_drops_the_queue(world, owner):
    held = world.model.hold()
    owner.types("a")
    await held.reached.wait()
    owner.types("b")
    owner.types("c")
    assert await owner.says("/stop") == ["Stopped. Dropped 2 queued messages."]
    await held.hung_up.wait()
    assert len(world.model.requests) == 1
    assert await owner.says("d") == ["echo: d"]


async def test_a_member_stops_only_their_own_turn(world):
    ana, ben = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    held = world.model.hold("for ana")
    ana.types("question", mention=True)
    await held.reached.wait()
    ben.types("!stop")
    assert await ben.next_replies() == ["There was nothing to stop."]
    held.release()
    assert await ben.next_replies() == ["for ana"]


async def test_new_forgets_the_session_and_sends_its_text(world, owner):
    await owner.says("old secret")
    assert await owner.says("/new hello") == ["New session.", "echo: hello"]
    assert "old secret" not in world.model.seen()


async def test_a_model_failure_is_one_line_without_the_key(world, owner):
    world.model.default = Fail(500, "bad key\nmodel-secret")
    assert await owner.says("a") == [
        "I could not answer: the model server answered 500: bad key [secret]."
    ]
    assert len(world.model.requests) == 3
    world.model.default = "fine"
    assert await owner.says("b") == ["fine"]


async def test_a_429_delays_only_that_part_and_chat(world, owner, member):
    world.model.will("\n\n".join(letter * 4000 for letter in "abc"))
    world.telegram.fail(429, skip=1, retry_after=30)
    before = await owner.says("long")
    assert await member.says("hi") == ["echo: hi"]
    await world.restart(down_for=timedelta(seconds=29))
    assert owner.new_replies() == []
    await world.advance(seconds=1)
    arrived = "".join(before + owner.new_replies()).replace("\n", "")
    assert arrived == "a" * 4000 + "b" * 4000 + "c" * 4000


async def test_an_outage_keeps_replies_in_order(world, owner):
    world.telegram.fail(502, times=5)
    assert await owner.says("a") == await owner.says("b") == []
    await world.advance(minutes=1)
    assert owner.new_replies() == ["echo: a", "echo: b"]


async def test_approval_frees_the_lane_and_survives_a_restart(world, owner):
    runs = []

    async def launch(call):
        runs.append(call.name)
        return "launched"

    tool = Tool("launch", "", parameters(), run=launch, question=lambda *_: Question("Launch?"))
    world.core.toolbox.add(tool)
    world.model.will(Use("launch", {}))
    assert (await owner.says("go"))[0].endswith("Launch?")
    assert await owner.says("meanwhile") == ["echo: meanwhile"]
    await world.restart()
    world.core.toolbox.add(tool)
    assert (await owner.says("/approve"))[-1] == "echo: launched"
    assert runs == ["launch"]


async def test_a_plain_turn_takes_no_unit_to_claim_or_to_find_its_answer(world, owner, monkeypatch):
    await owner.says("one")
    store, units = world.core.store, []
    run = store.run

    def counted(unit, *args):
        units.append(unit.__name__)
        return run(unit, *args)

    monkeypatch.setattr(store, "run", counted)
    owner.types("two")
    await until(lambda: "_delivered" in units)
    begin = [] if store.shared else ["under_lease"]  # It only reads.
    units = [unit for unit in units if unit not in ("_reap", "<lambda>")]  # on timers
    assert units == ["_accept", *begin, "under_lease", "_delivered"]


async def test_a_message_found_ahead_is_not_sent_again_if_a_drain_overtook_it(world, owner):
    _, courier, _ = world.core.switchboard._held["telegram"]
    begin, late = courier._begin, []
    courier._begin = lambda *found: late.append(found)
    owner.types("hello")
    await until(lambda: late)
    courier._drains.wake(late[0][1])
    assert await owner.next_replies() == ["echo: hello"]
    await world.settle()
    begin(*late[0])
    await world.settle()
    assert owner.new_replies() == []
