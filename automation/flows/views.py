"""A flow as JSON, and drawn as text."""

from typing import Any

import sqlalchemy as sa

from automation.db import Row, Tx
from automation.flows.engine import IDLE_KINDS
from automation.flows.tables import inputs, revisions, steps
from automation.tasks.ledger import Status
from automation.units import iso, show_duration

MARKS = {"succeeded": "✓", "running": "▶", "waiting": "…", "skipped": "–"}
MARKS |= {"pending": "○", "queued": "○"}


def flow_view(flow: Row) -> dict[str, Any]:
    return {
        "id": flow.id,
        "name": flow.name,
        "mode": flow.mode,
        "status": flow.status,
        "revision": flow.revision,
        "proposed": flow.proposed,
        "space": flow.space,
        "to": flow.origin["address"],
        "error": flow.error,
        "created_at": iso(flow.created_at),
        "ended_at": iso(flow.ended_at),
    }


def full_view(tx: Tx, flow: Row, *, with_data: bool) -> dict[str, Any]:
    """A step's `depth` is its column in a drawing: one more than that of its deepest need."""
    depths: dict[str, int] = {}
    shown = []
    for step in tx.all(sa.select(steps).where(steps.c.flow == flow.id).order_by(steps.c.position)):
        depths[step.id] = max((depths[need] + 1 for need in step.needs), default=0)
        data = {"output": step.output if with_data else None}
        shown.append(_step_view(step, tx.now) | {"depth": depths[step.id]} | data)
    history = sa.select(revisions).where(revisions.c.flow == flow.id).order_by(revisions.c.revision)
    given = sa.select(inputs.c.input).where(inputs.c.flow == flow.id)
    return flow_view(flow) | {
        "input": tx.scalar(given) if with_data else None,
        "steps": shown,
        "revisions": [
            {"revision": row.revision, "event": row.event, "at": iso(row.at)}
            for row in tx.all(history)
        ],
    }


def _step_view(step: Row, now: float) -> dict[str, Any]:
    is_waiting = step.status == Status.RUNNING and step.kind in IDLE_KINDS
    return {
        "id": step.id,
        "title": step.definition.get("title", step.id),
        "kind": step.kind,
        "status": "waiting" if is_waiting else step.status,
        "needs": step.needs,
        "task": step.task,
        "error": step.error,
        "started_at": iso(step.started_at),
        "ended_at": iso(step.ended_at),
        "seconds": step.started_at and round((step.ended_at or now) - step.started_at, 3),
    }


def headline(flow: dict[str, Any]) -> str:
    return f"Flow {flow['id']} ({flow['name']}): {flow['status']}, revision {flow['revision']}"


def draw(flow: dict[str, Any]) -> str:
    """A line for each step of a `full_view`. An arrow marks needs other than the line above."""
    table, above = [], list[str]()
    for step in flow["steps"]:
        took = "" if step["seconds"] is None else show_duration(step["seconds"])
        branches = flow["mode"] == "managed" and step["needs"] != above
        needs = f"← {', '.join(step['needs']) or 'start'}" if branches else ""
        title = " ".join(step["title"].split())[:40]
        mark = MARKS.get(step["status"], "✗")
        table.append((f"{mark} {title}", step["kind"], step["status"], took, needs))
        above = [step["id"]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)
