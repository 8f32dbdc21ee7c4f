from functools import partial

from automation.cron import runner, tables
from automation.cron.holds import Holds
from automation.cron.insisting import Insisting
from automation.cron.jobs import Jobs
from automation.cron.notices import Notices
from automation.cron.reminders import Reminders
from automation.cron.results import Results
from automation.cron.rewind import Rewind
from automation.cron.runner import Runner
from automation.cron.scheduler import Scheduler
from automation.cron.wishes import forget_waiting
from automation.db import Tx
from automation.flows.service import Flows
from automation.origin import Origin
from automation.ports import Directory
from automation.tasks.turns import Turns
from automation.watches.looks import Looks
from channels.words import tr
from gateway.core import Core
from gateway.features.jobs.commands import JobCommands
from gateway.features.jobs.remind import Remind
from gateway.features.jobs.setting import Setting
from gateway.features.jobs.stopping import Stopping
from gateway.features.jobs.tool import ScheduleTool
from gateway.features.jobs.zones import Zones
from gateway.intake import talk
from gateway.intake.payloads import Entry
from gateway.intake.prompts import quoted
from gateway.sessions import conversations

OTHER_NAMES = {
    "ricordami": "remind",
    "ricorda": "remind",
    "promemoria": "reminders",
    "fatto": "done",
    "rimanda": "snooze",
    "timezone": "tz",
}


def install(core: Core) -> tuple[Jobs, Results]:
    """All but the running of jobs. Flows report to `Results`, and then jobs can start flows."""
    settings, bus, ledger, directory = core.config.cron, core.bus, core.ledger, core.directory
    notices = Notices(bus, directory)
    jobs = Jobs(bus, ledger, directory, notices, settings.member_jobs, settings.member_interval)
    holds, reminders = Holds(jobs, notices, bus, ledger, directory), Reminders(jobs, bus, directory)
    remind, stopping = Remind(core, Setting(core, jobs)), Stopping(core, jobs)
    zones, commands = Zones(core, remind), JobCommands(core, jobs, reminders, remind, stopping)
    core.commands.add("remind", tr("Set a reminder"), commands.remind)
    core.commands.add("reminders", tr("List, change or cancel reminders"), commands.reminders)
    core.commands.add("snooze", tr("Have the last reminder come again"), commands.snooze)
    core.commands.add("done", tr("Mark the last reminder as done"), commands.done)
    core.commands.add("tz", tr("Show or set your time zone"), zones.command)
    core.commands.add("pick", None, remind.pick)
    core.commands.add("cancelall", None, stopping.decide_all)
    for other_name, name in OTHER_NAMES.items():
        core.commands.alias(other_name, name)
    jobs.saved.add(reminders.copy_saved)
    core.commands.hear_edits.add("remind")
    core.chores[tables.HELD] = holds.review
    core.events.message_received.add(zones.person_wrote)
    core.events.message_received.add(holds.person_wrote)
    core.events.person_revoked.add(holds.revoked)
    core.events.person_revoked.add(forget_waiting)
    return jobs, Results(jobs, holds, notices, bus, ledger, directory, settings.pause_after)


def install_scheduler(
    core: Core, jobs: Jobs, results: Results, turns: Turns, flows: Flows, looks: Looks
) -> tuple[Scheduler, Runner]:
    agents, models, directory = core.config.all_agents, core.config.all_models, core.directory
    overheard = partial(_overheard, directory)
    running = Runner(
        core.ledger, turns, results, directory, flows, looks, agents, models, overheard
    )
    rewind = Rewind(jobs, Notices(core.bus, directory))
    insisting = Insisting(core.bus, directory)
    scheduler = Scheduler(jobs, running, results, results.holds, rewind, insisting, directory)
    core.inbox.workers[runner.WORKER], core.chores[tables.DUE] = running, scheduler.tick
    core.toolbox.add(ScheduleTool(core, jobs, Setting(core, jobs), scheduler).tool)
    return scheduler, running


def _overheard(directory: Directory, tx: Tx, origin: Origin) -> str:
    """What the group has said since we last listened, as the model is given it."""
    zone = directory.zone(tx, origin)

    def section(place: str, heard: list[Entry]) -> list[str]:
        lines = [quoted(talk.line(entry, zone)) for entry in heard]
        if len(lines) == talk.MOST_LINES:
            lines.insert(0, "(Anything earlier was not kept. Say so.)")
        return [f"[Said in {place} before, not to you:", *lines, "]"] if lines else []

    own = talk.take_own(tx, conversations.ensure(tx, origin).id, talk.MOST_LINES)
    if not origin.address.thread:
        return "\n".join(section("the group", own))
    # On Slack, whatever is asked for in a channel is in a thread.
    around = section("the group around this thread", talk.around(tx, origin, talk.MOST_LINES))
    return "\n".join([*around, *section("this thread", own)])
