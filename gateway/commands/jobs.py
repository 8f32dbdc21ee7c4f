"""/remind, /reminders, /snooze and the Done button."""

from automation.arguments import read_id
from automation.cron import views
from automation.cron.jobs import Jobs, find_own, listed
from automation.cron.reminders import ASK_ZONE, Reminders
from automation.db import Tx
from automation.refusal import Refusal
from channels.contract import Button
from channels.markdown import escape
from gateway.commands.registry import Reply, Request
from gateway.core import Core

MOST_LISTED = 30
MOST_BUTTONS = 5
USUAL_SNOOZE = "10m"


class JobCommands:
    def __init__(self, core: Core) -> None:
        self._jobs, self._reminders = core[Jobs], core[Reminders]

    def remind(self, tx: Tx, request: Request) -> str:
        if not request.arguments:
            return "Say when and what, as in `/remind tomorrow at 9 call Bob`."
        job = self._reminders.set(tx, request.origin, request.arguments)
        return escape(views.receipt(job)) if job else ASK_ZONE

    def reminders(self, tx: Tx, request: Request) -> Reply | str:
        verb, _, which = request.arguments.lower().partition(" ")
        if verb in ("", "list"):
            return self._list(tx, request)
        changes = {"pause": self._jobs.pause, "resume": self._jobs.resume}
        if verb in changes:
            job = changes[verb](tx, find_own(tx, read_id(which), request.origin))
            return escape(views.summary(job))
        if verb not in ("cancel", "remove", "delete"):
            raise Refusal("Use /reminders, or /reminders cancel, pause or resume with a number.")
        job = self._jobs.remove(tx, find_own(tx, read_id(which), request.origin))
        return escape(views.cancellation(job))

    def _list(self, tx: Tx, request: Request) -> Reply | str:
        rows = listed(tx, MOST_LISTED + 1, request.origin.space)
        if not rows:
            return "No reminders. Set one with, for example, `/remind in 20 min stretch`."
        lines = [f"- {escape(views.summary(job))}" for job in rows[:MOST_LISTED]]
        if len(rows) > MOST_LISTED:
            lines.append("- and more")
        lines.append(f"\nCancel one with `/reminders cancel {rows[0].id}`.")
        buttons = [Button(f"Cancel {job.id}", f"/reminders cancel {job.id}") for job in rows]
        return Reply("\n".join(lines), buttons[:MOST_BUTTONS])

    def snooze(self, tx: Tx, request: Request) -> str:
        task, phrase = None, request.arguments
        if phrase.startswith("#"):  # from a button
            task, phrase = read_id(phrase), ""
        phrase = f"{phrase}m" if phrase.isdecimal() else phrase or USUAL_SNOOZE
        job = self._reminders.snooze(tx, request.origin, task, phrase)
        return escape(views.receipt(job, "snoozed until"))

    def done(self, tx: Tx, request: Request) -> str:
        task = read_id(request.arguments) if request.arguments else None
        return escape(f"Done: {views.title(self._reminders.done(tx, request.origin, task))}")
