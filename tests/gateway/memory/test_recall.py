import random

import pytest
import sqlalchemy as sa

from automation import state
from automation.db import Tx
from automation.origin import Space
from gateway.features.memory import index, recall
from gateway.features.memory.terms import terms_of, words_of
from gateway.home import Home
from gateway.store.copying import snapshot
from gateway.store.opening import open_store
from gateway.store.schema import take_time
from gateway.store.tables import turn_terms, turns
from tests.fakes.clock import FakeClock
from tests.fakes.model import Use, text_of
from tests.gateway.formats import recorded
from tests.gateway.tools.helpers import use

both = pytest.mark.databases


def add_turn(tx, space, text, *, session=1, **columns):
    messages = [{"role": "user", "content": text}, {"role": "assistant", "content": "Noted."}]
    row = {"conversation": "main/old", "session": session, "space": space, "messages": messages}
    tx.execute(turns.insert(), row | {"untrusted": False, "created_at": tx.now} | columns)


@pytest.mark.parametrize(
    ("text", "query", "found"),
    [
        ("The Accountants quoted 1,200", "what did the accountant quote?", True),
        ("i preventivi del commercialista", "PREVENTIVO commercialisti", True),
        ("pagherà l'affitto in città", "pagare affitti citta", True),
        ("Cafe\u0301 in der Straße, ＡＢＣ", "café strasse abc", True),
        ("会计师的报价是1200元", "报价", True),
        ("私の猫はタマです", "猫 タマ", True),
        ("ฉันชอบกินข้าวผัด", "ข้าวผัด", True),
        ("회계사가 말했다", "회계사", True),
        ("the cart", "the cat", False),
        ("报纸的价格", "报价", False),
    ],
)
def test_spelling_does_not_matter(text, query, found):
    assert all(word & terms_of(text) for word in words_of(query)) == found


@both
async def test_the_past_is_found_ranked_dated_and_as_trusted_as_it_was(world, owner, member):
    await owner.says("The accountant called")
    await owner.says("Her fee is 1200")
    await member.says("My accountant quoted 77")
    await world.advance(days=2)
    await owner.says("/new The accountants quoted again: " + "so " * 2000 + "a discount of 5%")
    await owner.says("/remind in 1m pay the plumber")
    await world.advance(minutes=2)
    world.write("workspace/memory/2026-03-01-x.md", "# Old\n\nThe boiler code is 4711\n")
    await owner.says("/new")

    found = await use(world, owner, "recall", query="accountant's quote")
    assert found.index("[Wed 2027-01-06") < found.index("[Mon 2027-01-04") and "77" not in found
    assert "Her fee is 1200" in found and len(found) < 2500
    assert "discount of 5%" in await use(world, owner, "recall", query="discounts")
    early = await use(world, owner, "recall", query="accountant", until="2027-01-04")
    assert "called" in early and "again" not in early
    assert "called" not in await use(world, owner, "recall", query="call", since="2027-01-05")
    assert "not a date" in await use(world, owner, "recall", query="x", since="March")
    mixed = await use(world, owner, "recall", query="plumber boiler")
    assert "Reminder: pay the plumber" in mixed and "2026-03-01, in memory/" in mixed

    async def is_untrusted():
        latest = sa.select(turns.c.untrusted).order_by(turns.c.id.desc()).limit(1)
        return (await world.rows(latest))[0].untrusted

    assert not await is_untrusted()
    await world.run(lambda tx: add_turn(tx, "main/owner", "a rumour", untrusted=True))
    world.write("workspace/memory/page.md", "gossip")
    world.write("workspace/.untrusted", "memory/page.md")
    for word in ("rumour", "gossip"):
        await owner.says("/new")
        assert word in await use(world, owner, "recall", query=word)
        assert await is_untrusted()


@both
@pytest.mark.parametrize("collide", [False, True])
def test_no_query_returns_another_spaces_text(tmp_path, database, collide, monkeypatch):
    if collide:  # The query must hold even where two spaces' terms are the same.
        monkeypatch.setattr(index, "_tag", lambda space: "00")
    holders = ("owner", "person:t:2", "person:t:22", "person:T:2", "group:t:2", "person:t:%")
    spaces = [*(Space.of("main", holder) for holder in holders), Space.of("work")]
    shared = ["tax", "città", "报价", "NEAR", "OR", "NOT", "terms", "00"]
    syntax = [*"\"'*^:()&|!\\%_-+{};\0", "<->", "·", ":*", "--", *spaces]
    chance = random.Random(1)

    def check(tx):
        for _ in range(3):
            for number, space in enumerate(spaces):  # side by side, in one session
                add_turn(tx, space, f"mark{number}x {' '.join(chance.sample(shared, 4))}")
        index.add(tx, index.prepare(tx, range(100)))
        for _ in range(25):
            mine = chance.randrange(len(spaces))
            marks = [f"mark{number}x" for number in range(len(spaces))]
            foreign = [index._stored("tax", index._tag(space)) for space in spaces]
            pieces = chance.sample([*shared, *syntax, *marks, *foreign], 8)
            text = f"{chance.choice(['', ' ']).join(pieces)} {marks[mine]} {marks[mine - 1]}"
            found = recall.search(tx, spaces[mine], recall.Query(words_of(text)), [], None)
            assert [mark for mark in marks if mark in found.text] == [marks[mine]]
            assert "more match" not in found.text

    with open_store(Home(tmp_path), database, FakeClock()) as store:
        store.run_blocking(check)


@both
async def test_format_0001_is_found_and_the_start_indexes_nothing(stopped, owner):
    world = stopped
    recorded.show_chats(world, "0001")
    recorded.unpack_home(world, "0001")
    await world.start()
    await world.settle()
    assert await world.rows(sa.select(turn_terms)) == []
    await owner.says("/new")
    assert "My cat is Émile" in await use(world, owner, "recall", query="emile")


async def test_a_turn_that_is_kept_from_memory_cannot_recall(world, owner):
    world.model.will(Use("spawn", {"task": "dig"}))
    await owner.says("go")
    offers = {
        any(tool["function"]["name"] == "recall" for tool in request["tools"]): request
        for request in world.model.requests
    }
    assert text_of(offers[False]["messages"][1]).endswith("dig") and True in offers


async def test_the_index_moves_between_databases(world, owner, postgres_url):
    await owner.says("the émigré")
    await use(world, owner, "recall", query="nothing")
    await world.stop()
    assert "verified" in (await world.cli("db", "copy", postgres_url)).out
    await world.start(database=postgres_url)
    assert "the émigré" in await use(world, owner, "recall", query="emigre")
    snapshot(world.core.store, world.home.database)
    await world.restart(database=None)
    assert "the émigré" in await use(world, owner, "recall", query="emigre")


def found_everywhere(tx, word):
    ranked = recall.ranked(tx, None, {}, recall.Query(words_of(word)))
    return {space: sorted(keys) for space, keys in ranked.items()}


@both
async def test_a_search_of_all_spaces_finds_whole_words_and_what_is_new(world, monkeypatch):
    store, anna = world.core.store, "main/person:telegram:2"

    async def search(word):
        await index.catch_up_everywhere(store)
        return await store.read(found_everywhere, word)

    with monkeypatch.context() as earlier:
        earlier.setattr(index, "PREFIX", "0")
        await world.run(add_turn, "main/owner", "two cats")
        await world.run(add_turn, anna, "a catalogue, 猫 and 71")
        assert await search("cat") == {"main/owner": [1]}
    await world.run(add_turn, anna, "my cat is 7")
    assert await search("cat") == {"main/owner": [1], anna: [3]}
    assert await search("7") == {anna: [3]}
    assert await search("猫") == {anna: [2]}
    assert await search(index._tag(anna)) == {}


async def test_a_search_of_all_spaces_finds_a_turn_that_commits_late(postgres_url, stopped):
    world = await stopped.start(database=postgres_url)
    store = world.core.store
    with store.engine.begin() as connection:
        take_time(slow := Tx(connection, 0))
        add_turn(slow, "main/owner", "a slow cat")
        await world.run(add_turn, "main/owner", "a quick cat")
        await index.catch_up_everywhere(store)
        assert await store.read(found_everywhere, "cat") == {"main/owner": [2]}
    await index.catch_up_everywhere(store)
    assert await store.read(found_everywhere, "cat") == {"main/owner": [1, 2]}
    assert await store.read(state.get, index.INDEXED) == {index.PREFIX: 2}
