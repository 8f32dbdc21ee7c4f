"""On PostgreSQL a node may hear of commits in another order than they were made in."""

import asyncio
import threading
from contextlib import asynccontextmanager
from unittest.mock import patch

import psycopg
import pytest
import sqlalchemy as sa

from channels.contract import Address, Incoming
from gateway.access.directory import TERMINAL
from gateway.bus.inbox import PEOPLE
from gateway.bus.lanes import CAPACITY
from gateway.bus.outbox import POSTED
from gateway.store.opening import open_store
from gateway.web.chat import LocalChannel
from tests.fakes.server import until
from tests.gateway.bus.test_courier import post
from tests.world import OWNER

WAITING = sa.text("SELECT count(*) FROM pg_locks WHERE NOT granted")


@pytest.fixture
async def world(postgres_url, stopped):
    await stopped.start(database=postgres_url)
    await stopped.settle()
    return stopped


def arrives(world, text):
    message = Incoming(id=text, address=Address("telegram", OWNER), sender=OWNER, text=text)
    return lambda tx: world.core.intake.accept(tx, message)


@asynccontextmanager
async def heard_late(world, unit, *, lost=False):
    """The unit has committed, but the server's answer comes, or is lost, only after the block."""
    commit, ours = psycopg.Connection.commit, []
    committed, answered = threading.Event(), threading.Event()

    def marked(tx):
        ours.append(tx.connection.connection.driver_connection)
        unit(tx)

    def slowly(connection):
        commit(connection)
        if connection in ours and not committed.is_set():
            committed.set()
            answered.wait(30)
            if lost:
                raise psycopg.OperationalError("the connection is lost")

    with patch.object(psycopg.Connection, "commit", slowly):
        running = asyncio.create_task(world.core.store.run(marked))
        await until(committed.is_set)
        try:
            yield
        finally:
            answered.set()
            await running


@pytest.mark.parametrize("lost", [False, True])
async def test_a_message_behind_a_claim_that_is_heard_of_late_is_answered(world, owner, lost):
    async with heard_late(world, arrives(world, "one"), lost=lost):
        await world.run(arrives(world, "two"))
    await world.settle()
    assert owner.new_replies() == ["echo: one", "echo: two"]


async def test_a_message_behind_a_claim_that_waits_for_a_slot_is_answered(
    world, owner, member, monkeypatch
):
    monkeypatch.setitem(CAPACITY, PEOPLE, 1)
    held = world.model.hold("at last")
    async with heard_late(world, arrives(world, "one")):
        member.types("the only slot")
        await held.reached.wait()
    await world.core.store.run(arrives(world, "two"))
    held.release()
    await world.settle()
    assert owner.new_replies() == ["echo: one", "echo: two"]


async def test_work_that_was_stopped_before_its_claim_is_heard_of_asks_no_model(world):
    async with heard_late(world, arrives(world, "one")):
        await world.run(arrives(world, "/stop"))
    await world.settle()
    assert world.model.requests == []


@pytest.mark.parametrize("lost", [False, True])
async def test_a_message_that_is_heard_of_late_is_sent_once_and_first(world, owner, lost):
    async with heard_late(world, post(world, "one"), lost=lost):
        await world.run(post(world, "two"))
    await world.settle()
    assert owner.new_replies() == ["one", "two"]


async def test_a_message_that_was_withdrawn_before_it_is_heard_of_is_not_sent(world, owner):
    async with heard_late(world, post(world, "one", ref="test:1")):
        await world.run(world.core.outbox.withdraw, "test:1")
    await world.settle()
    assert owner.new_replies() == []


async def test_a_message_that_is_withdrawn_while_it_is_found_is_not_sent(
    world, owner, postgres_url
):
    store, locked, found = world.core.store, threading.Event(), threading.Event()

    def withdraw(tx):
        world.core.outbox.withdraw(tx, "test:1")
        tx.signals.clear()  # Another node's would come too late.
        locked.set()
        found.wait(30)

    await store.run(lambda tx: (post(world, "one", ref="test:1")(tx), tx.signals.clear()))
    other = open_store(world.home, postgres_url, world.clock)
    withdrawing = asyncio.create_task(other.run(withdraw))
    await until(locked.is_set)
    finding = asyncio.create_task(store.run(lambda tx: tx.signal(POSTED, f"telegram:{OWNER}")))
    await until(lambda: store.read_blocking(lambda tx: tx.scalar(WAITING)))
    found.set()
    await asyncio.gather(withdrawing, finding)
    await other.close()
    await world.settle()
    assert owner.new_replies() == []


async def test_every_node_hears_of_mail_for_the_terminal(world, postgres_url):
    core, heard = world.core, []
    other = open_store(world.home, postgres_url, world.clock)
    for topic in (POSTED, "last"):
        other.subscribe(topic, heard.append)
    core.supervisor.keep(other.watch())
    await until(lambda: heard)
    core.switchboard.courier(TERMINAL.channel, LocalChannel(core)).start()
    await world.settle()
    await world.run(lambda tx: (tx.signal(POSTED, str(TERMINAL)), tx.signal("last", "last")))
    await until(lambda: "last" in heard)
    await other.close()
    assert str(TERMINAL) in heard


async def test_what_takers_began_in_a_commit_that_failed_is_done_once(world, owner):
    commit, failed = psycopg.Connection.commit, set()

    def fail_every_second(connection):
        wrote = connection.execute("SELECT pg_current_xact_id_if_assigned()").fetchone()[0]
        if wrote and not failed:
            failed.add(connection)
            raise psycopg.OperationalError("the connection is lost")
        if wrote:
            failed.clear()
        commit(connection)

    with patch.object(psycopg.Connection, "commit", fail_every_second):
        await world.run(arrives(world, "one"))
    assert (owner.new_replies(), len(world.model.requests)) == (["echo: one"], 1)
