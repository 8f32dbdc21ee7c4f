"""The spine that features are built on. Building it does no I/O and loads no SDK."""

from collections.abc import Callable

from automation import ports
from automation.db import Tx
from automation.ports import Clock
from automation.tasks.ledger import Ledger
from automation.usage import Usage
from gateway.access.approvals import Approvals
from gateway.access.directory import Directory
from gateway.access.pairing import Pairing
from gateway.agent.agent import Agent
from gateway.agent.calls import Calls
from gateway.agent.models.catalog import Models
from gateway.agent.models.notices import Notices
from gateway.agent.promises import PromiseCheck
from gateway.agent.toolbox import Toolbox
from gateway.bus.bus import Bus
from gateway.bus.inbox import Inbox
from gateway.bus.lanes import Lanes
from gateway.bus.leases import Node
from gateway.bus.outbox import Outbox
from gateway.config.schema import Config
from gateway.events import Events
from gateway.home import Home
from gateway.intake.commands import Commands
from gateway.intake.intake import Intake
from gateway.intake.switchboard import Switchboard
from gateway.sessions.lifecycle import Sessions
from gateway.store.base import Store
from gateway.supervisor import Supervisor


class Core:
    def __init__(self, home: Home, config: Config, store: Store, clock: Clock) -> None:
        self.home, self.config, self.store, self.clock = home, config, store, clock
        self.supervisor = supervisor = Supervisor()
        self.events = events = Events()
        self.directory = directory = Directory(config, home)

        self.inbox = inbox = Inbox(events)
        self.outbox = outbox = Outbox(directory, home, events)
        self.bus: ports.Bus = Bus(inbox, outbox)
        self.ledger = Ledger(self.bus, events.task_changed)
        self.sessions = Sessions(events)
        self.pairing = Pairing(config, directory, inbox, outbox, events)
        self.approvals = Approvals(directory, inbox, outbox)
        self.commands = Commands(outbox, events)
        self.intake = intake = Intake(
            config, directory, self.pairing, self.commands, self.sessions, inbox, outbox, events
        )
        self.node = node = Node(store, inbox)
        self.lanes = Lanes(node, store, inbox, directory, supervisor, intake.queueing.collect)
        self.switchboard = Switchboard(config, node, intake, outbox, store, clock, supervisor)

        limits = config.budget.background_tokens_per_day, config.budget.member_tokens_per_day
        self.usage = usage = Usage(config.timezone, *limits, outbox.tell_asker)
        self.models = models = Models(config, clock, Notices(store, outbox))
        self.toolbox = toolbox = Toolbox(config)
        calls = Calls(self.approvals, toolbox, events)
        promises = PromiseCheck(config, store, self.bus, directory)
        self.agent = Agent(
            models, toolbox, calls, directory, usage, promises, events, store, supervisor
        )
        events.work_abandoned.add(self.approvals.withdraw)
        events.work_abandoned.add(self.agent.count_abandoned)

        # By the name given to `Tx.wake`. Each also runs at start and after another process's edit.
        self.chores: dict[str, Callable[[Tx], float | None]] = {}
