"""Real gateway processes between the fakes, and a stopwatch for them."""

import asyncio
import resource
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import aiohttp

from gateway.app import build
from gateway.clock import SystemClock
from gateway.config.load import load_config
from gateway.status import running_nodes
from tests.fakes.model import FakeModel, Use, echo, text_of
from tests.fakes.platforms import FAKES
from tests.fakes.server import until
from tests.fakes.telegram import FakeTelegram
from tests.world import OWNER, World

TOKEN = "a-token-for-the-benchmarks"
PATIENCE = 120  # seconds, after which a missing result fails the benchmark


class Benchmark(NamedTuple):
    run: Callable
    size: int
    needs_postgres: bool
    needs: str | None  # a program of the system's, without which it is skipped


BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(size, *, needs_postgres=False, needs=None):
    """Register `async def name(rig, size)`. It runs at this size and at ten times that."""

    def register(run):
        BENCHMARKS[run.__name__] = Benchmark(run, size, needs_postgres, needs)
        return run

    return register


def people(count):
    return [str(1000 + number) for number in range(count)]


def calling(name, **arguments):
    """A model that answers `go` with this call, and then quotes its result."""

    def answer(request):
        if (last := request["messages"][-1])["role"] == "tool":
            return f"Result: {last['content'][:300]}."
        return Use(name, arguments) if text_of(last).endswith(" go") else echo(request)

    return answer


class Rig(World):
    """The settings are the defaults, except that sends are not paced and anyone may write."""

    def __init__(self, stack, *parts):
        self._exits, self._gateways, self.timings = stack, [], {}
        super().__init__(*parts)
        self.configure(http={"token": TOKEN})
        self._log = stack.enter_context(self.write("stderr", "").open("a"))

    def connect(self, name, platform):
        super().connect(name, platform)
        self.configure(channels={name: {"allow_from": ["*"]}})

    async def add_platform(self, name):
        if name not in self.platforms:
            self.connect(name, await self.serve(FAKES[name]()))
        return self.platforms[name]

    def commit(self, unit, *args):
        """Run a unit as the command line would. It is given the core after the transaction."""
        core = build(self.home, load_config(self.home.config, {}), SystemClock())
        with core.store:
            return core.store.run_blocking(unit, core, *args)

    async def launch(self):
        """Start one more gateway, and wait for the first answer."""
        self._gateways.append(await self.spawn("run", stdout=self._log, stderr=self._log))
        await self.ask("hello", "echo: hello")

    async def ready(self, nodes=1):
        """Start what is not running yet, and wait until every channel receives."""
        while len(self._gateways) < nodes:
            await self.launch()
        while len(living := self.commit(lambda tx, _: running_nodes(tx, self.home))) < nodes:
            await asyncio.sleep(0.2)
        await self.wait(lambda: all(platform.quiet for platform in self.platforms.values()))
        session = aiohttp.ClientSession(living[0].url, headers={"Authorization": f"Bearer {TOKEN}"})
        self.http = await self._exits.enter_async_context(session)

    async def halt(self):
        while self._gateways:
            (node := self._gateways.pop()).terminate()
            await node.wait()

    async def serve(self, fake):
        return await self._exits.enter_async_context(fake)

    async def wait(self, condition):
        def met():
            assert all(node.returncode is None for node in self._gateways), self.logged()
            return condition()

        with suppress(TimeoutError):
            return await until(met, PATIENCE)
        last = [platform.shown[-1:] for platform in self.platforms.values()]
        raise AssertionError(f"No result in {PATIENCE} s. The last messages were {last}.")

    async def stores(self, query):
        """Wait until the query gives a true value."""
        with self.offline() as core:
            async with asyncio.timeout(PATIENCE):
                while not core.store.read_blocking(lambda tx: tx.scalar(query)):
                    await asyncio.sleep(0.02)

    async def shows(self, action, text, count=1, platform=None):
        """Await the action, then this many new messages that contain the text."""
        shown = (platform or self.telegram).shown
        before, previews = len(shown), [message for message in shown if message.silent]
        await action()

        def first():  # A slow turn's preview is deleted after its answer.
            return before - sum(preview not in shown for preview in previews)

        def found():
            return sum(text in message.text for message in shown[first() :])

        await self.wait(lambda: len(shown) >= first() + count and found() >= count)
        assert found() == count, f"{found()} messages, not {count}, have '{text}'"

    async def ask(self, text, answer, chats=(OWNER,), platform=None):
        """Each chat writes at the same moment, and gets its answer."""

        async def write():
            for chat in chats:
                (platform or self.telegram).say(chat, chat, text)

        await self.shows(write, answer, len(chats), platform)

    async def command(self, line, expected="", stdin=""):
        done = await self.shell(*line.split(), stdin=stdin)
        assert done.code == 0 and expected in done.out, f"{line}: {done.err or done.out[:300]}"

    async def request(self, path, expected="", body=None):
        async with self.http.request("GET" if body is None else "POST", path, json=body) as reply:
            text = await reply.text(errors="replace")
        assert reply.ok and expected in text, f"{path}: {reply.status} {text[:300]}"

    def _cpu(self):
        """Of the running gateways, and of the commands that have ended."""
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        clocks = (~node.pid << 3 | 2 for node in self._gateways)  # Linux's clock_getcpuclockid
        return ended.ru_utime + ended.ru_stime + sum(map(time.clock_gettime, clocks))

    async def time(self, label, action, *args, repeat=1):
        """Record the wall and CPU seconds of one call. If repeated, it is warmed up first."""
        if repeat > 1:
            await action(*args)
        cpu, began = self._cpu(), time.perf_counter()
        for _ in range(repeat):
            await action(*args)
        self.timings[label] = (time.perf_counter() - began) / repeat, (self._cpu() - cpu) / repeat

    def logged(self):
        return Path(self._log.name).read_text()


@asynccontextmanager
async def rigged(database=None):
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="gateway-bench-")))
        fakes = [await stack.enter_async_context(fake()) for fake in (FakeModel, FakeTelegram)]
        rig = Rig(stack, folder, *fakes, database)
        try:
            yield rig
        finally:
            await rig.close()
        assert not rig.model.faults, rig.model.faults[0]
        assert "ERROR" not in rig.logged(), rig.logged()
