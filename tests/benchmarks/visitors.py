"""Scores the default ranking on queries written as visitors write them.

python -m tests.benchmarks.visitors development|held-out

It needs an embedded project for each site: postgresql, sqlite, apache (`/en/`) and handbook (`/en-US/`).
Tune on `development` alone.
"""

import json
import sys
from pathlib import Path

from silkline import Engine
from silkline.corpus.evaluation import LabelledQuery, evaluate

if __name__ == "__main__":
    path = Path(__file__).with_name("visitor_queries") / f"{sys.argv[1]}.jsonl"
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    sites = {row["query"]: row["site"] for row in rows}
    assert len(sites) == len(rows), "a query is repeated"
    with Engine() as engine:
        result = evaluate(
            [LabelledQuery(row["query"], row["urls"], row["kind"]) for row in rows],
            lambda query: [hit.url for hit in engine.search(query, project=sites[query]).results],
        )
    print(f"MRR@10 {result.mrr}, nDCG@10 {result.ndcg}, first three {result.top3}, {len(result.misses)} missed")
    print(result.mrr_by_kind)
