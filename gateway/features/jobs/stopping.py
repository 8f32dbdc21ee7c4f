"""Pausing, resuming and cancelling from a chat: one job at once, or all of them after a tap."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from automation.arguments import read_id
from automation.cron import views
from automation.cron.jobs import Jobs
from automation.cron.lookup import find_own
from automation.cron.reminders import awaited
from automation.cron.tables import LIVE, JobRow, remind_commands
from automation.db import Tx
from automation.origin import Origin
from automation.ref import Ref
from automation.refusal import Refusal
from channels.contract import Button
from channels.words import escape, join, tr, trn
from gateway.core import Core
from gateway.features.jobs import listing
from gateway.features.jobs.remind import open_question
from gateway.intake.commands import Reply, Request

MOST_AT_ONCE = 100  # bounds how long one transaction holds up other chats


class Stopping:
    def __init__(self, core: Core, jobs: Jobs) -> None:
        self._bus, self._jobs = core.bus, jobs

    def one(self, tx: Tx, request: Request, verb: str, number: int) -> str | None:
        origin = request.origin
        job = find_own(tx, number, origin, to_stop=True)
        if verb == "pause":
            insisting = [row.id for row in awaited(tx, origin, listing.MOST_LISTED)]
            if job.status not in LIVE and job.id in insisting:
                raise Refusal(
                    tr("It has come already. Put it off with /snooze #{id} 2h.", id=job.id)
                )
            said = views.summary(self._jobs.pause(tx, job, origin), tx.now, origin)
        elif verb == "resume":
            said = views.summary(self._jobs.resume(tx, job, origin), tx.now, origin)
        else:
            said = views.cancellation(self._jobs.remove(tx, job, origin), origin)
        return self._answer(tx, request, [job], escape(said))

    def ask_all(self, tx: Tx, request: Request) -> Reply | str:
        """The question keeps the ids that it counted, so its button spares any later job."""
        origin = request.origin
        if not (here := listing.all_ids(tx, origin)):
            return listing.EMPTY
        if not (jobs := _theirs_to_stop(tx, origin, here)):
            return tr("None of the reminders here is yours to cancel.")
        others, is_all = len(here) - len(jobs), len(jobs) <= MOST_AT_ONCE
        jobs = jobs[:MOST_AT_ONCE]
        asked = remind_commands.insert().values(
            key=Ref.to("inbox", request.work),
            origin=origin.dump(),
            choices={"jobs": [job.id for job in jobs]},
            with_model=False,
            created_at=request.written_at,
        )
        command, count = f"/cancelall {tx.scalar(asked.returning(remind_commands.c.id))}", len(jobs)
        question = trn(
            "Cancel this one? It cannot be undone.",
            "Cancel these {count}? It cannot be undone.",
            count,
        )
        lines = [
            views.summary(job, tx.now, origin) if job.status in LIVE else views.waiting(job, origin)
            for job in jobs[: listing.MOST_LISTED + 1]
        ]
        parts = [question, listing.shortened(lines)]
        if not is_all:
            parts.append(tr("That is the most at a time. Send the command again for the rest."))
        if others:
            parts.append(
                trn(
                    "One more is someone else's, and stays.",
                    "{count} more are other people's, and stay.",
                    others,
                )
            )
        buttons = [
            Button(trn("Cancel it", "Cancel all {count}", count), f"{command} yes"),
            Button(tr("No, keep everything"), f"{command} no"),
        ]
        return Reply(join("\n\n", parts), buttons)

    def decide_all(self, tx: Tx, request: Request) -> Reply | str | None:
        """A button under that question."""
        (which, answer), origin = request.action, request.origin
        if answer not in ("yes", "no"):
            return self.ask_all(tx, request)
        asked = open_question(tx, origin, read_id(which), "jobs")
        tx.execute(remind_commands.delete().filter_by(id=asked.id))
        if answer == "no":
            return tr("I cancelled nothing.")
        still_here = set(listing.all_ids(tx, origin))
        jobs = _theirs_to_stop(tx, origin, (n for n in asked.choices["jobs"] if n in still_here))
        if not jobs:
            return tr("None of those was left to cancel.")
        lines = [views.cancellation(self._jobs.remove(tx, job, origin), origin) for job in jobs]
        total = trn("I cancelled one.", "I cancelled {count}.", len(jobs))
        return self._answer(tx, request, jobs, join("\n\n", [total, listing.shortened(lines)]))

    def _answer(self, tx: Tx, request: Request, jobs: Sequence[JobRow], said: str) -> str | None:
        origin = request.origin
        if all(job.sender == origin.sender for job in jobs):
            return said
        # The model may have promised such a job to someone else, so it hears too.
        marked = replace(origin, untrusted=any(job.origin["untrusted"] for job in jobs))
        self._bus.post(tx, marked, said, ref=Ref.to("inbox", request.work))
        return None


def _theirs_to_stop(tx: Tx, origin: Origin, ids: Iterable[int]) -> list[JobRow]:
    jobs = []
    for number in ids:
        with suppress(Refusal):
            jobs.append(find_own(tx, number, origin, to_stop=True))
    return jobs
