import asyncio
from contextlib import suppress

import pytest

from automation import state
from automation.refusal import Refusal
from gateway.store.opening import open_store

pytestmark = pytest.mark.databases


@pytest.fixture
async def store(stopped, database):
    store = open_store(stopped.home, database, stopped.clock)
    yield store
    await store.close()


async def test_a_failing_unit_undoes_only_itself(store):
    heard = []
    store.subscribe("topic", heard.append)

    def write(tx, key):
        state.put(tx, key, {"é": [1]})
        tx.signal("topic", key)
        if key == "b":
            raise Refusal("no")

    results = await asyncio.gather(
        *(store.run(write, key) for key in "abc"), return_exceptions=True
    )
    assert [type(result) for result in results] == [type(None), Refusal, type(None)]
    assert await store.read(state.under, "") == {"a": {"é": [1]}, "c": {"é": [1]}}
    assert sorted(heard) == ["a", "c"]


async def test_another_process_is_noticed(store, stopped, database):
    heard = asyncio.Queue()
    store.subscribe("topic", heard.put_nowait)
    watching = asyncio.create_task(store.watch())
    await heard.get()
    other = open_store(stopped.home, database, stopped.clock)
    other.run_blocking(lambda tx: (state.put(tx, "k", 1), tx.signal("topic", "k")))
    assert await asyncio.wait_for(heard.get(), 30) in ("k", None)
    watching.cancel()
    await asyncio.wait([watching])
    await other.close()


@pytest.mark.parametrize("fails", [False, True])
async def test_a_taker_shares_the_commit_and_its_failure_costs_nothing(store, fails):
    heard = []
    store.subscribe("topic", heard.append)

    def take(tx, keys):
        state.put(tx, "offered", keys)
        tx.after(lambda: heard.append("taken"))
        if fails:
            raise ValueError
        return ["a"]

    def write(tx):
        state.put(tx, "count", (state.get(tx, "count") or 0) + 1)
        for key in "aba":
            tx.signal("topic", key)

    undo = store.take("topic", take)
    await store.run(write)
    assert heard == (["a", "b", "a"] if fails else ["taken", "b"])
    offered = {} if fails else {"offered": ["a", "b"]}
    assert await store.read(state.under, "") == {"count": 1} | offered
    undo()
    heard.clear()
    await store.run(write)
    assert heard == ["a", "b", "a"]


async def test_a_unit_that_was_to_read_writes_only_in_a_transaction(store):
    def write(tx):
        value = "fenced" if tx.may_write else "as a reader"
        with suppress(Exception):
            state.lock(tx, "key", value)
        return value

    assert await store.run_reading(write) == "fenced"
    assert await store.read(state.under, "") == {"key": "fenced"}


async def test_prepared_statements_keep_odd_values_and_outlive_a_rollback(store):
    values = ["100% %(key)s $1 '; --", "\\x00 é😀", ""]

    def fail(tx):
        for _ in range(10):  # often enough for the driver to prepare it, were it allowed to
            state.under(tx, "")
        state.put(tx, "key", 1)
        raise Refusal("no")

    for value in values:
        await store.run(state.put, value, [value])
        with pytest.raises(Refusal):
            await store.run(fail)
        assert await store.run(state.get, value) == [value]
    assert await store.read(state.under, "") == {value: [value] for value in values}
