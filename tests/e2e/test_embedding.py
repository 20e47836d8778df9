"""Embedding and measuring, through the commands."""

import json
import socketserver
import threading

from silkline.indexing import embedder
from tests.support import helpdesk
from tests.support.driving import wait_for
from tests.support.postgres import free_port
from tests.support.web import Browser


def test_run_embeds_behind_its_crawl(cli, serve, model):
    site, port = serve(helpdesk.routes()), free_port()
    cli.environment["SILKLINE_SEARCH_MODEL"] = model
    cli.start("run", site.url(), "--port", port, "--delay", 0)
    wait_for(
        lambda: (own := json.loads(cli("status", "--json").stdout))["documents"] == 6 and not own["unembedded"], 180
    )
    with Browser(f"http://127.0.0.1:{port}/") as web:
        page = web.get("?q=dog").page
    assert [link["href"] for link in page.select(".results h2 a")] == [site.url("/pets")]
    assert "close in meaning" in page.select_one(".hint").text


def test_embed_raises_what_eval_measures(cli, silk, serve, model, tmp_path):
    silk.crawl(serve(helpdesk.routes()).url())
    cli.environment["SILKLINE_SEARCH_MODEL"] = model
    (tmp_path / "q.csv").write_text("query,url\ndog,/pets\ncourier,/shipping\n")
    assert "Unembedded: 6 pages" in cli("status").stdout
    before = cli("eval", "q.csv").stdout
    assert "Missed: dog" in before and "2 queries: MRR@10 0.500, nDCG@10 0.500" in before
    assert "Embedded 6 pages" in cli("embed").stdout
    assert json.loads(cli("eval", "q.csv", "--json").stdout)["mrr"] == 1
    assert "by meaning" in cli("search", "dog", "--explain").stdout


def test_with_no_network_one_line_says_why(cli, silk, serve, model, tmp_path):
    silk.crawl(serve(helpdesk.routes()).url())
    cli.environment |= {"SILKLINE_SEARCH_MODEL": model, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    done = cli("embed")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "cannot be fetched" in done.stderr
    assert "/pets" in cli("search", "leash").stdout


def test_a_hub_that_does_not_answer_is_asked_once(cli, silk, model, tmp_path):
    silk.index({"a": ("", "wolf")})
    callers = []
    with socketserver.TCPServer(("127.0.0.1", 0), lambda _, caller, __: callers.append(caller)) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        cli.environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_address[1]}", "HF_HUB_OFFLINE": "0"}
        done = cli("embed", SILKLINE_SEARCH_MODEL=model, HF_HUB_CACHE=str(tmp_path), HF_HUB_DISABLE_TELEMETRY="1")
        hub.shutdown()
    assert "cannot be fetched" in done.stderr and len(callers) == 1


def test_a_new_start_tries_the_model_again(cli, silk, tmp_path):
    silk.index({"a": ("", "wolf")})
    silk.set("search", model=tmp_path)
    embedder.embed_step(silk.database, silk.installation.settings)
    silk.sql("UPDATE vector_sets SET retry_at = '9999-01-01'")
    cli.environment["SILKLINE_SEARCH_MODEL"] = str(tmp_path)
    worker = cli.start("worker")
    wait_for(lambda: silk.sql("SELECT 1 FROM vector_sets WHERE retry_at BETWEEN now() AND '9998-01-01'"))
    assert any("lacks tokenizer.json" in line for line in worker.stderr)
