"""The short way with plain heads gives what the libraries give."""

import gzip
import random
from contextlib import closing

import pytest

from silkline.config import load_settings
from silkline.fetching import wire
from silkline.fetching.client import HttpFetcher
from silkline.fetching.fetcher import FetchError
from silkline.fetching.guard import Guard

STATUS_LINES = [b"HTTP/1.1 200 OK"] * 12 + [
    *(b"HTTP/1.1 404 Not Found", b"HTTP/1.1 304 ", b"HTTP/1.1 204 None", b"HTTP/1.0 200 OK", b"HTTP/1.1 200"),
    *(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK", b"HTTP/2 200 OK", b"ICY 200 OK", b""),
]
FIELDS = [b"Set-Cookie: a=1", b"set-cookie:b=2  ", b"ETag:", b"X-Time: 12:30", b"Connection: Close"] * 5 + [
    *(
        b"X-Name: w\xc3\xb6lf",
        b"X-Long: one \r\n\ttwo",
        b"X-Tab:\t1\t",
        b"X-Nul: a\0b",
        b"no colon",
        b"X-Bare: 1\nY: 2",
    ),
    *(b"Content-Length: 3", b"Content-Length: -1", b"Transfer-Encoding: Chunked", b"X: 1\r\n" * 100 + b"Y: 2"),
]


def random_response(rng):
    body, fields = b"wolf " * rng.choice([0, 1, 30_000]), rng.sample(FIELDS, rng.randrange(4))
    if rng.random() < 0.3:
        body = gzip.compress(body)
        fields.append(b"Content-Encoding: gzip")
    if (framing := rng.random()) < 0.6:
        fields.append(b"Content-Length: %d" % len(body))
    elif framing < 0.9:
        fields.append(b"Transfer-Encoding: chunked")
        body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    rng.shuffle(fields)
    whole = b"\r\n".join([rng.choice(STATUS_LINES), *fields, b"", body])
    return whole[: rng.randrange(len(whole))] if rng.random() < 0.15 else whole


def result_of(site, path, headers=None):
    with closing(HttpFetcher(Guard([site.host]), load_settings(None))) as fetcher:
        try:
            with fetcher.get(site.url(path), headers) as response, response.body(1 << 20, "page_bytes") as body:
                return response.status, list(response.headers.items()), response.declared_size, body.read()
        except FetchError as error:
            return str(error), error.blame


@pytest.fixture
def both_ways(monkeypatch):
    def ask(*arguments):
        short = result_of(*arguments)
        with monkeypatch.context() as patch:
            patch.setattr(wire, "plain_get", lambda *_: None)
            return short, result_of(*arguments)

    return ask


def test_any_response_is_read_as_by_the_libraries(serve, both_ways):
    responses = [random_response(random.Random(seed)) for seed in range(400)]

    def route(handler):
        handler.close_connection = True
        handler.wfile.write(responses[int(handler.path[1:])])

    site = serve(fallback=lambda _: route)
    for number, response in enumerate(responses):
        short, usual = both_ways(site, f"/{number}")
        assert short == usual, response[:300]


def test_any_request_is_written_as_by_the_libraries(serve, both_ways):
    site, rng = serve(), random.Random(1)
    pieces = [*"ab/?&=:@~'(+", "%2F"] * 4 + [*'%[|^ é"', "%2f"]
    fields = [("Cookie", "a=1; b=2"), ("accept", "text/plain"), ("Host", "a.test"), ("X-Name", "wölf"), ("X-No", "")]
    for _ in range(100):
        both_ways(site, "/" + "".join(rng.choices(pieces, k=4)), dict(rng.sample(fields, rng.randrange(3))))
        short, usual = ((seen.path, seen.headers.items()) for seen in site.seen[-2:])
        assert short == usual


@pytest.mark.parametrize("headers", [{"X": "a\r\nY: b"}, {"X": "a\nb"}, {"X\r\nY": "b"}, {"X\n": "b"}, {"X: a": "b"}])
def test_a_header_that_would_add_a_line_is_not_plain(headers):
    assert wire.plain_get("http://a.test/", {"X": "a"}) == b"GET / HTTP/1.1\r\nHost: a.test\r\nX: a\r\n\r\n"
    assert wire.plain_get("http://a.test/", headers) is None


def test_a_connection_is_used_again_only_after_a_whole_response(serve):
    ports = []

    def route(handler):
        ports.append(handler.client_address[1])
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n" + b"x" * 100_000)

    site = serve({"/": route})
    with closing(HttpFetcher(Guard([site.host]), load_settings(None))) as fetcher:
        for size in (100_000, 100_000, 10, 100_000):
            with fetcher.get(site.url()) as response:
                assert response.read(size) == b"x" * size
    assert ports[0] == ports[1] == ports[2] != ports[3]
