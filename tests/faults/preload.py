"""Loads the gateway, on a clock that the run can move, into the server that nodes are forked from.

Otherwise two hundred starts would spend their time importing. No module is named here or patched,
so the source can be rearranged freely.
"""

import gc
import io
import os
import pkgutil
import runpy
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from datetime import datetime
from importlib import import_module
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import apscheduler.schedulers.base

offset = SimpleNamespace(value=0)  # how many seconds the machine's clock is ahead
_true_time = time.time


class _Shifted(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.fromtimestamp(time.time(), tz)


def gateway(home, arguments, **variables):
    """`python -m gateway`, in this process and with none of the user's keys. It ends by exiting."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    os.environ.clear()
    os.environ.update(kept, GATEWAY_HOME=str(home), **variables)
    sys.argv[1:] = arguments
    runpy.run_module("gateway", run_name="__main__")


def _compile_the_grammar_of_times():
    with (
        TemporaryDirectory() as home,
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()) as said,
    ):
        try:
            gateway(home, ["cron", "next", "in 5s"])
        except SystemExit as end:
            assert not end.code, said.getvalue()


time.time = lambda: _true_time() + offset.value
apscheduler.schedulers.base.datetime = _Shifted
for _package in ("channels", "automation", "gateway"):
    for _module in pkgutil.walk_packages(import_module(_package).__path__, f"{_package}."):
        if not any(part in _module.name for part in ("__main__", "migrations", "mcp", "acp")):
            import_module(_module.name)
for _library in ("uvloop", "anyio._backends._asyncio"):
    import_module(_library)
_compile_the_grammar_of_times()
gc.enable()
gc.freeze()
