"""Runs Silkline and its peers side by side, and draws docs/performance.png. `make bench` calls it."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measuring import SILKLINE, measure, record
from tests.benchmarks.plot import draw

FIGURES = Path("build/figures.json")


def run(module, *arguments):
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{module}", *arguments], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", nargs="+", required=True, help="start URLs for the crawl beside Scrapy")
    parser.add_argument("--more-sites", nargs="*", default=[], help="crawled too, for the searches")
    parser.add_argument("--pages", required=True, help="a folder of HTML files, for the 200 hosts")
    arguments = parser.parse_args()
    FIGURES.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(BENCH_FIGURES=str(FIGURES), SILKLINE_STORAGE_DATA_DIR=folder)
        run("crawl", "--scrapy-python", sys.executable, *arguments.sites)
        run("politeness", arguments.pages)
        crawl = measure([*SILKLINE, "crawl", *arguments.sites, *arguments.more_sites, "--delay", "0"])
        record("all sites", {"seconds": round(crawl.seconds), "peak MB": crawl.peak_megabytes})
        run("search", "--peers")
        run("load", *arguments.sites)
    draw(json.loads(FIGURES.read_text()), "docs/performance.png")


if __name__ == "__main__":
    main()
