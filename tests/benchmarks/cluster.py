"""Measures OpenSearch as a back end. All steps but `failover` use the cluster of [opensearch] url.

python -m tests.benchmarks.cluster short FOLDER [--documents N]
    Imports short documents, cut from the configured installation's pages, into a new installation in FOLDER.
python -m tests.benchmarks.cluster move FOLDER
    Moves the default project of the installation in FOLDER to the cluster.
python -m tests.benchmarks.cluster sizes FOLDER
    Gives its bytes for each document. `turns` times its searches.
python -m tests.benchmarks.cluster failover CONDA_ENVIRONMENT URL
    Starts three nodes, crawls URL, kills a node on the way, and compares what is found with what is stored.
"""

import argparse
import itertools
import json
import os
import re
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from silkline import Engine
from silkline.config import load_settings
from silkline.config.schema import StorageSettings
from silkline.engine.installation import Installation
from silkline.errors import ClusterUnavailableError
from tests.benchmarks.corpus import stored_pages
from tests.benchmarks.measuring import SILKLINE, measure, record
from tests.support.driving import Commands, wait_for
from tests.support.opensearch import Node, ask

WORDS, DOCUMENTS_PER_FILE = 40, 100_000


def variables(folder, backend):
    return {"SILKLINE_STORAGE_DATA_DIR": str(folder), "SILKLINE_SEARCH_BACKEND": backend}


def opened(folder, backend):
    settings = load_settings()
    search = replace(settings.search, backend=backend)
    return closing(Installation(replace(settings, storage=StorageSettings(folder), search=search)))


def short_documents(source):
    """Each round through the pages respells a share of the long words, so the vocabulary keeps growing."""
    numbers = itertools.count()
    for copy in itertools.count():
        letters = "abcdefghijklmnopqrstuvwxyz"[2 * copy % 26 :][:2]
        respelt = re.compile(rf"(?<= )([{letters}]\w{{6,}})")
        for _, _, text in stored_pages(source):
            words = respelt.sub(rf"\1{letters}{copy}", text).split()
            for at in range(copy, len(words) - WORDS, WORDS):
                title, body = " ".join(words[at : at + 5]), " ".join(words[at + 5 : at + WORDS])
                yield {"id": str(next(numbers)), "title": title, "text": body}


def short(arguments):
    """It goes on where it was broken off."""
    with closing(Installation(load_settings())) as source, opened(arguments.folder, "opensearch") as target:
        engine, path = Engine(target), arguments.folder / "rows.jsonl"
        done = engine.status().documents
        documents = itertools.islice(short_documents(source), done, arguments.documents)
        while rows := list(map(json.dumps, itertools.islice(documents, DOCUMENTS_PER_FILE))):
            path.write_text("\n".join(rows))
            began, cpu = time.perf_counter(), time.process_time()
            engine.import_file(path)
            seconds = {"wall": round(time.perf_counter() - began), "own CPU": round(time.process_time() - cpu)}
            record(f"cluster/import up to {(done := done + len(rows))}, seconds", seconds)
        path.unlink(missing_ok=True)


def move(arguments):
    run = measure([*SILKLINE, "reindex", "--json"], **variables(arguments.folder, "opensearch"))
    cost = {"CPU seconds without the cluster's": round(run.cpu_seconds), "peak MB": run.peak_megabytes}
    record("cluster/move", json.loads(run.output) | cost)


def sizes(arguments):
    with opened(arguments.folder, "opensearch") as installation, installation.database.snapshot() as cursor:
        status = Engine(installation).status()
        cursor.execute(
            """SELECT relname, pg_total_relation_size(oid) FROM pg_class
               WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace ORDER BY 2 DESC LIMIT 6"""
        )
        found = dict(cursor.fetchall())
    stats = ask(installation.settings.opensearch.url[0], "GET", f"{status.opensearch.index}/_stats/store")
    found["OpenSearch"] = stats["_all"]["primaries"]["store"]["size_in_bytes"]
    record("cluster/bytes a document", {name: size // status.documents for name, size in found.items()})


def failover(arguments):
    with ExitStack() as stack:
        nodes = [stack.enter_context(closing(Node(arguments.folder))) for _ in range(3)]
        for node in [node.start(nodes) for node in nodes]:
            node.ready()
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(
            variables(folder / "data", "opensearch"),
            SILKLINE_OPENSEARCH_URL=" ".join(node.url for node in nodes),
            SILKLINE_OPENSEARCH_SHARDS="3",
        )
        silkline = stack.enter_context(closing(Commands(folder)))
        installation = stack.enter_context(closing(Installation(load_settings())))
        engine, answers = Engine(installation), Counter()
        engine.status()
        crawl = silkline.start("crawl", arguments.url, "--delay", "0.02", "--json")
        wait_for(lambda: engine.status().documents > 300)
        ask(nodes[0].url, "GET", "_cluster/health?wait_for_status=green&timeout=50s")
        manager = ask(nodes[0].url, "GET", "_cat/cluster_manager?format=json")[0]["node"]
        next(node for node in nodes if node.transport == manager).kill()
        record("cluster/failover/killed the cluster manager, with pages searchable", engine.status().documents)
        while crawl.poll() is None:
            try:
                answers["answered" if engine.search("the").results else "empty"] += 1
            except ClusterUnavailableError:
                answers["unavailable"] += 1
            time.sleep(0.2)
        report = json.loads(crawl.stdout.read())
        record("cluster/failover/crawl", {name: report[name] for name in ("added", "failed", "warnings")})
        record("cluster/failover/searches meanwhile", dict(answers))
        stored = [url for url, *_ in stored_pages(installation)]
        survivor = next(node for node in nodes if node.transport != manager)
        held = ask(survivor.url, "GET", f"{engine.status().opensearch.index}/_count")["count"]
        record("cluster/failover/pages", {"stored": len(stored), "in the cluster": held})
        record("cluster/failover/check", json.loads(silkline("check", "--json").stdout))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    steps = {step.__name__: step for step in (short, move, sizes, failover)}
    parser.add_argument("step", choices=steps)
    parser.add_argument("folder", type=Path)
    parser.add_argument("url", nargs="?")
    parser.add_argument("--documents", type=int, default=2_000_000)
    arguments = parser.parse_args()
    steps[arguments.step](arguments)


if __name__ == "__main__":
    main()
