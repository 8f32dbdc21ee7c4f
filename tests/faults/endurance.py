"""One healthy node on SQLite: its memory over many turns, and its chats beside a flood."""

import asyncio
import re
import time
from itertools import cycle
from pathlib import Path
from statistics import median

from tests.fakes.model import echo
from tests.fakes.server import until
from tests.faults.cluster import cluster_in
from tests.faults.load import open_chats

TURNS, CHATS, SESSION = 100_000, 200, 20
MOST_GROWTH = 1.05  # over the second half, by when every cache is full
FLOOD, FLOOD_A_SECOND = 3_000, 200
MOST_DELAY = 0.01  # seconds more, in the median


def resident_megabytes(node):
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


async def memory_run(folder):
    async with cluster_in(folder, 1, channels={"telegram": {"rate_limit": False}}) as cluster:
        await cluster.start()
        telegram, model, samples = cluster.platforms["telegram"], cluster.model, []
        model.default, model.pause = echo, 0

        async def everyone_says(text):
            for chat in map(str, range(100, 100 + CHATS)):
                telegram.say(chat, chat, text)
            await until(lambda: len(telegram.shown) == CHATS, 120)
            replies = [shown.text for shown in telegram.shown]
            telegram.shown.clear()
            return replies

        for round_ in range(1, TURNS // CHATS + 1):
            text = f"{round_} {'lorem ipsum ' * 40}".strip()
            assert set(await everyone_says(text)) == {f"echo: {text}"}
            if round_ % SESSION == 0:
                await everyone_says("/new")
            if round_ * CHATS % (TURNS // 10) == 0:
                samples.append(resident_megabytes(cluster.nodes[0]))
                print(f"After {round_ * CHATS:,} turns: {samples[-1]:.0f} MB", flush=True)
    return samples[-1] <= samples[4] * MOST_GROWTH and not cluster.errors()


async def flood_run(folder):
    async with cluster_in(folder, 1) as cluster:
        await cluster.start()
        cluster.model.default, cluster.model.pause = echo, 0
        chats = [c for c in open_chats(cluster.platforms) if c.channel == "telegram"]
        flooder, *others = (chat for chat in chats if not chat.thread)
        pings = cycle(others)

        async def waits(count):
            times = []
            for _ in range(count):
                await asyncio.sleep(0.1)
                chat, began = next(pings), time.monotonic()
                chat.say(word := f"ping{began}")
                times.append((await chat.shows(f"echo: {word}")).at - began)
            return times

        async def flood():
            for _ in range(FLOOD // 10):
                for _ in range(10):
                    flooder.say("again")
                await asyncio.sleep(10 / FLOOD_A_SECOND)

        await waits(len(others))
        calm = await waits(100)
        beside, _ = await asyncio.gather(waits(100), flood())
        await flooder.shows("That is over")
    print(f"Answers in other chats while one sends {FLOOD_A_SECOND} messages a second")
    for name, times in (("before", calm), ("during", beside)):
        print(f"  {name}: median {median(times) * 1000:.0f} ms, worst {max(times) * 1000:.0f} ms")
    return median(beside) < median(calm) + MOST_DELAY and not cluster.errors()
