import pytest

from automation.cron.enforcement import overview
from gateway.access.naming import own_name
from gateway.features.tasks.audit import audit
from gateway.web.api import api_of
from tests.benchmarks.rows import fill_everything
from tests.benchmarks.stored import CLI, ORDERS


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
