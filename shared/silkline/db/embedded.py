"""Shares one embedded PostgreSQL between the commands that use a data folder.

Three file locks, which the kernel drops when a process dies, keep the books:
`control` is held while the server starts or stops, `users` is shared by every command that
needs it, and `server` is inherited by the server itself.
"""

import fcntl
import json
import os
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from silkline.config.schema import DatabaseSettings
from silkline.db.server import Server
from silkline.errors import SilklineError

_STOP_SECONDS = 120


class EmbeddedDatabase:
    def __init__(self, data_folder: Path, programs: Path | None = None) -> None:
        self._folder = data_folder.absolute() / "postgres"
        self._server = Server(self._folder, programs)
        self._state = self._folder / "running.json"
        self._use: BinaryIO | None = None
        self._guard = threading.Lock()

    def address(self) -> DatabaseSettings:
        """Starts the server if it is not running, which also brings back one that crashed."""
        with self._guard, self._control():
            if self._use is None:
                self._use = self._open_lock("users")
                fcntl.flock(self._use, fcntl.LOCK_SH)
            if not (self._is_locked("server") and self._state.exists()):
                self._stop()  # one that a killed command left half started
                self._start()
            return self._server.address(Path(json.loads(self._state.read_bytes())["socket_folder"]))

    def release(self) -> None:
        """Stops the server if no other command uses it."""
        with self._guard:
            if self._use is None:
                return
            use, self._use = self._use, None
            with use, self._control():
                use.close()
                if not self._is_locked("users"):
                    self._stop()

    def stop(self) -> bool:
        """Stops a server that was left behind, and says whether there was one."""
        if not self._folder.is_dir():
            return False
        with self._control():
            if self._is_locked("users"):
                raise SilklineError(
                    "another silkline command is using the database: end it, and the database stops with it"
                )
            return self._stop()

    def _start(self) -> None:
        with self._open_lock("server") as alive:
            fcntl.flock(alive, fcntl.LOCK_EX)
            socket_folder = self._server.start(inherit=alive.fileno())
        draft = self._state.with_suffix(".new")
        draft.write_text(json.dumps({"socket_folder": str(socket_folder)}))
        draft.replace(self._state)

    def _stop(self) -> bool:
        was_running = self._is_locked("server")
        socket_folder = None
        # After a power cut the file may be empty.
        with suppress(FileNotFoundError, ValueError):
            socket_folder = Path(json.loads(self._state.read_bytes())["socket_folder"])
        self._state.unlink(missing_ok=True)
        deadline = time.monotonic() + _STOP_SECONDS
        asked = False
        while self._is_locked("server"):
            if not asked and (pid := self._server.pid()):
                asked = True
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGINT)  # PostgreSQL's fast, clean shutdown
            if time.monotonic() > deadline:
                raise SilklineError(f"the embedded PostgreSQL does not stop: see {self._server.log}")
            time.sleep(0.01)
        self._server.reap()
        if socket_folder is not None:
            shutil.rmtree(socket_folder, ignore_errors=True)
        return was_running

    @contextmanager
    def _control(self) -> Iterator[None]:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            control = self._open_lock("control")
        except OSError as error:
            raise SilklineError(
                f"cannot use the data folder {self._folder.parent} ({error.strerror}): "
                "set [storage] data_dir to a folder that you own"
            ) from error
        with control:
            fcntl.flock(control, fcntl.LOCK_EX)
            yield

    def _open_lock(self, name: str) -> BinaryIO:
        return (self._folder / f"{name}.lock").open("ab")

    def _is_locked(self, name: str) -> bool:
        with self._open_lock(name) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
