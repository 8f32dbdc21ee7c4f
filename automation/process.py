"""Child processes that see none of the gateway's secrets and never outlive their work."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from automation.refusal import Refusal
from automation.units import show_duration

# A list of what passes, because any other variable may be one that the config reads a token from.
INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "TZ", "TMPDIR", "GATEWAY_HOME")
KEPT_BYTES = 100_000  # of each stream
FLOOD_BYTES = 50_000_000  # A command that prints more is stopped.


@dataclass(frozen=True)
class Finished:
    code: int  # negative: the signal that ended it
    output: str
    errors: str
    cut: bool  # `output` is only the start of what it printed
    timed_out: bool
    failure: str | None  # such as "exit code 2"; None if it succeeded


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if k in INHERITED or k.startswith("LC_")}
    return kept | dict(extra or {})


def kill_group(leader: int) -> None:
    """End a child that was started with `start_new_session=True`, and its descendants."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


@contextmanager
def tethered(leader: int) -> Iterator[None]:
    """Kill the child's group on leaving the block, or if this process dies inside it."""
    try:
        # Its `read` returns when our end of the pipe closes, which even kill -9 brings about.
        watch = ("/bin/sh", "-c", f"read _; kill -9 -{leader} 2>/dev/null")
        with subprocess.Popen(watch, stdin=subprocess.PIPE, env={}, start_new_session=True) as sh:
            try:
                yield
            finally:
                sh.kill()
    finally:
        kill_group(leader)


class _Child(asyncio.SubprocessProtocol):
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.kept = {1: bytearray(), 2: bytearray()}
        self.printed = {1: 0, 2: 0}
        self.over, self.closed = asyncio.Event(), asyncio.Event()

    @property
    def flooded(self) -> bool:
        return sum(self.printed.values()) > FLOOD_BYTES

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        self.kept[fd] += data[: self._limit - len(self.kept[fd])]
        self.printed[fd] += len(data)
        if self.flooded:
            self.over.set()

    def process_exited(self) -> None:
        self.over.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def text(self, fd: int) -> str:
        return self.kept[fd].decode("utf-8-sig", "replace").replace("\0", "")


async def run(
    arguments: Sequence[str],
    *,
    cwd: Path,
    timeout: float,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    limit: int = KEPT_BYTES,
    merge_errors: bool = False,
) -> Finished:
    """Run a program, not a shell. Refuses one that cannot start. `env` adds to `environment`."""
    child = _Child(limit)
    starting = asyncio.create_task(
        asyncio.get_running_loop().subprocess_exec(
            lambda: child,
            *arguments,
            stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
            stderr=subprocess.STDOUT if merge_errors else subprocess.PIPE,
            cwd=cwd,
            env=environment(env),
            start_new_session=True,
        )
    )
    try:
        transport, _ = await asyncio.shield(starting)
    except asyncio.CancelledError:  # The child runs already, and may have children of its own.
        with suppress(OSError, ValueError), closing((await starting)[0]) as transport:
            kill_group(transport.get_pid())
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise Refusal(f"cannot run {arguments[0][:200]}: {reason}") from None
    with closing(transport):
        with tethered(transport.get_pid()):
            if stdin:
                pipe: Any = transport.get_pipe_transport(0)
                pipe.write(stdin.encode(errors="replace"))
                pipe.close()
            timed_out = not await _within(timeout, child.over)
        await _within(1, child.closed)  # A daemon that left the group may hold the pipes for ever.
        code = transport.get_returncode()
    code = -signal.SIGKILL if code is None else code
    failure: str | None
    if timed_out:
        failure = f"it took more than {show_duration(timeout)}"
    elif child.flooded:
        failure = f"it printed more than {FLOOD_BYTES // 1_000_000} MB"
    else:
        failure = f"killed by signal {-code}" if code < 0 else f"exit code {code}" if code else None
    cut = child.printed[1] > limit
    return Finished(code, child.text(1), child.text(2), cut, timed_out, failure)


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
