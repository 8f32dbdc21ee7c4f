import pytest
import sqlalchemy as sa

from automation.tasks.ledger import tasks
from tests.fakes.model import Fail, Held, Use, text_of
from tests.fakes.server import until
from tests.gateway.tools.helpers import asks, use
from tests.world import MEMBER, OTHER_MEMBER


def script(world, **answers):
    """Turns run side by side, so each is told apart by its last user message's final word."""

    def answer(request):
        said = [text_of(m) for m in request["messages"] if m["role"] == "user"][-1]
        steps = answers[said.split()[-1].strip(".")]
        return steps.pop(0) if len(steps) > 1 else steps[0]

    world.model.default = answer


def spawn(task):
    return Use("spawn", {"task": task})


async def states(world):
    return [row.status for row in await world.rows(sa.select(tasks).order_by(tasks.c.id))]


async def test_a_result_comes_back_to_the_chat_and_session_after_a_restart(world):
    topic = world.chat("-5", MEMBER, thread="42")
    held = Held()
    script(world, go=[spawn("count"), "On it."], count=[held, "I count 7."], thanks=["Welcome."])
    topic.types("a private aside, then go", mention=True)
    await held.reached.wait()
    assert await topic.next_replies() == ["On it."]
    await world.restart()
    assert topic.new_replies() == ["Task 1 (count) is done:\n\nI count 7."]
    assert "private aside" not in world.model.seen() and "shell" not in world.model.tools()
    await topic.says("thanks", mention=True)
    assert "I count 7." in world.model.seen()
    [task] = await world.rows(sa.select(tasks))
    assert (task.kind, task.status, task.delivery) == ("subagent", "succeeded", "delivered")


@pytest.mark.databases
async def test_a_grandchilds_result_and_mark_pass_up_through_its_parent(stopped, site, owner):
    world = stopped
    script(
        world,
        go=[spawn("lead"), "On it."],
        lead=[[spawn("read"), spawn("deeper")], "Waiting."],
        read=[Use("fetch", {"url": f"{site.url}/news"}), "It has news."],
        deeper=[spawn("never"), lambda request: request["messages"][-1]["content"]],
        yourself=["All done."],
    )
    replies = await owner.says("go")
    assert sorted(replies) == ["On it.", "Task 1 (lead) is done:\n\nAll done."]
    assert "It has news." in world.model.seen() and "only 2 deep" in world.model.seen()
    assert await states(world) == ["succeeded"] * 3
    await asks(world, owner, "write_file", path="HEARTBEAT.md", content="x")


async def test_a_child_inherits_the_mark_and_a_failure_is_told(stopped, site, owner):
    world = stopped
    await use(world, owner, "fetch", url=f"{site.url}/news")
    write = Use("write_file", {"path": "HEARTBEAT.md", "content": "x"})
    script(world, go=[spawn("edit"), "On it."], edit=[write, Fail(400, "broken")])
    assert any("May I write HEARTBEAT.md?" in reply for reply in await owner.says("go"))
    assert "Task 1 (edit) did not finish:" in (await owner.presses("Deny"))[-1]
    assert await states(world) == ["failed"]


async def test_the_number_of_subagents_is_bounded(stopped, owner):
    world = await stopped.start(tools={"max_subagents": 2})
    waits = Use("shell", {"command": "true"})
    script(
        world,
        go=[[spawn("wait"), spawn("wait "), spawn("wait")], "On it."],
        wait=[waits],
        again=["Fine."],
    )
    await owner.says("go")
    await owner.says("again")
    assert world.model.tool_results()[-1] == "Error: the limit of 2 sub-agents has been reached"
    assert await states(world) == ["running"] * 2


@pytest.mark.parametrize("how", ["stop", "cancel"])
async def test_stop_and_cancel_reach_all_descendants(world, how):
    ana, ben = world.chat("-5", MEMBER), world.chat("-5", OTHER_MEMBER)
    held = Held()
    script(world, go=[spawn("lead"), "On it."], lead=[spawn("dig"), "Waiting."], dig=[held])
    ana.types("go", mention=True)
    await until(lambda: len(world.model.requests) == 5 and ben.new_replies())
    ben.types("!stop")
    assert await ben.next_replies() == ["There was nothing to stop."]
    if how == "stop":
        assert (await ana.says("!stop"))[-1] == "Stopped. Cancelled 1 task."
    else:
        assert (await world.cli("tasks", "cancel", "1")).code == 0
    await held.hung_up.wait()
    assert await states(world) == ["cancelled"] * 2


async def test_a_silent_child_reports_only_to_the_session_that_asked(world, owner):
    script(world, go=[spawn("count"), "On it."], count=["I count 7."])
    job = ("--at", "1m", "--prompt", "go", "--to", "telegram:1", "--no-deliver")
    assert (await world.cli("cron", "add", *job)).code == 0
    await world.advance(minutes=1)
    assert await states(world) == ["succeeded"] * 2
    assert owner.new_replies() == []

    held = Held("I count 8.")
    script(world, go=[spawn("count"), "On it."], count=[held], well=["Eight."])
    owner.types("go")
    assert await owner.next_replies() == ["On it."]
    await world.core.store.run(world.core.ledger.set_notify, 3, "silent")
    held.release()
    await world.settle()
    assert await owner.says("well") == ["Eight."] and "I count 8." in world.model.seen()
