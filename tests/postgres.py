"""A private PostgreSQL. `python -m tests.postgres COMMAND...` runs a command beside one."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg

VARIABLE = "TEST_POSTGRES_URL"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="gateway-postgres-")
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        self._options = f"-p {port} -k {self._folder} -c max_connections=300"
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.control("start")
        return self

    def control(self, action, mode="fast"):
        log = f"{self._folder}/log"
        self._run("pg_ctl", action, "-w", "-m", mode, "-l", log, "-o", self._options)

    def _run(self, program, *arguments):
        debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        command = [debian[-1] if debian else program, *arguments, "-D", f"{self._folder}/data"]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def __exit__(self, *_):
        self.control("stop", "immediate")
        shutil.rmtree(self._folder)


@contextmanager
def empty_database(server):
    """Yields the URL of a new schema, which is much quicker to make than a database."""
    name = f"test_{uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
    try:
        yield f"{server}?options=-csearch_path%3D{name}"
    finally:
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"DROP SCHEMA {name} CASCADE")


if __name__ == "__main__":
    with Postgres() as postgres:
        code = subprocess.call(sys.argv[1:], env=os.environ | {VARIABLE: postgres.url})
    sys.exit(code)
