"""Jobs that people ask for in a chat: setting them, waiting for a zone, snoozing."""

from dataclasses import replace

import sqlalchemy as sa

from automation import state
from automation.cron import views
from automation.cron.action import Action, Kind
from automation.cron.jobs import Jobs, with_key
from automation.cron.schedule import ZoneNeeded
from automation.cron.tables import LIVE, jobs, occurrences
from automation.db import Row, Tx
from automation.origin import Origin
from automation.ports import Bus, Directory
from automation.refusal import Refusal
from automation.tasks.ledger import tasks
from channels.markdown import escape

MOST_AWAITING_ZONE = 10
ASK_ZONE = (
    "Which time zone are you in? Answer with, for example, `/tz Europe/Rome`, and I will set it."
)


class Reminders:
    def __init__(self, jobs: Jobs, bus: Bus, directory: Directory) -> None:
        self._jobs, self._bus, self._directory = jobs, bus, directory

    def set(self, tx: Tx, origin: Origin, phrase: str, action: Action | None = None) -> Row | None:
        """Without an action, the phrase holds the text too. None: it waits for the zone."""
        try:
            return self._add(tx, origin, phrase, action, tx.now)
        except ZoneNeeded:
            if action:
                action.check()
        waiting = state.get(tx, _awaiting(origin)) or []
        if len(waiting) >= MOST_AWAITING_ZONE:
            raise Refusal("Tell me your time zone first, as in /tz Europe/Rome.")
        request = {"origin": origin.dump(), "phrase": phrase, "action": action and vars(action)}
        others = [r for r in waiting if (r["phrase"], r["action"]) != (phrase, request["action"])]
        state.put(tx, _awaiting(origin), [*others, request | {"at": tx.now}])
        return None

    def awaits_zone(self, tx: Tx, origin: Origin) -> bool:
        return state.get(tx, _awaiting(origin)) is not None

    def zone_known(self, tx: Tx, person: Origin) -> None:
        """Set what was waiting, read as of when it was asked for."""
        waiting = state.get(tx, _awaiting(person)) or ()
        state.put(tx, _awaiting(person), None)
        for request in waiting:
            origin = Origin.load(request["origin"])
            action = request["action"] and Action(**request["action"])
            try:
                said = views.receipt(
                    self._add(tx, origin, request["phrase"], action, request["at"])
                )
            except Refusal as refusal:
                said = f"I could not set '{request['phrase'][:80]}'. {refusal}"
            self._bus.post(tx, origin, escape(said), unprompted=False)

    def _add(self, tx: Tx, origin: Origin, phrase: str, action: Action | None, at: float) -> Row:
        from automation.cron.when import read_reminder, read_schedule

        zone = self._directory.zone(tx, origin)
        if action:
            return self._jobs.add(tx, origin, read_schedule(phrase, at, zone), action)
        schedule, text = read_reminder(phrase, at, zone)
        return self._jobs.add(tx, origin, schedule, Action(Kind.TEXT, text))

    def snooze(self, tx: Tx, origin: Origin, task: int | None, phrase: str) -> Row:
        """Have a reminder that arrived come again. Snoozing it twice moves the one copy."""
        from automation.cron.when import read_schedule

        sent = _sent(tx, origin, task)
        schedule = read_schedule(phrase, tx.now, self._directory.zone(tx, origin))
        if schedule.recurs:
            raise Refusal("Snooze until one time, as in /snooze 10m or /snooze tomorrow at 9.")
        key = _snooze_key(sent, origin)
        if copy := with_key(tx, key):
            return self._jobs.edit(tx, copy, schedule=schedule)
        origin = replace(origin, untrusted=sent.origin["untrusted"])
        return self._jobs.add(tx, origin, schedule, Action(Kind.TEXT, sent.body), key=key)

    def done(self, tx: Tx, origin: Origin, task: int | None) -> Row:
        """Drop the snoozed copy, if there is one. A recurring reminder goes on."""
        sent = _sent(tx, origin, task)
        if (copy := with_key(tx, _snooze_key(sent, origin))) and copy.status in LIVE:
            self._jobs.remove(tx, copy)
        return sent


def _sent(tx: Tx, origin: Origin, task: int | None) -> Row:
    """The job behind a reminder in this chat, by default the latest, with its `task`."""
    query = (
        sa.select(jobs, occurrences.c.task)
        .select_from(tasks)
        .join(occurrences, occurrences.c.task == tasks.c.id)
        .join(jobs, jobs.c.id == occurrences.c.job)
        .where(tasks.c.space == origin.space, tasks.c.delivery != "none")
        .where(jobs.c.address == str(origin.address), jobs.c.kind == Kind.TEXT)
    )
    if task is not None:
        query = query.where(tasks.c.id == task)
    if (row := tx.first(query.order_by(tasks.c.id.desc()).limit(1))) is None:
        raise Refusal("I know of no such reminder in this chat from the last seven days.")
    return row


def _snooze_key(sent: Row, origin: Origin) -> str:
    return f"snooze:{sent.task}:{origin.sender}"


def _awaiting(origin: Origin) -> str:
    return f"awaiting_zone:{'owner' if origin.is_owner else origin.sender}"
