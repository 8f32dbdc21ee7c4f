from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import sqlalchemy as sa

from automation.cron import views
from automation.cron.action import Action, Kind
from automation.cron.jobs import Jobs
from automation.cron.lookup import find
from automation.cron.scheduler import Scheduler
from automation.cron.tables import IS_FAILING, LIVE, JobRow, Run, State, jobs
from automation.db import Row, Tx
from automation.flows.service import Flows
from automation.ref import Ref
from automation.refusal import Refusal
from automation.sources import names as sources
from automation.times import show_duration, show_time
from gateway.core import Core
from gateway.features.jobs.form import JobForm
from gateway.features.pages import Api, Done, Fields, Page, Query, RowAction, number_in, paged
from gateway.features.why.lookup import explain

PREVIEWED_RUNS = 5
TIMING = {"at", "tz", "to", "until", "count"}
JOB_FIELDS = {*TIMING, "name", "insist", "watch", "match", *Kind}


def add(api: Api, core: Core, service: Jobs, scheduler: Scheduler, flows: Flows) -> None:
    def locked(action: Callable[[Tx, Row], object]) -> RowAction:
        return lambda tx, number, _: action(tx, find(tx, number, lock=True))

    def save(tx: Tx, number: int | None, fields: Fields) -> Done:
        form = _form(fields, is_new=number is None)
        if number is None and not form.watch and not (form.at and _has_action(form)):
            raise Refusal("Say when the job runs, and the one thing that it does.")
        job = form.save(tx, core, service, flows, number)
        return Done(views.receipt(job, tx.now, "set" if number is None else "edited"))

    api.pages |= {"jobs": listed, "preview": partial(_preview, core)}
    api.details["jobs"] = _job
    api.row_actions |= {
        "jobs/pause": locked(service.pause),
        "jobs/resume": locked(service.resume),
        "jobs/remove": locked(service.remove),
        "jobs/run": locked(scheduler.run_now),
        "jobs/edit": save,
    }
    api.form_actions["jobs/add"] = lambda tx, fields: save(tx, None, fields)


def listed(tx: Tx, query: Query, *which: sa.ColumnElement[bool]) -> Page:
    """Newest first, which no pause or run changes."""
    chosen = sa.select(jobs).where(*which).order_by(jobs.c.id.desc())
    if "all" not in query:
        chosen = chosen.where(jobs.c.status.in_(LIVE))
    return paged(query, lambda n: tx.all(chosen.limit(n)), partial(_view, tx))


def count_failing(tx: Tx) -> int:
    failing = (jobs.c.status == State.ACTIVE, IS_FAILING)
    return int(tx.scalar(sa.select(sa.func.count()).where(*failing)))


def _view(tx: Tx, job: JobRow) -> Page:
    last = next((run for run in views.runs(tx, 2, job.id) if run.ended_at), None)
    went_wrong = last and last.status in (Run.FAILED, Run.MISSED)
    mishap = views.run_view(last) | {"result": None} if went_wrong else None
    return views.job_details(tx, job) | {"mishap": mishap}


def _job(tx: Tx, number: int) -> Page:
    job = find(tx, number)
    action = Action.of(job)
    form = {"name": job.name, "to": job.address, "tz": job.schedule["zone"]}
    form |= {"watch": action.watch, "match": action.match}
    form["insist"] = action.insist and show_duration(action.insist)
    return _view(tx, job) | {"form": form, "why": explain(tx, Ref.to("job", number)).view()}


def _preview(core: Core, tx: Tx, query: Query) -> Page:
    """How the form's times would be read."""
    old = find(tx, number_in(query["job"], "A job's id")) if query.get("job") else None
    form = _form({name: query[name] for name in TIMING & query.keys()}, is_new=True)
    origin, schedule = form.preview(tx, core, old)
    runs = islice(schedule.occurrences(tx.now), PREVIEWED_RUNS)
    return {
        "schedule": schedule.describe(),
        "to": str(origin.address),
        "runs": [show_time(at, schedule.zone) for at in runs],
    }


def _has_action(form: JobForm) -> bool:
    return sum(getattr(form, kind) is not None for kind in Kind) == 1


def _form(fields: Fields, *, is_new: bool) -> JobForm:
    """In an edit, an empty field clears its value."""
    if unknown := fields.keys() - JOB_FIELDS:
        raise Refusal(f"A job has no field '{min(unknown)[:40]}'.")
    given: dict[str, Any] = {name: value.strip() for name, value in fields.items()}
    given = {k: v for k, v in given.items() if v or not (is_new or k in ("at", "until", "count"))}
    if "count" in given:
        given["count"] = number_in(given["count"], "The number of runs")
    if given.get("watch"):
        given["watch"] = sources.from_chat(given["watch"])
    return JobForm(**given)
