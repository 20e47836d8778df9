import json
import random

import psutil
from bs4 import BeautifulSoup

from tests.support.driving import wait_for
from tests.support.site import breadth_first, graph_routes, html, random_graph, redirect, reply

LONG = "/" + "x" * 300


def saved(folder):
    return {item["url"]: folder / item["file"] for item in json.loads((folder / "manifest.json").read_text())}


def test_download(cli, silk, serve):
    odd = [f"{LONG}1", f"{LONG}2", "/..%2F..%2Fescape", "/CON", "/con", "/a?x=../y"]
    legacy = "<meta charset=cp1251><p>привет<img src=i.png><a href='/old#part'>o</a><a href=/deep>d</a>".encode(
        "cp1251"
    )
    site = serve({path: html(path) for path in odd} | {"/old": redirect("/con"), "/deep": "deep"})
    site.routes |= {
        "/": html(links=[*odd, "/legacy", "/old", "/missing"]),
        "/legacy": reply(legacy, Content_Type="text/html"),
    }
    command = ("download", site.url(), "--depth", 2, "--delay", 0)

    at_once = [cli.start(*command) for _ in range(2)]
    assert [process.wait(60) for process in at_once] == [0, 0]
    files = saved(cli.folder / "url0")
    assert sorted(files) == sorted(saved(cli.folder / "url1")) == sorted(map(site.url, ["/", "/legacy", *odd]))
    assert files[site.url("/legacy")].read_bytes() == legacy
    assert {path.parent for path in files.values()} == {cli.folder / "url0"}
    assert len({path.name.lower() for path in files.values()}) == len(files) == 8

    site.seen.clear()
    assert json.loads(cli(*command, "--browsable", "--out", "offline", "--json").stdout)["pages"] == 8
    assert (site.seen, silk.engine.status().documents) == ([], 0)
    offline = saved(cli.folder / "offline")
    page = BeautifulSoup(offline[site.url("/legacy")].read_bytes(), "html.parser")
    assert [link["href"] for link in page.select("a")] == [offline[site.url("/con")].name + "#part", site.url("/deep")]
    assert (page.img["src"], page.p.text[:6]) == (site.url("/i.png"), "привет")

    cli(*command, "--refresh")
    assert (site.hits("/legacy"), len(saved(cli.folder / "url2"))) == (1, 8)


def test_three_workers_share_a_crawl_while_one_is_killed_and_one_joins(cli, silk, serve):
    cli.environment["SILKLINE_CRAWLER_PROCESSES"] = "1"
    cli.environment["SILKLINE_CRAWLER_THREADS"] = "1"
    graphs = {}
    for seed in range(6):
        graph = random_graph(random.Random(seed), 60)
        graphs[serve({path: page.replace("own", f"own{seed}x") for path, page in graph_routes(graph).items()})] = graph
    workers = [cli.start("worker") for _ in range(3)]
    wait_for(lambda: len(silk.engine.status().workers) == 3)
    cli("crawl", *(site.url() for site in graphs), "--delay", 0.05, "--detach")
    wait_for(lambda: silk.engine.status().crawl.fetched > 30)
    for process in [*psutil.Process(workers[0].pid).children(recursive=True), workers[0]]:
        process.kill()
    cli.start("worker")
    wait_for(lambda: silk.engine.status().crawl.state == "done")
    assert sorted(silk.urls("everywhere")) == sorted(s.url(p) for s, g in graphs.items() for p in breadth_first(g, "/"))
    wait_for(lambda: sum(worker["pages"] > 0 for worker in json.loads(cli("status", "--json").stdout)["workers"]) >= 2)
    assert json.loads(cli("reindex", "--json").stdout)["pages"] == silk.engine.status().documents
