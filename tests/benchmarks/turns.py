"""Times searches by `bm25` in several installations, which take turns. Each may be run by another checkout.

python -m tests.benchmarks.turns [CHECKOUT:]FOLDER...

The queries are drawn from the first data folder, which must be this checkout's. `scale` builds large ones.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from silkline.config import load_settings
from silkline.config.schema import StorageSettings
from silkline.engine.installation import Installation
from tests.benchmarks.corpus import draw_queries
from tests.benchmarks.measuring import peak_megabytes, percentiles, record

COMMON = ["the", "of the", "a to", "is in the", "for this", "and"]
TURN = 10  # queries
# It keeps to what release 0.1.0 had. Loading modules and starting the database are not timed.
ANSWERER = """
import json, sys, time, silkline.search.searcher
with silkline.Engine() as engine:
    engine.status()
    for line in sys.stdin:
        kind, query = json.loads(line)
        began = time.perf_counter()
        engine.suggest(query) if kind == "suggestions" else engine.search(query, rank="bm25")
        print((time.perf_counter() - began) * 1000, flush=True)
"""


def start(installation):
    checkout, _, folder = installation.rpartition(":")
    source = Path(checkout or Path(__file__).parents[2], "shared").absolute()
    environment = os.environ | {"PYTHONPATH": str(source), "SILKLINE_STORAGE_DATA_DIR": folder}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", ANSWERER], env=environment, text=True, **pipes)


def ask(process, kind, query):
    print(json.dumps([kind, query]), file=process.stdin, flush=True)
    return float(process.stdout.readline())


def workload(folder, count):
    with closing(Installation(replace(load_settings(), storage=StorageSettings(Path(folder))))) as installation:
        (warming, _), (words, phrases) = (draw_queries(installation, count, every=97, seed=seed) for seed in (0, 1))
    return {
        "warming": warming,
        "words": words,
        "only very common words": COMMON * 10,
        "phrases": phrases,
        "suggestions": [query[: max(len(query) - 2, 1)] for query in words],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("installations", nargs="+")
    parser.add_argument("--queries", type=int, default=500)
    arguments = parser.parse_args()
    kinds, times = workload(arguments.installations[0], arguments.queries), defaultdict(list)
    with ExitStack() as running:
        processes = {own: running.enter_context(start(own)) for own in arguments.installations}
        for kind, queries in kinds.items():
            for first in range(0, len(queries), TURN):
                for name, process in processes.items():
                    times[kind, name] += [ask(process, kind, query) for query in queries[first : first + TURN]]
        for query in COMMON + kinds["words"][:34]:
            for name in processes:
                with start(name) as process:
                    times["the first search of a new process", name].append(ask(process, "words", query))
        for (kind, name), own in times.items():
            record(f"turns/{kind}/{name}", percentiles(own))
        for name, process in processes.items():
            record(f"turns/peak MB/{name}", peak_megabytes(process.pid))


if __name__ == "__main__":
    main()
