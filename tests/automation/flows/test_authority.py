import pytest

from automation.flows import views
from tests.automation.flows.conftest import effect
from tests.fakes.model import Use
from tests.world import MEMBER, OWNER

pytestmark = pytest.mark.databases


def propose(*steps):
    return Use("flow", {"action": "propose", "name": "plan", "steps": list(steps)})


async def test_members_and_groups_see_nothing_of_the_owners(world, owner, member, desk):
    desk.write("payroll", {"command": ["sh", "-c", "echo salaries >&2; exit 1"]})
    await owner.says("/flow run payroll")
    assert await member.says("/flow") == ["No flow has run here."]
    assert await member.says("/flow run payroll") == ["Only the owner can start a flow file."]
    for action in ("show", "cancel", "retry"):
        assert await member.says(f"/flow {action} 1") == ["There is no flow 1."]
    await member.says("hello")
    assert "flow" not in world.model.tools()

    owner_there, member_there = world.chat("-5", OWNER), world.chat("-5", MEMBER)
    assert await owner_there.says("/flow show 1", mention=True) == ["There is no flow 1."]
    await owner_there.says("/flow run payroll", mention=True)
    assert "Only the owner" in (await member_there.says("/flow retry 2", mention=True))[-1]
    assert "exit code 1" in (await member_there.says("/flow show 2", mention=True))[-1]
    assert not any("salaries" in shown.text for shown in member_there.shown)
    assert "Ready to run: payroll" in (await owner.says("/flow"))[0]


async def test_a_proposed_command_runs_only_as_the_owner_saw_it(world, owner):
    world.model.will(
        propose({"send": "hi", "to": "telegram:2"}),
        propose(
            {"id": "a", "prompt": "pick a name"},
            {"command": ["touch", "{{ steps.a.output }}"]},
            {"send": "made"},
        ),
    )
    world.model.default = lambda request: "chosen" if len(request["messages"]) == 2 else "ok"
    replies = await owner.says("plan it")
    results = [m["content"] for r in world.model.requests for m in r["messages"][-1:]]
    assert any("cannot set 'to'" in result for result in results)
    assert any(reply.rstrip().endswith("touch chosen") for reply in replies)
    made = world.home.root / "workspace" / "chosen"
    await world.restart()
    assert not made.exists()
    assert (await owner.presses("Approve"))[-1] == "made"
    assert made.exists()


async def test_the_tool_asks_before_a_file_that_reaches_out(world, owner, desk):
    desk.write("deploy", effect("deploy"))
    world.model.will(
        Use("flow", {"action": "run", "name": "deploy", "input": {"to": "prod"}}), "ok"
    )
    assert "prod" in (await owner.says("ship it"))[0]
    assert desk.effects() == []
    await owner.says("/approve 1")
    assert desk.effects() == ["deploy"]
    world.model.will(Use("flow", {"action": "show", "name": 1}), "ok")
    await owner.says("and?")
    assert "Flow 1 (deploy): succeeded" in world.model.tool_results()[-1]


async def test_a_flow_has_no_more_authority_than_its_turn(stopped, member, desk):
    world = await stopped.start(tools={"grants": {"person:telegram:2": ["flow"]}})
    desk.write("deploy", effect("deploy"))
    world.model.will(Use("flow", {"action": "run", "name": "deploy"}), propose(effect("x")), "no")
    await member.says("go")
    assert world.model.tool_results() == [
        "Error: Only the owner can start a flow file.",
        "Error: command steps need the shell tool, which is not available here",
    ]
    assert await world.run(views.listed) == []


async def test_a_step_cannot_start_flows_without_end(world, owner, desk):
    desk.write("again", {"prompt": "run again"})
    world.model.will(Use("flow", {"action": "run", "name": "again"}), "no")
    await owner.says("/flow run again")
    assert world.model.tool_results() == ["Error: A flow's step cannot start another flow."]
