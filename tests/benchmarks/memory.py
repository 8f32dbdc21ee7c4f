"""Recall beside other spaces' history, and what the index costs for each turn."""

import random
import re

import sqlalchemy as sa

from automation.origin import Space
from gateway.features.memory import index
from gateway.store.schema import take_time
from gateway.store.tables import turns
from tests.benchmarks import rows
from tests.benchmarks.rig import benchmark
from tests.fakes.model import Use, echo, text_of
from tests.world import ROOT

OWN_MESSAGES, OTHER_SPACES = 10_000, 100
QUOTE = "The accountant quoted 1200"


def _prose():
    """Gives runs of 40 words from the manual."""
    pages = sorted((ROOT / "docs").glob("*.md"))
    words = re.findall(r"[a-z]+", " ".join(page.read_text() for page in pages))
    chance = random.Random(1)
    return lambda: " ".join(words[(at := chance.randrange(len(words) - 40)) : at + 40])


def _exchange(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def _answer(request):
    if (last := request["messages"][-1])["role"] == "tool":
        return f"Found: {QUOTE in last['content']}"
    asked = text_of(last).endswith(" recall?")
    return Use("recall", {"query": "accountant quote message"}) if asked else echo(request)


def _fill(tx, core, size):
    """Every turn of the other spaces is indexed, and has all the words of the query."""
    prose, each = _prose(), size // 2 // OTHER_SPACES
    common = {"session": 1, "untrusted": False, "created_at": tx.now}
    for number in range(OTHER_SPACES):
        space, first = Space.of_person("main", f"telegram:9{number}"), 1 + number * each
        said = _exchange("A message from the accountant", "What was the quote?")
        theirs = {"space": space, "conversation": f"main/{space.person}", "messages": said}
        rows.fill(tx, "turns", first, each, **common | theirs)
        [terms] = index.prepare(tx, [first])
        rows.fill(tx, "turn_terms", first, each, **terms | {"turn": rows.N})
    own = [_exchange(QUOTE, "Noted the message.")]
    own += [_exchange(prose(), prose()) for _ in range(OWN_MESSAGES // 2 - 1)]
    take_time(tx)
    common |= {"space": "main/owner", "conversation": "main/old"}
    tx.execute(turns.insert(), [common | {"messages": messages} for messages in own])
    if core.store.shared:
        tx.execute(sa.text("ANALYZE"))  # as autovacuum would


@benchmark(100_000)
async def recall(rig, size):
    """N is the messages in other spaces."""
    rig.commit(_fill, size)
    rig.model.default = _answer
    await rig.ready()
    ask = (rig.ask, "recall?", "Found: True")
    await rig.time("chat: the first recall, which indexes 10,000 messages", *ask)
    await rig.time("chat: recall in 10,000 messages", *ask, repeat=10)
    words = {"words": "accountant quote message", "space": "main/owner"}
    search = (rig.request, "/api/conversations/search", QUOTE, words)
    await rig.time("HTTP: search them", *search, repeat=5)


@benchmark(100)
async def indexing(rig, size):
    prose, rig.model.default = _prose(), _answer
    await rig.ready()

    async def talk():
        for _ in range(size):
            await rig.ask(prose(), "echo: ")

    async def recall_after(text):
        await rig.ask(f"/new {text}", "echo: ")
        await rig.time(text, rig.ask, "recall?", "Found: ")
        return rig.timings.pop(text)

    await recall_after("warm")
    await rig.time("chat: N turns", talk)
    first, again = await recall_after("first"), await recall_after("again")
    rig.timings["chat: a recall that indexes them"] = first
    rig.timings["chat: a recall with nothing to index"] = again
    share = (first[1] - again[1]) / rig.timings["chat: N turns"][1]
    assert share <= 0.1, f"indexing adds {share:.0%} to a turn's CPU"
