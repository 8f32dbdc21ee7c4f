"""Benchmarks whose size is the work to do, so ten times the size may cost ten times as much."""

import asyncio
import json
import time
from functools import partial

import sqlalchemy as sa

from automation.cron.tables import DUE, jobs, occurrences
from automation.heartbeat.tables import CHORE, Result
from automation.heartbeat.tables import heartbeats as heartbeat_rows
from automation.watches.tables import watches
from automation.when.schedule import Schedule
from channels.contract import Address
from gateway.bus.leases import RENEW_SECONDS
from gateway.sessions import conversations, transcript
from tests.benchmarks import rows
from tests.benchmarks.rig import PATIENCE, TOKEN, benchmark, people
from tests.fakes.feeds import Publisher, rss
from tests.fakes.model import Use
from tests.fakes.platforms import NAMES
from tests.gateway.tools.helpers import Site
from tests.world import MEMBER, OWNER

NOTICE = 1.5  # seconds in which a running gateway sees new rows
CALLERS = 20

MARKDOWN = """\
## A heading

Some **bold**, *slanted* and `fixed` words, with [a link](https://example.org/page) & a <tag>.
Then comes a longer sentence, which has no marks at all, as most of an answer has none.

- a point
  1. and one below it

> A quotation.

```python
print("code")
```

| name | count |
|---|---|
| ferns | 3 |

"""


async def _every_platform(rig):
    platforms = {name.title(): await rig.add_platform(name) for name in NAMES}
    await rig.ready()
    for platform in platforms.values():
        await rig.ask("**warm**", "warm", [MEMBER], platform)
    return platforms.items()


@benchmark(50)
async def matrix(rig, size):
    platform = await rig.add_platform("matrix")
    rig.configure(channels={"matrix": {"allow_from": ["*"]}})
    await rig.ready()
    await rig.ask("join", "echo: join", people(size), platform)
    await rig.time("N plain direct chats", rig.ask, "hi", "echo: hi", people(size), platform)


@benchmark(100)
async def turns(rig, size):
    for name, platform in await _every_platform(rig):
        await rig.time(f"{name}: N chats", rig.ask, "hi", "echo: hi", people(size), platform)

    async def in_the_dashboard():
        async with asyncio.timeout(PATIENCE), rig.http.ws_connect("/api/chat") as socket:
            for number in range(size // 10):
                await socket.send_str(f"hi {number}")
                answer = await socket.receive_json()
                assert answer["text"] == f"echo: hi {number}"
                await socket.send_bytes(answer["key"].encode())

    await rig.time("HTTP: N/10 turns in a row", in_the_dashboard)


@benchmark(50)
async def tools(rig, size):
    await rig.ready()

    def answer(request):
        results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
        write = Use("write_file", {"path": "note.txt", "content": "ferns"})
        calls = [write, Use("read_file", {"path": "note.txt"})]
        return calls[len(results)] if len(results) < len(calls) else f"It says {results[-1]}"

    rig.model.default = answer
    await rig.time("chat: N turns of two calls", rig.ask, "note it", "ferns", people(size))
    await rig.time("CLI: one turn of two calls", rig.command, "agent note", "ferns")


@benchmark(200)
async def history(rig, size):
    def converse(tx, core):
        for user, messages in (("5", 20), ("6", size)):
            chat = conversations.ensure(
                tx, core.directory.origin_for(tx, Address("telegram", user))
            )
            for number in range(messages // 2):
                transcript.append(tx, chat, rows.exchange(number))

    rig.commit(converse)
    await rig.ready()
    await rig.time("chat: a turn after 20 messages", rig.ask, "hi", "echo", ["5"], repeat=5)
    await rig.time("chat: first turn after N messages", rig.ask, "hi", "echo", ["6"])
    await rig.time("chat: a later turn", rig.ask, "hi", "echo", ["6"], repeat=10)
    assert len(rig.model.requests[-1]["messages"]) > size
    await rig.time("CLI: sessions show", rig.command, "sessions show telegram:6", "Question 0?")


@benchmark(10)
async def markdown(rig, size):
    platforms = await _every_platform(rig)
    rig.model.default = text = MARKDOWN * (size * 1000 // len(MARKDOWN) - 1) + "The end."
    for name, platform in platforms:
        await rig.time(f"{name}: an N KB answer", rig.ask, "go", "The end.", [MEMBER], platform)
        assert sum(s.text.count("A quotation.") for s in platform.shown) == text.count("> A")
    send = partial(rig.command, f"send --to telegram:{OWNER} -", stdin=text)
    await rig.time("CLI: send N KB", rig.shows, send, "The end.")


async def _falling_due(rig, size, table, chore, columns):
    """Store a row for each of `size` chats, and return at the moment when all are due."""

    def store(tx, core):
        due = tx.now + NOTICE
        rows.fill(tx, table, 1, size, **rows.belonging_to(rows.MEMBERS, tx.now) | columns(due))
        tx.wake(chore, due)
        return due

    await asyncio.sleep(rig.commit(store) - time.time() - 0.002)


async def _nothing():
    pass


@benchmark(1000)
async def reminders(rig, size):
    await rig.ready()
    await _falling_due(rig, size, "jobs", DUE, rows.reminder)
    await rig.time("N due at once", rig.shows, _nothing, "Reminder: stretch", size)
    assert len(rig.model.requests) == 1
    chats = people(size // 10)
    await rig.time("chat: N/10 /remind", rig.ask, "/remind tomorrow at 9 call", "set for", chats)
    job = {"at": "tomorrow at 9", "text": "call"}
    await rig.time("HTTP: add N/10", _calls, rig, size // 10, "/api/jobs/add", job)


@benchmark(100)
async def insisting(rig, size):
    await rig.ready()
    options = {"options": {"insist": 3600}}
    await _falling_due(rig, size, "jobs", DUE, lambda due: rows.reminder(due) | options)
    await rig.time("N due at once", rig.shows, _nothing, "Reminder: stretch", size)
    await rig.stores(sa.select(sa.func.count() >= size).where(occurrences.c.ended_at > 0))

    def hasten(tx, core):
        tx.execute(occurrences.update().values(repeat_at=tx.now + NOTICE))
        tx.wake(DUE, tx.now + NOTICE)
        return tx.now + NOTICE

    await asyncio.sleep(rig.commit(hasten) - time.time() - 0.002)
    await rig.time("N repeats at once", rig.shows, _nothing, "Still to do: stretch", size)


@benchmark(100)
async def prompts(rig, size):
    await rig.ready()
    columns = {"kind": "prompt", "body": "report"}
    await _falling_due(rig, size, "jobs", DUE, lambda due: rows.reminder(due) | columns)
    await rig.time("N scheduled turns due at once", rig.shows, _nothing, "echo: report", size)


@benchmark(100)
async def watchers(rig, size):
    await rig.ready()
    checked = sa.select(sa.func.count() >= size).where(watches.c.looked_at.is_not(None))
    options = {"options": {"if_changed": "echo same"}}
    watcher = rows.belonging_to(rows.THE_OWNER, time.time()) | options
    await _falling_due(rig, size, "jobs", DUE, lambda due: rows.reminder(due) | watcher)
    await rig.time("N commands due at once", rig.stores, checked)


@benchmark(100)
async def feeds(rig, size):
    site, titles = await rig.serve(Publisher()), [f"Post {number}" for number in range(20)]
    rig.configure(tools={"fetch_allow": [site.host]})
    await rig.ready()
    site.files["feed"], hourly = rss(*titles), Schedule.every(3600, time.time()).dump()
    watch = {"options": {"watch": f"{site.url}/feed"}, "schedule": hourly}

    def looked(since):
        return sa.select(sa.func.count() >= size).where(watches.c.looked_at >= since)

    def again(tx, core):
        tx.execute(jobs.update().values(next_run=tx.now + NOTICE))
        tx.wake(DUE, tx.now + NOTICE)
        return tx.now + NOTICE

    await _falling_due(rig, size, "jobs", DUE, lambda due: rows.reminder(due) | watch)
    await rig.time("N first looks at 20 entries", rig.stores, looked(0))
    await asyncio.sleep((due := rig.commit(again)) - time.time() - 0.002)
    await rig.time("N quiet looks", rig.stores, looked(due))
    assert site.statuses == [200] * size + [304] * size
    site.files["feed"] = rss(*titles, "Fresh")
    await asyncio.sleep(rig.commit(again) - time.time() - 0.002)
    await rig.time("N looks that send an entry", rig.shows, _nothing, "Fresh", size)
    await rig.time("HTTP: /api/watches", rig.request, "/api/watches", "Fresh", repeat=5)
    await rig.time("CLI: cron list", rig.command, "cron list", "/feed")
    await rig.time("CLI: add one more", rig.command, f"cron add --watch {site.url}/feed")
    await rig.time("chat: /watch one more", rig.ask, f"/watch {site.url}/feed", "Watch ")


@benchmark(100)
async def outbound(rig, size):
    site = await rig.serve(Site(hook="ok"))
    await rig.ready()
    options = {"options": {"webhook": f"{site.url}/hook"}}
    job = rows.belonging_to(rows.THE_OWNER, time.time()) | options
    await _falling_due(rig, size, "jobs", DUE, lambda due: rows.reminder(due) | job)
    await rig.time("N posts due at once", rig.wait, lambda: len(site.visits) == size)


@benchmark(100)
async def importing(rig, size):
    turn = {"kind": "agentTurn", "message": "Report"}
    job = {"schedule": {"kind": "cron", "expr": "5 10 * * *"}, "payload": turn}
    jobs = [job | {"id": str(number), "name": str(number)} for number in range(size)]
    listing = rig.write("../jobs.json", json.dumps({"jobs": jobs}))
    await rig.time("CLI: N jobs from OpenClaw", rig.command, f"import openclaw {listing}")
    await rig.command("cron show " + str(size), "Report")


@benchmark(1000)
async def heartbeats(rig, size):
    await rig.ready()
    decided = sa.select(sa.func.count() >= size).where(heartbeat_rows.c.outcome == Result.EMPTY)
    await _falling_due(rig, size, "heartbeats", CHORE, partial(rows.heartbeat, None))
    await rig.time("N chats with nothing to do", rig.stores, decided)
    assert len(rig.model.requests) == 1
    rig.commit(lambda tx, core: tx.execute(heartbeat_rows.delete()))
    rig.model.default = lambda request: (
        "done" if request["messages"][-1]["role"] == "tool" else Use("notify", {"text": "Rain!"})
    )
    await _falling_due(rig, size // 10, "heartbeats", CHORE, partial(rows.heartbeat, "Weather?"))
    await rig.time("N/10 chats with an alert", rig.shows, _nothing, "Rain!", size // 10)


@benchmark(50)
async def followups(rig, size):
    rig.configure(commitments={"enabled": True}, heartbeat={"active_hours": "00:00-24:00"})
    await rig.ready()
    rig.model.default = "How did it go?"
    facts = {"kind": "open_loop", "key": "call", "summary": "A call", "confidence": 1}

    def columns(due):
        return facts | {"status": "pending", "due_at": due, "look_at": due}

    await _falling_due(rig, size, "commitments", "commitments", columns)
    await rig.time("N check-ins due at once", rig.shows, _nothing, "How did it go?", size)


async def _calls(rig, count, path, body):
    numbers = iter(range(count))

    async def caller():
        for _ in numbers:
            await rig.request(path, "true", body)

    await asyncio.gather(*(caller() for _ in range(CALLERS)))


@benchmark(200)
async def webhooks(rig, size):
    hook = {"secret": TOKEN, "to": f"telegram:{OWNER}", "per_minute": 100_000}
    template = "Build {{ payload.build }} failed"
    hooks = {kind: hook | {kind: template} for kind in ("text", "prompt")}
    hooks |= {name: {"per_minute": 100_000} for name in ("agent", "wake")}
    rig.configure(webhooks=hooks, http={"hooks_token": TOKEN})
    await rig.ready()
    rig.model.default = "Build 7 failed"

    body = {"agent": {"message": "Build 7"}, "wake": {"text": "Build 7", "mode": "next-heartbeat"}}

    def calls(kind, count):
        return partial(_calls, rig, count, f"/hooks/{kind}", body.get(kind, {"build": 7}))

    await rig.shows(calls("prompt", 1), "Build 7")
    accept = partial(rig.time, "HTTP: N calls, accepted", calls("text", size))
    await rig.time("HTTP: N calls, delivered", rig.shows, accept, "Build 7", size)
    await rig.time("HTTP: N/5 turns", rig.shows, calls("prompt", size // 5), "Build 7", size // 5)
    turns = calls("agent", size // 5)
    await rig.time("HTTP: N/5 /hooks/agent", rig.shows, turns, "Build 7", size // 5)
    await rig.time("HTTP: N/5 /hooks/wake", calls("wake", size // 5))


@benchmark(10)
async def flows(rig, size):
    step = '[[steps]]\nid = "s{}"\n{}\n'
    kinds = ('prompt = "Think about {{ flow.name }}"', 'send = "A step"', 'command = ["true"]')
    steps = [step.format(number, kinds[number % 3]) for number in range(size - 1)]
    last = step.format(size, 'send = "The end."')
    rig.write("flows/long.toml", "".join([*steps, last]))
    rig.write("flows/short.toml", "".join([*steps[:2], last]))
    hook = {"secret": TOKEN, "to": f"telegram:{OWNER}", "flow": "short", "per_minute": 100_000}
    rig.configure(webhooks={"flow": hook})
    await rig.ready()
    await rig.time("chat: N steps", rig.ask, "/flow run long", "The end.", repeat=2)
    run = partial(rig.command, "tasks flow run long", "Started")
    await rig.time("CLI: N steps", rig.shows, run, "The end.")
    call = partial(_calls, rig, size * 2, "/hooks/flow", {})
    await rig.time("HTTP: 2N flows of 3 steps", rig.shows, call, "The end.", size * 2)


async def _on_nodes(rig, size, count):
    await rig.ready(count)
    await asyncio.sleep(RENEW_SECONDS)  # Each node learns of the other.
    await rig.ask("warm", "echo: warm", people(20))
    await rig.time("PostgreSQL: N chats", rig.ask, "hi", "echo: hi", people(size))


@benchmark(100, needs_postgres=True)
async def one_node(rig, size):
    await _on_nodes(rig, size, 1)


@benchmark(100, needs_postgres=True)
async def two_nodes(rig, size):
    await _on_nodes(rig, size, 2)
