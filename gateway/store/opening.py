"""Opens the configured database and brings its schema up to date."""

import fcntl
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import sqlalchemy as sa

from automation.ports import Clock
from automation.refusal import Refusal
from gateway.home import Home
from gateway.redact import one_line
from gateway.store import schema
from gateway.store.base import Store
from gateway.store.copying import snapshot
from gateway.store.sqlite import PASSING, SqliteStore

log = logging.getLogger(__name__)

NO_ACCESS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
UPGRADE_LOCK = "upgrade.lock"


def open_store(home: Home, url: str | None, clock: Clock) -> Store:
    home.create()
    store = _postgres(url, clock) if url else SqliteStore(home.database, clock)
    with _explained(store):
        _bring_up_to_date(store, home)
    return store


def _postgres(url: str, clock: Clock) -> Store:
    if find_spec("psycopg") is None:
        raise Refusal(
            "PostgreSQL needs its driver: install this package with the `postgres` extra."
        )
    from gateway.store.postgres import PostgresStore

    return PostgresStore(url, clock)


@contextmanager
def _explained(store: Store) -> Iterator[None]:
    try:
        yield
    except sa.exc.DatabaseError as error:
        store.engine.dispose()
        cause = one_line(error.orig)
        if store.shared:
            raise Refusal(f"Cannot open the database: {cause}") from error
        if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in (*PASSING, *NO_ACCESS):
            raise Refusal(
                f"Cannot open {store.engine.url.database}: {cause}. Check that you may write to it "
                "and its folder, that the disk has room, and that no other program holds it."
            ) from error
        raise Refusal(
            f"{store.engine.url.database} is damaged or unreadable ({cause}). It was left as it "
            "is. Restore a backup, or move it away to start empty."
        ) from error


def _bring_up_to_date(store: Store, home: Home) -> None:
    found = store.read_blocking(schema.revision)
    if found is None:
        store.run_blocking(schema.upgrade)
    elif found < schema.REVISION:
        _upgrade(store, home, found)
    elif found > schema.REVISION:
        raise Refusal(
            f"The database has format {found}, from a newer release. Upgrade the gateway."
        )


def _upgrade(store: Store, home: Home, old: str) -> None:
    """One process at a time, or the second could overwrite the backup with the new format."""
    with (home.root / UPGRADE_LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if store.read_blocking(schema.revision) == old:
            backup = home.root / f"gateway.before-{schema.REVISION}.db"
            snapshot(store, backup)
            log.warning("upgrading the database from format %s; its backup is %s", old, backup)
            store.run_blocking(schema.upgrade)
