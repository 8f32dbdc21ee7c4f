"""/remind, /reminders, /snooze and the Done button."""

import re
from dataclasses import replace
from functools import partial

from automation.arguments import read_id
from automation.cron import views
from automation.cron.action import Action, Kind
from automation.cron.jobs import Jobs
from automation.cron.lookup import find, find_own
from automation.cron.messages import RUN, done_command
from automation.cron.reminders import Reminders
from automation.cron.tables import LIVE, JobRow, State
from automation.cron.wishes import Wish
from automation.db import Tx
from automation.refusal import Refusal
from automation.times import iso, show_time
from automation.when.answers import Ambiguous, Unread
from automation.when.schedule import Schedule
from channels.contract import Button, Person
from channels.words import escape, join, tr
from gateway.core import Core
from gateway.features.jobs import listing, meaning
from gateway.features.jobs.remind import Remind, key_of
from gateway.features.jobs.stopping import Stopping
from gateway.intake.commands import Reply, Request
from gateway.intake.prompts import quoted
from gateway.redact import redact
from gateway.sessions import conversations, transcript

STOPPING = ("cancel", "pause", "resume")
ALL = re.compile(
    r"(?:all|everything|tutt[io])(?: (?:my |the |i (?:miei )?)?(?:reminders|promemoria))?"
)
OTHER_WORDS = {
    "list": ("lista", "elenco"),
    "show": ("mostra",),
    "cancel": ("remove", "delete", "annulla", "cancella", "elimina", "rimuovi"),
    "pause": ("sospendi",),
    "resume": ("riprendi",),
    "move": ("sposta",),
    "text": ("testo",),
}


class JobCommands:
    def __init__(
        self, core: Core, jobs: Jobs, reminders: Reminders, remind: Remind, stopping: Stopping
    ) -> None:
        self._directory, self._jobs = core.directory, jobs
        self._reminders, self._remind, self._stopping = reminders, remind, stopping

    def remind(self, tx: Tx, request: Request) -> Reply | str | None:
        verb, rest = _action(request)
        if not verb:
            return tr("Say when and what, as in `/remind tomorrow at 9 call Bob`.")
        names_job = verb in (*STOPPING, "show") and rest.lstrip("#").isdecimal()
        if names_job or (verb, rest) == ("list", "") or _cancels_all(verb, rest):
            return self.reminders(tx, request)
        return self._remind.command(tx, request)

    def reminders(self, tx: Tx, request: Request) -> Reply | str | None:
        (verb, rest), origin = _action(request), request.origin
        which, words = [*rest.split(maxsplit=1), "", ""][:2]
        if verb in ("", "list"):
            return listing.reply(tx, origin)
        if verb == "show" or (verb.lstrip("#").isdecimal() and not rest):
            return self._show(tx, request, find(tx, read_id(rest or verb), origin))
        if _cancels_all(verb, rest):
            return self._stopping.ask_all(tx, request)
        if verb in STOPPING:
            return self._stopping.one(tx, request, verb, read_id(rest))
        if verb in ("move", "text") and words:
            return self._change(tx, request, verb, find_own(tx, read_id(which), origin), words)
        raise Refusal(
            tr(
                "Use /reminders for the list, /reminders 3 to see one, and /reminders cancel 3, "
                "cancel all, pause 3, resume 3, move 3 tomorrow at 9, or text 3 and the new words. "
                "Set a new one with /remind."
            )
        )

    def _change(
        self, tx: Tx, request: Request, verb: str, job: JobRow, words: str
    ) -> Reply | str | None:
        action, message = Action.of(job), request.message
        if verb == "move":
            at = request.written_at
            wish = Wish(words, at, action, key_of(message), message.sender_name, job=job.id)
            return self._remind.answer(tx, request.origin, wish)
        if action.kind in (Kind.ORDER, Kind.FLOW):
            raise Refusal(tr("{job} has no text of its own to change.", job=views.noun(job)))
        job = self._jobs.edit(tx, job, action=replace(action, body=words), by=request.origin)
        return escape(views.receipt(job, tx.now, "edited"))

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
        if job.kind in (Kind.ORDER, Kind.FLOW):
            hint = tr("Move it with `/reminders move {id} to 9am`.", id=job.id)
        if job.status == State.ACTIVE:
            switch = Button(tr("Pause"), f"/reminders pause {job.id}")
        else:
            switch = Button(tr("Resume"), f"/reminders resume {job.id}")
        return Reply(text + "\n\n" + hint, [switch, views.cancel_button(job)])

    def snooze(self, tx: Tx, request: Request) -> Reply | str:
        origin, at = request.origin, request.written_at
        which, phrase = meaning.which_and_when(tx, request, partial(self._is_time, tx, request))

        def command(task: int, when: str | None = phrase) -> str:
            return f"/snooze {RUN}{task} {when}".strip()

        if not (task := meaning.meant(tx, request, which)):
            return meaning.ask(tx, request, which, tr("Snooze"), command)
        try:
            job = self._reminders.snooze(tx, origin, _asker(request), task, phrase, at)
        except Ambiguous as ambiguous:
            times = (iso(reading.schedule.start, None) for reading in ambiguous.readings)
            choices = zip(ambiguous.labels, times, strict=True)
            buttons = [Button(label, command(task, time)) for label, time in choices]
            otherwise = tr("Or write it out, as in `/snooze 5 feb 17:00`.")
            return Reply(join(" ", [ambiguous.question, otherwise]), buttons)
        return self._noted(tx, request, "Snooze", job, views.receipt(job, tx.now, "snoozed"))

    def _is_time(self, tx: Tx, request: Request, phrase: str) -> bool:
        try:
            self._reminders.snoozed_until(tx, request.origin, phrase, request.written_at)
        except Refusal as refusal:
            return not isinstance(refusal, Unread)
        return True

    def done(self, tx: Tx, request: Request) -> Reply | str:
        if not (task := meaning.meant(tx, request, request.arguments)):
            return meaning.ask(tx, request, request.arguments, tr("Done"), done_command)
        sent, receipt = self._reminders.done(tx, request.origin, _asker(request), task)
        return self._noted(tx, request, "Done", sent, receipt)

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


def _action(request: Request) -> tuple[str, str]:
    word, rest = request.action
    verb = next((verb for verb, others in OTHER_WORDS.items() if word in others), word)
    return verb, meaning.NOUN.sub("", rest)


def _cancels_all(verb: str, rest: str) -> bool:
    return verb == "cancel" and bool(ALL.fullmatch(rest.lower().rstrip(".!")))


def _asker(request: Request) -> Person:
    return Person(request.message.sender_handle, request.message.sender_name)
