"""The dashboard's API, who may call it, and the local channel's receipts."""

import aiohttp
import pytest
import sqlalchemy as sa

from gateway.store.tables import outbox
from gateway.web.api import api_of
from tests.gateway.web.conftest import BEARER, TOKEN
from tests.gateway.web.scene import fill
from tests.world import STRANGER


async def test_everything_with_data_needs_the_token_even_on_loopback(http, world):
    api = api_of(world.core)
    routes = [("GET", f"/api/{name}") for name in (*api.pages, "jobs/1", "chat")]
    routes += [("POST", f"/api/{name}") for name in (*api.form_actions, *api.slow_actions)]
    routes += [("POST", f"/api/{name.replace('/', '/1/')}") for name in api.row_actions]
    for method, path in [*routes, ("GET", "/metrics")]:
        assert (await http.call(method, path, {}, params={"token": TOKEN})).status == 401, path
    for wrong in ({"Authorization": "Bearer no"}, {"Sec-WebSocket-Protocol": "token.zz"}):
        assert (await http.call("GET", "/api/status", wrong)).status == 401

    front = await http.call("GET", "/", {})
    assert front.status == 200 and TOKEN not in await front.text()
    assert "default-src 'none'" in front.headers["Content-Security-Policy"]


async def test_host_and_origin_are_checked_but_not_for_probes_and_webhooks(http, stopped):
    settings = {"allowed_hosts": ["https://Bot.Example.org/"], "hooks_token": "hook-secret"}
    world = await stopped.start(http=settings)

    async def status(path="/api/status", **headers):
        return (await http.call("GET", path, BEARER | headers)).status

    for host in ("localhost:1", "[::1]:80", "192.0.2.7", "bot.example.org:8443"):
        assert await status(Host=host, Origin=f"http://{host}") == 200
    assert await status(Origin="https://bot.example.org") == 200  # The proxy rewrote Host.
    for host in ("other.example", "localhost.other.example", "["):
        assert (await status(Host=host), await status("/", Host=host)) == (403, 403)
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        assert await status(Origin=origin) == 403
    for foreign in ({"Origin": "https://other.example"}, {"Host": "other.example"}):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await http.attach(BEARER | foreign)

    await world.settle()
    proxied = {"Host": "other.example", "Authorization": "Bearer hook-secret"}
    assert (await http.call("GET", "/healthz", proxied)).status == 200
    assert (await http.call("GET", "/readyz", proxied)).status == 200
    assert (await http.call("POST", "/hooks/wake", proxied, json={"text": "hi"})).status == 202


@pytest.mark.databases
async def test_a_local_message_is_sent_only_once_a_client_has_shown_it(http, world):
    async def states():
        return [row.status for row in await world.rows(sa.select(outbox).order_by(outbox.c.id))]

    for _ in range(2):  # A browser that heard no answer sends the same key again.
        await http.post("chat/say", key="k", text="**one**")
    async with http.attach() as closes_unread:
        first = await closes_unread.receive_json()
    await world.settle()
    assert await states() == ["pending"]

    await world.restart()
    await world.advance(seconds=1)
    async with http.attach() as stuck:
        assert await stuck.receive_json() == first
        await stuck.send_bytes(b"another key")
        async with http.attach() as reader:
            assert await reader.receive_json() == first
            await reader.send_bytes(first["key"].encode())
            await reader.send_str("two")
            await reader.send_bytes((await reader.receive_json())["key"].encode())
            await world.settle()
    assert await states() == ["sent", "sent"]
    rows = (await http.get("history"))["rows"]
    assert [row["text"] for row in rows] == ["**one**", "echo: **one**", "two", "echo: two"]
    assert {"tag": "strong", "children": ["one"]} in rows[1]["tree"][0]["children"]


@pytest.mark.databases
async def test_each_page_shows_its_rows_and_each_button_acts(http, world, owner, member):
    await fill(world, http, "stretch")
    await http.post("jobs/add", at="every 10m", text="blink", name="Often")
    week = await http.get("timeline")
    kinds = [entry["kind"] for entry in week["entries"]]
    assert kinds == ["text", "follow-up", *["text"] * 6] and week["cut_at"] is None
    assert [entry["schedule"] for entry in week["often"]] == [
        "every 10 minutes",
        "every 30m",
    ]
    assert (await http.get("jobs?limit=1"))["more"]
    assert {row["origin"] for row in (await http.get("usage"))["rows"]} == {"chat", "flow"}

    (flow,) = (await http.get("flows?status=running"))["rows"]
    drawn = [(step["depth"], step["status"]) for step in flow["steps"]]
    assert drawn == [(0, "succeeded"), (0, "succeeded"), (1, "waiting"), (2, "pending")]
    owner.new_replies()
    await http.post("approvals/1/approve")
    assert owner.new_replies() == ["412 signups"]
    assert "not waiting" in (await http.post("approvals/1/deny"))["error"]
    await http.post("approvals/2/always")
    asked = await http.get("requests")
    assert (asked["rows"], len(asked["permits"])) == ([], 1)
    await http.post("permits/1/revoke")
    await http.post("pairing/approve", who=asked["pairing"][0]["code"])
    assert (await world.chat(STRANGER).says("hi"))[-1] == "echo: hi"
    assert await http.get("requests") == {"rows": [], "more": False, "pairing": [], "permits": []}

    (failed,) = (await http.get("deliveries"))["rows"]
    assert "blocked" in failed["why"]["summary"]
    await http.post(f"deliveries/{failed['id']}/retry")
    assert member.new_replies() == ["stretch"]

    await http.post("commitments/1/snooze")
    assert (await http.get("commitments"))["rows"][0]["status"] == "snoozed"
    await http.post("commitments/1/dismiss")
    assert (await http.get("commitments?all=1"))["rows"][0]["status"] == "dismissed"

    await world.cli("tasks", "flow", "run", "weekly")
    (waiting,) = (await http.get("tasks?status=running"))["rows"]
    await http.post(f"tasks/{waiting['id']}/cancel")
    assert (await http.get(f"tasks/{waiting['id']}"))["status"] == "cancelled"


async def test_bad_input_is_refused_in_words(http, world):
    for path, words in {
        "jobs?limit=0": "from 1 to",
        "jobs?limit=²": "from 1 to",
        "tasks?status=done": "one of queued",
        "jobs/7": "no job 7",
        "flows/999999999999999": "no flow",
        "preview?at=in+1h&tz=Europe/Roma": "did you mean Europe/Rome",
        "preview?at=in+1h&to=telegarm:1": "no channel",
        "nothing": "no such page",
    }.items():
        assert words in (await (await http.call("GET", f"/api/{path}")).json())["error"]
    for fields, words in [
        ({"at": "in 1h", "text": " "}, "Say when"),
        ({"at": "in 1h", "text": 5}, "strings"),
        ({"at": "in 1h", "text": "x", "if_changed": "ls"}, "no field"),
        ({"at": "2020-01-01T09:00", "text": "x"}, "in the past"),
    ]:
        assert words in (await http.post("jobs/add", **fields))["error"]
    assert (await http.call("POST", "/api/jobs/add", data=b"\xff")).status == 400
    assert (await http.get("jobs?all=1"))["rows"] == []


@pytest.mark.databases
async def test_people_sessions_watches_and_repeats(http, world, member):
    await member.says("my cats are asleep")
    for _ in range(2):
        once = BEARER | {"Idempotency-Key": "k"}
        await http.call("POST", "/api/jobs/add", once, json={"at": "in 1h", "text": '"watch":'})
    assert len((await http.get("jobs"))["rows"]) == 1
    assert (await http.get("watches"))["rows"] == []
    assert "command line" in (await http.post("jobs/1/edit", watch="command:ls"))["error"]
    (found,) = (await http.post("conversations/search", words="cat"))["rows"]
    assert found["whose"] == (await http.get("usage"))["spenders"][0]["name"]
    world.write("spaces/main/person+telegram+2/memory/pets.md", "- The vet is Dr Rossi")
    (note,) = (await http.post("conversations/search", words="vets"))["rows"]
    assert (note["file"], note["whose"]) == ("memory/pets.md", found["whose"])
    assert not (await http.post("conversations/search", words="vets", space="main/owner"))["rows"]
    session = await http.get(f"session?session={found['session'].replace('#', '%23')}")
    assert session["rows"][0]["said"][0]["text"] == "my cats are asleep"
    await http.post("pairing/revoke", who="telegram:2")
    listed = [(row["name"], row["access"]) for row in (await http.get("people"))["rows"]]
    assert listed == [("You", "owner"), ("User2", "banned"), ("telegram:3", "member")]
    assert (await world.cli("pairing", "reset", "telegram:2")).code == 0
    assert await member.says("hi") == ["echo: hi"]
    assert "Choose" in (await http.post("workspace/save", name="config.toml", text=""))["error"]
