"""What several nodes rely on."""

import asyncio
from unittest.mock import patch

import psycopg
import sqlalchemy as sa

from automation import state
from gateway.bus.leases import nodes, receivers
from gateway.store.opening import open_store
from tests.fakes.server import until
from tests.world import World


async def test_a_commit_whose_answer_is_lost_is_not_made_twice(stopped, postgres_url):
    store = open_store(stopped.home, postgres_url, stopped.clock)
    commit, lost = psycopg.Connection.commit, []

    def commit_then_break(connection):
        commit(connection)
        if not lost:
            lost.append(connection)
            raise psycopg.OperationalError("the connection is lost")

    def count(tx):
        state.put(tx, "n", (state.get(tx, "n") or 0) + 1)
        return "result"

    with patch.object(psycopg.Connection, "commit", commit_then_break):
        assert await store.run(count) == "result"
    assert (len(lost), await store.run(state.get, "n")) == (1, 1)
    await store.close()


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
    await until(lambda: not first.core.supervisor.busy)
    await second.close()
    assert owner.new_replies() == []
