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
_MAIN = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); import silkline.crawl.process as p; p.main()"
_LEAN_RUNTIME = {
    "OPENBLAS_NUM_THREADS": "1",  # NumPy would start a pool that nothing uses
    "MALLOC_ARENA_MAX": "2",  # not a heap for each fetch thread
    # Each page's memory is kept for the next, since faulting it in again is a tenth of the work.
    "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(24 << 20),
}


@dataclass(frozen=True)
class Orders:
    settings: Settings
    crawl_id: int | None


class Crew:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._awaiting_orders: list[subprocess.Popen[bytes]] = []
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

    def muster(self, database: Database, crawl_id: int | None = None) -> None:
        """Starts the processes that are missing, to work on one crawl or on all. Call it often."""
        self.assemble()
        if self._awaiting_orders:
            orders = pickle.dumps(Orders(replace(self._settings, database=database.address()), crawl_id))
            while self._awaiting_orders:
                with suppress(BrokenPipeError):
                    if pipe := self._awaiting_orders.pop().stdin:
                        pipe.write(orders)

    def assemble(self) -> None:
        """Lets the processes load their modules before there is a database to give them."""
        now = time.monotonic()
        for place, process in list(self._processes.items()):
            if process.poll() is not None:
                _close_input(self._processes.pop(place))
                self._awaiting_orders = [other for other in self._awaiting_orders if other is not process]
                self._restart_at = now + _RESTART_SECONDS
                if process.returncode not in (0, DATABASE_LOST):
                    self._crashes = [moment for moment in self._crashes if moment > now - 60] + [now]
        if len(self._crashes) > _MAX_CRASHES_A_MINUTE * len(self._roles):
            raise SilklineError("the workers keep dying: see the errors above, and check the free memory")
        for place, role in enumerate(self._roles):
            if place not in self._processes and now >= self._restart_at:
                self._processes[place] = _spawn(role)
                self._awaiting_orders.append(self._processes[place])

    def dismiss(self) -> None:
        processes, self._processes = list(self._processes.values()), {}
        self._awaiting_orders = []
        for process in processes:
            _close_input(process)
        for process in processes:
            try:
                process.wait(_DISMISS_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _spawn(role: Role) -> "subprocess.Popen[bytes]":
    # Not multiprocessing, which would run the top level of the caller's script again.
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _MAIN, role],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**os.environ, **_LEAN_RUNTIME},
        process_group=0,  # Ctrl-C goes to the parent, which dismisses the crew in good order
    )


def _close_input(process: "subprocess.Popen[bytes]") -> None:
    if process.stdin is not None:
        with suppress(BrokenPipeError):
            process.stdin.close()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
