"""Time the real gateway at a usual size, N, and at ten times that. Needs Linux.

    make bench ARGS="reminders pages"

CPU is that of the gateways and of any command that was run, without the fakes' or PostgreSQL's.
Growth is the CPU at 10N over that at N: at most about 10 where N is work to do, and about 1 where
it is rows in store. A benchmark that does not get its results fails.
"""

import argparse
import signal
import subprocess
import sys
import time
import traceback
from collections import Counter
from contextlib import ExitStack, nullcontext
from pathlib import Path

import uvloop

from tests.benchmarks import (  # noqa: F401 (They register.)
    accounts,
    agent,
    documents,
    memory,
    stored,
    work,
)
from tests.benchmarks.rig import BENCHMARKS, rigged
from tests.fakes import platform
from tests.postgres import Postgres, empty_database

COLUMNS = ("Benchmark", "What", "N", "Wall ms", "CPU ms", "10N: wall ms", "10N: CPU ms", "Growth")


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def milliseconds(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f}"


async def measure(run, size, server):
    with empty_database(server) if server else nullcontext() as database:
        async with rigged(database) as rig:
            await run(rig, size)
    return rig.timings


def report(name, server):
    run, size, *_ = BENCHMARKS[name]
    usual, large = (uvloop.run(measure(run, n, server)) for n in (size, size * 10))
    for label in usual:
        times = map(milliseconds, (*usual[label], *large[label]))
        show(name, label, f"{size:,}", *times, f"{large[label][1] / usual[label][1]:.1f}")


def start_postgres(stack):
    try:
        return stack.enter_context(Postgres()).url
    except (OSError, LookupError, subprocess.CalledProcessError) as error:
        print(f"PostgreSQL did not start: {error}", file=sys.stderr)
        return None


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--postgres", action="store_true", help="use it in place of SQLite")
    options = parser.parse_args()
    if unknown := set(options.names) - BENCHMARKS.keys():
        parser.error(f"there is no {min(unknown)}; choose from {', '.join(BENCHMARKS)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Leave no server behind.
    platform.SPECS = Path("/dev/null")  # Checking calls against a specification would be timed.
    names, failed = options.names or list(BENCHMARKS), False
    took = Counter()
    on_postgres = [name for name in names if options.postgres or BENCHMARKS[name].needs_postgres]
    with ExitStack() as stack:
        server = start_postgres(stack) if on_postgres else None
        show(*COLUMNS)
        show("---", "---", *["--:"] * (len(COLUMNS) - 2))
        for name in names:
            if name in on_postgres and not server:
                show(name, "skipped: no PostgreSQL")
                continue
            if (program := BENCHMARKS[name].needs) and not Path(program).exists():
                show(name, f"skipped: no {program}")
                continue
            began = time.monotonic()
            try:
                report(name, server if name in on_postgres else None)
            except Exception:
                traceback.print_exc()
                show(name, "FAILED")
                failed = True
            took[name] = time.monotonic() - began
    each = ", ".join(f"{name} {seconds:.0f}" for name, seconds in took.most_common())
    print(f"\nIt took {took.total():.0f} s: {each}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
