"""Runs a command, and measures it together with every process that it starts."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

SILKLINE = [sys.executable, "-m", "silkline"]


@dataclass
class Run:
    output: str
    seconds: float
    cpu_seconds: float
    peak_megabytes: dict


def measure(command, **environment):
    """CPU time counts all descendants. Memory is each program's highest resident size, shared pages included."""
    before, began = os.times(), time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={**os.environ, **environment})
    peaks = Counter()
    while True:
        with suppress(subprocess.TimeoutExpired):
            output = process.communicate(timeout=0.5)[0]
            break
        with suppress(psutil.Error):
            for member in [root := psutil.Process(process.pid), *root.children(recursive=True)]:
                peaks[member.name()] = max(peaks[member.name()], peak_megabytes(member.pid))
    seconds, after = time.perf_counter() - began, os.times()
    if process.returncode:
        sys.exit(f"{command} ended with status {process.returncode}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Run(output, seconds, cpu, dict(peaks))


def peak_megabytes(pid="self"):
    with suppress(OSError), open(f"/proc/{pid}/status") as status:  # noqa: PTH123
        return next((int(line.split()[1]) // 1024 for line in status if line.startswith("VmHWM")), 0)
    return 0


def milliseconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - began) * 1000


def percentiles(times):
    return dict(zip(("p50", "p95"), np.percentile(times, [50, 95]).round(2).tolist(), strict=True))


def latencies(ask, queries):
    return percentiles([milliseconds(ask, query) for query in queries])


def side_by_side(engines, queries, turn=50):
    """The engines take turns, so that a machine whose speed drifts treats them alike."""
    times = {name: [] for name in engines}
    for at in range(0, len(queries), turn):
        for name, ask in engines.items():
            times[name] += [milliseconds(ask, query) for query in queries[at : at + turn]]
    return {name: percentiles(own) for name, own in times.items()}


def record(name, value):
    """Prints a figure, and keeps it in the file that BENCH_FIGURES names, for the plot."""
    print(f"{name}: {value}", flush=True)
    if path := os.environ.get("BENCH_FIGURES"):
        known = json.loads(Path(path).read_text()) if Path(path).exists() else {}
        Path(path).write_text(json.dumps(known | {name: value}, indent=1))
