"""What a turn can do besides answer. N is how many times, so the cost may grow as it does."""

import asyncio
import re
from datetime import UTC, datetime, timedelta
from functools import partial

import sqlalchemy as sa

from automation.commitments.records import commitments
from tests.benchmarks.rig import benchmark, calling, people
from tests.fakes.anthropic import FakeAnthropic
from tests.fakes.model import Use, text_of
from tests.gateway.chat.test_attachments import Transcriber
from tests.gateway.tools.helpers import Site, child

PAGE = "<h1>News</h1>" + "<p>Some <a href='/more'>words</a> of the usual kind.</p>" * 1000
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(300_000)
VOICE = b"OggS" + bytes(100_000)
PLUGIN = """
def register(api):
    api.on("before_prompt_build", lambda event: event.context.append("It is raining."))
    api.on("message_sending", lambda event: setattr(event, "text", event.text.replace("hi", "HI")))
"""


async def _in_a_row(count, action, *args):
    for _ in range(count):
        await action(*args)


@benchmark(10)
async def each_tool(rig, size):
    site = await rig.serve(Site(news=PAGE))
    rig.configure(
        tools={"shell_asks": False, "fetch_allow": [site.host]},
        mcp={"mail": {"command": child("mcp_server.py")}},
    )
    await rig.ready()
    go = f"{site.url}/news go"  # An address that the person gave needs no approval.
    for name, arguments, answer in (  # Those whose results are untrusted go last.
        ("schedule", {"action": "add", "when": "in 2 days", "text": "ferns"}, "Result: Reminder"),
        ("remember", {"text": "Likes ferns."}, "Result: "),
        ("shell", {"command": "echo ferns"}, "Result: ferns"),
        ("spawn", {"task": "dig"}, "is done"),
        ("mail_add", {"a": 1, "b": 2}, "3."),
        ("fetch", {"url": f"{site.url}/news"}, "News"),
    ):
        rig.model.default = calling(name, **arguments)
        await rig.ask(go, answer)
        await rig.time(f"chat: N times {name}", _in_a_row, size, rig.ask, go, answer)
        assert not any("Error" in shown.text for shown in rig.telegram.shown), name


@benchmark(10)
async def approvals(rig, size):
    await rig.ready()
    rig.model.default = calling("shell", command="echo ferns")

    async def ask_and_allow():
        await rig.ask("go", "echo ferns")
        await rig.ask("/approve", "Result: ferns")

    await rig.time("chat: N commands, asked and allowed", _in_a_row, size, ask_and_allow)


@benchmark(1)
async def acp(rig, size):
    rig.configure(acp={"coder": {"command": child("acp_agent.py")}})
    await rig.ready()
    rig.model.default = calling("spawn", task="make", acp="coder")
    await rig.ask("go", '"command": "make"')
    await rig.ask("/approve 1 always", "make: allow")

    async def run():
        await rig.ask("/new", "New session")  # The last result has made it untrusted.
        await rig.ask("go", "make: allow")

    await rig.time("chat: N runs of an agent", _in_a_row, size, run)


@benchmark(20)
async def sessions(rig, size):
    await rig.ready()
    chats = people(size)
    for _ in range(3):
        await rig.ask("words " * 500, "echo: words", chats)
    rig.model.default = "Notes."
    await rig.time("chat: /compact in N chats", rig.ask, "/compact", "ompacted", chats)
    held = [rig.model.hold() for _ in chats]
    for chat in chats:
        rig.telegram.say(chat, chat, "take your time")
    await asyncio.gather(*(request.reached.wait() for request in held))
    await rig.time("chat: /stop in N busy chats", rig.ask, "/stop", "Stopped.", chats)
    await rig.wait(lambda: all(request.hung_up.is_set() for request in held))
    await rig.time("chat: /new in N chats", rig.ask, "/new", "New session", chats)


@benchmark(10)
async def attachments(rig, size):
    await rig.ready()

    async def send():
        for chat in people(size):
            rig.telegram.say(chat, chat, "look", **rig.telegram.upload("photo", PICTURE))

    rig.model.default = lambda request: f"Parts: {len(request['messages'][-1]['content'])}."
    await rig.time("Telegram: N photos of 300 KB", rig.shows, send, "Parts: 2.", size)


@benchmark(100)
async def anthropic(rig, size):
    claude = await rig.serve(FakeAnthropic())
    rig.configure(model=claude.config)
    await rig.ready()
    await rig.time("Telegram: N chats", rig.ask, "hi", "echo: hi", people(size))


@benchmark(100)
async def plugins(rig, size):
    rig.write("plugins/loud.py", PLUGIN)
    rig.write("hooks/ear/HOOK.md", '---\nname: ear\nevents: ["message:received"]\n---\n')
    rig.write("hooks/ear/handler.py", "async def handle(event):\n    pass\n")
    rig.configure(hooks={"enabled": ["ear"]})
    await rig.ready()
    ask = partial(rig.ask, "hi", "echo: HI", people(size))
    await rig.time("Telegram: N chats, a hook and a plugin", ask)


@benchmark(50)
async def extraction(rig, size):
    rig.configure(commitments={"enabled": True, "extract_after": "1s"})
    await rig.ready()
    due = f"{datetime.now(UTC) + timedelta(days=2):%F}T15:00"
    found = {"kind": "event_check_in", "key": "exam", "summary": "An exam", "confidence": 0.95}
    record = Use("record_commitments", {"commitments": [found | {"due": due}]})

    def answer(request):
        names = [tool["function"]["name"] for tool in request.get("tools", ())]
        is_theirs = "exam" in text_of(request["messages"][-1])
        return record if "record_commitments" in names and is_theirs else "Good luck."

    async def mention():
        await rig.ask("I have an exam tomorrow", "Good luck.", people(size))
        await rig.stores(sa.select(sa.func.count() >= size).select_from(commitments))

    rig.model.default = answer
    await rig.time("chat: N turns, each read a second later", mention)


@benchmark(10)
async def transcription(rig, size):
    server = await rig.serve(Transcriber())
    rig.configure(transcription={"base_url": f"{server.url}/v1/", "api_key": "voice-secret"})
    await rig.ready()

    async def send():
        for chat in people(size):
            note = rig.telegram.upload("voice", VOICE, media_type="audio/ogg")
            rig.telegram.say(chat, chat, "", **note)

    await rig.time("Telegram: N voice notes of 100 KB", rig.shows, send, "buy milk", size)
    assert len(server.heard) == size


@benchmark(10)
async def pairing(rig, size):
    rig.configure(channels={"telegram": {"allow_from": []}})
    await rig.ready()

    async def code_of(person):
        await rig.ask("hi", "wants to talk", [person])
        return re.findall(r"Code (\w+)", " ".join(m.text for m in rig.telegram.shown[-3:]))[-1]

    async def pair():
        for person in people(size):
            await rig.ask(f"/pair {await code_of(person)}", "You are approved")

    await rig.time("chat: N strangers ask and are approved", pair)
    await rig.time("CLI: one more", rig.command, f"pairing approve {await code_of('7')}")
    who = {"who": await code_of("8")}
    await rig.time("HTTP: one more", rig.request, "/api/pairing/approve", "Let in", who)
    await rig.ask("hi", "echo: hi", ["7", "8", *people(size)])
