"""Times `bm25` with ten snippets on what the configured installation holds, beside Tantivy and PostgreSQL's own.

python -m tests.benchmarks.search [--peers]
"""

import argparse
import tempfile
from contextlib import closing
from functools import partial

from silkline import Engine
from silkline.config import load_settings
from silkline.engine.installation import Installation
from tests.benchmarks import search_peers
from tests.benchmarks.corpus import draw_queries, stored_pages
from tests.benchmarks.measuring import latencies, peak_megabytes, record, side_by_side


def index_megabytes(installation):
    """As PostgreSQL would store it once dead rows are vacuumed away, with its own overhead."""
    with installation.database.transaction() as cursor:
        size = 0
        for table in ("segments", "segment_parts"):
            cursor.execute(
                f"""CREATE TEMP TABLE fresh (LIKE {table} INCLUDING ALL) WITH (toast_tuple_target = 8160);
                    INSERT INTO fresh SELECT * FROM {table}; SELECT pg_total_relation_size('fresh')"""
            )
            size += cursor.fetchall()[0][0]
            cursor.execute("DROP TABLE fresh")
    return round(size / 1e6, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true", help="needs the package tantivy")
    peers = parser.parse_args().peers
    with closing(Installation(load_settings())) as installation, tempfile.TemporaryDirectory() as folder:
        engine = Engine(installation)
        search = partial(engine.search, rank="bm25")
        words, phrases = draw_queries(installation, 1000)
        typed = [query[: max(len(query) - 2, 1)] for query in words]
        record("search/documents", engine.status().documents)
        record("search/first time", latencies(search, words))
        record("search/again", latencies(search, words))
        record("search/phrases, first time", latencies(search, phrases))
        record("search/suggestions, first time", latencies(engine.suggest, typed))
        record("search/peak MB", peak_megabytes())
        record("index MB/Silkline", index_megabytes(installation))
        if peers:
            tantivy = search_peers.Tantivy(stored_pages(installation), folder)
            record("index MB/Tantivy", tantivy.megabytes)
            with closing(search_peers.TextSearch(stored_pages(installation), installation.database)) as postgres:
                # Each has answered the first thousand queries, and meets these for the first time.
                latencies(tantivy.search, words), latencies(postgres.search, words[:100])
                others = draw_queries(installation, 1000, seed=1)[0]
                engines = {"Silkline": search, "Tantivy": tantivy.search, "PostgreSQL": postgres.search}
                for name, figures in side_by_side(engines, others).items():
                    record(f"top ten/{name}", figures)


if __name__ == "__main__":
    main()
