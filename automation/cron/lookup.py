"""Finding jobs, and who may see or change each."""

from typing import Any

import sqlalchemy as sa

from automation.cron import views
from automation.cron.action import Kind
from automation.cron.tables import LIVE, JobRow, State, has_option, jobs
from automation.db import Tx
from automation.origin import Origin
from automation.refusal import Refusal
from automation.sight import may_read, may_see
from channels.words import tr

# A reminder that one person has set for another's direct chat.
IS_SENT = has_option("sent_by")
IS_WATCH = has_option("watch", "if_changed")


def find(tx: Tx, job: int, viewer: Origin | None = None, *, lock: bool = False) -> JobRow:
    """A job that the viewer may not see is refused in the same words as one that does not exist."""
    query = sa.select(jobs).where(jobs.c.id == job)
    row: JobRow | None = (
        tx.first(query.with_for_update() if lock else query) if 0 < job < 1 << 62 else None
    )
    if row is None or not (may_see(viewer, row.space, row.address) or views.sent(viewer, row)):
        raise Refusal(
            tr("There is no job {id} here.", id=job) if viewer else f"There is no job {job}."
        )
    return row


def find_own(tx: Tx, job: int, origin: Origin, *, to_stop: bool = False) -> JobRow:
    """A job that someone in a chat may change. Anyone may stop what posts to their direct chat."""
    row = find(tx, job, origin, lock=True)
    may_stop = origin.is_owner or not origin.in_group
    if "sent_by" in row.options:  # It bears its maker's name, so nobody else may reword it.
        may_change = views.sent(origin, row)
        if may_change and not to_stop:  # Setting a new one asks again whether they may be reached.
            must_be_live(row)
    else:
        may_change = may_read(origin, row.space) and is_theirs(origin, row)
    if not (may_stop and to_stop) and not may_change:
        raise Refusal(tr("Only the owner, or whoever made job {id}, can change it.", id=job))
    return row


def is_theirs(person: Origin, job: JobRow) -> bool:
    return person.is_owner or is_maker(person, job)


def is_maker(person: Origin, job: JobRow) -> bool:
    """What someone made as the owner is the owner's, even once they are not."""
    return bool(job.sender == person.sender and not job.origin["is_owner"])


def with_key(tx: Tx, key: str) -> JobRow | None:
    return tx.first(sa.select(jobs).where(jobs.c.key == key))


def twin_of(tx: Tx, job: JobRow) -> JobRow | None:
    """Another job that does the same, in the same chat and at the same time."""
    same = {name: getattr(job, name) for name in ("space", "status", "next_run", "address", "body")}
    return tx.first(sa.select(jobs).filter_by(**same).where(jobs.c.id != job.id).limit(1))


def of_flow(tx: Tx, name: str, chat: Origin) -> JobRow | None:
    """The latest live job that starts this flow in this chat, by the clock alone."""
    same = {"space": chat.space, "address": str(chat.address), "kind": Kind.FLOW, "body": name}
    live = sa.select(jobs).filter_by(**same).where(jobs.c.status.in_(LIVE))
    return tx.first(live.where(~IS_WATCH).order_by(jobs.c.id.desc()).limit(1))


def listed(
    tx: Tx, limit: int, viewer: Origin | None = None, *, ended: bool = False
) -> list[JobRow]:
    """Active jobs, soonest first; then paused ones; then, if asked for, those that ended."""
    here = _seen_by(viewer)
    active = jobs.c.status == State.ACTIVE
    paused = (jobs.c.status == State.PAUSED) & jobs.c.next_run.is_(None)
    queries = [
        here.where(active, jobs.c.next_run.is_not(None)).order_by(jobs.c.next_run, jobs.c.id),
        here.where(paused).order_by(jobs.c.id),
        here.where(jobs.c.ended_at.is_not(None)).order_by(jobs.c.ended_at.desc()),
    ]
    rows: list[JobRow] = []
    for query in queries[: 3 if ended else 2]:
        rows += tx.all(query.limit(limit - len(rows)))
    return rows


def halted(tx: Tx, limit: int, viewer: Origin | None) -> list[JobRow]:
    """Paused jobs with a reason to show, newest first."""
    paused = (jobs.c.status == State.PAUSED, jobs.c.next_run.is_(None), jobs.c.reason.is_not(None))
    return tx.all(_seen_by(viewer).where(*paused).order_by(jobs.c.id.desc()).limit(limit))


def _seen_by(viewer: Origin | None) -> sa.Select[Any]:
    if viewer is None:
        return sa.select(jobs)
    posts_here = jobs.c.address == str(viewer.address)
    seen = (jobs.c.space == viewer.space) | posts_here
    return sa.select(jobs).where(
        seen if viewer.in_group else seen | (IS_SENT & (jobs.c.sender == viewer.sender))
    )


def must_be_live(job: JobRow) -> None:
    if job.status == State.REMOVED:
        raise Refusal(tr("Job {id} is removed.", id=job.id))
    if job.status == State.FINISHED:
        raise Refusal(tr("Job {id} is finished.", id=job.id))
