"""Breaks things at seeded random moments, and has the site misbehave, while real commands crawl and a client searches.

After each crawl, the pages and the scores must equal those of a crawl that nothing disturbed.
"""

import compileall
import json
import os
import random
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import psutil
import pytest

import silkline
from silkline.config import Settings
from silkline.config.schema import StorageSettings
from silkline.db import patiently
from silkline.engine import crawling
from silkline.engine.api import engine_for
from silkline.errors import DatabaseUnavailableError
from silkline.frontier.leases import MAX_LOSSES
from silkline.util.urls import host
from tests.support.driving import SILKLINE, Commands, Driver, wait_for
from tests.support.misbehaving import COOKIE, ChangingSite
from tests.support.postgres import ExternalServer
from tests.support.site import Site, redirect

KINDS = ("worker", "indexer", "command", "connections", "postgres", "disk")
_ROUNDS_FOR_A_FAULT = 5
_PAUSE = 0.4  # seconds a page, so that a crawl lasts long enough to be struck
_SHARE_STRUCK = 0.1  # of a misbehaving site's crawls
_PATIENCE = 180  # seconds, for a loaded machine


class Watcher(threading.Thread):
    """Searches again and again. A page never shows twice, and once found is never missed.

    Of a site for members, a stranger finds nothing.
    """

    def __init__(self, settings, members_only, pause):
        super().__init__(daemon=True)
        self.pause = pause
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
            time.sleep(self.pause)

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


@cache
def _save_bytecode():
    """Where Python may not save bytecode, compiling is most of what a restarted process costs."""
    compileall.compile_dir(Path(silkline.__file__).parent, quiet=1)


class Trial(ExitStack):
    def __init__(self, programs, seed, *, pages=240, standby=False, members_only=False, workers=2, search_pause=0.05):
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
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.silk = Driver(Settings(database=address, storage=StorageSettings(data_dir=folder / "data")))
        self.silk.set("limits", search_seconds=_PATIENCE)  # a busy machine is no fault
        self.callback(self.silk.installation.close)
        self.cli = Commands(folder, **self.silk.environment())
        self.cli.environment["SILKLINE_CRAWLER_PROCESSES"] = str(workers)
        _save_bytecode()
        self.watcher = self.enter_context(closing(Watcher(self.silk.installation.settings, members_only, search_pause)))
        self.crawl, self._commands = None, []
        threading.Thread(target=self._undo_niceness, args=(is_over := threading.Event(),), daemon=True).start()
        self.callback(is_over.set)

    def _undo_niceness(self, is_over):
        """Workers lower their priority, so on a busy machine each restart would take ten times as long."""
        usual = psutil.Process().nice()
        while not is_over.wait(0.25):
            for command in [own for own in self._commands if own.returncode is None]:
                with suppress(psutil.Error):  # it has ended, or only root may do this
                    for child in psutil.Process(command.pid).children(recursive=True):
                        child.nice(usual)

    def start(self, *arguments):
        command = [*SILKLINE, *arguments, self.site.url(), *self.login, "--delay", "0", "--json"]
        log = self.enter_context((self.cli.folder / "log").open("a"))
        process = subprocess.Popen(
            command, cwd=self.cli.folder, env=self.cli.environment, stdout=subprocess.PIPE, stderr=log
        )
        self.enter_context(process)
        self.callback(process.kill)
        self._commands.append(process)
        return process

    def begin(self, pause=_PAUSE):
        self.site.change()
        self.site.pause = pause
        self.restart()

    def restart(self):
        requests = len(self.site.seen)
        self.crawl = self.start("crawl")
        wait_for(lambda: len(self.site.seen) > requests or self.crawl.poll() is not None, _PATIENCE)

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
        while kinds and (crawl_id := self._await_progress()):
            time.sleep(self.rng.uniform(0, 0.5))
            struck_at = self.strike(kinds[-1])
            unfinished = (
                "SELECT 1 FROM crawls WHERE id = %s AND (finished_at IS NULL OR finished_at > to_timestamp(%s))"
            )
            if struck_at and self._sql(unfinished, crawl_id, struck_at):
                self.made[kinds.pop()] += 1

    def _await_progress(self):
        """The crawl's id once it has recovered and fetched more, or None if it ends first.

        A URL that is lost too often is given up by design, so those near that limit get through first.
        """
        latest = """SELECT id, fetched, (SELECT coalesce(max(losses), 0) FROM urls
                                         WHERE crawl_id = crawls.id AND state = 'queued')
                    FROM crawls ORDER BY id DESC LIMIT 1"""
        deadline = time.monotonic() + _PATIENCE
        ((_, before, _),) = self._sql(latest)
        while self.crawl.poll() is None:
            assert time.monotonic() < deadline, "the crawl neither ends nor goes on"
            time.sleep(0.15)
            ((crawl_id, fetched, losses),) = self._sql(latest)
            if fetched > before and losses < MAX_LOSSES - 2:
                return crawl_id
        return None

    def _sql(self, statement, *values):
        return patiently(lambda: self.silk.sql(statement, *values))

    def endure(self, misbehaviours, kinds=()):
        """Crawls a wholly indexed site once while it misbehaves in each way, with some of these faults on top."""
        for how in misbehaviours:
            self.site.misbehave(how)
            faults = self.rng.sample(kinds, min(len(kinds), int(self.rng.random() < _SHARE_STRUCK)))
            report, has_failed = self._crawl_under(faults) if faults else self._crawl_here()
            assert (report.get("removed"), report.get("added")) == (0, 0), (how, report)
            assert has_failed or how == "sitemap", (how, report)
            rows = self.silk.rows("default")
            assert sorted(row["url"] for row in rows) == sorted(map(self.site.url, self.site.graph)), how
            assert all(row["text"].startswith("everywhere") for row in rows), how
            assert self.watcher.errors == [], self.watcher.errors
            self.site.behave()
            self.made[how] += 1
        self.begin(pause=0)
        self.verify()

    def _crawl_under(self, faults):
        """The command's report, and whether it failed."""
        self.begin()
        self._strike_while_it_runs(faults)
        self.site.pause = 0
        return json.loads(self.crawl.communicate(timeout=_PATIENCE)[0]), self.crawl.returncode == 1

    def _crawl_here(self):
        """The same with no process to strike, which saves starting any."""
        self.site.change()
        self.site.pause = 0
        crawl_id = self.silk.begin(self.site.url(), cookies=self.login[1:])
        self.silk.finish(crawl_id)
        report, problem = crawling.look(self.silk.installation, crawling.Ticket(crawl_id, [self.site.url()]))
        return vars(report), problem is not None

    def strike(self, kind):
        """Returns when the fault took effect, or None if there was nothing to strike."""
        if kind in ("worker", "indexer"):
            return self._kill_one("crawl" if kind == "worker" else "index")
        if kind == "command":
            return self._kill_command()
        with self.watcher.outage():
            return getattr(self, f"_break_{kind}")()

    def _kill_one(self, role):
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(self.crawl.pid).children(recursive=True)
            if found := [child for child in children if child.name() == f"silkline {role}"]:
                self.rng.choice(found).kill()
                return time.time()
        return None

    def _kill_command(self):
        if self.crawl.poll() is not None:
            return None
        for process in [own := psutil.Process(self.crawl.pid), *own.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        struck_at = time.time()
        self.crawl.communicate()
        self.restart()
        return struck_at

    def _break_connections(self):
        ended = self.server.sql(
            """SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity
               WHERE application_name = 'silkline' AND pid <> pg_backend_pid()"""
        )
        return time.time() if ended else None

    def _break_postgres(self):
        self.server.kill()
        struck_at = time.time()
        self.server.start()
        return struck_at

    def _break_disk(self):
        with suppress(OSError), (self.disk / "ballast").open("ab", buffering=0) as ballast:
            # Reserving most of it is much cheaper than writing it.
            os.posix_fallocate(ballast.fileno(), 0, max(1, psutil.disk_usage(self.disk).free - (32 << 20)))
            while True:
                ballast.write(bytes(1 << 20))
        struck_at = time.time()
        time.sleep(self.rng.uniform(1, 2.5))
        (self.disk / "ballast").unlink()
        try:
            self.server.sql("SELECT")
        except DatabaseUnavailableError:  # it stops if its log cannot grow
            self._break_postgres()
        return struck_at

    def fail_over(self):
        def are_both_running(fetched):
            running = "SELECT id FROM crawls WHERE state = 'running' AND fetched >= %s"
            return len(self.silk.sql(running, fetched)) == 2

        # A newcomer waits until the host's leased batches are done, so the host is closed until both have begun.
        self.silk.sql("INSERT INTO hosts (host, due_at) VALUES (%s, now() + interval '1 hour')", host(self.site.url()))
        self.site.pause = _PAUSE
        download = self.start("download", "--depth", "none", "--sitemaps", "--out", "copy", "--refresh")
        self.crawl = self.start("crawl")
        wait_for(lambda: are_both_running(0), _PATIENCE)
        self.silk.sql("UPDATE hosts SET due_at = now()")
        wait_for(lambda: are_both_running(6), _PATIENCE)
        time.sleep(self.rng.uniform(0, 0.5))
        with self.watcher.outage():
            assert are_both_running(6), "the failover came too late to test anything"
            self.server.kill()
            time.sleep(self.rng.uniform(0, 2))
            self.standby.sql("SELECT pg_promote()")
        self.made["failover"] += 1
        self.site.pause = 0
        assert json.loads(download.communicate(timeout=_PATIENCE)[0]).get("pages") == len(self.site.graph)
        self.verify()

    def verify(self):
        self.site.pause = 0
        report = json.loads(self.crawl.communicate(timeout=_PATIENCE)[0])
        assert (report.get("error"), report.get("indexed")) == (None, len(self.site.graph)), report
        self.silk.crawl(self.site.url(), project="reference", cookies=self.login[1:])
        if self.login:
            self._try_to_leak()
        found, expected = (self._end_state(project) for project in ("default", "reference"))
        assert (found[0], found[1]) == (expected[0], pytest.approx(expected[1]))
        assert {url: text for url, text, _ in found[0]} == {
            self.site.url(at): self.site.text(at) for at in self.site.graph
        }
        checked = self.cli("check")
        assert checked.returncode == 0, checked.stdout + checked.stderr
        searches = self.watcher.searches
        wait_for(lambda: self.watcher.errors or self.watcher.searches > searches)
        assert self.watcher.errors == [], self.watcher.errors

    def _try_to_leak(self):
        """A published project is led to the members' pages, which the cache has just seen."""
        self.silk.set("crawler", allow_private=(self.site.host,))
        with closing(Site({"/": redirect(self.site.url())})) as lure:
            assert self.silk.crawl(lure.url(), project=f"public-{lure.host.rpartition(':')[2]}").fetched == 0

    def _end_state(self, project):
        pages = sorted((row["url"], row["text"], row["depth"]) for row in self.silk.rows(project))
        hits = self.silk.engine.search("everywhere abc*", project=project, rank="tfidf", match="any", limit=1000)
        return pages, {hit.url: hit.score for hit in hits.results}
