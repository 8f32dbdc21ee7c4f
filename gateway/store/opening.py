"""Opens the configured database and brings its schema up to date."""

import fcntl
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, nullcontext
from importlib.util import find_spec
from typing import IO

import sqlalchemy as sa

from automation.db import Tx
from automation.ports import Clock
from automation.refusal import Refusal
from gateway.home import Home
from gateway.redact import one_line
from gateway.store import schema
from gateway.store.base import Store
from gateway.store.sqlite import PASSING, SqliteStore

log = logging.getLogger(__name__)

NO_ACCESS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
UPGRADE_LOCK = "upgrade.lock"


class Damaged(Refusal):
    pass


class TooNew(Refusal):
    """The database is from a newer release."""


def open_store(home: Home, url: str | None, clock: Clock) -> Store:
    store = _connect(home, url, clock)
    with _explained(store):
        _bring_up_to_date(store, home)
    return store


def open_as_it_is(home: Home, url: str | None, clock: Clock) -> Store:
    """In whatever format it has, so an older gateway may be using it."""
    store = _connect(home, url, clock)
    with _explained(store):
        if store.read_blocking(schema.revision) is None:
            store.run_blocking(schema.upgrade)
    return store


def open_to_run(home: Home, url: str | None, clock: Clock, stack: AsyncExitStack) -> Store:
    """For a gateway. On SQLite it holds the home's lock until the stack closes."""
    if url:
        return open_store(home, url, clock)
    home.create()
    # In this order, the holder of the lock on an old database is always an older gateway.
    with _turn_to_upgrade(home):
        stack.enter_context(home.lock())
        store = _connect(home, url, clock)
        with _explained(store):
            if _is_old(store):
                _upgrade(store, home)
    return store


def _connect(home: Home, url: str | None, clock: Clock) -> Store:
    home.create()
    return _postgres(url, clock) if url else SqliteStore(home.database, clock)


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
    except Refusal:
        store.engine.dispose()
        raise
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
        raise Damaged(
            f"{store.engine.url.database} is damaged or unreadable ({cause}). It was left as it "
            "is. Restore a backup, or move it away to start empty."
        ) from error


def _bring_up_to_date(store: Store, home: Home) -> None:
    if _is_old(store):
        with _turn_to_upgrade(home):
            if _is_old(store):
                with nullcontext() if store.shared else _keep_gateways_out(home):
                    _upgrade(store, home)


def _is_old(store: Store) -> bool:
    """An empty database gets its tables, and one from a newer release is refused."""
    found = store.read_blocking(schema.revision)
    if found is None:
        store.run_blocking(schema.upgrade)
    elif found > schema.REVISION:
        raise TooNew(f"The database has format {found}, from a newer release. Upgrade the gateway.")
    return found is not None and found < schema.REVISION


@contextmanager
def _turn_to_upgrade(home: Home) -> Iterator[None]:
    """One process at a time, or the second could overwrite the backup with the new format."""
    with (home.root / UPGRADE_LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _keep_gateways_out(home: Home) -> IO[str]:
    try:
        return home.lock()
    except Refusal:
        raise Refusal(
            f"An older release of the gateway is running in {home.root}, and this release must "
            "upgrade its database. Stop that gateway, then try again. Nothing changed."
        ) from None


def _refuse_older_nodes(tx: Tx) -> None:
    from gateway.store.nodes import LEASE_SECONDS, possibly_running

    if tx.is_postgres:
        tx.execute(sa.text("LOCK TABLE nodes IN EXCLUSIVE MODE"))  # None joins until the commit.
        # A node in another home may have upgraded it meanwhile, and started.
        if schema.revision(tx) != schema.REVISION and (names := possibly_running(tx)):
            raise Refusal(
                "An older release of the gateway is running on this database, and this release "
                f"must upgrade it. Stop every node ({', '.join(names)}), then try again. A node "
                f"that was killed counts for {LEASE_SECONDS} seconds more. Nothing changed."
            )


def _upgrade(store: Store, home: Home) -> None:
    from gateway.store.copying import snapshot

    def migrate(tx: Tx) -> None:
        _refuse_older_nodes(tx)
        schema.upgrade(tx)

    store.run_blocking(_refuse_older_nodes)
    old = store.read_blocking(schema.revision)
    backup = home.root / f"gateway.before-{schema.REVISION}.db"
    snapshot(store, backup)
    log.warning("upgrading the database from format %s; its backup is %s", old, backup)
    store.run_blocking(migrate)
