"""Flows that webhooks start or wake, and flows that mirror jobs."""

import re
import shlex
from datetime import timedelta

import aiohttp
import pytest

from tests.automation.flows.conftest import PAGE, save_examples

pytestmark = pytest.mark.databases

SECRET = "webhook-secret"


async def call(world, name, **payload):
    url, headers = f"{world.core.node.url}/hooks/{name}", {"Authorization": f"Bearer {SECRET}"}
    async with aiohttp.request("POST", url, json=payload, headers=headers) as response:
        assert response.status == 202


async def test_a_call_that_comes_before_its_wait_is_kept(stopped, owner, desk):
    save_examples(stopped)
    desk.path("start-build.sh").write_text(
        'until test -e go; do sleep 0.01; done; echo "b$FLOW_ID"'
    )
    world = await stopped.start(webhooks={"ci": {"secret": SECRET}})
    await call(world, "ci", build="b1", result="from before the flow")
    owner.types("/flow run release")
    await owner.next_replies()
    await call(world, "ci", zen="a ping")
    await call(world, "ci", build="b0", result="another's")
    await call(world, "ci", build="b1", result="*green* {{ 1 + 1 }}")
    desk.path("go").touch()
    await world.settle()
    assert owner.new_replies() == ["Build b1: *green* {{ 1 + 1 }}"]

    await owner.says("/flow run release")
    await owner.says("/flow run release")
    await world.restart()
    await call(world, "ci", build="b3", result="red")
    await world.advance(hours=2)
    assert owner.new_replies() == [
        "Build b3: red",
        "Flow 2 (release) stopped: step built timed out: no matching call to /hooks/ci came in 2h.",
    ]


async def test_a_webhooks_text_makes_later_prompts_untrusted(stopped, owner, desk):
    stopped.write("workspace/MEMORY.md", "The safe's code is 4711.")
    desk.write("triage", {"prompt": "Triage {{ input.title }}", "tools": ["shell"]})
    desk.write("unnamed", {"prompt": "Sort {{ input.title }}"})
    desk.write(
        "twice",
        {"prompt": "before"},
        {"id": "a", "wait": "webhook:ci"},
        {"id": "b", "wait": "webhook:ci"},
        {"prompt": "Compare {{ steps.a.output.n }} and {{ steps.b.output.n }}"},
    )
    hooks = {"ci": {"secret": SECRET}, "issue": {"secret": SECRET, "flow": "triage"}}
    hooks["granted"] = {"secret": SECRET, "flow": "unnamed", "tools": ["schedule"]}
    world = await stopped.start(webhooks=hooks)
    await owner.says("/flow run twice")
    assert "4711" in world.model.seen() and world.model.tools()

    for hook, payloads, expected in [
        ("ci", [{"n": 1}, {"n": 2}], "Compare 1 and 2"),
        ("issue", [{"title": "a bug"}], "Triage a bug"),
        ("granted", [{"title": "a bug"}], "Sort a bug"),
    ]:
        for payload in payloads:
            await call(world, hook, **payload)
            await world.settle()
        assert expected in world.model.seen() and "came from outside" in world.model.seen()
        assert "4711" not in world.model.seen() and world.model.tools() == []


async def test_three_jobs_show_as_one_routine(world, owner, desk):
    for line in re.findall(r"^\$ gateway (cron add .*--mirror.*)", PAGE, re.MULTILINE):
        assert (await world.cli(*shlex.split(line))).code == 0
    await world.restart(down_for=timedelta(hours=20, minutes=59))
    await world.advance(minutes=21)
    assert len(owner.new_replies()) == 3
    assert await desk.states() == ("succeeded", ["succeeded"] * 3)
    assert "Take your keys" in (await owner.says("/flow show 1"))[0]

    held = world.model.hold()
    await world.restart(down_for=timedelta(hours=23, minutes=40), settle=False)
    await held.reached.wait()
    assert await owner.says("/flow cancel 2") == ["Cancelled flow 2."]
    await world.restart()
    await world.advance(minutes=20)
    assert (owner.new_replies(), (await desk.states(2))[0]) == ([], "cancelled")

    await world.restart(down_for=timedelta(hours=23, minutes=39))
    await world.advance(minutes=21)
    assert len(owner.new_replies()) == 3
    assert (await desk.states(3))[0] == "succeeded"
