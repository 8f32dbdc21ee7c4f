"""The People page, a page at a time."""

from urllib.parse import urlencode
from uuid import uuid4

import psycopg
import pytest

from automation.origin import Space
from gateway.access import people
from tests.gateway.memory.test_recall import add_turn

HOLDERS = {
    "main": ("owner", "person:telegram:2", "person:slack:Ub", "group:telegram:-5"),
    "gone": ("owner", "person:telegram:2", "person:slack:UC", "group:slack:C1:7.5"),
    "main-2": ("person:matrix:@a_b:x.org", "person:matrix:@aa:x.org", "group:telegram:-5"),
}
# As (id, access, turns). The config names telegram:1, the owner, and telegram:2 and 3.
EVERYONE = [
    ("owner", "owner", 2),
    ("matrix:@a_b:x.org", "no access", 1),
    ("matrix:@aa:x.org", "no access", 1),
    ("slack:UC", "member", 1),
    ("slack:Ub", "no access", 1),
    ("telegram:2", "banned", 2),
    ("telegram:3", "member", None),
    ("telegram:4", "member", None),
    ("slack:C1:7.5", "group", 1),
    ("telegram:-5", "group", 2),
]
STANDINGS = {"slack:UC": "member", "telegram:1": "member", "telegram:2": "revoked"}
STANDINGS |= {"telegram:4": "member", "telegram:5": "pending", "telegram:6": "owner"}


def add_everyone(tx):
    for agent, holders in HOLDERS.items():
        for holder in holders:
            add_turn(tx, Space.of(agent, holder), "hello")
    for person, status in STANDINGS.items():
        people.put(tx, person, status=status)


async def walk(http, limit):
    rows, start = [], "owner"
    while start:
        page = await http.get(f"people?{urlencode({'from': start, 'limit': limit})}")
        start = page["next"]
        assert page["more"] == bool(start)
        assert len(page["rows"]) == limit or not start
        rows += [(row["id"], row["access"], row.get("turns")) for row in page["rows"]]
    return rows


@pytest.mark.databases
async def test_pages_of_any_size_hold_everyone_once(http, world):
    await world.run(add_everyone)
    for limit in (1, 2, 3, 8, 10, 25):
        assert await walk(http, limit) == EVERYONE
    for start in ("telegram:2", "person:%00"):
        assert (await http.call("GET", f"/api/people?from={start}")).status == 400
    listed = (await world.cli("people", "list", "--json")).json
    assert len(listed) == sum(map(len, HOLDERS.values()))


@pytest.fixture
def sorted_as_words(postgres_url):
    """The URL of a database whose order passes over punctuation, as en_US does."""
    name, order = f"test_{uuid4().hex}", "LOCALE_PROVIDER icu ICU_LOCALE 'en-u-ka-shifted'"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 {order}")
        yield f"{postgres_url.partition('?')[0].rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


async def test_nobody_is_lost_in_another_order(sorted_as_words, http, stopped):
    world = await stopped.start(database=sorted_as_words)
    await world.run(add_everyone)
    whole = await walk(http, 25)
    assert sorted(whole) == sorted(EVERYONE) and whole != EVERYONE
    for limit in (1, 2, 3):
        assert await walk(http, limit) == whole
