"""A real HTTP server on loopback, with a route for each page or misbehaviour."""

import itertools
import random
import socketserver
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Seen:
    path: str
    headers: Message
    at: float


def html(text="", links=(), title="", head=""):
    anchors = "".join(f'<a href="{link}"></a>' for link in links)
    return f"<!doctype html><html><head><title>{title}</title>{head}</head><body><p>{text}</p>{anchors}</body></html>"


def reply(body="", status=200, **headers):
    """A route. Underscores in header names stand for hyphens."""
    data = body.encode() if isinstance(body, str) else body
    named = {"Content-Type": "text/html; charset=utf-8"} | {k.replace("_", "-"): v for k, v in headers.items()}

    def route(handler):
        handler.send_response(status)
        for name, value in named.items():
            if value is not None:
                handler.send_header(name, value)
        handler.send_header("Content-Length", str(len(data)))
        handler.end_headers()
        handler.wfile.write(data)

    return route


def redirect(target, status=301):
    return reply("", status, Location=target)


def in_turn(*routes):
    """Answers with each route once, then with the last for ever."""
    turns = itertools.chain(routes, itertools.repeat(routes[-1]))
    return lambda handler: _as_route(next(turns))(handler)


def with_etag(body, etag):
    def route(handler):
        fresh = handler.headers.get("If-None-Match") == etag
        reply("" if fresh else body, 304 if fresh else 200, ETag=etag)(handler)

    return route


def endless(opening, piece, pause=0.0):
    """Raw bytes, then `piece` until the client hangs up."""

    def route(handler):
        handler.close_connection = True
        handler.wfile.write(opening)
        while not handler.server.closing:
            handler.wfile.write(piece)
            time.sleep(pause)

    return route


def hang_up(handler):
    handler.close_connection = True


def held(route, gate):
    """Answers only once the `gate` event is set."""

    def wait(handler):
        gate.wait(60)
        _as_route(route)(handler)

    return wait


def _as_route(route):
    return route if callable(route) else reply(route)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.seen.append(Seen(self.path, self.headers, time.monotonic()))
        route = site.routes.get(self.path) or site.fallback(self.path) or reply("missing", 404)
        _as_route(route)(self)

    do_CONNECT = do_DELETE = do_PUT = do_POST = do_GET  # noqa: N815

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    closing = False

    def server_bind(self):
        # HTTPServer's own asks DNS for the address's name.
        socketserver.TCPServer.server_bind(self)


class Site:
    def __init__(self, routes=None, fallback=lambda path: None, address="127.0.0.1", tls=None):
        self.routes = dict(routes or {})
        self.fallback = fallback
        self.seen = []
        self._server = _Server((address, 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.host = f"{address}:{self._server.server_address[1]}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    def hits(self, path):
        return sum(request.path == path for request in self.seen)

    def pauses(self):
        return [later.at - earlier.at for earlier, later in itertools.pairwise(self.seen)]

    def close(self):
        self._server.closing = True
        self._server.shutdown()
        self._server.server_close()


def graph_routes(graph):
    """A page for each node of {path: [paths]}, holding the word `everywhere` and a word of its own."""
    return {path: html(f"everywhere own{number}", links, path) for number, (path, links) in enumerate(graph.items())}


def random_graph(random, size, degree=3):
    paths = ["/", *(f"/p{number}" for number in range(1, size))]
    return {path: random.sample(paths, random.randint(1, degree)) for path in paths} | {"/": paths[1:3]}


def breadth_first(graph, start, depth=None):
    found, level = {start}, {start}
    for _ in range((depth or len(graph)) - 1):
        level = {target for path in level for target in graph[path]} - found
        found |= level
    return found


def pdf(*pages, title=""):
    return reply(pdf_bytes(*pages, title=title), Content_Type="application/pdf")


def pdf_bytes(*pages, title=""):
    """A PDF with a line of text on each page. Readers rebuild the missing table of offsets."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</Title({title})>>",
    ]
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        stream = f"BT /F 9 Tf 9 9 Td ({text}) Tj ET"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 99]/Resources{font}/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R/Info 3 0 R>>\n%%EOF".encode()


def essay(seed, words=300):
    """Text that is like no other seed's."""
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefgh", k=rng.randint(3, 8))) for _ in range(words))
