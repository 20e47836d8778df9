"""Breaks things at seeded random moments, and has the site misbehave, while real commands crawl and a client searches.

After each crawl, the pages and the scores must equal those of a crawl that nothing disturbed.
"""

import json
import random
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from silkline.config import Settings
from silkline.engine.api import engine_for
from silkline.errors import DatabaseUnavailableError
from tests.support.driving import SILKLINE, Commands, Driver, wait_for
from tests.support.misbehaving import COOKIE, ChangingSite
from tests.support.postgres import ExternalServer
from tests.support.site import Site, redirect

KINDS = ("worker", "indexer", "command", "connections", "postgres", "disk")
_ROUNDS_FOR_A_FAULT = 5
_PAUSE = 0.15  # seconds a page, so that a crawl lasts long enough to be struck


class Watcher(threading.Thread):
    """Searches without pause. A page never shows twice, and once found is never missed.

    Of a site for members, a stranger finds nothing.
    """

    def __init__(self, settings, members_only):
        super().__init__(daemon=True)
        self.silk = Driver(settings)
        self.stranger = engine_for(self.silk.installation, None) if members_only else None
        self.outages = 0  # odd while the database is being broken
        self.searches, self.errors, self.is_wanted = 0, [], True
        self.start()

    def run(self):
        known = set()
        while self.is_wanted:
            outages = self.outages
            try:
                found = self.silk.urls("everywhere")
                assert len(found) == len(set(found)), "a page shows twice"
                assert known <= set(found), "a page has gone"
                assert not (self.stranger and self.stranger.search("everywhere", project="*").total), "text has leaked"
                known, self.searches = set(found), self.searches + 1
            except DatabaseUnavailableError as error:
                self.errors += [error] * (outages == self.outages and outages % 2 == 0)
            except Exception as error:
                self.errors.append(error)
            time.sleep(0.05)

    @contextmanager
    def outage(self):
        self.outages += 1
        yield
        self.outages += 1

    def close(self):
        self.is_wanted = False
        self.join()
        self.silk.installation.close()


@contextmanager
def small_disk():
    """None where mounting is not allowed."""
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder]
        is_mounted = psutil.LINUX and subprocess.run(mount, capture_output=True).returncode == 0
        try:
            yield Path(folder) if is_mounted else None
        finally:
            if is_mounted:
                subprocess.run(["umount", folder], check=True)


class Trial(ExitStack):
    def __init__(self, programs, seed, *, pages=240, standby=False, members_only=False):
        super().__init__()
        self.rng, self.made = random.Random(seed), Counter()
        self.disk = self.enter_context(small_disk())
        self.server = ExternalServer(programs, self.disk).create()
        self.callback(self.server.release)
        self.standby = self.server.standby() if standby else None
        address = self.server.address()
        if standby:
            self.callback(self.standby.release)
            address = replace(address, host=f"127.0.0.1:{self.server.port}, 127.0.0.1:{self.standby.port}")
        self.site = self.enter_context(closing(ChangingSite(self.rng, pages, members_only=members_only)))
        self.login = ["--cookie", COOKIE] if members_only else []
        self.silk = Driver(Settings(database=address))
        self.callback(self.silk.installation.close)
        self.cli = Commands(Path(self.enter_context(tempfile.TemporaryDirectory())), **self.silk.environment())
        self.watcher = self.enter_context(closing(Watcher(self.silk.installation.settings, members_only)))
        self.crawl = None

    def start(self, *arguments):
        command = [*SILKLINE, *arguments, self.site.url(), *self.login, "--delay", "0", "--json"]
        log = self.enter_context((self.cli.folder / "log").open("a"))
        process = subprocess.Popen(
            command, cwd=self.cli.folder, env=self.cli.environment, stdout=subprocess.PIPE, stderr=log
        )
        self.callback(process.kill)
        return process

    def begin(self, pause=_PAUSE):
        self.site.change()
        self.site.pause = pause
        self.restart()

    def restart(self):
        requests = len(self.site.seen)
        self.crawl = self.start("crawl")
        wait_for(lambda: len(self.site.seen) > requests or self.crawl.poll() is not None)

    def suffer(self, kinds):
        """Crawls until each of these faults has struck a running crawl."""
        kinds = [kind for kind in kinds if kind != "disk" or self.disk]
        for _ in range(_ROUNDS_FOR_A_FAULT * len(kinds)):
            if kinds:
                self.begin()
                self._strike_while_it_runs(kinds)
                self.verify()
        assert kinds == [], "these faults never struck"

    def _strike_while_it_runs(self, kinds):
        deadline = time.monotonic() + 30 * len(kinds)
        while kinds and self.crawl.poll() is None:
            assert time.monotonic() < deadline, "the crawl neither ends nor can be struck"
            time.sleep(self.rng.uniform(0.3, 1.5))
            with suppress(psutil.NoSuchProcess, IndexError):  # the crawl has just ended, or has no such process now
                if self.crawl.poll() is None:
                    self.strike(kinds[-1])
                    self.made[kinds.pop()] += 1

    def endure(self, misbehaviours, kinds=()):
        """Crawls a wholly indexed site once while it misbehaves in each way, with some of these faults on top."""
        for how in misbehaviours:
            self.site.misbehave(how)
            faults = self.rng.sample(kinds, min(len(kinds), self.rng.choice([0, 0, 1])))
            self.begin(pause=_PAUSE * len(faults))
            self._strike_while_it_runs(faults)
            self.site.pause = 0
            report = json.loads(self.crawl.communicate(timeout=180)[0])
            assert (report.get("removed"), report.get("added")) == (0, 0), (how, report)
            assert self.crawl.returncode == 1 or how == "sitemap", (how, report)
            rows = self.silk.rows("default")
            assert sorted(row["url"] for row in rows) == sorted(map(self.site.url, self.site.graph)), how
            assert all(row["text"].startswith("everywhere") for row in rows), how
            assert self.watcher.errors == []
            self.site.behave()
            self.made[how] += 1
        self.begin(pause=0)
        self.verify()

    def strike(self, kind):
        if kind in ("worker", "indexer"):
            role = ["crawl" if kind == "worker" else "index"]
            workers = psutil.Process(self.crawl.pid).children()
            self.rng.choice([member for member in workers if member.cmdline()[-1:] == role]).kill()
        elif kind == "command":
            for process in [own := psutil.Process(self.crawl.pid), *own.children()]:
                process.kill()
            self.crawl.wait()
            self.restart()
        else:
            with self.watcher.outage():
                getattr(self, f"_break_{kind}")()

    def _break_connections(self):
        self.server.sql(
            """SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity
               WHERE application_name = 'silkline' AND pid <> pg_backend_pid()"""
        )

    def _break_postgres(self):
        self.server.kill()
        self.server.start()

    def _break_disk(self):
        with suppress(OSError), (self.disk / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(1 << 20))
        time.sleep(self.rng.uniform(1, 4))
        (self.disk / "ballast").unlink()
        try:
            self.server.sql("SELECT")
        except DatabaseUnavailableError:  # it stops if its log cannot grow
            self._break_postgres()

    def fail_over(self):
        self.begin(pause=2)  # or on a busy machine the crawl ends before the download has started
        download = self.start("download", "--depth", "none", "--sitemaps", "--out", "copy", "--refresh")
        wait_for(lambda: self.silk.sql("SELECT count(*) FROM crawls WHERE state = 'running' AND fetched > 5") == [(2,)])
        time.sleep(self.rng.uniform(0, 2))
        with self.watcher.outage():
            assert (self.crawl.poll(), download.poll()) == (None, None), "the failover came too late to test anything"
            self.server.kill()
            self.site.pause = _PAUSE
            time.sleep(self.rng.uniform(0, 2))
            self.standby.sql("SELECT pg_promote()")
        self.made["failover"] += 1
        self.site.pause = 0
        assert json.loads(download.communicate(timeout=120)[0]).get("pages") == len(self.site.graph)
        self.verify()

    def verify(self):
        self.site.pause = 0
        report = json.loads(self.crawl.communicate(timeout=180)[0])
        assert (report.get("error"), report.get("indexed")) == (None, len(self.site.graph)), report
        self.silk.crawl(self.site.url(), project="reference", cookies=self.login[1:])
        if self.login:
            self._try_to_leak()
        found, expected = (self._end_state(project) for project in ("default", "reference"))
        assert (found[0], found[1]) == (expected[0], pytest.approx(expected[1]))
        assert {url: text for url, text, _ in found[0]} == {
            self.site.url(at): self.site.text(at) for at in self.site.graph
        }
        assert self.cli("check").returncode == 0
        searches = self.watcher.searches
        wait_for(lambda: self.watcher.errors or self.watcher.searches > searches)
        assert self.watcher.errors == []

    def _try_to_leak(self):
        """A published project is led to the members' pages, which the cache has just seen."""
        self.silk.set("crawler", allow_private=(self.site.host,))
        with closing(Site({"/": redirect(self.site.url())})) as lure:
            assert self.silk.crawl(lure.url(), project=f"public-{lure.host.rpartition(':')[2]}").fetched == 0

    def _end_state(self, project):
        pages = sorted((row["url"], row["text"], row["depth"]) for row in self.silk.rows(project))
        hits = self.silk.engine.search("everywhere abc*", project=project, rank="tfidf", match="any", limit=1000)
        return pages, {hit.url: hit.score for hit in hits.results}
