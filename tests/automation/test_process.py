import asyncio
import subprocess
import sys

import pytest

from automation.process import run
from automation.refusal import Refusal
from tests.fakes.server import until
from tests.world import ROOT


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


async def written(path):
    return await until(lambda: path.exists() and path.read_text().strip())


async def test_a_child_gets_its_input_and_none_of_our_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("INNOCENT_NAME", "token")
    script = 'cat; echo "[$INNOCENT_NAME$GIVEN]"; echo oops >&2; exit 3'
    done = await run(["sh", "-c", script], cwd=tmp_path, timeout=9, stdin="é", env={"GIVEN": "1"})
    assert (done.output, done.errors, done.failure) == ("é[1]\n", "oops\n", "exit code 3")


async def test_limits(tmp_path):
    flood = await run(["yes"], cwd=tmp_path, timeout=60, limit=4)
    assert (flood.output, flood.cut) == ("y\ny\n", True)
    assert flood.failure == "it printed more than 50 MB"
    assert (await run(["sleep", "60"], cwd=tmp_path, timeout=0.01)).timed_out
    with pytest.raises(Refusal, match="cannot run no-such-program: No such file"):
        await run(["no-such-program"], cwd=tmp_path, timeout=9)
    (tmp_path / "notes").touch()
    for arguments in (["./notes"], ["echo", "\0"]):
        with pytest.raises(Refusal, match="cannot run"):
            await run(arguments, cwd=tmp_path, timeout=9)


async def test_a_command_does_not_outlive_a_gateway_that_dies_as_it_starts(tmp_path):
    command = ["sh", "-c", "echo $$ > pid; kill -9 $PPID; sleep 60"]
    program = (
        "import asyncio, pathlib, automation.process as process\n"
        f"asyncio.run(process.run({command}, cwd=pathlib.{tmp_path!r}, timeout=60))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == -9
    pid = await written(tmp_path / "pid")
    await until(lambda: not is_alive(pid))


@pytest.mark.parametrize("ending", ["wait", "exit"])
async def test_grandchildren_end_with_the_command(tmp_path, ending):
    script = f"sleep 60 & echo $! > pid; {ending}"
    running = asyncio.create_task(run(["sh", "-c", script], cwd=tmp_path, timeout=60))
    pid = await written(tmp_path / "pid")
    if ending == "wait":
        running.cancel()
    await asyncio.wait([running])
    await until(lambda: not is_alive(pid))
