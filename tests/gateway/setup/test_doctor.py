import json

import pytest

from tests.fakes.discord import FakeDiscord
from tests.fakes.model import Fail, Use
from tests.fakes.slack import FakeSlack


async def problems(world, *flags):
    result = await world.cli("doctor", "--json", *flags)
    found = [each for each in json.loads(result.out) if each["status"] != "ok"]
    assert all(each["fix"] for each in found)
    assert result.code == any(each["status"] == "error" for each in found)
    assert "-secret" not in result.out
    told = {}
    for each in found:
        told[each["id"]] = f"{told.get(each['id'], '')}{each['message']} {each['fix']}\n"
    return told


@pytest.mark.databases
async def test_a_healthy_running_gateway_has_no_findings(world):
    world.home.root.chmod(0o700)
    world.home.config.chmod(0o600)
    world.telegram.me["can_read_all_group_messages"] = True
    world.model.will(Use("ping", {}))
    assert await problems(world) == {}
    assert world.model.tools() == ["ping"]
    assert "Errors: 0. Warnings: 0." in (await world.cli("doctor", "--offline")).out
    assert len(world.model.requests) == 1


async def test_everything_that_is_wrong_is_named_at_once_with_its_fix(stopped):
    stopped.home.config.chmod(0o644)
    stopped.write("gateway.db", "not a database" * 100)
    stopped.write("workspace/HEARTBEAT.md", "tasks:\n- name: mail\n  prompt: Look.\n")
    stopped.write("workspace/SOUL.md", "x" * 30_000)
    stopped.write("flows/weekly.toml", "[[steps]\n")
    stopped.write("plugins/guard.py", "import no_such_module\n")
    stopped.telegram.webhook = "https://example.invalid/hook"
    stopped.model.will(Fail(401, "bad key model-secret"))
    async with FakeSlack() as slack, FakeDiscord() as discord:
        slack.scopes.remove("chat:write")
        discord.flags = 0
        stopped.connect("slack", slack)
        stopped.connect("discord", discord)
        stopped.configure(hooks={"enabled": ["boot-dm"]}, mcp={"x": {"command": "no-such-tool"}})
        found = await problems(stopped)
    for what, words in {
        "permissions": "chmod 600",
        "database": "gateway restore",
        "model default": "api_key",
        "channel telegram": "deleteWebhook",
        "channel slack": "chat:write",
        "channel discord": "Message Content",
        "workspace main": "no interval",
        "flow weekly": "TOML",
        "plugin guard": "no_such_module",
        "hook boot-dm": "boot-md",
        "mcp x": "PATH",
    }.items():
        assert words in found[what]
    assert "30,000" in found["workspace main"]
    assert stopped.home.database.read_text() == "not a database" * 100


async def test_no_config_or_a_broken_one_does_not_stop_it(fresh):
    assert "gateway init" in (await problems(fresh))["config"]
    assert not fresh.home.root.exists()
    fresh.write("gateway.db", "not a database" * 100)
    for text, words in (("timezone = Rome", "line 1"), ('timezon = "UTC"', "timezone")):
        fresh.write("config.toml", text)
        found = await problems(fresh)
        assert words in found["config"] and "damaged" in found["database"]
