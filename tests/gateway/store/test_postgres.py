"""What several nodes rely on."""

import asyncio
import select
import threading
from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

import psycopg
import pytest
import sqlalchemy as sa

from automation import state
from gateway.bus.claim import LeaseLost
from gateway.intake.receiver import Receiver
from gateway.store.opening import open_store
from gateway.store.postgres import CONNECTIONS
from gateway.store.tables import nodes, receivers
from tests.fakes.server import until
from tests.postgres import Postgres
from tests.world import World


def count(tx):
    state.put(tx, "n", (state.get(tx, "n") or 0) + 1)
    return "result"


async def test_a_commit_whose_answer_is_lost_is_not_made_twice(stopped, postgres_url):
    store = open_store(stopped.home, postgres_url, stopped.clock)
    commit, lost = psycopg.Connection.commit, []

    def commit_then_break(connection):
        commit(connection)
        if not lost:
            lost.append(connection)
            raise psycopg.OperationalError("the connection is lost")

    with patch.object(psycopg.Connection, "commit", commit_then_break):
        assert await store.run(count) == "result"
    assert (len(lost), await store.run(state.get, "n")) == (1, 1)
    await store.close()


async def test_a_commit_lost_in_a_crash_is_made_again_though_its_id_was_reused(
    stopped, postgres_url
):
    commit, crashed = psycopg.Connection.commit, []

    def crash_instead(connection):
        if not crashed:
            crashed.append(connection)
            server.control("restart", "immediate")
            with psycopg.connect(server.url, autocommit=True) as another_node:
                for _ in range(10):
                    another_node.execute("SELECT pg_current_xact_id()")
        commit(connection)

    with Postgres() as server:
        store = open_store(stopped.home, server.url, stopped.clock)
        with patch.object(psycopg.Connection, "commit", crash_instead):
            await store.run(count)
        assert (len(crashed), await store.run(state.get, "n")) == (1, 1)
        await store.close()


async def test_the_failure_of_a_cancelled_unit_is_not_logged(postgres_url, stopped):
    store, cancelled = open_store(stopped.home, postgres_url, stopped.clock), threading.Event()

    def lose_the_lease(_):
        cancelled.wait(30)
        raise LeaseLost

    caller = asyncio.create_task(store.run(lose_the_lease))
    await asyncio.sleep(0)
    (commit,) = [task for task in asyncio.all_tasks() if task.get_coro().__name__ == "_run"]
    caller.cancel()
    await asyncio.wait([caller])
    cancelled.set()
    await asyncio.wait([commit])
    assert not commit._log_traceback
    await store.close()


async def test_the_lease_is_renewed_while_every_connection_is_busy(postgres_url, stopped):
    core, freed = (await stopped.start(database=postgres_url)).core, threading.Event()
    busy = asyncio.gather(*(core.store.read(lambda _: freed.wait(30)) for _ in range(CONNECTIONS)))
    await asyncio.sleep(0)
    await core.node._stay_alive()
    freed.set()
    assert all(await busy)


async def test_a_node_that_was_cut_off_gives_the_others_time(postgres_url, stopped, monkeypatch):
    monkeypatch.setattr("gateway.bus.leases.RENEW_SECONDS", 3600)
    monkeypatch.setattr("gateway.bus.leases.DATABASE_UPTIME", sa.literal(3600))
    node = (await stopped.start(database=postgres_url)).core.node
    expired = nodes.insert().values(id="other", started_at=0, expires_at=0)
    await stopped.run(lambda tx: tx.execute(expired))
    node._renewed_at -= 10
    await node.join()
    assert len(await stopped.rows(sa.select(nodes))) == 2
    node._wary_until = 0
    await node.join()
    assert len(await stopped.rows(sa.select(nodes))) == 1


async def test_a_node_whose_lease_ran_out_is_replaced_and_commits_nothing(
    postgres_url, stopped, owner, tmp_path, monkeypatch
):
    monkeypatch.setattr("gateway.bus.leases.RENEW_SECONDS", 3600)
    monkeypatch.setattr("gateway.bus.leases.DATABASE_UPTIME", sa.literal(3600))
    monkeypatch.setattr("gateway.bus.lanes.HEAD_START", 0)
    first = await stopped.start(database=postgres_url)
    held = first.model.hold("from the first node")
    owner.types("hello")
    await held.reached.wait()
    first.core.lanes.close()

    second = await World(tmp_path / "2", first.model, first.telegram, postgres_url).start()
    expire = nodes.update().where(nodes.c.id == first.core.node.id).values(expires_at=0)
    await second.core.store.run(lambda tx: tx.execute(expire))
    first.core.switchboard.stop_listening()
    await second.core.node.join()

    assert await owner.next_replies() == ["echo: hello"]
    await asyncio.wait_for(held.hung_up.wait(), 30)
    (receiver,) = await second.rows(sa.select(receivers).where(receivers.c.channel == "telegram"))
    assert receiver.holder == second.core.node.id
    hold = partial(first.core.node.hold_channel, "telegram", receiver.epoch - 1)
    host = Receiver("telegram", first.core.intake, first.core.store, first.clock, hold)
    with pytest.raises(LeaseLost):
        await host.remember("cursor", "stale")
    await until(lambda: not first.core.supervisor.busy)
    await second.close()
    assert owner.new_replies() == []


async def test_a_paused_transaction_loses_its_locks_and_commits_nothing(stopped, postgres_url):
    locked, woken = threading.Event(), threading.Event()

    def pause_once_holding_the_row(tx):
        count(tx)
        if not locked.is_set():
            state.put(tx, "stale", True)
            locked.set()
            woken.wait()

    paused, other = (open_store(stopped.home, postgres_url, stopped.clock) for _ in range(2))
    first = asyncio.create_task(paused.run(pause_once_holding_the_row))
    await until(locked.is_set)
    try:
        await asyncio.wait_for(other.run(count), 30)
    finally:
        woken.set()
        await first
    assert await other.run(state.under, "") == {"n": 2}
    await asyncio.gather(paused.close(), other.close())


@pytest.mark.parametrize("place", ["unit", "savepoint", "taker", "reader"])
@pytest.mark.parametrize("fault", ["disk_full", "deadlock_detected", "terminated", "idle"])
async def test_a_passing_fault_under_a_prepared_statement_is_waited_out(
    stopped, postgres_url, place, fault
):
    store, struck = open_store(stopped.home, postgres_url, stopped.clock), []

    def strike(tx):
        if not struck:
            struck.append(tx)
            if fault == "terminated":
                tx.run_sql("SELECT pg_terminate_backend(pg_backend_pid())", {})
            elif fault == "idle":
                kind = "idle" if place == "reader" else "idle_in_transaction"
                tx.run_sql(f"SET {kind}_session_timeout = 1", {})
                select.select([tx.connection.connection.driver_connection], [], [], 30)
            else:
                tx.run_sql(f"DO $$ BEGIN RAISE {fault}; END $$", {})
        state.get(tx, "n")
        return []

    def unit(tx):
        count(tx)
        tx.signal("topic")
        if place != "taker":
            with tx.savepoint() if place == "savepoint" else nullcontext():
                strike(tx)

    store.take("topic", lambda tx, _: strike(tx))
    if place == "reader":
        assert await store.run_reading(strike) == []
    await store.run(unit)
    assert (len(struck), await store.run(state.get, "n")) == (1, 1)
    await store.close()
