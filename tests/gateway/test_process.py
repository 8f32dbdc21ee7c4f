"""The real command, in its own process."""

import signal

from tests.fakes.server import until
from tests.fakes.telegram import TOKEN


async def test_kill_9_loses_nothing_and_sigterm_exits_cleanly(stopped, owner, member):
    held = stopped.model.hold()
    first = await stopped.spawn("run")
    owner.types("a")
    await held.reached.wait()
    owner.types("b")
    await until(lambda: stopped.telegram.quiet)

    second = await stopped.shell("run")
    assert (second.code, "already running" in second.err) == (1, True)

    first.kill()
    await first.wait()
    member.types("while down")
    again = await stopped.spawn("run")
    assert await owner.next_replies() == ["echo: a\nb"]
    assert await member.next_replies() == ["echo: while down"]

    assert (await stopped.cli("status", "--json")).json["channels"][0]["status"] == "receiving"
    assert "echo: hello" in (await stopped.shell("chat", stdin="hello\n")).out

    again.send_signal(signal.SIGTERM)
    out, err = await again.communicate()
    assert again.returncode == 0
    assert owner.new_replies() == []
    for private in (TOKEN, "while down", "Traceback"):
        assert private.encode() not in out + err


async def test_a_damaged_database_is_reported_and_left_alone(stopped):
    await stopped.cli("status")
    whole = stopped.home.database.read_bytes()
    for damaged in (b"not a database" * 100, whole[:100] + b"\xff" * 4000 + whole[4100:]):
        stopped.home.database.write_bytes(damaged)
        result = await stopped.cli("status")
        assert (result.code, "damaged" in result.err) == (1, True)
        assert stopped.home.database.read_bytes() == damaged
