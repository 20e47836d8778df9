"""Crawls the same sites with Silkline and with Scrapy, in turn, and compares whole commands.

python -m tests.benchmarks.crawl --scrapy-python PATH URL...
"""

import argparse
import json
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.measuring import SILKLINE, measure, record


def silkline(urls, folder):
    run = measure([*SILKLINE, "crawl", *urls, "--delay", "0", "--json"], SILKLINE_STORAGE_DATA_DIR=folder)
    return run, json.loads(run.output)["indexed"]


def scrapy(python, urls, folder):
    output = Path(folder, "pages.jsonl")
    run = measure([python, str(Path(__file__).with_name("scrapy_peer.py")), str(output), *urls])
    with output.open("rb") as lines:
        return run, sum(1 for _ in lines)


def show(name, run, pages):
    print(
        f"{name:17} {pages:6} pages {run.seconds:6.1f} s {pages / run.seconds:6.0f} pages/s "
        f"{run.cpu_seconds / pages * 1000:5.1f} ms CPU a page   peak MB {run.peak_megabytes}",
        flush=True,
    )
    return pages / run.seconds, run.cpu_seconds / pages * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urls", nargs="+")
    parser.add_argument("--scrapy-python", help="a Python that has Scrapy; without it Silkline runs alone")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    runs = defaultdict(list)
    for _ in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as folder:
            for name in ("Silkline", "Silkline, refresh"):
                runs[name].append(show(name, *silkline(arguments.urls, folder)))
            if arguments.scrapy_python:
                runs["Scrapy"].append(show("Scrapy", *scrapy(arguments.scrapy_python, arguments.urls, folder)))
    for name, own in runs.items():
        rate, cpu = map(statistics.median, zip(*own, strict=True))
        record(f"crawl/{name}", {"pages a second": round(rate), "ms of CPU a page": round(cpu, 1)})


if __name__ == "__main__":
    main()
