import io
import os
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import psycopg
import pytest
import sqlalchemy as sa

from automation.origin import Space
from automation.refusal import Refusal
from gateway.config.load import load_config
from gateway.features.memory import erasing, rows
from gateway.store.schema import all_tables
from gateway.store.tables import inbox, turn_terms, turns
from tests.benchmarks.rows import fill_everything
from tests.fakes.model import Use
from tests.gateway.tools.helpers import use
from tests.world import MEMBER, OTHER_MEMBER, OWNER

both = pytest.mark.databases
MARK = "zanzibarq"
FOLDER = "spaces/main/person+telegram+2"


def everything(tx):
    return {name: tx.all(sa.select(table)) for name, table in all_tables().tables.items()}


def files_with(world, text):
    files = (path for path in world.home.root.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


async def live(world, chat, mark):
    await chat.says(f"{mark} " + "long enough to be cached " * 120)
    await chat.says(f"/remind in 2 days {mark}")
    await use(world, chat, "remember", text=mark)
    assert mark in await use(world, chat, "recall", query=mark)


def test_every_table_says_whose_its_rows_are():
    """Give a new table a `space`, an `origin`, or a column named after its parent: see rows.py."""
    tables = all_tables().tables
    assert {name for name in tables if not rows.has_rule(tables[name])} == set(rows.WITHOUT_SPACE)


@both
async def test_one_spaces_rows_go_from_every_table_and_no_others(stopped):
    def erase_one(tx, core):
        fill_everything(tx, core, 24, age=9e6)
        before = everything(tx)
        erasing.request(tx, [Space("main/person:telegram:91")])  # 910 and 911 are others.
        erasing._erase_rows(tx, core)
        after = everything(tx)
        return {n: sum(row not in after[n] for row in before[n]) for n in before if before[n]}

    with stopped.offline() as core:
        gone = core.store.run_blocking(erase_one, core)
    # These rows are nobody's, a group's, or today's. The owner's runs all name job 1.
    unusual = {"people": 0, "heartbeats": 0, "usage": 0, "occurrences": 13}
    assert gone == dict.fromkeys(gone, 1) | unusual and len(gone) > 15


@both
async def test_a_member_exports_and_erases_their_own(world, owner, member, database):
    other = world.chat(OTHER_MEMBER)
    await live(world, member, MARK)
    await live(world, other, "kilimanjaro")
    (world.home.root / FOLDER / "link").symlink_to(world.home.config)
    world.write(f"{FOLDER}/received/1-1-a.txt", MARK)

    await member.says("/language en")
    await member.says("/tz Asia/Tokyo")
    assert "Here are the history" in (await member.says("/export"))[0]
    with ZipFile(io.BytesIO(member.shown[-1].file[1])) as zipped:
        saved = {name: zipped.read(name).decode() for name in zipped.namelist()}
    names = ("history.md", "history.jsonl", "jobs.json", "files/MEMORY.md")
    assert set(saved) == {f"main/{name}" for name in (*names, "files/received/1-1-a.txt")}
    assert all(MARK in text and "kilimanjaro" not in text for text in saved.values())

    await member.says("/forget all")
    assert await member.presses("Keep it") == ["I erased nothing."]
    await member.says("/forget ALL.")
    await world.advance(minutes=11)
    assert "expired" in (await member.presses("Erase everything"))[0]

    world.model.will(Use("recall", {"query": MARK}))
    held = world.model.hold()
    member.types(MARK)
    await held.reached.wait()
    keys = await world.rows(sa.select(inbox.c.key).where(inbox.c.key.is_not(None)))
    member.types("/forget all")
    assert "backups" in (await member.next_replies())[-1]
    [done] = await member.presses("Erase everything")
    assert done.startswith("It is erased. Next") and held.hung_up.is_set()
    assert "VACUUM" not in str(owner.new_replies())

    stored = str(await world.run(everything))
    assert MARK not in stored and "kilimanjaro" in stored
    assert "language:person:telegram:2" not in stored and "Tokyo" not in stored
    assert files_with(world, MARK) == [] == list(world.home.root.rglob("export.zip"))
    assert set(keys) <= set(await world.rows(sa.select(inbox.c.key)))
    assert "Nothing found" in await use(world, member, "recall", query="cached")
    assert MARK not in world.model.seen()
    assert "kilimanjaro" in await use(world, other, "recall", query="kilimanjaro")
    assert (await world.cli("why", "message:1")).code == 0


async def test_in_a_group_only_the_owner_exports_or_erases(world):
    boss, guest = world.chat("-5", OWNER), world.chat("-5", MEMBER)
    await guest.says(MARK, mention=True)
    await boss.says("/forget all")
    assert "only the owner" in (await guest.presses("Erase everything"))[-1]
    for command in ("/export", "/forget all"):
        assert "only the owner" in (await guest.says(command))[-1]
    assert MARK in str(await world.run(everything))
    await boss.presses("Erase everything")
    assert files_with(world, MARK) == []


async def test_an_erase_that_was_cut_short_ends_after_the_restart(world, member):
    await live(world, member, MARK)
    await world.stop()
    with closing(sqlite3.connect(world.home.database)) as raw:  # as most builds of SQLite delete
        raw.executescript(
            f"PRAGMA secure_delete=OFF; CREATE TABLE t AS SELECT '{MARK}' || zeroblob(90000), "
            f"'{MARK * 9000}'; DROP TABLE t"
        )
    with world.offline() as core:
        core.store.run_blocking(erasing.request, [Space("main/person:telegram:2")])
        core.store.run_blocking(erasing._erase_rows, core)
    assert {"MEMORY.md", "gateway.db"} <= set(files_with(world, MARK))
    await world.start()
    await world.settle()
    assert files_with(world, MARK) == []


async def test_the_command_line_lists_exports_and_erases(world, owner, member, tmp_path):
    await live(world, owner, MARK)
    await member.says("hello")
    alerted = all_tables().tables["heartbeats"].update().values(held_back=MARK)
    watched = all_tables().tables["watches"].insert().values(key="k", heartbeat="main", news=MARK)
    assert await world.run(lambda tx: [tx.execute(s).rowcount for s in (alerted, watched)]) == [
        1,
        1,
    ]
    world.write("workspace/project/key", "model-secret")
    listed = (await world.cli("people", "list", "--json")).json
    assert [(row["id"], row["jobs"]) for row in listed] == [("owner", 1), ("telegram:2", 0)]
    export = ("people", "export", "owner", str(file := tmp_path / "out.zip"))
    assert "left out: 1" in (await world.cli(*export)).out
    assert "exists" in (await world.cli(*export)).err and file.stat().st_mode & 0o077 == 0
    for who, cause in (("telegram:1", "is the owner"), ("telegram", "Nothing"), ("owner", "--yes")):
        assert cause in (await world.cli("people", "forget", who)).err
    assert "Erased main/owner" in (await world.cli("people", "forget", "owner", "--yes")).out
    assert files_with(world, MARK) == [] and (world.home.root / "workspace/project/key").exists()
    await owner.says("still there?")
    assert MARK not in world.model.seen()


@pytest.mark.postgres
@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_the_owner_hears_that_the_role_may_not_rewrite(world, owner, member, database):
    await member.says(MARK)
    await world.stop()
    with psycopg.connect(database, autocommit=True) as admin:
        [(role,)] = admin.execute("SELECT current_schema()")
        admin.execute(f"CREATE ROLE {role} LOGIN; GRANT USAGE ON SCHEMA {role} TO {role}")
        for kind in ("TABLES", "SEQUENCES"):
            admin.execute(f"GRANT ALL ON ALL {kind} IN SCHEMA {role} TO {role}")
    await world.start(database=database.replace("//postgres@", f"//{role}@"))
    await member.says("/forget all")
    await member.presses("Erase everything")
    assert "run VACUUM FULL" in owner.new_replies()[-1]
    done = await world.cli("people", "forget", "owner", "--yes")
    assert done.code and "run VACUUM FULL" in done.err


async def test_history_and_received_files_go_only_when_told_to(world, member):
    await live(world, member, MARK)
    files = [world.write(f"{FOLDER}/{name}", "x") for name in ("received/1-1-a", "mine")]
    for file in files:
        os.utime(file, (world.clock.time,) * 2)
    world.clock.time += 400 * 86_400
    await world.advance(hours=7)
    assert len(await world.rows(sa.select(turns))) == 4 and files[0].exists()

    await world.restart(session={"keep": "1 Year"})
    await member.says("recent")
    assert "to be cached" in world.model.seen()
    await world.advance(hours=7)
    await member.says("and now")
    assert "to be cached" not in world.model.seen() and "recent" in world.model.seen()
    assert [file.exists() for file in files] == [False, True]
    assert await world.rows(sa.select(turn_terms)) == []

    world.configure(session={"keep": "6m"})
    with pytest.raises(Refusal, match="less than a day"):
        load_config(world.home.config, {})
