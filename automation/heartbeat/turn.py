"""A heartbeat's model turn, and what becomes of its words."""

from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from automation.db import Row, Tx
from automation.heartbeat import events, tables
from automation.heartbeat.tables import Result, Want
from automation.ports import Call, Claim, Delivery, Ending, Outcome, Tool, Turn, Work
from automation.proactive import Surroundings
from automation.refusal import Refusal
from automation.silence import spoken, strip_tokens
from automation.units import DAY, HOUR, MINUTE, local, show_duration
from channels.contract import Address
from channels.markdown import escape

TIMEOUT = 5 * MINUTE
ALERTS_SHOWN, ALERT_EXCERPT = 5, 200
PASSING_FAILURES = 3  # in a row, before a pause
LONGEST_SHORT_PAUSE = 4 * HOUR

INSTRUCTIONS = (
    "Heartbeat: this is an automatic turn, and the person does not see it. Do only what is below; "
    "do not take up earlier requests. If they must be told something, call notify. "
    "Otherwise answer HEARTBEAT_OK."
)
NOTIFY = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


class HeartbeatTurn:
    def __init__(self, around: Surroundings) -> None:
        self._around = around
        self._notify_tool = Tool("notify", "Send the person a message.", NOTIFY, self._notify)

    async def run(self, claim: Claim) -> None:
        work = claim.work
        if prompt := await claim.commit(self._prompt, work):
            turn = Turn(
                prompt,
                keep=False,
                private_context=not work.payload["from_outside"],
                extra_tools=[self._notify_tool],
                model=self._around.heartbeats[work.origin.agent].model,
                timeout=TIMEOUT,
            )
            await self._around.agent.think(claim, turn, partial(self._end, work))

    def _prompt(self, tx: Tx, work: Work) -> str | None:
        zone = self._around.directory.zone(tx, work.origin)
        unread = events.among(tx, work.payload["events"])
        parts = [work.payload["prompt"], events.describe(unread, zone) if unread else ""]
        if not any(parts) and not work.progress:
            return None
        if alerts := work.payload["alerts"]:
            lines = (f"- {local(alert['at'], zone):%a %H:%M}: {alert['text']}" for alert in alerts)
            parts.append("\n".join(["Your recent alerts. Repeat one only with news:", *lines]))
        return "\n\n".join([INSTRUCTIONS, *filter(None, parts)])

    def _notify(self, tx: Tx, call: Call) -> str:
        text, said = strip_tokens(call.arguments["text"]).strip(), call.claim.work.progress
        if not text:
            raise Refusal("there is no text to send; to stay silent, just answer HEARTBEAT_OK")
        if text not in said.get("notified", ()):
            call.claim.save(tx, notified=[*said.get("notified", ()), text])
            self._alert(tx, call.claim.work, text, call.origin.untrusted)
        return "Sent. When you are done, answer HEARTBEAT_OK."

    def _alert(self, tx: Tx, work: Work, text: str, untrusted: bool) -> None:
        to = replace(work.origin, untrusted=untrusted)
        if work.payload["to"]:
            to = replace(to, address=Address.parse(work.payload["to"]))
        self._around.bus.post(tx, to, text, ref=work.ref)
        if beat := tables.lock(tx, work.payload["beat"]):
            excerpt = " ".join(text.split())[:ALERT_EXCERPT]
            alert = {"at": tx.now, "to": str(to.address), "text": excerpt, "untrusted": untrusted}
            tables.update(tx, beat.id, alerts=[*beat.alerts, alert][-ALERTS_SHOWN:])

    def _end(self, work: Work, tx: Tx, outcome: Outcome) -> None:
        beat, bus = tables.lock(tx, work.payload["beat"]), self._around.bus
        if beat is None:
            return
        if outcome.over_budget:
            tables.record(tx, bus, beat, Result.BUDGET_SPENT)
        elif outcome.error:
            self._failed(tx, beat, outcome)
        else:
            notified = "notify" in outcome.tools
            text = None if notified else spoken(outcome.text)
            if text:
                self._alert(tx, work, text, outcome.untrusted)
            self._succeeded(tx, work, beat, None if text else strip_tokens(outcome.text) or None)
            tables.record(tx, bus, beat, Result.ALERTED if text or notified else Result.SILENT)
        if outcome.error:
            self._retry_urgent_events(tx, beat)

    def _succeeded(self, tx: Tx, work: Work, beat: Row, held_back: str | None) -> None:
        runs = beat.task_runs
        if work.payload["tasks"]:
            runs = {key: at for key, at in runs.items() if key in work.payload["known_tasks"]}
            runs |= dict.fromkeys(work.payload["tasks"], work.created_at)
        healthy = {"failures": 0, "paused_until": None}
        tables.update(tx, beat.id, task_runs=runs, held_back=held_back, **healthy)
        events.forget(tx, work.payload["events"])
        if not beat.origin and any(event.urgent for event in events.waiting(tx, beat.agent)):
            tables.want(tx, beat.id, Want.EVENT)
        elif beat.wanted:
            tx.wake(tables.CHORE, tx.now)

    def _failed(self, tx: Tx, beat: Row, outcome: Outcome) -> None:
        failures, pause = beat.failures + 1, 0.0
        if not (outcome.temporary or outcome.timed_out):
            pause = DAY
        elif failures >= PASSING_FAILURES:
            interval = self._around.heartbeats[beat.agent].interval
            pause = min(interval * 2 ** min(failures - 2, 20), LONGEST_SHORT_PAUSE)
        tables.record(tx, self._around.bus, beat, Result.FAILED, outcome.error)
        tables.update(tx, beat.id, failures=failures)
        if not pause:
            return
        paused = sa.select(tables.beats.c.id).where(tables.beats.c.paused_until.is_not(None))
        if not tx.first(paused.where(tables.beats.c.agent == beat.agent).limit(1)):
            notice = f"The heartbeat is paused: {outcome.error}. I will try again in "
            notice += f"{show_duration(pause)}, after a restart, or on /heartbeat run."
            self._around.chats.tell_owner(tx, beat.agent, escape(notice))
        tables.update(tx, beat.id, paused_until=tx.now + pause)

    def _retry_urgent_events(self, tx: Tx, beat: Row) -> None:
        if beat.next_at is None:  # The heartbeat is off, so no beat would come for them.
            tables.plan(tx, beat.id, tx.now + self._around.heartbeats[beat.agent].interval)

    def abandon(self, tx: Tx, work: Work, ending: Ending) -> None:
        if beat := tables.lock(tx, work.payload["beat"]):
            result = Result.NO_TARGET if ending == Ending.NO_ACCESS else Result.FAILED
            tables.record(tx, self._around.bus, beat, result, ending)

    def delivered(self, tx: Tx, delivery: Delivery) -> None:
        if not delivery.error or not (beat := tables.lock(tx, delivery.ref.partition(":")[2])):
            return
        tables.record(tx, self._around.bus, beat, Result.UNDELIVERED, delivery.error)
        tables.update(tx, beat.id, alerts=beat.alerts[:-1])
        if delivery.chat_gone:  # Alerts that no one can read are not worth their tokens.
            tables.update(tx, beat.id, paused_until=tx.now + DAY)
            if beat.paused_until is None:
                notice = f"The heartbeat cannot reach {delivery.address}, so it pauses for a day."
                self._around.chats.tell_owner(tx, beat.agent, escape(notice))
