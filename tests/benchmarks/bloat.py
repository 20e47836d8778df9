"""The database's size over refreshes that each replace every page.

python -m tests.benchmarks.bloat URL...
"""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measuring import SILKLINE, measure, record

ROUNDS = 12

if __name__ == "__main__":
    sizes = []
    with tempfile.TemporaryDirectory() as folder:
        for number in range(ROUNDS):
            # Other selectors make a new version of each page.
            crawl = [*SILKLINE, "crawl", *sys.argv[1:], "--delay", "0", "--drop", f"#absent{number}"]
            measure(crawl, SILKLINE_STORAGE_DATA_DIR=folder)
            files = Path(folder, "postgres/data/base/5").iterdir()
            sizes.append(round(sum(path.stat().st_size for path in files) / 1e6))
    record("MB after each refresh", sizes)
