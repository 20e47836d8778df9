"""Measures the Lambda deployment on MiniStack, and works out what a million pages would cost.

python -m tests.benchmarks.stack URL
"""

import json
import statistics
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from infra import bundle, packing, target
from infra.emulator import ministack
from infra.lambdas import FUNCTIONS
from silkline.cloud import names
from silkline.config import Settings
from silkline.db.embedded import EmbeddedDatabase
from tests.support.driving import Commands
from tests.support.postgres import free_port
from tests.support.stack import DeployedStack

# List prices in us-east-1.
GB_SECOND, CALL, SQS_REQUEST = 0.0000167, 0.20 / 1e6, 0.40 / 1e6
MEGABYTES_PER_CORE = 1769
# Assumed: the network wait for a page, and how much slower a Lambda core is than this machine's.
WAIT_SECONDS, SLOWDOWN = 0.3, 2
MEGABYTES = {function.role: function.memory(Settings()) for function in FUNCTIONS}


def measure_zip(folder):
    bundle.package(Settings(), target.DEFAULT_PYTHON, folder)
    with zipfile.ZipFile(folder / "deployment.zip") as archive:
        archive.extractall(folder / "task")
        unpacked = sum(entry.file_size for entry in archive.infolist())
    print(f"zip {(folder / 'deployment.zip').stat().st_size / 1e6:.0f} MB, {unpacked / 1e6:.0f} MB unpacked")
    for label, modules in [("app", "app"), ("all that a first search loads", "app, boto3, silkline.search.searcher")]:
        script = f"import time; began = time.perf_counter(); import {modules}; print(time.perf_counter() - began)"
        command = [packing.find_python(target.DEFAULT_PYTHON), "-S", "-E", "-B", "-c", script]
        seconds = [float(subprocess.check_output(command, cwd=folder / "task")) for _ in range(5)]
        print(f"cold import of {label} on Python {target.DEFAULT_PYTHON}: {statistics.median(seconds):.2f} s")


def calls_of(stack, role):
    pages = (
        stack.client("logs").get_paginator("filter_log_events").paginate(logGroupName=f"/aws/lambda/silkline-{role}")
    )
    lines = (line for page in pages for event in page["events"] for line in event["message"].splitlines())
    return [json.loads(line) for line in lines if line.startswith('{"_aws"')]


def report(pages, crawls, indexes):
    def per_page(calls, figure):
        return sum(call.get(figure, 0) for call in calls) / pages

    # At worst each message is received and deleted by itself.
    requests = per_page(crawls, "sqs_sends") + 2 * per_page(crawls, "messages")
    print(f"{pages} pages, {len(crawls)} crawl calls, {len(indexes)} index calls, {requests:.2f} SQS requests a page")
    print(f"peak memory: crawl {max(call['peak_megabytes'] for call in crawls)} MB")
    cpu = {role: per_page(calls, "cpu_seconds") for role, calls in (("crawl", crawls), ("index", indexes))}
    print(f"CPU a page: crawl {cpu['crawl'] * 1000:.1f} ms, index {cpu['index'] * 1000:.1f} ms")
    busy = {role: seconds * SLOWDOWN * max(MEGABYTES_PER_CORE / MEGABYTES[role], 1) for role, seconds in cpu.items()}
    fixed = requests * SQS_REQUEST + (len(crawls) + len(indexes)) / pages * CALL
    fixed += busy["index"] * MEGABYTES["index"] / 1024 * GB_SECOND
    for label, hosts in (("many hosts, 5 to a call", names.MESSAGES_PER_CALL / 2), ("one host", 1)):
        seconds = busy["crawl"] + (WAIT_SECONDS + Settings().crawler.delay) / hosts
        print(f"a million pages, {label}: ${(fixed + seconds * MEGABYTES['crawl'] / 1024 * GB_SECOND) * 1e6:.2f}")


def main(url):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measure_zip(folder)
        database = EmbeddedDatabase(folder / "database")
        try:
            with ministack(free_port(), folder) as endpoint:
                stack = DeployedStack(endpoint, database.address())
                stack.deploy(SILKLINE_SEARCH_MODEL="none")  # embedding outlasts the crawl, so part of it would count
                with closing(Commands(folder, **stack.laptop)) as laptop:
                    crawled = json.loads(laptop.start("crawl", "--remote", url, "--json").communicate()[0])
                report(crawled["fetched"], calls_of(stack, "crawl"), calls_of(stack, "index"))
        finally:
            database.release()


if __name__ == "__main__":
    main(sys.argv[1])
