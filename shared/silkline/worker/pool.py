"""The processes that crawl on this machine: one for each core, and an indexer. `worker.foreman` forks them."""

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
GAVE_UP = 70  # that of a foreman whose workers keep dying
_MAX_DEFAULT_PROCESSES = 16
_MAX_CRASHES_A_MINUTE = 20  # of any one process


@dataclass(frozen=True)
class WorkerOptions:
    settings: Settings
    crawl_id: int | None


class Crashes:
    """Those of one process and its successors."""

    def __init__(self) -> None:
        self._moments: list[float] = []

    def is_one_too_many(self) -> bool:
        """Counts another."""
        now = time.monotonic()
        self._moments = [moment for moment in self._moments if moment > now - 60] + [now]
        return len(self._moments) > _MAX_CRASHES_A_MINUTE


class WorkerPool:
    def __init__(self, settings: Settings, roles: Sequence[Role] = ()) -> None:
        """`roles` are in place of the usual ones."""
        self._settings = settings
        crawlers = settings.crawler.processes or min(processes.cores(), _MAX_DEFAULT_PROCESSES)
        crawling: list[Role] = ["crawl"] * crawlers
        self._roles: Sequence[Role] = roles or [*crawling, "index"]
        self._foreman: processes.Helper | None = None
        self._told: WorkerOptions | None = None
        self._crashes = Crashes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, database: Database, crawl_id: int | None = None) -> None:
        """Keeps the processes working, on one crawl or on all. Call it often."""
        options = WorkerOptions(replace(self._settings, database=database.address()), crawl_id)
        if self._told not in (None, options):  # the embedded database moves when it is restarted
            self.stop()
        foreman = self.spawn()
        if self._told is None:
            processes.tell(foreman, options)
            self._told = options

    def spawn(self) -> processes.Helper:
        """Lets the foreman load the modules before there is a database to give it."""
        if self._foreman and (status := self._foreman.poll()) is not None:
            self.stop()
            if status == GAVE_UP or self._crashes.is_one_too_many():
                raise SilklineError("the workers keep dying: see the errors above, and check the free memory")
        self._foreman = self._foreman or processes.spawn("silkline.worker.foreman", " ".join(self._roles))
        return self._foreman

    def stop(self) -> None:
        foreman, self._foreman, self._told = self._foreman, None, None
        processes.stop([foreman] if foreman else [])
