"""Loads /api/search with wrk, on what the configured installation holds: flat out, then at half that during a crawl.

python -m tests.benchmarks.load URL...      (the sites to crawl meanwhile)
"""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from silkline.config import load_settings
from silkline.engine.installation import Installation
from tests.benchmarks.corpus import draw_queries
from tests.benchmarks.measuring import SILKLINE, record

CONNECTIONS, SECONDS = 16, 20
SCRIPT = """
local queries = {{}}
for line in io.lines("{path}") do queries[#queries + 1] = line end
math.randomseed({seed})
function request() return wrk.format("GET", "/api/search?rank=bm25&q=" .. queries[math.random(#queries)]) end
function delay() return math.random() * 2 * {pause} end
function done(summary, latency)
  local errors = summary.errors
  print(string.format('{{"per second": %d, "p99": %.1f, "errors": %d}}', summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000, errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
"""


def wrk(url, queries, seed, pause=0):
    script = SCRIPT.format(path=queries, seed=seed, pause=pause)
    queries.with_suffix(".lua").write_text(script if pause else re.sub(r"function delay.*", "", script))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", "-s", queries.with_suffix(".lua"), url]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def main():
    with closing(Installation(load_settings())) as installation, tempfile.TemporaryDirectory() as folder:
        queries = Path(folder, "queries")
        queries.write_text("\n".join(map(quote, draw_queries(installation, 20_000, every=3)[0])))
        with subprocess.Popen([*SILKLINE, "serve", "--port", "0", "--json"], stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                wrk(url, queries, 0)  # to warm up
                record("load/flat out", full := wrk(url, queries, 1))
                # Other selectors make it read and index every page again, in the project that is being searched.
                crawl = [
                    *SILKLINE,
                    "crawl",
                    *sys.argv[1:],
                    "--delay",
                    "0",
                    "--drop",
                    f"#absent{server.pid}",
                    "--detach",
                ]
                subprocess.run(crawl, check=True)
                record(
                    "load/half, during a crawl",
                    wrk(url, queries, 2, 1000 * CONNECTIONS / (full["per second"] / 2) - 10),
                )
                subprocess.run(crawl[:-1], check=True)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
