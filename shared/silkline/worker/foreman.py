"""The first process of a worker pool. It loads the modules once, forks the workers, and replaces any that ends.

It has no thread and no connection, so forking is safe. The workers share its standard input, and all end when that
closes.
"""

import gc
import importlib
import logging
import os
import pickle
import select
import sys
import time
from typing import NamedTuple, NoReturn

from silkline.worker.pool import DATABASE_LOST, GAVE_UP, Crashes, WorkerOptions
from silkline.worker.process import work

_RESTART_SECONDS = 0.5  # from one start of a worker to the next, at least
# Searches come first, and vectors last.
_NICENESS = {"crawl": 10, "index": 10, "embed": 19}
_MODULES = {"crawl": ["crawl.visit", "worker.tasks"], "index": ["crawl.finish"], "embed": ["indexing.embedder"]}


class _Worker(NamedTuple):
    role: str
    crashes: Crashes
    started_at: float


def main() -> NoReturn:
    logging.basicConfig(format="silkline: %(message)s")
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # its warnings repeat what servers send
    roles = sys.argv[1].split()
    os.nice(min(_NICENESS[role] for role in roles))
    gc.set_threshold(50_000)  # a page makes thousands of tuples and no cycles
    for role in roles:
        for module in _MODULES[role]:
            importlib.import_module(f"silkline.{module}")
    gc.freeze()  # a collection would copy the memory that the workers share
    try:
        options: WorkerOptions = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)  # the parent died first
    os._exit(_supervise(roles, options))


def _supervise(roles: list[str], options: WorkerOptions) -> int:
    """Returns the exit status."""
    workers: dict[int, _Worker] = {}

    def start(role: str, crashes: Crashes) -> None:
        if not (pid := os.fork()):
            work(role, options)
        workers[pid] = _Worker(role, crashes, time.monotonic())

    for role in roles:
        start(role, Crashes())
    while workers:
        pid, status = os.wait()
        ended = workers.pop(pid)
        if os.waitstatus_to_exitcode(status) not in (0, DATABASE_LOST) and ended.crashes.is_one_too_many():
            return GAVE_UP
        if not _is_told_to_stop(within=ended.started_at + _RESTART_SECONDS - time.monotonic()):
            start(ended.role, ended.crashes)
    return 0


def _is_told_to_stop(within: float) -> bool:
    return bool(select.select([sys.stdin], [], [], max(within, 0))[0])
