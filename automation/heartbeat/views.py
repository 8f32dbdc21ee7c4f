"""Finding and showing a heartbeat, which needs none of the gateway's services."""

from collections.abc import Collection
from typing import Any

from automation.db import Row, Tx
from automation.heartbeat import tables
from automation.proactive import HeartbeatSettings
from automation.refusal import Refusal
from automation.times import iso, show_duration
from automation.watches import tables as watches


def main(tx: Tx, agent: str, agents: Collection[str]) -> Row:
    if agent not in agents:
        known = ", ".join(agents)
        raise Refusal(f"There is no agent '{agent[:40]}'. There are: {known}.")
    tables.ensure_main(tx, agent)
    return tables.lock(tx, agent)


def view(tx: Tx, heartbeat: Row, settings: HeartbeatSettings, zone: str | None) -> dict[str, Any]:
    on, paused = heartbeat.enabled and settings.every, (heartbeat.paused_until or 0) > tx.now
    next_run = max(heartbeat.next_at or 0, heartbeat.paused_until or 0)
    return {
        "id": heartbeat.id,
        "status": "off" if not on else "paused" if paused else "active",
        "agent": heartbeat.agent,
        "to": heartbeat.origin["address"] if heartbeat.origin else settings.to and str(settings.to),
        "every": show_duration(settings.every),
        "outcome": heartbeat.outcome,
        "detail": heartbeat.detail,
        "at": iso(heartbeat.decided_at, zone),
        "held_back": heartbeat.held_back,
        "last_alert": heartbeat.alerts[-1]["text"] if heartbeat.alerts else None,
        "next_run": iso(next_run, zone) if on and next_run else None,
        "watches": [watches.view(row, zone) for row in watches.of_heartbeat(tx, heartbeat.id)],
    }
