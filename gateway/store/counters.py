"""The counters that give rows their ids. People and buttons name ids, so none may come back."""

import sqlalchemy as sa

from automation.db import Tx

_SQLITE = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
_IS_WRITTEN = sa.text(
    "SELECT 1 FROM pg_locks WHERE relation = CAST(:name AS regclass) AND mode = 'RowExclusiveLock'"
)


def has_counter(table: sa.Table) -> bool:
    keys = list(table.primary_key.columns.keys())
    return keys == ["id"] and isinstance(table.c.id.type, sa.Integer)


def last_id(tx: Tx, table: str) -> int:
    """The highest id that a table has given out, even if that row is gone."""
    if tx.is_postgres:
        counted = sa.select(sa.func.pg_sequence_last_value(_sequence(table)))
    else:
        counted = sa.select(_SQLITE.c.seq).where(_SQLITE.c.name == table)
    highest = sa.select(sa.func.max(sa.column("id", sa.Integer))).select_from(sa.table(table))
    return int(max(tx.scalar(counted) or 0, tx.scalar(highest) or 0))


def settled_id(tx: Tx, table: sa.Table) -> int:
    """An id up to which no row can still appear, or 0 if none is known just now.

    On PostgreSQL ids commit out of order, but a writer holds its lock from before it takes an id.
    """
    highest: int = tx.scalar(sa.select(sa.func.max(table.c.id))) or 0
    return 0 if tx.is_postgres and tx.first(_IS_WRITTEN.bindparams(name=table.name)) else highest


def continue_after(tx: Tx, table: str, last: int) -> None:
    """Never moves a counter back."""
    if not last:
        return
    last = max(last, last_id(tx, table))
    if tx.is_postgres:
        tx.execute(sa.select(sa.func.setval(_sequence(table), last)))
    else:
        tx.execute(_SQLITE.delete().where(_SQLITE.c.name == table))
        tx.execute(_SQLITE.insert().values(name=table, seq=last))


def _sequence(table: str) -> sa.ColumnElement[str]:
    return sa.func.pg_get_serial_sequence(table, "id")
