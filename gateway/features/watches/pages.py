from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

import sqlalchemy as sa

from automation.cron.lookup import IS_WATCH
from automation.cron.tables import LIVE, State, jobs
from automation.db import Row, Tx
from automation.sources import names
from automation.watches.tables import view, watches
from gateway.core import Core
from gateway.features.pages import MOST_ROWS, Api, Page, Query

ListJobs = Callable[[Tx, Query, sa.ColumnElement[bool]], Page]


def add(api: Api, core: Core, list_jobs: ListJobs) -> None:
    api.pages["watches"] = partial(_watches, core, list_jobs)


def count_failing(tx: Tx) -> int:
    active = sa.select(jobs.c.id).where(jobs.c.status == State.ACTIVE)
    looking = watches.c.job.is_(None) | watches.c.job.in_(active)
    return int(tx.scalar(sa.select(sa.func.count()).where(watches.c.failures > 0, looking)))


def _watches(core: Core, list_jobs: ListJobs, tx: Tx, query: Query) -> Page:
    live = watches.c.job.is_(None) | watches.c.job.in_(
        sa.select(jobs.c.id).where(jobs.c.status.in_(LIVE))
    )
    known = sa.select(*(c for c in watches.c if c.name not in ("news", "cursor", "seen")))
    known = known.where(live, watches.c.source.is_not(None)).order_by(watches.c.key)
    in_checklists = tx.all(known.where(watches.c.heartbeat.is_not(None)).limit(MOST_ROWS))
    of_accounts = tx.all(known.where(~watches.c.source.contains("//")))
    servers = {(names.MAIL, name): each.imap for name, each in core.config.mail.items()}
    servers |= {(names.CALENDAR, name): each.url for name, each in core.config.calendar.items()}
    return list_jobs(tx, query, IS_WATCH) | {
        "checklists": [
            view(row, None) | {"heartbeat": row.heartbeat, "source": names.shown(row.source)}
            for row in in_checklists
        ],
        "accounts": [
            {"kind": kind, "name": name, "server": urlsplit(url).hostname}
            | {"watch": _latest_look(of_accounts, kind, name)}
            for (kind, name), url in servers.items()
        ],
    }


def _latest_look(rows: list[Row], kind: str, name: str) -> Page | None:
    """At an account. A watch that names none looks at all of its kind."""
    own = (row for row in rows if row.source.casefold() in (kind, f"{kind}:{name.casefold()}"))
    latest = max(own, key=lambda row: (row.failures > 0, row.looked_at or 0), default=None)
    return view(latest, None) if latest else None
