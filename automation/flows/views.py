"""Finding flows, and showing them as JSON or drawn as text. An `asker` sees only their space."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from automation.db import Row, Tx
from automation.flows.definition import IDLE_KINDS, Kind
from automation.flows.tables import MANAGED, OUTLINE, flows, inputs, revisions, steps
from automation.labels import show_code
from automation.origin import Origin
from automation.refusal import Refusal
from automation.tasks.ledger import Status
from automation.times import iso, show_duration
from channels.words import ENGLISH, tr, translate, trc

MARKS = {"succeeded": "✓", "running": "▶", "waiting": "…", "skipped": "–"}
MARKS |= {"pending": "○", "queued": "○"}


def for_asker(row: Row | None, flow: int, asker: Origin | None) -> Row:
    if row is None or (asker and row.space != asker.space):
        raise Refusal(tr("There is no flow {flow}.", flow=flow))
    return row


def listed(
    tx: Tx, asker: Origin | None = None, limit: int = 50, *statuses: str | None
) -> list[dict[str, Any]]:
    """The latest first."""
    query = sa.select(flows).order_by(flows.c.id.desc()).limit(limit)
    if asker:
        query = query.where(flows.c.space == asker.space)
    if any(statuses):
        query = query.where(flows.c.status.in_(statuses))
    return [_flow_view(row) for row in tx.all(query)]


def show(tx: Tx, flow: int, asker: Origin | None = None) -> dict[str, Any]:
    """The flow with its steps and revisions."""
    row = for_asker(tx.first(sa.select(flows).filter_by(id=flow)), flow, asker)
    # What the owner's scripts printed is not for a group or a member to read.
    with_data = asker is None or asker.in_owner_space or row.proposed
    history = tx.all(sa.select(revisions).filter_by(flow=flow).order_by(revisions.c.revision))
    return _flow_view(row) | {
        "input": tx.scalar(sa.select(inputs.c.input).filter_by(flow=flow)) if with_data else None,
        "steps": step_views(tx, [flow], with_data=with_data)[flow],
        "revisions": [{"revision": r.revision, "event": r.event, "at": iso(r.at)} for r in history],
    }


def step_views(tx: Tx, ids: Sequence[int], *, with_data: bool) -> dict[int, list[dict[str, Any]]]:
    """By flow. A step's `depth` is its column in a drawing: one more than its deepest need's."""
    output = steps.c.output if with_data else sa.null().label("output")
    query = sa.select(*OUTLINE, steps.c.definition, output).where(steps.c.flow.in_(ids))
    shown: dict[int, list[dict[str, Any]]] = {flow: [] for flow in ids}
    depths: dict[tuple[int, str], int] = {}
    for step in tx.all(query.order_by(steps.c.flow, steps.c.position)):
        depth = max((depths[step.flow, need] + 1 for need in step.needs), default=0)
        depths[step.flow, step.id] = depth
        shown[step.flow].append(_step_view(step, tx.now) | {"depth": depth, "output": step.output})
    return shown


def asking(tx: Tx, flow: int) -> list[Row]:
    """Its approval steps that wait for an answer."""
    waiting = sa.select(steps).filter_by(flow=flow, kind=Kind.APPROVAL, status=Status.RUNNING)
    return tx.all(waiting)


def drafts(tx: Tx, flow: int) -> dict[str, Row]:
    """By id, the prompt steps whose text those show."""
    shown = [name for step in asking(tx, flow) for name in step.definition["reads"]]
    prompts = sa.select(steps).filter_by(flow=flow, kind=Kind.PROMPT).order_by(steps.c.position)
    return {step.id: step for step in tx.all(prompts.where(steps.c.id.in_(shown)))}


def step_behind(tx: Tx, task: int) -> dict[str, Any] | None:
    """The step whose latest run this task is."""
    facts = (steps.c.flow, flows.c.name, flows.c.mode, steps.c.id, steps.c.status)
    query = sa.select(*facts).join_from(steps, flows, flows.c.id == steps.c.flow)
    if (step := tx.first(query.where(steps.c.task == task))) is None:
        return None
    others = tx.all(sa.select(steps.c.id, steps.c.needs).filter_by(flow=step.flow))
    return {
        "flow": step.flow,
        "name": step.name,
        "id": step.id,
        "status": step.status,
        "next": [other.id for other in others if step.id in other.needs],
        "ends_flow": step.mode == MANAGED,  # if it is cancelled
    }


def _flow_view(flow: Row) -> dict[str, Any]:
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
    return tr(
        "Flow {id} ({name}): {status}, revision {revision}",
        id=flow["id"],
        name=flow["name"],
        status=show_code(flow["status"]),
        revision=flow["revision"],
    )


def draw(flow: dict[str, Any], language: str = ENGLISH) -> str:
    """A line for each step from `show`. An arrow marks needs other than the line above."""
    table, above = [], list[str]()
    for step in flow["steps"]:
        took = "" if step["seconds"] is None else show_duration(step["seconds"])
        branches = flow["mode"] == MANAGED and step["needs"] != above
        needs = "← " + (", ".join(step["needs"]) or trc("of a flow", "start")) if branches else ""
        title = " ".join(step["title"].split())[:40]
        mark = MARKS.get(step["status"], "✗")
        cells = (f"{mark} {title}", step["kind"], show_code(step["status"]), took, needs)
        table.append([translate(cell, language) for cell in cells])
        above = [step["id"]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)
