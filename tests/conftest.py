import gc
import logging
import os
import ssl
from functools import cache

import pytest
from hypothesis import settings

from automation.refusal import Refusal
from gateway.store import sqlite
from tests import postgres, pseudo
from tests.fakes.model import FakeModel
from tests.fakes.telegram import FakeTelegram
from tests.world import MEMBER, OWNER, World

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
gc.set_threshold(50_000, 20, 20)
ssl.create_default_context = cache(ssl.create_default_context)  # Each would load every CA again.

for _name in list(os.environ):  # The developer's own keys and proxies stay out of the tests.
    if _name.upper().endswith(("_API_KEY", "_BOT_TOKEN", "_APP_TOKEN", "_PROXY", "_BASE_URL")):
        del os.environ[_name]


def pytest_addoption(parser):
    parser.addoption("--pseudo-language", action="store_true", help="see tests/pseudo.py")


@pytest.fixture(autouse=True)
def _pseudo_language(request, monkeypatch):
    found = pseudo.watch(monkeypatch) if request.config.getoption("--pseudo-language") else {}
    yield
    assert not found, f"chat text bypasses the catalog: {found}"


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("databases") and "database" in metafunc.fixturenames:
        metafunc.parametrize("database", ["sqlite", "postgres"], indirect=True)


def pytest_itemcollected(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "postgres_url" in item.fixturenames or parameters.get("database") == "postgres":
        item.add_marker("postgres")


@pytest.fixture(autouse=True)
def no_real_search(monkeypatch):
    """A test that searches brings its own server."""

    def refuse(_query):
        raise Refusal("tests do not search the web")

    monkeypatch.setattr("gateway.tools.search._ddgs", refuse)
    monkeypatch.setattr("gateway.tools.search.BRAVE", "")


@pytest.fixture(autouse=True)
def no_wait_for_the_disk(monkeypatch):
    """It matters only in a power cut. Gateways in processes of their own still wait."""
    monkeypatch.setattr(sqlite, "SYNCHRONOUS", "OFF")


_engines, _compiled = [], {}


@pytest.fixture(autouse=True)
def statements_compiled_once(monkeypatch):
    """Each test has a new engine, and SQLAlchemy keeps what it compiled by engine and dialect."""
    create = sqlite.SqliteStore.__init__

    def like_the_first(store, *arguments):
        create(store, *arguments)
        _engines[:] = _engines or [store.engine]
        store.engine.dialect = _engines[0].dialect
        store.engine.update_execution_options(compiled_cache=_compiled)

    monkeypatch.setattr(sqlite.SqliteStore, "__init__", like_the_first)


@pytest.fixture
def postgres_url():
    if server := os.environ.get(postgres.VARIABLE):
        with postgres.empty_database(server) as url:
            yield url
    elif os.environ.get("CI"):
        pytest.fail("CI must run the PostgreSQL tests")
    else:
        pytest.skip("no PostgreSQL: use `make integration`")


@pytest.fixture
def database(request):
    """The `database` key of the config: None for SQLite."""
    on_postgres = getattr(request, "param", None) == "postgres"
    return request.getfixturevalue("postgres_url") if on_postgres else None


@pytest.fixture
def expected_errors():
    """Add a piece of each error that the test means to see logged. Any other fails it."""
    return []


@pytest.fixture
async def stopped(tmp_path, database, caplog, expected_errors):
    """A configured world whose gateway has not been started."""
    async with FakeModel() as model, FakeTelegram() as telegram:
        world = World(tmp_path, model, telegram, database)
        yield world
        await world.close()
    assert model.faults == []
    logged = [*caplog.get_records("setup"), *caplog.get_records("call")]
    errors = [record.getMessage() for record in logged if record.levelno >= logging.ERROR]
    assert [e for e in errors if not any(piece in e for piece in expected_errors)] == []


@pytest.fixture
async def world(stopped):
    await stopped.start()
    await stopped.settle()
    return stopped


@pytest.fixture
def owner(stopped):
    return stopped.chat(OWNER)


@pytest.fixture
def member(stopped):
    return stopped.chat(MEMBER)
