"""What runs in a node's process: `gateway run`, on a clock that the run can move.

Nodes are forked from a server that has imported this module, and so the libraries. Otherwise two
hundred starts would spend their time importing.
"""

import gc
import os
import pkgutil
import sys
import time
from datetime import datetime, timedelta
from importlib import import_module

import apscheduler.schedulers.base

from automation.cron.when import read_reminder
from gateway.cli.main import main
from gateway.clock import SystemClock
from tests.faults import sabotage

for _package in ("channels", "automation", "gateway"):
    for _module in pkgutil.walk_packages(import_module(_package).__path__, f"{_package}."):
        if not any(part in _module.name for part in ("__main__", "migrations", "mcp", "acp")):
            import_module(_module.name)
for _library in ("uvloop", "httpcore2", "anyio._backends._asyncio"):
    import_module(_library)
read_reminder("in 5s compile the grammar", time.time(), "Europe/Rome")
gc.freeze()


def launch(number, home, output, offset, broken):
    """`offset` is shared memory: how many seconds the machine's clock is ahead."""

    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(seconds=offset.value)

    SystemClock.now = staticmethod(lambda: time.time() + offset.value)
    apscheduler.schedulers.base.datetime = Shifted
    if broken:
        sabotage.apply()
    pipe = os.open(output, os.O_WRONLY)
    os.dup2(pipe, 1)
    os.dup2(pipe, 2)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", closefd=False) for number in (1, 2))
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    os.environ.clear()
    os.environ.update(kept, GATEWAY_HOME=str(home), NODE=str(number))
    sys.argv[1:] = ["run", "--no-chat"]
    main()
