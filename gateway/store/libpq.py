"""Runs the statements of every message on PostgreSQL with one call to libpq each.

A psycopg cursor gives up the interpreter lock several times for a statement, and among busy threads
getting it back costs more than the statement. Values still go through psycopg's adapters.
"""

import re
from functools import cache
from itertools import count
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ConnStatus, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

_PLACEHOLDER = re.compile(r"%\((\w+)\)s|%%")


@cache
def _numbered(sql: str) -> tuple[bytes, list[str]]:
    """Its text with $1 and so on, and the parameters that those stand for."""
    names = [name for name in _PLACEHOLDER.findall(sql) if name]
    places = count(1)
    text = _PLACEHOLDER.sub(lambda found: f"${next(places)}" if found[1] else "%", sql)
    return text.encode(), names


class Statements:
    """Those of one connection, which must prepare none itself: it would drop ours with its own."""

    def __init__(self, driver: psycopg.Connection) -> None:
        self._driver, self._server = driver, driver.pgconn
        self._adapters = Transformer(driver)
        self._names: dict[tuple[bytes, tuple[int, ...] | None], bytes] = {}  # by text and types

    def run(self, sql: str, params: dict[str, Any]) -> tuple[list[Any], int]:
        text, names = _numbered(sql)
        server, adapters = self._server, self._adapters
        formats = [PyFormat.TEXT] * len(names)
        values: Any = adapters.dump_sequence([params[name] for name in names], formats)
        if server.transaction_status == TransactionStatus.IDLE and not self._driver.autocommit:
            self._check(server.exec_(b"BEGIN"))
        if (name := self._names.get((text, adapters.types))) is None:
            name = f"gateway_{len(self._names)}".encode()
            self._check(server.prepare(name, text, adapters.types))
            self._names[text, adapters.types] = name
        result = self._check(server.exec_prepared(name, values))
        if not result.ntuples:
            return [], result.command_tuples or 0
        adapters.set_pgresult(result)
        rows = adapters.load_rows(0, result.ntuples, tuple)
        return rows, len(rows)

    def _check(self, result: PGresult) -> PGresult:
        if result.status in (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK):
            return result
        if self._server.status == ConnStatus.BAD:
            raise psycopg.OperationalError(result.get_error_message())
        raise psycopg.errors.error_from_result(result)
