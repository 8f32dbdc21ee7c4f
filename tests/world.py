"""A whole gateway between fake platforms, a fake model and a fake clock, with a real database."""

import asyncio
import json
import os
import sys
import time
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa
import tomlkit

from channels.telegram.updates import MAY_BE_SPLIT_FROM
from gateway.app import build
from gateway.config.load import load_config
from gateway.home import Home
from gateway.intake.pieces import PAUSE
from gateway.runtime import running
from gateway.store.tables import outbox, previews
from tests.fakes.clock import FakeClock
from tests.fakes.server import PATIENCE, POLL, until

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
OWNER, MEMBER, OTHER_MEMBER, STRANGER = "1", "2", "3", "99"


def merged(base, changes):
    """Tables merge; None removes a key."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(value, dict):
            value = merged(result.get(key, {}), value)
        result[key] = value
    return {key: value for key, value in result.items() if value is not None}


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


class Chat:
    """One person's view of one chat or thread."""

    def __init__(self, world, platform, chat, user, thread):
        self._world, self._platform = world, platform
        self.id, self.user, self.thread = chat, user, thread
        self._read = set()

    def types(self, text, **facts):
        """Send without waiting for what follows."""
        self._platform.say(self.id, self.user, text, thread=self.thread, **facts)

    async def says(self, text, **facts):
        """Send, wait for all that follows, and return the new replies."""
        self.types(text, **facts)
        await self._world.settle()
        if len(text) >= MAY_BE_SPLIT_FROM:  # It waits for its next piece.
            await self._world.advance(seconds=PAUSE)
        return self.new_replies()

    async def presses(self, label):
        """Press the latest button with this label."""
        shown = next(shown for shown in reversed(self.shown) if label in shown.buttons)
        self._platform.press(shown, self.user, shown.buttons[label])
        await self._world.settle()
        return self.new_replies()

    @property
    def shown(self):
        return [s for s in self._platform.shown if (s.chat, s.thread) == (self.id, self.thread)]

    def new_replies(self):
        unread = [shown for shown in self.shown if shown.id not in self._read]
        self._read.update(shown.id for shown in unread)
        return [shown.text for shown in unread]

    async def next_replies(self):
        """Wait for a reply while other work is still held."""
        replies = await until(self.new_replies)
        await self._world.knows_it_arrived(self.shown[-1])
        return replies


class World:
    def __init__(self, folder, model, telegram, database=None):
        self.home, self.clock = Home(folder / "home"), FakeClock()
        self.model, self.telegram = model, telegram
        self.platforms = {"telegram": telegram}
        self.core = None
        self.processes = []
        self._stack = AsyncExitStack()
        self.config = {}
        self.configure(
            timezone="Europe/Rome",
            owners=[f"telegram:{OWNER}"],
            database=database,
            model={"name": "fake", "base_url": f"{model.url}/v1", "api_key": "model-secret"},
            http={"port": 0},
        )
        self.connect("telegram", telegram)

    def configure(self, **changes):
        """Edit config.toml, for the next start."""
        self.config = merged(self.config, changes)
        self.write("config.toml", tomlkit.dumps(self.config))

    def connect(self, name, platform):
        """Add a channel served by a fake platform."""
        self.platforms[name] = platform
        platform.now = self.clock.now
        settings = platform.config | {"allow_from": [MEMBER, OTHER_MEMBER], "rate_limit": False}
        self.configure(channels={name: settings})

    def write(self, name, text):
        path = self.home.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def chat(self, chat, user=None, *, thread=None, channel="telegram"):
        return Chat(self, self.platforms[channel], chat, user or chat, thread)

    async def start(self, **changes):
        self.configure(**changes)
        gateway = running(self.home, load_config(self.home.config, {}), self.clock, drain=0)
        self.core = await self._stack.enter_async_context(gateway)
        return self

    async def stop(self):
        await self._stack.aclose()
        self.clock.alarms.clear()
        self.core = None

    async def restart(self, *, settle=True, down_for=None, **changes):
        await self.stop()
        self.clock.time += down_for.total_seconds() if down_for else 0
        await self.start(**changes)
        if settle:
            await self.settle()

    @contextmanager
    def offline(self):
        """The stored state, as the command line sees it."""
        core = build(self.home, load_config(self.home.config, {}), self.clock)
        with core.store:
            yield core

    async def run(self, unit, *args):
        """Commit a unit of work in the running gateway, and wait for what follows."""
        result = await self.core.store.run(unit, *args)
        await self.settle()
        return result

    async def rows(self, query):
        return await self.core.store.run(lambda tx: tx.all(query))

    async def settle(self):
        """Wait until nothing more will happen without a message or the clock."""

        def idle():
            return not self.core.supervisor.busy and all(p.quiet for p in self.platforms.values())

        while True:
            await until(idle)
            await self.core.store.run(lambda tx: None)
            if idle():
                return

    async def knows_it_arrived(self, shown):
        """A chat shows a message before the gateway records it. Until then it counts as unsent."""

        def is_recorded(tx):
            sent = [part for row in tx.all(sa.select(outbox.c.sent_ids)) for part in row.sent_ids]
            return shown.id in sent or tx.first(sa.select(previews).filter_by(message_id=shown.id))

        async with asyncio.timeout(PATIENCE):
            while self.core and not await self.core.store.read(is_recorded):
                await asyncio.sleep(POLL)

    async def advance(self, **span):
        """Move the clock, stopping at each alarm on the way."""
        end = self.clock.time + timedelta(**span).total_seconds()
        await self.settle()
        while self.clock.ring_next(end):
            await self.settle()
        self.clock.time = end

    async def spawn(self, *arguments, env=None, **pipes):
        """The real command in its own process, on the real clock."""
        if "run" in arguments[:1]:
            for platform in self.platforms.values():
                platform.now = time.time
        kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        ours = {"GATEWAY_HOME": str(self.home.root), "PYTHONPATH": str(ROOT), "TZ": "UTC"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE) | pipes
        command = (sys.executable, "-m", "gateway", *arguments)
        process = await asyncio.create_subprocess_exec(
            *command, env=kept | ours | (env or {}), **pipes
        )
        self.processes.append(process)
        return process

    async def shell(self, *arguments, stdin="", env=None):
        """Run the real command to its end."""
        process = await self.spawn(*arguments, env=env)
        out, err = await asyncio.wait_for(process.communicate(stdin.encode()), 60)
        return Finished(process.returncode, out.decode(), err.decode())

    async def cli(self, *arguments, stdin=""):
        """The command line in this process and on the fake clock, which is far quicker."""
        from tests.cli import invoke

        result = await asyncio.to_thread(invoke, self.home, self.clock, arguments, stdin)
        if self.core:
            self.core.store._publish_everything()  # It would notice within a second.
            await self.settle()
        return Finished(*result)

    async def close(self):
        for process in self.processes:
            if process.returncode is None:
                process.kill()
                await process.wait()
        await self.stop()
