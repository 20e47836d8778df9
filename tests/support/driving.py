"""Drives the product in this process, through the same functions that its own processes call."""

import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from datetime import timedelta

from infra.emulator import database_environment
from silkline import Engine
from silkline.accounts.users import OPERATOR
from silkline.corpus.export_options import ExportOptions
from silkline.crawl import finish
from silkline.crawl.report import report_of
from silkline.crawl.visit import Visitor
from silkline.engine import crawling, exports, runs
from silkline.engine.installation import Installation
from silkline.engine.request import CrawlRequest
from silkline.extraction.model import Content, Section
from silkline.frontier import crawls, holds
from silkline.frontier.leasing import lease
from silkline.indexing import indexer
from silkline.indexing.cluster import placing, shipping
from silkline.indexing.preparing import prepare, replace_pages
from silkline.pages.store import NOT_FETCHED
from silkline.projects import store as projects
from silkline.worker.tasks import task_step

SILKLINE = [sys.executable, "-m", "silkline"]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        assert time.monotonic() < deadline, "it never happened"
        # A dear question, asked without rest, would take the processor from the work that it waits for.
        time.sleep(max(0.03, min(time.monotonic() - asked, 2)))


class Driver:
    def __init__(self, settings):
        self.installation = Installation(settings)
        self.engine = Engine(self.installation)

    @property
    def database(self):
        return self.installation.database

    def set(self, section, **values):
        settings = self.installation.settings
        self.installation.settings = replace(settings, **{section: replace(getattr(settings, section), **values)})

    def sql(self, statement, *values):
        with self.database.transaction() as cursor:
            cursor.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def begin(self, *urls, project="default", delay=0, **options):
        request = CrawlRequest.of(urls, project, delay=delay, **options)
        return crawling.begin(self.installation, request, detached=False).crawl_id

    def lease(self, count=100):
        with self.database.transaction() as cursor:
            return lease(cursor, count)

    def visit(self, batches, **options):
        Visitor(self.database, self.installation.settings).visit([batch.token for batch in batches], **options)

    def get(self, crawl_id):
        with self.database.snapshot() as cursor:
            return crawls.get(cursor, crawl_id)

    def finish(self, crawl_id):
        deadline = time.monotonic() + 90

        def is_fetched():
            assert time.monotonic() < deadline, "the crawl does not end"
            return self.get(crawl_id).state != "running"

        self.visit([], refill=lease, stop=is_fetched)
        self.catch_up()
        return report_of(self.get(crawl_id))

    def catch_up(self):
        while (
            task_step(self.database, self.installation.settings)
            or indexer.index_step(self.database)
            or shipping.ship_step(self.database, self.installation.settings)
            or finish.close_step(self.database)
        ):
            pass

    def crawl(self, *urls, **options):
        return self.finish(self.begin(*urls, **options))

    def retry(self, project="default"):
        return self.finish(crawling.retry(self.installation, project, detached=False).crawl_id)

    def index_only(self):
        while indexer.index_step(self.database) or shipping.ship_step(self.database, self.installation.settings):
            pass

    def pass_time(self, **period):
        """Makes every crawl so far that much older."""
        gap = timedelta(**period)
        self.sql("UPDATE crawls SET started_at = started_at - %s, finished_at = finished_at - %s", gap, gap)
        for table in ("pages", "page_changes"):
            self.sql(f"UPDATE {table} SET fetched_at = fetched_at - %s", gap)

    def holds(self, project="default"):
        with self.database.snapshot() as cursor:
            return holds.in_force(cursor, projects.find(cursor, project))

    def run(self, name):
        """One run of a project, to its end."""
        return self.finish(runs.begin(self.installation, OPERATOR, name, detached=False).crawl_id)

    def attend(self):
        """Does what a server would: starts the runs that are due, and sees every open crawl through."""
        runs.attend(self.installation)
        return [self.finish(crawl_id) for (crawl_id,) in self.sql("SELECT id FROM crawls WHERE state = 'running'")]

    def exported(self, project, **options):
        return b"".join(exports.stream(self.installation, OPERATOR, project, ExportOptions.of(**options)))

    def rows(self, project, data="results", **options):
        return json.loads(self.exported(project, data=data, **options))

    def put(self, documents, project="default"):
        """Queues {url: (title, text, *headings)} for the index; None removes a page."""
        with self.database.transaction() as cursor:
            project_id = projects.ensure(cursor, project)
            placing.place(cursor, self.installation.settings, project_id)
            new = [
                prepare(
                    url,
                    Content(title, text, [Section(0, "", heading) for heading in headings]),
                    NOT_FETCHED,
                    None,
                    filetype="txt",
                )
                for url, (title, text, *headings) in filter(lambda item: item[1], documents.items())
            ]
            replace_pages(cursor, project_id, new, [url for url, document in documents.items() if not document])
        return project_id

    def index(self, documents, project="default"):
        project_id = self.put(documents, project)
        self.catch_up()
        return project_id

    def urls(self, query, **options):
        return [hit.url for hit in self.engine.search(query, **{"limit": 1000, "match": "all", **options}).results]

    def paths(self, query="everywhere", **options):
        found = ["/" + url.split("/", 3)[3] for url in self.urls(query, **options)]
        return sorted(found)

    def reason(self, url):
        return self.sql("SELECT reason FROM urls WHERE url = %s", url)[0][0]

    def environment(self):
        """For a command that is to use the same database."""
        settings = self.installation.settings
        variables = database_environment(settings.database)
        if settings.opensearch.url:
            variables["SILKLINE_SEARCH_BACKEND"] = settings.search.backend
            variables["SILKLINE_OPENSEARCH_URL"] = " ".join(settings.opensearch.url)
            variables["SILKLINE_OPENSEARCH_PREFIX"] = settings.opensearch.prefix
        return variables


class Commands:
    """Runs `silkline` as a user does, in a folder of its own."""

    def __init__(self, folder, **environment):
        self.folder = folder
        self.environment = {**os.environ, "SILKLINE_STORAGE_DATA_DIR": str(folder / "data"), **environment}
        self._started = []

    def __call__(self, *arguments, typed="", **environment):
        return subprocess.run(
            [*SILKLINE, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment | environment,
            input=typed,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def start(self, *arguments):
        process = subprocess.Popen(
            [*SILKLINE, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            process.terminate()
            process.wait(30)
        if (self.folder / "data").exists():
            self("db", "stop")
