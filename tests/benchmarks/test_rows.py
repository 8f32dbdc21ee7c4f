import pytest

from automation import state
from automation.cron.enforcement import overview
from gateway.access.naming import own_name
from gateway.features.memory import index
from gateway.features.memory.terms import words_of
from gateway.features.tasks.audit import audit
from gateway.web.api import api_of
from tests.benchmarks.rows import fill_everything
from tests.benchmarks.stored import CHAT, CLI, ORDERS


@pytest.mark.databases
async def test_the_benchmarks_rows_still_fit_the_tables_and_show_in_the_lists(world):
    await world.run(fill_everything, world.core, 200)
    world.write("workspace/AGENTS.md", ORDERS)
    for line, expected in CLI.items():
        done = await world.cli(*line.split())
        assert done.code == 0 and expected in done.out, line


async def test_the_audit_the_orders_and_the_usage_page_scan_no_table(world):
    await world.run(fill_everything, world.core, 200)
    usage_page = api_of(world.core).pages["usage"]

    def plans(tx):
        driver, asked = tx.connection.connection.driver_connection, []
        driver.set_trace_callback(asked.append)
        audit(tx), overview(tx, {}), usage_page(tx, {}), own_name(tx, "telegram:0")
        driver.set_trace_callback(None)
        return [step[3] for sql in asked for step in driver.execute(f"EXPLAIN QUERY PLAN {sql}")]

    scanned = {step.split()[-1] for step in await world.run(plans) if step.startswith("SCAN")}
    assert scanned == {"tasks_undelivered", "tasks_disordered", "jobs_of_orders"}  # partial indexes


def steps_of(tx, unit):
    """How many instructions SQLite runs for it."""
    driver, steps = tx.connection.connection.driver_connection, []
    driver.set_progress_handler(lambda: steps.append(1), 1)
    unit(tx)
    driver.set_progress_handler(None, 1)
    return len(steps)


async def test_a_search_and_a_page_of_people_do_not_read_the_other_spaces(world):
    await world.run(fill_everything, world.core, 4000)
    await index.catch_up_everywhere(world.core.store)
    people_page = api_of(world.core).pages["people"]

    def search(tx):
        assert index._missing(tx, None, state.get(tx, index.INDEXED)[index.PREFIX]) == []
        assert [hit.turn for hit in index.having(tx, None, *words_of("7"))] == [7]

    def page(tx):
        rows = people_page(tx, {"from": "person:telegram:95", "limit": "2"})["rows"]
        assert [row["name"] for row in rows] == ["Person 5", "Person 50"]

    for unit in (search, page):
        assert await world.run(steps_of, unit) < 2000  # the number of spaces


async def test_a_members_commands_do_not_read_other_peoples_rows(world):
    await world.run(fill_everything, world.core, 20_000)
    member, steps = world.chat("95"), []
    driver = await world.run(lambda tx: tx.connection.connection.driver_connection)
    await world.run(lambda _: driver.set_progress_handler(lambda: steps.append(1), 1000))
    for text in [*CHAT, "/done", "/remind owner at 6pm bins", "/reminders cancel 5"]:
        steps.clear()
        assert await member.says(text)
        assert len(steps) < 10, text  # thousands of instructions; a scan takes 60 or more
