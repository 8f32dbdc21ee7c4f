"""PostgreSQL: a transaction for each unit, with signals carried by NOTIFY."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import orjson
import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles

from automation.db import Tx
from automation.ports import Args, Clock, T
from gateway.redact import one_line
from gateway.store.base import Store

log = logging.getLogger(__name__)

CONNECTIONS = 8

# Gateways in different schemas of one database must not hear each other.
TOPIC = "'gateway.' || current_schema()"
NOTIFY = f"SELECT pg_notify({TOPIC}, notice) FROM unnest(%s::text[]) notice"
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


def _may_pass(error: Exception) -> bool:
    """A lost connection, a deadlock or a full disk."""
    return isinstance(getattr(error, "orig", error), psycopg.OperationalError)


class PostgresStore(Store):
    shared = True

    def __init__(self, url: str, clock: Clock) -> None:
        engine = sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"),
            pool_size=CONNECTIONS,
            hide_parameters=True,
        )
        super().__init__(engine, clock)
        self._url = url
        self._name = secrets.token_hex(4)
        self._threads = ThreadPoolExecutor(CONNECTIONS, "store")

    async def run(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        # A cancelled caller must not take the commit's signals with it.
        return await asyncio.shield(self._run(unit, args))

    async def _run(self, unit: Callable[..., T], args: tuple[Any, ...]) -> T:
        loop, pause = asyncio.get_running_loop(), 0.01
        while True:
            try:
                tx, result = await loop.run_in_executor(self._threads, self._transact, unit, args)
            except Exception as error:
                if not _may_pass(error):
                    raise
                log.warning("the database is unavailable; trying again (%s)", one_line(error))
                await asyncio.sleep(pause := min(pause * 2, 1))
            else:
                self._committed(tx)
                return result

    def run_blocking(self, unit: Callable[[Tx, *Args], T], /, *args: *Args) -> T:
        return self._transact(unit, args)[1]

    def _transact(self, unit: Callable[..., T], args: tuple[Any, ...]) -> tuple[Tx, T]:
        with self.engine.begin() as connection:
            tx = Tx(connection, self._clock.now())
            result = unit(tx, *args)
            if notices := [orjson.dumps((self._name, *s)).decode() for s in tx.signals]:
                tx.cursor.execute(NOTIFY, (notices,))
        return tx, result

    async def watch(self) -> None:
        while True:
            try:
                listener = await psycopg.AsyncConnection.connect(self._url, autocommit=True)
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
        await super().close()
