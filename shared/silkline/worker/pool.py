"""The processes that crawl on this machine: one for each core, and an indexer."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from silkline.config import Settings
from silkline.db import Database
from silkline.errors import SilklineError
from silkline.util import processes

Role = Literal["crawl", "index", "embed"]
DATABASE_LOST = 75  # the exit status of a process that only needs starting again
_MAX_DEFAULT_PROCESSES = 16
_MAX_CRASHES_A_MINUTE = 20  # of any one process
_RESTART_SECONDS = 0.5


@dataclass(frozen=True)
class WorkerOptions:
    settings: Settings
    crawl_id: int | None


class WorkerPool:
    def __init__(self, settings: Settings, roles: Sequence[Role] = ()) -> None:
        """`roles` are in place of the usual ones."""
        self._settings = settings
        self._awaiting_options: list[processes.Helper] = []
        crawlers = settings.crawler.processes or min(processes.cores(), _MAX_DEFAULT_PROCESSES)
        crawling: list[Role] = ["crawl"] * crawlers
        self._roles: Sequence[Role] = roles or [*crawling, "index"]
        self._processes: dict[int, processes.Helper] = {}
        self._crashes: list[list[float]] = [[] for _ in self._roles]
        self._restart_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, database: Database, crawl_id: int | None = None) -> None:
        """Starts the processes that are missing, to work on one crawl or on all. Call it often."""
        self.spawn()
        if self._awaiting_options:
            options = WorkerOptions(replace(self._settings, database=database.address()), crawl_id)
            while self._awaiting_options:
                processes.tell(self._awaiting_options.pop(), options)

    def spawn(self) -> None:
        """Lets the processes load their modules before there is a database to give them."""
        now = time.monotonic()
        for place, process in list(self._processes.items()):
            if process.poll() is not None:
                processes.stop([self._processes.pop(place)])
                self._awaiting_options = [other for other in self._awaiting_options if other is not process]
                self._restart_at = now + _RESTART_SECONDS
                if process.returncode not in (0, DATABASE_LOST):
                    self._crashes[place] = [moment for moment in self._crashes[place] if moment > now - 60] + [now]
        if any(len(own) > _MAX_CRASHES_A_MINUTE for own in self._crashes):
            raise SilklineError("the workers keep dying: see the errors above, and check the free memory")
        for place, role in enumerate(self._roles):
            if place not in self._processes and now >= self._restart_at:
                self._processes[place] = processes.spawn("silkline.worker.process", role)
                self._awaiting_options.append(self._processes[place])

    def stop(self) -> None:
        helpers, self._processes = list(self._processes.values()), {}
        self._awaiting_options = []
        processes.stop(helpers)
