"""The examples in docs/flows.md, run as they are written."""

import asyncio
import re
import shlex
import sys
from datetime import timedelta

import pytest

from automation.process import tethered
from automation.tasks.ledger import OPEN
from tests.automation.flows.conftest import PAGE, effect, save_examples
from tests.automation.test_process import is_alive, written
from tests.fakes.server import until
from tests.fakes.slack import FakeSlack
from tests.world import ROOT

REPORT = "Three people signed up."

# The real `gateway run`, four times, each killing itself the moment that a step's end is committed.
# They are forked, so that the libraries are imported once.
DIES_AFTER_EACH_STEP = """
import os, sys
import channels.slack.adapter, channels.telegram.adapter
import gateway.app, gateway.agent.models.openai, gateway.web.server
from automation.flows.engine import Engine
from gateway.cli.main import main

advance = Engine.advance
def advance_and_die(self, tx, flow):
    tx.after(lambda: os.kill(os.getpid(), 9))
    advance(self, tx, flow)
Engine.advance = advance_and_die
sys.argv[1:] = ["run"]
for _ in range(4):
    if not os.fork():
        main()
    assert os.waitstatus_to_exitcode(os.wait()[1]) == -9
"""


@pytest.fixture
async def slack(stopped, desk):
    async with FakeSlack(stopped.clock.now) as slack:
        stopped.connect("slack", slack)
        save_examples(stopped)
        desk.path("signups.txt").write_text("ana\nbo\ncy\n")
        with desk.path("numbers.sh").open("a") as script:
            script.write("echo gather >> effects\n")
        stopped.model.default = REPORT
        yield slack
        await stopped.close()


def assert_each_effect_happened_once(world, owner, desk, slack):
    assert desk.effects() == ["gather"]
    assert len(world.model.requests) == 1
    assert re.search(r"signups: +3", world.model.seen())
    assert (
        sum(shown.text.endswith(f"Post this to Slack?\n\n{REPORT}") for shown in owner.shown) == 1
    )
    assert [(slack.address(shown.chat), shown.text) for shown in slack.shown] == [("C01", REPORT)]


@pytest.mark.databases
async def test_the_weekly_report_with_a_restart_after_every_step(stopped, owner, desk, slack):
    world = stopped

    async def restart(**options):
        await world.restart(settle=False, **options)
        lanes = world.core.lanes
        # Before the commit, because a chore may find the next step as soon as it is stored.
        world.core.ledger.changed.add(
            lambda _, task: task.kind == "flow" and task.status not in OPEN and lanes.close()
        )
        await world.settle()

    schedule = re.search(r"^\$ gateway (cron add .*--flow weekly.*)", PAGE, re.MULTILINE)[1]
    assert (await world.cli(*shlex.split(schedule))).code == 0
    await restart(down_for=timedelta(days=4, hours=5))
    await world.advance(hours=1)  # Friday, 16:00
    assert await desk.states() == ("running", ["succeeded", "queued", "pending", "pending"])
    await restart()
    assert await desk.states() == ("running", ["succeeded", "succeeded", "queued", "pending"])
    await restart()
    await restart(down_for=timedelta(days=2, hours=17))  # Monday, 9:00
    drawing = re.search(r"\$ gateway tasks flow show 1\n(.*?)```", PAGE, re.DOTALL)[1]
    assert (await world.cli("tasks", "flow", "show", "1")).out.startswith(drawing)

    assert (await owner.presses("Approve"))[-1] == "Approved."
    assert slack.shown == []
    await restart()
    await restart()
    assert await desk.states() == ("succeeded", ["succeeded"] * 4)
    assert_each_effect_happened_once(world, owner, desk, slack)


async def test_the_weekly_report_with_kill_9_after_every_step(stopped, owner, desk, slack):
    world = stopped
    await world.cli("tasks", "flow", "run", "weekly", "--to", "telegram:1")
    env = {"GATEWAY_HOME": str(world.home.root), "PYTHONPATH": str(ROOT), "PATH": "/usr/bin:/bin"}
    gateways = await asyncio.create_subprocess_exec(
        sys.executable, "-c", DIES_AFTER_EACH_STEP, env=env, start_new_session=True
    )
    with tethered(gateways.pid):
        question = (await until(lambda: owner.shown, 60))[0]
        world.telegram.press(question, owner.user, question.buttons["Approve"])
        assert await asyncio.wait_for(gateways.wait(), 60) == 0
    assert (await world.cli("tasks", "flow", "show", "1", "--json")).json["status"] == "succeeded"
    assert_each_effect_happened_once(world, owner, desk, slack)


async def test_kill_9_in_the_middle_of_a_command(stopped, owner, desk):
    desk.write("pay", effect("pay", "test -e pid || { sleep 60 & echo $! > pid; wait; }"))
    await stopped.cli("tasks", "flow", "run", "pay")
    gateway = await stopped.spawn("run")
    pid = await written(desk.path("pid"))
    gateway.kill()
    await gateway.wait()
    await until(lambda: not is_alive(pid))

    await stopped.restart()
    [notice] = owner.new_replies()
    assert notice.startswith("Flow 1 (pay) stopped: step pay was lost: the gateway stopped while")
    assert desk.effects() == ["pay"]
    assert await owner.says("hello") == ["echo: hello"]
    await owner.presses("Retry")
    assert (await desk.states(), desk.effects()) == (("succeeded", ["succeeded"]), ["pay", "pay"])
