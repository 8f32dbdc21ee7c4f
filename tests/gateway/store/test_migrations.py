import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gateway.config.load import RETIRED
from gateway.store import schema
from gateway.store.opening import open_store

pytestmark = pytest.mark.databases

NEXT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{}"

def upgrade():
    op.add_column("people", sa.Column("nickname", sa.Text))
"""


async def test_the_revisions_build_the_tables_that_the_code_declares(stopped, database):
    def rebuild(tx):
        schema.all_tables().drop_all(tx.connection)
        schema.version.drop(tx.connection)
        schema.migrate(tx, "head")
        context = MigrationContext.configure(tx.connection)
        return schema.revision(tx), compare_metadata(context, schema.all_tables())

    store = open_store(stopped.home, database, stopped.clock)
    found = store.run_blocking(rebuild)
    await store.close()
    assert found == (schema.REVISION, [])


async def test_the_next_release_starts_on_this_ones_config_and_database(
    world, owner, database, tmp_path, monkeypatch, caplog
):
    await owner.says("/remind in 1h stretch")
    await world.stop()
    later = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (later / "versions" / "next.py").write_text(NEXT.format(schema.REVISION))
    monkeypatch.setattr(schema, "MIGRATIONS", later)
    monkeypatch.setattr(schema, "REVISION", "9000")
    monkeypatch.setitem(RETIRED, "channels.*.polling", "remove it")

    # A service and a command may meet the old format at the same moment.
    opening = (asyncio.to_thread(open_store, world.home, database, world.clock) for _ in range(2))
    for store in await asyncio.gather(*opening):
        await store.close()
    await world.start(channels={"telegram": {"polling": "${NO_LONGER_SET}"}})
    await world.advance(hours=1)
    assert "stretch" in owner.new_replies()[0]
    assert await world.rows(sa.text("SELECT count(nickname) FROM people")) == [(0,)]
    assert caplog.text.count("upgrading the database") == 1
    assert "channels.telegram.polling is no longer used: remove it" in caplog.text
    with closing(sqlite3.connect(world.home.root / "gateway.before-9000.db")) as backup:
        assert backup.execute("SELECT count(*) FROM jobs").fetchone() == (1,)
        assert "nickname" not in str(backup.execute("PRAGMA table_info(people)").fetchall())
