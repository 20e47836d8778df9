"""Times searches with ten snippets on what the configured installation holds.

python -m tests.benchmarks.search
"""

from contextlib import closing

from silkline import Engine
from silkline.config import load_settings
from silkline.engine.installation import Installation
from tests.benchmarks.corpus import draw_queries
from tests.benchmarks.measuring import latencies, peak_megabytes


def main():
    with closing(Installation(load_settings())) as installation:
        engine = Engine(installation)
        words, _ = draw_queries(installation, 1000)
        print(f"{engine.status().documents:,} documents")
        print("new process, each query once ", latencies(engine.search, words))
        print("the same queries again       ", latencies(engine.search, words))
        print(f"peak memory {peak_megabytes()} MB")


if __name__ == "__main__":
    main()
