"""The `schedule` tool. Code writes each receipt to the chat, from the stored job."""

from contextlib import suppress
from dataclasses import replace

from automation.arguments import read_id
from automation.authority import narrowed
from automation.cron import views
from automation.cron.action import EVERYONE, Action, Kind
from automation.cron.jobs import Jobs
from automation.cron.lookup import find, find_own, listed, twin_of
from automation.cron.promises import SCHEDULED
from automation.cron.reminders import (
    NONE_ARRIVED,
    Reminders,
    arrived,
    awaited,
    last_task,
    latest,
    own,
)
from automation.cron.scheduler import Scheduler
from automation.cron.tables import JobRow, State, due_at, source_of
from automation.cron.wishes import ASK_ZONE, Wish, await_zone, bounded
from automation.db import Tx
from automation.origin import OWNER, Origin
from automation.ports import Call, Question, Tool
from automation.refusal import Refusal
from automation.tasks.ledger import TaskRow
from automation.times import show_time
from automation.when.answers import Ambiguous
from automation.when.schedule import Schedule, ZoneNeeded
from channels.contract import Person
from channels.words import escape, join, tr
from gateway.access.wording import exactly, sites_covered
from gateway.bus.inbox import MESSAGE
from gateway.core import Core
from gateway.features.jobs.arguments import (
    CHANGES,
    DESCRIPTION,
    ENDS,
    PARAMETERS,
    action_of,
    additions_of,
    asked_at,
    is_for_all,
    other_name,
    when_of,
)
from gateway.features.jobs.remind import offer
from gateway.features.jobs.setting import Setting, ends_repeat
from gateway.features.tell.names import in_group
from gateway.features.watches import tool as watch_tool

MOST_LISTED = 50
ADDED = "jobs_added"  # in a turn's progress: [when, job, its additions]; no job if it needs a zone
AWAITS_ZONE = "Not set yet: they have been asked for their time zone. It is set once they answer."
AWAITS_CHOICE = "Not set yet: they have been shown a button for each reading. Their tap sets it."
INCOMPLETE = "Give `when`, and `text` or `prompt`."


class ScheduleTool:
    def __init__(self, core: Core, jobs: Jobs, setting: Setting, scheduler: Scheduler) -> None:
        self._core, self._jobs, self._setting, self._scheduler = core, jobs, setting, scheduler
        self._reminders = Reminders(jobs, core.bus, core.directory)
        self.tool = Tool(
            "schedule", DESCRIPTION, PARAMETERS, commit=self._commit, question=self._question
        )

    def _question(self, tx: Tx, call: Call) -> Question | None:
        """Other people's text must not set the agent to work, or write to someone, unapproved."""
        verb, watches = call.arguments["action"], watch_tool.needs_approval(call)
        if not (call.origin.untrusted or watches) or verb not in ("add", "edit", "resume", "run"):
            return None
        self._check_may_schedule(tx, call.origin)
        job = None if verb == "add" else self._job(tx, call, to_stop=verb == "resume")
        action = self._action(call, job)
        if action is None or (verb == "add" and self._added_already(tx, call)):
            return None
        name = action.whom_name if action.whom != call.origin.sender else None
        if verb == "add" and (other := other_name(call)) and not self._needs_tap(tx, call, action):
            to = self._setting.reach.find(tx, call.origin, other)
            name = to.name if to.sender != call.origin.sender else None
        if action.kind == Kind.TEXT and not (name or watches):
            return None
        terms = [*_which(verb, job), *self._terms(tx, call, job, action)]
        shown = join("\n", [*map(escape, terms), *_texts(action)])
        if name:
            asks = tr(
                "After reading outside content, I want to set this for {name}. May I?",
                name=escape(name),
            )
            return Question(asks + "\n" + shown)
        asks = tr("After reading outside content, I want to schedule this. May I?")
        asks = asks if call.origin.untrusted else tr("May I schedule this?")
        return Question(asks + "\n" + shown + sites_covered(action.body))

    def _needs_tap(self, tx: Tx, call: Call, action: Action) -> bool:
        """The asker's own yes will do for a ping in a group, and for a text to the owner."""
        origin, name = call.origin, other_name(call)
        if not (name and origin.untrusted and _may_offer(call, action)):
            return False
        to = self._setting.reach.find(tx, origin, name)
        return (to.chat is None or to.sender == OWNER) and to.sender != origin.sender

    def _terms(self, tx: Tx, call: Call, job: JobRow | None, action: Action) -> list[str]:
        """In a person's words. A time that cannot be read is refused before anyone is asked."""
        if call.arguments["action"] == "run":
            return [tr("It runs once, now."), *views.habits(action)]
        wish = self._wish(tx, call, job)
        if not (job or wish.phrase):
            raise Refusal(INCOMPLETE)
        ends = (f"{key} {call.arguments[key]}" for key in ENDS if key in call.arguments)
        when = ", ".join(filter(None, [" ".join(wish.phrase.split()), *ends]))
        try:
            schedule = self._schedule(tx, call.origin, wish, job)
            # In the background "in 2h" counts from the yes, and a changed request would ask again.
            when = schedule.describe() if call.claim.work.kind == MESSAGE or not when else when
        except ZoneNeeded:
            pass
        except Ambiguous:
            if job or not _may_offer(call, action):
                raise
        return [tr("Its schedule: {schedule}.", schedule=when), *views.habits(action)]

    def _schedule(self, tx: Tx, origin: Origin, wish: Wish, job: JobRow | None) -> Schedule:
        old = Schedule.load(job.schedule) if job else None
        if old and not wish.phrase and wish.until is None and wish.count is None:
            return old
        new = old if old and not wish.phrase else self._setting.read(tx, origin, wish).schedule
        return bounded(new, wish.at, wish.until, wish.count, old)

    def _commit(self, tx: Tx, call: Call) -> str:
        verb, origin = call.arguments["action"], call.origin
        if verb in ("list", "show"):
            return self._look(tx, call)
        if verb in ("done", "snooze"):
            return self._answer(tx, call)
        if verb not in ("add", "edit") and (
            unused := [k for k in CHANGES if call.arguments.get(k)]
        ):
            raise Refusal(f"{verb} takes only `id`. Use edit for `{unused[0]}`.")
        if verb in ("remove", "pause"):
            return self._stop(tx, call)
        self._check_may_schedule(tx, origin)
        change = {"add": self._add, "edit": self._edit, "resume": self._resume, "run": self._run}
        try:
            result = change[verb](tx, call)
        except Refusal as refusal:
            now = show_time(tx.now, self._core.directory.zone(tx, origin))
            raise Refusal(f"{refusal} [Nothing was stored. Now: {now}]") from None
        call.claim.save(tx, **{SCHEDULED: True})
        return result

    def _look(self, tx: Tx, call: Call) -> str:
        origin = call.origin
        if call.arguments["action"] == "show":
            job = find(tx, read_id(str(call.arguments.get("id", ""))), origin)
            is_foreign, text = job.origin["untrusted"], views.whole(tx, job, origin)
        else:
            rows, insisting = listed(tx, MOST_LISTED, origin), awaited(tx, origin, MOST_LISTED)
            is_foreign = any(
                "sent_by" in job.options and not views.sent(origin, job) for job in rows + insisting
            )
            lines = [views.waiting(job, origin) for job in insisting]
            text = "\n".join(lines + [views.summary(job, tx.now, origin) for job in rows])
        if is_foreign:
            call.origin = replace(origin, untrusted=True)
        return text or "There are no jobs."

    def _answer(self, tx: Tx, call: Call) -> str:
        """Done or Snooze, said in words. With no `id`, it is for the last reminder that came."""
        if call.claim.work.kind != MESSAGE:
            raise Refusal("Only a person's own message can answer a reminder.")
        origin, number, at = call.origin, call.arguments.get("id"), asked_at(tx, call)
        if number:
            task = last_task(tx, find(tx, read_id(str(number)), origin))
        else:
            task = _only_one_come(tx, origin, at)
        known = (p for p in in_group(tx, origin.space) if p.sender == origin.sender)
        asker = next((Person(p.handle or "", p.name) for p in known), Person("", ""))
        if call.arguments["action"] == "snooze":
            job = self._reminders.snooze(tx, origin, asker, task, when_of(call) or "", at)
            call.claim.save(tx, **{SCHEDULED: True})
            result = self._show(tx, origin, views.receipt(job, tx.now, "snoozed"))
        else:
            job, receipt = self._reminders.done(tx, origin, asker, task)
            came = show_time(job.sent_at, self._core.directory.zone(tx, origin))
            result = self._show(tx, origin, receipt)
            result += f"\n[That is the one of {came}. Any later ones still come.]"
        call.origin = replace(origin, untrusted=origin.untrusted or job.origin["untrusted"])
        return result

    def _add(self, tx: Tx, call: Call) -> str:
        origin, when = call.origin, when_of(call)
        if (action := self._action(call)) is None or not when:
            raise Refusal(INCOMPLETE)
        if job := self._added_already(tx, call):
            return f"Already set in this turn, so not added again. {views.summary(job, tx.now)}"
        added, wish = call.claim.work.progress.get(ADDED, []), self._wish(tx, call)
        wish = replace(wish, needs_tap=self._needs_tap(tx, call, action))
        try:
            job = self._setting.store(tx, origin, wish, self._setting.settled(tx, origin, wish))
        except ZoneNeeded:
            await_zone(tx, origin, wish)
        except Ambiguous as ambiguous:
            if not _may_offer(call, action):
                raise
            action.check()
            if wish.to:  # An unknown name is for the model to mend, before anyone taps.
                self._setting.reach.find(tx, origin, wish.to)
            text, buttons = offer(tx, origin, wish, ambiguous)
            self._core.bus.post(tx, origin, text, buttons=buttons, unprompted=False)
            return AWAITS_CHOICE
        call.claim.save(tx, **{ADDED: [*added, [when, job and job.id, additions_of(call)]]})
        if job is None:
            if all(number for _, number, *_ in added):
                self._core.bus.post(tx, origin, ASK_ZONE, unprompted=False)
            return AWAITS_ZONE
        result = self._show(tx, origin, views.receipt(job, tx.now))
        if due_at(job) <= tx.now:
            result += "\n[Counted from when they wrote, it is overdue, so it runs now.]"
        twin = twin_of(tx, job)  # From an earlier message, so they may want both.
        if (
            twin
            and views.is_readable(origin, twin)
            and twin.options == job.options
            and (not wish.to or twin.sender == job.sender)
        ):
            result += f"\n[{views.noun(twin)} is the same. Remove one unless they want both.]"
        return result

    def _added_already(self, tx: Tx, call: Call) -> JobRow | None:
        """The job that this turn, in any of its attempts, has made of the same request."""
        for phrase, number, *additions in call.claim.work.progress.get(ADDED, []):
            with suppress(Refusal):
                job, wish = find(tx, number or 0), self._wish(tx, call)
                asked = replace(Action.of(job), whom=None, whom_name=None, sent_by=None)
                if asked.ends_when_done and wish.action:  # It was made of `insist`.
                    asked = replace(asked, insist=wish.action.insist, ends_when_done=False)
                if (
                    job.status == State.REMOVED
                    or asked != wish.action
                    or additions not in ([], [additions_of(call)])
                ):
                    continue
                if phrase == wish.phrase:
                    return job
                schedule = self._setting.read(tx, call.origin, wish).schedule
                if bounded(schedule, wish.at, wish.until, wish.count).dump() == job.schedule:
                    return job
        return None

    def _edit(self, tx: Tx, call: Call) -> str:
        job, editor = self._job(tx, call), call.origin
        if call.arguments.get("to"):
            raise Refusal("To change whom it is for, remove it and add a new one.")
        if not call.arguments.keys() & set(CHANGES):
            raise Refusal(f"Give what to change: {', '.join(CHANGES)}.")
        wish = self._wish(tx, call, job)
        moves = wish.phrase or wish.until is not None or wish.count is not None
        schedule = self._schedule(tx, editor, wish, job) if moves else None
        origin = narrowed(Origin.load(job.origin), editor.tools, editor.ask)
        edited = self._jobs.edit(
            tx,
            job,
            origin=replace(origin, untrusted=origin.untrusted or editor.untrusted),
            schedule=schedule,
            action=wish.action,
            asked_at=wish.at,
            by=editor,
        )
        if (edited.schedule, Action.of(edited)) == (job.schedule, Action.of(job)):
            return f"That changed nothing. {views.summary(edited, tx.now)}"
        result = self._show(tx, editor, views.receipt(edited, tx.now, "edited"))
        if schedule and ends_repeat(job, schedule):
            result += f"\n[It no longer repeats. It was {views.when(job, tx.now)}.]"
        return result

    def _resume(self, tx: Tx, call: Call) -> str:
        job = self._jobs.resume(tx, self._job(tx, call, to_stop=True), call.origin)
        return self._show(tx, call.origin, views.summary(job, tx.now, call.origin))

    def _run(self, tx: Tx, call: Call) -> str:
        if self._run_behind(tx, call.origin):  # Two jobs could start each other for ever.
            raise Refusal("a scheduled turn may not run jobs")
        self._scheduler.run_now(tx, job := self._job(tx, call))
        return f"{views.noun(job)} has started. Its output arrives by itself; its schedule stays."

    def _stop(self, tx: Tx, call: Call) -> str:
        job = self._job(tx, call, to_stop=True)
        run = self._run_behind(tx, call.origin)
        if run is None or run.source != source_of(job.id):  # A job may always end itself.
            self._check_may_schedule(tx, call.origin)
        if call.arguments["action"] == "pause":
            paused = self._jobs.pause(tx, job, call.origin)
            return self._show(tx, call.origin, views.summary(paused, tx.now, call.origin))
        self._jobs.remove(tx, job, call.origin, spare=run.id if run else None)
        return self._show(tx, call.origin, views.cancellation(job, call.origin))

    def _wish(self, tx: Tx, call: Call, job: JobRow | None = None) -> Wish:
        given = call.arguments
        return Wish(
            when_of(call),
            asked_at(tx, call),
            self._action(call, job),
            to=other_name(call),
            whom=[EVERYONE, ""] if is_for_all(call) else None,
            until=given.get("until"),
            count=None if given.get("count") is None else read_id(str(given["count"])),
            job=job.id if job else None,
        )

    def _action(self, call: Call, job: JobRow | None = None) -> Action | None:
        return watch_tool.watching(self._core, call, action_of(call, job))

    def _job(self, tx: Tx, call: Call, *, to_stop: bool = False) -> JobRow:
        number = read_id(str(call.arguments.get("id", "")))
        return find_own(tx, number, call.origin, to_stop=to_stop)

    def _show(self, tx: Tx, origin: Origin, receipt: str) -> str:
        self._core.bus.post(tx, origin, escape(receipt), unprompted=False)
        return f"{receipt}\n[They have been shown this.]"

    def _run_behind(self, tx: Tx, origin: Origin) -> TaskRow | None:
        """The job's run that this turn is part of, perhaps through sub-agents or a flow."""
        lineage = self._core.ledger.lineage(tx, origin.task)
        return next((task for task in lineage if task.kind == "cron"), None)

    def _check_may_schedule(self, tx: Tx, origin: Origin) -> None:
        run = self._run_behind(tx, origin)
        if run and run.source and not Action.of(find(tx, run.source.id)).may_schedule:
            raise Refusal("this scheduled turn may not create or change jobs")


def _only_one_come(tx: Tx, origin: Origin, at: float) -> int:
    """The model does not see a reminder insist, so it cannot know which was shown last."""
    if not (rows := arrived(tx, origin, at)):
        raise Refusal(NONE_ARRIVED)
    last = latest(origin, rows, at)
    likely = [last] if last else [rows[0], *own(origin, rows)[:3]]
    jobs = {job.id: job for job in (*likely, *awaited(tx, origin, MOST_LISTED))}
    if not last or len(jobs) > 1:
        choices = "\n".join(views.summary(job, tx.now, origin) for job in jobs.values())
        raise Refusal(f"Several have come. Give the `id` that they mean, or ask them:\n{choices}")
    return int(last.task)


def _may_offer(call: Call, action: Action) -> bool:
    """A tap acts with the person's own rights, so only a plain reminder may wait for one."""
    return call.claim.work.kind == MESSAGE and action.kind == Kind.TEXT and not action.source


def _which(verb: str, job: JobRow | None) -> list[str]:
    """Else a request about a job that exists would read as one for a new job."""
    if job is None:
        return []
    return {
        "edit": [tr("This changes job {id}.", id=job.id)],
        "resume": [tr("This resumes job {id}.", id=job.id)],
        "run": [tr("This starts job {id}.", id=job.id)],
    }[verb]


def _texts(action: Action) -> list[str]:
    lines = [tr("It starts this flow:")] if action.kind == Kind.FLOW else []
    lines += [exactly(action.body)] if action.body else []
    if action.watch:
        lines += [tr("It watches:"), exactly(action.watch)]
    if action.match:
        lines += [tr("Only if:"), exactly(action.match)]
    return lines
