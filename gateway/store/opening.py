"""Opens the configured database and brings its schema up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

import sqlalchemy as sa

from automation.db import Tx, metadata
from automation.ports import Clock
from automation.refusal import Refusal
from gateway.home import Home
from gateway.redact import one_line
from gateway.store.base import Store
from gateway.store.sqlite import SqliteStore

REVISION = "0001"

version = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


def all_tables() -> sa.MetaData:
    import_module("gateway.app")  # Each feature declares its own tables.
    return metadata


def open_store(home: Home, url: str | None, clock: Clock) -> Store:
    home.create()
    store = _postgres(url, clock) if url else SqliteStore(home.database, clock)
    with _explained(store):
        if store.read_blocking(_revision) != REVISION:
            store.run_blocking(_create)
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
        raise Refusal(
            f"{store.engine.url.database} is damaged or unreadable ({cause}). It was left as it "
            "is. Restore a backup, or move it away to start empty."
        ) from error


def _revision(tx: Tx) -> str | None:
    if not sa.inspect(tx.connection).has_table(version.name):
        return None
    revision: str | None = tx.scalar(sa.select(version.c.version_num))
    return revision


def _create(tx: Tx) -> None:
    if tx.connection.dialect.name == "postgresql":  # Nodes may start together.
        tx.execute(sa.select(sa.func.pg_advisory_xact_lock(18790)))
    found = _revision(tx)
    if found is None:
        all_tables().create_all(tx.connection, checkfirst=False)
        version.create(tx.connection)
        tx.execute(version.insert().values(version_num=REVISION))
    elif found != REVISION:
        raise Refusal(
            f"The database has format {found}, from a newer release. Upgrade the gateway."
        )
