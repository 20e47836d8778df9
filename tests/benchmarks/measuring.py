"""Runs a command, and measures it together with every process that it starts."""

import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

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


def latencies(ask, queries):
    milliseconds = []
    for query in queries:
        began = time.perf_counter()
        ask(query)
        milliseconds.append((time.perf_counter() - began) * 1000)
    p50, p95 = np.percentile(milliseconds, [50, 95])
    return f"p50 {p50:6.2f} ms   p95 {p95:6.2f} ms"
