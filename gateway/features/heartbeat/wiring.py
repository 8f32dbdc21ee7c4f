from functools import partial

from automation.db import Tx
from automation.heartbeat import events, tables
from automation.heartbeat.service import Heartbeats
from automation.heartbeat.turn import HeartbeatTurn
from automation.origin import Origin
from automation.ports import Directory
from automation.proactive import Services
from automation.watches.looks import Looks
from channels.words import tr
from gateway.agent.prompt import Untrusted
from gateway.core import Core
from gateway.features.heartbeat.commands import heartbeat_command


def install(core: Core, services: Services, looks: Looks) -> Heartbeats:
    heartbeats, turn = Heartbeats(services, looks), HeartbeatTurn(services)
    core.chores[tables.CHORE] = heartbeats.scheduler.tick
    core.inbox.workers[tables.WORK] = turn
    core.inbox.read_only.add(tables.WORK)
    core.bus.on_delivery(tables.WORK, turn.delivered)
    command = partial(heartbeat_command, core, heartbeats)
    core.commands.add("heartbeat", tr("Show or set periodic checks"), command, owner_only=True)
    return heartbeats


def take_unread(directory: Directory, tx: Tx, origin: Origin) -> str | None:
    """The system events that wait, if this chat is the main session."""
    unread = events.waiting(tx, origin.agent) if origin.in_owner_space else []
    main = directory.main_session(tx, origin.agent) if unread else None
    if main is None or main.address != origin.address:
        return None
    events.forget(tx, [event.id for event in unread])
    text = events.describe(unread, directory.zone(tx, origin))
    return Untrusted(text) if any(event.untrusted for event in unread) else text
