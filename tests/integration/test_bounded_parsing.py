import gzip
import os
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from silkline.config.schema import LimitSettings
from silkline.extraction import parsing
from silkline.extraction.model import UnreadableError
from silkline.indexing import bounded_parsing
from tests.support.site import html

LARGE = "<title>Silk</title>" + "<h2 id=h>Moths</h2><p>They spin <a href=/silk>silk</a>." * 6000
# The parser compares each attribute with all before it, which would take many minutes.
ENDLESS = "<p " + " ".join(f"a{number}" for number in range(1_000_000)) + ">"
GREEDY = "".join(f"<p><font color={number}><!-- </font> -->x" for number in range(2000))
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's bounds on a process")


def read(body, format="html", by=bounded_parsing, **limits):
    data = body if isinstance(body, bytes) else body.encode()
    return by.parse(data, url="http://a.test/", format=format, content_type="", limits=LimitSettings(**limits))


def helper():
    return bounded_parsing._parser._running[0]


def test_an_ordinary_page_needs_no_helper():
    bounded_parsing._parser.stop()
    assert read(LARGE[:20_000]).title == "Silk"
    assert bounded_parsing._parser._running is None


def test_the_helper_reads_as_the_process_itself_does_and_is_kept():
    assert read(LARGE) == read(LARGE, by=parsing)
    first = helper()
    assert read(gzip.compress(b"http://a.test/1"), "sitemap").links[0].url == "http://a.test/1"
    with pytest.raises(UnreadableError, match="damaged"):
        read("%PDF-1.4", "pdf")
    assert helper() is first


@pytest.mark.parametrize(
    ("page", "limit"),
    [
        pytest.param(ENDLESS, {"parse_seconds": 0.1}, id="time"),
        pytest.param(GREEDY, {"parse_bytes": 64 << 20}, id="memory", marks=on_linux),
    ],
)
def test_a_page_past_a_bound_fails_alone(page, limit):
    with ThreadPoolExecutor() as threads:
        bad = threads.submit(read, page, **limit)
        good = [threads.submit(read, f"<title>{number}</title>{LARGE}") for number in range(3)]
    with pytest.raises(UnreadableError, match=rf"\[limits\] {next(iter(limit))}"):
        bad.result()
    assert [own.result().title for own in good] == ["0", "1", "2"]


def test_a_helper_that_died_while_idle_costs_no_page():
    read(LARGE)
    helper().kill()
    helper().wait()
    assert read(LARGE).title == "Silk"


@on_linux
def test_a_busy_helper_ends_with_its_parent():
    program = """
import sys
from tests.integration.test_bounded_parsing import *
read(LARGE)
line = bounded_parsing._parser._running[1]
line.poll = lambda seconds: (print(helper().pid, flush=True), sys.stdin.read())
read(ENDLESS, parse_seconds=600)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        ended = os.pidfd_open(int(parent.stdout.readline()))
        parent.kill()
    assert select.select([ended], [], [], 30)[0]
    os.close(ended)


def test_a_crawl_reads_within_the_bound(silk, serve):
    site = serve({"/": html("everywhere", ["/slow"]), "/slow": ENDLESS[:400_000] + ">"})
    silk.set("limits", parse_seconds=0.05)
    assert (silk.crawl(site.url()).failed, silk.paths()) == (1, ["/"])
    assert "[limits] parse_seconds" in silk.reason(site.url("/slow"))


@pytest.mark.parametrize("length", [2040, 50_000])
def test_an_overlong_link_leaves_its_reason_in_the_log(silk, serve, length):
    site = serve(
        {"/": html("everywhere", ["/" + "x" * length, "/a?utm_source=" + "x" * length]), "/a": "everywhere else"}
    )
    silk.crawl(site.url())
    assert silk.exported("default", data="logs").count(b"[limits] url_length") == 1
    assert silk.paths() == ["/", "/a"]
