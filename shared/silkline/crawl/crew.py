"""The processes that crawl on this machine: one for each core, and an indexer."""

import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from silkline.config import Settings
from silkline.db import Database
from silkline.errors import SilklineError

Role = Literal["crawl", "index"]
DATABASE_LOST = 75  # the exit status of a process that only needs starting again
_MAX_DEFAULT_PROCESSES = 16
_MAX_CRASHES_A_MINUTE = 30
_RESTART_SECONDS = 0.5
_DISMISS_SECONDS = 5
# The path serves a checkout that is not installed.
_MAIN = f"""
import sys
sys.path.append({str(Path(__file__).parents[2])!r})
from silkline.crawl.process import main
main()
"""
# No thread pool for linear algebra, and no heap for each of a hundred fetch threads.
_LEAN_RUNTIME = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}


@dataclass(frozen=True)
class Orders:
    role: Role
    settings: Settings
    crawl_id: int | None


class Crew:
    def __init__(self, database: Database, settings: Settings, crawl_id: int | None = None) -> None:
        """Works on one crawl, or on all."""
        self._database = database
        self._settings = settings
        self._crawl_id = crawl_id
        crawlers = settings.crawler.processes or min(_cores(), _MAX_DEFAULT_PROCESSES)
        self._roles: list[Role] = ["crawl"] * crawlers
        self._roles.append("index")
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._crashes: list[float] = []
        self._restart_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()

    def muster(self) -> None:
        """Starts the processes that are missing. Call it often."""
        now = time.monotonic()
        for place, process in list(self._processes.items()):
            if process.poll() is not None:
                _close_input(self._processes.pop(place))
                self._restart_at = now + _RESTART_SECONDS
                if process.returncode not in (0, DATABASE_LOST):
                    self._crashes = [moment for moment in self._crashes if moment > now - 60] + [now]
        if len(self._crashes) > _MAX_CRASHES_A_MINUTE * len(self._roles):
            raise SilklineError("the workers keep dying: see the errors above, and check the free memory")
        for place, role in enumerate(self._roles):
            if place not in self._processes and now >= self._restart_at:
                self._processes[place] = self._spawn(role)

    def dismiss(self) -> None:
        processes, self._processes = list(self._processes.values()), {}
        for process in processes:
            _close_input(process)
        for process in processes:
            try:
                process.wait(_DISMISS_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _spawn(self, role: Role) -> "subprocess.Popen[bytes]":
        orders = Orders(role, replace(self._settings, database=self._database.address()), self._crawl_id)
        # Not multiprocessing, which would run the top level of the caller's script again.
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _MAIN],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env={**os.environ, **_LEAN_RUNTIME},
            process_group=0,  # Ctrl-C goes to the parent, which dismisses the crew in good order
        )
        assert process.stdin is not None
        with suppress(BrokenPipeError):
            pickle.dump(orders, process.stdin)
            process.stdin.flush()
        return process


def _close_input(process: "subprocess.Popen[bytes]") -> None:
    if process.stdin is not None:
        with suppress(BrokenPipeError):
            process.stdin.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
