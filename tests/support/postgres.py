"""A PostgreSQL that Silkline does not manage, started from a folder of its programs."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import psutil

from silkline.config.schema import DatabaseSettings
from silkline.db import patiently
from silkline.db.pool import connect
from silkline.db.server import _is_open_to_all, _packaged_programs


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def programs():
    """Those that TEST_POSTGRES_PROGRAMS names, else the embedded server's. None if its user cannot reach them."""
    folder = Path(os.environ.get("TEST_POSTGRES_PROGRAMS") or _packaged_programs())
    return folder if os.geteuid() or _is_open_to_all(folder) else None


class ExternalServer:
    def __init__(self, programs, within=None):
        self.programs = Path(programs)
        self.folder = Path(tempfile.mkdtemp(prefix="silkline-test-", dir=within))
        self.port = free_port()
        self._process = None
        self._identity = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._identity = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)

    def run(self, program, *arguments):
        subprocess.run([program, *arguments], cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._identity)

    def create(self):
        options = ["-U", "silkline", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        self.run(self.programs / "initdb", "-D", "data", *options)
        self.start()
        return self

    def standby(self):
        """A copy that this server waits for at every commit."""
        other = ExternalServer(self.programs)
        self.stop()
        other.run("cp", "-a", self.folder / "data", "data")
        (other.folder / "data/standby.signal").touch()
        self.start("--synchronous_standby_names=*")
        other.start(f"--primary_conninfo=host=127.0.0.1 port={self.port} user=silkline")
        return other

    def start(self, *options):
        for stale in self.folder.glob("data/postmaster.pid"):
            stale.unlink()
        command = [self.programs / "postgres", "-D", "data", "-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-F"]
        self._process = subprocess.Popen(
            [*command, *options], cwd=self.folder, stderr=subprocess.DEVNULL, **self._identity
        )
        patiently(lambda: self.sql("SELECT"))

    def sql(self, statement):
        address = self.address()
        with closing(connect(replace(address, replica=address.host))) as link, link.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall()

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def kill(self):
        if self._process.poll() is None:
            self._process.send_signal(signal.SIGSTOP)  # so that it starts no more children
            for child in psutil.Process(self._process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            self._process.kill()
            self._process.wait()
            time.sleep(0.1)  # for its children to let go of the shared memory

    def address(self):
        return DatabaseSettings(host="127.0.0.1", port=self.port, name="postgres", user="silkline")

    def release(self):
        self.stop()
        shutil.rmtree(self.folder)
