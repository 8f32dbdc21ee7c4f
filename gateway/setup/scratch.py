"""Ways to look at a home whose database may be absent or damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from automation.db import Tx
from automation.ports import Clock
from gateway.app import FEATURES
from gateway.config.schema import Config
from gateway.core import Core
from gateway.home import Home
from gateway.store.base import Store
from gateway.store.opening import open_store


@contextmanager
def opened_store(home: Home, url: str | None, clock: Clock) -> Iterator[Store]:
    store = open_store(home, url, clock)
    try:
        yield store
    finally:
        store.engine.dispose()


@contextmanager
def scratch_core(home: Home, config: Config, clock: Clock) -> Iterator[Core]:
    """The home's features, over an empty database."""
    with TemporaryDirectory() as folder, opened_store(Home(Path(folder)), None, clock) as store:
        core = Core(home, config, store, clock)
        for feature in FEATURES:
            feature.install(core)
        yield core


def damage(tx: Tx) -> str | None:
    """The first fault in a SQLite file."""
    try:
        verdict = tx.scalar(sa.text("PRAGMA quick_check(1)"))
    except sa.exc.DatabaseError as error:
        verdict = error.orig
    return None if verdict == "ok" else str(verdict)
