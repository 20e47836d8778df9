"""Times searches with ten snippets, by each ranking in turn, on projects that are already embedded.

python -m tests.benchmarks.hybrid PROJECT...

The queries are the visitors' of the development set, each asked once.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from silkline import Engine

QUERIES = Path(__file__).with_name("visitor_queries") / "development.jsonl"

if __name__ == "__main__":
    queries = [json.loads(line)["query"] for line in QUERIES.read_text(encoding="utf-8").splitlines()]
    for rank in ("auto", "bm25"):
        with Engine() as engine:  # its caches start empty
            engine.search("warm up", project=sys.argv[1:], rank=rank)
            times = []
            for query in queries:
                began = time.perf_counter()
                engine.search(query, project=sys.argv[1:], rank=rank)
                times.append(1000 * (time.perf_counter() - began))
        print(f"{rank}: p50 {np.percentile(times, 50):.1f} ms, p95 {np.percentile(times, 95):.1f} ms")
