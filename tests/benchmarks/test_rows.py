import pytest

from tests.benchmarks.rows import fill_everything
from tests.benchmarks.stored import CLI, ORDERS


@pytest.mark.databases
async def test_the_benchmarks_rows_still_fit_the_tables_and_show_in_the_lists(world):
    await world.run(fill_everything, world.core, 200)
    world.write("workspace/AGENTS.md", ORDERS)
    for line, expected in CLI.items():
        done = await world.cli(*line.split())
        assert done.code == 0 and expected in done.out, line
