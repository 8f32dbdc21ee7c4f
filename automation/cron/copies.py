"""A snoozed reminder comes again as a job of its own, whose key names the run and the person."""

import sqlalchemy as sa

from automation.cron.action import Kind
from automation.cron.tables import LIVE, JobRow, State, jobs, occurrences
from automation.db import Row, Tx


def snooze_key(task: int, sender: str) -> str:
    return f"snooze:{task}:{sender}"


def snoozed_task(key: str | None) -> int | None:
    kind, _, rest = (key or "").partition(":")
    return int(rest.partition(":")[0]) if kind == "snooze" else None


def snoozed_run(tx: Tx, sent: Row) -> int:
    """The task in its copies' keys. A nag is one matter, so its first run stands for all."""
    if not sent.options.get("ends_when_done"):
        return int(sent.task)
    return int(tx.scalar(sa.select(sa.func.min(occurrences.c.task)).filter_by(job=sent.id)))


def copies_of(tx: Tx, job: JobRow) -> list[JobRow]:
    """With the copies of those. In a group, a bystander's copy is their own affair."""
    if job.kind != Kind.TEXT:
        return []
    query = sa.select(jobs).filter_by(space=job.space)
    query = query.where(jobs.c.status.in_((*LIVE, State.FINISHED)), jobs.c.key.like("snooze:%"))
    if job.space.group:
        query = query.where(jobs.c.sender.in_((job.sender, job.options.get("whom", job.sender))))
    family: dict[int, JobRow] = {job.id: job}
    for copy in tx.all(query.where(jobs.c.id > job.id).order_by(jobs.c.id)):
        if tx.scalar(sa.select(occurrences.c.job).filter_by(task=snoozed_task(copy.key))) in family:
            family[copy.id] = copy
    return list(family.values())[1:]
