"""The format of the database, and the way from each earlier one."""

from pathlib import Path

import sqlalchemy as sa

from automation.db import Tx, metadata

REVISION = "0007"  # the newest in migrations/versions, named here so that Alembic need not load
RESTORED = "restored"  # a key in `state`, from a restore until the next start
MIGRATIONS = Path(__file__).with_name("migrations")

version = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


def all_tables() -> sa.MetaData:
    """Importing a module declares its tables. Most commands need only a few."""
    import automation.commitments.records
    import automation.cron.tables
    import automation.flows.tables
    import automation.heartbeat.events
    import automation.heartbeat.tables
    import automation.state
    import automation.tasks.ledger
    import automation.usage
    import automation.watches.tables  # noqa: F401
    import gateway.store.tables  # noqa: F401

    return metadata


def revision(tx: Tx) -> str | None:
    if not sa.inspect(tx.connection).has_table(version.name):
        return None
    found: str | None = tx.scalar(sa.select(version.c.version_num))
    return found


def take_time(tx: Tx) -> None:
    """For a long transaction, which PostgreSQL would otherwise take for a paused node's."""
    if tx.is_postgres:
        tx.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = 0"))


def upgrade(tx: Tx, to: str | None = None) -> None:
    to = to or REVISION
    take_time(tx)
    if tx.is_postgres:  # Nodes may start together.
        tx.execute(sa.text("SELECT pg_advisory_xact_lock(hashtext(current_schema()))"))
    found = revision(tx)
    if found is None and to == REVISION:
        all_tables().create_all(tx.connection, checkfirst=False)
        version.create(tx.connection)
        tx.execute(version.insert().values(version_num=REVISION))
    elif found != to:
        migrate(tx, to)


def migrate(tx: Tx, to: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx.connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, to)
