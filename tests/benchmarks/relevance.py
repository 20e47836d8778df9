"""Scores the default ranking on a collection.

python -m tests.benchmarks.relevance FOLDER...
    nDCG@10, any word matching. FOLDER holds corpus.jsonl.gz, queries.jsonl and qrels.tsv; it is imported first.
python -m tests.benchmarks.relevance --site URL --exclude GLOB FILE.jsonl
    MRR@10 on lines of {"query", "pages"}, with the pages relative to URL, which is crawled first.
"""

import argparse
import json
import math
import statistics
from collections import defaultdict
from pathlib import Path
from urllib.parse import urljoin

from silkline import Engine


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def ndcg(engine, folder, project):
    grades = defaultdict(dict)
    for line in (folder / "qrels.tsv").read_text().splitlines():
        query_id, document_id, grade = line.split("\t")
        grades[query_id][document_id] = max(int(grade), 0)

    def gain(ordered):
        return sum(grade / math.log2(place + 2) for place, grade in enumerate(ordered[:10]))

    scores = []
    for query in lines_of(folder / "queries.jsonl"):
        if any((own := grades[query["id"]]).values()):
            hits = engine.search(query["text"], project=project, match="any", limit=10).results
            scores.append(gain([own.get(hit.url, 0) for hit in hits]) / gain(sorted(own.values(), reverse=True)))
    return statistics.mean(scores)


def mrr(engine, path, site, project):
    scores = []
    for item in lines_of(path):
        wanted = {urljoin(site, page) for page in item["pages"]}
        hits = engine.search(item["query"], project=project, limit=10).results
        scores.append(next((1 / place for place, hit in enumerate(hits, 1) if hit.url in wanted), 0))
    return statistics.mean(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("collections", nargs="+", type=Path)
    parser.add_argument("--site")
    parser.add_argument("--exclude", action="append", help="the pages that hold the answers, such as the index")
    arguments = parser.parse_args()
    with Engine() as engine:
        for path in arguments.collections:
            project = f"relevance-{path.stem}"
            if arguments.site:
                engine.crawl(arguments.site, project=project, exclude=arguments.exclude, delay=0)
                engine.embed(project)
                print(f"{path.stem}: MRR@10 {mrr(engine, path, arguments.site, project):.3f}")
            else:
                engine.import_file(path / "corpus.jsonl.gz", project=project)
                engine.embed(project)
                print(f"{path.name}: nDCG@10 {ndcg(engine, path, project):.3f}")


if __name__ == "__main__":
    main()
