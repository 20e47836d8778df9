"""Helper processes. Each gets its options on standard input, and ends when that closes, so none outlives its parent."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

Helper = subprocess.Popen[bytes]

_STOP_SECONDS = 5
_LEAN_RUNTIME = {
    "OPENBLAS_NUM_THREADS": "1",  # NumPy would start a pool that nothing uses
    "MALLOC_ARENA_MAX": "2",  # not a heap for each thread
    # Each page's memory is kept for the next, since faulting it in again is a tenth of the work.
    "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(24 << 20),
}


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spawn(module: str, role: str, descriptors: Sequence[int] = ()) -> Helper:
    """Runs the module's `main`. Not multiprocessing, which would run the top level of the caller's script again."""
    program = (
        f"import gc, sys; sys.path.append({str(Path(__file__).parents[2])!r}); "  # for a checkout that is not installed
        f"gc.disable(); import {module} as m; gc.freeze(); gc.enable(); "  # what loads stays, so none of it is garbage
        "m.main()"
    )
    return subprocess.Popen(
        [sys.executable, "-P", "-c", program, role],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        pass_fds=descriptors,
        env={**os.environ, **_LEAN_RUNTIME},
        process_group=0,  # Ctrl-C goes to the parent, which stops its helpers in good order
    )


def tell(helper: Helper, options: object) -> None:
    """Sends a helper its options, unless it has already ended."""
    with suppress(BrokenPipeError):
        if helper.stdin:
            helper.stdin.write(pickle.dumps(options))


def stop(helpers: Sequence[Helper]) -> None:
    """Asks the helpers to end, and kills any that does not within seconds."""
    for helper in helpers:
        with suppress(BrokenPipeError):
            if helper.stdin:
                helper.stdin.close()
    for helper in helpers:
        try:
            helper.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(helper.pid, signal.SIGKILL)  # with what it has forked
            helper.wait()
