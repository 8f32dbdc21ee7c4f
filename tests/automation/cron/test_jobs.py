import asyncio
import hmac
import json
from contextlib import nullcontext
from datetime import timedelta
from itertools import chain

import pytest
from aiohttp import web

from automation.refusal import Refusal
from gateway.features.jobs.form import JobForm
from tests.fakes.model import Fail, Use
from tests.fakes.server import Server, until
from tests.world import MEMBER, World

pytestmark = pytest.mark.databases

REFUSED = Fail(401, "bad key")


async def add(world, *options):
    return (await world.cli("cron", "add", *options, "--json")).json


async def outcomes(world, job=1):
    runs = (await world.cli("cron", "runs", str(job), "--json")).json
    return [run["status"] for run in reversed(runs)]


async def jump(world, **span):
    """Move the clock without waiting for work that is held."""
    end = world.clock.time + timedelta(**span).total_seconds()
    while world.clock.ring_next(end):
        pass
    world.clock.time = end


async def test_the_commands_work_with_the_gateway_stopped(stopped, member):
    world = stopped
    job = await add(world, "--at", "2027-01-04T12:00", "--text", "hi", "--to", f"telegram:{MEMBER}")
    assert job["next_run"] == "2027-01-04T12:00:00+01:00"
    assert (job["status"], job["to"], job["text"], job["prompt"]) == (
        "active",
        "telegram:2",
        "hi",
        None,
    )
    await add(world, "--cron", "0 9 * * MON", "--tz", "America/New_York", "--prompt", "plan")
    edited = (
        await world.cli("cron", "edit", "2", "--tz", "Tokyo", "--name", "Plan", "--json")
    ).json
    assert (edited["next_run"], edited["name"]) == ("2027-01-11T09:00:00+09:00", "Plan")
    assert (await world.cli("cron", "pause", "1", "--json")).json["next_run"] is None
    assert [j["id"] for j in (await world.cli("cron", "list", "--json")).json] == [2, 1]
    await world.cli("cron", "remove", "2")
    assert "Plan" not in (await world.cli("cron", "list")).out
    assert (await world.cli("cron", "show", "2", "--json")).json["status"] == "removed"
    preview = await world.cli(
        "cron", "next", "0 9 13 * fri", "--from", "2027-01-09", "--count", "2"
    )
    assert preview.out.split() == ["2027-01-13T09:00:00+01:00", "2027-01-15T09:00:00+01:00"]
    for start in ("9999-12-31", "1000-01-01"):
        assert "100 years" in (await world.cli("cron", "next", "@daily", "--from", start)).err
    to_the_end = await world.cli("cron", "next", "every 36000 days", "--count", "999")
    assert to_the_end.out.split()[-1][:4] > "8900"

    await world.start()
    await world.advance(hours=3)
    assert member.new_replies() == []
    await world.cli("cron", "resume", "1")
    assert member.new_replies() == ["Reminder: hi\n(late: due today at 12:00 (4 Jan, Europe/Rome))"]
    again = (await world.cli("cron", "run", "1", "--json")).json
    assert (again["due"], member.new_replies()) == (None, ["Reminder: hi"])


async def test_bad_input_is_named_and_stores_nothing(stopped):
    for code, words, options in [
        (2, "exactly one of --at", "--text x"),
        (2, "exactly one of --text", "--at 1h --text x --prompt y"),
        (1, "past", "--at 2020-01-01T00:00Z --text x"),
        (1, "telegram", "--at 1h --text x --to telegran:1"),
        (1, "not an address", "--at 1h --text x --to 111"),
        (1, "no model 'big'", "--at 1h --prompt x --model big"),
        (1, "no tool 'shel'", "--at 1h --prompt x --tools shel"),
        (1, "takes 'model'", "--at 1h --text x --model default"),
        (1, "http", "--at 1h --text x --webhook ftp://localhost"),
        (1, "Program: gone", "--at 1h --order gone"),
        (1, "gone", "--at 1h --flow gone"),
        (1, "main session is private", "--at 1h --prompt x --session main --to telegram:-5"),
    ]:
        result = await stopped.cli("cron", "add", *options.split())
        assert (result.code, words in result.err) == (code, True), result.err
    assert (await stopped.cli("cron", "show", "9" * 30)).code == 1
    assert (await stopped.cli("cron", "list", "--all", "--json")).json == []


async def test_an_empty_value_clears_an_option(stopped):
    plain = await add(stopped, "--cron", "@daily", "--prompt", "x", "--to", "telegram:-5")
    options = {"--space": "local:me", "--tz": "Tokyo", "--name": "n", "--timeout": "9"}
    options["--mirror"] = "not UTF-8: \udcff"
    edited = await stopped.cli("cron", "edit", "1", *chain(*options.items()), "--json")
    assert (edited.json["space"], edited.json["timezone"]) == ("main/owner", "Asia/Tokyo")
    cleared = await stopped.cli("cron", "edit", "1", *(f"{key}=" for key in options), "--json")
    assert cleared.json == plain
    assert (await stopped.cli("cron", "edit", "1", "--to=", "--json")).json["space"] == "main/owner"


async def test_each_kind_of_session_sees_what_it_should(world, owner, member):
    await owner.says("my-own-words")
    await member.says("member-words")
    seen = {}
    for session, to in [("isolated", 1), ("main", 1), ("current", 2), ("log", 1), ("log", 2)]:
        options = ("--session", session, "--to", f"telegram:{to}")
        job = await add(world, "--every", "1h", "--prompt", "report", *options)
        world.model.will(f"first-{to}-{session}", "NO_REPLY")
        for _ in range(2):
            await world.cli("cron", "run", str(job["id"]))
        words = ("my-own-words", "member-words", f"first-{to}-{session}", "first-1-log")
        seen[session, to] = [word in world.model.seen() for word in words]
    assert seen == {
        ("isolated", 1): [False, False, False, False],
        ("main", 1): [True, False, True, False],
        ("current", 2): [False, True, True, False],
        ("log", 1): [False, False, True, True],
        ("log", 2): [False, False, True, False],
    }
    assert owner.new_replies() == ["first-1-isolated", "first-1-main", "first-1-log"]
    assert await outcomes(world) == ["delivered", "skipped"]


async def test_a_scheduled_turn_makes_jobs_only_if_allowed_and_with_its_own_tools(world):
    more = Use("schedule", {"action": "add", "when": "in 1h", "prompt": "again"})
    await add(world, "--at", "1m", "--prompt", "go")
    await add(world, "--at", "2m", "--prompt", "go", "--may-schedule", "--tools", "schedule")
    world.model.will(more, "ok", more, "ok")
    await world.advance(minutes=1)
    assert "may not create" in world.model.tool_results()[0]
    await world.advance(minutes=1)
    [made] = (await world.cli("cron", "list", "--json")).json
    assert (made["tools"], made["may_schedule"]) == (["schedule"], False)


async def test_a_watcher_calls_the_model_only_for_a_change(world, owner):
    world.write("workspace/price", "10")
    await add(world, "--every", "1h", "--if-changed", "cat price", "--prompt", "comment")
    await world.advance(hours=3)
    assert world.model.requests == []
    world.write("workspace/price", "12")
    world.model.will(REFUSED, "It rose.")
    await world.advance(hours=3)
    assert "12" in world.model.seen()
    assert owner.new_replies()[1:] == ["It rose.", "Job 1 (comment) works again."]
    assert await outcomes(world) == ["failed", "delivered"]


async def test_an_order_runs_with_its_tools_and_fails_visibly_once_it_is_gone(world, owner):
    world.write("workspace/AGENTS.md", "## Program: Inbox\nSort the mail.\ntools: schedule\n")
    await add(world, "--every", "1h", "--order", "inbox")
    world.model.will("Sorted.")
    await world.advance(hours=1)
    assert (owner.new_replies(), world.model.tools()) == (["Sorted."], ["schedule"])
    world.write("workspace/AGENTS.md", "Nothing.")
    await world.advance(hours=1)
    assert "failed: There is no '## Program: inbox'" in owner.new_replies()[0]


async def test_a_system_event_reaches_the_main_session(world, owner):
    await add(world, "--at", "1m", "--system-event", "backup-done", "--wake", "next-heartbeat")
    await world.advance(minutes=2)
    assert world.model.requests == []
    await owner.says("anything new?")
    assert "backup-done" in world.model.seen()
    await add(world, "--at", "1m", "--system-event", "disk-full")
    await world.advance(minutes=2)
    assert "disk-full" in world.model.seen()
    assert await outcomes(world, 2) == ["delivered"]


async def test_a_flow_job_lasts_as_long_as_its_flow_and_jobs_can_be_mirrored(world, owner):
    steps = '[[steps]]\nid = "nap"\nwait = "90m"\n[[steps]]\nid = "say"\nsend = "awake"\n'
    world.write("flows/nap.toml", steps)
    await add(world, "--every", "1h", "--flow", "nap")
    for text in ("one", "two"):
        await add(world, "--at", "5m", "--text", text, "--mirror", "morning")
    await world.advance(hours=3)
    assert owner.new_replies() == ["Reminder: one", "Reminder: two", "awake"]
    assert await outcomes(world) == ["delivered", "skipped", "running"]
    flows = (await world.cli("tasks", "flow", "list", "--json")).json
    assert [(flow["name"], flow["status"]) for flow in flows][-1] == ("morning", "succeeded")


async def test_failures_are_retried_told_once_and_end_in_a_pause(stopped, owner):
    world = await stopped.start(cron={"pause_after": 3})
    await add(world, "--every", "1h", "--prompt", "news")
    world.model.default = Fail(503)
    await world.advance(hours=1, seconds=10)
    assert "next try in 30s" in (await world.cli("why", "1")).out
    world.model.default = "Calm."
    await world.advance(minutes=1)
    assert owner.new_replies() == ["Calm."]

    world.model.will(REFUSED, REFUSED)
    await world.advance(hours=3)
    failure, *rest = owner.new_replies()
    assert failure.startswith("Job 1 (news) failed")
    assert rest == ["Calm.", "Job 1 (news) works again."]
    world.model.default = REFUSED
    await world.advance(hours=9)
    _, paused = owner.new_replies()
    assert "is paused, because it failed 3 times" in paused
    assert "next due" in (await owner.says("/reminders resume 1"))[0]


async def test_a_slow_job_overlaps_with_nothing_and_delays_nothing(world, owner):
    await add(world, "--every", "1m", "--prompt", "think", "--session", "current")
    await add(world, "--at", "2m", "--text", "tea")
    held = world.model.hold("thought")
    await jump(world, minutes=1)
    await held.reached.wait()
    await jump(world, minutes=1)
    assert await owner.next_replies() == ["Reminder: tea"]
    held.release()
    await world.settle()
    assert await outcomes(world) == ["delivered", "skipped"]


async def test_after_downtime_a_job_runs_once_and_the_rest_are_missed(world, owner):
    await add(world, "--every", "1h", "--text", "hourly")
    await add(world, "--every", "1s", "--text", "often")
    await world.restart(down_for=timedelta(hours=4, minutes=30))
    assert sorted(owner.new_replies()) == [
        "Reminder: hourly\n(late: due today at 14:00 (4 Jan, Europe/Rome))",
        "Reminder: often",
    ]
    assert await outcomes(world) == ["missed"] * 3 + ["delivered"]
    assert "also for 16,149 later runs" in (await world.cli("why", "2")).out


async def test_schedulers_that_race_claim_each_occurrence_once(world):
    core = world.core
    forms = [JobForm(at="1m", text="now", to=f"telegram:{chat}") for chat in range(100, 220)]
    await world.run(lambda tx: [form.save(tx, core, core.jobs, core.flows) for form in forms])
    world.clock.time += 60
    await asyncio.gather(*(core.store.run(core.scheduler.tick) for _ in range(3)))
    await world.advance(seconds=1)
    assert sorted(int(shown.chat) for shown in world.telegram.shown) == list(range(100, 220))


async def test_a_second_gateway_does_not_run_a_slow_one_off_again(world, owner, database):
    await add(world, "--at", "1m", "--prompt", "think")
    held = world.model.hold("thought")
    await jump(world, minutes=1)
    await held.reached.wait()
    second = World(world.home.root.parent, world.model, world.telegram, database)
    second.clock.time = world.clock.time
    with nullcontext() if database else pytest.raises(Refusal, match="already running"):
        await second.start()
        await second.settle()
    await second.close()
    held.release()
    await world.settle()
    assert (owner.new_replies(), len(world.model.requests)) == (["thought"], 1)


async def test_a_gone_thread_is_told_to_the_creator_alone(world, member):
    topic = world.chat("-5", MEMBER, thread="42")
    await topic.says("/remind every 1h private matter")
    world.telegram.fail(400, "Bad Request: message thread not found")
    await world.advance(hours=3)
    [notice] = member.new_replies()
    assert "private matter" in notice and "It is paused" in notice
    assert world.chat("-5").shown == topic.new_replies() == []


class Receiver(Server):
    def __init__(self, *statuses):
        self.statuses, self.posts = list(statuses), []

    async def handle(self, request):
        self.posts.append((request.headers, await request.read()))
        return web.Response(status=self.statuses.pop(0))


async def test_output_to_a_webhook_is_signed_and_only_the_send_is_retried(stopped, owner):
    world = await stopped.start(cron={"webhook_secret": "signing-secret"})
    async with Receiver(503, 200, 404) as receiver:
        await add(
            world, "--every", "1h", "--prompt", "sum", "--webhook", f"{receiver.url}/key-in-url"
        )
        world.model.will('It is "4".')
        await world.advance(hours=1, minutes=1)
        (first, _), (headers, body) = await until(lambda: receiver.posts)
        digest = hmac.new(b"signing-secret", body, "sha256").hexdigest()
        assert headers["X-Hub-Signature-256"] == f"sha256={digest}"
        assert headers["Idempotency-Key"] == first["Idempotency-Key"]
        assert (json.loads(body)["text"], len(world.model.requests)) == ('It is "4".', 1)
        assert owner.new_replies() == []
        await world.advance(hours=1)
    assert "the webhook answered 404" in owner.new_replies()[0]
    assert "key-in-url" not in (await owner.says("/why"))[0]


async def test_snooze_passes_over_text_that_went_to_a_webhook(world, owner):
    async with Receiver(200) as receiver:
        await owner.says("/remind in 1m stretch")
        await add(world, "--at", "2m", "--text", "ping", "--webhook", receiver.url)
        await world.advance(minutes=2)
    assert (await owner.says("/snooze"))[-1].endswith(": stretch")
