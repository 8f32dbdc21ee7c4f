import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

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


async def test_an_upgrade_backs_up_first_and_keeps_the_jobs(
    world, owner, tmp_path, monkeypatch, caplog
):
    await owner.says("/remind in 1h stretch")
    await world.stop()
    later = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (later / "versions" / "next.py").write_text(NEXT.format(schema.REVISION))
    monkeypatch.setattr(schema, "MIGRATIONS", later)
    monkeypatch.setattr(schema, "REVISION", "9000")

    await world.start()
    await world.advance(hours=1)
    assert "stretch" in owner.new_replies()[0]
    assert await world.rows(sa.text("SELECT count(nickname) FROM people")) == [(0,)]
    assert "upgrading the database" in caplog.text
    with closing(sqlite3.connect(world.home.root / "gateway.before-9000.db")) as backup:
        assert backup.execute("SELECT count(*) FROM jobs").fetchone() == (1,)
        assert "nickname" not in str(backup.execute("PRAGMA table_info(people)").fetchall())
