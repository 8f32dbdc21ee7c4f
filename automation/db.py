"""The transaction that every unit of work receives, and the column types that tables share."""

from collections import namedtuple
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, ParamSpec

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from channels import words

P = ParamSpec("P")
Row = Any  # a named tuple of columns; the main tables have a protocol for theirs
Time = sa.Double  # seconds since the epoch
upsert = sqlite.insert  # The store compiles it for PostgreSQL too.

metadata = sa.MetaData()


class Json(sa.TypeDecorator[Any]):
    """JSON kept as text, so that both databases return the bytes that were written."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else orjson.dumps(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else orjson.loads(value)


class Typed(sa.TypeDecorator[Any]):
    """Text that is read back as a kind of string: an enum, a `Space` or a `Ref`."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, kind: Callable[[str], str]) -> None:
        super().__init__()
        self.kind = kind

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else self.kind(value)


class Words(Typed):
    """Text for people. Ours is stored by its catalog key, so each reads it in their language."""

    cache_ok = True

    def __init__(self) -> None:
        super().__init__(words.load)

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and words.dump(value)


def serial() -> sa.Column[int]:
    """An `id` column. Give a pruned table `sqlite_autoincrement=True`, or ids come back."""
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def driver_error(error: Exception) -> Exception:
    """The database's own error, without the statement that SQLAlchemy wraps around it."""
    return getattr(error, "orig", error)


class WouldWrite(BaseException):
    """A unit that was only to read went to write or lock. No unit's handler may catch it."""


class Tx:
    """One unit of work's view of a transaction.

    A unit is a plain function of a Tx. It does no other I/O and changes nothing in memory,
    because it may run again, and on another thread.
    """

    def __init__(self, connection: sa.Connection, now: float, *, may_write: bool = True) -> None:
        self.connection = connection
        self.now = now
        self.may_write = may_write
        self.signals: list[tuple[str, str]] = []
        self.callbacks: list[Callable[[], object]] = []
        # Rows read so far, from tables that no `Prepared` writes. `execute` drops them.
        self.known: dict[tuple[str, str], Row | None] = {}

    @cached_property
    def cursor(self) -> Any:
        return self.connection.connection.cursor()

    @property
    def is_postgres(self) -> bool:
        return self.connection.dialect.name == "postgresql"

    def execute(self, statement: sa.Executable, params: Any = None) -> sa.CursorResult[Any]:
        if not self.may_write:
            raise WouldWrite
        self.known.clear()
        return self.connection.execute(statement, params)

    def run_sql(self, sql: str, params: dict[str, Any]) -> tuple[list[Any], int]:
        """Its rows and how many it changed. For the few texts that are run again and again."""
        return self.cursor.execute(sql, params).fetchall(), self.cursor.rowcount

    def all(self, statement: sa.Executable) -> list[Row]:
        return list(self.execute(statement))

    def first(self, statement: sa.Executable) -> Row | None:
        return self.execute(statement).first()

    def one(self, statement: sa.Executable) -> Row:
        return self.execute(statement).one()

    def scalar(self, statement: sa.Executable) -> Any:
        return self.execute(statement).scalar()

    def signal(self, topic: str, key: str = "") -> None:
        """After the commit, tell the topic's subscribers on every node."""
        self.signals.append((topic, key))

    def wake(self, chore: str, at: float) -> None:
        """After the commit, have a chore run no later than `at`."""
        self.signal(chore, repr(at))

    def after(self, callback: Callable[[], object]) -> None:
        """After the commit, call this on this node's event loop."""
        self.callbacks.append(callback)

    def failed_to_store(self, error: Exception) -> bool:
        """Whether the database is at fault. Let such an error out, for the store to retry."""
        driver: Any = self.connection.dialect.loaded_dbapi
        passing = (driver.OperationalError, driver.InternalError)
        return isinstance(driver_error(error), passing)

    def savepoint(self) -> "_Savepoint":
        """An exception undoes only what was done inside."""
        if not self.may_write:
            raise WouldWrite
        return _Savepoint(self)


class _Savepoint:
    """A class, since every unit has one and `contextmanager` costs more than its statements."""

    def __init__(self, tx: Tx) -> None:
        self._tx, self._signals, self._callbacks = tx, len(tx.signals), len(tx.callbacks)

    def __enter__(self) -> None:
        self._tx.run_sql("SAVEPOINT unit", {})

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        tx = self._tx
        if error is not None:
            del tx.signals[self._signals :], tx.callbacks[self._callbacks :]
            tx.known.clear()
            tx.run_sql("ROLLBACK TO unit", {})
        tx.run_sql("RELEASE unit", {})


class Prepared:
    """A statement on the path of every message: compiled once, then run on the driver's cursor.

    That costs a fifth of `Tx.execute`. Keywords fill its bindparams and, as in SQLAlchemy, name
    the columns of an insert or update. Python-side column defaults do not apply.
    """

    def __init__(self, statement: sa.Select[*tuple[Any, ...]] | sa.UpdateBase) -> None:
        self._statement = statement
        self._plans: dict[tuple[str, ...], _Plan] = {}

    def all(self, tx: Tx, /, **params: Any) -> list[Row]:
        plan, rows, _ = self._execute(tx, params)
        return list(map(plan.read, rows))

    def first(self, tx: Tx, /, **params: Any) -> Row | None:
        plan, rows, _ = self._execute(tx, params)
        return plan.read(rows[0]) if rows else None

    def one(self, tx: Tx, /, **params: Any) -> Row:
        return self.all(tx, **params)[0]

    def run(self, tx: Tx, /, **params: Any) -> int:
        """Returns the number of rows changed."""
        return self._execute(tx, params)[2]

    def _execute(self, tx: Tx, params: dict[str, Any]) -> tuple["_Plan", list[Any], int]:
        dialect = tx.connection.dialect
        key = (dialect.name, *params)
        if (plan := self._plans.get(key)) is None:
            plan = self._plans[key] = _Plan(self._statement, dialect, params)
        if plan.writes and not tx.may_write:
            raise WouldWrite
        for name, write in plan.writers:
            params[name] = write(params[name])
        return plan, *tx.run_sql(plan.sql, plan.constants | params)


class _Plan:
    def __init__(self, statement: Any, dialect: sa.Dialect, params: dict[str, Any]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(params))
        expanded = compiled.construct_expanded_state(params)
        self.sql: str = expanded.statement
        self.writes = statement.is_dml or " FOR " in self.sql  # as in FOR UPDATE
        self.constants = {k: v for k, v in expanded.parameters.items() if k not in params}
        self.writers = []
        for bind, name in compiled.bind_names.items():
            if isinstance(bind.type, Json | Words) and (write := bind.type.bind_processor(dialect)):
                if name in params:
                    self.writers.append((name, write))
                else:
                    self.constants[name] = write(self.constants[name])
        columns = statement.exported_columns
        self._row: Any = namedtuple("Row", columns.keys(), rename=True)  # type: ignore[misc]
        self._readers = [
            (position, read)
            for position, column in enumerate(columns)
            if (read := _reader_of(column.type))
        ]

    def read(self, stored: tuple[Any, ...]) -> Row:
        values = list(stored)
        for position, read in self._readers:
            if values[position] is not None:
                values[position] = read(values[position])
        return self._row._make(values)


def _reader_of(kind: object) -> Callable[[Any], Any] | None:
    if isinstance(kind, Typed):
        return kind.kind
    return (
        orjson.loads if isinstance(kind, Json) else bool if isinstance(kind, sa.Boolean) else None
    )


class Listeners(Generic[P]):
    """Functions to call when something happens, in the caller's transaction if it has one."""

    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []

    def add(self, listener: Callable[P, object]) -> None:
        self._listeners.append(listener)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for listener in self._listeners:
            listener(*args, **kwargs)
