"""Crawls 200 hosts that each answer after 200 ms, at the default politeness.

python -m tests.benchmarks.politeness FOLDER      (of HTML files, which every host serves with links of its own)
"""

import asyncio
import itertools
import json
import random
import re
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from silkline.config import Settings
from silkline.util.processes import cores
from tests.benchmarks.measuring import SILKLINE, measure, record

HOSTS, PAGES, WAIT = 200, 100, 0.2


class Hosts:
    def __init__(self, folder):
        files = random.Random(0).choices(sorted(Path(folder).rglob("*.html")), k=1000)
        self.bodies = [re.sub(rb'href="[^"]*"', b'href="/0"', path.read_bytes()) for path in files]
        self.requests = defaultdict(list)
        self.urls = []

    async def listen(self):
        for number in range(HOSTS):
            server = await asyncio.start_server(self._answer, f"127.0.2.{number + 1}", 0)
            self.urls.append("http://{}:{}/0".format(*server.sockets[0].getsockname()))

    async def _answer(self, reader, writer):
        host = writer.get_extra_info("sockname")
        with suppress(OSError, asyncio.IncompleteReadError):
            while name := (await reader.readuntil(b"\r\n\r\n")).split()[1]:
                self.requests[host].append(time.monotonic())
                await asyncio.sleep(WAIT)
                status, body = b"404 Not Found", b""
                if name[1:].isdigit():
                    number = int(name[1:])
                    links = (b'<a href="/%d"></a>' % n for n in range(10 * number + 1, min(10 * number + 11, PAGES)))
                    status, body = (
                        b"200 OK",
                        random.choice(self.bodies) + f"<!--{host} {number}-->".encode() + b"".join(links),
                    )
                writer.write(
                    b"HTTP/1.1 %b\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n%b"
                    % (status, len(body), body)
                )
        writer.close()


def main():
    hosts, loop = Hosts(sys.argv[1]), asyncio.new_event_loop()
    loop.run_until_complete(hosts.listen())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        run = measure([*SILKLINE, "crawl", *hosts.urls, "--json"], SILKLINE_STORAGE_DATA_DIR=folder)
    pages, times = json.loads(run.output)["indexed"], hosts.requests.values()
    record("many hosts/pages a second", round(pages / run.seconds))
    record("many hosts/politeness allows", round(HOSTS / (WAIT + Settings().crawler.delay)))
    record("many hosts/the CPU allows", round(pages / (run.cpu_seconds + time.process_time()) * cores()))
    record(
        "many hosts/shortest pause", round(min(b - a for own in times for a, b in itertools.pairwise(own)) - WAIT, 3)
    )


if __name__ == "__main__":
    main()
