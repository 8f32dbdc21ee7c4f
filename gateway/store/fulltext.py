"""Each database's own full-text index over `turn_terms`.

The terms come stemmed and with spaces between them, so both databases find the same rows.
"""

from collections.abc import Iterable

import sqlalchemy as sa

from automation.db import Tx

FTS = "turn_terms_fts"
_VECTOR = "array_to_tsvector(string_to_array(terms, ' '))"
_SQLITE = (
    f"CREATE VIRTUAL TABLE {FTS} USING fts5(terms, content=turn_terms, content_rowid=id, "
    "tokenize=ascii, detail=none, columnsize=0)",
    "CREATE TRIGGER turn_terms_added AFTER INSERT ON turn_terms BEGIN "
    f"INSERT INTO {FTS} (rowid, terms) VALUES (new.id, new.terms); END",
    "CREATE TRIGGER turn_terms_removed AFTER DELETE ON turn_terms BEGIN "
    f"INSERT INTO {FTS} ({FTS}, rowid, terms) VALUES ('delete', old.id, old.terms); END",
)
# With fastupdate, every search would read all spaces' latest rows.
_POSTGRES = (f"CREATE INDEX {FTS} ON turn_terms USING gin ({_VECTOR}) WITH (fastupdate = off)",)


def attach(table: sa.Table) -> None:
    """Have the index made and dropped with its table."""

    @sa.event.listens_for(table, "after_create")
    def create(_: sa.Table, connection: sa.Connection, **__: object) -> None:
        for statement in _SQLITE if connection.dialect.name == "sqlite" else _POSTGRES:
            connection.exec_driver_sql(statement)

    @sa.event.listens_for(table, "after_drop")
    def drop(_: sa.Table, connection: sa.Connection, **__: object) -> None:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"DROP TABLE {FTS}")


def is_ordinary(table: str, _: object = None) -> bool:
    """False for the tables that FTS5 keeps. They are never copied, since triggers fill them."""
    return not table.startswith(FTS)


def has_any(tx: Tx, terms: Iterable[str], *, as_starts: bool = False) -> sa.TextClause:
    """A condition on `turn_terms`. Of ASCII, a term has only letters and digits."""
    if tx.is_postgres:
        # The subquery hides the terms from the planner, which would scan the table for starts.
        sql = f"{_VECTOR} @@ (SELECT CAST(:query AS tsquery))"
        query = " | ".join(f"'{term}'" + ":*" * as_starts for term in terms)
    else:
        sql = f"turn_terms.id IN (SELECT rowid FROM {FTS} WHERE {FTS} MATCH :query)"
        query = " OR ".join(f'"{term}"' + "*" * as_starts for term in terms)
    return sa.text(sql).bindparams(query=query)


def drop_deleted(tx: Tx) -> None:
    """FTS5 keeps a deleted row's terms until it merges its segments."""
    tx.cursor.execute(f"INSERT INTO {FTS} ({FTS}) VALUES ('optimize')")
