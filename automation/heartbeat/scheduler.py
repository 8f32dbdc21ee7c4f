"""Decides, in code and before any model call, whether a heartbeat has anything to do."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from automation import state
from automation.db import Prepared, Row, Tx
from automation.heartbeat import checklist, events, tables
from automation.heartbeat.checklist import Checklist
from automation.heartbeat.tables import CHORE, WORK, Result, Want, heartbeats
from automation.heartbeat.turn import ALERTS_SHOWN, obstacle_to
from automation.heartbeat.watching import Watching
from automation.origin import Origin, Space
from automation.ports import Obstacle
from automation.proactive import HeartbeatSettings, Services
from automation.refusal import Refusal
from automation.tasks.ledger import OPEN, tasks
from automation.times import DAY, MINUTE
from automation.watches.looks import Looks
from automation.watches.news import News
from automation.watches.tables import WatchRow
from channels.words import as_clause, join, tr

LOOK_AGAIN = 15
LONGEST_DEFERRAL = 10 * MINUTE
BATCH = 25

Run = tuple[Origin, dict[str, Any]]  # the work of one turn, with its payload

_ours = heartbeats.c.agent == sa.bindparam("name")
_FALL_DUE = Prepared(
    heartbeats.update()
    .where(_ours, heartbeats.c.next_at <= sa.bindparam("now"))
    .values(wanted=tables.at_least(sa.bindparam("reason", type_=sa.Integer)))
)
_PLAN_NEW = Prepared(heartbeats.update().where(_ours, heartbeats.c.next_at.is_(None)))
# After `every` was made shorter.
_PLAN_SOONER = Prepared(
    heartbeats.update().where(_ours, heartbeats.c.next_at > sa.bindparam("latest"))
)
_NEXT = Prepared(sa.select(sa.func.min(heartbeats.c.next_at).label("at")).where(_ours))
_WANTED = Prepared(
    sa.select(heartbeats)
    .where(_ours, heartbeats.c.wanted.is_not(None), heartbeats.c.id > sa.bindparam("after"))
    .order_by(heartbeats.c.id)
    .limit(sa.bindparam("most"))
)


class Scheduler:
    def __init__(self, services: Services, looks: Looks) -> None:
        self._services, self.watching = services, Watching(services, looks)
        self._one_at_a_time = asyncio.Lock()

    def tick(self, tx: Tx) -> float | None:
        """The chore. Files are read after its commit, and an idle heartbeat queues no work."""
        times = []
        for agent, settings in self._services.heartbeats.items():
            tables.ensure_main(tx, agent)
            later = tx.now + settings.every if settings.every else None
            reason = Want.DUE if later else Want.EVENT
            _FALL_DUE.run(tx, name=agent, now=tx.now, reason=reason, next_at=later)
            if later:
                _PLAN_NEW.run(tx, name=agent, next_at=later)
                _PLAN_SOONER.run(tx, name=agent, latest=later, next_at=later)
            times.append(_NEXT.all(tx, name=agent)[0].at)
            if _WANTED.all(tx, name=agent, after="", most=1):
                tx.after(partial(self._begin_considering, agent))
        return min(filter(None, times), default=None)

    def _begin_considering(self, agent: str) -> None:
        self._services.spawn(self._consider(agent))

    async def _consider(self, agent: str) -> None:
        store, after = self._services.store, ""
        wanted = partial(_WANTED.all, name=agent, most=BATCH)
        async with self._one_at_a_time:
            while batch := await store.run(partial(wanted, after=after)):
                found = {heartbeat.id: self._read(heartbeat) for heartbeat in batch}
                watching = [heartbeat for heartbeat in batch if found[heartbeat.id].watches]
                await asyncio.gather(*(self.watching.look(one, found[one.id]) for one in watching))
                await store.run(self._decide, found)
                if len(batch) < BATCH:
                    break
                after = batch[-1].id

    def _read(self, heartbeat: Row) -> Checklist:
        found = self.checklist_of(heartbeat)
        if problem := join("; ", found.problems[:3]):
            self._services.chats.report_file(
                heartbeat.agent, self.path_of(heartbeat), problem, problem
            )
        return found

    def path_of(self, heartbeat: Row) -> Path:
        space = Space(heartbeat.origin["space"]) if heartbeat.origin else Space.of(heartbeat.agent)
        return self._services.directory.folder(space) / checklist.FILE

    def checklist_of(self, heartbeat: Row) -> Checklist:
        if heartbeat.checklist is not None:
            return checklist.parse(heartbeat.checklist)
        return checklist.read(self.path_of(heartbeat))

    def _decide(self, tx: Tx, checklists: dict[str, Checklist]) -> None:
        for name, found in checklists.items():
            if (heartbeat := tables.lock(tx, name)) and heartbeat.wanted:
                tables.update(tx, name, wanted=None, deferred_since=None)
                watches = self.watching.rows(tx, heartbeat, found)
                _Decision(self._services, tx, heartbeat, found, watches).make()


class _Decision:
    def __init__(
        self,
        services: Services,
        tx: Tx,
        heartbeat: Row,
        found: Checklist,
        watches: dict[str, WatchRow],
    ) -> None:
        self._services, self._tx, self._heartbeat, self._found = services, tx, heartbeat, found
        self._settings: HeartbeatSettings = services.heartbeats[heartbeat.agent]
        self._asked = heartbeat.wanted >= Want.RUN
        self._news = [(row.key, row.source, row.news) for row in watches.values() if row.news]
        news = {task: News.load(row.news).for_model() for task, row in watches.items() if row.news}
        last_runs = {} if heartbeat.wanted == Want.FORCE else heartbeat.task_runs
        self._due = found.due(last_runs, tx.now, news)
        periodic = heartbeat.enabled and self._settings.every
        self._prompt = found.prompt(self._due) if self._asked or periodic else ""

    def make(self) -> None:
        tx, heartbeat, found = self._tx, self._heartbeat, self._found
        unread = [] if heartbeat.origin else events.waiting(tx, heartbeat.agent)
        urgent, on = any(event.urgent for event in unread), self._asked or heartbeat.enabled
        if heartbeat.wanted == Want.EVENT and not urgent:  # A chat turn has read them.
            return
        if not (self._prompt or urgent or (unread and on)):
            idle = Result.EMPTY if found.empty else Result.NO_TASKS_DUE
            return self._skip(idle if on else Result.OFF, next(iter(found.problems), None))
        if not (runs := self._unbarred(unread)):
            return
        if self._may_speak(runs[0][0]) and not self._deferred([origin for origin, _ in runs]):
            for origin, payload in runs:
                self._services.bus.enqueue(
                    tx, WORK, origin, payload, ref=tables.ref_of(heartbeat.id)
                )

    def _unbarred(self, unread: list[Row]) -> list[Run]:
        """A checklist whose chat is barred does not hold up the owner's events."""
        tx, services, heartbeat = self._tx, self._services, self._heartbeat
        try:
            runs = [(run, self._obstacle(run)) for run in self._runs(unread)]
        except Refusal as refusal:
            tables.bar(tx, services, heartbeat, as_clause(str(refusal)))
            return []
        if obstacle := next((obstacle for _, obstacle in runs if obstacle), None):
            tables.bar(tx, services, heartbeat, obstacle.clause)
        elif any(payload["prompt"] for (_, payload), _ in runs) or not self._prompt:
            services.mended(tx, tables.ref_of(heartbeat.id))
        return [run for run, obstacle in runs if not obstacle]

    def _obstacle(self, run: Run) -> Obstacle | None:
        tx, (origin, payload), to = self._tx, run, self._settings.to
        if obstacle := obstacle_to(tx, self._services, origin, payload):
            return obstacle
        if to and not self._heartbeat.origin:
            # The owner's checklist must not follow their chat when that becomes a member's.
            key = tables.owners_chat_of(self._heartbeat.id)
            if self._services.directory.origin_for(tx, to, origin.agent).in_owner_space:
                state.put(tx, key, str(to))
            elif not origin.in_owner_space and state.get(tx, key) == str(to):
                return Obstacle.NOT_THE_OWNERS
        return None

    def _runs(self, unread: list[Row]) -> list[Run]:
        """The checklist runs in its destination's space, and events only in the owner's."""
        tx, heartbeat, directory = self._tx, self._heartbeat, self._services.directory
        if heartbeat.origin:
            chat = tables.own_chat(heartbeat)
            return [self._run(chat, chat, [], checks=True)]
        main = directory.main_session(tx, heartbeat.agent)
        to = (
            directory.origin_for(tx, self._settings.to, heartbeat.agent)
            if self._settings.to
            else main
        )
        trusted = [event for event in unread if not event.untrusted]
        outside = [event for event in unread if event.untrusted]
        runs, checks = [], bool(self._prompt) and heartbeat.wanted > Want.EVENT
        if to and not to.in_owner_space:
            runs += [self._run(to, to, [], checks=True)] if checks else []
            to, checks = main, False
        elif self._prompt and any(event.urgent for event in trusted):
            checks = True  # There is a turn anyway.
        if to and (checks or trusted):
            runs.append(self._run(main or to, to, trusted, checks=checks))
        if to and outside:
            runs.append(self._run(replace(main or to, untrusted=True), to, outside, checks=False))
        if not runs:
            raise Refusal(tr("the owner has no direct chat with this agent yet"))
        return runs

    def _run(self, lane: Origin, to: Origin, batch: list[Row], *, checks: bool) -> Run:
        """A turn that sees `lane`'s session and speaks to `to`. `checks` adds the checklist."""
        since, address = self._tx.now - 2 * DAY, str(to.address)
        recent = [a for a in self._heartbeat.alerts if a["at"] > since and a["to"] == address]
        recent, news = recent[-ALERTS_SHOWN:], self._news if checks else []
        payload = {
            "beat": self._heartbeat.id,
            "to": None if to.address == lane.address else address,
            "prompt": self._prompt if checks else "",
            "tasks": [task.key for task in self._due if checks],
            "known_tasks": [task.key for task in self._found.tasks],
            "events": [event.id for event in batch],
            "news": news,
            "from_outside": lane.untrusted,
            "alerts": recent,
            "asked": self._asked,
        }
        origin = replace(
            lane,
            tools=() if lane.untrusted else None,
            untrusted=lane.untrusted or bool(news) or any(alert["untrusted"] for alert in recent),
        )
        return origin, payload

    def _may_speak(self, origin: Origin) -> bool:
        tx, heartbeat, hours = self._tx, self._heartbeat, self._settings.active_hours
        if hours and heartbeat.wanted != Want.FORCE:
            # They are the owner's hours even where the turn has only a member's authority.
            zone = self._services.directory.zone(tx, replace(origin, is_owner=True))
            opens = hours.opens(tx.now, zone)
            if opens > tx.now:
                # A daily heartbeat that falls at night would otherwise always fall at night.
                self._skip(Result.OUTSIDE_HOURS, until=opens)
                return False
        if (heartbeat.paused_until or 0) > tx.now and not self._asked:
            self._skip(Result.PAUSED, heartbeat.detail, until=heartbeat.paused_until)
            return False
        if self._services.usage.refusal_of(tx, origin, WORK):
            self._skip(Result.BUDGET_SPENT, until=self._services.usage.renews_at(tx))
            return False
        return True

    def _deferred(self, origins: list[Origin]) -> bool:
        tx, heartbeat = self._tx, self._heartbeat
        since = heartbeat.deferred_since or tx.now
        if self._services.chats.has_work(tx, tables.ref_of(heartbeat.id)):
            reason: str | None = tr("the previous heartbeat has not ended")
        elif tx.now - since >= min(self._settings.interval, LONGEST_DEFERRAL):
            reason = None
        else:
            reason = self._busy_with(origins)
        if reason:
            tables.update(tx, heartbeat.id, wanted=heartbeat.wanted, deferred_since=since)
            self._skip(Result.DEFERRED, reason)
            tx.wake(CHORE, tx.now + min(LOOK_AGAIN, self._settings.interval))
        return reason is not None

    def _busy_with(self, origins: list[Origin]) -> str | None:
        tx, running = self._tx, sa.select(tasks.c.id).where(tasks.c.status.in_(OPEN)).limit(1)
        if any(self._services.chats.answering(tx, origin.conversation) for origin in origins):
            return tr("its conversation is busy")
        if tx.first(running.where(tasks.c.kind == "cron")):
            return tr("cron turns are active or queued")
        ours = tasks.c.space.startswith(Space.of(self._heartbeat.agent, ""), autoescape=True)
        detached = running.where(ours, tasks.c.kind.in_(("subagent", "acp", "flow")))
        if self._settings.skip_when_busy and tx.first(detached):
            return tr("sub-agents or flows are running")
        return None

    def _skip(self, result: Result, detail: str | None = None, until: float | None = None) -> None:
        tx, heartbeat = self._tx, self._heartbeat
        tables.record(tx, self._services.bus, heartbeat, result, detail)
        if until and until < (heartbeat.next_at or float("inf")):
            tables.plan(tx, heartbeat.id, until)
