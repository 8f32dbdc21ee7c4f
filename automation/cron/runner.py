"""Starts one run of a job, whatever its kind."""

import asyncio
from collections.abc import Callable, Container
from dataclasses import replace

import sqlalchemy as sa

from automation import orders
from automation.authority import narrowed
from automation.cron import messages, results, views
from automation.cron.action import CURRENT, ISOLATED, MAIN, Action, Kind, is_plain
from automation.cron.lookup import find
from automation.cron.results import Results
from automation.cron.tables import JobRow, Run, State, occurrences, source_of
from automation.db import Prepared, Tx
from automation.flows.service import Flows
from automation.heartbeat import events
from automation.origin import Origin, Space, conversation_of
from automation.ports import Claim, Directory, Ending, Work
from automation.refusal import Refusal
from automation.tasks.ledger import Ledger, Status, task_of
from automation.tasks.output import to_webhook
from automation.tasks.turns import MAY_BE_SILENT, Errand, Turns
from automation.watches import looks
from automation.watches import tables as watches
from automation.watches.looks import Begun, Looks, Watch
from automation.watches.news import News
from channels.words import escape, tr

WORKER = "job.prepare"

_this_job = occurrences.c.job == sa.bindparam("job")
_UNDER_WAY = Prepared(
    sa.select(occurrences.c.status).where(_this_job, occurrences.c.ended_at.is_(None))
)


class Runner:
    """Also the worker for what a run must read first: a standing order, or its source."""

    def __init__(
        self,
        ledger: Ledger,
        turns: Turns,
        results: Results,
        directory: Directory,
        flows: Flows,
        looks: Looks,
        agents: Container[str],
        models: Container[str],
        overheard: Callable[[Tx, Origin], str],
    ) -> None:
        self._ledger, self._turns, self._results = ledger, turns, results
        self._directory, self._flows, self._looks = directory, flows, looks
        self._agents, self._models, self._overheard = agents, models, overheard

    def is_busy(self, tx: Tx, job: JobRow) -> bool:
        states = {row.status for row in _UNDER_WAY.all(tx, job=job.id)}
        if job.kind == Kind.TEXT:  # The same words are still waiting for the platform.
            return bool(states)
        return Run.RUNNING in states

    def start(
        self,
        tx: Tx,
        job: JobRow,
        due: float | None,
        late: str | None = None,
        news: News | None = None,
    ) -> int:
        """Record the occurrence and its task, and return the task. `late` says when it was due.

        A watch that is not given its `news` looks as part of the run.
        """
        origin, title, source = Origin.load(job.origin), views.title(job), source_of(job.id)
        if is_plain(job):
            if origin.agent not in self._agents:
                origin = self._with_successor(tx, origin)
            text = messages.reminder(Action.of(job), late)
            task = self._ledger.record_message(
                tx,
                "cron",
                origin,
                text,
                title=title,
                source=source,
                buttons=messages.buttons,
                ping=messages.ping(job),
            )
            results.record(tx, job.id, due, Run.SENDING, task=task)
            return task
        action = Action.of(job)
        origin = self._ledger.open(tx, "cron", origin, title, source=source)
        assert origin.task is not None
        results.record(tx, job.id, due, Run.RUNNING, task=origin.task)
        if action.mirror and not self._flows.mirror(tx, action.mirror, origin, origin.task):
            return origin.task  # It was cancelled, with the rest of its flow.
        if news:
            watches.update(tx, watches.key_of(job.id), task=origin.task)
        if action.kind == Kind.ORDER or (action.source and not news):
            payload = {"job": job.id, "late": late, "news": news and news.dump()}
            self._ledger.enqueue(tx, WORKER, origin, payload)
        else:
            self._act(tx, job, origin, job.body, late, news)
        return origin.task

    def _with_successor(self, tx: Tx, origin: Origin) -> Origin:
        """The agent that answers in the chat today, which is the one to be asked about it."""
        chat = self._directory.origin_for(tx, origin.address)
        if chat.space.holder != origin.space.holder:
            return origin
        return replace(origin, agent=chat.agent, space=chat.space)

    async def run(self, claim: Claim) -> None:
        origin, task = claim.work.origin, task_of(claim.work)
        await claim.commit(self._ledger.start, task)
        job = await claim.commit(find, claim.work.payload["job"])
        action, body, payload = Action.of(job), job.body, claim.work.payload
        news = News.load(payload["news"]) if payload.get("news") else None
        try:
            if action.kind == Kind.ORDER:
                workspace = self._directory.folder(Space.of(origin.agent))
                program = await asyncio.to_thread(orders.program, workspace, job.body)
                origin = narrowed(origin, program.tools, program.ask)
                body = f"Carry out this standing order now.\n\n{program.text}"
        except Refusal as refusal:
            await claim.finish(self._ledger.finish, task, Status.FAILED, None, str(refusal))
            return
        if action.source and not news:
            begun = await claim.commit(self.begin_look, job)
            found = await self._looks.look(begun)
            await claim.finish(self._looked, job, origin, body, payload["late"], begun, found)
        else:
            await claim.finish(self._act, job, origin, body, payload["late"], news)

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> None:
        self._ledger.abandon(tx, work, ending)

    def watch_of(self, tx: Tx, job: JobRow) -> Watch:
        # A job's list of tools limits what its turn does with the items, not what it may watch.
        action, origin = Action.of(job), replace(Origin.load(job.origin), tools=None)
        key, zone = watches.key_of(job.id), job.schedule["zone"] or self._directory.zone(tx, origin)
        return Watch(key, action.source or "", origin, zone, action.match, action.before)

    def begin_look(self, tx: Tx, job: JobRow) -> Begun:
        watches.ensure(tx, watches.key_of(job.id), job=job.id)
        # An `--if-changed` job from before there were watches has its cursor in `seen`.
        return looks.begin(tx, self.watch_of(tx, job), job.seen)

    def _looked(
        self,
        tx: Tx,
        job: JobRow,
        origin: Origin,
        body: str,
        late: str | None,
        begun: Begun,
        found: News | Refusal,
    ) -> None:
        """The run's outcome says what became of the look, so that needs no notice of its own."""
        task = origin.task
        assert task is not None
        if (counts := looks.record(tx, begun, found)) and not isinstance(found, Refusal):
            looks.plan_next(tx, begun, found)
        if isinstance(found, Refusal):
            self._ledger.finish(tx, task, Status.FAILED, error=str(found))
        elif counts and found.texts:
            watches.update(tx, begun.watch.key, task=task)
            self._act(tx, job, origin, body, late, found)
        elif found.failure:
            self._ledger.finish(tx, task, Status.FAILED, error=found.failure)
        else:
            first = tr("its first look only notes what is there")
            reason = first if begun.cursor is None else tr("nothing had changed")
            self._results.worked(tx, task, Run.SKIPPED, reason)
            self._ledger.finish(tx, task, Status.SUCCEEDED)

    def _act(
        self, tx: Tx, job: JobRow, origin: Origin, body: str, late: str | None, news: News | None
    ) -> None:
        action, task = Action.of(job), origin.task
        assert task is not None
        if news and action.kind == Kind.TEXT and action.watch:
            origin, body = replace(origin, untrusted=True), news.for_chat(body)
        elif news and action.kind not in (Kind.TEXT, Kind.FLOW):
            origin, body = replace(origin, untrusted=True), f"{body}\n\n{news.for_model()}"
        try:
            if action.thinks:
                self._think(tx, job, origin, body, late)
                return
            self._ledger.start(tx, task)
            result = self._do(tx, action, origin, body, late)
            self._ledger.finish(tx, task, Status.SUCCEEDED, result)
        except Refusal as refusal:
            self._ledger.finish(tx, task, Status.FAILED, error=str(refusal))

    def _do(self, tx: Tx, action: Action, origin: Origin, body: str, late: str | None) -> str:
        """Whatever needs no model. Returns the task's result."""
        assert origin.task is not None
        if action.kind == Kind.FLOW:
            flow = self._flows.start(tx, body, origin)
            results.update(tx, origin.task, flow=flow)
            return tr("Started flow {id}.", id=flow)
        if action.kind == Kind.EVENT:
            events.queue(tx, origin.agent, body, action.wake_now, origin.untrusted)
            self._results.worked(tx, origin.task, Run.DELIVERED, tr("queued for the main session"))
        elif action.webhook:
            to_webhook(tx, self._ledger, origin, action.webhook, body)
        elif action.deliver:
            text = (
                escape(body)
                if action.watch
                else messages.reminder(replace(action, body=body), late)
            )
            self._ledger.report(tx, origin, text)
        return body

    def _think(self, tx: Tx, job: JobRow, origin: Origin, body: str, late: str | None) -> None:
        action = Action.of(job)
        if action.model and action.model not in self._models:  # Another may be less private.
            raise Refusal(tr("its model '{name}' is no longer in the config", name=action.model))
        if action.session == CURRENT and origin.in_group and (talk := self._overheard(tx, origin)):
            origin, body = replace(origin, untrusted=True), f"{body}\n\n{talk}"
        tardy = f" It is late: it was due {late}." if late else ""
        errand = Errand(
            f"[Scheduled job {job.id} is running now.{tardy} {MAY_BE_SILENT}] {body}",
            action.model,
            action.timeout,
            action.light,
            deliver=action.deliver,
            webhook=action.webhook,
            tell_failure=False,
        )
        lane: str | None = None
        if action.session == MAIN:
            if not origin.in_owner_space:
                raise Refusal(tr("the main session is the owner's, and this job is another chat's"))
            lane = (self._directory.main_session(tx, origin.agent) or origin).conversation
        elif action.session == CURRENT:
            lane = origin.conversation
        elif action.session != ISOLATED:  # Two spaces may choose the same name.
            holder = origin.space.holder
            lane = conversation_of(origin.agent, f"session:{holder}:{action.session}")
        self._turns.enqueue(tx, origin, errand, lane)


def skip_for_budget(tx: Tx, task: int) -> None:
    """A spent budget is no fault of a job that will run again."""
    run = views.run_of(tx, task)
    if run and find(tx, run.job).status == State.ACTIVE:
        results.settle(tx, task, Run.SKIPPED, tr("the day's token budget was spent"))
