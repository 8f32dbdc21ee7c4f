"""The spine with every feature on it. This is the only module that knows all the parts."""

from contextlib import AsyncExitStack
from functools import partial

from automation.orders import Orders
from automation.ports import Clock
from automation.proactive import Services
from automation.watches.looks import Looks
from gateway.bus import inbox, outbox
from gateway.chat import wiring as chat
from gateway.chat.chats import Chats
from gateway.config.schema import Config
from gateway.core import Core
from gateway.features.access import commands as access
from gateway.features.calendar import wiring as calendar
from gateway.features.commitments import wiring as commitments
from gateway.features.flows import wiring as flows
from gateway.features.heartbeat import wiring as heartbeat
from gateway.features.jobs import wiring as jobs
from gateway.features.languages import commands as languages
from gateway.features.mail import wiring as mail
from gateway.features.manual import tool as manual
from gateway.features.memory import wiring as memory
from gateway.features.orders.starters import prepare_workspaces
from gateway.features.subagents import wiring as subagents
from gateway.features.tasks import wiring as tasks
from gateway.features.tell import wiring as tell
from gateway.features.upkeep import wiring as upkeep
from gateway.features.usage import commands as usage
from gateway.features.watches import wiring as watches
from gateway.features.why import commands as why
from gateway.home import Home
from gateway.hooks.wiring import Hooks
from gateway.store.base import Store
from gateway.store.opening import open_store
from gateway.tools import mcp_servers
from gateway.tools import wiring as tools
from gateway.tools.folders import Folders
from gateway.tools.skills import Skills


class App(Core):
    def __init__(self, home: Home, config: Config, store: Store, clock: Clock) -> None:
        super().__init__(home, config, store, clock)
        self.chores |= {inbox.DUE: inbox.announce_due, outbox.DUE: outbox.announce_due}
        chats, folders = Chats(self), Folders(config, home, self.directory)
        services = Services(
            store=store,
            bus=self.bus,
            directory=self.directory,
            agent=self.agent,
            chats=chats,
            usage=self.usage,
            heartbeats=config.all_heartbeats,
            spawn=self.supervisor.spawn,
        )
        self.sources = watches.own_sources(self)  # by kind
        looks = Looks(self.sources, clock)
        self.orders = Orders(self.directory.folder, chats.report_file)
        self.skills = Skills(folders, self.toolbox, config.tools.shell_env)
        self.agent.sections = (self.orders.section, self.skills.section)

        # Commands and tools are listed in the order in which they are installed.
        self.subagents = subagents.install(self)
        chat.install(self, self.subagents.stop, partial(heartbeat.take_unread, self.directory))
        access.install(self)
        self.jobs, results = jobs.install(self)
        self.turns = tasks.install(self)
        self.flows = flows.install(self, self.jobs, ended=results.flow_ended)
        self.scheduler, runner = jobs.install_scheduler(
            self, self.jobs, results, self.turns, self.flows, looks
        )
        watches.install(self, looks, self.jobs, runner, results)
        self.heartbeats = heartbeat.install(self, services, looks)
        self.commitments = commitments.install(self, services)
        languages.install(self)
        tell.install(self, self.jobs)
        why.install(self)
        usage.install(self)
        memory.install(self, folders)
        tools.install(self, folders)
        self.sources |= {"mail": mail.install(self), "calendar": calendar.install(self)}
        self.toolbox.add(manual.tool())
        self.sweeper = upkeep.install(self, self.commitments, self.flows)
        self._hooks = Hooks(self, folders, self.orders)

    async def prepare(self, stops: AsyncExitStack) -> None:
        """What a gateway does at its start, before any work runs."""
        self.scheduler.up_since = self.clock.now()
        tasks.start(self)
        await self.store.run(self.intake.moves.finish)
        await self.store.run(self.heartbeats.lift_pauses)
        await self.store.run(self.heartbeats.report_orphans)
        await prepare_workspaces(self)
        await mcp_servers.start(self)
        await self._hooks.start(stops)  # Plugins come last, to see every command and tool.


def build(home: Home, config: Config, clock: Clock, store: Store | None = None) -> App:
    """A gateway that is not running: enough to read and edit what is stored."""
    return App(home, config, store or open_store(home, config.database, clock), clock)
