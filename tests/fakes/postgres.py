"""A real, throwaway PostgreSQL. Tests that use it carry the marker `postgres`."""

import os
import shutil
import subprocess
import tempfile
import uuid
from collections import deque
from contextlib import contextmanager
from pathlib import Path

import psycopg

from agent_reach.bot.store.engine import open_engine
from agent_reach.bot.store.schema import migrate

USER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
KEPT = 4
"""Each database takes 8 MB, so older ones are dropped."""


class Postgres:
    def __init__(self, folder):
        self.folder = folder
        """Holds the server's Unix socket, so that no port is needed."""
        self._programs = programs()
        self._made = deque()

    def url(self, database="postgres"):
        return f"postgresql://postgres@/{database}?host={self.folder}"

    def new_database(self, *, migrated=True):
        """The URL of a database with no rows. It has the newest schema, which saves each test the migration."""
        name = f"test_{uuid.uuid4().hex}"
        self._made.append(name)
        with psycopg.connect(self.url(), autocommit=True) as connection:
            quickly = "STRATEGY FILE_COPY" if connection.info.server_version >= 150000 else ""
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {'migrated' if migrated else 'template0'} {quickly}")
            if len(self._made) > KEPT:
                connection.execute(f"DROP DATABASE {self._made.popleft()} WITH (FORCE)")
        return self.url(name)

    def start(self):
        options = f"-k {self.folder} -c listen_addresses= -c fsync=off -c full_page_writes=off"
        self.run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log", "--options", options)

    def crash(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def run(self, program, *arguments):
        command = [self._programs / program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=USER, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


def programs():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)  # Debian keeps them off PATH.
    if shutil.which("pg_config"):
        folders.insert(0, subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if initdb is None:
        raise RuntimeError("PostgreSQL's initdb was not found. Install PostgreSQL, or run pytest -m 'not postgres'.")
    return Path(initdb).resolve().parent


@contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        if USER:
            shutil.chown(folder, USER)
        server = Postgres(Path(folder))
        server.run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        server.start()
        try:
            with psycopg.connect(server.url(), autocommit=True) as connection:
                connection.execute("CREATE DATABASE migrated")
            template = open_engine(server.url("migrated"))
            migrate(template)
            template.dispose()
            yield server
        finally:
            server.crash()
