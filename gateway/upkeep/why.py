"""Answers "why did it not arrive?" by finding the stories that are asked for."""

import re

import sqlalchemy as sa

from automation.commitments import records
from automation.cron.jobs import find, listed
from automation.cron.tables import jobs, source_of
from automation.db import Row, Tx
from automation.origin import Origin
from automation.refusal import Refusal
from automation.tasks import views as task_views
from automation.tasks.ledger import id_in, ref_of
from gateway.bus import inbox as box
from gateway.bus.inbox import MESSAGE, inbox
from gateway.bus.outbox import outbox
from gateway.upkeep import stories
from gateway.upkeep.stories import UNANSWERED, Story

ROWS = {
    "message": (inbox, stories.of_message),
    "delivery": (outbox, stories.of_delivery),
    "followup": (records.commitments, stories.of_commitment),
}
ROWS |= {"inbox": ROWS["message"], "outbox": ROWS["delivery"], "commitment": ROWS["followup"]}


def explain(tx: Tx, wanted: str, space: str | None = None) -> Story:
    """`wanted` is like `job:3`, `task 12`, `message:9` or `delivery:5`. A bare number is a job."""
    if wanted.strip().lower() == "heartbeat":
        return stories.of_heartbeats(tx, space)
    match = re.fullmatch(r"([a-z]*)[\s:#]*([0-9]{1,15})", wanted.strip().lower())
    kind, number = (match[1], int(match[2])) if match else ("?", 0)
    if kind in ("", "job", "reminder"):
        try:
            return stories.of_job(tx, find(tx, number, space))
        except Refusal as refusal:
            raise Refusal(f"{refusal} For a task, write task:{number}.") from None
    if kind == "task":
        return stories.of_task(tx, task_views.find(tx, number, space))
    if kind not in ROWS:
        kinds = "task:N, message:N, delivery:N, followup:N or heartbeat"
        raise Refusal(f"Name a job by its number, or write {kinds}.")
    table, tell = ROWS[kind]
    row = tx.first(sa.select(table).filter_by(id=number))
    if not row or space not in (None, row.origin["space"] if table is inbox else row.space):
        raise Refusal(f"There is no {kind} {number}{' here' if space else ''}.")
    return tell(tx, row)


def recent(tx: Tx, limit: int, asker: Origin | None = None) -> list[Story]:
    """Up to `limit` each of: the latest tasks, undelivered messages and unanswered ones."""
    space = asker.space if asker else None
    latest = task_views.listed(tx, limit, space)
    # A job's runs are told as one story.
    runs = {story.id: story for story in (_job_or_task(tx, task) for task in latest)}
    if not runs:
        runs = {source_of(job.id): stories.of_job(tx, job) for job in listed(tx, limit, space)}
    told = {ref_of(task.id) for task in latest}
    stuck = [
        stories.of_delivery(tx, row) for row in undelivered(tx, limit, space) if row.ref not in told
    ]
    here = sa.true() if asker is None else inbox.c.conversation == asker.conversation
    skipped = inbox.c.status.in_([*UNANSWERED, *box.OPEN]) & (inbox.c.kind == MESSAGE)
    unanswered = sa.select(inbox).where(here, skipped).order_by(inbox.c.id.desc()).limit(limit)
    return [*runs.values(), *stuck, *(stories.of_message(tx, row) for row in tx.all(unanswered))]


def undelivered(tx: Tx, limit: int, space: str | None = None) -> list[Row]:
    """Outbox rows that failed or still wait, latest first."""
    query = sa.select(outbox).where(outbox.c.status.in_(("pending", "failed")))
    query = query if space is None else query.where(outbox.c.space == space)
    return tx.all(query.order_by((outbox.c.id + 0).desc()).limit(limit))  # by status, not by id


def _job_or_task(tx: Tx, task: Row) -> Story:
    if task.kind == "cron":
        its_job = sa.select(jobs).filter_by(id=id_in(task.source), space=task.space)
        if job := tx.first(its_job):
            return stories.of_job(tx, job)
    return stories.of_task(tx, task)
