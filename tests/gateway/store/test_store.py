import asyncio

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
