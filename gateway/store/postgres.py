"""PostgreSQL: a transaction for each unit, with signals carried by NOTIFY."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson
import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles

from automation.db import Tx, WouldWrite
from automation.ports import Args, Clock, T
from automation.times import DAY
from gateway.redact import one_line
from gateway.store.base import Store
from gateway.store.libpq import Statements
from gateway.store.tables import commits

log = logging.getLogger(__name__)

CONNECTIONS = 8
PAUSED_AFTER = 3
MARKS_KEPT_FOR = 7 * DAY
# Notice within seconds a server that vanished without closing its connections.
TIMEOUTS: dict[str, Any] = {"connect_timeout": 5, "keepalives_idle": 5, "tcp_user_timeout": 10_000}

# Gateways in different schemas of one database must not hear each other.
TOPIC = "'gateway.' || current_schema()"
NOTIFY = f"SELECT count(pg_notify({TOPIC}, notice)) FROM unnest(%(notices)s::text[]) notice"
MARK = (
    "INSERT INTO commits (slot, mark, made_at) SELECT %(slot)s, %(mark)s, %(now)s "
    "WHERE pg_current_xact_id_if_assigned() IS NOT NULL ON CONFLICT (slot) "
    "DO UPDATE SET mark = excluded.mark, made_at = excluded.made_at"
)
MARK_AND_NOTIFY = f"WITH marked AS ({MARK}) {NOTIFY}"
# Unlike a SELECT, this waits for a commit that is still under way.
READ_MARK = (
    "INSERT INTO commits (slot, mark, made_at) VALUES (%(slot)s, '', %(now)s) "
    "ON CONFLICT (slot) DO UPDATE SET made_at = excluded.made_at RETURNING mark"
)
LISTEN = f"DO $$ BEGIN EXECUTE format('LISTEN %I', {TOPIC}); END $$"


@compiles(sqlite.dml.OnConflictDoNothing, "postgresql")
def _do_nothing(clause: Any, compiler: Any, **options: Any) -> Any:
    own = postgresql.dml.OnConflictDoNothing(index_elements=clause.inferred_target_elements)
    return compiler.process(own, **options)


@compiles(sqlite.dml.OnConflictDoUpdate, "postgresql")
def _do_update(clause: Any, compiler: Any, **options: Any) -> Any:
    own = postgresql.dml.OnConflictDoUpdate(
        index_elements=clause.inferred_target_elements,
        set_=dict(clause.update_values_to_set),
        where=clause.update_whereclause,
    )
    return compiler.process(own, **options)


@compiles(sa.schema.CreateIndex, "postgresql")
def _partial_index(create: Any, compiler: Any, **options: Any) -> Any:
    """Tables give only `sqlite_where`: `postgresql_where` would load this dialect for everyone."""
    settings = create.element.dialect_options
    settings["postgresql"]["where"] = settings["sqlite"]["where"]
    return compiler.visit_create_index(create, **options)


def _configure(driver: psycopg.Connection, pooled: sa.pool.ConnectionPoolEntry) -> None:
    driver.prepare_threshold = None
    pooled.info["statements"] = Statements(driver)
    # The server ends a paused node's transaction, and so frees its locks.
    driver.execute(f"SET idle_in_transaction_session_timeout = '{PAUSED_AFTER}s'")
    driver.commit()


class _Tx(Tx):
    @cached_property
    def _statements(self) -> Statements:
        statements: Statements = self.connection.info["statements"]
        return statements

    def run_sql(self, sql: str, params: dict[str, Any]) -> tuple[list[Any], int]:
        return self._statements.run(sql, params)


class _Again(Exception):
    """The unit is to run again, without takers."""


def _may_pass(error: BaseException | None) -> bool:
    """A lost connection, a deadlock or a full disk, even behind a rollback that then failed."""
    passing = (psycopg.OperationalError, psycopg.errors.IdleInTransactionSessionTimeout, _Again)
    return error is not None and (isinstance(error, passing) or _may_pass(error.__context__))


@dataclass
class _Attempt:
    tx: Tx | None = None
    result: Any = None
    slot: str | None = None  # its row of `commits`, which no other uses until it is settled
    mark: str | None = None  # set once a COMMIT may have been sent
    offers: bool = True  # its signals to their takers


class PostgresStore(Store):
    shared = True

    def __init__(self, url: str, clock: Clock) -> None:
        engine = sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"),
            pool_size=CONNECTIONS + 1,
            hide_parameters=True,
            pool_reset_on_return=None,
            connect_args=TIMEOUTS,
        )
        sa.event.listen(engine, "connect", _configure)
        super().__init__(engine, clock)
        self._url = url
        self._name = secrets.token_hex(4)
        self._threads = ThreadPoolExecutor(CONNECTIONS, "store")
        self._spare_thread = ThreadPoolExecutor(1, "store-ahead")
        self._free_slots: list[str] = []
        self._warned_at = 0.0

    async def run(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        return await _to_the_end(self._run(self._threads, unit, args))

    async def run_ahead(self, unit: Callable[[Tx], T]) -> T:
        return await _to_the_end(self._run(self._spare_thread, unit, ()))

    async def _run(self, threads: Executor, unit: Callable[..., T], args: tuple[Any, ...]) -> T:
        attempt = _Attempt()
        result = await self._persist(threads, lambda: self._transact(attempt, unit, args))
        assert attempt.tx is not None
        self._committed(attempt.tx)
        return result

    async def run_reading(self, unit: Callable[[Tx], T]) -> T:
        def look() -> tuple[Tx, T] | None:
            with suppress(WouldWrite):
                return self._read(lambda tx: (tx, unit(tx)), (), may_write=False)
            return None

        found = await self._persist(self._threads, look)
        if found is None or found[0].signals:
            return await self.run(unit)
        self._committed(found[0])
        return found[1]

    async def read(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        return await self._persist(self._threads, lambda: self.read_blocking(unit, *args))

    async def _persist(self, threads: Executor, action: Callable[[], T]) -> T:
        loop, pause = asyncio.get_running_loop(), 0.005
        while True:
            try:
                return await loop.run_in_executor(threads, action)
            except Exception as error:
                if not _may_pass(error):
                    raise
                if pause > 0.1 and loop.time() > self._warned_at + 10:
                    self._warned_at = loop.time()
                    log.warning("the database is unavailable; trying again (%s)", one_line(error))
            await asyncio.sleep(pause := min(pause * 2, 1))

    def read_blocking(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        return self._read(unit, args, may_write=True)

    def _read(self, unit: Callable[..., T], args: tuple[Any, ...], *, may_write: bool) -> T:
        with self._connection() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")  # A long read is no pause.
            return unit(_Tx(connection, self._clock.now(), may_write=may_write), *args)

    def run_blocking(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        with self._connection() as connection, connection.begin():
            tx = _Tx(connection, self._clock.now())
            result = unit(tx, *args)
            tx.cursor.execute(NOTIFY, {"notices": self._notices(tx)})
        return result

    def _notices(self, tx: Tx) -> list[str]:
        return [orjson.dumps((self._name, *signal)).decode() for signal in tx.signals]

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            try:
                yield connection
            except Exception as error:
                if _may_pass(error):  # SQLAlchemy does not see what fails on the driver's cursor.
                    connection.invalidate()
                raise

    def _transact(self, attempt: _Attempt, unit: Callable[..., T], args: tuple[Any, ...]) -> T:
        with self._connection() as connection:
            connection.begin()
            tx = _Tx(connection, self._clock.now())
            if not (attempt.mark and _did_commit(tx, attempt)):
                attempt.mark = None
                attempt.tx, attempt.result = tx, unit(tx, *args)
                if attempt.offers:
                    try:
                        self._offer_signals(tx)
                    except Exception as error:  # The signals' subscribers will meet it too.
                        attempt.offers = False
                        raise _Again from error
                attempt.slot, attempt.mark = attempt.slot or self._slot(), secrets.token_hex(8)
                marked = {"slot": attempt.slot, "mark": attempt.mark, "now": tx.now}
                if tx.signals:
                    tx.run_sql(MARK_AND_NOTIFY, marked | {"notices": self._notices(tx)})
                else:
                    tx.run_sql(MARK, marked)
            connection.commit()
        assert attempt.slot is not None
        self._free_slots.append(attempt.slot)
        return attempt.result  # type: ignore[no-any-return]

    def _slot(self) -> str:
        try:
            return self._free_slots.pop()
        except IndexError:
            return secrets.token_hex(8)

    async def watch(self) -> None:
        await self.run(_forget_old_marks)
        while True:
            try:
                listener = await psycopg.AsyncConnection.connect(
                    self._url, autocommit=True, **TIMEOUTS
                )
                async with listener:
                    await listener.execute(LISTEN)
                    self._publish_everything()
                    async for notice in listener.notifies():
                        sender, topic, key = orjson.loads(notice.payload)
                        if sender != self._name:
                            self._publish(topic, key)
            except psycopg.OperationalError:
                await asyncio.sleep(0.5)

    async def close(self) -> None:
        self._threads.shutdown()
        self._spare_thread.shutdown()
        await super().close()


def _to_the_end(commit: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    """A cancelled caller must not take the commit's signals with it. Its error is of no use."""
    task = asyncio.create_task(commit)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    return asyncio.shield(task)


def _forget_old_marks(tx: Tx) -> None:
    old = sa.select(commits.c.slot).where(commits.c.made_at < tx.now - MARKS_KEPT_FOR)
    tx.execute(commits.delete().where(commits.c.slot.in_(old.with_for_update(skip_locked=True))))


def _did_commit(tx: Tx, attempt: _Attempt) -> bool:
    """The connection can break with a COMMIT on its way. Running the unit again would double it.

    A transaction's id would not tell: after a crash the server gives lost ones out again.
    """
    found = tx.cursor.execute(READ_MARK, {"slot": attempt.slot, "now": tx.now}).fetchone()
    return bool(found[0] == attempt.mark)
