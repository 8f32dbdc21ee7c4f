"""/remind, /reminders, /snooze and the Done button."""

from dataclasses import replace

from automation.arguments import read_id
from automation.cron import views
from automation.cron.action import Action, Kind
from automation.cron.jobs import Jobs
from automation.cron.lookup import find, find_own, listed
from automation.cron.reminders import USUAL_SNOOZE, Reminders, awaited, last_sent
from automation.cron.tables import LIVE, JobRow, State
from automation.cron.wishes import Wish
from automation.db import Tx
from automation.ref import Ref
from automation.refusal import Refusal
from automation.times import iso, show_time
from automation.when.answers import Ambiguous
from automation.when.schedule import Schedule
from channels.contract import Button, Person
from channels.words import escape, join, tr
from gateway.core import Core
from gateway.features.jobs.remind import Remind, key_of
from gateway.intake.commands import Reply, Request
from gateway.intake.prompts import quoted
from gateway.redact import redact
from gateway.sessions import conversations, transcript

MOST_LISTED = 30
MOST_BUTTONS = 5
STOPPING = ("cancel", "remove", "delete", "pause", "resume")


class JobCommands:
    def __init__(self, core: Core, jobs: Jobs, reminders: Reminders, remind: Remind) -> None:
        self._bus, self._directory, self._jobs = core.bus, core.directory, jobs
        self._reminders, self._remind = reminders, remind

    def remind(self, tx: Tx, request: Request) -> Reply | str | None:
        verb, rest = request.action
        if not verb:
            return tr("Say when and what, as in `/remind tomorrow at 9 call Bob`.")
        is_listing = verb in ("list", "lista") and not rest
        if is_listing or (verb in (*STOPPING, "show") and rest.lstrip("#").isdecimal()):
            return self._list(tx, request) if is_listing else self.reminders(tx, request)
        return self._remind.command(tx, request)

    def reminders(self, tx: Tx, request: Request) -> Reply | str | None:
        (verb, rest), origin = request.action, request.origin
        which, words = [*rest.split(maxsplit=1), "", ""][:2]
        if verb in ("", "list"):
            return self._list(tx, request)
        if verb == "show" or (verb.lstrip("#").isdecimal() and not rest):
            return self._show(tx, request, find(tx, read_id(rest or verb), origin))
        if verb in STOPPING:
            return self._stop(tx, request, verb, find_own(tx, read_id(rest), origin, to_stop=True))
        if verb in ("move", "text") and words:
            return self._change(tx, request, verb, find_own(tx, read_id(which), origin), words)
        raise Refusal(
            tr(
                "Use /reminders for the list, /reminders 3 to see one, and /reminders cancel 3, "
                "pause 3, resume 3, move 3 tomorrow at 9, or text 3 and the new words."
            )
        )

    def _change(
        self, tx: Tx, request: Request, verb: str, job: JobRow, words: str
    ) -> Reply | str | None:
        action, message = Action.of(job), request.message
        if verb == "move":
            wish = Wish(
                words, request.written_at, action, key_of(message), message.sender_name, job=job.id
            )
            return self._remind.answer(tx, request.origin, wish)
        if action.kind in (Kind.ORDER, Kind.FLOW):
            raise Refusal(tr("{job} has no text of its own to change.", job=views.noun(job)))
        job = self._jobs.edit(tx, job, action=replace(action, body=words), by=request.origin)
        return escape(views.receipt(job, tx.now, "edited"))

    def _stop(self, tx: Tx, request: Request, verb: str, job: JobRow) -> str | None:
        origin = request.origin
        if verb == "pause":
            said = views.summary(self._jobs.pause(tx, job, origin), tx.now, origin)
        elif verb == "resume":
            said = views.summary(self._jobs.resume(tx, job, origin), tx.now, origin)
        else:
            said = views.cancellation(self._jobs.remove(tx, job, origin), origin)
        if job.sender == origin.sender:
            return escape(said)
        # The model may have promised this job to someone else, so it hears too.
        marked = replace(origin, untrusted=job.origin["untrusted"])
        self._bus.post(tx, marked, escape(said), ref=Ref.to("inbox", request.work))
        return None

    def _show(self, tx: Tx, request: Request, job: JobRow) -> Reply:
        text = escape(views.whole(tx, job, request.origin))
        if job.status not in LIVE:
            return Reply(text)
        hint = tr(
            "Change it with `/reminders move {id} tomorrow at 9` or `/reminders text {id} …`.",
            id=job.id,
        )
        if Schedule.load(job.schedule).recurs:
            hint = tr(
                "Change it with `/reminders move {id} every day at 9` or `/reminders text {id} …`.",
                id=job.id,
            )
        if job.status == State.ACTIVE:
            switch = Button(tr("Pause"), f"/reminders pause {job.id}")
        else:
            switch = Button(tr("Resume"), f"/reminders resume {job.id}")
        return Reply(text + "\n\n" + hint, [switch, views.cancel_button(job)])

    def _list(self, tx: Tx, request: Request) -> Reply | str:
        origin = request.origin
        rows, insisting = listed(tx, MOST_LISTED + 1, origin), awaited(tx, origin, MOST_LISTED)
        if not (rows or insisting):
            return tr("No reminders. Set one with, for example, `/remind in 20 min stretch`.")
        lines = ["- " + escape(views.waiting(job, origin)) for job in insisting]
        lines += ["- " + escape(views.summary(job, tx.now, origin)) for job in rows[:MOST_LISTED]]
        if len(rows) > MOST_LISTED:
            lines.append("- " + tr("and more"))
        first = (rows or insisting)[0]
        lines.append("\n" + tr("See or change one with `/reminders {id}`.", id=first.id))
        buttons = [Button(tr("Done") + f" {job.id}", f"/done {job.task}") for job in insisting]
        buttons += [views.cancel_button(job) for job in rows]
        return Reply(join("\n", lines), buttons[:MOST_BUTTONS])

    def snooze(self, tx: Tx, request: Request) -> Reply | str:
        (which, rest), task, phrase = request.action, None, request.arguments
        if which.startswith("#"):  # from a button
            task, phrase = read_id(which), rest
        phrase = f"{phrase}m" if phrase.isdecimal() else phrase or USUAL_SNOOZE
        origin, at = request.origin, request.written_at
        try:
            job = self._reminders.snooze(tx, origin, _asker(request), task, phrase, at)
        except Ambiguous as ambiguous:
            task = last_sent(tx, origin, task, at).task
            times = (iso(reading.schedule.start, None) for reading in ambiguous.readings)
            choices = zip(ambiguous.labels, times, strict=True)
            buttons = [Button(label, f"/snooze #{task} {time}") for label, time in choices]
            otherwise = tr("Or write it out, as in `/snooze 5 feb 17:00`.")
            return Reply(join(" ", [ambiguous.question, otherwise]), buttons)
        return self._noted(tx, request, "Snooze", job, views.receipt(job, tx.now, "snoozed"))

    def done(self, tx: Tx, request: Request) -> str:
        task = read_id(request.arguments) if request.arguments else None
        job = self._reminders.done(tx, request.origin, _asker(request), task, request.written_at)
        return self._noted(tx, request, "Done", job, tr("Done: {text}", text=views.title(job)))

    def _noted(self, tx: Tx, request: Request, button: str, job: JobRow, answer: str) -> str:
        """Put it in the history, so that "did I take it today?" has an answer."""
        origin = request.origin
        who = quoted(request.message.sender_name) if origin.in_group else "They"
        when = show_time(request.written_at, self._directory.zone(tx, origin))
        pressed = (
            f"[{who} pressed {button} under the reminder {quoted(views.title(job))} on {when}.]"
        )
        turn = [
            {"role": "user", "content": redact(pressed)},
            {"role": "assistant", "content": redact(f"{answer}")},
        ]
        transcript.append(tx, conversations.ensure(tx, origin), turn, job.origin["untrusted"])
        return escape(answer)


def _asker(request: Request) -> Person:
    return Person(request.message.sender_handle, request.message.sender_name)
