import hmac
import io
import json

import aiohttp
import pytest

from automation.refusal import Refusal

TOKEN, SECRET = "hooks-token", "github-secret"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


async def post(world, path, body, headers=BEARER):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    url = f"{world.core.node.url}/hooks/{path}"
    async with aiohttp.request("POST", url, data=io.BytesIO(data), headers=headers) as response:
        answer = response.status, await response.json()
    await world.settle()
    return answer


async def signed(world, name, payload, **headers):
    body = json.dumps(payload).encode()
    headers["X-Hub-Signature-256"] = (
        f"sha256={hmac.new(SECRET.encode(), body, 'sha256').hexdigest()}"
    )
    return await post(world, name, body, headers)


async def test_bad_calls_get_their_status_and_start_nothing(stopped):
    world = await stopped.start()
    assert (await post(world, "agent", {"message": "x"}))[0] == 404
    await world.restart(http={"hooks_token": TOKEN}, webhooks={"wake": {"per_minute": 2}})
    ask = {"message": "x"}
    for status, path, body, headers in [
        (401, "agent", ask, {}),
        (401, f"agent?token={TOKEN}", ask, {}),
        (401, "agent", ask, {"Authorization": "Bearer wröng"}),
        (401, "agent", ask, {"X-Hub-Signature-256": "sha256=00"}),
        (400, "agent", b"{", BEARER),
        (400, "agent", [ask], BEARER),
        (400, "agent", {"message": " "}, BEARER),
        (400, "agent", ask | {"model": "other"}, BEARER),
        (400, "agent", ask | {"agentId": "other"}, BEARER),
        (400, "agent", ask | {"channel": "slack"}, BEARER),
        (400, "agent", ask | {"channel": "webhook", "to": "x"}, BEARER),
        (413, "agent", {"message": "x" * (1 << 20)}, BEARER),
        (400, "wake", {"text": "x", "mode": "soon"}, BEARER),
        (400, "wake", {"text": ""}, BEARER),
        (429, "wake", {"text": "x"}, BEARER),
    ]:
        assert (await post(world, path, body, headers))[0] == status, (path, headers)
    assert [(await post(world, "agent", ask, {}))[0] for _ in range(17)][-2:] == [401, 429]
    assert world.model.requests == (await world.cli("tasks", "list", "--json")).json == []
    assert (await post(world, "agent", ask))[0] == 202


@pytest.mark.databases
async def test_an_agent_call_runs_once_without_tools_or_memory(stopped, owner):
    stopped.write("workspace/MEMORY.md", "my-pin-is-1234")
    world = await stopped.start(http={"hooks_token": TOKEN})
    topic = world.chat("-5", thread="42")
    call = {"message": "New mail", "name": "Mail", "channel": "telegram", "to": "-5:topic:42"}
    once = BEARER | {"Idempotency-Key": "a"}
    world.model.default = "You have mail."
    assert await post(world, "agent", call | {"wakeMode": "now"}, once) == (
        202,
        {"ok": True, "task": 1},
    )
    await world.restart()
    assert await post(world, "agent", call, once) == (202, {"ok": True, "duplicate": True})
    assert await post(world, "agent", {}, once) == (202, {"ok": True, "duplicate": True})
    assert topic.new_replies() == ["You have mail."]

    await post(world, "agent", {"message": "x", "to": 1, "timeoutSeconds": "30", "model": "a/fake"})
    assert owner.new_replies() == ["You have mail."]
    assert "untrusted" in world.model.seen() and "my-pin" not in world.model.seen()
    assert world.model.tools() == []
    await world.restart(webhooks={"agent": {"tools": ["schedule"], "memory": True}})
    await post(world, "agent", {"message": "x", "deliver": False}, {"x-openclaw-token": TOKEN})
    assert "my-pin" in world.model.seen() and world.model.tools() == ["schedule"]
    assert owner.new_replies() == []

    assert (await post(world, "wake", {"text": "door-opened"}))[0] == 202
    assert "door-opened" in world.model.seen()


async def test_named_webhooks_keep_the_payload_as_data(stopped, owner, member):
    steps = (
        '[[steps]]\nid = "ci"\nwait = "webhook:done"\n'
        '[[steps]]\nid = "say"\nsend = "{{ input.tag }} shipped"\n'
    )
    stopped.write("flows/ship.toml", steps)
    hooks = {
        "push": {
            "to": "telegram:2",
            "text": "{% if payload.m is defined %}**Push:** {{ payload.m }}{% endif %}",
        },
        "issue": {"prompt": "Triage {{ payload.title }}"},
        "release": {"flow": "ship"},
        "done": {},
    }
    world = await stopped.start(
        webhooks={name: hook | {"secret": SECRET} for name, hook in hooks.items()}
    )
    odd = "{{ 7*7 }} [x](http://localhost) *y*"
    for delivery in ("1", "1"):
        assert (await signed(world, "push", {"m": odd}, **{"X-GitHub-Delivery": delivery}))[
            0
        ] == 202
    assert await signed(world, "push", {"zen": "ping"}) == (202, {"ok": True})
    assert member.new_replies() == [f"Push: {odd}"]

    await signed(world, "issue", {"title": "{{ 7*7 }}"})
    assert owner.new_replies() == ["echo: Triage {{ 7*7 }}"]
    await signed(world, "release", {"tag": "v2"})
    assert owner.new_replies() == []
    await signed(world, "done", {})
    assert owner.new_replies() == ["v2 shipped"]


async def test_a_webhook_that_could_not_work_is_refused_at_start(stopped):
    for words, hook in [
        ("give it a secret", {"text": "x"}),
        ("'paylod' is not defined", {"secret": SECRET, "text": "{{ paylod }}"}),
        ("no channel 'slack'", {"text": "x", "to": "slack:C1"}),
    ]:
        with pytest.raises(Refusal, match=f"webhooks.ci: .*{words}"):
            await stopped.start(webhooks={"ci": hook})
