"""SQLite with group commit.

Units run on the event loop and only the commit's wait for the disk goes to a thread: a writer
thread would trade the interpreter lock with the loop at every statement.
"""

import asyncio
import logging
import sqlite3
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from automation.db import Tx
from automation.ports import Args, Clock, T
from gateway.store.base import Store

log = logging.getLogger(__name__)

BATCH = 128  # bounds how long the loop is held
WATCH_SECONDS = 0.5
SYNCHRONOUS = "FULL"  # A commit survives a power cut.
PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

Pending = tuple[Callable[..., Any], tuple[Any, ...], asyncio.Future[Any]]


def _configure(driver: sqlite3.Connection, _: object) -> None:
    driver.execute("PRAGMA journal_mode=WAL")
    driver.execute(f"PRAGMA synchronous={SYNCHRONOUS}")


def _passing_cause(error: BaseException | None) -> int | None:
    """The code of a locked database or a failing disk, if that is what lies behind an error."""
    while error is not None:
        if (code := getattr(error, "sqlite_errorcode", 0) & 0xFF) in PASSING:
            return code
        error = error.__cause__ or error.__context__
    return None


class SqliteStore(Store):
    shared = False

    def __init__(self, path: Path, clock: Clock) -> None:
        if not path.exists():
            path.touch(mode=0o600)
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            paramstyle="named",
            hide_parameters=True,
            connect_args={"isolation_level": None, "timeout": 30},
        )
        sa.event.listen(engine, "connect", _configure)
        super().__init__(engine, clock)
        self._queue: deque[Pending] = deque()
        self._flushing: asyncio.Task[None] | None = None
        self._disk = ThreadPoolExecutor(1, "commit")

    @cached_property
    def _writer(self) -> sa.Connection:
        connection = self.engine.connect()
        connection.exec_driver_sql("PRAGMA busy_timeout=0")  # Never wait on the event loop.
        connection.exec_driver_sql("PRAGMA temp_store=MEMORY")  # for savepoints and RETURNING
        return connection

    async def run(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append((unit, args, result))
        if self._flushing is None:
            self._flushing = asyncio.create_task(self._flush())
        return await result

    def run_blocking(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return unit(Tx(connection, self._clock.now()), *args)

    async def _flush(self) -> None:
        while self._queue:
            batch = [self._queue.popleft() for _ in range(min(BATCH, len(self._queue)))]
            try:
                await self._commit([pending for pending in batch if not pending[2].done()])
            except Exception as error:
                self._writer.connection.rollback()
                await self._recover(batch, error)
        self._flushing = None

    async def _recover(self, batch: list[Pending], error: Exception) -> None:
        cause = _passing_cause(error)
        if cause is None:
            for _, _, result in batch:
                if not result.done():
                    result.set_exception(error)
            return
        self._queue.extendleft(reversed(batch))
        if cause != sqlite3.SQLITE_BUSY:
            log.error("cannot write to the database; is the disk full? Trying again (%s)", error)
        await asyncio.sleep(0.005 if cause == sqlite3.SQLITE_BUSY else 1)

    async def _commit(self, batch: list[Pending]) -> None:
        driver: Any = self._writer.connection.driver_connection
        changes = driver.total_changes
        tx = Tx(self._writer, self._clock.now())
        driver.execute("BEGIN IMMEDIATE")
        outcomes: list[tuple[Callable[[Any], None], Any]] = []
        for unit, args, result in batch:
            try:
                with tx.savepoint():
                    outcomes.append((result.set_result, unit(tx, *args)))
            except Exception as error:
                if _passing_cause(error) or not driver.in_transaction:
                    raise
                outcomes.append((result.set_exception, error))
        if tx.signals:
            self._offer_signals_safely(tx, driver)
        if driver.total_changes == changes:
            driver.commit()
        else:
            await asyncio.get_running_loop().run_in_executor(self._disk, driver.commit)
        for (_, _, result), (settle, outcome) in zip(batch, outcomes, strict=True):
            if not result.done():
                settle(outcome)
        self._committed(tx)

    def _offer_signals_safely(self, tx: Tx, driver: sqlite3.Connection) -> None:
        signals = tx.signals.copy()
        try:
            with tx.savepoint():
                self._offer_signals(tx)
        except Exception as error:
            if _passing_cause(error) or not driver.in_transaction:
                raise
            tx.signals = signals  # Their subscribers will meet the fault, and report it.

    async def watch(self) -> None:
        driver: Any = self._writer.connection.driver_connection
        seen = None
        while True:
            if self._flushing is None:
                version = driver.execute("PRAGMA data_version").fetchone()
            else:  # The connection may be in the commit thread's hands.
                version = await self.run(lambda _: driver.execute("PRAGMA data_version").fetchone())
            if version != seen:
                seen = version
                self._publish_everything()
            await asyncio.sleep(WATCH_SECONDS)

    async def close(self) -> None:
        if self._flushing:
            await asyncio.wait([self._flushing], timeout=5)
        self._disk.shutdown()
        if "_writer" in vars(self):
            self._writer.close()
        await super().close()
