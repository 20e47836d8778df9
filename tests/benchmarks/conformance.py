"""Runs public test files through Silkline's own entry points.

python -m tests.benchmarks.conformance FOLDER

FOLDER holds wpt-url/urltestdata.json, html5lib-encoding/*.dat, robots-spec/cases.jsonl and sitemaps/.
"""

import base64
import codecs
import json
import re
import sys
from pathlib import Path

from w3lib.encoding import resolve_encoding

from silkline.config import Settings
from silkline.extraction.decoding import decode
from silkline.extraction.model import ParseRequest
from silkline.extraction.sitemaps import parse_sitemap
from silkline.fetching.robots import Robots, robots_text
from silkline.util import urls


def url_cases(folder):
    for case in json.loads((folder / "wpt-url/urltestdata.json").read_bytes()):
        if isinstance(case, dict):
            href = case.get("href", "")
            expected = href.partition("#")[0] if href.startswith(("http://", "https://")) else None
            yield case["input"], urls.join(case["base"] or "about:blank", case["input"]) == expected


def encoding_cases(folder):
    for path in sorted(folder.glob("html5lib-encoding/*.dat")):
        for data, label in re.findall(rb"#data\n(.*?)\n#encoding\n([^\n]*)", path.read_bytes(), re.DOTALL):
            probe = data + b" le caf\xe9 d\xe9j\xe0 tr\xe8s bon"  # bytes that the candidate encodings read differently
            expected = probe.removeprefix(codecs.BOM_UTF8).decode(resolve_encoding(label.decode()), "replace")
            yield data[:100], decode(probe, "text/html", "http://a.test/")[-12:] == expected[-12:]


def robots_cases(folder):
    for case in map(json.loads, (folder / "robots-spec/cases.jsonl").read_bytes().splitlines()):
        if case["type"] == "STANDARD":
            robots = Robots(robots_text(base64.b64decode(case["robotstxt_b64"])), case["useragent"])
            url = urls.resolve(case["url"], case["url"])
            yield (case["file"], case["useragent"], case["url"]), robots.allows(url) == case["allowed"]


def sitemap_cases(folder):
    for path in sorted((folder / "sitemaps").glob("*/**/*.*")):
        yield (
            path.name,
            bool(parse_sitemap(ParseRequest(path.read_bytes(), "http://a.test/", "", Settings().limits)).links),
        )


if __name__ == "__main__":
    for cases in (url_cases, encoding_cases, robots_cases, sitemap_cases):
        results = list(cases(Path(sys.argv[1])))
        print(f"{cases.__name__}: {sum(passed for _, passed in results)} of {len(results)}")
        for name, _ in filter(lambda result: not result[1], results):
            print(f"    {name!a}")
