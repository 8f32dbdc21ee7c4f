"""What the chat command, the CLI and the dashboard do with heartbeats."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from automation import documents, state
from automation.db import Row, Tx
from automation.heartbeat import checklist, tables, views
from automation.heartbeat.checklist import Checklist
from automation.heartbeat.scheduler import Scheduler
from automation.heartbeat.tables import Result, Want, heartbeats
from automation.origin import Origin, conversation_of
from automation.ports import Obstacle
from automation.proactive import Services
from automation.refusal import Refusal
from automation.times import DAY, iso, show_duration
from automation.watches.looks import Looks
from channels.words import join, tr

FORECAST_DAYS = 14


class Heartbeats:
    def __init__(self, services: Services, looks: Looks) -> None:
        self._services = services
        self.scheduler = Scheduler(services, looks)

    def main(self, tx: Tx, agent: str) -> Row:
        return views.main(tx, agent, self._services.heartbeats)

    def _own(self, tx: Tx, origin: Origin) -> Row | None:
        """Under any agent, since a new binding leaves it running."""
        agents = self._services.heartbeats
        here = heartbeats.c.conversation.in_([conversation_of(a, origin.address) for a in agents])
        return tx.first(
            sa.select(heartbeats).where(here).order_by(heartbeats.c.agent != origin.agent)
        )

    def of_chat(self, tx: Tx, origin: Origin) -> Row:
        """The chat's own heartbeat or, in the owner's direct chats, the main one."""
        if heartbeat := self._own(tx, origin):
            return heartbeat
        if origin.in_owner_space:
            return self.main(tx, origin.agent)
        raise Refusal(
            tr("This chat has no heartbeat. Start one with /heartbeat on and a checklist.")
        )

    def switch_on(self, tx: Tx, origin: Origin, text: str = "") -> Row:
        settings = self._services.heartbeats[origin.agent]
        if not settings.every:
            raise Refusal(tr("Heartbeats are off in the config. Set heartbeat.every first."))
        values: dict[str, Any] = {"enabled": True, "paused_until": None}
        if text:
            values["checklist"] = documents.uncommented(text)
            found = checklist.parse(values["checklist"])
            if problem := join("; ", found.problems[:3]):
                raise Refusal(tr("That checklist {problem}.", problem=problem))
            if found.empty:
                raise Refusal(tr("That checklist is empty."))
        if (text or not origin.in_owner_space) and not self._own(tx, origin):
            chat = {"conversation": origin.conversation, "origin": origin.dump()}
            tx.execute(
                heartbeats.insert(), chat | {"id": origin.conversation, "agent": origin.agent}
            )
        heartbeat = self.of_chat(tx, origin)
        tables.update(tx, heartbeat.id, **values)
        state.put(tx, tables.owners_chat_of(heartbeat.id), None)
        tables.plan(tx, heartbeat.id, heartbeat.next_at or tx.now + settings.every)
        return tables.lock(tx, heartbeat.id)

    def switch_off(self, tx: Tx, heartbeat: Row) -> None:
        self._services.bus.cancel(tx, tables.ref_of(heartbeat.id))
        self._services.bus.withdraw(
            tx, tables.ref_of(heartbeat.id), tr("the heartbeat was turned off")
        )
        self._services.mended(tx, tables.ref_of(heartbeat.id))
        if heartbeat.origin:
            tx.execute(heartbeats.delete().where(heartbeats.c.id == heartbeat.id))
        else:
            tables.update(tx, heartbeat.id, enabled=False)

    def run(self, tx: Tx, heartbeat: Row, force: bool = False) -> None:
        """`force` ignores active hours and the tasks' intervals."""
        tables.want(tx, heartbeat.id, Want.FORCE if force else Want.RUN)

    def lift_pauses(self, tx: Tx) -> None:
        """At start, since the config may have been put right."""
        tx.execute(
            heartbeats.update()
            .where(heartbeats.c.paused_until > tx.now)
            .values(paused_until=tx.now)
        )

    def report_orphans(self, tx: Tx) -> None:
        """At start: no heartbeat comes for an agent that has left the config."""
        gone = heartbeats.c.agent.not_in(list(self._services.heartbeats))
        for heartbeat in tx.all(
            sa.select(heartbeats).where(gone, heartbeats.c.enabled).with_for_update()
        ):
            if heartbeat.origin or heartbeat.outcome not in (None, Result.EMPTY):
                tables.bar(tx, self._services, heartbeat, Obstacle.NO_AGENT.clause)

    def all(self, tx: Tx, limit: int = 100) -> list[dict[str, Any]]:
        """The main ones first."""
        agents, query = list(self._services.heartbeats), sa.select(heartbeats).limit(limit)
        mains = tx.all(query.where(heartbeats.c.id.in_(agents)).order_by(heartbeats.c.id))
        # The concatenation keeps SQLite on the index that gives the order.
        own = query.where(
            heartbeats.c.conversation.is_not(None), (heartbeats.c.agent + "").in_(agents)
        )
        found = mains + tx.all(own.order_by(heartbeats.c.conversation))
        return [self.view(tx, heartbeat) for heartbeat in found[:limit]]

    def view(self, tx: Tx, heartbeat: Row) -> dict[str, Any]:
        settings, zone = self._services.heartbeats[heartbeat.agent], self._services.usage.zone
        return views.view(tx, heartbeat, settings, zone)

    def reading(self, found: Checklist, runs: Mapping[str, float], now: float) -> dict[str, Any]:
        """How a checklist was read."""
        tasks = [
            {
                "name": task.name,
                "interval": show_duration(task.interval),
                "due": not task.watch and task.is_due(runs, now),
                "last_run": iso(runs.get(task.key), self._services.usage.zone),
                "prompt": task.prompt,
            }
            | ({"watch": task.watch, "match": task.match} if task.watch else {})
            for task in found.tasks
        ]
        remarks = {"problems": list(found.problems), "notes": list(found.notes)}
        return {"empty": found.empty, "tasks": tasks, "prose": found.prose} | remarks

    def forecast(self, tx: Tx, agent: str, found: Checklist) -> dict[str, Any]:
        """The turns that a checklist would take on a usual day, and the size of recent ones."""
        settings, usage = self._services.heartbeats[agent], self._services.usage
        stored = tx.first(sa.select(heartbeats.c.enabled).filter_by(id=agent))
        is_on = bool(settings.every and (stored is None or stored.enabled))
        hours, turns = settings.active_hours, 0
        runs = {task.key: tx.now for task in found.tasks}
        for beat in range(1, int(FORECAST_DAYS * DAY / settings.every) + 1) if is_on else ():
            at = tx.now + beat * settings.every
            if hours is None or hours.opens(at, usage.zone) == at:
                due = found.due(runs, at)
                turns += bool(found.prompt(due))
                runs |= {task.key: at for task in due}
        recent = [day for day in usage.by_day(tx, FORECAST_DAYS) if day["origin"] == "heartbeat"]
        tokens, counted = (sum(day[key] for day in recent) for key in ("tokens", "turns"))
        return {
            "is_on": is_on,
            "every": show_duration(settings.every),
            "turns_a_day": round(turns / FORECAST_DAYS, 1),
            "tokens_a_turn": tokens // counted if counted else None,
        }
