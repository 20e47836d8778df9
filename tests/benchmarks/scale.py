"""Builds a large installation in FOLDER from the pages of the configured one, and measures it at a tenth and in full.

python -m tests.benchmarks.scale FOLDER [--documents N] [build] [export]

Each copy of the pages is on hosts of its own and respells a share of the long words, so the vocabulary keeps growing.
`turns` times its searches.
"""

import argparse
import itertools
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from silkline.config import load_settings
from silkline.config.schema import StorageSettings
from silkline.engine.installation import Installation
from silkline.extraction.model import Content
from silkline.index.merging import merge_tail
from silkline.indexing import indexer
from silkline.indexing.anchor_text import rebuild_anchor_text
from silkline.indexing.preparing import prepare, replace_pages
from silkline.model.links import Link
from silkline.pages import versions
from silkline.pages.store import NOT_FETCHED
from silkline.projects import store as projects
from tests.benchmarks.measuring import SILKLINE, measure, peak_megabytes, record

BATCH = 400  # about what a crawl brings in a second


def copies(source):
    for copy in itertools.count():
        letters = "abcdefghijklmnopqrstuvwxyz"[2 * copy % 26 :][:2]
        respelt, host = re.compile(rf"(?<= )([{letters}]\w{{6,}})"), f"://copy{copy}."
        with source.database.snapshot() as cursor:
            for batch in versions.indexed_at(cursor, projects.find(cursor, "default"), None, replaced=False):
                for page in batch:
                    text = f"copy{copy} " + respelt.sub(rf"\1{letters}{copy}", page.text)
                    links = [Link(kind, url.replace("://", host, 1), said) for kind, url, said in page.links]
                    content = Content(f"{page.title} {copy}", text, links=links, language=page.language)
                    yield page.url.replace("://", host, 1), content, page.edition


def build(source, target, documents):
    database, seconds, longest = target.database, Counter(), 0

    @contextmanager
    def timing(name):
        began = time.perf_counter()
        yield
        seconds[name] += time.perf_counter() - began

    with database.transaction() as cursor:
        project_id = projects.ensure(cursor, "default")
    pages, done = copies(source), 0
    for name, size in (("a tenth", documents // 10), ("in full", documents)):
        while done < size:
            batch = list(itertools.islice(pages, BATCH))
            with timing("analysis"):
                new = [prepare(url, content, edition, None, filetype="html") for url, content, edition in batch]
            with timing("indexing"), database.transaction() as cursor:
                replace_pages(
                    cursor, project_id, [replace(own, page=replace(own.page, edition=NOT_FETCHED)) for own in new]
                )
            with timing("indexing"):
                indexer.index_all(database, project_id)
                while (began := time.perf_counter()) and indexer.merge_step(database, project_id):
                    longest = max(longest, time.perf_counter() - began)
            done += BATCH
        with timing("indexing"), database.transaction() as cursor:
            merge_tail(cursor, project_id, done)
        seconds["anchor text"] = 0
        with timing("anchor text"), database.transaction() as cursor:
            rebuild_anchor_text(cursor, project_id)
        indexer.store_layout(database, project_id)
        # Analysis does not depend on the index's size, so it shows how the machine's speed drifted.
        record(f"scale/{name}/ms a document", {step: round(1000 * own / done, 2) for step, own in seconds.items()})
        record(f"scale/{name}/longest merge, seconds", round(longest, 1))
        record(f"scale/{name}/peak MB", peak_megabytes())


def child(folder, *steps):
    subprocess.run([sys.executable, "-m", __spec__.name, folder, *steps], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("steps", nargs="*", default=["build", "export"])
    parser.add_argument("--documents", type=int, default=500_000)
    arguments = parser.parse_intermixed_args()
    if arguments.steps[1:]:  # a process for each, so that its memory is its own
        for step in arguments.steps:
            child(arguments.folder, step, f"--documents={arguments.documents}")
        return
    settings, environment = load_settings(), {"SILKLINE_STORAGE_DATA_DIR": str(arguments.folder)}
    with closing(Installation(replace(settings, storage=StorageSettings(arguments.folder)))) as target:
        if arguments.steps == ["build"]:
            with closing(Installation(settings)) as source:
                build(source, target, arguments.documents)
        else:
            run = measure([*SILKLINE, "export", "--data", "results", "--out", "/dev/null"], **environment)
            record("scale/export of the results", {"seconds": round(run.seconds), "peak MB": run.peak_megabytes})


if __name__ == "__main__":
    main()
