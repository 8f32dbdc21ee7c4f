"""Benchmarks whose size is the rows in every table. Only copies and the sweep should grow."""

import asyncio
import os
import shutil
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from automation import state
from automation.times import DAY
from gateway.features.memory.erasing import ERASING, SCRUB
from gateway.features.upkeep.sweeper import KEEP, SWEEP
from gateway.store.tables import trail
from tests.benchmarks import rows
from tests.benchmarks.rig import benchmark, people

IDLE_SECONDS = 10
ORDERS = "## Program: Weekly\nSum up the week.\n"

# Each with a piece of its answer.
CHAT = {
    "hello": "echo: hello",
    "/status": "fake",
    "/remind in 2 days call Bob": "set for",
    "/reminders": "stretch",
    "/tasks": "stretch",
    "/why": "stretch",
    "/flow": "report",
    "/followups": "Follow-ups",
    "/heartbeat": "Heartbeat",
    "/usage": "Tokens today",
    "/memory": "exchanges since",
    "/resume": "earlier session",
    "/stop": "nothing to stop",
}
CLI = {
    "status": "running",
    "why": "stretch",
    "cron list": "stretch",
    "cron runs": "delivered",
    "tasks list": "stretch",
    "tasks list --status failed": "stretch",
    "tasks audit": "",
    "tasks flow list": "report",
    "commitments list": "Call",
    "sessions list": "Answer",
    "pairing list": "Person",
    "people list": "owner",
    "approvals list": "echo",
    "heartbeat last": "main",
    "hooks list": "boot-md",
    "orders list": "Weekly",
}
HTTP = (
    {f"/api/{page}/1": '"id":1,' for page in ("jobs", "tasks", "flows")}
    | dict.fromkeys(("/api/status", "/api/timeline", "/api/jobs", "/api/tasks"), "stretch")
    | {"/api/flows": "report", "/api/commitments": "Call", "/api/deliveries": "Reminder"}
    | {"/api/history": "hello", "/api/requests": "echo", "/api/usage": "input_tokens"}
    | {"/api/preview?at=every+day+at+9": "09:00", "/metrics": "gateway_inbox", "/readyz": "true"}
    | {"/api/people": "Person", "/api/conversations": "Answer", "/api/workspace": "Standing"}
    | {"/api/session?session=main/telegram:91%231": "Question", "/api/watches": "checklists"}
)


@cache
def _shelf():
    return TemporaryDirectory(prefix="gateway-bench-")


def _fill(rig, size):
    """A SQLite file is filled once for each size, and then copied."""
    kept = Path(_shelf().name, str(size))
    if "database" in rig.config:
        rig.commit(rows.fill_everything, size)
    elif kept.exists():
        shutil.copy(kept, rig.home.database)
    else:
        rig.commit(rows.fill_everything, size)
        shutil.copy(rig.home.database, kept)
    os.sync()  # Or the gateway's first checkpoint would wait for the copy to reach the disk.


@benchmark(10_000)
async def idle(rig, size):
    _fill(rig, size)
    await rig.time("start to first reply", rig.launch)
    await asyncio.sleep(2)
    await rig.time(f"{IDLE_SECONDS} s of nothing", asyncio.sleep, IDLE_SECONDS)
    add = partial(rig.command, "cron add --at 1s --text ferns")
    await rig.time("CLI: add a reminder for 1 s later", rig.shows, add, "Reminder: ferns")
    assert len(rig.model.requests) == 1


@benchmark(10_000)
async def commands(rig, size):
    _fill(rig, size)
    await rig.ready()
    for text, answer in CHAT.items():
        await rig.time(f"chat: {text}", rig.ask, text, answer, repeat=5)
    await rig.time("chat: 100 chats", rig.ask, "hi", "echo: hi", people(100))


@benchmark(10_000)
async def pages(rig, size):
    _fill(rig, size)
    await rig.ready()
    await rig.request("/api/chat/say", body={"text": "hello"})
    for path, expected in HTTP.items():
        await rig.time(f"HTTP: {path}", rig.request, path, expected, repeat=5)
    search = (rig.request, "/api/conversations/search", "Answer 7.", {"words": "7"})
    await rig.time("HTTP: the first search of N/2 spaces, which indexes them", *search)
    await rig.time("HTTP: the next search", *search)
    common = (rig.request, "/api/conversations/search", "Answer", {"words": "answer"})
    await rig.time("HTTP: a search that every turn matches", *common)


@benchmark(2000)
async def erasing(rig, size):
    """Each member has one row of each table, and the owner has half of all rows."""
    _fill(rig, size)
    await rig.ready()
    exported = rig.home.root.with_name("export.zip")

    async def rewritten(count):
        scrubbed = sa.type_coerce(state.state.c.value, sa.Text).contains(f'"scrubbed":{count}')
        await rig.stores(sa.select(scrubbed).where(state.state.c.key == SCRUB))

    await rig.time("chat: a member's /export", rig.ask, "/export", "Here are", ["91"])
    await rig.ask("/forget all", "Erase your", ["91"])
    confirm = rig.telegram.shown[-1].buttons["Erase everything"]

    async def forget():
        await rig.ask(confirm, "It is", ["91"])
        await rewritten(1)

    await rig.time("chat: a member's /forget all, with the rewrite", forget)
    export = (rig.request, "/api/people/export", "history.md", {"who": "owner"})
    await rig.time("HTTP: export the owner", *export)
    erase = partial(rig.request, "/api/people/erase", "Erasing", {"who": "telegram:92"})

    async def erased():
        await erase()
        await rig.stores(sa.select(~state.state.select().filter_by(key=ERASING).exists()))

    await rig.time("HTTP: erase a member, whose rewrite waits", erased)
    await rig.time("CLI: export the owner", rig.command, f"people export owner {exported}", "Saved")
    await rig.time("CLI: erase the owner", rig.command, "people forget owner --yes", "Erased")


@benchmark(10_000)
async def lists(rig, size):
    _fill(rig, size)
    rig.write("workspace/AGENTS.md", ORDERS)
    await rig.ready()
    for line, expected in CLI.items():
        await rig.time(f"CLI: {line}", rig.command, line, expected)


@benchmark(10_000)
async def reload(rig, size):
    _fill(rig, size)
    await rig.ready()
    rig.configure(model={"name": "another"})
    await rig.time("CLI: reload", rig.command, "reload", "Reloaded")
    await rig.time("chat: the first turn after it", rig.ask, "hello", "echo: hello")
    assert rig.model.requests[-1]["model"] == "another"


@benchmark(10_000)
async def backup(rig, size):
    _fill(rig, size)
    await rig.ready()
    archive = rig.home.root.with_name("backup.tar.gz")
    await rig.time("CLI: backup", rig.command, f"backup {archive}", "Saved")
    await rig.halt()
    await rig.time("CLI: restore", rig.command, f"restore {archive} --force", "Restored")


@benchmark(2000, needs_postgres=True)
async def db_copy(rig, size):
    url = rig.config["database"]
    rig.configure(database=None)
    _fill(rig, size)
    await rig.time("CLI: to PostgreSQL", rig.command, f"db copy {url}", "rows")


@benchmark(2000)
async def sweep(rig, size):
    rig.commit(rows.fill_everything, size, KEEP + DAY)
    await rig.ready()

    def begin(tx, core):
        state.put(tx, SWEEP, {"at": tx.now})
        tx.wake(SWEEP, tx.now)

    async def swept():
        rig.commit(begin)
        await rig.stores(sa.select(~trail.select().exists()))  # It goes last.

    await rig.time("N old rows in each table", swept)
